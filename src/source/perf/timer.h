/*
 * Has the kernel read a group at each deadline, into a ring. That takes a third of the instructions
 * of a thread that makes the same read.
 *
 * The kernel throttles a timer on a CPU that sleeps through some hundred of its periods without a
 * tick, and since Linux 6.16 that stops the whole group. So the timer runs in a copy of the group,
 * whose counts stand in for the original's only from a start until the next throttling.
 */
#pragma once

#include "source/perf/collector.h"

struct timer;

/* The group's events must take no hardware counter. NULL if the system refuses anything. */
struct timer *timer_open(const struct group *group, int cpu, const struct source *source,
			 int64_t period_ns);
void timer_close(struct timer *timer);

/* What a start leaves: the group and its copy, read one right after the other. */
struct timer_start {
	struct answer original, copy;
	int64_t at_ns; /* on the monotonic clock; 0 if the timer cannot go by these */
};

/* For the CPU's thread, at a deadline. It writes only to `start`, and always reads the original. */
void timer_start(const struct timer *timer, struct timer_start *start);

/* From now on the timer's counts go on from those of this start. */
void timer_follow(struct timer *timer, const struct timer_start *start);

/* Gives what the original would for the present snapshot. Returns false if it needs a new start. */
bool timer_read(struct timer *timer, const struct prefetch *prefetch, struct answer *answer);

/* When it last started or fired, on the monotonic clock; 0 if it needs a new start. */
int64_t timer_last_ns(const struct timer *timer);
