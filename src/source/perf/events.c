/* Finds the perf events that stand for a counter on this machine. */
#include "source/perf/events.h"

#include "machine/model.h"
#include "machine/powercap.h"
#include "os/perf.h"

#include <fnmatch.h>
#include <stdio.h>

/*
 * The events that the kernel defines for every machine, and so does not list under a PMU. The names
 * are patterns for those that perf list shows; perf_event_open(2) defines them.
 */
static const struct named_event {
	const char *pmu, *name;
	uint64_t config;
} named_events[] = {
	{ "hardware", "?(cpu-)cycles", PERF_COUNT_HW_CPU_CYCLES },
	{ "hardware", "instructions", PERF_COUNT_HW_INSTRUCTIONS },
	{ "hardware", "cache-references", PERF_COUNT_HW_CACHE_REFERENCES },
	{ "hardware", "cache-misses", PERF_COUNT_HW_CACHE_MISSES },
	{ "hardware", "branch@(es|-instructions)", PERF_COUNT_HW_BRANCH_INSTRUCTIONS },
	{ "hardware", "branch-misses", PERF_COUNT_HW_BRANCH_MISSES },
	{ "hardware", "bus-cycles", PERF_COUNT_HW_BUS_CYCLES },
	{ "hardware", "stalled-cycles-frontend", PERF_COUNT_HW_STALLED_CYCLES_FRONTEND },
	{ "hardware", "stalled-cycles-backend", PERF_COUNT_HW_STALLED_CYCLES_BACKEND },
	{ "hardware", "ref-cycles", PERF_COUNT_HW_REF_CPU_CYCLES },
	{ "software", "cpu-clock", PERF_COUNT_SW_CPU_CLOCK },
	{ "software", "task-clock", PERF_COUNT_SW_TASK_CLOCK },
	{ "software", "?(page-)faults", PERF_COUNT_SW_PAGE_FAULTS },
	{ "software", "@(context-switches|cs)", PERF_COUNT_SW_CONTEXT_SWITCHES },
	{ "software", "?(cpu-)migrations", PERF_COUNT_SW_CPU_MIGRATIONS },
	{ "software", "minor-faults", PERF_COUNT_SW_PAGE_FAULTS_MIN },
	{ "software", "major-faults", PERF_COUNT_SW_PAGE_FAULTS_MAJ },
	{ "software", "alignment-faults", PERF_COUNT_SW_ALIGNMENT_FAULTS },
	{ "software", "emulation-faults", PERF_COUNT_SW_EMULATION_FAULTS },
};

/* Whether this is a named event of the pseudo-PMUs "hardware", "software" or "tracepoint". */
static bool is_generic(const char *pmu, const char *event)
{
	return !strchr(event, '=') &&
	       (strcmp(pmu, "hardware") == 0 || strcmp(pmu, "software") == 0 ||
		strcmp(pmu, "tracepoint") == 0);
}

static enum pmu_lookup find_tracepoint(struct pmu_event *found, const struct root *root,
				       const char *event, struct reason *why)
{
	static const char *const mounts[] = { "/sys/kernel/tracing", "/sys/kernel/debug/tracing" };
	const char *colon = strchr(event, ':');
	bool mounted = false, denied = false;
	int64_t id;

	found->type = PERF_TYPE_TRACEPOINT;
	for (size_t i = 0; i < ARRAY_SIZE(mounts) && colon; i++) {
		int error = root_read_i64(root, &id, "%s/events/%.*s/%s/id", mounts[i],
					  (int)(colon - event), event, colon + 1);

		if (!error) {
			found->config[0] = id;
			return PMU_FOUND;
		}
		denied |= error == -EACCES;
		mounted |= root_exists(root, "%s/events", mounts[i]);
	}
	if (!colon || mounted)
		reason_fail(why, "the kernel has no tracepoint '%s'", event);
	else if (denied)
		reason_give(why, OBSTACLE_DENIED, "run pwrstat with sudo",
			    "only root may look up tracepoints");
	else
		reason_give(why, OBSTACLE_FAULT,
			    "run: sudo mount -t tracefs tracefs /sys/kernel/tracing",
			    "tracefs is not mounted");
	return PMU_LACKS_EVENT;
}

