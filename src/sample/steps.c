#include "sample/steps.h"

#include <stdio.h>
#include <time.h>

static struct step sum_of(struct step one, struct step other)
{
	return (struct step){ one.rise + other.rise, one.seconds + other.seconds };
}

static double per_s(struct step step)
{
	return step.seconds > 0 ? step.rise / step.seconds : 0;
}

/*
 * The interval's part of the step in which it began. The rate may have been steady through that
 * step, or from the step before until the start, or from the start through the next step. The
 * middle one of the three answers is exact if two hold, as for a steady job on a steady machine.
 */
static double head_of(const struct steps *steps, double head_s)
{
	double even = per_s(steps->first) * head_s;
	double rest = steps->first.rise - per_s(steps->before) * (steps->first.seconds - head_s);
	double next = per_s(steps->second) * head_s;

	return fmax(fmin(even, rest), fmin(fmax(even, rest), next));
}

/* The last step's rate goes on to the end. Without that or the head, only a part is known. */
static bool estimate(const struct steps *steps, struct step *result)
{
	double head_s = steps->length_s - steps->within.seconds - steps->lag_s;
	double most_s = fmin(steps->first.seconds, 1.5 * steps->period_s);

	*result = steps->within;
	if (steps_are_too_few(steps) || steps_are_overdue(steps) || !steps->second.seconds ||
	    head_s > most_s + steps->period_s / 100)
		return false;
	result->rise += head_of(steps, fmax(head_s, 0)) + per_s(steps->last) * steps->lag_s;
	result->seconds = steps->length_s;
	return true;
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
		result = (struct step){ per_s(steps->last) * steps->length_s, steps->length_s };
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
	sum->length_s += later->length_s;
	sum->lag_s = later->lag_s;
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
