/*
 * The samples come in batches, whose means are taken as a first-order autoregression. That gives
 * the number of independent values that they are worth. Quick noise can hide a slow drift from that
 * model, so it is fitted again to batches twice as long, and so on, and the worst result stands.
 */
#include "compare/series.h"

#include <math.h>

enum { LEAST_BATCHES = 8, LEAST_INDEPENDENT = 2 };

struct fit {
	double variance, n_independent;
};

/*
 * The correlation of neighbours is from von Neumann's ratio of successive differences, which also
 * notices a trend, with Kendall's correction for its bias in a short series.
 */
static struct fit fit_batches(const struct point *batches, size_t count)
{
	double n = (double)count, mean = 0, squares = 0, steps = 0;

	for (size_t i = 0; i < count; i++)
		mean += (point_mean(&batches[i]) - mean) / (double)(i + 1);
	for (size_t i = 0; i < count; i++) {
		squares += pow(point_mean(&batches[i]) - mean, 2);
		steps += i ? pow(point_mean(&batches[i]) - point_mean(&batches[i - 1]), 2) : 0;
	}
	double correlation = squares > 0 ? 1 - steps / (2 * squares) : -1;

	correlation = fmin(fmax(correlation + (1 + 3 * correlation) / n, 0), 1);
	double n_independent = n * (1 - correlation) / (1 + correlation);

	return (struct fit){ squares / n / (fmax(n_independent, LEAST_INDEPENDENT) - 1),
			     n_independent };
}

static size_t merge_pairs(struct point *batches, size_t count)
{
	for (size_t i = 0; i < count / 2; i++) {
		struct point one = batches[2 * i], other = batches[2 * i + 1];

		batches[i] = (struct point){ fmin(one.low, other.low), fmax(one.high, other.high),
					     one.sum + other.sum, one.weight + other.weight };
	}
	return count / 2;
}

/* A sliver of time, such as a run's last sample, is rough, and would pass for noise. */
static size_t gather(struct point *batches, const struct timeline *timeline, size_t series)
{
	double usual = timeline_whole(timeline, series).weight / (double)timeline->n_slots;
	size_t count = 0;

	for (size_t slot = 0; slot < timeline->n_slots; slot++)
		if (timeline_point(timeline, slot, series)->weight > usual / 4)
			batches[count++] = *timeline_point(timeline, slot, series);
	return count;
}

struct estimate series_estimate(const struct timeline *timeline, size_t series)
{
	struct point batches[SERIES_BATCHES], whole = timeline_whole(timeline, series);
	struct estimate estimate = { point_mean(&whole), -1 };
	size_t count = gather(batches, timeline, series);

	if (count < LEAST_BATCHES || fit_batches(batches, count).n_independent < LEAST_INDEPENDENT)
		return (struct estimate){ estimate.mean };
	for (; count >= LEAST_BATCHES; count = merge_pairs(batches, count)) {
		struct fit fit = fit_batches(batches, count);

		if (fit.variance > estimate.variance) {
			estimate.variance = fit.variance;
			estimate.freedom = fmax(fit.n_independent, LEAST_INDEPENDENT) - 1;
		}
	}
	return estimate;
}
