/* How often the samples of two runs are judged wrongly, in seeded simulations. */
#include "../trial/noise.h"

#include "compare/saved.h"

enum { TRIALS = 1000, POWER = 1 };

/*
 * A drift of 2% with that correlation from one sample to the next, under quick noise. A correlation
 * of 1 is a random walk from the true level, in steps of 0.5%.
 */
struct process {
	int n_samples;
	double correlation, quick_noise;
	double start_up; /* the share by which the first eighth of each run is higher */
};

static void simulate(struct saved *saved, struct process process, double watts, uint64_t *seed)
{
	bool walks = process.correlation == 1;
	double drift = walks ? 0 : noise_normal(seed);
	double fresh = walks ? 0.25 : sqrt(1 - pow(process.correlation, 2));

	saved_add_figure(saved, "pkg_w");
	for (int i = 0; i < process.n_samples; i++) {
		double quick = process.quick_noise ? process.quick_noise * noise_normal(seed) : 0;
		double shape = i < process.n_samples / 8 ? process.start_up : 0;

		drift = process.correlation * drift + fresh * noise_normal(seed);
		saved_add_sample(saved, NULL,
				 (double[]){ 1, watts * (1 + 0.02 * drift + quick + shape) });
	}
	saved_end_run(saved);
}

static struct comparison compare_two(struct process process, double ratio, double allowance,
				     uint64_t *seed)
{
	struct matching matching = { .report.options = &(struct trial_options){ .n_gates = 0 },
				     .drift = allowance };
	struct reason why;

	for (int i = 0; i < 2; i++) {
		struct saved *saved = APPEND(matching.files, matching.n_files);

		*saved = (struct saved){ "log", &matching };
		simulate(saved, process, i ? 100 * ratio : 100, seed);
	}
	assert_int_equal(matching_make(&matching, &why), 0);
	struct comparison result = trial_result(&matching.first, 1, POWER)->comparison;

	matching_free(&matching);
	return result;
}

/* In percent of the trials, as a gate at that limit would. Each has an interval. */
static double share_that_differ(struct process process, double ratio, double limit,
				double allowance)
{
	uint64_t seed = 3;
	int count = 0;

	for (int left = TRIALS; left; left--) {
		struct comparison result = compare_two(process, ratio, allowance, &seed);

		assert_true(result.low < result.ratio && result.ratio < result.high);
		count += result.is_significant && fabs(result.ratio - 1) >= limit;
	}
	return 100.0 * count / TRIALS;
}

static void assert_few_alarms(int n_samples, double correlation, double quick_noise)
{
	double pct = share_that_differ((struct process){ n_samples, correlation, quick_noise }, 1,
				       0, 0.02);

	if (pct > 7)
		fail_msg("%d samples, correlation %g, quick noise %g: %g%% differ", n_samples,
			 correlation, quick_noise, pct);
}

TEST(equal_runs_differ_in_at_most_7_percent_however_correlated)
{
	static const int lengths[] = { 2, 4, 8, 12, 20, 60, 120 };
	static const double correlations[] = { 0, 0.9, 0.99, 1 };

	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		for (size_t j = 0; j < ARRAY_SIZE(correlations); j++) {
			assert_few_alarms(lengths[i], correlations[j], 0);
			assert_few_alarms(lengths[i], correlations[j], 0.02);
		}
	}
	assert_few_alarms(30, 0.95, 0.01);
	assert_few_alarms(300, 0.999, 0);
	assert_few_alarms(300, 0.99, 0.02);
	assert_few_alarms(3, 0, 0.2);
	assert_few_alarms(60, 0, 0.2);
}

/* Such a run looks like plain noise around another level, which is what a true rise looks like. */
TEST(a_drift_larger_than_the_noise_misleads_no_more_often)
{
	static const int lengths[] = { 30, 60, 120 };

	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		assert_few_alarms(lengths[i], 0.99, 0.005);
		assert_few_alarms(lengths[i], 0.99, 0.007);
		assert_few_alarms(lengths[i], 0.99, 0.01);
	}
}

TEST(a_rise_of_10_percent_trips_a_gate_at_3)
{
	static const struct process processes[] = { { 20, 0 },    { 30, 0 },
						    { 60, 0 },    { 60, 0.5 },
						    { 600, 0.9 }, { 64, 0, .start_up = 2 } };

	for (size_t i = 0; i < ARRAY_SIZE(processes); i++)
		assert_in_range(share_that_differ(processes[i], 1.1, 0.03, 0.02), 95, 100);
}

TEST(a_long_run_shows_a_rise_of_1_percent_where_no_drift_is_allowed_for)
{
	assert_in_range(share_that_differ((struct process){ 1000, 0 }, 1.01, 0, 0), 95, 100);
}

TEST(one_sample_gives_a_ratio_but_no_verdict)
{
	uint64_t seed = 4;
	struct comparison result = compare_two((struct process){ 1, 0 }, 2, 0.02, &seed);

	assert_true(!result.is_judged && fabs(result.ratio - 2) < 0.2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(equal_runs_differ_in_at_most_7_percent_however_correlated),
		cmocka_unit_test(a_drift_larger_than_the_noise_misleads_no_more_often),
		cmocka_unit_test(a_rise_of_10_percent_trips_a_gate_at_3),
		cmocka_unit_test(
			a_long_run_shows_a_rise_of_1_percent_where_no_drift_is_allowed_for),
		cmocka_unit_test(one_sample_gives_a_ratio_but_no_verdict),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
