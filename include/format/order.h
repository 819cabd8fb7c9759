/* The order of an output's rows: the machine's own, or that of --sort, cut short by --top. */
#pragma once

#include "format/format.h"

struct ranked_row {
	int row;
	double key;
};

/* A zeroed one is empty. */
struct order {
	struct ranked_row *items; /* the summary row is not among them */
	int count, capacity;
};

/* Busy%, or else the first figure; NULL if there is none. */
const struct column *order_usual_column(const struct selection *columns);

/* The one of the columns that --sort names, or the usual one for --top alone; else NULL. */
const struct column *order_column(const struct run_info *run, const struct selection *columns);

/* A format's select(): without --by, there is a row for each unit that the sorted column has. */
void order_select(struct output_config *config);

/*
 * Puts the highest figure or the lowest id first, and missing ones last. If `column` is not one of
 * the rows' own, they keep their order. `top` is the most to keep, or 0 for all.
 */
void order_fill(struct order *order, const struct rows *rows, const struct column *column,
		uint64_t top);

static inline void order_free(struct order *order)
{
	free(order->items);
}

/* The row's own cell or, if that is blank, the one of the core or package that it lies in. */
struct cell order_shared_cell(const struct rows *rows, int row, size_t index);
