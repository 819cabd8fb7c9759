/* A run's intervals merged: all together, and phase by phase. */
#pragma once

#include "sample/interval.h"

/* Phases beyond this many names are pooled under the last. */
enum { MAX_PHASES = 1000 };
#define POOLED_PHASES "(others)"

struct totals {
	const struct catalogue *catalogue;
	struct interval all;
	struct interval *phases; /* in order of first appearance; none unless phases are kept */
	size_t n_phases;
	bool keeps_phases;
	size_t n_intervals;
	size_t n_incomplete; /* intervals in which a count was lost */

	/* For whoever ends the run to fill in. */
	int64_t own_cpu_ns; /* 0 if it is not known */
	bool has_status;
	int status; /* the command's */
};

void totals_init(struct totals *totals, const struct catalogue *catalogue, bool keeps_phases);
void totals_add(struct totals *totals, const struct interval *interval);
void totals_free(struct totals *totals);
