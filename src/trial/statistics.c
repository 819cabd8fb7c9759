/* Works out means, spreads, and the intervals of means and of ratios. */
#include "trial/statistics.h"

#include "base/alloc.h"

#include <math.h>
#include <sys/param.h>

/* An outlier lies this far from the median, both in robust standard deviations and as a share. */
#define OUTLIER_DEVIATIONS 5
#define OUTLIER_SHARE 0.05
#define STDDEV_PER_MAD 1.4826 /* of a normal distribution */
enum { LEAST_FOR_OUTLIERS = 5 };

/*
 * A slow drift hides in a short run: it shows only as a little scatter. So the margin of two runs
 * is multiplied by this, over the cube root of their samples. It stops at what two levels would
 * need that each have the drift as their standard deviation.
 */
#define HIDDEN_DRIFT 48
#define MOST_HIDDEN_DRIFTS 2.83

#define NORMAL_QUANTILE 1.959964 /* at RISK */

static double square(double value)
{
	return value * value;
}

static int by_value(const void *one, const void *other)
{
	double a = *(const double *)one, b = *(const double *)other;

	return (a > b) - (a < b);
}

static double sort_for_median(double *values, size_t count)
{
	qsort(values, count, sizeof(*values), by_value);
	return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

/* Overwrites the values. */
static size_t count_outliers(double *values, size_t count, double median)
{
	for (size_t i = 0; i < count; i++)
		values[i] = fabs(values[i] - median);
	double limit = fmax(OUTLIER_DEVIATIONS * STDDEV_PER_MAD * sort_for_median(values, count),
			    OUTLIER_SHARE * fabs(median));

	return COUNT_IF(values, count, *it > limit);
}

/* Welford's updates keep the spread of equal values at exactly 0. */
struct spread spread_of(const double *values, size_t count)
{
	struct spread spread = { 0, NAN, NAN, NAN, NAN, NAN };
	double *known FREED = ALLOC(double, count);
	double mean = 0, squares = 0;

	for (size_t i = 0; i < count; i++) {
		if (isnan(values[i]))
			continue;
		double departure = values[i] - mean;

		known[spread.count++] = values[i];
		mean += departure / (double)spread.count;
		squares += departure * (values[i] - mean);
	}
	if (spread.count) {
		spread.mean = mean;
		spread.median = sort_for_median(known, spread.count);
		spread.min = known[0];
		spread.max = known[spread.count - 1];
	}
	if (spread.count > 1)
		spread.stddev = sqrt(squares / (double)(spread.count - 1));
	if (spread.count >= LEAST_FOR_OUTLIERS)
		spread.n_outliers = count_outliers(known, spread.count, spread.median);
	return spread;
}

/* Values that are all alike were all rounded alike, so their mean is no better than any one. */
struct estimate estimate_of(const struct spread *spread, double step)
{
	double count = (double)spread->count;

	return (struct estimate){ .mean = spread->mean,
				  .variance = spread->stddev == 0 ? square(step) / 12
								  : square(spread->stddev) / count,
				  .freedom = count - 1 };
}

/* The continued fraction of DLMF 8.17.22, by which an incomplete beta function is divided. */
static double beta_fraction(double x, double p, double q)
{
	double fraction = 1;

	for (int m = (int)fmin(12 + p + q, 100); m >= 0; m--) {
		fraction =
			1 - (p + m) * (p + q + m) * x / ((p + 2 * m) * (p + 2 * m + 1) * fraction);
		if (m)
			fraction = 1 + m * (q - m) * x / ((p + 2 * m - 1) * (p + 2 * m) * fraction);
	}
	return p * fraction;
}

/* By Newton's method on the logarithms of t and its tail, whose curve bends only one way. */
double student_t_critical(double freedom, double risk)
{
	double a = freedom / 2, scale = lgamma(a + 0.5) - lgamma(a) - lgamma(0.5);
	double t = sqrt(-2 * log(risk)), step = 1;

	for (int left = 50; left && fabs(step) > 1e-6; left--) {
		double rest = square(t) / (freedom + square(t)),
		       x = freedom / (freedom + square(t));
		double density = exp(a * log(x) + scale) * sqrt(rest); /* times t */
		double tail = x < (a + 1) / (a + 2.5) ? density / beta_fraction(x, a, 0.5)
						      : 1 - density / beta_fraction(rest, 0.5, a);

		step = log(tail / risk) * tail / (2 * density);
		t *= exp(step);
	}
	return t;
}

/*
 * The standard error of the difference between two courses, in which the shape that both runs
 * share cancels out. Slices that resemble their neighbours count as fewer: their correlation is
 * from von Neumann's ratio, with Kendall's correction for its bias in a short series.
 */
static double course_error(const struct course *one, const struct course *other)
{
	double squares = 0, steps = 0, last = 0;

	for (int i = 0; i < N_SLICES; i++) {
		double gap = (double)(one->slices[i] - other->slices[i]) / COURSE_UNIT;

		squares += square(gap);
		steps += i ? square(gap - last) : 0;
		last = gap;
	}
	double seen = squares > 0 ? 1 - steps / (2 * squares) : 0;
	double correlation = fmax(seen + (1 + 3 * seen) / N_SLICES, 0);
	double n_independent = fmax(N_SLICES * (1 - correlation) / (1 + correlation), 1);

	return sqrt(squares / (N_SLICES - 1) / n_independent);
}

/* What the scatter of runs does not show, as the logarithm of a ratio. */
static double unseen_margin(const struct estimate *one, const struct estimate *other, double risk)
{
	size_t n_samples =
		MIN(one->n_samples - 1, other->n_samples - 1) + 1; /* 0 only if both are */
	double drift = fmax(one->drift, other->drift);

	if (drift > 0 && risk != RISK)
		drift *= student_t_critical(1e4, risk) / NORMAL_QUANTILE;
	if (!n_samples)
		return drift;
	double margin = student_t_critical((double)MIN(n_samples, N_SLICES) - 1, risk) *
			course_error(&one->course, &other->course);
	double hidden =
		fmin(margin * HIDDEN_DRIFT / cbrt((double)n_samples), MOST_HIDDEN_DRIFTS * drift);

	return fmax(hypot(margin, drift), hidden) +
	       (double)(one->course.unknown + other->course.unknown) / COURSE_UNIT;
}

double estimate_margin(struct estimate estimate, double risk)
{
	if (estimate.freedom < 1)
		return NAN;
	estimate.drift = 0;
	return hypot(student_t_critical(estimate.freedom, risk) *
			     sqrt(estimate.variance + square(estimate.shared_error)),
		     estimate.mean * unseen_margin(&estimate, &(struct estimate){ 0 }, risk));
}

/*
 * The bounds are the r at which (other - r * reference)^2 is t^2 times its variance. Solving for
 * their distance from the ratio keeps the digits of a narrow interval.
 */
static void bound(struct comparison *result, struct estimate other, struct estimate reference,
		  double t)
{
	double ratio = result->ratio;
	double shared = other.shared_error - ratio * reference.shared_error;
	double a = square(reference.mean / t) - reference.variance - square(reference.shared_error);
	double b = ratio * reference.variance - shared * reference.shared_error;
	double c = other.variance + square(ratio) * reference.variance + square(shared);

	if (a <= 0)
		return;
	result->low = fmax(ratio + (b - sqrt(square(b) + a * c)) / a, 0);
	result->high = ratio + (b + sqrt(square(b) + a * c)) / a;
}

struct comparison compare(struct estimate other, struct estimate reference, double risk)
{
	bool has_ratio = reference.mean > 0 && other.mean >= 0;
	struct comparison result = { has_ratio ? other.mean / reference.mean : NAN, NAN, NAN,
				     other.freedom >= 1 && reference.freedom >= 1 };

	if (!result.is_judged)
		return result;
	/* Welch and Satterthwaite's degrees of freedom, for other - ratio * reference. */
	double share = other.variance /
		       (other.variance + square(has_ratio ? result.ratio : 1) * reference.variance);
	double t = student_t_critical(
		1 / (square(share) / other.freedom + square(1 - share) / reference.freedom), risk);
	double variance = other.variance + reference.variance +
			  square(other.shared_error - reference.shared_error);
	double unseen = unseen_margin(&other, &reference, risk);

	result.is_significant =
		fabs(other.mean - reference.mean) >
		hypot(t * sqrt(variance), unseen * fmin(other.mean, reference.mean));
	if (!isnan(result.ratio))
		bound(&result, other, reference, t);
	if (unseen > 0 && result.high > 0 && result.ratio > 0) {
		result.low = result.ratio / exp(hypot(log(result.ratio / result.low), unseen));
		result.high = result.ratio * exp(hypot(log(result.high / result.ratio), unseen));
		result.is_significant = result.low > 1 || result.high < 1;
	}
	return result;
}
