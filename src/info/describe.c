#include "info/describe_parts.h"

#include "base/parse.h"
#include "machine/latency.h"
#include "text/json.h"

json_t *info_number(int64_t number)
{
	return number < 0 ? json_null() : json_integer(number);
}

json_t *info_switch(int64_t state)
{
	return state == UNKNOWN ? json_null() : json_boolean(state);
}

json_t *info_words(const char *words)
{
	return document_string(words && *words ? words : NULL);
}

json_t *info_mhz(int64_t khz)
{
	return khz <= 0 ? json_null() : json_integer(khz / 1000 + (khz % 1000 >= 500));
}

json_t *info_cpus(const struct cpuset *cpus)
{
	struct text list = { 0 };

	text_add_cpu_list(&list, cpus);
	json_t *string = json_string(text_string(&list));

	text_free(&list);
	return string;
}

json_t *info_explained(json_t *object, const struct reason *why)
{
	json_object_set_new(object, "cause", info_words(why ? why->cause : NULL));
	json_object_set_new(object, "cure", info_words(why ? why->cure : NULL));
	return object;
}

static json_t *processor(const struct machine *machine, const struct settings *settings)
{
	const struct identity *identity = &machine->identity;
	bool is_x86 = identity->family;

	return json_pack("{so so so so so so so}", "name", info_words(identity->name), "vendor",
			 info_words(identity->vendor), "family",
			 info_number(is_x86 ? identity->family : UNKNOWN), "model",
			 info_number(is_x86 ? identity->model : UNKNOWN), "stepping",
			 info_number(is_x86 ? identity->stepping : UNKNOWN), "microcode",
			 info_words(settings->microcode), "guest",
			 info_switch(is_x86 ? machine_has(machine, FEATURE_GUEST) : UNKNOWN));
}

static json_t *topology(const struct machine *machine)
{
	const struct topology *topology = &machine->topology;
	const int *count = topology->count;
	json_t *kinds = json_object();

	for (int core = 0; core < count[SCOPE_CORE]; core++) {
		const struct cpu *cpu =
			&topology->cpus[topology->units[SCOPE_CORE][core].first_cpu];
		const char *kind = info_kind_name(cpu->kind);

		if (kind)
			json_object_set_new(
				kinds, kind,
				json_integer(json_integer_value(json_object_get(kinds, kind)) + 1));
	}
	return json_pack("{si si si si so so so}", "packages", count[SCOPE_PACKAGE], "dies",
			 count[SCOPE_DIE], "cores", count[SCOPE_CORE], "cpus", count[SCOPE_CPU],
			 "core_kinds", kinds, "online", info_cpus(&machine->online), "isolated",
			 info_cpus(&machine->isolated));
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
				json_array_append_new(parameters, info_words(clean));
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
			json_pack("{so so so so so so}", "package", info_number(uncore->package_id),
				  "domain", info_number(uncore->domain_id), "min_mhz",
				  info_mhz(uncore->min_khz), "max_mhz", info_mhz(uncore->max_khz),
				  "initial_min_mhz", info_mhz(uncore->initial_min_khz),
				  "initial_max_mhz", info_mhz(uncore->initial_max_khz)));
	}
	return array;
}

static json_t *latency_limit(const struct root *root)
{
	struct latency_limit limit;

	latency_limit_load(&limit, root);
	bool is_set = limit.us != UNKNOWN && limit.us != UNLIMITED;

	return info_explained(json_pack("{so so}", "limit_us",
					info_number(is_set ? limit.us : UNKNOWN), "device",
					info_words(is_set ? limit.device : NULL)),
			      &limit.why);
}

static json_t *describe(const struct settings_request *request, const struct settings *settings,
			struct columns *columns)
{
	const struct machine *machine = request->machine;
	json_t *info = json_object();

	json_object_set_new(info, "version", json_string(PWRSTAT_VERSION));
	json_object_set_new(info, "processor", processor(machine, settings));
	json_object_set_new(info, "topology", topology(machine));
	json_object_set_new(info, "kernel",
			    json_pack("{so so}", "release", info_words(settings->kernel),
				      "parameters", boot_parameters(settings->command_line)));
	json_object_set_new(info, "frequency", info_frequency(machine, settings));
	json_object_set_new(info, "idle", info_idle(machine, settings));
	json_object_set_new(info, "latency_limit", latency_limit(request->root));
	json_object_set_new(info, "power_limits", info_power_limits(machine, settings));
	json_object_set_new(info, "uncore", uncores(settings));
	json_object_set_new(info, "registers", info_registers(machine, settings));
	json_object_set_new(
		info, "energy_is_noisy",
		json_boolean(machine_filters_energy(machine, request->root, !request->no_msr)));
	json_object_set_new(info, "families", info_families(columns));
	json_object_set_new(info, "devices", info_devices(&machine->topology));
	json_object_set_new(info, "total", info_total(columns));
	return info;
}

json_t *info_make(const struct settings_request *request, struct columns *columns)
{
	struct settings settings;

	settings_load(&settings, request);
	json_t *info = describe(request, &settings, columns);

	settings_free(&settings);
	return info;
}