/* `core_pmu` is NULL except on a hybrid, where a hardware event is opened for each kind of core. */
static enum pmu_lookup find_generic_event(struct pmu_event *found, const struct root *root,
					  const char *pmu, const char *event, const char *core_pmu,
					  struct reason *why)
{
	int64_t core_type = 0;

	*found = (struct pmu_event){ .scale = 1 };
	snprintf(found->pmu, sizeof(found->pmu), "%s", core_pmu ? core_pmu : pmu);
	snprintf(found->label, sizeof(found->label), "%s/%s", pmu, event);
	if (strcmp(pmu, "tracepoint") == 0)
		return find_tracepoint(found, root, event, why);
	if (core_pmu)
		root_read_i64(root, &core_type, PMU_DIR "/%s/type", core_pmu);
	const struct named_event *named = FIND_ROW(
		named_events, strcmp(it->pmu, pmu) == 0 &&
				      !fnmatch(it->name, event, FNM_EXTMATCH | FNM_CASEFOLD));

	if (!named) {
		reason_fail(why, "there is no %s event '%s'", pmu, event);
		return PMU_LACKS_EVENT;
	}
	found->type = strcmp(pmu, "hardware") == 0 ? PERF_TYPE_HARDWARE : PERF_TYPE_SOFTWARE;
	/* The upper half names the PMU that is to count a hardware event. */
	found->config[0] = named->config | (uint64_t)core_type << 32;
	return PMU_FOUND;
}

#define CORE_PMUS "cpu"

#define TPMI_DRIVER "/sys/bus/auxiliary/drivers/intel_rapl_tpmi"

/* A counter gets its first row that works. Events go by name and unit, never by code. */
static const struct known_event {
	const char *counter, *pmu, *event, *unit;
	enum lane lane;
	enum domain domain; /* of one in joules */
	bool may_stand_still;
	const char *on_amd; /* what it counts there instead */
} known_events[] = {
#define EVENT(name, of_pmu, its_name, ...)                                           \
	{                                                                            \
		.counter = (name), .pmu = (of_pmu), .event = (its_name), __VA_ARGS__ \
	}
#define PACKAGE_STATE(name, its_name) \
	EVENT(name, "cstate_pkg", its_name), EVENT(name, "cstate_die", its_name)
#define ENERGY(name, its_name, of) EVENT(name, "power", its_name, .unit = "Joules", .domain = (of))
#define CACHE(name, its_name)                               \
	EVENT(name, CORE_PMUS, its_name, .lane = LANE_CORE, \
	      .on_amd = "the L2 cache, not the last level")
	EVENT("tsc", "msr", "tsc"),
	EVENT("aperf", "msr", "aperf"),
	EVENT("mperf", "msr", "mperf"),
	EVENT("pperf", "msr", "pperf"),
	EVENT("smi", "msr", "smi"),
	/* It counts only if bit 30 of HWCR is set, which many kernels fail to do. */
	EVENT("instructions", "msr", "irperf", .may_stand_still = true),
	EVENT("instructions", CORE_PMUS, "instructions", .lane = LANE_CORE),
	EVENT("instructions", CORE_PMUS, "inst_retired", .lane = LANE_CORE),
	EVENT("cycles", CORE_PMUS, "cpu-cycles", .lane = LANE_CORE),
	EVENT("cycles", CORE_PMUS, "cpu_cycles", .lane = LANE_CORE),
	CACHE("llc_references", "cache-references"),
	CACHE("llc_misses", "cache-misses"),
	EVENT("core_c1", "cstate_core", "c1-residency"),
	EVENT("core_c3", "cstate_core", "c3-residency"),
	EVENT("core_c6", "cstate_core", "c6-residency"),
	EVENT("core_c7", "cstate_core", "c7-residency"),
	EVENT("module_c6", "cstate_module", "c6-residency"),
	PACKAGE_STATE("pkg_c2", "c2-residency"),
	PACKAGE_STATE("pkg_c3", "c3-residency"),
	PACKAGE_STATE("pkg_c6", "c6-residency"),
	PACKAGE_STATE("pkg_c7", "c7-residency"),
	PACKAGE_STATE("pkg_c8", "c8-residency"),
	PACKAGE_STATE("pkg_c9", "c9-residency"),
	PACKAGE_STATE("pkg_c10", "c10-residency"),
	ENERGY("pkg_energy", "energy-pkg", DOMAIN_PACKAGE),
	ENERGY("cores_energy", "energy-cores", DOMAIN_CORES),
	EVENT("cores_energy", "power_core", "energy-core", .unit = "Joules"),
	ENERGY("gpu_energy", "energy-gpu", DOMAIN_GPU),
	ENERGY("ram_energy", "energy-ram", DOMAIN_RAM),
	ENERGY("psys_energy", "energy-psys", DOMAIN_PSYS),
};

