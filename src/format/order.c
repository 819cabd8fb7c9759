#include "format/order.h"

const struct column *order_usual_column(const struct selection *columns)
{
	const struct column *first = NULL;

	for (EACH_COLUMN(column, columns))
		if (!strcmp(column->key, "busy_pct") ||
		    (!first && column->combine != COMBINE_LABEL))
			first = column;
	return first;
}

const struct column *order_column(const struct run_info *run, const struct selection *columns)
{
	if (!run->column_request->sort)
		return run->column_request->top ? order_usual_column(columns) : NULL;
	struct column *column = columns_find(run->columns, run->column_request->sort);

	if (column && !selection_has(columns, column))
		column = column->paired;
	return selection_has(columns, column) ? column : NULL;
}

void order_select(struct output_config *config)
{
	const struct run_info *run = config->run;

	if (config->by_was_chosen || (!run->column_request->sort && !run->column_request->top))
		return;
	selection_free(&config->selection);
	selection_make(&config->selection, run->columns, run->machine, run->column_request,
		       FOR_LOG);
	const struct column *column = order_column(run, &config->selection);

	if (column)
		config->by = grouping_of(column->scope);
	selection_group(&config->selection, run->columns, config->by);
}

/* A wider unit's rows lie together, and its figure stands on the first. */
struct cell order_shared_cell(const struct rows *rows, int row, size_t index)
{
	if (rows_at(rows, SUMMARY_ROW)[index].state != CELL_BLANK)
		while (row > FIRST_ROW && rows_at(rows, row)[index].state == CELL_BLANK)
			row--;
	return rows_at(rows, row)[index];
}

static int compare_rows(const void *one, const void *other)
{
	const struct ranked_row *a = one, *b = other;

	return a->key != b->key ? (a->key < b->key) - (a->key > b->key) : a->row - b->row;
}

static void sort(struct order *order, const struct rows *rows, size_t index)
{
	const struct column *column = rows->columns.items[index];
	double sign = column->combine == COMBINE_LABEL ? -1 : 1, key = -INFINITY;

	for (int i = 0; i < order->count; i++) {
		struct cell cell = rows_at(rows, order->items[i].row)[index];

		if (cell.state == CELL_MISSING)
			key = -INFINITY;
		else if (cell_has_value(cell))
			key = column->def->unit == UNIT_HEX ? (double)cell.bits : sign * cell.value;
		order->items[i].key = key;
	}
	qsort(order->items, order->count, sizeof(*order->items), compare_rows);
}

void order_fill(struct order *order, const struct rows *rows, const struct column *column,
		uint64_t top)
{
	order->count = rows->n_rows - FIRST_ROW;
	if (order->count > order->capacity) {
		order->capacity = order->count;
		order->items = alloc_resize(order->items, order->count * sizeof(*order->items));
	}
	for (int i = 0; i < order->count; i++)
		order->items[i].row = FIRST_ROW + i;
	for (size_t i = 0; order->count && i < rows->columns.count; i++) {
		if (rows->columns.items[i] != column)
			continue;
		if (column->def->unit != UNIT_TEXT)
			sort(order, rows, i);
		if (top && top < (uint64_t)order->count)
			order->count = (int)top;
	}
}
