#include "format/phases.h"

#include "base/units.h"

#include <math.h>

enum { MAX_NAME_WIDTH = 24 };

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

static void add_columns(struct grid *grid, const struct selection *figures,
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
	add_columns(grid, &figures, highlights);
	for (size_t i = 0; i < totals->n_phases; i++) {
		const struct interval *phase = totals_phase(totals, i);
		const struct phase_highlights *seen =
			i < highlights->n_phases ? &highlights->phases[i] : NULL;

		rows_fill_totals(&rows, phase);
		table_add(&grid->table, phase->phase[0] ? phase->phase : "(start)");
		if (shows_times)
			table_add_number(&grid->table, seen ? (double)seen->n_times : NAN, 0);
		table_add_number(&grid->table, to_seconds(phase->length_ns), 3);
		grid_add_row(grid, &rows, SUMMARY_ROW, false);
		if (highlights->power.columns.count)
			table_add_number(&grid->table, seen ? seen->peak_w : NAN,
					 unit_styles[UNIT_WATT].table_decimals);
	}
	rows_free(&rows);
	selection_free(&figures);
	return true;
}
