/* Works out means, spreads, and the intervals of means and of ratios. */
#include "trial/statistics.h"

#include "base/alloc.h"

#include <math.h>

/* An outlier lies this far from the median, both in robust standard deviations and as a share. */
#define OUTLIER_DEVIATIONS 5
#define OUTLIER_SHARE 0.05
#define STDDEV_PER_MAD 1.4826 /* of a normal distribution */
enum { LEAST_FOR_OUTLIERS = 5 };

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
	size_t n_outliers = 0;

	for (size_t i = 0; i < count; i++)
		values[i] = fabs(values[i] - median);
	double limit = fmax(OUTLIER_DEVIATIONS * STDDEV_PER_MAD * sort_for_median(values, count),
			    OUTLIER_SHARE * fabs(median));

	for (size_t i = 0; i < count; i++)
		n_outliers += values[i] > limit;
	return n_outliers;
}

/* Welford's updates keep the spread of equal values at exactly 0. */
struct spread spread_of(const double *values, size_t count)
{
	struct spread spread = { 0, NAN, NAN, NAN, NAN, NAN };
	double *known = ALLOC(double, count);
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
	free(known);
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

/* The regularised incomplete beta function, by the continued fraction of DLMF 8.17.22. */
static double incomplete_beta(double x, double a, double b)
{
	double front = exp(a * log(x) + b * log1p(-x) + lgamma(a + b) - lgamma(a) - lgamma(b));
	bool converges = x < (a + 1) / (a + b + 2);
	double p = converges ? a : b, q = converges ? b : a, at = converges ? x : 1 - x;
	double fraction = 1;

	for (int m = 100; m >= 0; m--) {
		double odd = -(p + m) * (p + q + m) * at / ((p + 2 * m) * (p + 2 * m + 1));

		fraction = 1 + odd / fraction;
		if (m)
			fraction =
				1 + m * (q - m) * at / ((p + 2 * m - 1) * (p + 2 * m)) / fraction;
	}
	return converges ? front / p / fraction : 1 - front / p / fraction;
}

double student_t_critical(double freedom, double risk)
{
	double low = 1e-3, high = 1e9;

	while (high - low > 1e-11 * low) {
		double t = sqrt(low * high);

		if (incomplete_beta(freedom / (freedom + square(t)), freedom / 2, 0.5) > risk)
			low = t;
		else
			high = t;
	}
	return high;
}

double estimate_margin(struct estimate estimate, double risk)
{
	if (estimate.freedom < 1)
		return NAN;
	return student_t_critical(estimate.freedom, risk) *
	       sqrt(estimate.variance + square(estimate.shared_error));
}

/* Welch and Satterthwaite's, for other - ratio * reference. */
static double joint_freedom(struct estimate other, struct estimate reference, double ratio)
{
	double share = other.variance / (other.variance + square(ratio) * reference.variance);

	return 1 / (square(share) / other.freedom + square(1 - share) / reference.freedom);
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
	double t = student_t_critical(
		joint_freedom(other, reference, isnan(result.ratio) ? 1 : result.ratio), risk);
	double variance = other.variance + reference.variance +
			  square(other.shared_error - reference.shared_error);

	result.is_significant = fabs(other.mean - reference.mean) > t * sqrt(variance);
	if (!isnan(result.ratio))
		bound(&result, other, reference, t);
	return result;
}
