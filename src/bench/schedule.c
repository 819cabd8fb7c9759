#include "bench/schedule.h"

#include "base/units.h"

#include <math.h>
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

uint64_t schedule_default_rounds(int64_t round_ns, size_t n_commands, uint64_t least)
{
	int64_t rounds = TIME_FOR_EACH_NS * (int64_t)n_commands / MAX(round_ns, 1);

	return MAX((uint64_t)MIN(rounds, MOST_DEFAULT_ROUNDS), least);
}

/* NAN if there is nothing that more runs would narrow. */
static double precision_of(const struct trial *trial, size_t candidate, size_t figure)
{
	const struct result *result = trial_result(trial, candidate, figure);
	const struct comparison *comparison = &result->comparison;

	if (!(result->spread.mean > 0) || (candidate && !(comparison->ratio > 0)))
		return NAN;
	double share = candidate ? (comparison->high - comparison->low) / 2 / comparison->ratio
				 : estimate_margin(result->estimate, RISK) / result->spread.mean;

	return isnan(share) ? INFINITY : share;
}

double schedule_precision(const struct trial *trial)
{
	double widest = 0;

	for (size_t candidate = trial->n_candidates > 1; candidate < trial->n_candidates;
	     candidate++)
		for (size_t figure = 0; figure < trial->n_figures; figure++)
			if (trial_is_main(trial, figure))
				widest = fmax(widest, precision_of(trial, candidate, figure));
	return widest;
}

/*
 * Looking after every round would stop whenever the spread happened to be low, and so make too
 * many differences significant. As in Stein's two-stage test, the spread so far sets the number of
 * rounds, with some to spare, and they are all run before the next look.
 */
uint64_t schedule_rounds_for(const struct trial *trial, double precision, uint64_t n_rounds)
{
	double excess = schedule_precision(trial) / precision;

	return excess <= 1 ? n_rounds
			   : (uint64_t)ceil((double)n_rounds * fmin(1.2 * excess * excess, 3));
}
