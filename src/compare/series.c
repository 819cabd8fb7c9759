/*
 * Estimates how well the mean of one run's samples is known, given that each resembles the last.
 *
 * The samples come in batches, whose means are taken as a first-order autoregression. That gives
 * the number of independent values that they are worth. Quick noise can hide a slow drift from that
 * model, so it is fitted again to batches twice as long, and so on, and the worst result stands.
 * A short run has no batches long enough to show such a drift, so it is presumed to have one.
 */
#include "compare/saved.h"

#include <math.h>

enum { LEAST_BATCHES = 8, LEAST_INDEPENDENT = 2 };

/*
 * The presumed drift has this many times the variance of the batches, which is the most that lets
 * 20 samples with 2% of noise show a rise of 10%. It fades in runs of more than SHORT_RUN samples.
 */
#define HIDDEN_DRIFT 1.5
enum { SHORT_RUN = 128 };

struct fit {
	double count, squares, correlation;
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

	return (struct fit){ n, squares, correlation + (1 + 3 * correlation) / n };
}

/* If the correlation is that many standard errors higher than it seems. */
static double count_independent(struct fit fit, double n_errors)
{
	double correlation = fmin(fmax(fit.correlation + n_errors / sqrt(fit.count), 0), 1);

	return fit.count * (1 - correlation) / (1 + correlation);
}

static struct estimate estimate_by(struct fit fit, double mean)
{
	double freedom = fmax(count_independent(fit, 0), LEAST_INDEPENDENT) - 1;

	return (struct estimate){ mean, fit.squares / fit.count / freedom, freedom };
}

static struct estimate presume_drift(struct fit fit, double mean, double n_samples)
{
	struct estimate estimate = estimate_by(fit, mean);

	estimate.variance = HIDDEN_DRIFT * fit.squares / (fit.count - 1) *
			    pow(fmin(SHORT_RUN / n_samples, 1), 2);
	return estimate;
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

static struct estimate fit_all_lengths(struct point *batches, size_t count, double mean)
{
	struct estimate worst = { mean, -1 };

	for (; count >= LEAST_BATCHES; count = merge_pairs(batches, count)) {
		struct estimate estimate = estimate_by(fit_batches(batches, count), mean);

		if (estimate.variance > worst.variance)
			worst = estimate;
	}
	return worst;
}

struct estimate series_estimate(const struct timeline *timeline, size_t series)
{
	struct point batches[SERIES_BATCHES], whole = timeline_whole(timeline, series);
	size_t count = gather(batches, timeline, series);
	double mean = point_mean(&whole);

	if (count < LEAST_BATCHES)
		return (struct estimate){ mean };
	struct fit fit = fit_batches(batches, count);

	if (count_independent(fit, 1) < LEAST_INDEPENDENT)
		return (struct estimate){ mean };
	struct estimate presumed =
		presume_drift(fit, mean, fit.count * (double)timeline->samples_per_slot);
	struct estimate seen = fit_all_lengths(batches, count, mean);

	return estimate_margin(presumed, RISK) > estimate_margin(seen, RISK) ? presumed : seen;
}
