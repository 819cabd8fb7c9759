/* Which perf events stand for a counter on this machine. */
#pragma once

#include "source/perf/pmu.h"

/* Events of one PMU, CPU and lane share a group. */
enum lane {
	LANE_MAIN,  /* those that never compete for a hardware counter */
	LANE_CORE,  /* the built-in ones that do: they fit any core PMU together */
	LANE_ALONE, /* the user's: they may not fit beside any other */
};

struct binding {
	const char *counter, *variant;
	struct pmu_event *events; /* on a hybrid, one for each kind of core */
	size_t n_events;
	enum lane lane;
	enum scope scope;
	bool is_msr;          /* of the msr PMU, whose events may join a group of another */
	bool may_stand_still; /* the kernel lists it whether or not it counts */
	uint64_t range;       /* a count that the kernel may be off by, after a wrap; or 0 */
};

/*
 * Finds the next choice of events; `n_tried` starts at 0. Returns false, and may give a reason, if
 * there is none. Otherwise the caller frees `events`.
 */
bool perf_bind(struct binding *binding, size_t *n_tried, const struct source *source,
	       const struct counter *counter, struct reason *why);
