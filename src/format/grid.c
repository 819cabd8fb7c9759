#include "format/grid.h"

#include "format/order.h"

/* On one line, the deepest sleep state is worth less than a temperature. */
enum { KEEP_DEEPEST_IN_ONE_BLOCK = 48 };

static void add_columns(struct grid *grid, const struct selection *columns)
{
	const struct column_request *request = grid->run->column_request;

	grid->first = grid->table.n_columns;
	grid->columns = ALLOC(struct grid_column, columns->count);
	for (EACH_COLUMN(column, columns)) {
		struct grid_column *at = &grid->columns[grid->n_columns++];

		at->column = column;
		at->was_named = request->show.count ||
				column_request_names(request, grid->run->columns, column) ||
				(column->def->appears == OFF && !column->paired);
		if (grid->run_j >= JOULES_PER_KWH && column_is_energy(column) && !at->was_named)
			at->kwh_name =
				phrase("%.*skWh", (int)strlen(column->name) - 1, column->name);
		table_add_column(&grid->table,
				 (struct table_column){
					 *at->kwh_name.text ? at->kwh_name.text : column->name,
					 column->def->help,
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

static bool is_id(const struct grid *grid, size_t index)
{
	return index < grid->n_columns && column_has(grid->columns[index].column, COLUMN_ROW_ID);
}

static void add_cell(struct grid *grid, size_t index, struct cell cell, const char *if_blank)
{
	struct grid_column *at = &grid->columns[index];
	const struct column *column = at->column;
	int decimals = *at->kwh_name.text ? 3 : column_style(column)->table_decimals;

	at->was_nonzero |= column->def->unit != UNIT_TEXT && cell.value > 0;
	if (*at->kwh_name.text)
		cell.value /= JOULES_PER_KWH;
	if (!cell_has_value(cell)) {
		table_add(&grid->table, cell.state == CELL_MISSING ? "-" : if_blank);
	} else if (cell.state == CELL_VALUE && !column_is_text(column)) {
		table_add_number(&grid->table, cell.value, decimals);
	} else {
		text_clear(&grid->scratch);
		text_add_cell(&grid->scratch, column, cell, decimals, 0);
		text_add(&grid->scratch, cell.state == CELL_PARTIAL ? "*" : "");
		table_add(&grid->table, text_string(&grid->scratch));
	}
}

/* On the row of one package among several, the whole machine's watts would pass for its own. */
static bool is_left_to_summary(const struct column *column, const struct rows *rows, int row)
{
	return column->scope == SCOPE_SYSTEM && row != SUMMARY_ROW &&
	       rows->n_rows > FIRST_ROW + 1 &&
	       (column->def->unit == UNIT_WATT || column->def->unit == UNIT_JOULE);
}

void grid_add_row(struct grid *grid, const struct rows *rows, int row, bool is_out_of_place)
{
	const struct cell *cells = rows_at(rows, row);

	if (!grid->columns)
		add_columns(grid, &rows->columns);
	for (size_t i = 0; i < grid->n_columns; i++) {
		struct cell cell = is_out_of_place ? order_shared_cell(rows, row, i) : cells[i];

		if (is_left_to_summary(grid->columns[i].column, rows, row))
			cell = (struct cell){ .state = CELL_BLANK };
		add_cell(grid, i, cell, "");
	}
}

void grid_add_summary(struct grid *grid, const struct rows *rows, int row)
{
	if (!grid->columns)
		add_columns(grid, &rows->columns);
	for (size_t i = 0; i < grid->n_columns; i++) {
		bool names_all = row == SUMMARY_ROW && !i && is_id(grid, i);

		add_cell(grid, i, rows_at(rows, row)[i], names_all ? "all" : "-");
	}
	grid->table.styles[grid->table.n_rows - 1] = STYLE_CYAN;
}

static bool is_state(const struct grid *grid, size_t index)
{
	return column_has(grid->columns[index].column, COLUMN_SLEEP_STATE);
}

/* KEEP_ALWAYS if it may not be dropped. States that were never entered go first. */
static int worth(const struct grid *grid, size_t index, size_t deepest)
{
	const struct grid_column *at = &grid->columns[index];
	int keep = at->column->def->keep;

	if (at->was_named)
		return KEEP_ALWAYS;
	/* The CPU's number is enough to tell a row. */
	if (is_id(grid, index) && at->column->scope == SCOPE_CORE && is_id(grid, index + 1))
		return KEEP_ALWAYS - 1;
	if (index == deepest)
		return grid->fit == GRID_ONE_BLOCK ? KEEP_DEEPEST_IN_ONE_BLOCK : KEEP_ALWAYS;
	if (is_state(grid, index) && !at->was_nonzero)
		return 0;
	if (grid->fit != GRID_ONE_BLOCK)
		return grid->fit == GRID_KEEPS_ALL ? KEEP_ALWAYS : keep;
	if (keep < KEEP_ALWAYS || !index || at->column->paired == grid->columns[0].column)
		return keep;
	/* Of the other main figures, the first to go are the watts of the further domains. */
	return KEEP_ALWAYS - 1 - (at->column->paired != NULL);
}

static void rank_columns(struct grid *grid)
{
	size_t deepest = SIZE_MAX;

	for (size_t i = 0; i < grid->n_columns; i++)
		if (is_state(grid, i) && (grid->columns[i].was_nonzero || deepest == SIZE_MAX ||
					  !grid->columns[deepest].was_nonzero))
			deepest = i;
	for (size_t i = 0; i < grid->n_columns; i++) {
		int keep = worth(grid, i, deepest);
		struct table_column *shown = &grid->table.columns[grid->first + i];

		shown->drop_rank = keep < KEEP_ALWAYS ? 1 + keep : 0;
		shown->starts_group = grid->fit == GRID_KEEPS_ALL && i && is_state(grid, i) &&
				      !is_state(grid, i - 1);
	}
}

int grid_count_blocks(struct grid *grid, int width)
{
	rank_columns(grid);
	return table_fit(&grid->table, width);
}

int grid_write(struct text *out, struct grid *grid, const struct terminal *terminal)
{
	rank_columns(grid);
	return table_write_text(out, &grid->table, terminal);
}

void grids_add_missed(struct text *out, struct grid *const *grids,
		      const struct output_config *config)
{
	struct text list FREED_BY(text_free) = { 0 };

	for (; *grids && !config->quiet; grids++) {
		size_t place = (*grids)->first;

		for (EACH(at, (*grids)->columns, (*grids)->n_columns)) {
			if ((*grids)->table.columns[place++].is_dropped && at->was_nonzero &&
			    !at->was_missed) {
				at->was_missed = true;
				text_add(&list, list.length ? ", " : "No room (see --show) for ");
				text_add(&list, at->column->name);
			}
		}
	}
	if (list.length)
		text_add_note(out, &config->terminal, text_string(&list));
}
