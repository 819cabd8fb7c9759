/*
 * Intel SDM volume 4. A status bit holds only now. Its log bit stays set until software clears it,
 * so that one counts only if it came on during the interval.
 */
#pragma once

#include "sample/throttle.h"
#include "why/evidence/evidence.h"

static inline bool thermal_says(const struct package_figures *package, uint64_t bits)
{
	return (package->thermal.now | package->thermal.gained >> 1) & bits;
}

static inline bool reasons_say(const struct package_figures *package, uint64_t bits)
{
	return (package->reasons.now | package->reasons.gained >> 16) & bits;
}