/* The PMUs whose counters several CPUs share, and the kernel modules that bring them. */
static const struct shared_pmu {
	const char *name;
	enum scope scope;
	const char *module;
} shared_pmus[] = {
	{ "power", SCOPE_PACKAGE, "rapl" },
	{ "power_core", SCOPE_CORE, NULL },
	{ "cstate_core", SCOPE_CORE, "intel_cstate" },
	{ "cstate_module", SCOPE_MODULE, NULL },
	{ "cstate_pkg", SCOPE_PACKAGE, "intel_cstate" },
	{ "cstate_die", SCOPE_DIE, NULL },
};

static const struct shared_pmu *shared_pmu(const char *name)
{
	return FIND_ROW(shared_pmus, strcmp(it->name, name) == 0);
}

/*
 * Intel's MSR-based driver counts by die, and lists one CPU for each. The others count by package,
 * though they may list a CPU for each of AMD's chiplets, or every CPU.
 */
static bool power_counts_by_die(const struct source_context *context)
{
	const struct machine *machine = context->machine;
	struct cpuset mask;

	pmu_read_cpus(&mask, context->root, "power");
	return machine->identity.maker == MAKER_INTEL &&
	       cpuset_count(&mask) == machine->topology.count[SCOPE_DIE];
}

static enum scope scope_of(const struct source_context *context, const struct pmu_event *event)
{
	const struct shared_pmu *shared = shared_pmu(event->pmu);

	if (strcmp(event->label, "power/energy-psys") == 0)
		return SCOPE_SYSTEM;
	if (strcmp(event->pmu, "power") == 0 && power_counts_by_die(context))
		return SCOPE_DIE;
	return shared ? shared->scope : SCOPE_CPU;
}

/* "cpu" stands for all the core PMUs, and every one of them must have the event. */
static enum pmu_lookup look_up(struct binding *binding, const struct root *root, const char *pmu,
			       const char *event, struct reason *why)
{
	enum pmu_lookup result = PMU_FOUND;
	struct names pmus FREED_BY(names_free) = { 0 };

	if (strcmp(pmu, CORE_PMUS) == 0 || strcmp(pmu, "hardware") == 0)
		pmu_list_core(&pmus, root);
	if (!pmus.count)
		names_add(&pmus, pmu);
	binding->events = ALLOC(struct pmu_event, pmus.count);
	binding->n_events = pmus.count;
	if (!binding->events || !pmus.count)
		result = PMU_LACKS_EVENT;
	for (size_t i = 0; i < pmus.count && result == PMU_FOUND; i++)
		result = is_generic(pmu, event)
				 ? find_generic_event(&binding->events[i], root, pmu, event,
						      pmus.count > 1 ? pmus.items[i] : NULL, why)
				 : pmu_find_event(&binding->events[i], root, pmus.items[i], event,
						  why);
	if (result != PMU_FOUND)
		free(binding->events);
	return result;
}

