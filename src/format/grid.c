#include "format/grid.h"

void grid_add_columns(struct grid *grid, const struct selection *columns,
		      const struct run_info *run)
{
	for (size_t i = 0; i < columns->count; i++) {
		const struct column *column = columns->items[i];

		*APPEND(grid->columns, grid->n_columns) = (struct grid_column){
			.column = column,
			.was_named =
				run->column_request->show.count ||
				column_request_names(run->column_request, run->columns, column) ||
				(column->def->appears == OFF && !column->paired),
		};
		table_add_column(
			&grid->table,
			(struct table_column){ column->name, column->def->help,
					       .width = column_style(column)->table_width,
					       .is_id = column_has(column, COLUMN_ROW_ID) });
	}
}

void grid_free(struct grid *grid)
{
	table_free(&grid->table);
	free(grid->columns);
	text_free(&grid->scratch);
}

static void add_value(struct grid *grid, const struct column *column, struct cell cell)
{
	int decimals = column_style(column)->table_decimals;

	if (cell.state == CELL_VALUE && !column_is_text(column)) {
		table_add_number(&grid->table, cell.value, decimals);
		return;
	}
	text_clear(&grid->scratch);
	text_add_cell(&grid->scratch, column, cell, decimals, 0);
	text_add(&grid->scratch, cell.state == CELL_PARTIAL ? "*" : "");
	table_add(&grid->table, text_string(&grid->scratch));
}

void grid_add_cells(struct grid *grid, const struct cell *cells, bool is_summary)
{
	for (size_t i = 0; i < grid->n_columns; i++) {
		struct grid_column *at = &grid->columns[i];

		at->was_nonzero |= cells[i].value > 0;
		if (cell_has_value(cells[i]))
			add_value(grid, at->column, cells[i]);
		else if (is_summary && !i && column_has(at->column, COLUMN_ROW_ID))
			table_add(&grid->table, "all");
		else
			table_add(&grid->table,
				  is_summary || cells[i].state == CELL_MISSING ? "-" : "");
	}
}

void grid_set_rows(struct grid *grid, const struct rows *rows)
{
	table_clear(&grid->table);
	if (rows->n_rows != FIRST_ROW + 1) {
		grid_add_cells(grid, rows_at(rows, SUMMARY_ROW), true);
		table_last_row(&grid->table)->style = STYLE_CYAN;
	}
	for (int row = FIRST_ROW; row < rows->n_rows; row++)
		grid_add_cells(grid, rows_at(rows, row), false);
}

/* The deepest state that has been entered stays; those that never were are the first to go. */
static void rank_columns(struct grid *grid)
{
	struct table_column *shown = &grid->table.columns[grid->table.n_columns - grid->n_columns];
	size_t deepest = SIZE_MAX;

	for (size_t i = 0; i < grid->n_columns; i++) {
		const struct grid_column *at = &grid->columns[i];
		bool is_state = column_has(at->column, COLUMN_SLEEP_STATE);
		int keep = is_state && !at->was_nonzero ? 0 : at->column->def->keep;

		shown[i].drop_rank = at->was_named || keep == KEEP_ALWAYS ? 0 : 1 + keep;
		if (is_state &&
		    (at->was_nonzero || deepest == SIZE_MAX || !grid->columns[deepest].was_nonzero))
			deepest = i;
	}
	if (deepest != SIZE_MAX)
		shown[deepest].drop_rank = 0;
}

int grid_count_blocks(struct grid *grid, int width)
{
	rank_columns(grid);
	return table_fit(&grid->table, width);
}

void grid_write(struct text *out, struct grid *grid, const struct terminal *terminal)
{
	rank_columns(grid);
	table_write_text(out, &grid->table, terminal);
}
