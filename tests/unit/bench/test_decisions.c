/* How often --precision and the gate are wrong, in seeded simulations, and a sweep's front. */
#include "../trial/noise.h"

#include "bench/benchmark.h"

enum { TRIALS = 1000, ENERGY = 1 };

static void begin(struct trial *trial, size_t n_candidates)
{
	*trial = (struct trial){ 0 };
	*APPEND(trial->figures, trial->n_figures) = figure_named("elapsed_s");
	*APPEND(trial->figures, trial->n_figures) = figure_named("pkg_j");
	while (n_candidates--)
		trial_add_candidate(trial, "", NULL);
}

static void add_run(struct trial *trial, size_t candidate, double seconds, double joules)
{
	trial_add_value(trial, candidate, TIME_FIGURE, seconds);
	trial_add_value(trial, candidate, ENERGY, joules);
}

struct workload {
	double rise, noise;
	bool is_skewed;
};

static void run_to(struct trial *trial, uint64_t n_rounds, struct workload workload, uint64_t *seed)
{
	for (size_t i = 0; i < trial->n_candidates; i++) {
		while (trial_result(trial, i, ENERGY)->n_values < n_rounds) {
			double error = workload.is_skewed ? -log(noise_uniform(seed)) - 1
							  : noise_normal(seed);
			double joules = (i ? 1 + workload.rise : 1) * (1 + workload.noise * error);

			add_run(trial, i, 1, 100 * joules);
		}
	}
	trial_conclude(trial, 1);
}

TEST(precision_is_reached_and_keeps_false_alarms_under_7_percent)
{
	static const struct workload workloads[] = { { 0, 0.011 }, { 0, 0.02 }, { 0, 0.02, true } };
	uint64_t seed = 1;

	for (size_t i = 0; i < ARRAY_SIZE(workloads); i++) {
		int n_alarms = 0;

		for (int left = TRIALS; left; left--) {
			uint64_t n_done = 0, n_rounds = LEAST_DEFAULT_ROUNDS;
			struct trial trial;

			for (begin(&trial, 2); n_done < n_rounds;
			     n_rounds = schedule_rounds_for(&trial, 0.01, n_done))
				run_to(&trial, n_done = n_rounds, workloads[i], &seed);
			struct comparison found = trial_result(&trial, 1, ENERGY)->comparison;

			assert_true(found.high - found.low <= 0.02 * found.ratio);
			n_alarms += found.is_significant;
			trial_free(&trial);
		}
		print_message("false alarms: %d in %d\n", n_alarms, TRIALS);
		assert_in_range(n_alarms, 0.03 * TRIALS, 0.07 * TRIALS);
	}
}

static int count_outcomes(enum gate_outcome outcome, double rise)
{
	uint64_t seed = 2;
	struct gate gate;
	int count = 0;

	assert_true(gate_parse(&gate, "pkg_j>+3%"));
	for (int left = TRIALS; left; left--) {
		struct trial trial;

		begin(&trial, 2);
		run_to(&trial, LEAST_DEFAULT_ROUNDS, (struct workload){ rise, 0.02 }, &seed);
		count += gate_judge(&gate, &trial, 1) == outcome;
		trial_free(&trial);
	}
	print_message("outcome %d at a rise of %g: %d in %d\n", outcome, rise, count, TRIALS);
	return count;
}

TEST(a_rise_of_10_percent_trips_a_gate_of_3_and_equal_work_does_not)
{
	assert_in_range(count_outcomes(GATE_FAILED, 0.10), 0.95 * TRIALS, TRIALS);
	assert_in_range(count_outcomes(GATE_FAILED, 0), 0, 0.01 * TRIALS);
	assert_in_range(count_outcomes(GATE_PASSED, 0), 0.8 * TRIALS, TRIALS);
	assert_in_range(count_outcomes(GATE_PASSED, 0.03), 0, 0.05 * TRIALS);
}

TEST(a_rule_needs_a_figure_a_direction_and_a_percentage_that_agree)
{
	static const char *const bad[] = { "",          "pkg_j",    ">3%",       "pkg_j>3",
					   "pkg_j>-3%", "pkg_j<3%", "pkg_j>3%x", "pkg_j<-100%" };
	struct gate gate;

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_false(gate_parse(&gate, bad[i]));
	assert_true(gate_parse(&gate, " Work/J <= -2.5 % "));
	assert_string_equal(gate.word, "Work/J");
	assert_true(gate.percent == 2.5 && gate.direction == -1);
}

TEST(the_front_holds_the_settings_that_no_other_beats_in_both)
{
	static const double runs[][2] = { { 4, 10 }, { 2, 12 }, { 3, 13 }, { 1, 20 }, { 1, 21 } };
	struct trial trial;

	begin(&trial, ARRAY_SIZE(runs));
	trial.parameters = (struct names){ (char *[]){ (char *)"threads" }, 1 };
	for (size_t i = 0; i < ARRAY_SIZE(runs); i++)
		add_run(&trial, i, runs[i][0], runs[i][1]);
	trial_conclude(&trial, 1);
	for (size_t i = 0; i < ARRAY_SIZE(runs); i++)
		assert_int_equal(trial.candidates[i].is_on_front, i != 2 && i != 4);
	trial_free(&trial);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(precision_is_reached_and_keeps_false_alarms_under_7_percent),
		cmocka_unit_test(a_rise_of_10_percent_trips_a_gate_of_3_and_equal_work_does_not),
		cmocka_unit_test(a_rule_needs_a_figure_a_direction_and_a_percentage_that_agree),
		cmocka_unit_test(the_front_holds_the_settings_that_no_other_beats_in_both),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