static void explain_absence(const struct source *source, const struct known_event *known,
			    enum pmu_lookup result, const struct reason *found, struct reason *why)
{
	const struct shared_pmu *shared = shared_pmu(known->pmu);
	const struct identity *identity = &source->context->machine->identity;

	if (result == PMU_BAD_EVENT)
		reason_give(why, OBSTACLE_FAULT, "", "%s", found->cause);
	if (source_blame_guest(source, why) || result != PMU_ABSENT || !shared || !shared->module)
		return;
	bool paired_loaded = shared->scope == SCOPE_PACKAGE && !known->unit &&
			     root_exists(source->context->root, PMU_DIR "/cstate_core");

	if (paired_loaded ||
	    (known->unit && (!model_may_have_rapl(identity) || model_lacks_rapl_events(identity))))
		return;
	if (identity->maker == MAKER_INTEL || strcmp(known->counter, "pkg_energy") == 0)
		source_advise_module(source, why, "try", shared->module, found->cause);
}

/*
 * Linux 6.12 takes a wrap of a TPMI register for a fall by its whole range. The register's unit is
 * rounded down to a multiple of 2^-32 J, so in perf's count that range is a whole number of joules.
 */
static uint64_t tpmi_range(const struct source_context *context, enum domain domain)
{
	const struct root *root = context->root;
	struct zones zones;
	int64_t range_uj = 0;

	if (!root_exists(root, TPMI_DRIVER))
		return 0;
	zones_load(&zones, context->machine, root);
	for (size_t i = 0; i < zones.count && range_uj <= 0; i++)
		if (zones.items[i].domain == domain)
			root_read_i64(root, &range_uj, POWERCAP_DIR "/%s/max_energy_range_uj",
				      zones.items[i].folder);
	free(zones.items);
	return range_uj > 0 ? (uint64_t)(range_uj / 1000000) << 32 : 0;
}

static bool bind_known(struct binding *binding, const struct source *source,
		       const struct known_event *known, struct reason *why)
{
	struct reason found = { 0 };
	enum pmu_lookup result =
		look_up(binding, source->context->root, known->pmu, known->event, &found);

	if (result != PMU_FOUND) {
		explain_absence(source, known, result, &found, why);
		return false;
	}
	binding->lane = known->lane;
	binding->is_msr = strcmp(known->pmu, "msr") == 0;
	binding->may_stand_still = known->may_stand_still;
	if (strcmp(known->pmu, "power") == 0)
		binding->range = tpmi_range(source->context, known->domain);
	if (known->on_amd && source->context->machine->identity.maker == MAKER_AMD)
		reason_give(why, OBSTACLE_ABSENT, "", "on this processor, %s counts %s",
			    binding->events[0].label, known->on_amd);
	else if (!known->unit || strcmp(binding->events[0].unit, known->unit) == 0)
		return true;
	free(binding->events);
	return false;
}

bool perf_bind(struct binding *binding, size_t *n_tried, const struct source *source,
	       const struct counter *counter, struct reason *why)
{
	const struct origin *origin = &counter->origin;
	bool bound = false;

	*binding = (struct binding){ .counter = counter->name,
				     .variant = counter->variant,
				     .lane = LANE_ALONE };
	if (source->context->root->sysroot) {
		const char *name = source->context->wording.sysroot;

		if (origin->kind == ORIGIN_PERF)
			reason_give(why, OBSTACLE_ABSENT, "", "no perf event is opened under %s",
				    name ? name : source->context->root->sysroot);
		return false;
	}
	if (origin->kind == ORIGIN_PERF)
		bound = look_up(binding, source->context->root, origin->pmu, origin->event, why) ==
			PMU_FOUND;
	for (; *n_tried < ARRAY_SIZE(known_events) && !bound; ++*n_tried)
		if (counter_is(counter, known_events[*n_tried].counter))
			bound = bind_known(binding, source, &known_events[*n_tried], why);
	if (bound)
		binding->scope = scope_of(source->context, &binding->events[0]);
	return bound;
}
