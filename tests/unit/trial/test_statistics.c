/* Fixed samples are checked against SciPy 1.10; error rates against seeded simulations. */
#include "base/alloc.h"
#include "trial/statistics.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>

#include <cmocka.h>

#define SPREAD(...)                                \
	spread_of((const double[]){ __VA_ARGS__ }, \
		  sizeof((double[]){ __VA_ARGS__ }) / sizeof(double))
#define ESTIMATE(...) estimate_from(SPREAD(__VA_ARGS__))
#define REFERENCE 10.2, 9.8, 10.5, 10.1, 9.9, 10.4

enum { TRIALS = 1500, MOST_RUNS = 30 };

static struct estimate estimate_from(struct spread spread)
{
	return estimate_of(&spread, 1e-6);
}

static void assert_close(double found, double expected)
{
	if (!(fabs(found - expected) <= 1e-8 * fabs(expected)))
		fail_msg("expected %.12g, found %.12g", expected, found);
}

/* scipy.stats.t.isf(risk / 2, freedom) */
static void critical_values_are_scipys(void **state)
{
	static const double cases[][3] = {
		{ 1, 0.05, 12.706204736432102 },       { 2, 0.05, 4.3026527299112765 },
		{ 3.7, 0.05, 2.867520707191209 },      { 9, 0.05, 2.262157162740992 },
		{ 18, 0.05, 2.10092204024096 },        { 998, 0.05, 1.962343846216334 },
		{ 1e5, 0.05, 1.9599877075346097 },     { 9, 0.01, 3.24983554401537 },
		{ 1, 0.05 / 255, 3246.7607364082364 },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_close(student_t_critical(cases[i][0], cases[i][1]), cases[i][2]);
}

static void a_spread_leaves_out_missing_values(void **state)
{
	struct spread spread = SPREAD(NAN, REFERENCE, NAN);

	(void)state;
	assert_int_equal(spread.count, 6);
	assert_close(spread.mean, 10.15);
	assert_close(spread.stddev, 0.27386127875258287);
	assert_close(spread.median, 10.15);
	assert_close(spread.min, 9.8);
	assert_close(spread.max, 10.5);
	assert_true(isnan(SPREAD(NAN).mean));
	assert_true(isnan(SPREAD(3).stddev));
}

static void a_large_mean_does_not_swamp_the_spread(void **state)
{
	(void)state;
	assert_close(SPREAD(1e12 + 1, 1e12 + 2, 1e12 + 3).stddev, 1);
}

/* The bounds are the r at which ttest_ind(other, r * reference, equal_var=False) is critical. */
static void intervals_are_scipys(void **state)
{
	struct comparison more =
		compare(ESTIMATE(11.9, 12.6, 11.2, 13.0, 12.2), ESTIMATE(REFERENCE), 0.05);
	struct comparison alike = compare(ESTIMATE(10, 10.6, 10.3, 9.9), ESTIMATE(REFERENCE), 0.05);

	(void)state;
	assert_close(more.ratio, 1.2);
	assert_close(more.low, 1.1182792729327402);
	assert_close(more.high, 1.2835429305437815);
	assert_true(more.is_significant);
	assert_close(alike.low, 0.9586728394610915);
	assert_close(alike.high, 1.052653471789934);
	assert_false(alike.is_significant);
}

static void one_run_gives_a_ratio_but_no_verdict(void **state)
{
	struct comparison result = compare(ESTIMATE(20.3), ESTIMATE(REFERENCE), 0.05);

	(void)state;
	assert_close(result.ratio, 2);
	assert_true(isnan(result.low));
	assert_false(result.is_judged || result.is_significant);
	assert_false(compare(ESTIMATE(REFERENCE), ESTIMATE(NAN), 0.05).is_judged);
}

static void values_without_spread_differ_only_by_more_than_their_step(void **state)
{
	struct spread cool = SPREAD(60, 60, 60), warm = SPREAD(61, 61, 61);
	struct comparison twice = compare(ESTIMATE(0.2, 0.2, 0.2), ESTIMATE(0.1, 0.1, 0.1), 0.05);

	(void)state;
	assert_true(twice.is_significant && twice.low < 2 && twice.high > 2);
	assert_true(twice.high - twice.low < 1e-4);
	assert_false(compare(ESTIMATE(0.1, 0.1), ESTIMATE(0.1, 0.1, 0.1), 0.05).is_significant);
	assert_false(compare(estimate_of(&warm, 1), estimate_of(&cool, 1), 0.05).is_significant);
}

static void a_reference_near_zero_gives_a_verdict_but_no_interval(void **state)
{
	struct comparison near = compare(ESTIMATE(9, 10, 11), ESTIMATE(-0.1, 0.2, 0.05), 0.05);
	struct comparison zero = compare(ESTIMATE(9, 10, 11), ESTIMATE(0, 0, 0), 0.05);

	(void)state;
	assert_true(near.is_significant && isnan(near.low) && isnan(near.high));
	assert_true(zero.is_significant && isnan(zero.ratio));
	assert_false(compare(ESTIMATE(0, 0), ESTIMATE(0, 0), 0.05).is_significant);
}

/* With the error e in both, the ratio is (20 + e) / (10 + e), and e may be t either way. */
static void a_shared_error_widens_the_ratio_but_not_the_difference(void **state)
{
	const double t = 2.262157162740992;
	struct comparison result = compare((struct estimate){ 20, 1e-20, 9, 1 },
					   (struct estimate){ 10, 0, 9, 1 }, 0.05);

	(void)state;
	assert_close(result.low, (20 + t) / (10 + t));
	assert_close(result.high, (20 - t) / (10 - t));
	assert_true(compare((struct estimate){ 10.1, 1e-6, 9, 1 },
			    (struct estimate){ 10, 1e-6, 9, 1 }, 0.05)
			    .is_significant);
}

static void outliers_are_far_off_both_ways_of_looking(void **state)
{
	(void)state;
	assert_int_equal(SPREAD(REFERENCE).n_outliers, 0);
	assert_int_equal(SPREAD(REFERENCE, 15, 5).n_outliers, 2);
	assert_int_equal(SPREAD(10, 10, 10, 10, 10.1).n_outliers, 0);
	assert_int_equal(SPREAD(10, 10, 10, 10, 12).n_outliers, 1);
	assert_int_equal(SPREAD(10, 10, 20).n_outliers, 0);
}

typedef double noise_fn(unsigned short seed[3]);

static double normal(unsigned short seed[3])
{
	double radius = sqrt(-2 * log(1 - erand48(seed)));

	return 1 + 0.05 * radius * cos(2 * M_PI * erand48(seed));
}

static double skewed(unsigned short seed[3])
{
	return 1 - 0.2 * log(1 - erand48(seed));
}

static double disturbed(unsigned short seed[3])
{
	double value = normal(seed);

	return erand48(seed) < 0.05 ? 2 * value : value;
}

static struct estimate simulate(noise_fn *noise, double scale, size_t runs, unsigned short seed[3])
{
	double values[MOST_RUNS];

	for (size_t i = 0; i < runs; i++)
		values[i] = scale * noise(seed);
	return estimate_from(spread_of(values, runs));
}

struct rates {
	double significant, missed;
};

static struct rates rates_of(noise_fn *noise, double true_ratio, size_t runs)
{
	unsigned short seed[3] = { 1, 2, (unsigned short)runs };
	struct rates rates = { 0 };

	for (int i = 0; i < TRIALS; i++) {
		struct estimate first = simulate(noise, 1, runs, seed);
		struct comparison result =
			compare(simulate(noise, true_ratio, runs, seed), first, 0.05);

		if (!isnan(result.low))
			assert_int_equal(result.is_significant, result.low > 1 || result.high < 1);
		rates.significant += result.is_significant / (double)TRIALS;
		rates.missed +=
			(result.low > true_ratio || result.high < true_ratio) / (double)TRIALS;
	}
	return rates;
}

static void at_most_7_percent_of_equal_commands_differ(void **state)
{
	static noise_fn *const noises[] = { normal, skewed, disturbed };
	static const size_t runs[] = { 2, 3, 10, MOST_RUNS };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(noises); i++)
		for (size_t j = 0; j < ARRAY_SIZE(runs); j++)
			assert_in_range(1000 * rates_of(noises[i], 1, runs[j]).significant, 5, 70);
}

