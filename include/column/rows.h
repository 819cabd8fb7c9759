/* An interval worked out as rows and columns. Filling one does not allocate, unless CPUs appear. */
#pragma once

#include "column/select.h"
#include "sample/interval.h"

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
		uint64_t bits; /* for UNIT_HEX */
	};
	enum cell_state state;
};

enum { SUMMARY_ROW = 0, FIRST_ROW = 1 };

struct tally;
struct quantity;
struct supply;

struct sheet {
	const struct topology *topology;
	struct selection columns; /* its own copy */
	enum scope by;
	int n_rows;      /* SUMMARY_ROW, for all that is watched, and one for each watched unit */
	int *cpu_of_row; /* the index of the row's first CPU */
	struct cell *cells; /* row by row */

	int n_cpus;            /* when the rows were laid out */
	bool has_ids;          /* their cells are filled, and do not change */
	int *row_of[N_SCOPES]; /* by unit, for `by` and wider scopes: its first row, or 0 */
	struct tally *tallies; /* by unit of the scope at which a column is shown */
	struct supply *supplies;
	size_t n_supplies;
	struct quantity *sums[MAX_INPUTS]; /* by unit, of inputs that are finer than the formula */
};

/* The columns must have been offered, and their counters wanted, before the catalogue's layout. */
void sheet_init(struct sheet *sheet, const struct topology *topology,
		const struct selection *columns, enum scope by);
void sheet_free(struct sheet *sheet);

/* For one sample: whatever was not measured throughout is missing. */
void sheet_fill(struct sheet *sheet, const struct interval *interval);

/* For totals: what was measured in part is given, and marked. */
void sheet_fill_totals(struct sheet *sheet, const struct interval *interval);

static inline const struct cell *sheet_row(const struct sheet *sheet, int row)
{
	return &sheet->cells[(size_t)row * sheet->columns.count];
}

/* The cell of the column with that key; a missing one if the sheet has no such column. */
struct cell sheet_cell(const struct sheet *sheet, int row, const char *key);

static inline bool cell_has_value(struct cell cell)
{
	return cell.state >= CELL_VALUE;
}

static inline bool column_is_text(const struct column *column)
{
	return column->template->unit == UNIT_WORD || column->template->unit == UNIT_HEX;
}

void cell_add_text_to(struct text *text, const struct column *column, struct cell cell, int width);

/* Adds a cell that has a value, right-aligned in `width`. */
static inline void cell_add_to(struct text *text, const struct column *column, struct cell cell,
			       int decimals, int width)
{
	if (column_is_text(column))
		cell_add_text_to(text, column, cell, width);
	else
		text_add_fixed(text, cell.value, decimals, width);
}
