/* What held the packages back and for how long, in words: in a sample, and over a run. */
#pragma once

#include "format/format.h"
#include "sample/throttle.h"

enum { N_THROTTLE_CAUSES = 4 };

/* It starts zeroed. */
struct throttling {
	const struct topology *topology;
	struct throttled latest[N_THROTTLE_CAUSES];
	struct cpuset ever[N_THROTTLE_CAUSES]; /* the packages */
	size_t n_throttled[N_THROTTLE_CAUSES], n_samples;
};

/* Returns whether anything was throttled in this sample. */
bool throttling_add(struct throttling *throttling, const struct interval *interval);

/* The latest sample: "package 1 by heat, 25% of the time"; into an empty text, "thermal:25%". */
void throttling_describe(struct text *out, const struct throttling *throttling);
void throttling_abbreviate(struct text *out, const struct throttling *throttling);

/* The same as a sentence on the whole run. It adds nothing if there was no throttling. */
void throttling_describe_run(struct text *out, const struct throttling *throttling,
			     const struct totals *totals);
