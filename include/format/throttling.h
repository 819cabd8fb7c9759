/* Whether the packages were held back, by what and for how long: in a sample, and over a run. */
#pragma once

#include "format/format.h"

enum throttle_cause { BY_POWER, BY_HEAT, BY_PROCHOT, BY_MEMORY_POWER, N_THROTTLE_CAUSES };

struct throttled {
	struct cpuset packages; /* their ids */
	size_t n_samples;       /* in which it happened: 0 if it never did */

	/* Of the worst package, where the hardware counts the time; else 0. */
	double seconds, share_pct;
	bool is_partial; /* some of that count was lost */
};

struct throttling {
	const struct catalogue *catalogue;
	const struct counter *timers[N_THROTTLE_CAUSES];
	size_t n_samples;
	struct throttled latest[N_THROTTLE_CAUSES], ever[N_THROTTLE_CAUSES];
};

/* Makes its counters wanted, unless --show or --hide leaves throttling out. */
void throttling_want(const struct run_info *run);

/* It goes by whichever of those counters are wanted. */
void throttling_init(struct throttling *throttling, const struct run_info *run);

/* Returns whether anything was throttled in this sample. */
bool throttling_add(struct throttling *throttling, const struct interval *interval);

/* The latest sample as "package 1 by the power limit, 25% of the time", and as "power:25%". */
void throttling_describe(struct text *out, const struct throttling *throttling);
void throttling_abbreviate(struct text *out, const struct throttling *throttling);

/* The same for the whole run, with the times. It adds nothing if there was no throttling. */
void throttling_describe_run(struct text *out, const struct throttling *throttling,
			     const struct totals *totals);
