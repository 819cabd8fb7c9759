/*
 * Wakes all CPUs together for a sample. Reading another CPU's counter spins until that CPU has left
 * its sleep, so a sweep over many keeps the machine awake for long. Here pinned threads wake at the
 * sample's deadline and make those reads, and the sources pick up the results. Whatever is not
 * there in time, the source reads itself, so no figure depends on a thread.
 *
 * Times are on the monotonic clock unless their names say otherwise.
 */
#pragma once

#include "machine/machine.h"

struct prefetch;
struct prefetch_read;

/* Runs on a thread, perhaps while the source makes the same read. It writes only to `result`. */
typedef void fetch_fn(const void *item, void *result);

/* For sources. */

/* In place of a CPU: the sampling thread makes the read itself, while the others are awake. */
enum { PREFETCH_BY_CALLER = -1 };

/* Notes a read that wakes this CPU, an index. `item` must last as long as the prefetch. */
const struct prefetch_read *prefetch_add(struct prefetch *prefetch, int cpu, fetch_fn *fetch,
					 const void *item, size_t result_size);

/*
 * NULL if the source must make the read itself, as it always must when either argument is NULL. A
 * snapshot's first call waits briefly for the threads.
 */
const void *prefetch_result(struct prefetch *prefetch, const struct prefetch_read *read);

/* For the sampler. */

struct prefetch *prefetch_open(const struct machine *machine, int64_t period_ns);
void prefetch_close(struct prefetch *prefetch);

/* Whether its threads, which wake once a period, can meet this deadline. */
bool prefetch_fits(const struct prefetch *prefetch, int64_t deadline_ns, int64_t period_ns);

/* Whether the sample that it expects is long overdue. `prefetch` may be NULL. */
bool prefetch_is_abandoned(const struct prefetch *prefetch);

/*
 * Names the next sample's deadline, once all reads have been added. It starts threads if they are
 * worth it. `trace` may be NULL.
 */
void prefetch_expect(struct prefetch *prefetch, int64_t deadline_ns, struct text *trace);

/*
 * Call it as each snapshot starts, with a deadline of 0 unless that is the expected sample. No
 * result will be older than the last snapshot's end. Returns how old one may be.
 */
int64_t prefetch_begin(struct prefetch *prefetch, int64_t deadline_ns, int64_t last_end_boot_ns);
