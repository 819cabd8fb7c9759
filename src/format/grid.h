/* Columns of figures as a table for people, which gives up the least telling ones for room. */
#pragma once

#include "format/format.h"
#include "text/table.h"

struct grid_column {
	const struct column *column;
	bool was_named;   /* by the user: it goes to a further block rather than away */
	bool was_nonzero; /* it has shown something other than 0 */
};

struct grid {
	struct table
		table; /* the caller may give it leading columns, and then fills those itself */
	struct grid_column *columns;
	size_t n_columns;
	struct text scratch;
};

/* Adds the columns to a zeroed grid, after any that the caller has put in its table. */
void grid_add_columns(struct grid *grid, const struct selection *columns,
		      const struct run_info *run);
void grid_free(struct grid *grid);

/* Adds a row with one cell for each of those columns. */
void grid_add_cells(struct grid *grid, const struct cell *cells, bool is_summary);

/* Replaces the rows with the summary and the others, or with the only one. */
void grid_set_rows(struct grid *grid, const struct rows *rows);

/* How many blocks it is likely to need on a terminal that wide. */
int grid_count_blocks(struct grid *grid, int width);

void grid_write(struct text *out, struct grid *grid, const struct terminal *terminal);
