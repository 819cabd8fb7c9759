#include "sample/steps.h"

#include <stdio.h>
#include <time.h>

/* A job's last rank waits 20 s for its recorder. */
#define LONGEST_WAIT_S 17

/* No busy CPU adds more than 100 W, and none is told from idle below a tenth of its time. */
#define MOST_UJ_PER_BUSY_S 100e6
#define LEAST_LOAD 0.1

/* An end that may be off by this part of ten minutes' energy is waited for, or else left out. */
#define DOUBT_TO_WAIT 0.005
#define DOUBT_TO_REFUSE 0.01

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

/* What the busiest step at the interval's ends has more than the idlest, unless that is noise. */
static struct step contrast_of(const struct steps *steps)
{
	const struct step all[] = { steps->before, steps->first, steps->second, steps->next };
	struct step idlest = stretched(steps->last, steps->period_s), busiest = idlest;

	for (EACH(each, all, ARRAY_SIZE(all))) {
		struct step step = each->seconds ? stretched(*each, steps->period_s) : idlest;

		idlest = step.busy_s < idlest.busy_s ? step : idlest;
		busiest = step.busy_s > busiest.busy_s ? step : busiest;
	}
	double busy_s = busiest.busy_s - idlest.busy_s;

	return (struct step){ middle_of(0, busiest.rise - idlest.rise, MOST_UJ_PER_BUSY_S * busy_s),
			      0, busy_s > busiest.busy_s / 20 ? busy_s : 0 };
}

/* The rise in `part` if it went like the model, but for its CPU time, as far as the contrast goes.
 */
static double rise_like(struct step model, struct step part, struct step contrast)
{
	struct step like = stretched(model, part.seconds);
	double share = contrast.busy_s ? (part.busy_s - like.busy_s) / contrast.busy_s : 0;

	return like.rise + contrast.rise * middle_of(-1, share, 1);
}

/*
 * The interval's part of a step at one of its ends. That step may have been even, or its rest like
 * a step outside the interval, or the part like the step inside. The middle one of the three
 * answers is exact if two hold.
 */
static double share_of(struct step part, struct step whole, struct step outside, struct step inside,
		       struct step contrast)
{
	struct step rest = { 0, whole.seconds - part.seconds, whole.busy_s - part.busy_s };

	return middle_of(0, whole.rise,
			 middle_of(rise_like(whole, part, contrast),
				   rise_like(inside, part, contrast),
				   whole.rise - rise_like(outside, rest, contrast)));
}

/*
 * How far off it may be to take the time since the last step for one like the model, as a part of
 * the energy of ten minutes or more. Power never rises more than in proportion to the load.
 */
static double doubt_of(const struct steps *steps, struct step model)
{
	struct step rate = stretched(model, 1);
	double uj_per_busy_s = fmin(rate.rise / fmax(rate.busy_s, LEAST_LOAD), MOST_UJ_PER_BUSY_S);

	return fabs(steps->lag_busy_s - rate.busy_s * steps->lag_s) * uj_per_busy_s /
	       stretched(steps->within, fmax(steps->length_s, 600)).rise;
}

/* For that time: the last step, unless that is in doubt and another is less so. */
static struct step model_of(const struct steps *steps)
{
	const struct step others[] = { steps->second, steps->first, steps->before };
	struct step best = steps->last;

	for (EACH(other, others, ARRAY_SIZE(others)))
		if (other->seconds &&
		    doubt_of(steps, best) > fmax(DOUBT_TO_WAIT, doubt_of(steps, *other)))
			best = *other;
	return best;
}

/* Without both ends, only a part is known. */
static bool estimate(const struct steps *steps, struct step *result)
{
	struct step head = { 0, fmax(steps->length_s - steps->within.seconds - steps->lag_s, 0),
			     steps->first.busy_s - steps->lead_busy_s };
	struct step tail = { 0, steps->lag_s, steps->lag_busy_s };
	double most_s = fmin(steps->first.seconds, 1.5 * steps->period_s);

	if (steps_are_too_few(steps) || steps_left_s(steps) < 0 || !steps->second.seconds ||
	    head.seconds > most_s + steps->period_s / 100)
		return false;
	struct step contrast = contrast_of(steps);

	result->rise += share_of(head, steps->first, steps->before, steps->second, contrast);
	result->rise += steps->next.seconds
				? share_of(tail, steps->next, steps->before, steps->last, contrast)
				: fmax(rise_like(model_of(steps), tail, contrast), 0);
	result->seconds = steps->length_s;
	return true;
}

/* The packages' energy stands for all that is published. */
static bool is_in_doubt(const struct steps *steps, const struct counter *counter, double most)
{
	return !steps->next.seconds && counter_is(counter, "pkg_energy") &&
	       estimate(steps, &(struct step){ 0 }) && doubt_of(steps, model_of(steps)) > most;
}

static const struct steps *find_doubt(const struct interval *interval, double most)
{
	const struct catalogue *catalogue = interval->catalogue;
	const struct counter *counter =
		catalogue->n_steps_slots ? catalogue_find(catalogue, "pkg_energy", "") : NULL;

	return counter && counter->wanted && counter->step_ns
		       ? FIND(interval_steps(interval, counter, 0),
			      catalogue->topology->count[counter->scope],
			      is_in_doubt(it, counter, most))
		       : NULL;
}

bool steps_lack_end(const struct interval *interval)
{
	return find_doubt(interval, DOUBT_TO_REFUSE);
}

int64_t steps_wait_ns(const struct interval *interval)
{
	const struct steps *steps = find_doubt(interval, DOUBT_TO_WAIT);

	return steps && steps_left_s(steps) <= LONGEST_WAIT_S
		       ? llround(steps_left_s(steps) * NS_PER_S)
		       : 0;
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
		reading->state =
			!is_in_doubt(steps, counter, DOUBT_TO_REFUSE) && estimate(steps, &result)
				? READING_WHOLE
				: READING_OWED;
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
		 "ends is an estimate. It is incomplete if " STEPS_LACK_END ".",
		 to_seconds(step_ns), FEWEST_STEPS * to_seconds(step_ns));
	return note;
}
