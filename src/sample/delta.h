/* From two raw counts to a reading: wraps, resets, multiplexing and stalls end here. No I/O. */
#pragma once

#include "sample/steps.h"
#include "source/source.h"

/* The time between two snapshots. */
struct span {
	int64_t length_ns; /* from the start of one to the start of the other, sleep included */
	int64_t slept_ns;  /* of that, the time spent suspended */
	int64_t passed_ns; /* awake, from the end of one to the start of the other */

	int64_t snapshot_ns;   /* when the later one began, by clock_raw_ns() */
	int64_t raw_length_ns; /* since the earlier one began */
	bool cpus_changed, lost_power;
	bool is_disturbed; /* by either, or by counters that broke, in this span or just before */
};

/* What one slot remembers. It starts zeroed. */
struct history {
	double last_rise_per_ns;
	double carried, unclaimed; /* for time that is credited late */
	int64_t still_ns;
	bool has_moved;
};

enum fault {
	FAULT_NONE,
	FAULT_UNREAD,      /* at one end or the other */
	FAULT_GAP,         /* it was not counting all the time */
	FAULT_CROWDED_OUT, /* it never got a hardware counter */
	FAULT_FELL,
	FAULT_LEAPT,
	FAULT_LAPPED, /* it may have wrapped unseen */
	FAULT_STUCK,
	FAULT_OVERDUE, /* its next step has not come */
};

/* For a counter of KIND_DELTA. After a fault the reading is lost. */
enum fault delta_between(struct reading *reading, const struct counter *counter,
			 const struct raw *before, const struct raw *after, const struct span *span,
			 struct history *history);

/*
 * The same for a run of units, at a fifth of the cost, for as long as there is nothing to judge: no
 * wrap, gap, multiplexing or history. Returns how many it has done.
 */
int delta_run(struct reading *readings, const struct counter *counter, const struct raw *before,
	      const struct raw *after, const struct span *span, int count);

/* For a counter with a step_ns, up to that time on the boot clock. steps_settle() must follow. */
enum fault delta_steps(struct steps *steps, const struct counter *counter, const struct raw *before,
		       const struct raw *after, const struct span *span, int64_t end_ns);

/* For the other kinds, of which only the later count matters. It stands for the waking time. */
enum fault delta_level(struct reading *reading, const struct counter *counter,
		       const struct raw *raw, const struct span *span);

/* The longest that such a counter can safely go unread. */
int64_t delta_poll_period_ns(const struct counter *counter, const struct raw *raw);
