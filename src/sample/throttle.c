#include "sample/throttle.h"

unsigned throttle_decode(const struct throttle_signs *signs)
{
	bool is_hot = signs->status & THERM_STATUS_HOT;
	unsigned found = 0;

	if (is_hot || signs->reasons & LIMITED_BY_HEAT || signs->events > 0)
		found |= THROTTLE_THERMAL;
	if (signs->reasons & LIMITED_BY_POWER || signs->limited_share >= LEAST_THROTTLED_SHARE)
		found |= THROTTLE_POWER;
	if (signs->ram_limited_share >= LEAST_THROTTLED_SHARE)
		found |= THROTTLE_MEMORY;
	/* A hot processor pulls that line itself. */
	if ((signs->status & THERM_STATUS_PROCHOT || signs->reasons & LIMITED_BY_PROCHOT) &&
	    !is_hot)
		found |= THROTTLE_PROCHOT;
	return found;
}

static const struct reading *reading_of_die(const struct interval *interval,
					    const struct topology *topology,
					    const struct counter *counter, int die)
{
	return interval_reading(interval, counter,
				topology_parent(topology, SCOPE_DIE, die, counter->scope));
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
	else if (counter_is(counter, "ram_throttled"))
		signs->ram_limited_share = reading_rate(reading, counter);
	else
		signs->events = reading->value;
}

unsigned throttle_of_die(const struct interval *interval, const struct catalogue *catalogue,
			 int die)
{
	struct throttle_signs signs = { 0 };

	for (EACH_WANTED(counter, catalogue))
		if (counter->traits & COUNTER_TELLS_THROTTLING)
			add_sign(&signs, counter,
				 reading_of_die(interval, catalogue->topology, counter, die));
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

void throttle_want(struct catalogue *catalogue)
{
	for (EACH_COUNTER(counter, catalogue->counters, catalogue->count))
		if (counter->traits & COUNTER_TELLS_THROTTLING)
			catalogue_want(catalogue, counter);
}

/* Keeps the time if it is the longest so far. */
static void take_time(struct throttled *found, const struct reading *reading,
		      const struct counter *timer)
{
	if (!reading || !reading->elapsed_ns)
		return;
	double share_pct = fmin(100 * reading_scaled_per_s(reading, timer), 100);

	if (share_pct > found->share_pct) {
		found->share_pct = share_pct;
		found->seconds = to_seconds(reading->elapsed_ns) * share_pct / 100;
		found->is_partial = reading->state == READING_LOST;
	}
}

void throttle_find(struct throttled *found, enum throttle cause, const struct interval *interval,
		   const struct catalogue *catalogue)
{
	const struct topology *topology = catalogue->topology;
	const char *name = cause == THROTTLE_POWER    ? "pkg_throttled"
			   : cause == THROTTLE_MEMORY ? "ram_throttled"
						      : NULL;
	const struct counter *timer = name ? catalogue_find(catalogue, name, "") : NULL;

	*found = (struct throttled){ 0 };
	for (int die = 0; die < topology->count[SCOPE_DIE]; die++) {
		int package = topology_parent(topology, SCOPE_DIE, die, SCOPE_PACKAGE);
		int id = topology->units[SCOPE_PACKAGE][package].id;

		if (timer)
			take_time(found, reading_of_die(interval, topology, timer, die), timer);
		if (!(throttle_of_die(interval, catalogue, die) & cause))
			continue;
		found->is_found = true;
		if (id >= 0 && id < MAX_CPUS)
			cpuset_add(&found->packages, id);
	}
}
