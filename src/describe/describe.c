/* Describes the machine and its settings as JSON, in which what is unknown is null. */
#include "describe/describe.h"

#include "base/parse.h"
#include "column/total.h"
#include "machine/settings.h"
#include "text/json.h"

#include <math.h>

/* NULL unless the machine is a hybrid. */
static const char *const kind_names[] = { [CORE_PERFORMANCE] = "performance",
					  [CORE_EFFICIENT] = "efficient",
					  [CORE_LOW_POWER] = "low_power" };

static json_t *number(int64_t value)
{
	return value < 0 ? json_null() : json_integer(value);
}

static json_t *flag(int64_t state)
{
	return state == UNKNOWN ? json_null() : json_boolean(state);
}

static json_t *string(const char *words)
{
	return document_string(words && *words ? words : NULL);
}

static json_t *mhz(int64_t khz)
{
	return khz <= 0 ? json_null() : json_integer(khz / 1000 + (khz % 1000 >= 500));
}

static json_t *cpu_list(const struct cpuset *cpus)
{
	struct text list = { 0 };

	text_add_cpu_list(&list, cpus);
	json_t *value = json_string(text_string(&list));

	text_free(&list);
	return value;
}

/* Sets the object's "cause" and "cure", and returns it. `why` may be NULL. */
static json_t *explained(json_t *object, const struct reason *why)
{
	json_object_set_new(object, "cause", string(why ? why->cause : NULL));
	json_object_set_new(object, "cure", string(why ? why->cure : NULL));
	return object;
}

static json_t *processor(const struct machine *machine, const struct settings *settings)
{
	const struct identity *identity = &machine->identity;
	bool is_x86 = identity->family;

	return json_pack("{so so so so so so so}", "name", string(identity->name), "vendor",
			 string(identity->vendor), "family",
			 number(is_x86 ? identity->family : UNKNOWN), "model",
			 number(is_x86 ? identity->model : UNKNOWN), "stepping",
			 number(is_x86 ? identity->stepping : UNKNOWN), "microcode",
			 string(settings->microcode), "guest",
			 flag(is_x86 ? machine_has(machine, FEATURE_GUEST) : UNKNOWN));
}

static json_t *counts(const struct machine *machine)
{
	const struct topology *topology = &machine->topology;
	const int *count = topology->count;
	json_t *kinds = json_object();

	for (int core = 0; core < count[SCOPE_CORE]; core++) {
		const struct cpu *cpu =
			&topology->cpus[topology->units[SCOPE_CORE][core].first_cpu];
		const char *kind = kind_names[cpu->kind];

		if (kind)
			json_object_set_new(
				kinds, kind,
				json_integer(json_integer_value(json_object_get(kinds, kind)) + 1));
	}
	return json_pack("{si si si si so so so}", "packages", count[SCOPE_PACKAGE], "dies",
			 count[SCOPE_DIE], "cores", count[SCOPE_CORE], "cpus", count[SCOPE_CPU],
			 "core_kinds", kinds, "online", cpu_list(&machine->online), "isolated",
			 cpu_list(&machine->isolated));
}

/* Only those that bear on power: others name hosts and disks. */
static json_t *boot_parameters(const char *command_line)
{
	static const char *const prefixes[] = { "idle=",         "nohlt",       "cpuidle.",
						"intel_idle.",   "processor.",  "cpufreq.",
						"intel_pstate=", "amd_pstate=", "pcie_aspm",
						"nohz",          "isolcpus=",   "nosmt" };
	json_t *parameters = command_line ? json_array() : json_null();
	struct names words = { 0 };

	names_split(&words, command_line ? command_line : "", " \t\n");
	for (size_t i = 0; i < words.count; i++) {
		char clean[128];

		parse_one_line(clean, sizeof(clean), words.items[i], strlen(words.items[i]));
		for (size_t j = 0; j < ARRAY_SIZE(prefixes); j++)
			if (parse_prefix(clean, prefixes[j]))
				json_array_append_new(parameters, string(clean));
	}
	names_free(&words);
	return parameters;
}

static json_t *uncores(const struct settings *settings)
{
	json_t *array = json_array();

	for (size_t i = 0; i < settings->n_uncores; i++) {
		const struct uncore_settings *uncore = &settings->uncores[i];

		json_array_append_new(
			array,
			json_pack("{so so so so so so}", "package", number(uncore->package_id),
				  "domain", number(uncore->domain_id), "min_mhz",
				  mhz(uncore->min_khz), "max_mhz", mhz(uncore->max_khz),
				  "initial_min_mhz", mhz(uncore->initial_min_khz),
				  "initial_max_mhz", mhz(uncore->initial_max_khz)));
	}
	return array;
}

