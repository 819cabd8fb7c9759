/* The built-in counters, and the catalogue of them and of those that a machine or a user adds. */
#include "source/catalogue.h"

struct counter_type {
	const char *name, *what;
	enum counter_kind kind;
	unsigned traits;
	double max_per_s;
	bool has_variants;
};

/* Well above anything built. A rated power will not do: parts draw several times their TDP. */
#define MAX_WATTS 2000
#define MAX_HZ 2e10
#define MAX_EVENTS_PER_S 1e8

#define DELTA(counter, description, ...)                      \
	{                                                     \
		counter, description, KIND_DELTA, __VA_ARGS__ \
	}
#define TICKS(counter, description) DELTA(counter, description, .max_per_s = MAX_HZ)
#define CYCLES(counter, description) \
	DELTA(counter, description, .traits = COUNTER_RUNS_WHEN_READ, .max_per_s = MAX_HZ)
#define ENERGY(counter, description, flags) \
	DELTA(counter, description, .traits = COUNTER_OF_RAPL | (flags), .max_per_s = MAX_WATTS)
#define IDLE(counter, description, flags) \
	DELTA(counter, description, .traits = COUNTER_SPARSE | (flags), .has_variants = true)

/* Their names are stored in recordings, and so never change. */
static const struct counter_type counter_types[] = {
	TICKS("tsc", "the time stamp counter"),
	TICKS("reference_tsc", "the time stamp counter"),
	CYCLES("aperf", "APERF"),
	CYCLES("mperf", "MPERF"),
	CYCLES("pperf", "PPERF"),
	CYCLES("cycles", "the cycle count"),
	DELTA("instructions", "the instruction count", .traits = COUNTER_RUNS_WHEN_READ,
	      .max_per_s = 16 * MAX_HZ),
	TICKS("llc_references", "the count of cache references"),
	TICKS("llc_misses", "the count of cache misses"),
	DELTA("smi", "the SMI count", .max_per_s = MAX_EVENTS_PER_S),
	DELTA("irq", "the interrupt count", .max_per_s = MAX_EVENTS_PER_S),
	DELTA("nmi", "the NMI count", .max_per_s = MAX_EVENTS_PER_S),
	DELTA("busy_time", "busy time", .traits = COUNTER_JITTERS),
	DELTA("idle_time", "idle time", .traits = COUNTER_JITTERS),
	DELTA("steal_time", "stolen time", .traits = COUNTER_JITTERS, .max_per_s = 100),
	{ "frequency", "cpufreq's frequency", KIND_MEAN },
	DELTA("cppc_delivered", "the delivered performance"),
	DELTA("cppc_reference", "the reference performance"),
	IDLE("state_time", "an idle state's time", COUNTER_CREDITED_LATE),
	IDLE("state_usage", "an idle state's count", 0),
	IDLE("state_above", "an idle state's count", 0),
	IDLE("state_below", "an idle state's count", 0),

	TICKS("core_c1", "core C1 residency"),
	TICKS("core_c3", "core C3 residency"),
	TICKS("core_c6", "core C6 residency"),
	TICKS("core_c7", "core C7 residency"),
	TICKS("module_c6", "module C6 residency"),
	TICKS("pkg_c2", "package C2 residency"),
	TICKS("pkg_c3", "package C3 residency"),
	TICKS("pkg_c6", "package C6 residency"),
	TICKS("pkg_c7", "package C7 residency"),
	TICKS("pkg_c8", "package C8 residency"),
	TICKS("pkg_c9", "package C9 residency"),
	TICKS("pkg_c10", "package C10 residency"),
	DELTA("total_c0", "the cores' summed C0 time"),
	TICKS("any_core_c0", "the time with any core in C0"),
	TICKS("gpu_c0", "the graphics' C0 time"),
	TICKS("core_and_gpu_c0", "the time with both cores and graphics in C0"),

	ENERGY("pkg_energy", "package energy", COUNTER_RESTLESS),
	ENERGY("cores_energy", "the cores' energy", COUNTER_RESTLESS),
	ENERGY("gpu_energy", "graphics energy", 0),
	ENERGY("ram_energy", "DRAM energy", COUNTER_RESTLESS),
	ENERGY("psys_energy", "platform energy", COUNTER_RESTLESS),
	{ "pkg_limit", "the package power limit", KIND_MEAN },
	{ "pkg_enabled_limit", "the package power limit", KIND_MEAN, COUNTER_SPARSE },
	DELTA("pkg_throttled", "the package's throttled time", .traits = COUNTER_TELLS_THROTTLING,
	      .max_per_s = 2),
	DELTA("ram_throttled", "the DRAM's throttled time", .traits = COUNTER_TELLS_THROTTLING,
	      .max_per_s = 2),
	{ "battery_power", "the battery's power", KIND_MEAN },
	{ "battery_energy", "the battery's charge", KIND_LAST },
	{ "battery_full", "the battery's capacity", KIND_LAST },
	{ "battery_design", "the battery's capacity when new", KIND_LAST },
	{ "meter_power", "the power meter", KIND_MEAN },

	DELTA("device_energy", "a device's energy", .traits = COUNTER_SPARSE),
	{ "device_limit", "a device's power limit", KIND_MEAN, COUNTER_SPARSE },
	{ "device_busy", "a device's load", KIND_MEAN, COUNTER_SPARSE },
	{ "device_frequency", "a device's clock", KIND_MEAN, COUNTER_SPARSE },
	{ "device_temp", "a device's temperature", KIND_PEAK, COUNTER_SPARSE },
	{ "device_throttle", "a device's throttling", KIND_FLAGS, COUNTER_SPARSE },

	{ "core_temp", "the core temperature", KIND_PEAK },
	{ "pkg_temp", "the package temperature", KIND_PEAK },
	{ "core_status", "the core's thermal status", KIND_FLAGS },
	{ "pkg_status", "the package's thermal status", KIND_FLAGS, COUNTER_TELLS_THROTTLING },
	{ "limit_reasons", "the reasons for a lower clock", KIND_FLAGS, COUNTER_TELLS_THROTTLING },
	DELTA("core_throttles", "the count of core throttling events"),
	DELTA("pkg_throttles", "the count of package throttling events",
	      .traits = COUNTER_TELLS_THROTTLING),

	DELTA("gpu_idle", "the graphics' idle time", .max_per_s = 2),
	{ "gpu_frequency", "the graphics' requested clock", KIND_MEAN },
	{ "gpu_actual_frequency", "the graphics' actual clock", KIND_MEAN },
	DELTA("media_idle", "the media engine's idle time", .max_per_s = 2),
	{ "media_frequency", "the media engine's requested clock", KIND_MEAN },
	{ "media_actual_frequency", "the media engine's actual clock", KIND_MEAN },
	{ "uncore_frequency", "the uncore's clock", KIND_MEAN, COUNTER_SPARSE },
	{ "uncore_domain_frequency", "an uncore domain's clock", KIND_MEAN, COUNTER_SPARSE,
	  .has_variants = true },
	DELTA("cpu_lpi", "the processor's low-power idle time", .max_per_s = 2),
	DELTA("system_lpi", "the platform's low-power idle time", .max_per_s = 2),

	{ "die_id", "die ids", KIND_LAST },
	{ "l3_id", "the ids of L3 caches", KIND_LAST },
	{ "node_id", "NUMA nodes", KIND_LAST },
	{ "module_id", "module ids", KIND_LAST },
	{ "apic_id", "APIC ids", KIND_LAST },
	{ "x2apic_id", "APIC ids", KIND_LAST },
	{ "core_kind", "more than one type of core", KIND_LAST },
	{ "date", "the time of day", KIND_LAST },
	{ "sweep_start", "the time taken by reading", KIND_LAST },
	{ "sweep_end", "the time taken by reading", KIND_LAST },
};

