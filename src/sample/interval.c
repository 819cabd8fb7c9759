#include "sample/interval.h"

#include "sample/throttle.h"

size_t interval_block_bytes(const struct catalogue *catalogue)
{
	const int *capacity = catalogue->topology->capacity;

	return catalogue->n_slots * sizeof(struct reading) + capacity[SCOPE_CPU] +
	       capacity[SCOPE_DIE];
}

void interval_init(struct interval *interval, const struct catalogue *catalogue)
{
	*interval =
		(struct interval){ catalogue,
				   .readings = alloc_zeroed(interval_block_bytes(catalogue), 1) };
	if (!interval->readings)
		return;
	interval->presence = (uint8_t *)(interval->readings + catalogue->n_slots);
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
				       .readings = interval->readings };
	memset(interval->throttles, 0, count[SCOPE_DIE]);
	memset(interval->presence, 0, count[SCOPE_CPU]);
	for (size_t i = 0; i < catalogue->n_wanted; i++) {
		const struct counter *counter = catalogue->wanted[i];

		memset(&interval->readings[counter->slot], 0,
		       count[counter->scope] * sizeof(struct reading));
	}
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

	sum->end_epoch_ns = later->end_epoch_ns;
	sum->end_ns = later->end_ns;
	sum->length_ns += later->length_ns;
	sum->slept_ns += later->slept_ns;
	sum->slept_battery_j += later->slept_battery_j;
	memcpy(sum->phase, later->phase, strlen(later->phase) + 1);
	for (int die = 0; die < count[SCOPE_DIE]; die++)
		sum->throttles[die] |= throttle_of_die(later, catalogue, die);
	if (memcmp(sum->presence, later->presence, count[SCOPE_CPU]) != 0)
		for (int cpu = 0; cpu < count[SCOPE_CPU]; cpu++)
			sum->presence[cpu] |= later->presence[cpu];
	for (size_t i = 0; i < catalogue->n_wanted; i++) {
		const struct counter *counter = catalogue->wanted[i];
		struct reading *into = &sum->readings[counter->slot];
		const struct reading *from = &later->readings[counter->slot];
		enum counter_kind kind = counter->kind;

		for (int left = count[counter->scope]; left; left--, into++, from++) {
			if (from->state > into->state)
				into->state = from->state;
			if (from->elapsed_ns)
				merge_value(into, from, kind);
		}
	}
}

bool interval_is_complete(const struct interval *interval, const struct catalogue *catalogue)
{
	const struct topology *topology = catalogue->topology;

	for (size_t i = 0; i < catalogue->n_wanted; i++) {
		const struct counter *counter = catalogue->wanted[i];
		const struct reading *readings = &interval->readings[counter->slot];
		int count = counter->kind == KIND_DELTA ? topology->count[counter->scope] : 0;

		for (int unit = 0; unit < count; unit++)
			if (readings[unit].state > READING_WHOLE &&
			    topology->units[counter->scope][unit].watched)
				return false;
	}
	return true;
}