static void the_interval_holds_the_true_ratio_95_times_in_100(void **state)
{
	(void)state;
	assert_in_range(1000 * rates_of(normal, 3, 10).missed, 30, 70);
	assert_in_range(1000 * rates_of(skewed, 0.1, 10).missed, 30, 70);
}

static void a_true_difference_is_found(void **state)
{
	(void)state;
	assert_true(rates_of(normal, 1.1, 10).significant > 0.95);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(critical_values_are_scipys),
		cmocka_unit_test(a_spread_leaves_out_missing_values),
		cmocka_unit_test(a_large_mean_does_not_swamp_the_spread),
		cmocka_unit_test(intervals_are_scipys),
		cmocka_unit_test(one_run_gives_a_ratio_but_no_verdict),
		cmocka_unit_test(values_without_spread_differ_only_by_more_than_their_step),
		cmocka_unit_test(a_reference_near_zero_gives_a_verdict_but_no_interval),
		cmocka_unit_test(a_shared_error_widens_the_ratio_but_not_the_difference),
		cmocka_unit_test(outliers_are_far_off_both_ways_of_looking),
		cmocka_unit_test(at_most_7_percent_of_equal_commands_differ),
		cmocka_unit_test(the_interval_holds_the_true_ratio_95_times_in_100),
		cmocka_unit_test(a_true_difference_is_found),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
