/*
 * Wakes all CPUs together for a sample. Reading another CPU's counter spins until that CPU has left
 * its sleep, so a sweep over many keeps the machine awake for long. Here pinned threads wake at the
 * sample's deadline and make those reads, and the sources pick up the results. Whatever is not
 * there in time, the source reads itself, so no figure depends on a thread.
 *
 * A source may have a kernel timer make a read instead, which is cheaper still. A thread sleeps on
 * while all its reads are made that way.
 */
#pragma once

#include "machine/machine.h"

struct prefetch;

enum { NO_TICKET = -1 };

/* Runs on a thread, perhaps while the source makes the same read. It writes only to `result`. */
typedef void fetch_fn(const void *item, void *result);

/* For sources. */

/* Notes a read that wakes this CPU, an index. `item` must last. Returns a ticket for the result. */
int prefetch_add(struct prefetch *prefetch, int cpu, fetch_fn *fetch, const void *item,
		 size_t result_size);

/*
 * NULL if the source must make the read itself, as it always must when `prefetch` is NULL. A
 * snapshot's first call waits briefly for the threads.
 */
const void *prefetch_result(struct prefetch *prefetch, int ticket);

/* For a source with timers. Times are on the monotonic clock. */

size_t prefetch_count(const struct prefetch *prefetch);
int64_t prefetch_period_ns(const struct prefetch *prefetch);
bool prefetch_has_thread(const struct prefetch *prefetch, int ticket);

/* Whether more can be set up now without making the next sample late. */
bool prefetch_has_time(const struct prefetch *prefetch);

/*
 * Says that a timer makes this read at whole periods after `last_ns`, or with 0 that none does.
 * The thread comes all the same if that is not just after the deadlines.
 */
void prefetch_excuse(struct prefetch *prefetch, int ticket, int64_t last_ns);

/* Whether a read that was made at that time belongs to the present snapshot. */
bool prefetch_is_timely(const struct prefetch *prefetch, int64_t monotonic_ns);

/* For the sampler. Times are on the monotonic clock. */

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
 * result will be older than the last snapshot's end, which is on the boot clock. Returns how old
 * one may be.
 */
int64_t prefetch_begin(struct prefetch *prefetch, int64_t deadline_ns, int64_t last_end_boot_ns);
