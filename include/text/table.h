/*
 * A table of strings, written as text, Markdown or HTML. Start with a zeroed one, add its columns,
 * and then its cells, row by row. Cells are plain text, and each writer escapes them as it must.
 */
#pragma once

#include "text/terminal.h"

enum table_align {
	TABLE_RIGHT,
	TABLE_LEFT,
	TABLE_WRAP, /* only for the last column: on the left, and wrapped at the terminal's edge */
	TABLE_CUT,  /* likewise, but cut there */
};

struct table_column {
	const char *name, *help; /* not copied; the help is optional, and is HTML's tooltip */
	enum table_align align;
	int width;     /* the least; it only grows, so columns stay put when a table is refilled */
	int max_width; /* if not 0, wider cells are cut on a terminal */

	/*
	 * On a terminal that is too narrow, columns with a drop_rank are left out, the lowest
	 * first. What still does not fit goes to further blocks, which repeat the leading id
	 * columns.
	 */
	int drop_rank;
	bool is_id;
	bool starts_group; /* a further block rather begins here than with a later column */
	bool is_dropped;   /* says what the last layout did */
};

struct table {
	struct table_column *columns;
	size_t n_columns;
	int n_panels; /* if over 1, the text's rows stand in that many panels, side by side */

	const char **styles; /* by row: a STYLE_ for the terminal, or NULL */
	size_t n_rows;
	struct table_cell *cells;
	size_t n_cells, capacity;
	struct text bytes;
};

/* The table may have one row, which the column then lengthens. */
void table_add_column(struct table *table, struct table_column column);

/* Before a cell: adds its column, unless one has that very string. Returns the table. */
struct table *table_under(struct table *table, struct table_column column);
#define TABLE_UNDER(table, ...) table_under(table, (struct table_column){ __VA_ARGS__ })
void table_free(struct table *table);

/* Removes the rows. Adding as many again does not allocate. */
void table_clear(struct table *table);

/* Each adds the next cell. Control characters become spaces, and NAN becomes "-". */
void table_add(struct table *table, const char *text);
void table_add_number(struct table *table, double value, int decimals);

/* Both set is_dropped for a terminal that wide (0: any), and return the number of blocks. */
int table_fit(struct table *table, int width);
int table_write_text(struct text *out, struct table *table, const struct terminal *terminal);

/* The most panels that fit into that width, and at least 1. */
int table_most_panels(struct table *table, int width);

void table_write_markdown(struct text *out, const struct table *table);

/* The first cell of each row is a heading. */
void table_write_html(struct text *out, const struct table *table);
