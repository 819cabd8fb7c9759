/* A run's report: its setup, its totals and, on a page, its charts. */
#include "describe/describe.h"
#include "format/summary.h"
#include "format/usage.h"
#include "report/charts.h"

enum { MAX_COMMAND_BYTES = 4096, MAX_PACKAGE_COLUMNS = 16, EXACT_BELOW_S = 120 };

struct run_report {
	struct charts *charts;
	struct summary summary;
};

static void open_report(void *state, const struct output_config *config)
{
	struct run_report *report = state;

	report->charts = charts_open(config);
	summary_init(&report->summary, config);
}

static void sample(void *state, const struct interval *interval, const struct totals *so_far,
		   struct text *out)
{
	struct run_report *report = state;

	(void)out;
	charts_add(report->charts, interval);
	summary_take(&report->summary, interval, so_far);
}

static void close_report(void *state)
{
	struct run_report *report = state;

	charts_close(report->charts);
	summary_free(&report->summary);
}

static void add_command(struct text *out, const char *lead, char *const *words)
{
	for (; words && *words; words++, lead = " ") {
		const char *quote = !**words || strchr(*words, ' ') ? "'" : "";

		text_add_format(out, "%s%s%s%s", lead, quote, *words, quote);
	}
	if (out->length > MAX_COMMAND_BYTES) {
		out->length = MAX_COMMAND_BYTES;
		text_add(out, " ...");
	}
}

static void add_facts(struct doc *doc, const struct run_info *run, const struct totals *totals)
{
	text_add_machine_summary(&doc->words, run->machine);
	if (!run->machine->topology.watches_all) {
		text_add(&doc->words, ", of which are shown: ");
		text_add_cpu_list(&doc->words, &run->machine->topology.chosen);
	}
	doc_flush(doc, DOC_FACT);
	text_add(&doc->words, "from ");
	text_add_time(&doc->words, totals->start_epoch_ns);
	doc_flush(doc, DOC_FACT);
	if (totals->has_status)
		doc_say(doc, DOC_FACT, "exit status %d", totals->status);
	for (size_t i = 0; i < run->n_labels; i++)
		doc_say(doc, DOC_FACT, "%s: %s", run->labels[i].key, run->labels[i].value);
	doc_gap(doc);
	describe_add_settings(doc, run->info, DESCRIBE_SETUP);
}

static struct phrase spell(const struct column *column, struct cell cell, const char *unit)
{
	struct text value FREED_BY(text_free) = { 0 };

	if (cell_has_value(cell))
		text_add_cell(&value, column, cell, column_style(column)->table_decimals, 0);
	return phrase("%s%s%s%s", value.length ? text_string(&value) : "–",
		      cell.state == CELL_PARTIAL ? "*" : "", *unit ? " " : "", unit);
}

static struct phrase spell_energy(struct cell cell)
{
	return cell_has_value(cell)
		       ? phrase_part(phrase_energy(cell.value), cell.state == CELL_PARTIAL)
		       : phrase("–");
}

/* A domain's energy stands under its power. */
static void add_tiles(struct doc *doc, const struct run_info *run, const struct rows *rows,
		      const struct totals *totals)
{
	struct phrase samples = phrase(totals->n_intervals == 1 ? "%zu sample" : "%zu samples",
				       totals->n_intervals);
	double seconds = to_seconds(totals->all.length_ns);

	if (seconds < EXACT_BELOW_S)
		text_add_format(&doc->words, "%.3f s", seconds);
	else
		text_add_duration(&doc->words, seconds);
	doc_add(doc, (struct doc_block){ DOC_TILE, .label = "Time", .lesser = samples.text });
	for (size_t i = 0; i < rows->columns.count; i++) {
		const struct column *column = rows->columns.items[i], *paired = column->paired;
		struct cell cell = rows_at(rows, SUMMARY_ROW)[i];
		struct phrase lesser =
			phrase("%s", column->combine == COMBINE_MAX ? "highest" : "");
		bool has_paired = selection_has(&rows->columns, paired);

		if (!column_is_main(run, column) || (has_paired && column_is_energy(column)) ||
		    cell.state == CELL_BLANK)
			continue;
		if (has_paired)
			lesser = spell_energy(rows_cell(rows, SUMMARY_ROW, paired->key));
		doc_add(doc,
			(struct doc_block){ DOC_TILE,
					    spell(column, cell, page_unit(column->def->unit)).text,
					    column->name, *lesser.text ? lesser.text : NULL,
					    column->def->help });
	}
}

static void add_devices(struct doc *doc, const struct output_config *config,
			const struct totals *totals, double run_j)
{
	struct grid grid FREED_BY(grid_free) = { config->run, .run_j = run_j };
	struct rows rows FREED_BY(rows_free);

	rows_init_devices(&rows, config->run->columns, &config->selection);
	if (rows.n_rows <= FIRST_ROW)
		return;
	rows_fill_totals(&rows, &totals->all);
	for (int row = FIRST_ROW; row < rows.n_rows; row++)
		grid_add_row(&grid, &rows, row, false);
	doc_table(doc, &grid.table, "device-totals");
}

