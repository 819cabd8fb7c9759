/* An interval worked out as rows and columns. Filling one does not allocate, unless CPUs appear. */
#pragma once

#include "column/select.h"

enum cell_state {
	CELL_BLANK, /* not this row's figure: a wider unit's stands on its first row only */
	CELL_MISSING,
	CELL_VALUE,
	CELL_PARTIAL, /* in totals: it rests on the part of the time that was measured */
};

/* The value of a cell that has none is 0. */
struct cell {
	union {
		double value;
		uint64_t bits;    /* for UNIT_HEX */
		const char *text; /* for UNIT_TEXT; it belongs to the machine */
	};
	enum cell_state state;
};

enum { SUMMARY_ROW = 0, FIRST_ROW = 1 };

/*
 * A figure whose units each lie within one group is combined into that group's row. Any other
 * stands once, on the first row that has a CPU of its unit. A device's figures are on its own row
 * only, and are not added up; rows of devices have the others' figures in their summary.
 */
struct rows {
	const struct topology *topology;
	struct selection columns; /* its own copy */
	enum grouping by;
	int n_rows; /* SUMMARY_ROW, for all that is watched, and one for each watched group */
	int *group_of_row;     /* an index into the topology's units of that grouping */
	int *cpu_of_row;       /* the index of the row's first CPU; 0 for a device */
	struct cell *cells;    /* row by row */
	int *row_of[N_SCOPES]; /* by unit: its first row, or 0 */
	unsigned layout;       /* the topology's n_changes when the rows were laid out */

	/* Private. */
	bool has_ids;          /* their cells are filled, and do not change */
	bool fits[N_SCOPES];   /* each watched unit lies within one row's group */
	struct tally *tallies; /* by row */
	struct converted_counter *converted;
	size_t n_converted;
	struct quantity *sums; /* by input and unit, of inputs that are finer than the formula */
};

/*
 * The columns' counters must be wanted before the catalogue is laid out. If alloc_failed() after
 * this or after filling, the rows can only be freed.
 */
void rows_init_by(struct rows *rows, const struct topology *topology,
		  const struct selection *columns, enum grouping by);
void rows_free(struct rows *rows);

/* Rows of devices, with their ids and the selection's figures of them; no rows if it has none. */
void rows_init_devices(struct rows *rows, struct columns *columns,
		       const struct selection *selection);

static inline void rows_init(struct rows *rows, const struct topology *topology,
			     const struct selection *columns, enum scope scope)
{
	rows_init_by(rows, topology, columns, grouping_of(scope));
}

/* For one sample: whatever was not measured throughout is missing. */
void rows_fill(struct rows *rows, const struct interval *interval);

/* For totals: what was measured in part is given, and marked. */
void rows_fill_totals(struct rows *rows, const struct interval *interval);

static inline const struct cell *rows_at(const struct rows *rows, int row)
{
	return &rows->cells[(size_t)row * rows->columns.count];
}

/* The cell of the column with that key; a missing one if the rows has no such column. */
struct cell rows_cell(const struct rows *rows, int row, const char *key);

static inline bool cell_has_value(struct cell cell)
{
	return cell.state >= CELL_VALUE;
}

static inline bool column_is_text(const struct column *column)
{
	return column->def->unit == UNIT_WORD || column->def->unit == UNIT_TEXT ||
	       column->def->unit == UNIT_HEX;
}

void text_add_cell_word(struct text *text, const struct column *column, struct cell cell,
			int width);

/* Adds a cell that has a value, right-aligned in `width`. */
static inline void text_add_cell(struct text *text, const struct column *column, struct cell cell,
				 int decimals, int width)
{
	if (column_is_text(column))
		text_add_cell_word(text, column, cell, width);
	else
		text_add_fixed(text, cell.value, decimals, width);
}
