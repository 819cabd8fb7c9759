#include "source/source.h"

extern const struct source_ops sweep_start_source, perf_source, tsc_source, powercap_source,
	msr_source, hwmon_source, thermal_source, cppc_source, battery_source, cpufreq_source,
	throttle_source, graphics_source, uncore_source, lpi_source, added_file_source,
	processor_source, device_source, ids_source, stat_source, interrupts_source, cpuidle_source,
	sweep_end_source;

/*
 * cpuidle comes late: a CPU adds to its figures only after one of the others has woken it. The
 * sources that may wait for a helper process come after all that read a CPU.
 */
const struct source_ops *const all_sources[] = {
	&sweep_start_source, &perf_source,       &tsc_source,        &powercap_source,
	&msr_source,         &hwmon_source,      &thermal_source,    &cppc_source,
	&battery_source,     &cpufreq_source,    &throttle_source,   &graphics_source,
	&uncore_source,      &lpi_source,        &added_file_source, &ids_source,
	&stat_source,        &interrupts_source, &cpuidle_source,    &processor_source,
	&device_source,      &sweep_end_source,
};

const size_t n_sources = ARRAY_SIZE(all_sources);
