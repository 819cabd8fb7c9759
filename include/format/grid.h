/* Columns of figures as a table for people, which gives up the least telling ones for room. */
#pragma once

#include "format/format.h"

/* Which columns go to a further block, rather than away. Those that the user named always do. */
enum grid_fit {
	GRID_KEEPS_MAIN, /* the main figures, and the deepest sleep state that was entered */
	GRID_KEEPS_ALL,  /* all but the sleep states that never were */
	GRID_ONE_BLOCK,
};

struct grid_column {
	const struct column *column;
	bool was_named;
	bool was_nonzero;       /* it has shown something other than 0 */
	bool was_missed;        /* the user has been told that it has no room */
	struct phrase kwh_name; /* empty unless its joules are shown as kWh */
};

/*
 * It starts zeroed but for the run, and gets its columns from its first row. The caller may add
 * cells to the table before and after the grid's.
 */
struct grid {
	const struct run_info *run;
	struct table table;
	struct grid_column *columns;
	size_t n_columns, first; /* in the table */
	enum grid_fit fit;
	double run_j; /* if that is a kilowatt-hour or more, joules not asked for become kWh */
	struct text scratch;
};

void grid_free(struct grid *grid);

/*
 * Both add a cell for each column. A row that is out of its place repeats the figures of its core
 * or package.
 */
void grid_add_row(struct grid *grid, const struct rows *rows, int row, bool is_out_of_place);
void grid_add_summary(struct grid *grid, const struct rows *rows, int row);

/* Both return the number of blocks. */
int grid_count_blocks(struct grid *grid, int width);
int grid_write(struct text *out, struct grid *grid, const struct terminal *terminal);

/* Names, once each, the columns that had something to show but no room. NULL ends the grids. */
void grids_add_missed(struct text *out, struct grid *const *grids,
		      const struct output_config *config);
