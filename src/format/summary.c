#include "format/summary.h"

#include "base/parse.h"
#include "base/units.h"
#include "format/blocks.h"

bool summary_owns(const struct output_config *config, const struct column *column)
{
	const struct run_info *run = config->run;

	return run->command && !run->column_request->show.count &&
	       column_has(column, COLUMN_DERIVED) &&
	       !column_request_names(run->column_request, run->columns, column);
}

void summary_select(struct output_config *config)
{
	const struct run_info *run = config->run;
	struct selection logged;

	if (!run->command)
		return;
	selection_make(&logged, run->columns, run->machine, run->column_request, FOR_LOG);
	for (size_t i = 0; i < logged.count; i++)
		if (summary_owns(config, logged.items[i]))
			selection_add(&config->selection, logged.items[i]);
	selection_free(&logged);
}

/* The view's columns, with each domain's energy before its power. */
static struct selection with_paired(const struct output_config *config)
{
	struct selection columns = { 0 };

	for (size_t i = 0; i < config->selection.count; i++) {
		struct column *column = config->selection.items[i];

		if (column->def->unit == UNIT_WATT)
			selection_add(&columns, column->paired);
		selection_add(&columns, column);
		selection_add(&columns, column->paired);
	}
	return columns;
}

static void add_heading(struct text *out, const struct output_config *config,
			const struct totals *totals)
{
	struct text line = { 0 };
	char word[256];

	text_add_format(&line, "Totals: %.3f s", to_seconds(totals->all.length_ns));
	if (totals->n_intervals > 1)
		text_add_format(&line, " in %zu samples", totals->n_intervals);
	if (totals->has_status)
		text_add_format(&line, ", exit status %d", totals->status);
	for (char *const *argument = config->run->command; argument && *argument; argument++) {
		parse_one_line(word, sizeof(word), *argument, strlen(*argument));
		text_add_format(&line, "%s%s", argument == config->run->command ? ", of: " : " ",
				word);
	}
	text_add(out, config->terminal.colour ? STYLE_BOLD : "");
	text_add_cut(out, text_string(&line),
		     config->terminal.columns ? config->terminal.columns : 400);
	text_add(out, config->terminal.colour ? STYLE_PLAIN "\n" : "\n");
	text_free(&line);
}

/* One row for each phase: its length, and then its figures for the whole machine. */
static void add_phases(struct text *out, const struct output_config *config,
		       const struct totals *totals, struct selection *figures)
{
	struct grid grid = { 0 };
	struct rows rows;

	selection_keep_ids(figures, SCOPE_SYSTEM);
	rows_init(&rows, &config->run->machine->topology, figures, SCOPE_SYSTEM);
	table_add_column(&grid.table, (struct table_column){ "Phase", .align = TABLE_LEFT,
							     .max_width = 24, .is_id = true });
	table_add_column(&grid.table, (struct table_column){ "Seconds" });
	grid_add_columns(&grid, figures, config->run);
	for (size_t i = 0; i < totals->n_phases; i++) {
		const struct interval *phase = &totals->phases[i];

		rows_fill_totals(&rows, phase);
		table_add(&grid.table, phase->phase[0] ? phase->phase : "(start)");
		table_add_number(&grid.table, to_seconds(phase->length_ns), 3);
		grid_add_cells(&grid, rows_at(&rows, SUMMARY_ROW), false);
	}
	text_add_char(out, '\n');
	grid_write(out, &grid, &config->terminal);
	grid_free(&grid);
	rows_free(&rows);
}

static bool has_energy(const struct selection *columns)
{
	for (size_t i = 0; i < columns->count; i++)
		if (columns->items[i]->paired && columns->items[i]->availability == AVAILABLE)
			return true;
	return false;
}

static void add_notes(struct text *out, const struct output_config *config,
		      const struct totals *totals)
{
	struct text notes = { 0 };

	if (totals->n_incomplete)
		text_add_format(&notes,
				"The totals are incomplete: counts were lost in %zu of %zu "
				"samples, and a * marks a figure that covers only the rest. ",
				totals->n_incomplete, totals->n_intervals);
	if (has_energy(&config->selection) && !config->quiet)
		text_add(&notes, ENERGY_CAVEAT " ");
	if (totals->own_cpu_ns && !config->quiet)
		text_add_format(&notes, "pwrstat itself used %.3f s of CPU time.",
				to_seconds(totals->own_cpu_ns));
	if (notes.length) {
		text_add(out, config->terminal.colour ? "\n" STYLE_FAINT : "\n");
		text_add_wrapped(out, parse_trim(text_string(&notes)), config->terminal.columns, 0);
		text_add(out, config->terminal.colour ? STYLE_PLAIN : "");
	}
	text_free(&notes);
}

void summary_add(struct text *out, const struct output_config *config, const struct totals *totals)
{
	struct selection columns = with_paired(config);
	struct blocks blocks;

	add_heading(out, config, totals);
	blocks_init(&blocks, config->run, &columns,
		    config->by_was_chosen ? config->by : SCOPE_PACKAGE);
	blocks_add(out, &blocks, &totals->all, true, &config->terminal);
	blocks_free(&blocks);
	if (totals->n_phases > 1 || (totals->n_phases && totals->phases[0].phase[0]))
		add_phases(out, config, totals, &columns);
	add_notes(out, config, totals);
	selection_free(&columns);
}
