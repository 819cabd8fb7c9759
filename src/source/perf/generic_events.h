/* The events that the kernel defines for every machine, and so does not list under a PMU. */
#pragma once

#include "source/perf/pmu.h"

/* Whether this is a named event of the pseudo-PMUs "hardware", "software" or "tracepoint". */
bool perf_is_generic(const char *pmu, const char *event);
bool perf_generic_needs_core_pmu(const char *pmu);

/* `core_pmu` is NULL except on a hybrid, where a hardware event is opened for each kind of core. */
enum pmu_lookup perf_generic_event(struct pmu_event *found, const struct root *root,
				   const char *pmu, const char *event, const char *core_pmu,
				   struct reason *why);
