/* What laying rows out and filling them share. */
#pragma once

#include "column/quantity.h"
#include "column/rows.h"

/* A row's members, as far as they have been combined. */
struct tally {
	struct fraction sum;
	int n_measured, n_lost, n_weightless;
	unsigned verdicts; /* a bit for each that a member got */
};

/* A counter that the columns use, converted once for all of them. */
struct converted_counter {
	const struct counter *counter;
	struct quantity *by_unit;
};

/* For the topology as it is now. The cells are blank afterwards. */
void rows_lay_out(struct rows *rows);

/* NULL if no column uses the counter. */
const struct converted_counter *rows_converted(const struct rows *rows,
					       const struct counter *counter);
