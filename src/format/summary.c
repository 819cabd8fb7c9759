#include "format/summary.h"

#include "base/units.h"
#include "column/total.h"
#include "format/blocks.h"
#include "sample/steps.h"
#include "text/markup.h"

enum { MAX_NAME_WIDTH = 24 }; /* of a phase */

bool summary_owns(const struct output_config *config, const struct column *column)
{
	const struct run_info *run = config->run;

	return run->command && !run->column_request->show.count &&
	       column_has(column, COLUMN_DERIVED) &&
	       !column_request_names(run->column_request, run->columns, column);
}

/* They stand after the rows' ids. */
static void select_core_types(struct output_config *config)
{
	const struct run_info *run = config->run;
	struct column *type = columns_by_key(run->columns, "core_type");
	struct selection columns = { 0 };

	if (!column_applies_to(type, config->by) || run->column_request->show.count ||
	    column_request_hides(run->column_request, run->columns, type) ||
	    column_probe(type, run->columns->catalogue) != AVAILABLE)
		return;
	for (size_t i = 0; i < config->selection.count; i++) {
		if (!column_has(config->selection.items[i], COLUMN_ROW_ID))
			selection_add(&columns, type);
		selection_add(&columns, config->selection.items[i]);
	}
	selection_free(&config->selection);
	config->selection = columns;
}

static void keep_devices_and_sums(struct selection *columns)
{
	size_t kept = 0;

	for (size_t i = 0; i < columns->count; i++)
		if (column_is_of_devices(columns->items[i]) ||
		    columns->items[i]->def->methods[0].devices)
			columns->items[kept++] = columns->items[i];
	columns->count = kept;
}

void summary_select(struct output_config *config)
{
	const struct run_info *run = config->run;
	struct selection logged;

	if (config->by == BY_DEVICE) {
		keep_devices_and_sums(&config->selection);
		return;
	}
	select_core_types(config);
	highlights_want(config);
	if (!run->command)
		return;
	selection_make(&logged, run->columns, run->machine, run->column_request, FOR_LOG);
	for (size_t i = 0; i < logged.count; i++)
		if (summary_owns(config, logged.items[i]))
			selection_add(&config->selection, logged.items[i]);
	selection_free(&logged);
}

/* A command's totals give one row for the machine, unless the user has said what to show. */
static bool is_brief(const struct output_config *config)
{
	const struct column_request *request = config->run->column_request;

	return config->run->command && !config->by_was_chosen && !request->show.count &&
	       !request->sort && !request->top;
}

/* The columns with each domain's energy before its power, and no unasked ratio that is empty. */
static struct selection choose_columns(const struct output_config *config,
				       const struct totals *totals)
{
	struct selection columns = { 0 };
	struct rows whole;

	rows_init(&whole, &config->run->machine->topology, &config->selection, SCOPE_SYSTEM);
	rows_fill_totals(&whole, &totals->all);
	for (size_t i = 0; i < config->selection.count; i++) {
		struct column *column = config->selection.items[i];

		if (summary_owns(config, column) &&
		    !cell_has_value(rows_at(&whole, SUMMARY_ROW)[i]))
			continue;
		if (is_brief(config) && column->def->family == FAMILY_PACKAGE_STATES &&
		    !column_request_names(config->run->column_request, config->run->columns,
					  column))
			continue;
		if (column->def->unit == UNIT_WATT)
			selection_add(&columns, column->paired);
		selection_add(&columns, column);
		selection_add(&columns, column->paired);
	}
	rows_free(&whole);
	return columns;
}

static void add_title(struct doc *doc, char *const *command, const struct totals *totals)
{
	text_add_format(&doc->words, "Totals: %.3f s", to_seconds(totals->all.length_ns));
	if (totals->n_intervals > 1)
		text_add_format(&doc->words, " in %zu samples", totals->n_intervals);
	text_add(&doc->words, totals->caveat ? ", incomplete" : "");
	if (totals->has_status)
		text_add_format(&doc->words, ", exit status %d", totals->status);
	for (char *const *word = command; word && *word; word++)
		text_add_item(&doc->words, word == command ? ", of: " : " ", "%.255s", *word);
	doc_flush(doc, DOC_TITLE);
}

