#include "sample/steps.h"

#include <stdio.h>
#include <time.h>

/* A job's last rank waits 20 s for its recorder. */
#define LONGEST_WAIT_S 17

static struct step sum_of(struct step one, struct step other)
{
	return (struct step){ one.rise + other.rise, one.seconds + other.seconds,
			      one.busy_s + other.busy_s };
}

static struct step stretched(struct step step, double seconds)
{
	double factor = step.seconds > 0 ? seconds / step.seconds : 0;

	return (struct step){ step.rise * factor, seconds, step.busy_s * factor };
}

static double middle_of(double one, double other, double third)
{
	return fmax(fmin(one, other), fmin(fmax(one, other), third));
}

/* The idlest and the busiest of the steps at an interval's ends, each made a period long. */
struct extremes {
	struct step idlest, busiest;
};

static struct extremes extremes_of(const struct steps *steps)
{
	const struct step all[] = { steps->before, steps->first, steps->second, steps->next };
	struct step last = stretched(steps->last, steps->period_s);
	struct extremes found = { last, last };

	for (EACH(each, all, ARRAY_SIZE(all))) {
		struct step step = each->seconds ? stretched(*each, steps->period_s) : last;

		found.idlest = step.busy_s < found.idlest.busy_s ? step : found.idlest;
		found.busiest = step.busy_s > found.busiest.busy_s ? step : found.busiest;
	}
	return found;
}

/*
 * The rise in `part` if it went like the model, but for its CPU time. The extremes tell what that
 * adds, unless they differ by mere noise, and for no more of it than they differ by.
 */
static double rise_like(struct step model, struct step part, struct extremes seen)
{
	struct step like = stretched(model, part.seconds);
	double contrast_s = seen.busiest.busy_s - seen.idlest.busy_s;

	if (contrast_s <= seen.busiest.seconds / 10 + seen.busiest.busy_s / 20)
		return like.rise;
	return like.rise + fmax(seen.busiest.rise - seen.idlest.rise, 0) *
				   middle_of(-1, (part.busy_s - like.busy_s) / contrast_s, 1);
}

/*
 * The interval's part of a step at one of its ends. That step may have been even, or its rest like
 * a step outside the interval, or the part like the step inside. The middle one of the three
 * answers is exact if two hold.
 */
static double share_of(struct step part, struct step whole, struct step outside, struct step inside,
		       struct extremes seen)
{
	struct step rest = { 0, whole.seconds - part.seconds, whole.busy_s - part.busy_s };

	return middle_of(0, whole.rise,
			 middle_of(rise_like(whole, part, seen), rise_like(inside, part, seen),
				   whole.rise - rise_like(outside, rest, seen)));
}

/* What follows the last step, as if its load lay between those that were seen. */
static struct step familiar_tail(const struct steps *steps, struct extremes seen)
{
	return (struct step){ 0, steps->lag_s,
			      middle_of(stretched(seen.idlest, steps->lag_s).busy_s,
					steps->lag_busy_s,
					stretched(seen.busiest, steps->lag_s).busy_s) };
}

/* Without both ends, only a part is known. */
static bool estimate(const struct steps *steps, struct step *result)
{
	struct step head = { 0, fmax(steps->length_s - steps->within.seconds - steps->lag_s, 0),
			     steps->first.busy_s - steps->lead_busy_s };
	struct step tail = { 0, steps->lag_s, steps->lag_busy_s };
	double most_s = fmin(steps->first.seconds, 1.5 * steps->period_s);

	*result = steps->within;
	if (steps_are_too_few(steps) || steps_left_s(steps) < 0 || !steps->second.seconds ||
	    head.seconds > most_s + steps->period_s / 100)
		return false;
	struct extremes seen = extremes_of(steps);

	result->rise += share_of(head, steps->first, steps->before, steps->second, seen);
	result->rise += steps->next.seconds
				? share_of(tail, steps->next, steps->before, steps->last, seen)
				: fmax(rise_like(steps->last, familiar_tail(steps, seen), seen), 0);
	result->seconds = steps->length_s;
	return true;
}

/*
 * More CPU time never costs more than in proportion, so 3 s of the mean load are at most 0.5% of
 * ten minutes' energy. One second of one CPU is added for the noise of an idle machine.
 */
int64_t steps_wait_ns(const struct interval *interval)
{
	const struct steps *steps = interval_any_steps(interval);

	if (!steps || steps->next.seconds || !estimate(steps, &(struct step){ 0 }) ||
	    steps_left_s(steps) > LONGEST_WAIT_S ||
	    fabs(steps->lag_busy_s - familiar_tail(steps, extremes_of(steps)).busy_s) <=
		    1 + stretched(steps->within, 3).busy_s)
		return 0;
	return llround(steps_left_s(steps) * NS_PER_S);
}

