/* The settings that each CPU has. CPUs that are alike share an entry, so big machines stay short.
 */
#include "info/describe_parts.h"

#include "machine/base_clock.h"

#include <math.h>

struct groups {
	json_t *index_by_contents;
	struct group {
		json_t *entry;
		struct cpuset cpus;
	} * items;
	size_t count;
};

/* Takes over the entry. */
static void groups_add(struct groups *groups, json_t *entry, int cpu_number)
{
	char *contents = json_dumps(entry, JSON_COMPACT);

	if (!groups->count)
		groups->index_by_contents = json_object();
	const json_t *known = json_object_get(groups->index_by_contents, contents);
	size_t index = known ? (size_t)json_integer_value(known) : groups->count;

	if (known) {
		json_decref(entry);
	} else {
		json_object_set_new(groups->index_by_contents, contents,
				    json_integer((json_int_t)index));
		APPEND(groups->items, groups->count)->entry = entry;
	}
	cpuset_add(&groups->items[index].cpus, cpu_number);
	free(contents);
}

/* An array of the entries, each with its "cpus". */
static json_t *groups_finish(struct groups *groups)
{
	json_t *array = json_array();

	for (size_t i = 0; i < groups->count; i++) {
		json_t *entry = json_pack("{so}", "cpus", info_cpus(&groups->items[i].cpus));

		json_object_update(entry, groups->items[i].entry);
		json_decref(groups->items[i].entry);
		json_array_append_new(array, entry);
	}
	json_decref(groups->index_by_contents);
	free(groups->items);
	return array;
}

const char *info_kind_name(enum core_kind kind)
{
	static const char *const names[] = { [CORE_PERFORMANCE] = "performance",
					     [CORE_EFFICIENT] = "efficient",
					     [CORE_LOW_POWER] = "low_power" };

	return names[kind];
}

static int64_t ratio_khz(const struct package_settings *package, int64_t ratio)
{
	return ratio > 0 && package->bus_khz > 0 ? ratio * package->bus_khz : UNKNOWN;
}

static int64_t first_known(int64_t best, int64_t second, int64_t third)
{
	return best > 0 ? best : second > 0 ? second : third;
}

/* The registers and CPUID speak for whichever core was asked, so a hybrid relies on cpufreq. */
static json_t *clock_of(const struct machine *machine, const struct settings *settings, int index)
{
	const struct cpu *cpu = &machine->topology.cpus[index];
	const struct policy *policy = &settings->cpus[index].policy;
	const struct package_settings *package = &settings->packages[cpu->unit[SCOPE_PACKAGE]];
	bool is_plain = cpu->kind == CORE_PLAIN, is_big = is_plain || cpu->kind == CORE_PERFORMANCE;
	const struct turbo_steps *steps = is_big ? &package->turbo : &package->small_core_turbo;
	double base_mhz = base_clock_mhz(cpu, settings, &machine->identity, NAN);
	int64_t base_khz = isnan(base_mhz) ? UNKNOWN : llround(base_mhz * 1e3);
	/* With turbo off cpufreq gives the base as its maximum; acpi-cpufreq adds 1 MHz to it. */
	bool max_is_turbo = base_khz > 0 && policy->hardware_max_khz - 1000 > base_khz;
	int64_t turbo_khz = first_known(max_is_turbo ? policy->hardware_max_khz : UNKNOWN,
					ratio_khz(package, steps->items[0].ratio),
					is_plain ? machine->identity.max_mhz * 1000 : UNKNOWN);

	return json_pack("{so so so so so}", "kind", info_words(info_kind_name(cpu->kind)),
			 "base_mhz", info_mhz(base_khz), "turbo_mhz",
			 info_mhz(turbo_khz > base_khz ? turbo_khz : UNKNOWN), "min_mhz",
			 info_mhz(policy->hardware_min_khz), "max_mhz",
			 info_mhz(policy->hardware_max_khz));
}

static json_t *policy_of(const struct policy *policy)
{
	return json_pack("{so so so so so so so so}", "driver", info_words(policy->driver),
			 "governor", info_words(policy->governor), "min_mhz",
			 info_mhz(policy->min_khz), "max_mhz", info_mhz(policy->max_khz),
			 "bios_limit_mhz", info_mhz(policy->bios_limit_khz), "boost",
			 info_switch(policy->boost), "preference", info_words(policy->preference),
			 "bias", info_number(policy->bias));
}

static int64_t turbo_is_on(const struct machine *machine, const struct settings *settings)
{
	int64_t disabled = settings->packages[0].turbo_disabled;

	if (settings->no_turbo == 1 || settings->boost == 0 || disabled == 1)
		return false;
	if (settings->no_turbo == 0 || settings->boost == 1 ||
	    (disabled == 0 && machine_has(machine, FEATURE_TURBO)))
		return true;
	return UNKNOWN;
}

json_t *info_frequency(const struct machine *machine, const struct settings *settings)
{
	struct groups clocks = { 0 }, policies = { 0 };

	for (int cpu = 0; cpu < settings->n_cpus; cpu++) {
		int number = machine->topology.cpus[cpu].number;

		if (!settings->cpus[cpu].is_read)
			continue;
		groups_add(&clocks, clock_of(machine, settings, cpu), number);
		groups_add(&policies, policy_of(&settings->cpus[cpu].policy), number);
	}
	return json_pack("{so so so so so so}", "turbo",
			 info_switch(turbo_is_on(machine, settings)), "min_perf_pct",
			 info_number(settings->min_perf_pct), "max_perf_pct",
			 info_number(settings->max_perf_pct), "platform_profile",
			 info_words(settings->platform_profile), "clocks", groups_finish(&clocks),
			 "policies", groups_finish(&policies));
}

static json_t *idle_policy_of(const struct cpu_settings *cpu)
{
	int64_t limit_us = cpu->latency_limit_us;
	json_t *states = json_array();

	for (size_t i = 0; i < cpu->n_states; i++) {
		const struct idle_state *state = &cpu->states[i];

		json_array_append_new(states,
				      json_pack("{so so so so so so}", "name",
						info_words(state->name), "description",
						info_words(state->description), "latency_us",
						info_number(state->latency_us), "residency_us",
						info_number(state->residency_us), "disabled",
						info_switch(state->disabled), "disabled_by_default",
						info_switch(state->disabled_by_default)));
	}
	return json_pack("{so so}", "latency_limit_us",
			 info_number(limit_us == UNLIMITED ? UNKNOWN : limit_us), "states", states);
}

json_t *info_idle(const struct machine *machine, const struct settings *settings)
{
	struct groups policies = { 0 };

	for (int cpu = 0; cpu < settings->n_cpus; cpu++)
		if (settings->cpus[cpu].is_read)
			groups_add(&policies, idle_policy_of(&settings->cpus[cpu]),
				   machine->topology.cpus[cpu].number);
	return json_pack("{so so so so}", "driver", info_words(settings->idle_driver), "governor",
			 info_words(settings->idle_governor), "c1_demotion",
			 info_switch(settings->c1_demotion), "policies", groups_finish(&policies));
}
