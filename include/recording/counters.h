/* The counters as a recording describes them, in both directions. */
#pragma once

#include "column/column.h"

#include <jansson.h>

/* What a replay has in place of a machine's sources. */
struct pwr_counters {
	struct catalogue catalogue;
	struct columns columns;
	struct counter **recorded; /* in the order of an interval's values; NULL to pass over one */
	size_t n_recorded;
};

/* Returns a new reference. */
json_t *pwr_describe_counters(const struct columns *columns);

/*
 * Makes a catalogue and columns whose offers are those of the live run, except that a column is
 * unavailable if it needs a counter that was not recorded. No counter is wanted yet.
 * Returns 0, or -1 with what is wrong. Free them either way.
 */
int pwr_restore_counters(struct pwr_counters *counters, const struct topology *topology,
			 const json_t *list, struct reason *why);
void pwr_free_counters(struct pwr_counters *counters);
