/* Cells laid out for people: aligned under their names, and never wider than the terminal. */
#pragma once

#include "format/format.h"

struct grid_column {
	const struct column *column;
	int decimals;
	int width;        /* it only grows, so that columns stay put from sample to sample */
	bool was_named;   /* by the user: it goes to a further block rather than away */
	bool was_nonzero; /* it has shown something other than 0 */
	bool dropped, is_in_block;
};

struct grid {
	struct grid_column *columns;
	size_t n_columns;
	size_t n_ids;     /* the leading columns, which each block repeats */
	struct names ids; /* their text, by row */
};

struct grid_rows {
	const struct cell *cells; /* row by row, n_columns to a row */
	int count;
	bool starts_with_summary;
	const char *heading; /* if given, `names` holds a first column of text */
	const char *const *names;
};

void grid_init(struct grid *grid, const struct selection *columns, const struct run_info *run);
void grid_free(struct grid *grid);

/* How many blocks it is likely to need on a terminal that wide. */
int grid_count_blocks(struct grid *grid, int width);

void grid_add(struct text *out, struct grid *grid, const struct grid_rows *rows,
	      const struct terminal *terminal);

/* Adds a set of rows's rows: the summary, and the others unless there is only one. */
void grid_add_rows(struct text *out, struct grid *grid, const struct rows *rows,
		   const struct terminal *terminal);