double summary_add_answer(struct doc *doc, const struct highlights *highlights,
			  const struct totals *totals)
{
	struct answer answer = { energy_of(highlights->energy, &totals->all),
				 to_seconds(totals->all.length_ns),
				 totals->n_intervals > 1 ? highlights->peak_w : NAN,
				 .coverage = &highlights->energy->coverage,
				 .is_incomplete = totals->caveat };

	answer_add(doc, &answer, highlights->factors);
	doc_gap(doc);
	return answer.energy.joules[ENERGY_TOTAL];
}

static void add_command_use(struct text *out, const struct totals *totals)
{
	if (totals->command_cpu_ns)
		text_add_format(out, "The command used %.3f s of CPU time",
				to_seconds(totals->command_cpu_ns));
	if (totals->instructions)
		text_add_format(out, " and ran %.3f million instructions",
				(double)totals->instructions / 1e6);
	text_add(out, totals->command_cpu_ns ? "." : "");
}

void summary_add_highlights(struct doc *doc, const struct highlights *highlights,
			    const struct totals *totals)
{
	highlights_add_throttling(&doc->words, highlights, totals);
	doc_add(doc, (struct doc_block){ DOC_ALERT, .id = "throttled" });
	add_command_use(&doc->words, totals);
	doc_flush(doc, DOC_PLAIN);
	highlights_add_suspend(&doc->words, totals);
	doc_flush(doc, DOC_PLAIN);
	highlights_add_battery(&doc->words, highlights, totals);
	doc_flush(doc, DOC_PLAIN);
}

static bool has_energy(const struct selection *columns)
{
	for (size_t i = 0; i < columns->count; i++)
		if (columns->items[i]->paired && columns->items[i]->availability == AVAILABLE)
			return true;
	return false;
}

void summary_add_energy_note(struct text *out, const struct columns *columns,
			     const struct selection *shown)
{
	struct coverage coverage = coverage_of(columns, shown);
	struct text integrated = { 0 };

	text_add_item(out, " ", total_is_metered(columns) ? ENERGY_IS_SHARED "." : ENERGY_CAVEAT);
	if (coverage_has_total(&coverage)) {
		text_add(out, " The machine's total is ");
		text_add_coverage_words(out, &coverage);
		text_add_char(out, '.');
	}
	if (catalogue_step_ns(columns->catalogue))
		text_add_item(out, " ", "%s",
			      steps_note(catalogue_step_ns(columns->catalogue)).text);
	text_add_integrated_devices(&integrated, columns->catalogue->topology);
	if (integrated.length)
		text_add_format(out, " The energy of %s is integrated from readings of power.",
				text_string(&integrated));
	text_free(&integrated);
}

void summary_add_doubts(struct text *out, const struct totals *totals)
{
	if (totals->caveat)
		text_add_item(out, " ", "These are not the run's own totals: %s.", totals->caveat);
	if (totals->n_incomplete && !interval_is_complete(&totals->all, totals->catalogue))
		text_add_item(out, " ",
			      "The totals are incomplete: counts were lost in %zu of %zu samples, "
			      "and a * marks a figure that covers only the rest.",
			      totals->n_incomplete, totals->n_intervals);
}

static void add_notes(struct doc *doc, const struct output_config *config,
		      const struct totals *totals)
{
	summary_add_doubts(&doc->words, totals);
	if (has_energy(&config->selection) && !config->quiet)
		summary_add_energy_note(&doc->words, config->run->columns, &config->selection);
	if (totals->own_cpu_ns && !config->quiet)
		text_add_item(&doc->words, " ", "pwrstat itself used %.3f s of CPU time.",
			      to_seconds(totals->own_cpu_ns));
	doc_gap(doc);
	doc_flush(doc, DOC_NOTE);
}

bool column_is_main(const struct run_info *run, const struct column *column)
{
	return column->combine != COMBINE_LABEL &&
	       (column->def->keep == KEEP_ALWAYS || column->def->unit == UNIT_CELSIUS ||
		run->column_request->show.count ||
		column_request_names(run->column_request, run->columns, column));
}

static bool has_repeats(const struct highlights *highlights)
{
	for (size_t i = 0; i < highlights->n_phases; i++)
		if (highlights->phases[i].n_times > 1)
			return true;
	return false;
}

