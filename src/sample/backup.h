/*
 * A second source for a counter, which fills in the readings that the first one loses.
 *
 * RAPL's energies have one from the start: a perf event or an open file dies with its CPU, but the
 * register behind it counts on through hotplug and suspend. Any other counter gets one when its
 * source fails or stands still, and keeps it until that has worked again for a while.
 */
#pragma once

#include "sample/delta.h"
#include "sample/sampler.h"

/* It starts zeroed. */
struct backups {
	struct source_context context; /* the run's, but nobody hears its notices */
	struct notices unheard, *notices;
	unsigned left_out;
	struct backup *items; /* with room for every wanted counter, so that none moves */
	size_t count;
};

void backups_open(struct backups *backups, const struct source_set *source_set,
		  const struct catalogue *catalogue);
void backups_close(struct backups *backups);

/* Just before the first snapshot. */
void backups_begin(struct backups *backups);

/* Notes that in this step the counter could not be read, stood still, or moved after a stall. */
void backups_call_for(struct backups *backups, const struct counter *counter, bool has_moved);

/* After each step: makes whole what it lost, where that can be done. */
void backups_mend(struct backups *backups, struct interval *step, const struct span *span);
