#include "format/grid.h"

#include <limits.h>
#include <math.h>
#include <sys/param.h>

enum { GAP = 2, MAX_NAME_WIDTH = 24 };

void grid_init(struct grid *grid, const struct selection *columns, const struct run_info *run)
{
	*grid = (struct grid){ ALLOC(struct grid_column, columns->count), columns->count, 0 };
	for (size_t i = 0; i < columns->count; i++) {
		const struct column *column = columns->items[i];

		grid->columns[i] = (struct grid_column){
			.column = column,
			.decimals = column_style(column)->table_decimals,
			.width = MAX(text_width(column->name), column_style(column)->table_width),
			.was_named =
				run->column_request->show.count ||
				column_request_names(run->column_request, run->columns, column) ||
				(column->def->appears == OFF && !column->paired),
		};
		grid->n_ids += grid->n_ids == i && column_has(column, COLUMN_ROW_ID);
	}
}

void grid_free(struct grid *grid)
{
	free(grid->columns);
	names_free(&grid->ids);
}

static int number_width(double magnitude, int decimals)
{
	double rounded = magnitude + (decimals ? 0.005 : 0.5);
	int width = decimals ? decimals + 2 : 1;

	while (rounded >= 10 && width < 320) {
		rounded /= 10;
		width++;
	}
	return width;
}

static void measure(struct grid *grid, size_t index, const struct grid_rows *rows)
{
	struct grid_column *at = &grid->columns[index];
	const struct column_def *def = at->column->def;
	size_t stride = grid->n_columns, end = rows->count * stride;
	double lowest = 0, highest = 0;
	int marked = 0;

	if (def->unit == UNIT_HEX)
		return;
	for (size_t i = index; i < end; i += stride) {
		lowest = MIN(lowest, rows->cells[i].value);
		highest = MAX(highest, rows->cells[i].value);
		marked |= rows->cells[i].state == CELL_PARTIAL;
	}
	at->was_nonzero |= highest > 0;
	at->width = MAX(at->width, marked + number_width(highest, at->decimals));
	if (lowest < 0)
		at->width = MAX(at->width, marked + 1 + number_width(-lowest, at->decimals));
	for (size_t i = index; def->word && i < end; i += stride)
		if (cell_has_value(rows->cells[i]))
			at->width = MAX(
				at->width,
				marked + (int)strlen(def->word((unsigned)rows->cells[i].value)));
}

/* The deepest state that has been entered stays; those that never were are the first to go. */
static int worth(const struct grid *grid, size_t index, size_t deepest)
{
	const struct grid_column *at = &grid->columns[index];

	if (at->was_named || index == deepest)
		return KEEP_ALWAYS;
	return column_has(at->column, COLUMN_SLEEP_STATE) && !at->was_nonzero
		       ? 0
		       : at->column->def->keep;
}

static void drop_to_fit(struct grid *grid, int room)
{
	size_t deepest = SIZE_MAX;

	room += GAP;
	for (size_t i = 0; i < grid->n_columns; i++) {
		struct grid_column *at = &grid->columns[i];

		at->dropped = false;
		room -= GAP + at->width;
		if (column_has(at->column, COLUMN_SLEEP_STATE) &&
		    (at->was_nonzero || deepest == SIZE_MAX || !grid->columns[deepest].was_nonzero))
			deepest = i;
	}
	while (room < 0) {
		struct grid_column *least = NULL;
		int least_worth = KEEP_ALWAYS;

		for (size_t i = 0; i < grid->n_columns; i++) {
			if (!grid->columns[i].dropped && worth(grid, i, deepest) < least_worth) {
				least = &grid->columns[i];
				least_worth = worth(grid, i, deepest);
			}
		}
		if (!least)
			return;
		least->dropped = true;
		room += GAP + least->width;
	}
}

/* The end of the block that starts at column `first`. It takes at least one. */
static size_t block_end(const struct grid *grid, size_t first, int room)
{
	size_t end = first;

	room += GAP;
	for (size_t i = 0; i < grid->n_ids; i++)
		room -= GAP + grid->columns[i].width;
	for (bool has_one = false; end < grid->n_columns; end++) {
		if (grid->columns[end].dropped)
			continue;
		room -= GAP + grid->columns[end].width;
		if (room < 0 && has_one)
			break;
		has_one = true;
	}
	return end;
}

int grid_count_blocks(struct grid *grid, int width)
{
	int count = 1;

	drop_to_fit(grid, width);
	for (size_t first = grid->n_ids; (first = block_end(grid, first, width)) < grid->n_columns;)
		count++;
	return count;
}

struct block {
	const struct grid *grid;
	const struct grid_rows *rows;
	size_t first, end;
	int name_width;
	bool colour;
};

static void choose_shown(struct block *block)
{
	for (size_t i = 0; i < block->grid->n_columns; i++) {
		struct grid_column *at = &block->grid->columns[i];

		at->is_in_block = !at->dropped && i < block->end &&
				  (i < block->grid->n_ids || i >= block->first);
	}
}

