#include "sample/delta.h"

#include <sys/param.h>

/* Half the range of the finest RAPL unit, 2^-16 J, lasts 65 s at 500 W. */
#define LONGEST_POLL_NS (30 * NS_PER_S)
#define SHORTEST_POLL_NS (50 * NS_PER_MS)

/* Counters rise in steps, so a short interval may get more than its share. */
#define STEP_ALLOWANCE_S 0.1

/* RAPL steps about once a millisecond. */
#define FIRST_STEP_NS (5 * NS_PER_MS)
#define LONGEST_STEP_NS (50 * NS_PER_MS)

/* The rise that ends so long a stall may hold all of it, as where a hypervisor adds each second. */
#define LONG_STALL_NS (400 * NS_PER_MS)

/* A suspended machine is taken to run at no more than this share of the highest rate. */
#define ASLEEP_SHARE 0.05

/* Scaling up a multiplexed count that ran for less of the time than this would be a guess. */
#define LEAST_RUNNING_SHARE 0.02

enum { JITTER_COUNTS = 2 };

int64_t delta_poll_period_ns(const struct counter *counter, const struct raw *raw)
{
	if (counter->step_ns)
		return counter->step_ns / 2; /* so that each step is seen apart */
	if (!raw->range || !counter->max_per_s)
		return LONGEST_POLL_NS;
	double half_lap_ns = (double)raw->range * counter->scale / counter->max_per_s / 2 * 1e9;

	return (int64_t)fmin(fmax(half_lap_ns, SHORTEST_POLL_NS), LONGEST_POLL_NS);
}

/* Subtracts as integers: a 64-bit count has more digits than a double. */
static enum fault subtract(const struct counter *counter, const struct raw *before,
			   const struct raw *after, double *rise)
{
	int64_t difference = (int64_t)(after->value - before->value);

	if (difference >= 0)
		*rise = (double)difference;
	else if (after->range >= before->value)
		*rise = (double)(after->range - before->value + after->value);
	else if (counter->traits & COUNTER_JITTERS && difference >= -JITTER_COUNTS)
		*rise = 0;
	else
		return FAULT_FELL;
	return FAULT_NONE;
}

/* Only a process that was stopped, or a long suspend, leaves a counter unread for that long. */
static bool may_have_lapped(const struct counter *counter, const struct raw *after, double rise,
			    const struct span *span, const struct history *history)
{
	int64_t awake_ns = span->length_ns - span->slept_ns;

	if (after->range)
		return (to_seconds(awake_ns) + to_seconds(span->slept_ns) * ASLEEP_SHARE) *
				       counter->max_per_s >
			       (double)after->range * counter->scale &&
		       awake_ns + span->slept_ns > 2 * SHORTEST_POLL_NS;
	if (!counter->blind_per_s || awake_ns < 2 * LONGEST_POLL_NS)
		return false;
	return fmax(history->last_rise_per_ns, rise / (double)awake_ns) * 1e9 * counter->scale >
	       counter->blind_per_s;
}

/* After a stall it stays suspect until it has risen once more. */
static bool is_stuck(double rise, int64_t elapsed_ns, struct history *history)
{
	int64_t suspect_ns = history->still_ns >= LONG_STALL_NS ? LONGEST_STEP_NS : 0;

	history->has_moved |= rise > 0;
	history->still_ns = rise > 0 ? suspect_ns : history->still_ns + elapsed_ns;
	return history->still_ns >= (history->has_moved ? LONGEST_STEP_NS : FIRST_STEP_NS);
}

/*
 * No interval gets more than its length. The excess is carried over to later ones, as far as
 * earlier ones of this run went without it.
 */
static double spread(const struct counter *counter, double rise, int64_t elapsed_ns,
		     struct history *history)
{
	double room = (double)(int64_t)(to_seconds(elapsed_ns) / counter->scale);
	double due = rise + history->carried;
	double paid = MIN(due, room);

	history->carried = MIN(due - paid, history->unclaimed);
	history->unclaimed += room - paid;
	return paid;
}

static enum fault measure(struct reading *reading, const struct counter *counter,
			  const struct raw *before, const struct raw *after,
			  const struct span *span)
{
	int64_t elapsed_ns = after->at_ns - before->at_ns;
	int64_t stopped_ns = after->stopped_ns - before->stopped_ns;

	if (!before->valid || !after->valid)
		return FAULT_UNREAD;
	reading->state = READING_WHOLE;
	if (elapsed_ns <= 0)
		return FAULT_GAP;
	if (elapsed_ns < least_elapsed_ns(span->passed_ns)) {
		if (!gap_is_slight(elapsed_ns, span->passed_ns))
			return FAULT_GAP;
		reading->state = READING_SHORT;
	}
	if ((double)(elapsed_ns - stopped_ns) < LEAST_RUNNING_SHARE * (double)elapsed_ns)
		return FAULT_CROWDED_OUT;
	enum fault fault = subtract(counter, before, after, &reading->value);

	if (stopped_ns > 0)
		reading->value = round(reading->value * (double)elapsed_ns /
				       (double)(elapsed_ns - stopped_ns));
	/* The counters' clocks may or may not run on through a suspend. */
	reading->elapsed_ns = span->slept_ns ? span->length_ns : elapsed_ns;
	return fault;
}

