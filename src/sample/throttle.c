#include "sample/throttle.h"

#define LEAST_LIMITED_SHARE 0.01

unsigned throttle_decode(const struct throttle_signs *signs)
{
	bool is_hot = signs->status & THERM_STATUS_HOT;
	unsigned found = 0;

	if (is_hot || signs->reasons & LIMITED_BY_HEAT || signs->events > 0)
		found |= THROTTLE_THERMAL;
	if (signs->reasons & LIMITED_BY_POWER || signs->limited_share >= LEAST_LIMITED_SHARE)
		found |= THROTTLE_POWER;
	/* A hot processor pulls that line itself. */
	if ((signs->status & THERM_STATUS_PROCHOT || signs->reasons & LIMITED_BY_PROCHOT) &&
	    !is_hot)
		found |= THROTTLE_PROCHOT;
	return found;
}

static void add_sign(struct throttle_signs *signs, const struct counter *counter,
		     const struct reading *reading)
{
	if (!reading->elapsed_ns)
		return;
	if (counter_is(counter, "pkg_status"))
		signs->status = reading->bits;
	else if (counter_is(counter, "limit_reasons"))
		signs->reasons = reading->bits;
	else if (counter_is(counter, "pkg_throttled"))
		signs->limited_share = reading_rate(reading, counter);
	else
		signs->events = reading->value;
}

unsigned throttle_of_die(const struct interval *interval, const struct catalogue *catalogue,
			 int die)
{
	struct throttle_signs signs = { 0 };

	for (size_t i = 0; i < catalogue->n_wanted; i++) {
		const struct counter *counter = catalogue->wanted[i];

		if (counter->traits & COUNTER_TELLS_THROTTLING)
			add_sign(&signs, counter,
				 interval_reading(interval, counter,
						  topology_parent(catalogue->topology, SCOPE_DIE,
								  die, counter->scope)));
	}
	return throttle_decode(&signs) | interval->throttles[die];
}

unsigned throttle_of_machine(const struct interval *interval, const struct catalogue *catalogue)
{
	const struct counter *events = catalogue_find(catalogue, "core_throttles", "");
	const int *count = catalogue->topology->count;
	unsigned found = 0;

	for (int die = 0; die < count[SCOPE_DIE]; die++)
		found |= throttle_of_die(interval, catalogue, die);
	for (int unit = 0; events->wanted && unit < count[events->scope]; unit++)
		if (interval_reading(interval, events, unit)->value > 0)
			found |= THROTTLE_THERMAL;
	return found;
}
