/* Describes the machine and its settings as JSON, in which what is unknown is null. */
#include "describe/describe.h"

#include "base/parse.h"
#include "column/total.h"

/* NULL unless the machine is a hybrid. */
static const char *const kind_names[N_CORE_KINDS] = { NULL, "performance", "efficient",
						      "low_power" };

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
	struct text list FREED_BY(text_free) = { 0 };

	text_add_cpu_list(&list, cpus);
	return json_string(text_string(&list));
}

/* Sets the object's "cause" and "cure", and returns it. `why` may be NULL. */
static json_t *explained(json_t *object, const struct reason *why)
{
	json_object_set_new(object, "cause", string(why ? why->cause : NULL));
	json_object_set_new(object, "cure", string(why ? why->cure : NULL));
	return object;
}

static json_t *processor(const struct settings *settings)
{
	const struct identity *identity = &settings->machine->identity;
	bool is_x86 = identity->family;

	return json_pack("{so so so so so so so}", "name", string(identity->name), "vendor",
			 string(identity->vendor), "family",
			 number(is_x86 ? identity->family : UNKNOWN), "model",
			 number(is_x86 ? identity->model : UNKNOWN), "stepping",
			 number(is_x86 ? identity->stepping : UNKNOWN), "microcode",
			 string(settings->microcode), "guest",
			 flag(is_x86 ? machine_has(settings->machine, FEATURE_GUEST) : UNKNOWN));
}

static json_t *counts(const struct machine *machine)
{
	const struct topology *topology = &machine->topology;
	const int *count = topology->count;
	int n_cores[N_CORE_KINDS] = { 0 };
	json_t *kinds = json_object();

	for (EACH(core, topology->units[SCOPE_CORE], count[SCOPE_CORE]))
		n_cores[topology->cpus[core->first_cpu].kind]++;
	for (int kind = CORE_PERFORMANCE; kind < N_CORE_KINDS; kind++)
		if (n_cores[kind])
			json_object_set_new(kinds, kind_names[kind], number(n_cores[kind]));
	return json_pack("{si si si si so so so}", "packages", count[SCOPE_PACKAGE], "dies",
			 count[SCOPE_DIE], "cores", count[SCOPE_CORE], "cpus", count[SCOPE_CPU],
			 "core_kinds", kinds, "online", cpu_list(&machine->online), "isolated",
			 cpu_list(&machine->isolated));
}

/* Only those that bear on power: others name hosts and disks. */
static json_t *boot_parameter(const char *word)
{
	static const char *const prefixes[] = { "idle=",         "nohlt",       "cpuidle.",
						"intel_idle.",   "processor.",  "cpufreq.",
						"intel_pstate=", "amd_pstate=", "pcie_aspm",
						"nohz",          "isolcpus=",   "nosmt" };
	char clean[128];

	COPY_LINE(clean, word);
	return FIND_ROW(prefixes, parse_prefix(clean, *it)) ? string(clean) : NULL;
}

static json_t *kernel(const struct settings *settings)
{
	struct names words FREED_BY(names_free) = { 0 };

	names_split(&words, settings->command_line ? settings->command_line : "", " \t\n");
	return json_pack("{so so}", "release", string(settings->kernel), "parameters",
			 settings->command_line
				 ? JSON_LIST(words.items, words.count, boot_parameter(*it))
				 : json_null());
}

static json_t *uncore_entry(const struct uncore_settings *uncore)
{
	return json_pack("{so so so so so so}", "package", number(uncore->package_id), "domain",
			 number(uncore->domain_id), "min_mhz", mhz(uncore->min_khz), "max_mhz",
			 mhz(uncore->max_khz), "initial_min_mhz", mhz(uncore->initial_min_khz),
			 "initial_max_mhz", mhz(uncore->initial_max_khz));
}

static json_t *latency_limit(const struct latency_limit *limit)
{
	bool is_set = limit->us != UNKNOWN && limit->us != UNLIMITED;

	return explained(json_pack("{so so}", "limit_us", number(is_set ? limit->us : UNKNOWN),
				   "device", string(is_set ? limit->device : NULL)),
			 &limit->why);
}

