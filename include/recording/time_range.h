/* A span of a recorded run, with its intervals merged into longer ones if so wished. No I/O. */
#pragma once

#include "usage/usage.h"

/* An instant: on the run's own clock, which logs call elapsed_s, or by the date. */
struct bound {
	int64_t ns;
	bool is_date;
};

/* From a duration such as "90" or "1.5h", or from a time as logs write it. */
bool bound_parse(struct bound *bound, const char *text);

struct time_range {
	/* For the caller to fill in; the rest starts zeroed. */
	struct bound from, to;
	int64_t duration_ns;        /* from the first interval in the span; 0 for no limit */
	const struct names *phases; /* only these, unless it is NULL or empty */
	int64_t period_ns;          /* 0 leaves the intervals as they are */
	int64_t slack_ns; /* an interval that ends this close before a deadline meets it */

	struct sample sum; /* the caller frees it */
	int64_t origin_ns, deadline_ns, start_ns;
	uint64_t n_taken; /* intervals that lay in the span */
	bool has_given_sum;
	bool was_cut; /* an interval lay outside the span */
	bool is_over; /* one lay behind it */
};

/*
 * Takes in `*input` and sets it to NULL, unless a merged interval has to be given out first. An
 * interval belongs to the span if its middle does. Returns one that is ready, or NULL.
 */
const struct interval *time_range_add(struct time_range *range, const struct interval **input);

/* What is left of the last merged interval, or NULL. */
const struct interval *time_range_flush(struct time_range *range);