void catalogue_init(struct catalogue *catalogue, const struct topology *topology)
{
	*catalogue = (struct catalogue){ .topology = topology };
	for (size_t i = 0; i < ARRAY_SIZE(counter_types); i++)
		if (!counter_types[i].has_variants)
			catalogue_add(catalogue, counter_types[i].name, "");
	struct counter *platform = catalogue_find(catalogue, "psys_energy", "");

	/* A server's platform may hold accelerators that draw far more than its processors. */
	if (platform && topology->count[SCOPE_PACKAGE] > 1)
		platform->max_per_s *= 10;
}

void catalogue_free(struct catalogue *catalogue)
{
	for (size_t i = 0; i < catalogue->count; i++)
		free(catalogue->counters[i]);
	free(catalogue->counters);
	free(catalogue->wanted);
	names_free(&catalogue->strings);
	*catalogue = (struct catalogue){ 0 };
}

char *catalogue_keep(struct catalogue *catalogue, const char *string)
{
	return string ? names_add(&catalogue->strings, string) : NULL;
}

struct counter *catalogue_find(const struct catalogue *catalogue, const char *name,
			       const char *variant)
{
	struct counter **found =
		FIND(catalogue->counters, catalogue->count,
		     counter_is(*it, name) && strcmp((*it)->variant, variant) == 0);

	return found ? *found : NULL;
}

