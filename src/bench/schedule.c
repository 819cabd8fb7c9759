#include "bench/schedule.h"

#include "base/units.h"

#include <sys/param.h>

#define TIME_FOR_EACH_NS (3 * NS_PER_S)

/* SplitMix64, which unlike the C library's generators is the same everywhere. */
static uint64_t next_random(uint64_t *seed)
{
	uint64_t mixed = *seed += UINT64_C(0x9e3779b97f4a7c15);

	mixed = (mixed ^ mixed >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	mixed = (mixed ^ mixed >> 27) * UINT64_C(0x94d049bb133111eb);
	return mixed ^ mixed >> 31;
}

void schedule_shuffle(size_t *order, size_t count, uint64_t *seed)
{
	for (size_t i = 0; i < count; i++) {
		size_t place = next_random(seed) % (i + 1);

		order[i] = i;
		order[i] = order[place];
		order[place] = i;
	}
}

uint64_t schedule_default_rounds(int64_t round_ns, size_t n_commands)
{
	int64_t rounds = TIME_FOR_EACH_NS * (int64_t)n_commands / MAX(round_ns, 1);

	return MIN(MAX(rounds, LEAST_DEFAULT_ROUNDS), MOST_DEFAULT_ROUNDS);
}