static enum fault judge(struct reading *reading, const struct counter *counter,
			const struct raw *before, const struct raw *after, const struct span *span,
			struct history *history)
{
	double rise = reading->value;
	double most = counter->max_per_s * (to_seconds(reading->elapsed_ns) + STEP_ALLOWANCE_S);

	if (counter->max_per_s && rise * counter->scale > most)
		return after->value < before->value ? FAULT_FELL : FAULT_LEAPT;
	if ((after->range || counter->blind_per_s) &&
	    may_have_lapped(counter, after, rise, span, history))
		return FAULT_LAPPED;
	history->last_rise_per_ns = rise / (double)reading->elapsed_ns;
	/* An idle core may truly draw nothing that shows; a package never does. */
	if (counter->traits & COUNTER_RESTLESS && counter->scope > SCOPE_CORE &&
	    is_stuck(rise, reading->elapsed_ns, history))
		return FAULT_STUCK;
	if (counter->traits & COUNTER_CREDITED_LATE)
		reading->value = spread(counter, rise, reading->elapsed_ns, history);
	return FAULT_NONE;
}

enum fault delta_between(struct reading *reading, const struct counter *counter,
			 const struct raw *before, const struct raw *after, const struct span *span,
			 struct history *history)
{
	if (before->valid && after->is_owed) {
		*reading = (struct reading){ .state = READING_OWED };
		return FAULT_NONE;
	}
	enum fault fault = measure(reading, counter, before, after, span);

	if (!fault)
		fault = judge(reading, counter, before, after, span, history);
	if (fault)
		*reading = (struct reading){ .state = READING_LOST };
	else if (before->n_breaks != after->n_breaks)
		reading->state = READING_LOST;
	else if (before->is_owed && reading_is_late(reading, span->length_ns))
		reading->state = READING_SHORT;
	return fault;
}

int delta_run(struct reading *readings, const struct counter *counter, const struct raw *before,
	      const struct raw *after, const struct span *span, int count)
{
	const int64_t least_ns =
		span->slept_ns ? INT64_MAX : MAX(least_elapsed_ns(span->passed_ns), 1);
	const double most = counter->max_per_s ? counter->max_per_s *
							 (to_seconds(least_ns) + STEP_ALLOWANCE_S) /
							 counter->scale
					       : INFINITY;
	int unit = 0;

	if (counter->kind != KIND_DELTA || counter->scope == SCOPE_DEVICE ||
	    counter->traits & (COUNTER_RESTLESS | COUNTER_CREDITED_LATE) || counter->blind_per_s)
		return 0;
	for (; unit < count; unit++, before++, after++) {
		int64_t elapsed_ns = after->at_ns - before->at_ns;
		int64_t rise = (int64_t)(after->value - before->value);

		if (!before->valid || !after->valid || after->range || elapsed_ns < least_ns ||
		    after->stopped_ns != before->stopped_ns || rise < 0 || (double)rise > most)
			break;
		readings[unit] = (struct reading){ .value = (double)rise,
						   .elapsed_ns = elapsed_ns,
						   .state = READING_WHOLE };
	}
	return unit;
}

enum fault delta_steps(struct steps *steps, const struct counter *counter, const struct raw *before,
		       const struct raw *after, const struct span *span, int64_t end_ns)
{
	*steps = (struct steps){ .before = { before->step_rise, before->step_s,
					     before->step_busy_s },
				 .last = { after->step_rise, after->step_s, after->step_busy_s },
				 .length_s = to_seconds(span->length_ns),
				 .lag_s = to_seconds(end_ns - after->at_ns),
				 .period_s = to_seconds(counter->step_ns),
				 .lead_busy_s = before->lag_busy_s,
				 .lag_busy_s = after->lag_busy_s };
	if (span->slept_ns ||
	    (before->valid && (after->stopped_ns != before->stopped_ns ||
			       after->at_ns < before->at_ns || after->value < before->value)))
		return FAULT_GAP;
	steps->first = !before->valid ? steps->last
				      : (struct step){ (double)(after->value - before->value),
						       to_seconds(after->at_ns - before->at_ns),
						       after->busy_s - before->busy_s };
	return steps_left_s(steps) < 0 ? FAULT_OVERDUE : FAULT_NONE;
}

enum fault delta_level(struct reading *reading, const struct counter *counter,
		       const struct raw *raw, const struct span *span)
{
	*reading = (struct reading){ .state = READING_LOST };
	if (!raw->valid)
		return FAULT_UNREAD;
	*reading = (struct reading){ .bits = raw->value,
				     .elapsed_ns = MAX(span->length_ns - span->slept_ns, 1),
				     .state = READING_WHOLE };
	if (counter->kind == KIND_MEAN || counter->kind == KIND_PEAK)
		reading->value = (double)(int64_t)raw->value;
	return FAULT_NONE;
}