static int64_t ratio_khz(const struct package_settings *package, int64_t ratio)
{
	return ratio > 0 && package->bus_khz > 0 ? ratio * package->bus_khz : UNKNOWN;
}

/* The registers and CPUID speak for whichever core was asked, so a hybrid relies on cpufreq. */
static json_t *clock_of(const struct settings *settings, int index)
{
	const struct cpu *cpu = &settings->machine->topology.cpus[index];
	const struct policy *policy = &settings->cpus[index].policy;
	const struct package_settings *package = &settings->packages[cpu->unit[SCOPE_PACKAGE]];
	bool is_plain = cpu->kind == CORE_PLAIN, is_big = is_plain || cpu->kind == CORE_PERFORMANCE;
	const struct turbo_steps *steps = is_big ? &package->turbo : &package->small_core_turbo;
	double base_mhz = base_clock_mhz(cpu, settings, NAN);
	int64_t base_khz = isnan(base_mhz) ? UNKNOWN : llround(base_mhz * 1e3);
	/* With turbo off cpufreq gives the base as its maximum; acpi-cpufreq adds 1 MHz to it. */
	bool max_is_turbo = base_khz > 0 && policy->hardware_max_khz - 1000 > base_khz;
	int64_t turbo_khz =
		max_is_turbo ? policy->hardware_max_khz : ratio_khz(package, steps->items[0].ratio);

	if (turbo_khz <= 0 && is_plain)
		turbo_khz = (int64_t)settings->machine->identity.max_mhz * 1000;
	return json_pack("{sn so so so so so}", "cpus", "kind", string(kind_names[cpu->kind]),
			 "base_mhz", mhz(base_khz), "turbo_mhz",
			 mhz(turbo_khz > base_khz ? turbo_khz : UNKNOWN), "min_mhz",
			 mhz(policy->hardware_min_khz), "max_mhz", mhz(policy->hardware_max_khz));
}

static json_t *policy_of(const struct settings *settings, int index)
{
	const struct policy *policy = &settings->cpus[index].policy;

	return json_pack("{sn so so so so so so so so}", "cpus", "driver", string(policy->driver),
			 "governor", string(policy->governor), "min_mhz", mhz(policy->min_khz),
			 "max_mhz", mhz(policy->max_khz), "bios_limit_mhz",
			 mhz(policy->bios_limit_khz), "boost", flag(policy->boost), "preference",
			 string(policy->preference), "bias", number(policy->bias));
}

static int64_t turbo_is_on(const struct settings *settings)
{
	int64_t disabled = settings->packages[0].turbo_disabled;

	if (settings->no_turbo == 1 || settings->boost == 0 || disabled == 1)
		return false;
	if (settings->no_turbo == 0 || settings->boost == 1 ||
	    (disabled == 0 && machine_has(settings->machine, FEATURE_TURBO)))
		return true;
	return UNKNOWN;
}

/* CPUs that are alike share an entry, so big machines stay short. This fills in its "cpus". */
static json_t *by_cpus(const struct settings *settings,
		       json_t *(*entry_of)(const struct settings *, int))
{
	json_auto_t *places = json_object();
	json_t *entries = json_array();
	struct cpuset *sets FREED = ALLOC(struct cpuset, settings->n_cpus);

	for (int cpu = 0; cpu < settings->n_cpus; cpu++) {
		if (!settings->cpus[cpu].is_read)
			continue;
		json_auto_t *entry = entry_of(settings, cpu);
		char *contents FREED_BY(string_free) = json_dumps(entry, JSON_COMPACT);

		if (!json_object_get(places, contents)) {
			json_object_set_new(places, contents,
					    number((int)json_array_size(entries)));
			json_array_append(entries, entry);
		}
		cpuset_add(&sets[json_integer_value(json_object_get(places, contents))],
			   settings->machine->topology.cpus[cpu].number);
	}
	for (size_t i = 0; i < json_array_size(entries); i++)
		json_object_set_new(json_array_get(entries, i), "cpus", cpu_list(&sets[i]));
	return entries;
}