static const struct counter_type *type_of(const char *name)
{
	return FIND_ROW(counter_types, strcmp(it->name, name) == 0);
}

bool counter_has_variants(const char *name)
{
	return type_of(name) && type_of(name)->has_variants;
}

struct counter *catalogue_add(struct catalogue *catalogue, const char *name, const char *variant)
{
	struct counter *counter = catalogue_find(catalogue, name, variant);
	const struct counter_type *type = type_of(name);

	if (counter)
		return counter;
	name = type ? type->name : catalogue_keep(catalogue, name);
	variant = *variant ? catalogue_keep(catalogue, variant) : "";
	counter = name && variant ? ALLOC(struct counter, 1) : NULL;
	if (!counter || !PUSH(catalogue->counters, catalogue->count, counter)) {
		free(counter);
		return NULL;
	}
	type = type ? type : &(struct counter_type){ .what = *variant ? variant : name };
	*counter = (struct counter){ name,         variant,         type->what, type->kind,
				     type->traits, type->max_per_s, .scale = 1 };
	return counter;
}

enum availability catalogue_probe(struct catalogue *catalogue, struct counter *counter)
{
	if (!counter)
		return UNAVAILABLE;
	if (counter->availability != NOT_PROBED)
		return counter->availability;
	counter->availability = UNAVAILABLE;
	if (catalogue->probe)
		catalogue->probe(catalogue->probe_context, counter);
	else
		reason_give(&counter->why, OBSTACLE_ABSENT, "", "%s was not recorded",
			    counter->what);
	return counter->availability;
}

void catalogue_want(struct catalogue *catalogue, struct counter *counter)
{
	if (catalogue_probe(catalogue, counter) == AVAILABLE && counter->source)
		counter->wanted = true;
}

void catalogue_lay_out(struct catalogue *catalogue)
{
	for (EACH_COUNTER(counter, catalogue->counters, catalogue->count)) {
		if (!counter->wanted || !PUSH(catalogue->wanted, catalogue->n_wanted, counter))
			continue;
		counter->slot = catalogue->n_slots;
		catalogue->n_slots += catalogue->topology->capacity[counter->scope];
		counter->steps_slot = catalogue->n_steps_slots;
		if (counter->step_ns)
			catalogue->n_steps_slots += catalogue->topology->capacity[counter->scope];
	}
}

int64_t catalogue_step_ns(const struct catalogue *catalogue)
{
	struct counter **found =
		FIND(catalogue->counters, catalogue->count, (*it)->wanted && (*it)->step_ns);

	return found ? (*found)->step_ns : 0;
}