void steps_close(struct interval *interval, const struct interval *following)
{
	const struct catalogue *catalogue = interval->catalogue;

	for (EACH_WANTED(counter, catalogue))
		for (int unit = 0;
		     counter->step_ns && unit < catalogue->topology->count[counter->scope];
		     unit++) {
			const struct steps *later = interval_steps(following, counter, unit);

			if (interval_reading(following, counter, unit)->state != READING_LOST &&
			    later->first.seconds <= 1.5 * later->period_s)
				interval_steps(interval, counter, unit)->next = later->first;
			steps_settle(interval, counter, unit);
		}
}

void steps_settle(struct interval *interval, const struct counter *counter, int unit)
{
	const struct steps *steps = interval_steps(interval, counter, unit);
	struct reading *reading = &interval->readings[counter->slot + unit];
	struct step result = steps->within;

	if (reading->state == READING_ABSENT)
		return;
	if (reading->state != READING_LOST)
		reading->state = estimate(steps, &result) ? READING_WHOLE : READING_OWED;
	if (steps_are_too_few(steps))
		result = (struct step){ 0 };
	result = sum_of(result, steps->apart);
	if (interval->last_step_as && reading->state == READING_OWED && steps->last.seconds &&
	    steps_are_only_few(steps)) {
		result = stretched(steps->last, steps->length_s);
		reading->state = interval->last_step_as;
	}
	reading->value = round(fmin(fmax(result.rise, 0), 1e30));
	reading->elapsed_ns = llround(fmin(fmax(result.seconds, 0), 1e9) * NS_PER_S);
}

static void append(struct steps *sum, const struct steps *later)
{
	if (!sum->first.seconds) {
		sum->first = later->first;
		sum->second = later->second;
		sum->within = later->within;
	} else {
		sum->second = sum->second.seconds ? sum->second : later->first;
		sum->within = sum_of(sum->within, sum_of(later->first, later->within));
	}
	sum->last = later->last;
	sum->next = later->next;
	sum->length_s += later->length_s;
	sum->lag_s = later->lag_s;
	sum->lag_busy_s = later->lag_busy_s;
	sum->period_s = later->period_s;
}

void steps_merge(struct interval *sum, const struct interval *later, const struct counter *counter,
		 int unit, bool follows)
{
	struct steps *steps = interval_steps(sum, counter, unit);
	const struct steps *more = interval_steps(later, counter, unit);
	struct reading *reading = &sum->readings[counter->slot + unit];
	enum reading_state state = later->readings[counter->slot + unit].state;

	if (state == READING_ABSENT)
		return;
	if (state == READING_LOST || (!follows && reading->state >= READING_OWED))
		reading->state = READING_LOST;
	else if (reading->state == READING_ABSENT)
		reading->state = state;
	if (follows && steps->length_s) {
		append(steps, more);
	} else {
		*steps = *more;
		steps->apart =
			sum_of(more->apart,
			       (struct step){ reading->value, to_seconds(reading->elapsed_ns) });
	}
	steps_settle(sum, counter, unit);
}

const struct steps *interval_any_steps(const struct interval *interval)
{
	return FIND(interval->steps, interval->catalogue->n_steps_slots, it->period_s > 0);
}

const struct interval *steps_for_people(struct interval *room, const struct interval *interval)
{
	if (!interval->catalogue->n_steps_slots)
		return interval;
	if (!room->readings)
		interval_init(room, interval->catalogue);
	interval_clear(room, interval->catalogue);
	room->last_step_as = READING_SHORT;
	interval_merge(room, interval, interval->catalogue);
	return room;
}

void text_add_last_step(struct text *text, const char *lead, const struct interval *interval)
{
	const struct steps *steps = interval_any_steps(interval);
	struct tm local = { 0 };

	if (!steps || !steps_are_only_few(steps) || !steps->last.seconds)
		return;
	localtime_r(&(time_t){ (time_t)(to_seconds(interval->end_epoch_ns) - steps->lag_s) },
		    &local);
	text_add_format(text, "%s%.3g s to %02d:%02d:%02d", lead, steps->last.seconds,
			local.tm_hour, local.tm_min, local.tm_sec);
}

struct reason_text steps_note(int64_t step_ns)
{
	struct reason_text note;

	snprintf(note.text, sizeof(note.text),
		 "The processors' energy comes from pwrstat's service, in steps of %g s: a run or "
		 "phase of under %g s has none, and a longer one's share of the steps at its two "
		 "ends is an estimate.",
		 to_seconds(step_ns), FEWEST_STEPS * to_seconds(step_ns));
	return note;
}