static json_t *frequency(const struct settings *settings)
{
	return json_pack("{so so so so so so}", "turbo", flag(turbo_is_on(settings)),
			 "min_perf_pct", number(settings->min_perf_pct), "max_perf_pct",
			 number(settings->max_perf_pct), "platform_profile",
			 string(settings->platform_profile), "clocks", by_cpus(settings, clock_of),
			 "policies", by_cpus(settings, policy_of));
}

static json_t *idle_policy_of(const struct settings *settings, int index)
{
	const struct cpu_settings *cpu = &settings->cpus[index];
	int64_t limit_us = cpu->latency_limit_us;
	json_t *states = JSON_LIST(
		cpu->states, cpu->n_states,
		json_pack("{so so so so so so}", "name", string(it->name), "description",
			  string(it->description), "latency_us", number(it->latency_us),
			  "residency_us", number(it->residency_us), "disabled", flag(it->disabled),
			  "disabled_by_default", flag(it->disabled_by_default)));

	return json_pack("{sn so so}", "cpus", "latency_limit_us",
			 number(limit_us == UNLIMITED ? UNKNOWN : limit_us), "states", states);
}

static json_t *idle(const struct settings *settings)
{
	return json_pack("{so so so so}", "driver", string(settings->idle_driver), "governor",
			 string(settings->idle_governor), "c1_demotion",
			 flag(settings->c1_demotion), "policies",
			 by_cpus(settings, idle_policy_of));
}

static json_t *millionths(int64_t count)
{
	return count > 0 ? json_real((double)count / 1e6) : json_null();
}

static json_t *limit_entry(const struct power_limit *limit)
{
	if (!zone_limit_is_set(limit->limit_uw))
		return NULL;
	return json_pack("{so so so so}", "name", string(limit->name), "limit_w",
			 millionths(limit->limit_uw), "window_s", millionths(limit->window_us),
			 "max_w", millionths(limit->max_uw));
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
			 JSON_LIST(settings->limits, settings->n_limits, limit_entry(it)));
}

/* Where there are no zones, the package's registers stand in for one. */
static json_t *registers_zone(const struct package_settings *package, int id)
{
	if (package->limits[0].limit_uw == UNKNOWN)
		return NULL;
	return json_pack("{sn ss ss si sn sn so}", "zone", "interface", "MSR", "domain", "package",
			 "package", id, "die", "enabled", "limits",
			 JSON_LIST(package->limits, ARRAY_SIZE(package->limits), limit_entry(it)));
}

static json_t *power_limits(const struct settings *settings)
{
	const struct unit *units = settings->machine->topology.units[SCOPE_PACKAGE];
	json_t *zones = JSON_LIST(settings->zones, settings->n_zones, zone_entry(it));

	for (int i = 0; i < settings->n_packages && !settings->n_zones; i++)
		json_array_append_new(zones, registers_zone(&settings->packages[i], units[i].id));
	bool is_known =
		json_array_size(zones) && !(settings->n_zones && settings->zones_why.obstacle);

	return explained(json_pack("{so}", "zones", zones), is_known ? NULL : &settings->zones_why);
}

static json_t *steps_of(const struct package_settings *package, const struct turbo_steps *steps)
{
	return JSON_LIST(steps->items, steps->count,
			 json_pack("{si si so}", "cores", it->cores, "ratio", it->ratio, "mhz",
				   mhz(ratio_khz(package, it->ratio))));
}

