/*
 * Credits each end of a CPU's sleep to one cause. A wake-up leaves several traces (an interrupt, a
 * timer, a switch), in an order that depends on the idle driver, so all those between two sleeps
 * are weighed, and the one that says most wins.
 */
#pragma once

#include "machine/topology.h"
#include "usage/processes.h"
#include "usage/trace/event.h"

struct episode;

struct wakeups {
	struct processes *processes;
	const struct topology *topology;
	struct episode *episodes; /* by CPU index */
	struct thread *threads;   /* the process of each thread that ran lately */
	struct text functions;    /* the kernel's: lines of an address and a name */
	struct lookup names;      /* by address, of those that were asked for */
	bool names_are_hidden;
};

void wakeups_init(struct wakeups *wakeups, struct processes *processes,
		  const struct topology *topology);
void wakeups_free(struct wakeups *wakeups);

void wakeups_take(struct wakeups *wakeups, const struct trace_event *event);

/* At an interval's end: credits those whose process is still running. */
void wakeups_cut(struct wakeups *wakeups);

/* Names the rows of timers and work items, and leaves no address in any. */
void wakeups_name_functions(struct wakeups *wakeups);
