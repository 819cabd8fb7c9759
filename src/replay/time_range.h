/* A span of a recorded run, with its intervals merged into longer ones if so wished. No I/O. */
#pragma once

#include "sample/interval.h"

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
	int64_t period_ns; /* 0 leaves the intervals as they are */
	int64_t slack_ns;  /* an interval that ends this close before a deadline meets it */
	const struct catalogue *catalogue;
	void (*give)(void *context, const struct interval *interval);
	void *context;

	struct interval sum;
	int64_t origin_ns, deadline_ns;
	bool was_cut; /* an interval lay outside the span */
};

/* An interval belongs to the span if its middle does. Returns false once the span is over. */
bool time_range_add(struct time_range *time_range, const struct interval *interval);

/* Gives out what is left of the last merged interval. */
void time_range_flush(struct time_range *time_range);

void time_range_free(struct time_range *time_range);
