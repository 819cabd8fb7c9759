#include "sample/interval.h"

#include "sample/steps.h"
#include "sample/throttle.h"

size_t interval_block_bytes(const struct catalogue *catalogue)
{
	const int *capacity = catalogue->topology->capacity;

	return catalogue->n_slots * sizeof(struct reading) +
	       catalogue->n_steps_slots * sizeof(struct steps) + capacity[SCOPE_CPU] +
	       capacity[SCOPE_DIE];
}

void interval_init(struct interval *interval, const struct catalogue *catalogue)
{
	*interval =
		(struct interval){ catalogue,
				   .readings = alloc_zeroed(interval_block_bytes(catalogue), 1) };
	if (!interval->readings)
		return;
	interval->steps = (void *)(interval->readings + catalogue->n_slots);
	interval->presence = (uint8_t *)(interval->steps + catalogue->n_steps_slots);
	interval->throttles = interval->presence + catalogue->topology->capacity[SCOPE_CPU];
}

void interval_free(struct interval *interval)
{
	free(interval->readings);
	*interval = (struct interval){ 0 };
}

void interval_clear(struct interval *interval, const struct catalogue *catalogue)
{
	const int *count = catalogue->topology->count;

	*interval = (struct interval){ .catalogue = catalogue,
				       .throttles = interval->throttles,
				       .presence = interval->presence,
				       .steps = interval->steps,
				       .readings = interval->readings };
	memset(interval->steps, 0, catalogue->n_steps_slots * sizeof(struct steps));
	memset(interval->throttles, 0, count[SCOPE_DIE]);
	memset(interval->presence, 0, count[SCOPE_CPU]);
	for (EACH_WANTED(counter, catalogue))
		memset(&interval->readings[counter->slot], 0,
		       count[counter->scope] * sizeof(struct reading));
}

static void merge_value(struct reading *sum, const struct reading *later, enum counter_kind kind)
{
	if (kind == KIND_DELTA) {
		sum->value += later->value;
	} else if (!sum->elapsed_ns || kind == KIND_LAST) {
		sum->bits = later->bits;
	} else if (kind == KIND_FLAGS) {
		sum->bits |= later->bits;
	} else if (kind == KIND_MEAN) {
		double weight =
			(double)later->elapsed_ns / (double)(sum->elapsed_ns + later->elapsed_ns);

		sum->value += (later->value - sum->value) * weight;
	} else if (later->value > sum->value) {
		sum->value = later->value;
	}
	sum->elapsed_ns += later->elapsed_ns;
}

void interval_merge(struct interval *sum, const struct interval *later,
		    const struct catalogue *catalogue)
{
	const int *count = catalogue->topology->count;
	bool follows = llabs(later->end_ns - later->length_ns - sum->end_ns) <= NS_PER_US;

	if (!later->length_ns)
		return;
	sum->end_epoch_ns = later->end_epoch_ns;
	sum->end_ns = later->end_ns;
	sum->length_ns += later->length_ns;
	sum->slept_ns += later->slept_ns;
	sum->slept_deeply |= later->slept_deeply;
	sum->slept_battery_j += later->slept_battery_j;
	sum->last_step_as = later->last_step_as ? later->last_step_as : sum->last_step_as;
	memcpy(sum->phase, later->phase, strlen(later->phase) + 1);
	for (int die = 0; die < count[SCOPE_DIE]; die++)
		sum->throttles[die] |= throttle_of_die(later, catalogue, die);
	if (memcmp(sum->presence, later->presence, count[SCOPE_CPU]) != 0)
		for (int cpu = 0; cpu < count[SCOPE_CPU]; cpu++)
			sum->presence[cpu] |= later->presence[cpu];
	for (EACH_WANTED(counter, catalogue)) {
		struct reading *into = &sum->readings[counter->slot];
		const struct reading *from = &later->readings[counter->slot];
		enum counter_kind kind = counter->kind;

		if (counter->step_ns) {
			for (int unit = 0; unit < count[counter->scope]; unit++)
				steps_merge(sum, later, counter, unit, follows);
			continue;
		}
		for (int left = count[counter->scope]; left; left--, into++, from++) {
			if (from->elapsed_ns)
				merge_value(into, from, kind);
			if (into->state == READING_OWED && !(follows && from->state))
				into->state = READING_LOST;
			else if (into->state == READING_OWED && from->state < READING_OWED)
				into->state = reading_is_late(into, sum->length_ns) ? READING_SHORT
										    : READING_WHOLE;
			else if (from->state > into->state)
				into->state = from->state;
		}
	}
}

bool interval_is_complete(const struct interval *interval, const struct catalogue *catalogue)
{
	const struct topology *topology = catalogue->topology;

	for (EACH_WANTED(counter, catalogue)) {
		const struct reading *readings = &interval->readings[counter->slot];
		int count = counter->kind == KIND_DELTA ? topology->count[counter->scope] : 0;

		for (int unit = 0; unit < count; unit++)
			if (readings[unit].state > READING_WHOLE &&
			    topology->units[counter->scope][unit].watched &&
			    !(counter->step_ns && readings[unit].state == READING_OWED &&
			      steps_are_only_few(interval_steps(interval, counter, unit))))
				return false;
	}
	return true;
}

/* The scheduler counts hundredths of a second, and also takes the way into a state for idle. */
#define SLACK_S 0.03
#define SLACK_SHARE 0.25

bool idle_is_unaccounted(const struct interval *interval, int cpu, double idle_s)
{
	const struct catalogue *catalogue = interval->catalogue;
	double left_s = idle_s - SLACK_S - SLACK_SHARE * to_seconds(interval->length_ns);

	for (size_t i = 0; i < catalogue->count && left_s > 0; i++) {
		const struct counter *counter = catalogue->counters[i];

		if (!(counter->traits & COUNTER_CREDITED_LATE) || counter->is_foreign)
			continue;
		if (!counter->wanted || counter->scope != SCOPE_CPU)
			return false;
		left_s -= reading_scaled(interval_reading(interval, counter, cpu), counter);
	}
	return left_s > 0;
}

bool idle_explain(const struct interval *interval, struct notices *notices)
{
	const struct catalogue *catalogue = interval->catalogue;
	const struct counter *idle = catalogue_find(catalogue, "idle_time", "");

	if (!idle->wanted || catalogue_find(catalogue, "tsc", "")->wanted ||
	    !FIND(catalogue->wanted, catalogue->n_wanted, (*it)->traits & COUNTER_CREDITED_LATE))
		return true;
	for (int cpu = 0; cpu < catalogue->topology->count[SCOPE_CPU]; cpu++) {
		if (!idle_is_unaccounted(
			    interval, cpu,
			    reading_amount(interval_reading(interval, idle, cpu), idle)))
			continue;
		notices_add(notices, "idle states are missing where a CPU slept on, since the "
				     "kernel counts a sleep only when it ends; with access to perf "
				     "or the MSRs, as under sudo, pwrstat can wake it");
		return true;
	}
	return false;
}
