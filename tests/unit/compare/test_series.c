/* How often the samples of two runs are judged wrongly, in seeded simulations. */
#include "../trial/noise.h"

#include "base/units.h"
#include "compare/series.h"

enum { TRIALS = 500 };

/* A drift of 2% with that correlation from one sample to the next, under quick noise. */
struct process {
	int n_samples;
	double correlation, quick_noise;
};

static struct estimate simulate(struct process process, double watts, uint64_t *seed)
{
	double drift = noise_normal(seed), fresh = sqrt(1 - pow(process.correlation, 2));
	struct timeline batches;

	timeline_init(&batches, 1, SERIES_BATCHES);
	for (int64_t i = 1; i <= process.n_samples; i++) {
		double quick = process.quick_noise ? process.quick_noise * noise_normal(seed) : 0;

		drift = process.correlation * drift + fresh * noise_normal(seed);
		timeline_advance(&batches, &(struct interval){ .end_ns = i * NS_PER_S,
							       .length_ns = NS_PER_S });
		timeline_add(&batches, 0,
			     (struct cell){ { watts * (1 + 0.02 * drift + quick) }, CELL_VALUE },
			     1);
	}
	struct estimate estimate = series_estimate(&batches, 0);

	timeline_free(&batches);
	return estimate;
}

static int count_significant(struct process process, double ratio)
{
	uint64_t seed = 3;
	int count = 0;

	for (int left = TRIALS; left; left--) {
		struct estimate first = simulate(process, 100, &seed);

		count += compare(simulate(process, 100 * ratio, &seed), first, 0.05).is_significant;
	}
	print_message("%d samples, correlation %g, ratio %g: %d in %d differ\n", process.n_samples,
		      process.correlation, ratio, count, TRIALS);
	return count;
}

TEST(equal_runs_differ_in_at_most_7_percent_however_correlated)
{
	static const struct process processes[] = {
		{ 20, 0 },    { 20, 0.9 },   { 60, 0.8 },    { 60, 0.99 },
		{ 300, 0.9 }, { 300, 0.99 }, { 300, 0.999 }, { 300, 0.99, 0.02 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(processes); i++)
		assert_in_range(count_significant(processes[i], 1), 0, 0.07 * TRIALS);
}

TEST(a_rise_of_10_percent_is_found)
{
	assert_in_range(count_significant((struct process){ 60, 0 }, 1.1), 0.95 * TRIALS, TRIALS);
	assert_in_range(count_significant((struct process){ 600, 0.9 }, 1.1), 0.95 * TRIALS,
			TRIALS);
}

TEST(a_few_samples_give_a_mean_but_no_verdict)
{
	uint64_t seed = 4;
	struct estimate estimate = simulate((struct process){ 7, 0 }, 100, &seed);

	assert_true(estimate.freedom == 0 && fabs(estimate.mean - 100) < 5);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(equal_runs_differ_in_at_most_7_percent_however_correlated),
		cmocka_unit_test(a_rise_of_10_percent_is_found),
		cmocka_unit_test(a_few_samples_give_a_mean_but_no_verdict),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
