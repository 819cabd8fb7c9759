/* An interval as a line of a recording, in both directions. */
#pragma once

#include "recording/counters.h"
#include "sample/interval.h"

/* `phase` is the interval's, as a JSON string. */
void pwr_add_interval(struct text *out, const struct interval *interval, const char *phase,
		      const struct catalogue *catalogue);

/*
 * Fills in the readings of the wanted counters on the watched units; the others are only checked.
 * Returns the longest time that the interval or any reading covers, or -1 with what is wrong.
 */
int64_t pwr_restore_interval(struct interval *interval, const struct pwr_counters *counters,
			     const json_t *line, struct reason *why);
