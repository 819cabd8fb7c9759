/* Seeded noise for simulations. */
#pragma once

#include "check.h"

#include <math.h>

/* Above 0, and up to 1. */
static inline double noise_uniform(uint64_t *seed)
{
	return (random_bits(seed) + 1.0) / 0x1p32;
}

static inline double noise_normal(uint64_t *seed)
{
	double radius = sqrt(-2 * log(noise_uniform(seed)));

	return radius * cos(2 * M_PI * noise_uniform(seed));
}