/* Each level is a byte of a register, and counts only while HWP is on. */
static json_t *hwp_of(const struct raw_msrs *raw)
{
	static const struct {
		const char *key;
		int msr, bit;
	} levels[] = {
		{ "lowest", HWP_CAPABILITIES, 24 },
		{ "efficient", HWP_CAPABILITIES, 16 },
		{ "guaranteed", HWP_CAPABILITIES, 8 },
		{ "highest", HWP_CAPABILITIES, 0 },
		{ "min", HWP_REQUEST, 0 },
		{ "max", HWP_REQUEST, 8 },
		{ "desired", HWP_REQUEST, 16 },
		{ "preference", HWP_REQUEST, 24 },
	};
	int64_t enabled = settings_field(raw, HWP_ENABLE, 0, 0);
	json_t *hwp = json_pack("{so}", "enabled", flag(enabled));

	for (EACH(row, levels, ARRAY_SIZE(levels))) {
		int64_t level = settings_field(raw, row->msr, row->bit + 7, row->bit);

		json_object_set_new(hwp, row->key, number(enabled == 1 ? level : UNKNOWN));
	}
	return hwp;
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
	if (!memchr(package->raw.is_read, true, sizeof(package->raw.is_read)))
		return NULL;
	return json_pack("{si so so so so so so so so so so}", "package", id, "base_mhz",
			 mhz(ratio_khz(package, package->base_ratio)), "efficient_mhz",
			 mhz(ratio_khz(package, package->efficient_ratio)), "turbo_steps",
			 steps_of(package, &package->turbo), "efficient_core_turbo_steps",
			 steps_of(package, &package->small_core_turbo), "hwp",
			 hwp_of(&package->raw), "cstates", cstates_of(package), "tjmax_c",
			 number(package->tjmax_c), "tjmax_offset_c",
			 number(package->tjmax_offset_c), "tdp_w", millionths(package->tdp_uw),
			 "power_limit_locked", flag(package->power_limit_locked));
}

static json_t *registers(const struct settings *settings)
{
	const struct unit *units = settings->machine->topology.units[SCOPE_PACKAGE];
	json_t *packages = JSON_LIST(units, settings->n_packages,
				     package_entry(&settings->packages[it - units], it->id));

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

	for (EACH_COLUMN(column, columns)) {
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

static json_t *device_entry(const struct device *device)
{
	return explained(json_pack("{ss so so so sb sb}", "device", device->id, "name",
				   string(device->name), "bus", string(device->bus), "source",
				   string(device->source), "integrated", device->is_integrated,
				   "in_total", device->in_total),
			 &device->why);
}

/* The devices and the total tell what the families have probed. */
static void add_measurable(json_t *info, struct columns *columns)
{
	const struct topology *topology = columns->catalogue->topology;
	struct text total FREED_BY(text_free) = { 0 };
	json_t *families = json_array();

	for (enum family family = FAMILY_POWER; family < N_FAMILIES; family++)
		json_array_append_new(families, family_entry(family, columns));
	struct coverage coverage = coverage_of(columns, NULL);

	if (columns_built_in(columns, "total_w")->availability == AVAILABLE)
		text_add_coverage_words(&total, &coverage);
	json_object_set_new(info, "families", families);
	json_object_set_new(
		info, "devices",
		JSON_LIST(topology->devices, topology->count[SCOPE_DEVICE], device_entry(it)));
	json_object_set_new(info, "total", string(text_string(&total)));
}

json_t *describe_machine(const struct settings_request *request, struct columns *columns)
{
	struct settings settings FREED_BY(settings_free);

	settings_load(&settings, request);
	json_t *info = json_pack(
		"{ss so so so so so so so so so sb}", "version", PWRSTAT_VERSION, "processor",
		processor(&settings), "topology", counts(request->machine), "kernel",
		kernel(&settings), "frequency", frequency(&settings), "idle", idle(&settings),
		"latency_limit", latency_limit(&settings.latency), "power_limits",
		power_limits(&settings), "uncore",
		JSON_LIST(settings.uncores, settings.n_uncores, uncore_entry(it)), "registers",
		registers(&settings), "energy_is_noisy",
		machine_filters_energy(request->machine, request->root, !request->no_msr));

	add_measurable(info, columns);
	return info;
}
