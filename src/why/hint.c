#include "why/hint.h"

#include "sample/throttle.h"
#include "why/evidence/gaps.h"

/* A shorter interval holds too few of the scheduler's ticks to tell the load. */
#define SHORTEST_NS (400 * NS_PER_MS)

/* Shares of the time. */
#define THROTTLED 0.01
#define NEVER 0.01
#define MOSTLY 0.8

struct hint_input {
	const struct machine *machine;
	const struct catalogue *catalogue;
	const struct interval *interval;
};

/* Over the units that were measured. Without any, the mean and the highest are NAN. */
struct unit_spread {
	double mean, highest;
};

void hint_want(struct catalogue *catalogue)
{
	static const char *const names[] = { "pkg_throttles", "busy_time" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		struct counter *counter = catalogue_find(catalogue, names[i], "");

		counter->wanted |= catalogue_probe(catalogue, counter) == AVAILABLE;
	}
}

/* A running count's rate, or a level. */
static double value_of(const struct hint_input *input, const struct counter *counter, int unit)
{
	return reading_rate(interval_reading(input->interval, counter, unit), counter);
}

static struct unit_spread spread_of(const struct hint_input *input, const struct counter *counter)
{
	struct unit_spread spread = { .highest = NAN };
	int count = 0;

	for (int unit = 0;
	     counter->wanted && unit < input->catalogue->topology->count[counter->scope]; unit++) {
		double value = value_of(input, counter, unit);

		if (!isnan(value)) {
			spread.mean += value;
			spread.highest = fmax(spread.highest, value);
			count++;
		}
	}
	spread.mean = count ? spread.mean / count : NAN;
	return spread;
}

static const struct counter *find(const struct hint_input *input, const char *name)
{
	return catalogue_find(input->catalogue, name, "");
}

static struct unit_spread spread(const struct hint_input *input, const char *name)
{
	return spread_of(input, find(input, name));
}

static bool is_at_limit(const struct hint_input *input)
{
	const struct counter *energy = find(input, "pkg_energy"), *limit = find(input, "pkg_limit");
	const struct topology *topology = input->catalogue->topology;

	if (!energy->wanted || !limit->wanted)
		return false;
	for (int unit = 0; unit < topology->count[limit->scope]; unit++) {
		double watts = 0;

		for (int part = 0; part < topology->count[energy->scope]; part++)
			if (energy->scope <= limit->scope &&
			    topology_parent(topology, energy->scope, part, limit->scope) == unit)
				watts += value_of(input, energy, part);
		double share = watts / value_of(input, limit, unit);

		if (share >= LIMIT_REACHED && share <= LIMIT_EXCEEDED)
			return true;
	}
	return false;
}

static bool is_throttled(const struct hint_input *input)
{
	return throttle_of_machine(input->interval, input->catalogue) ||
	       spread(input, "ram_throttled").highest >= THROTTLED;
}

/* The time in the hardware's states of these names, together; NAN if the first is not counted. */
static double residency(const struct hint_input *input, const char *const *names)
{
	double ticks = spread(input, *names).mean;

	while (*++names)
		ticks += fmax(spread(input, *names).mean, 0);
	return ticks / spread(input, "reference_tsc").mean;
}

/* Deep sleep may be credited late, so this goes by the time that the lightest states hold. */
static bool only_sleeps_lightly(const struct hint_input *input)
{
	double share = 0;

	for (size_t i = 0; i < input->catalogue->n_wanted; i++) {
		const struct counter *counter = input->catalogue->wanted[i];

		if (counter_is(counter, "state_time") && idle_state_depth(counter->variant, 1) <= 1)
			share += spread_of(input, counter).mean;
	}
	return share >= MOSTLY;
}

static bool never_sleeps_deeply(const struct hint_input *input)
{
	static const char *const core_states[] = { "core_c6", "core_c7", NULL };
	static const char *const package_states[] = { "pkg_c6", "pkg_c7",  "pkg_c8",
						      "pkg_c9", "pkg_c10", NULL };
	double cores = residency(input, core_states);

	return cores < NEVER ||
	       (cores >= MOSTLY && residency(input, package_states) < NEVER &&
		!gaps_unread_package_state(input->machine, input->catalogue)) ||
	       spread(input, "mperf").mean >= MOSTLY * spread(input, "tsc").mean ||
	       only_sleeps_lightly(input);
}

const char *hint_for(const struct machine *machine, const struct catalogue *catalogue,
		     const struct interval *interval)
{
	const struct hint_input input = { machine, catalogue, interval };

	if (interval->length_ns < SHORTEST_NS)
		return NULL;
	if (is_throttled(&input))
		return "the processor is being throttled; 'pwrstat why' says what would help";
	if (is_at_limit(&input))
		return "the processor is at its power limit; 'pwrstat why' says more";
	struct unit_spread busy = spread(&input, "busy_time");

	/* CPUs that --cpu leaves out may be at work. */
	if (is_quiet(100 * busy.mean, 100 * busy.highest) && catalogue->topology->watches_all &&
	    !machine_has(machine, FEATURE_GUEST) && never_sleeps_deeply(&input))
		return "quiet, yet never in deep sleep; 'pwrstat why' looks for the cause";
	return NULL;
}
