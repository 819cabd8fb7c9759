#include "why/hint.h"

#include "why/evidence/status_bits.h"

/* A shorter interval holds too few of the scheduler's ticks to tell the load. */
#define SHORTEST_NS (400 * NS_PER_MS)

/* Shares of the time. */
#define THROTTLED 0.01
#define NEVER 0.01
#define MOSTLY 0.8

struct glance {
	const struct catalogue *catalogue;
	const struct interval *interval;
};

/* Over the units that were measured. Without any, the mean and the highest are NAN. */
struct spread {
	double mean, highest;
	uint64_t bits;
};

void hint_want(struct catalogue *catalogue)
{
	static const char *const names[] = { "pkg_throttles", "busy_time" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		struct counter *counter = catalogue_find(catalogue, names[i], "");

		counter->wanted |= catalogue_offer(catalogue, counter) == OFFER_READY;
	}
}

/* A running count's rate, or a level. */
static double value_of(const struct glance *glance, const struct counter *counter, int unit)
{
	const struct reading *reading = interval_reading(glance->interval, counter, unit);

	if (!reading || reading->state != READING_WHOLE || !reading->elapsed_ns)
		return NAN;
	return reading->value * counter->scale /
	       (counter->kind == KIND_DELTA ? to_seconds(reading->elapsed_ns) : 1);
}

static struct spread spread_of(const struct glance *glance, const struct counter *counter)
{
	struct spread spread = { 0, NAN, 0 };
	int count = 0;

	for (int unit = 0;
	     counter->wanted && unit < glance->catalogue->topology->count[counter->scope]; unit++) {
		const struct reading *reading = interval_reading(glance->interval, counter, unit);
		double value = value_of(glance, counter, unit);

		if (counter->kind == KIND_FLAGS) {
			spread.bits |= reading->elapsed_ns ? reading->bits : 0;
		} else if (!isnan(value)) {
			spread.mean += value;
			spread.highest = fmax(spread.highest, value);
			count++;
		}
	}
	spread.mean = count ? spread.mean / count : NAN;
	return spread;
}

static const struct counter *find(const struct glance *glance, const char *name)
{
	return catalogue_find(glance->catalogue, name, "");
}

static struct spread spread(const struct glance *glance, const char *name)
{
	return spread_of(glance, find(glance, name));
}

static bool is_at_limit(const struct glance *glance)
{
	const struct counter *energy = find(glance, "pkg_energy"),
			     *limit = find(glance, "pkg_limit");
	const struct topology *topology = glance->catalogue->topology;

	if (!energy->wanted || !limit->wanted)
		return false;
	for (int unit = 0; unit < topology->count[limit->scope]; unit++) {
		double watts = 0;

		for (int part = 0; part < topology->count[energy->scope]; part++)
			if (energy->scope <= limit->scope &&
			    topology_parent(topology, energy->scope, part, limit->scope) == unit)
				watts += value_of(glance, energy, part);
		double share = watts / value_of(glance, limit, unit);

		if (share >= REACHED && share <= OVERSHOT)
			return true;
	}
	return false;
}

static bool is_throttled(const struct glance *glance)
{
	return spread(glance, "pkg_throttles").highest > 0 ||
	       spread(glance, "core_throttles").highest > 0 ||
	       spread(glance, "pkg_throttled").highest >= THROTTLED ||
	       spread(glance, "ram_throttled").highest >= THROTTLED ||
	       spread(glance, "pkg_status").bits & (THERMAL_HOT | THERMAL_PROCHOT) ||
	       spread(glance, "limit_reasons").bits & REASON_PROCHOT;
}

/* The time in the hardware's states of these names, together; NAN if the first is not counted. */
static double residency(const struct glance *glance, const char *const *names)
{
	double ticks = spread(glance, *names).mean;

	while (*++names)
		ticks += fmax(spread(glance, *names).mean, 0);
	return ticks / spread(glance, "reference_tsc").mean;
}

/* Deep sleep may be credited late, so this goes by the time that the lightest states hold. */
static bool only_dozes(const struct glance *glance)
{
	double share = 0;

	for (size_t i = 0; i < glance->catalogue->n_wanted; i++) {
		const struct counter *counter = glance->catalogue->wanted[i];

		if (counter_is(counter, "state_time") && idle_state_depth(counter->variant, 1) <= 1)
			share += spread_of(glance, counter).mean;
	}
	return share >= MOSTLY;
}

static bool never_sleeps_deeply(const struct glance *glance)
{
	static const char *const core_states[] = { "core_c6", "core_c7", NULL };
	static const char *const package_states[] = { "pkg_c6", "pkg_c7",  "pkg_c8",
						      "pkg_c9", "pkg_c10", NULL };
	double cores = residency(glance, core_states);

	return cores < NEVER || (cores >= MOSTLY && residency(glance, package_states) < NEVER) ||
	       spread(glance, "mperf").mean >= MOSTLY * spread(glance, "tsc").mean ||
	       only_dozes(glance);
}

const char *hint_for(const struct machine *machine, const struct catalogue *catalogue,
		     const struct interval *interval)
{
	const struct glance glance = { catalogue, interval };

	if (interval->length_ns < SHORTEST_NS)
		return NULL;
	if (is_throttled(&glance))
		return "the processor is being throttled; 'pwrstat why' says by what";
	if (is_at_limit(&glance))
		return "the processor is at its power limit; 'pwrstat why' says more";
	struct spread busy = spread(&glance, "busy_time");

	/* CPUs that --cpu leaves out may be at work. */
	if (is_quiet(100 * busy.mean, 100 * busy.highest) && catalogue->topology->watches_all &&
	    !machine_has(machine, FEATURE_GUEST) && never_sleeps_deeply(&glance))
		return "quiet, yet never in deep sleep; 'pwrstat why' looks for the cause";
	return NULL;
}