static void add_phase_columns(struct grid *grid, const struct selection *figures,
			      const struct highlights *highlights)
{
	struct table *table = &grid->table;

	grid->fit = GRID_ONE_BLOCK;
	table_add_column(table,
			 (struct table_column){ "Phase", .align = TABLE_LEFT,
						.max_width = MAX_NAME_WIDTH, .is_id = true });
	if (has_repeats(highlights))
		table_add_column(table, (struct table_column){ "Times", "how often it began" });
	table_add_column(table, (struct table_column){ "Seconds" });
	FOR_EACH_FACTOR(which, highlights->factors)
		if (factor_names[which])
			table_add_column(table, (struct table_column){ factor_names[which] });
	grid_add_columns(grid, figures, highlights->run);
	if (highlights->power.columns.count)
		table_add_column(table, (struct table_column){ highlights->peak_name,
							       "the highest sample" });
}

bool phases_fill(struct grid *grid, const struct selection *columns,
		 const struct highlights *highlights, const struct totals *totals)
{
	const struct run_info *run = highlights->run;
	bool shows_times = has_repeats(highlights);
	struct selection figures = { 0 };
	struct rows rows;

	if (!totals->n_phases || (totals->n_phases == 1 && !totals->phases[0].head.phase[0]))
		return false;
	for (size_t i = 0; i < columns->count; i++)
		if (column_is_main(run, columns->items[i]))
			selection_add(&figures, columns->items[i]);
	rows_init(&rows, &run->machine->topology, &figures, SCOPE_SYSTEM);
	add_phase_columns(grid, &figures, highlights);
	grid_suit_energy(grid, energy_of(highlights->energy, &totals->all).joules[ENERGY_TOTAL]);
	for (size_t i = 0; i < totals->n_phases; i++) {
		const struct interval *phase = totals_phase(totals, i);
		const struct phase_highlights *seen =
			i < highlights->n_phases ? &highlights->phases[i] : NULL;
		struct energy energy = energy_of(highlights->energy, phase);

		rows_fill_totals(&rows, phase);
		table_add(&grid->table, phase->phase[0] ? phase->phase : "(start)");
		if (shows_times)
			table_add_number(&grid->table, seen ? (double)seen->n_times : NAN, 0);
		table_add_number(&grid->table, to_seconds(phase->length_ns), 3);
		FOR_EACH_FACTOR(which, highlights->factors)
			if (factor_names[which])
				table_add(&grid->table,
					  phrase_factor(highlights->factors, which, energy).text);
		grid_add_row(grid, &rows, SUMMARY_ROW, false);
		if (highlights->power.columns.count)
			table_add_number(&grid->table, seen ? seen->peak_w : NAN,
					 unit_styles[UNIT_WATT].table_decimals);
	}
	rows_free(&rows);
	selection_free(&figures);
	return true;
}

void summary_add(struct text *out, const struct output_config *config,
		 const struct highlights *highlights, const struct totals *totals)
{
	struct selection columns = choose_columns(config, totals);
	struct doc doc = doc_begin(out, &text_medium, config->terminal, "");
	struct grid phases = { 0 };
	struct blocks blocks;
	double joules = summary_add_answer(&doc, highlights, totals);

	add_title(&doc, config->run->command, totals);
	summary_add_highlights(&doc, highlights, totals);
	blocks_init(&blocks, config, &columns, is_brief(config) ? BY_SYSTEM : config->by);
	for (int i = 0; i < N_BLOCKS && !config->run->column_request->joules; i++)
		grid_suit_energy(&blocks.items[i].grid, joules);
	blocks_add_totals(out, &blocks, &totals->all);
	selection_keep_figures(&columns, BY_SYSTEM);
	if (phases_fill(&phases, &columns, highlights, totals)) {
		grid_count_blocks(&phases, config->terminal.columns);
		doc_gap(&doc);
		doc_table(&doc, &phases.table, NULL);
	}
	grids_add_missed(out, (struct grid *[]){ &blocks.items[CPU_BLOCK].grid, &phases, NULL },
			 config);
	blocks_free(&blocks);
	grid_free(&phases);
	add_notes(&doc, config, totals);
	doc_end(&doc);
	selection_free(&columns);
}
