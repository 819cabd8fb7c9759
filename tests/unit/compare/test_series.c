/* How often the samples of two runs are judged wrongly, in seeded simulations. */
#include "../trial/noise.h"

#include "base/units.h"
#include "compare/saved.h"

enum { TRIALS = 300 };

/*
 * A drift of 2% with that correlation from one sample to the next, under quick noise. A correlation
 * of 1 is a random walk from the true level, in steps of 0.5%.
 */
struct process {
	int n_samples;
	double correlation, quick_noise;
};

static struct estimate simulate(struct process process, double watts, uint64_t *seed)
{
	bool walks = process.correlation == 1;
	double drift = walks ? 0 : noise_normal(seed);
	double fresh = walks ? 0.25 : sqrt(1 - pow(process.correlation, 2));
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

/* In percent of the trials, as a gate at that limit would. */
static double share_that_differ(struct process process, double ratio, double limit, int n_trials)
{
	uint64_t seed = 3;
	int count = 0;

	for (int left = n_trials; left; left--) {
		struct estimate first = simulate(process, 100, &seed);
		struct comparison result =
			compare(simulate(process, 100 * ratio, &seed), first, 0.05);

		count += result.is_significant && fabs(result.ratio - 1) >= limit;
	}
	return 100.0 * count / n_trials;
}

static void assert_few_alarms(int n_samples, double correlation, double quick_noise,
			      double most_pct, int n_trials)
{
	double pct = share_that_differ((struct process){ n_samples, correlation, quick_noise }, 1,
				       0, n_trials);

	if (pct > most_pct)
		fail_msg("%d samples, correlation %g, quick noise %g: %g%% differ", n_samples,
			 correlation, quick_noise, pct);
}

TEST(equal_runs_differ_in_at_most_7_percent_however_correlated)
{
	static const int lengths[] = { 8, 12, 20, 60, 120 };
	static const double correlations[] = { 0, 0.9, 0.99, 1 };

	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		for (size_t j = 0; j < ARRAY_SIZE(correlations); j++) {
			assert_few_alarms(lengths[i], correlations[j], 0, 7, TRIALS);
			assert_few_alarms(lengths[i], correlations[j], 0.02, 7, TRIALS);
		}
	}
	assert_few_alarms(30, 0.95, 0.01, 7, TRIALS);
	assert_few_alarms(300, 0.999, 0, 7, TRIALS);
	assert_few_alarms(300, 0.99, 0.02, 7, TRIALS);
}

/* Such a run looks like plain noise around another level, which is what a true rise looks like. */
TEST(a_drift_larger_than_the_noise_misleads_as_seldom_as_the_manual_says)
{
	assert_few_alarms(30, 0.99, 0.005, 20, 5 * TRIALS);
	assert_few_alarms(30, 0.99, 0.01, 20, 5 * TRIALS);
	assert_few_alarms(120, 0.99, 0.005, 7, 5 * TRIALS);
	assert_few_alarms(120, 0.99, 0.01, 7, 5 * TRIALS);
}

TEST(a_rise_of_10_percent_trips_a_gate_at_3)
{
	static const struct process processes[] = {
		{ 20, 0 }, { 30, 0 }, { 60, 0 }, { 60, 0.5 }, { 600, 0.9 }
	};

	for (size_t i = 0; i < ARRAY_SIZE(processes); i++)
		assert_in_range(share_that_differ(processes[i], 1.1, 0.03, TRIALS), 95, 100);
}

TEST(a_long_run_shows_a_rise_of_1_percent)
{
	assert_in_range(share_that_differ((struct process){ 1000, 0 }, 1.01, 0, TRIALS), 95, 100);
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
		cmocka_unit_test(
			a_drift_larger_than_the_noise_misleads_as_seldom_as_the_manual_says),
		cmocka_unit_test(a_rise_of_10_percent_trips_a_gate_at_3),
		cmocka_unit_test(a_long_run_shows_a_rise_of_1_percent),
		cmocka_unit_test(a_few_samples_give_a_mean_but_no_verdict),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
