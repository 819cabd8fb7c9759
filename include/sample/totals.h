/* A run's intervals merged: all together, and phase by phase. Only the program uses them. */
#pragma once

#include "sample/interval.h"

/* Phases beyond this many names, and the one before the first mark, are pooled. */
enum { MAX_PHASES = 1000 };
#define POOLED_PHASES "(others)"

struct phase {
	struct interval head; /* its name and times; totals_phase() gives the readings too */
	void *packed;
	size_t packed_bytes;
};

struct totals {
	const struct catalogue *catalogue;
	struct interval all;
	struct phase *phases; /* in order of first appearance; none unless phases are kept */
	size_t n_phases;
	size_t current_phase; /* the latest interval's */
	size_t n_intervals;
	size_t n_incomplete; /* intervals in which a count was lost */
	int64_t start_epoch_ns;

	/* For whoever ends the run to fill in. */
	int64_t own_cpu_ns; /* 0 if it is not known */
	bool has_status;
	int status;                           /* the command's */
	int64_t command_cpu_ns, instructions; /* with its descendants'; 0 if it is not known */
	const char *caveat;    /* why these are not the totals of the run as it was; or NULL */
	bool has_whole_phases; /* in spite of that */

	/* Private. */
	struct interval current, *unpacked;
	struct text packing;
};

void totals_init(struct totals *totals, const struct catalogue *catalogue, bool keeps_phases);
void totals_add(struct totals *totals, const struct interval *interval);
void totals_free(struct totals *totals);

/* It lasts until the next call. */
const struct interval *totals_phase(const struct totals *totals, size_t index);
