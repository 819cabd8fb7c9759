#pragma once

#include "machine/settings.h"

/*
 * A CPU's base frequency in MHz, or NAN. The best witness at hand decides: cpufreq, the registers,
 * then CPUID or the TSC's rate. `settings` and `identity` may be NULL, and `tsc_mhz` NAN.
 */
double base_clock_mhz(const struct cpu *cpu, const struct settings *settings,
		      const struct identity *identity, double tsc_mhz);
