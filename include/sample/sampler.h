/* The one sampling path: snapshots of the wanted counters, turned into intervals. */
#pragma once

#include "sample/interval.h"
#include "sample/source_set.h"

struct sampler;

/* Opens the catalogue's wanted counters; it must be laid out. The machine is kept up to date. */
struct sampler *sampler_open(struct source_set *source_set, const struct catalogue *catalogue,
			     struct machine *machine);
void sampler_close(struct sampler *sampler);

/* Takes the first snapshot, and returns its time on the monotonic clock. */
int64_t sampler_begin(struct sampler *sampler);

/*
 * Ends the current interval and begins the next. The result lasts until the next call. Unless the
 * machine has changed, this does not allocate.
 */
struct interval *sampler_take(struct sampler *sampler);

/* The same at a deadline, when the next is a period later: see meter_take_due(). */
struct interval *sampler_take_due(struct sampler *sampler, int64_t deadline_ns, int64_t period_ns);

/* Reads the counters without ending the interval, so that none wraps unseen. Call it when due. */
void sampler_poll(struct sampler *sampler);
int64_t sampler_poll_due_ns(const struct sampler *sampler);
