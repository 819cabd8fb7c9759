#include "machine/base_clock.h"

#include <math.h>

static int64_t set_khz(const struct cpu *cpu, const struct settings *settings)
{
	const struct policy *policy = &settings->cpus[cpu->unit[SCOPE_CPU]].policy;
	const struct package_settings *package = &settings->packages[cpu->unit[SCOPE_PACKAGE]];

	if (policy->base_khz > 0)
		return policy->base_khz;
	if (!cpu_is_small(cpu) && package->base_ratio > 0 && package->bus_khz > 0)
		return package->base_ratio * package->bus_khz;
	return policy->table_max_khz;
}

/* On a hybrid, the TSC runs at the large cores' base, and CPUID speaks for whichever was asked. */
double base_clock_mhz(const struct cpu *cpu, const struct settings *settings,
		      const struct identity *identity, double tsc_mhz)
{
	int64_t khz = settings ? set_khz(cpu, settings) : cpu->base_khz;
	bool is_rated = identity && identity->base_mhz && cpu->kind == CORE_PLAIN;

	if (khz > 0)
		return (double)khz / 1e3;
	if (cpu_is_small(cpu))
		return NAN;
	return is_rated ? fmin(tsc_mhz, identity->base_mhz) : tsc_mhz;
}