static json_t *latency_limit(const struct root *root)
{
	struct latency_limit limit;

	latency_limit_load(&limit, root);
	bool is_set = limit.us != UNKNOWN && limit.us != UNLIMITED;

	return explained(json_pack("{so so}", "limit_us", number(is_set ? limit.us : UNKNOWN),
				   "device", string(is_set ? limit.device : NULL)),
			 &limit.why);
}

static int64_t ratio_khz(const struct package_settings *package, int64_t ratio)
{
	return ratio > 0 && package->bus_khz > 0 ? ratio * package->bus_khz : UNKNOWN;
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
	int64_t turbo_khz =
		max_is_turbo ? policy->hardware_max_khz : ratio_khz(package, steps->items[0].ratio);

	if (turbo_khz <= 0 && is_plain)
		turbo_khz = (int64_t)machine->identity.max_mhz * 1000;
	return json_pack("{sn so so so so so}", "cpus", "kind", string(kind_names[cpu->kind]),
			 "base_mhz", mhz(base_khz), "turbo_mhz",
			 mhz(turbo_khz > base_khz ? turbo_khz : UNKNOWN), "min_mhz",
			 mhz(policy->hardware_min_khz), "max_mhz", mhz(policy->hardware_max_khz));
}

static json_t *policy_of(const struct machine *machine, const struct settings *settings, int index)
{
	const struct policy *policy = &settings->cpus[index].policy;

	(void)machine;
	return json_pack("{sn so so so so so so so so}", "cpus", "driver", string(policy->driver),
			 "governor", string(policy->governor), "min_mhz", mhz(policy->min_khz),
			 "max_mhz", mhz(policy->max_khz), "bios_limit_mhz",
			 mhz(policy->bios_limit_khz), "boost", flag(policy->boost), "preference",
			 string(policy->preference), "bias", number(policy->bias));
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

/* CPUs that are alike share an entry, so big machines stay short. This fills in its "cpus". */
static json_t *by_cpus(const struct machine *machine, const struct settings *settings,
		       json_t *(*entry_of)(const struct machine *, const struct settings *, int))
{
	json_t *entries = json_array(), *places = json_object();
	struct cpuset *sets = ALLOC(struct cpuset, settings->n_cpus);

	for (int cpu = 0; cpu < settings->n_cpus; cpu++) {
		if (!settings->cpus[cpu].is_read)
			continue;
		json_t *entry = entry_of(machine, settings, cpu);
		char *contents = json_dumps(entry, JSON_COMPACT);

		if (!json_object_get(places, contents)) {
			json_object_set_new(places, contents,
					    number((int64_t)json_array_size(entries)));
			json_array_append(entries, entry);
		}
		cpuset_add(&sets[json_integer_value(json_object_get(places, contents))],
			   machine->topology.cpus[cpu].number);
		json_decref(entry);
		free(contents);
	}
	for (size_t i = 0; i < json_array_size(entries); i++)
		json_object_set_new(json_array_get(entries, i), "cpus", cpu_list(&sets[i]));
	json_decref(places);
	free(sets);
	return entries;
}

static json_t *frequency(const struct machine *machine, const struct settings *settings)
{
	return json_pack("{so so so so so so}", "turbo", flag(turbo_is_on(machine, settings)),
			 "min_perf_pct", number(settings->min_perf_pct), "max_perf_pct",
			 number(settings->max_perf_pct), "platform_profile",
			 string(settings->platform_profile), "clocks",
			 by_cpus(machine, settings, clock_of), "policies",
			 by_cpus(machine, settings, policy_of));
}

static json_t *idle_policy_of(const struct machine *machine, const struct settings *settings,
			      int index)
{
	const struct cpu_settings *cpu = &settings->cpus[index];
	int64_t limit_us = cpu->latency_limit_us;
	json_t *states = json_array();

	(void)machine;
	for (const struct idle_state *state = cpu->states;
	     cpu->n_states && state < cpu->states + cpu->n_states; state++)
		json_array_append_new(
			states,
			json_pack("{so so so so so so}", "name", string(state->name), "description",
				  string(state->description), "latency_us",
				  number(state->latency_us), "residency_us",
				  number(state->residency_us), "disabled", flag(state->disabled),
				  "disabled_by_default", flag(state->disabled_by_default)));
	return json_pack("{sn so so}", "cpus", "latency_limit_us",
			 number(limit_us == UNLIMITED ? UNKNOWN : limit_us), "states", states);
}

static json_t *idle(const struct machine *machine, const struct settings *settings)
{
	return json_pack("{so so so so}", "driver", string(settings->idle_driver), "governor",
			 string(settings->idle_governor), "c1_demotion",
			 flag(settings->c1_demotion), "policies",
			 by_cpus(machine, settings, idle_policy_of));
}

static json_t *millionths(int64_t count)
{
	return count > 0 ? json_real((double)count / 1e6) : json_null();
}

static json_t *limits_of(const struct power_limit *limits, size_t count)
{
	json_t *array = json_array();

	for (const struct power_limit *limit = limits; limit < limits + count; limit++)
		if (zone_limit_is_set(limit->limit_uw))
			json_array_append_new(
				array, json_pack("{so so so so}", "name", string(limit->name),
						 "limit_w", millionths(limit->limit_uw), "window_s",
						 millionths(limit->window_us), "max_w",
						 millionths(limit->max_uw)));
	return array;
}

static json_t *zone_entry(const struct zone_settings *settings)
{
	static const char *const domains[N_DOMAINS] = { "package", "cores", "graphics", "memory",
							"platform" };
	const struct zone *zone = &settings->zone;

	return json_pack("{so ss ss so so so so}", "zone", string(zone->folder), "interface",
			 zone->mmio ? "MMIO" : "powercap", "domain", domains[zone->domain],
			 "package", number(zone->package_id), "die", number(zone->die_id),
			 "enabled", flag(settings->enabled), "limits",
			 limits_of(settings->limits, settings->n_limits));
}

static int package_id(const struct machine *machine, int index)
{
	return machine->topology.units[SCOPE_PACKAGE][index].id;
}

static json_t *power_limits(const struct machine *machine, const struct settings *settings)
{
	json_t *zones = json_array();

	for (size_t i = 0; i < settings->n_zones; i++)
		json_array_append_new(zones, zone_entry(&settings->zones[i]));
	for (int i = 0; i < settings->n_packages && !settings->n_zones; i++) {
		const struct package_settings *package = &settings->packages[i];

		if (package->limits[0].limit_uw != UNKNOWN)
			json_array_append_new(
				zones,
				json_pack("{sn ss ss si sn sn so}", "zone", "interface", "MSR",
					  "domain", "package", "package", package_id(machine, i),
					  "die", "enabled", "limits",
					  limits_of(package->limits, ARRAY_SIZE(package->limits))));
	}
	bool is_known =
		json_array_size(zones) && !(settings->n_zones && settings->zones_why.obstacle);

	return explained(json_pack("{so}", "zones", zones), is_known ? NULL : &settings->zones_why);
}

static json_t *steps_of(const struct package_settings *package, const struct turbo_steps *steps)
{
	json_t *array = json_array();

	for (const struct turbo_step *step = steps->items; step < steps->items + steps->count;
	     step++)
		json_array_append_new(array, json_pack("{si si so}", "cores", step->cores, "ratio",
						       step->ratio, "mhz",
						       mhz(ratio_khz(package, step->ratio))));
	return array;
}

static json_t *hwp_of(const struct hwp *hwp)
{
	return json_pack("{so so so so so so so so so}", "enabled", flag(hwp->enabled), "lowest",
			 number(hwp->lowest), "efficient", number(hwp->efficient), "guaranteed",
			 number(hwp->guaranteed), "highest", number(hwp->highest), "min",
			 number(hwp->min), "max", number(hwp->max), "desired", number(hwp->desired),
			 "preference", number(hwp->preference));
}

static json_t *cstates_of(const struct package_settings *package)
{
	const struct cstate_config *config = &package->cstates;

	return json_pack("{so so so so so so so so}", "limit", string(config->limit_name),
			 "limit_code", number(config->limit_code), "locked", flag(config->locked),
			 "c1_demotion", flag(config->demotes_c1), "c3_demotion",
			 flag(config->demotes_c3), "c1_undemotion", flag(config->undemotes_c1),
			 "c3_undemotion", flag(config->undemotes_c3), "c1e_promotion",
			 flag(package->promotes_c1e));
}

static json_t *package_entry(const struct package_settings *package, int id)
{
	return json_pack("{si so so so so so so so so so so}", "package", id, "base_mhz",
			 mhz(ratio_khz(package, package->base_ratio)), "efficient_mhz",
			 mhz(ratio_khz(package, package->efficient_ratio)), "turbo_steps",
			 steps_of(package, &package->turbo), "efficient_core_turbo_steps",
			 steps_of(package, &package->small_core_turbo), "hwp",
			 hwp_of(&package->hwp), "cstates", cstates_of(package), "tjmax_c",
			 number(package->tjmax_c), "tjmax_offset_c",
			 number(package->tjmax_offset_c), "tdp_w", millionths(package->tdp_uw),
			 "power_limit_locked", flag(package->power_limit_locked));
}

static json_t *registers(const struct machine *machine, const struct settings *settings)
{
	json_t *packages = json_array();

	for (int i = 0; i < settings->n_packages; i++) {
		const struct package_settings *package = &settings->packages[i];

		if (memchr(package->raw.is_read, true, sizeof(package->raw.is_read)))
			json_array_append_new(packages,
					      package_entry(package, package_id(machine, i)));
	}
	return explained(json_pack("{so}", "packages", packages), &settings->msr_why);
}

static json_t *column_entry(const struct column *column, const struct reason *why)
{
	return explained(json_pack("{so so so}", "name", string(column->name), "key",
				   string(column->key), "source",
				   string(why ? NULL : column->inputs[0]->source)),
			 why);
}

/* Whether it is nearer to being measured, or else has more to explain. */
static bool outranks(const struct column *column, const struct column *other)
{
	if (!other || other->availability == AVAILABLE)
		return !other;
	return column->availability == AVAILABLE || column->why->obstacle > other->why->obstacle;
}

/* A run that shows no device is described without them. */
static bool would_touch_devices(const struct column *column, const struct catalogue *catalogue)
{
	return column->def->methods[0].devices && catalogue->topology->count[SCOPE_DEVICE] &&
	       catalogue_find(catalogue, "device_energy", "")->availability == NOT_PROBED;
}

static json_t *family_entry(enum family family, struct columns *columns)
{
	static const struct reason no_states = { OBSTACLE_ABSENT,
						 "the kernel lists no idle states" };
	static const struct reason untouched = { OBSTACLE_LEFT_OUT,
						 "this run did not ask for the devices" };
	const struct column *chief = NULL, *measured = NULL;
	const struct reason *why = NULL;
	json_t *members = json_array();

	for (size_t i = 0; i < columns->count; i++) {
		struct column *column = columns->items[i];

		if (column->def->family != family)
			continue;
		if (would_touch_devices(column, columns->catalogue)) {
			json_array_append_new(members, column_entry(column, &untouched));
			continue;
		}
		bool is_ready = column_probe(column, columns->catalogue) == AVAILABLE;

		json_array_append_new(members, column_entry(column, is_ready ? NULL : column->why));
		if (column_has(column, COLUMN_CHIEF) && outranks(column, chief))
			chief = column;
		if (is_ready && (!measured || column == chief))
			measured = column;
		/* No machine has every column, so only an obstacle that can be lifted is news. */
		if (!is_ready && column->why->obstacle > (why ? why->obstacle : OBSTACLE_LEFT_OUT))
			why = column->why;
	}
	if (!chief || chief->availability != AVAILABLE)
		why = chief ? chief->why : json_array_size(members) ? &untouched : &no_states;
	json_t *entry = json_pack("{ss so}", "name", family_names[family], "source",
				  string(measured ? measured->inputs[0]->source : NULL));

	json_object_set_new(explained(entry, why), "is_unreported",
			    json_boolean(why && why->code == REASON_NOT_REPORTED));
	json_object_set_new(entry, "columns", members);
	return entry;
}

static json_t *families(struct columns *columns)
{
	json_t *array = json_array();

	for (enum family family = FAMILY_POWER; family < N_FAMILIES; family++)
		json_array_append_new(array, family_entry(family, columns));
	return array;
}

static json_t *devices(const struct topology *topology)
{
	json_t *array = json_array();

	for (int unit = 0; unit < topology->count[SCOPE_DEVICE]; unit++) {
		const struct device *device = &topology->devices[unit];
		json_t *entry = json_pack("{ss so so so sb sb}", "device", device->id, "name",
					  string(device->name), "bus", string(device->bus),
					  "source", string(device->source), "integrated",
					  device->is_integrated, "in_total", device->in_total);

		json_array_append_new(array, explained(entry, &device->why));
	}
	return array;
}

static json_t *total(const struct columns *columns)
{
	struct coverage coverage = coverage_of(columns, NULL);
	struct text words = { 0 };

	if (columns_built_in(columns, "total_w")->availability == AVAILABLE)
		text_add_coverage_words(&words, &coverage);
	json_t *value = string(text_string(&words));

	text_free(&words);
	return value;
}

json_t *describe_machine(const struct settings_request *request, struct columns *columns)
{
	const struct machine *machine = request->machine;
	struct settings settings;

	settings_load(&settings, request);
	json_t *info = json_pack(
		"{ss so so s{so so} so so so so so so sb}", "version", PWRSTAT_VERSION, "processor",
		processor(machine, &settings), "topology", counts(machine), "kernel", "release",
		string(settings.kernel), "parameters", boot_parameters(settings.command_line),
		"frequency", frequency(machine, &settings), "idle", idle(machine, &settings),
		"latency_limit", latency_limit(request->root), "power_limits",
		power_limits(machine, &settings), "uncore", uncores(&settings), "registers",
		registers(machine, &settings), "energy_is_noisy",
		machine_filters_energy(machine, request->root, !request->no_msr));

	/* The last two tell what the first has probed. */
	json_object_set_new(info, "families", families(columns));
	json_object_set_new(info, "devices", devices(&machine->topology));
	json_object_set_new(info, "total", total(columns));
	settings_free(&settings);
	return info;
}
