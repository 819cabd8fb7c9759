/* Judges the machine for other features: by the rules, or by their limits and a few counters. */
#include "why/verdict.h"

#include "why/rules/rules.h"

#define SETTINGS_LAST_NS (30 * NS_PER_S)

/* These rules need counters or files that would cost too much each second. */
#define COSTLY_RULES                                                                          \
	(RULE_BIT(WAKEUPS) | RULE_BIT(DEMOTION) | RULE_BIT(PACKAGE_BLOCKED) | RULE_BIT(SMI) | \
	 RULE_BIT(CGROUP_QUOTA))

#define PRESENT_RULES ((1U << FIRST_HISTORY_RULE) - 1)
#define THROTTLING_RULES (RULE_BIT(THERMAL_THROTTLE) | RULE_BIT(PROCHOT) | RULE_BIT(POWER_CAP))

struct why_live {
	struct settings_request request;
	struct evidence evidence;
	struct diagnosis diagnosis;
	struct cpuset online; /* when the settings were read */
	int64_t settings_expire_ns;
};

struct why_live *why_live_open(struct columns *columns, const struct settings_request *request)
{
	struct why_live *live = ALLOC(struct why_live, 1);

	live->request = *request;
	evidence_plan(&live->evidence, columns, false);
	return live;
}

void why_live_close(struct why_live *live)
{
	evidence_free(&live->evidence);
	diagnosis_free(&live->diagnosis);
	free(live);
}

size_t why_live_ask(struct why_live *live, const struct interval *interval, bool skips_throttling,
		    const char **summary)
{
	const struct cpuset *online = &live->request.machine->online;
	struct diagnosis *diagnosis = &live->diagnosis;
	bool is_stale = interval->end_ns >= live->settings_expire_ns ||
			memcmp(online, &live->online, sizeof(*online)) != 0;

	if (is_stale) {
		evidence_load_settings(&live->evidence, live->request);
		live->online = *online;
		live->settings_expire_ns = interval->end_ns + SETTINGS_LAST_NS;
	}
	evidence_fill(&live->evidence, interval);
	evidence_start(&live->evidence, interval);
	if (is_stale)
		evidence_load_laptop(&live->evidence, live->request.root);
	diagnose(diagnosis, &live->evidence, PRESENT_RULES & ~COSTLY_RULES,
		 skips_throttling ? THROTTLING_RULES : 0);
	*summary = diagnosis->n_faults ? text_string(&diagnosis->shown[0]->title) : NULL;
	return diagnosis->n_faults;
}

/* A shorter interval holds too few of the scheduler's ticks to tell the load. */
#define SHORTEST_HINTED_NS (400 * NS_PER_MS)

/* Shares of the time. The hint's other limits are those of the rules. */
enum { NEVER_PCT = 1, MOSTLY_PCT = 80 };

void hint_want(struct catalogue *catalogue)
{
	catalogue_want(catalogue, catalogue_find(catalogue, "pkg_throttles", ""));
	catalogue_want(catalogue, catalogue_find(catalogue, "busy_time", ""));
}

/* In percent, over the units that were measured. Without any, both are NAN. */
struct unit_spread {
	double mean, highest;
};

static struct unit_spread spread(const struct interval *interval, const char *name,
				 const char *variant)
{
	const struct counter *counter = catalogue_find(interval->catalogue, name, variant);
	int n_units = counter->wanted ? interval->catalogue->topology->count[counter->scope] : 0;
	double sum = 0, highest = NAN, count = 0;

	for (int unit = 0; unit < n_units; unit++) {
		double value =
			100 * reading_rate(interval_reading(interval, counter, unit), counter);

		sum += isnan(value) ? 0 : value;
		count += !isnan(value);
		highest = fmax(highest, value);
	}
	return (struct unit_spread){ count ? sum / count : NAN, highest };
}

static bool is_at_limit(const struct interval *interval)
{
	const struct counter *energy = catalogue_find(interval->catalogue, "pkg_energy", "");
	const struct counter *limit = catalogue_find(interval->catalogue, "pkg_limit", "");
	const struct topology *topology = interval->catalogue->topology;

	if (!energy->wanted || !limit->wanted || energy->scope > limit->scope)
		return false;
	for (int unit = 0; unit < topology->count[limit->scope]; unit++) {
		double limit_w = reading_rate(interval_reading(interval, limit, unit), limit),
		       watts = 0;

		for (int part = 0; part < topology->count[energy->scope]; part++)
			if (topology_parent(topology, energy->scope, part, limit->scope) == unit)
				watts += reading_rate(interval_reading(interval, energy, part),
						      energy);
		if (is_at_power_limit(watts, limit_w))
			return true;
	}
	return false;
}

/* The percent of the ticks that are counted in these, together; NAN if the first is not counted. */
static double ticks_pct(const struct interval *interval, const char *all, const char *const *names)
{
	double ticks = spread(interval, *names, "").mean;

	while (*++names)
		ticks += fmax(spread(interval, *names, "").mean, 0);
	return 100 * ticks / spread(interval, all, "").mean;
}

static bool never_sleeps_deeply(const struct machine *machine, const struct interval *interval)
{
	static const char *const core_states[] = { "core_c6", "core_c7", NULL };
	static const char *const package_states[] = { "pkg_c6", "pkg_c7",  "pkg_c8",
						      "pkg_c9", "pkg_c10", NULL };
	double cores_pct = ticks_pct(interval, "reference_tsc", core_states), light_pct = 0;

	/* Deep sleep may be credited late, so this goes by the time in the lightest states. */
	for (EACH(counter, interval->catalogue->wanted, interval->catalogue->n_wanted))
		if (counter_is(*counter, "state_time") &&
		    idle_state_depth((*counter)->variant, 1) <= 1)
			light_pct += spread(interval, "state_time", (*counter)->variant).mean;
	return cores_pct < NEVER_PCT || light_pct >= MOSTLY_PCT ||
	       (cores_pct >= CORES_ASLEEP_PCT &&
		ticks_pct(interval, "reference_tsc", package_states) < NEVER_PCT &&
		!unread_package_state(machine, interval->catalogue)) ||
	       ticks_pct(interval, "tsc", (const char *[]){ "mperf", NULL }) >= SPINNING_PCT;
}

const char *hint_for(const struct machine *machine, const struct interval *interval)
{
	const struct catalogue *catalogue = interval->catalogue;
	struct unit_spread busy = spread(interval, "busy_time", "");

	if (interval->length_ns < SHORTEST_HINTED_NS)
		return NULL;
	if (throttle_of_machine(interval, catalogue))
		return "the processor is being throttled; 'pwrstat why' says what would help";
	if (is_at_limit(interval))
		return "the processor is at its power limit; 'pwrstat why' says more";
	/* CPUs that --cpu leaves out may be at work. */
	if (is_quiet(busy.mean, busy.highest) && catalogue->topology->watches_all &&
	    !machine_has(machine, FEATURE_GUEST) && never_sleeps_deeply(machine, interval))
		return "quiet, yet never in deep sleep; 'pwrstat why' looks for the cause";
	return NULL;
}
