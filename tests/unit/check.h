/* cmocka, and random numbers that repeat from run to run. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))

/* Knuth's 64-bit linear congruential generator; only its high bits are any good. */
static inline uint32_t random_bits(uint64_t *seed)
{
	*seed = *seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
	return (uint32_t)(*seed >> 32);
}

static inline uint64_t random_below(uint64_t *seed, uint64_t limit)
{
	uint64_t high = random_bits(seed);

	return (high << 32 | random_bits(seed)) % limit;
}
