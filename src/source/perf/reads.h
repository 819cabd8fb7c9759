/* Reads each group for a snapshot, in the cheapest way at hand: by a timer, a thread or itself. */
#pragma once

#include "source/perf/collector.h"

struct reads {
	struct group_read *items; /* in the order of reading */
	size_t count;
	size_t n_offered; /* those that have had their chance of a timer */
};

/* Call it whenever the groups have changed. The source has no prefetch then. */
void reads_plan(struct reads *reads, struct collector *collectors, int n_cpus);
void reads_free(struct reads *reads);

/* These three are what struct source_ops has as list_reads, follow_prefetch and read. */
void reads_list(struct reads *reads, struct prefetch *prefetch);
void reads_follow_prefetch(struct reads *reads, const struct source *source);
bool reads_make(const struct reads *reads, const struct source *source, struct raw *snapshot);
