/* Perf events as sysfs describes them. */
#pragma once

#include "source/source.h"

enum { N_CONFIG_WORDS = 3 };

struct pmu_event {
	char pmu[48];
	char label[128]; /* "power/energy-pkg" */
	uint32_t type;
	uint64_t config[N_CONFIG_WORDS];
	double scale;
	char unit[16];
};

enum pmu_lookup { PMU_FOUND, PMU_ABSENT, PMU_LACKS_EVENT, PMU_BAD_EVENT };

/* `event` is a name under events/, format terms such as "event=0x3c,umask=1", or both. */
enum pmu_lookup pmu_find_event(struct pmu_event *found, const struct root *root, const char *pmu,
			       const char *event, struct reason *why);

/* The core PMUs: "cpu", or one for each kind of core. */
void pmu_list_core(struct names *pmus, const struct root *root);

/* The only CPUs that it counts on, or one for each shared counter. False if it lists none. */
bool pmu_read_cpus(struct cpuset *cpus, const struct root *root, const char *pmu);

/* Puts a value where a format such as "config:0-7,32-35" says. False if either does not fit. */
bool pmu_apply_format(uint64_t config[N_CONFIG_WORDS], const char *format, uint64_t value);

/* The cause of a refused perf_event_open(), and its cure. It uses the root and the privilege. */
void perf_explain_refusal(struct reason *why, int error, const char *label,
			  const struct source_context *context);