static void add_name(struct text *out, const struct block *block, const char *name)
{
	size_t start = out->length;

	if (!block->name_width)
		return;
	text_add_cut(out, name, block->name_width);
	text_add_spaces(out, block->name_width - text_width(text_string(out) + start));
}

static void add_header(struct text *out, const struct block *block)
{
	int gap = block->name_width ? GAP : 0;

	text_add(out, block->colour ? STYLE_BOLD : "");
	add_name(out, block, block->rows->heading);
	for (size_t i = 0; i < block->end; i++) {
		const struct grid_column *at = &block->grid->columns[i];

		if (!at->is_in_block)
			continue;
		text_add_spaces(out, gap + at->width - text_width(at->column->name));
		text_add(out, at->column->name);
		gap = GAP;
	}
	text_add(out, block->colour ? STYLE_PLAIN "\n" : "\n");
}

static void add_word(struct text *out, const char *word, int width)
{
	text_add_spaces(out, width - (int)strlen(word));
	text_add(out, word);
}

/* Returns the spaces that are owed to the next cell, since no line is to end in any. */
static int add_cells(struct text *out, const struct block *block, int row, size_t first, size_t end,
		     int owed)
{
	const struct grid *grid = block->grid;
	const struct cell *cell = &block->rows->cells[(size_t)row * grid->n_columns + first];
	bool is_summary = row == 0 && block->rows->starts_with_summary;

	for (const struct grid_column *at = &grid->columns[first], *stop = &grid->columns[end];
	     at < stop; at++, cell++) {
		if (!at->is_in_block)
			continue;
		owed += at->width;
		if (cell->state == CELL_VALUE) {
			text_add_cell(out, at->column, *cell, at->decimals, owed);
		} else if (cell->state == CELL_PARTIAL) {
			text_add_cell(out, at->column, *cell, at->decimals, owed - 1);
			text_add_char(out, '*');
		} else if (cell->state == CELL_MISSING || is_summary) {
			add_word(out,
				 is_summary && at == grid->columns && grid->n_ids ? "all" : "-",
				 owed);
		} else {
			owed += GAP;
			continue;
		}
		owed = GAP;
	}
	return owed;
}

/* Ids change only when a CPU appears, which adds a row. */
static void write_ids(struct grid *grid, const struct grid_rows *rows)
{
	struct block block = { .grid = grid, .rows = rows };
	struct text ids = { 0 };

	names_free(&grid->ids);
	for (size_t i = 0; i < grid->n_ids; i++) {
		measure(grid, i, rows);
		grid->columns[i].is_in_block = true;
	}
	for (int row = 0; row < rows->count; row++) {
		text_clear(&ids);
		add_cells(&ids, &block, row, 0, grid->n_ids, 0);
		names_add(&grid->ids, text_string(&ids));
	}
	text_free(&ids);
}

static void add_row(struct text *out, const struct block *block, int row)
{
	bool is_tinted = row == 0 && block->rows->starts_with_summary && block->colour &&
			 block->rows->count > 1;

	if (is_tinted)
		text_add(out, "\033[36m");
	if (block->name_width)
		add_name(out, block, block->rows->names[row]);
	if (block->name_width && block->grid->n_ids)
		text_add_spaces(out, GAP);
	text_add(out, block->grid->ids.items[row]);
	add_cells(out, block, row, block->first, block->end,
		  block->name_width || block->grid->n_ids ? GAP : 0);
	if (is_tinted)
		text_add(out, STYLE_PLAIN);
	text_add_char(out, '\n');
}

void grid_add(struct text *out, struct grid *grid, const struct grid_rows *rows,
	      const struct terminal *terminal)
{
	struct block block = { grid, rows, grid->n_ids, 0, 0, terminal->colour };
	int room = terminal->columns ? terminal->columns : INT_MAX / 2;

	for (int row = 0; rows->heading && row < rows->count; row++)
		block.name_width = MAX(block.name_width, text_width(rows->names[row]));
	if (rows->heading) {
		block.name_width =
			MAX(MIN(block.name_width, terminal->columns ? MAX_NAME_WIDTH : INT_MAX),
			    (int)strlen(rows->heading));
		room -= block.name_width + GAP;
	}
	if (grid->ids.count != (size_t)rows->count)
		write_ids(grid, rows);
	for (size_t i = grid->n_ids; i < grid->n_columns; i++)
		measure(grid, i, rows);
	drop_to_fit(grid, room);
	do {
		if (block.end)
			text_add_char(out, '\n');
		block.end = block_end(grid, block.first, room);
		choose_shown(&block);
		add_header(out, &block);
		for (int row = 0; row < rows->count; row++)
			add_row(out, &block, row);
		block.first = block.end;
	} while (block.first < grid->n_columns);
}

void grid_add_rows(struct text *out, struct grid *grid, const struct rows *rows,
		   const struct terminal *terminal)
{
	bool is_lone = rows->n_rows == FIRST_ROW + 1;
	struct grid_rows shown = { rows_at(rows, is_lone ? FIRST_ROW : SUMMARY_ROW),
				   is_lone ? 1 : rows->n_rows, !is_lone };

	grid_add(out, grid, &shown, terminal);
}
