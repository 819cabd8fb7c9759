#include "source/perf/generic_events.h"

#include "os/perf.h"

#include <errno.h>
#include <stdio.h>
#include <strings.h>

/* The names are those that perf list shows; perf_event_open(2) defines the events. */
static const struct {
	const char *pmu, *name;
	uint64_t config;
} named_events[] = {
	{ "hardware", "cycles", PERF_COUNT_HW_CPU_CYCLES },
	{ "hardware", "cpu-cycles", PERF_COUNT_HW_CPU_CYCLES },
	{ "hardware", "instructions", PERF_COUNT_HW_INSTRUCTIONS },
	{ "hardware", "cache-references", PERF_COUNT_HW_CACHE_REFERENCES },
	{ "hardware", "cache-misses", PERF_COUNT_HW_CACHE_MISSES },
	{ "hardware", "branches", PERF_COUNT_HW_BRANCH_INSTRUCTIONS },
	{ "hardware", "branch-instructions", PERF_COUNT_HW_BRANCH_INSTRUCTIONS },
	{ "hardware", "branch-misses", PERF_COUNT_HW_BRANCH_MISSES },
	{ "hardware", "bus-cycles", PERF_COUNT_HW_BUS_CYCLES },
	{ "hardware", "stalled-cycles-frontend", PERF_COUNT_HW_STALLED_CYCLES_FRONTEND },
	{ "hardware", "stalled-cycles-backend", PERF_COUNT_HW_STALLED_CYCLES_BACKEND },
	{ "hardware", "ref-cycles", PERF_COUNT_HW_REF_CPU_CYCLES },
	{ "software", "cpu-clock", PERF_COUNT_SW_CPU_CLOCK },
	{ "software", "task-clock", PERF_COUNT_SW_TASK_CLOCK },
	{ "software", "page-faults", PERF_COUNT_SW_PAGE_FAULTS },
	{ "software", "faults", PERF_COUNT_SW_PAGE_FAULTS },
	{ "software", "context-switches", PERF_COUNT_SW_CONTEXT_SWITCHES },
	{ "software", "cs", PERF_COUNT_SW_CONTEXT_SWITCHES },
	{ "software", "cpu-migrations", PERF_COUNT_SW_CPU_MIGRATIONS },
	{ "software", "migrations", PERF_COUNT_SW_CPU_MIGRATIONS },
	{ "software", "minor-faults", PERF_COUNT_SW_PAGE_FAULTS_MIN },
	{ "software", "major-faults", PERF_COUNT_SW_PAGE_FAULTS_MAJ },
	{ "software", "alignment-faults", PERF_COUNT_SW_ALIGNMENT_FAULTS },
	{ "software", "emulation-faults", PERF_COUNT_SW_EMULATION_FAULTS },
};

bool perf_generic_needs_core_pmu(const char *pmu)
{
	return strcmp(pmu, "hardware") == 0;
}

bool perf_is_generic(const char *pmu, const char *event)
{
	return !strchr(event, '=') &&
	       (perf_generic_needs_core_pmu(pmu) || strcmp(pmu, "software") == 0 ||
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

enum pmu_lookup perf_generic_event(struct pmu_event *found, const struct root *root,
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
	for (size_t i = 0; i < ARRAY_SIZE(named_events); i++) {
		if (strcmp(named_events[i].pmu, pmu) != 0 ||
		    strcasecmp(named_events[i].name, event) != 0)
			continue;
		found->type =
			perf_generic_needs_core_pmu(pmu) ? PERF_TYPE_HARDWARE : PERF_TYPE_SOFTWARE;
		/* The upper half names the PMU that is to count a hardware event. */
		found->config[0] = named_events[i].config | (uint64_t)core_type << 32;
		return PMU_FOUND;
	}
	reason_fail(why, "there is no %s event '%s'", pmu, event);
	return PMU_LACKS_EVENT;
}
