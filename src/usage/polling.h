/*
 * What /proc tells without tracing: each process's CPU time so far. It does not tell where that was
 * spent, so every package is split in the same proportions.
 */
#pragma once

#include "machine/topology.h"
#include "usage/processes.h"

struct polled;

/* It starts zeroed but for its first three fields. */
struct polling {
	struct processes *processes;
	const struct topology *topology;
	bool counts_sleeps; /* in place of wake-ups, of which they are an upper bound */

	struct polled *polled; /* in the order of their pids */
	size_t count;
	uint64_t *busy_ticks; /* by CPU index */
	uint64_t command_ticks;
	struct text text;
};

void polling_free(struct polling *polling);

/* Adds all that was used since the last call to the processes and the usage.
 * What the first adds means nothing. Returns the time of the look on the monotonic clock.
 */
int64_t polling_cut(struct polling *polling);
