/*
 * Intel SDM volume 4. A status bit holds only now. Its log bit stays set until software clears it,
 * so that one counts only if it came on during the interval.
 */
#pragma once

#include "why/evidence/evidence.h"

/* IA32_THERM_STATUS and IA32_PACKAGE_THERM_STATUS, where each log bit follows its status bit. */
enum { THERMAL_HOT = 1 << 0, THERMAL_PROCHOT = 1 << 2, THERMAL_POWER_LIMIT = 1 << 10 };

/* MSR_CORE_PERF_LIMIT_REASONS as Skylake's client parts have it, with the log bits 16 higher. */
enum {
	REASON_PROCHOT = 1 << 0,
	REASON_HOT = 1 << 1 | 1 << 5,
	REASON_ELECTRICAL = 7 << 6,
	REASON_POWER_LIMIT = 3 << 10,
};

static inline bool thermal_says(const struct package_figures *package, uint64_t bits)
{
	return (package->thermal.now | package->thermal.gained >> 1) & bits;
}

static inline bool reasons_say(const struct package_figures *package, uint64_t bits)
{
	return (package->reasons.now | package->reasons.gained >> 16) & bits;
}
