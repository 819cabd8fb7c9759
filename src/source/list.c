#include "source/source.h"

extern const struct source_ops perf_source, tsc_source, powercap_source, msr_source, hwmon_source,
	battery_source, cpufreq_source, throttle_source, stat_source, interrupts_source,
	cpuidle_source;

/* cpuidle is last: a CPU adds to its figures only after one of the others has woken it. */
const struct source_ops *const all_sources[] = {
	&perf_source,  &tsc_source,        &powercap_source, &msr_source,
	&hwmon_source, &battery_source,    &cpufreq_source,  &throttle_source,
	&stat_source,  &interrupts_source, &cpuidle_source,
};

const size_t n_sources = ARRAY_SIZE(all_sources);
