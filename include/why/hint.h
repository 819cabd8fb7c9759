/* Whether an interval of the ordinary table is worth a pointer to `pwrstat why`. */
#pragma once

#include "machine/machine.h"
#include "sample/interval.h"

/*
 * Makes wanted the few counters that the table's own do not stand in for. None of them takes
 * privilege or wakes a CPU: one file for each package, and /proc/stat.
 */
void hint_want(struct catalogue *catalogue);

/* The line to say, or NULL. It uses whichever counters are wanted, and does not allocate. */
const char *hint_for(const struct machine *machine, const struct catalogue *catalogue,
		     const struct interval *interval);