static void add_all_figures(struct doc *doc, const struct rows *rows)
{
	const struct unit *packages = rows->topology->units[SCOPE_PACKAGE];
	int n_packages = rows->n_rows - FIRST_ROW;
	int n_rows = n_packages > 1 && n_packages <= MAX_PACKAGE_COLUMNS ? rows->n_rows : FIRST_ROW;
	struct phrase names[FIRST_ROW + MAX_PACKAGE_COLUMNS] = { [SUMMARY_ROW] = { "All" } };
	struct table table FREED_BY(table_free) = { 0 };

	table_add_column(&table, (struct table_column){ "", .align = TABLE_LEFT });
	for (int row = FIRST_ROW; row < n_rows; row++)
		names[row] = phrase("Package %d", packages[rows->group_of_row[row]].id);
	for (EACH(name, names, n_rows))
		table_add_column(&table, (struct table_column){ name->text });
	table_add_column(&table, (struct table_column){ "", .align = TABLE_LEFT });
	table_add_column(&table, (struct table_column){ "", .align = TABLE_LEFT });
	for (size_t i = 0; i < rows->columns.count; i++) {
		const struct column *column = rows->columns.items[i];

		table_add(&table, column->name);
		for (int row = SUMMARY_ROW; row < n_rows; row++) {
			struct cell cell = rows_at(rows, row)[i];
			bool is_blank = cell.state == CELL_BLANK ||
					(row != SUMMARY_ROW && column->scope == SCOPE_SYSTEM);

			table_add(&table, is_blank ? "" : spell(column, cell, "").text);
		}
		table_add(&table, page_unit(column->def->unit));
		table_add(&table, column->availability == UNAVAILABLE ? column->why->cause
								      : column->def->help);
	}
	doc_say(doc, DOC_FOLD, "All totals");
	doc_table(doc, &table, "all-totals");
	doc_unfold(doc);
}

static void add_totals(struct doc *doc, struct summary *summary, const struct totals *totals,
		       double run_j)
{
	const struct output_config *config = summary->config;
	struct selection figures FREED_BY(selection_free) = { 0 };
	struct grid phases FREED_BY(grid_free) = { config->run, .run_j = run_j };
	struct rows rows FREED_BY(rows_free);

	for (EACH_COLUMN(column, &config->selection))
		if (column->combine != COMBINE_LABEL && !column_is_of_devices(column))
			selection_add(&figures, column);
	rows_init(&rows, &config->run->machine->topology, &figures, SCOPE_PACKAGE);
	rows_fill_totals(&rows, &totals->all);
	summary_add_highlights(doc, summary, totals);
	add_tiles(doc, config->run, &rows, totals);
	summary_add_doubts(&doc->words, totals);
	if (totals->n_incomplete && doc->medium->is_page)
		text_add(&doc->words, " The charts are hatched where nothing was measured.");
	doc_flush(doc, DOC_WARNING);
	add_devices(doc, config, totals, run_j);
	summary_fill_phases(&phases, summary, &figures, totals);
	doc_table(doc, &phases.table, "phase-totals");
	add_all_figures(doc, &rows);
}

static void add_notes(struct doc *doc, const struct run_report *report)
{
	static const struct {
		const char *figures, *key;
	} mains[] = { { "power", "pkg_w" },
		      { "frequency", "bzy_mhz" },
		      { "temperature", "pkg_temp_c" },
		      { "hardware C-state", "core_c6_pct" } };
	const struct run_info *run = report->summary.config->run;

	for (size_t i = 0; i < ARRAY_SIZE(mains); i++) {
		const struct column *column = columns_by_key(run->columns, mains[i].key);

		if (column->availability != NOT_PROBED && column->availability != AVAILABLE)
			doc_say(doc, DOC_NOTE, "No %s figures: %s.", mains[i].figures,
				reason_text(column->why).text);
	}
	if (doc->medium->is_page)
		charts_add_notes(doc, report->charts);
	summary_add_energy_note(&doc->words, report->summary.config);
	doc_flush(doc, DOC_NOTE);
	if (*run->provenance.host)
		text_add_format(&doc->words, "The host was %s. ", run->provenance.host);
	add_command(&doc->words, "The run was: ", run->argv);
	doc_flush(doc, DOC_NOTE);
}

static void end(void *state, const struct totals *totals, struct text *out)
{
	struct run_report *report = state;
	const struct output_config *config = report->summary.config;
	struct text title FREED_BY(text_free) = { 0 };

	text_add(&title, "pwrstat report");
	add_command(&title, ": ", config->run->command);
	struct doc doc =
		doc_begin(out, config->format->medium, config->terminal, text_string(&title));

	doc_say(&doc, DOC_TITLE, "%s", text_string(&title));
	double joules = summary_add_answer(&doc, &report->summary, totals);

	add_facts(&doc, config->run, totals);
	add_totals(&doc, &report->summary, totals, joules);
	if (run_has_usage(config->run))
		usage_add_table(&doc, config, &totals->all, true);
	charts_draw(&doc.words, report->charts,
		    to_seconds(totals->all.end_epoch_ns - totals->all.end_ns));
	doc_flush(&doc, DOC_CHART);
	add_notes(&doc, report);
	doc_end(&doc);
}

#define OPERATIONS                                                                            \
	.kind = FORMAT_DOCUMENT, .default_by = BY_SYSTEM, .needs_info = true,                 \
	.state_size = sizeof(struct run_report), .select = summary_want, .open = open_report, \
	.sample = sample, .end = end, .close = close_report

const struct format markdown_format = { MARKDOWN_FORMAT, OPERATIONS };
const struct format html_format = { HTML_FORMAT, OPERATIONS };
