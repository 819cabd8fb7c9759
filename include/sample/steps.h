/*
 * Counts that come in steps far longer than a sample may be, as the service's do. An interval keeps
 * what it saw of the steps, and its reading is worked out from that anew after each merge.
 */
#pragma once

#include "sample/interval.h"

struct step {
	double rise, seconds; /* both are 0 if there is none */
	double busy_s;        /* for which the machine's CPUs ran, added up; 0 if that is unknown */
};

/* Of one counter on one unit. Recordings store it as a list of its numbers, in this order. */
struct steps {
	struct step before; /* the last that ended before the interval */
	struct step first;  /* the one in which the interval began, once that has ended */
	struct step second; /* the next one */
	struct step within; /* all that lie within the interval */
	struct step last;   /* the last that has ended, in the interval or before it */
	struct step next;   /* the one in which the interval ended, if it was waited for */
	struct step apart;  /* the result so far of a phase that has begun again */
	double length_s;    /* of the interval, without that */
	double lag_s;       /* from the end of the last step to that of the interval */
	double period_s;    /* what a step should last */
	double lead_busy_s; /* from the end of the step before to the interval's start */
	double lag_busy_s;
};

/* An interval of this many steps is sure to hold a whole one. A shorter one has no figure. */
enum { FEWEST_STEPS = 2 };

static inline struct steps *interval_steps(const struct interval *interval,
					   const struct counter *counter, int unit)
{
	return &interval->steps[counter->steps_slot + unit];
}

/* How long the next step may still take; it is overdue below 0. A service may be a second late. */
static inline double steps_left_s(const struct steps *steps)
{
	return steps->period_s + fmin(steps->period_s / 2, 1) - steps->lag_s;
}

static inline bool steps_are_too_few(const struct steps *steps)
{
	return steps->length_s < 0.99 * FEWEST_STEPS * steps->period_s;
}

/* Whether that is all that is wrong. */
static inline bool steps_are_only_few(const struct steps *steps)
{
	return steps_are_too_few(steps) && steps_left_s(steps) >= 0 && !steps->apart.seconds;
}

/* Gives the reading its value and state: owed, if it takes more steps. Absent or lost stays so. */
void steps_settle(struct interval *interval, const struct counter *counter, int unit);

/* For interval_merge(). */
void steps_merge(struct interval *sum, const struct interval *later, const struct counter *counter,
		 int unit, bool follows);

/*
 * Where the interval ends under a load that its steps say nothing about: how long after its end the
 * next step is sure to have come. Otherwise 0. steps_close() takes that step from what follows.
 */
int64_t steps_wait_ns(const struct interval *interval);
void steps_close(struct interval *interval, const struct interval *following);

/* Whether it is only a part for want of that step; and the cause in words. */
bool steps_lack_end(const struct interval *interval);
#define STEPS_LACK_END "the load changed after the service's last step"

/* Those of some counter, all of which step together; NULL unless there are any. */
const struct steps *interval_any_steps(const struct interval *interval);

/* The interval, or a copy in `room`, which starts zeroed, that has the rates of the last step. */
const struct interval *steps_for_people(struct interval *room, const struct interval *interval);

/* Adds the lead and "15 s to 12:00:15", if the last step can stand in for the interval. */
void text_add_last_step(struct text *text, const char *lead, const struct interval *interval);

/* A sentence on where the energy comes from, and what that means. */
struct reason_text steps_note(int64_t step_ns);
