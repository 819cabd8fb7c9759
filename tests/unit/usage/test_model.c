/* The split of energy, and learning the idle power. Expected values come from the made-up model. */
#include "check.h"
#include "usage/idle.h"
#include "usage/usage.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define assert_near(value, expected, margin)                                                       \
	do {                                                                                       \
		if (!(fabs((value) - (expected)) <= (margin)))                                     \
			fail_msg("%s is %g, not %g", #value, (double)(value), (double)(expected)); \
	} while (0)

static void run(struct usage *usage, const char *name, int package, double work)
{
	struct usage_row *row = usage_row(usage, USAGE_PROCESS, 0, name);

	row->cpu_s += work;
	row->shares[package].work += work;
	usage->domains[package].work += work;
}

static void end_second(struct usage *usage, double first_j, double second_j)
{
	usage->watched_s = 1;
	usage->domains[0].joules = first_j;
	usage->domains[1].joules = second_j;
	usage->measured_s = 1;
	usage_share_out(usage);
}

static const struct ranked *find(const struct ranking *ranking, const char *name)
{
	for (size_t i = 0; i < ranking->count; i++)
		if (strcmp(ranking->rows[i].name, name) == 0)
			return &ranking->rows[i];
	fail_msg("there is no row %s", name);
	return &ranking->total;
}

static double sum_of(const struct ranking *ranking)
{
	double joules = 0;

	for (size_t i = 0; i < ranking->count; i++)
		joules += isnan(ranking->rows[i].joules) ? 0 : ranking->rows[i].joules;
	return joules;
}

struct scene {
	struct usage usage, sum;
	struct ranking ranking;
};

static int set_up(void **state)
{
	struct scene *scene = *state = test_calloc(1, sizeof(*scene));

	usage_init(&scene->usage, 2, 0);
	usage_init(&scene->sum, 2, 0);
	return 0;
}

static int tear_down(void **state)
{
	struct scene *scene = *state;

	usage_free(&scene->usage);
	usage_free(&scene->sum);
	ranking_free(&scene->ranking);
	test_free(scene);
	return 0;
}

#define SCENE_TEST(name)                            \
	static void name##_in(struct scene *scene); \
	TEST(name)                                  \
	{                                           \
		name##_in(*state);                  \
	}                                           \
	static void name##_in(struct scene *scene)

static double watts_of(struct scene *scene, const struct usage *usage, const char *name)
{
	ranking_make(&scene->ranking, usage, RANK_BY_POWER, SIZE_MAX);
	return find(&scene->ranking, name)->watts;
}

SCENE_TEST(each_package_is_split_apart)
{
	struct usage *usage = &scene->usage;

	usage_give_idle(usage, (double[]){ 80, 140 }, 2);
	run(usage, "a", 0, 3);
	run(usage, "b", 0, 1);
	run(usage, "b", 1, 1);
	end_second(usage, 100, 170);
	assert_near(watts_of(scene, usage, "a"), 15, 1e-9);
	assert_near(watts_of(scene, usage, "b"), 35, 1e-9);
	assert_near(watts_of(scene, usage, "(idle machine)"), 220, 1e-9);
	assert_int_equal(scene->ranking.idle, IDLE_GIVEN);
	assert_string_equal(scene->ranking.rows[1].name, "b");
}

SCENE_TEST(one_idle_figure_does_not_hand_the_sockets_difference_to_a_process)
{
	struct usage *usage = &scene->usage;

	usage_give_idle(usage, (double[]){ 220 }, 1);
	run(usage, "a", 0, 1);
	run(usage, "b", 1, 2);
	end_second(usage, 80 + 10, 140 + 20);
	assert_near(watts_of(scene, usage, "a"), 10, 1e-9);
	assert_near(watts_of(scene, usage, "b"), 20, 1e-9);
}

SCENE_TEST(one_small_idle_figure_leaves_no_more_than_itself_unbilled)
{
	for (int idle_w = 0; idle_w <= 20; idle_w += 20) {
		usage_clear(&scene->usage);
		usage_give_idle(&scene->usage, (double[]){ idle_w }, 1);
		run(&scene->usage, "a", 0, 1);
		run(&scene->usage, "b", 1, 3);
		end_second(&scene->usage, 100, 100);
		assert_near(watts_of(scene, &scene->usage, "(idle machine)"), idle_w, 1e-9);
		assert_near(watts_of(scene, &scene->usage, "b"), 100, 1e-9);
	}
}

SCENE_TEST(a_package_whose_idle_power_was_dropped_leaves_no_row_with_a_part)
{
	scene->usage.domains[0].idle = scene->usage.domains[1].idle =
		(struct idle_power){ IDLE_MEASURED, 80 };
	for (int second = 0; second < 100; second++) {
		run(&scene->usage, "both", 0, 1);
		run(&scene->usage, second < 70 ? "both" : "later", 1, 1);
		if (second == 70)
			scene->usage.domains[1].idle = (struct idle_power){ 0 };
		end_second(&scene->usage, 100, 100);
		usage_merge(&scene->sum, &scene->usage);
		usage_clear(&scene->usage);
	}
	assert_true(isnan(watts_of(scene, &scene->sum, "both")));
}

SCENE_TEST(time_that_a_package_was_offline_takes_nothing_from_those_who_ran_there)
{
	usage_give_idle(&scene->usage, (double[]){ 80, 140 }, 2);
	run(&scene->usage, "a", 1, 1);
	end_second(&scene->usage, 80, 140 + 30);
	usage_merge(&scene->sum, &scene->usage);
	usage_clear(&scene->usage);
	end_second(&scene->usage, 80, 0);
	usage_merge(&scene->sum, &scene->usage);
	assert_near(watts_of(scene, &scene->sum, "a"), 30.0 / 2, 1e-9);
	assert_near(sum_of(&scene->ranking), 80 + 170 + 80, 1e-9);
}

SCENE_TEST(unknown_idle_power_is_charged_to_no_process)
{
	run(&scene->usage, "a", 0, 1);
	run(&scene->usage, "b", 1, 2);
	end_second(&scene->usage, 200, 50);
	assert_true(isnan(watts_of(scene, &scene->usage, "a")));
	assert_true(isnan(watts_of(scene, &scene->usage, "(idle machine)")));
	assert_near(watts_of(scene, &scene->usage, "(not split)"), 250, 1e-9);
	assert_int_equal(scene->ranking.idle, IDLE_UNKNOWN);
	assert_string_equal(scene->ranking.rows[2].name, "b");
}

SCENE_TEST(a_part_is_not_given_as_the_whole_where_one_package_is_unknown)
{
	scene->usage.domains[0].idle = (struct idle_power){ IDLE_MEASURED, 80 };
	run(&scene->usage, "known", 0, 1);
	run(&scene->usage, "both", 0, 1);
	run(&scene->usage, "both", 1, 1);
	end_second(&scene->usage, 100, 150);
	assert_near(watts_of(scene, &scene->usage, "known"), 10, 1e-9);
	assert_true(isnan(watts_of(scene, &scene->usage, "both")));
	assert_near(watts_of(scene, &scene->usage, "(not split)"), 10 + 150, 1e-9);
}

SCENE_TEST(the_commands_rows_beyond_the_top_stay_the_commands)
{
	usage_give_idle(&scene->usage, (double[]){ 0, 0 }, 2);
	for (int pid = 1; pid <= 3 * MAX_USAGE_ROWS; pid++) {
		struct usage_row *row = usage_row(&scene->usage, USAGE_COMMAND, pid, "cc");

		row->shares[0].work = row->cpu_s = pid == 7 ? 3 * MAX_USAGE_ROWS - 1 : 1;
	}
	assert_true(scene->usage.count <= MAX_USAGE_ROWS + 2);
	end_second(&scene->usage, 100, 0);
	ranking_make(&scene->ranking, &scene->usage, RANK_BY_POWER, 1);
	assert_int_equal(find(&scene->ranking, "cc")->pid, 7);
	assert_near(find(&scene->ranking, "cc")->watts, 50, 1e-6);
	assert_near(find(&scene->ranking, "(command)")->watts, 50, 1e-6);
}

SCENE_TEST(idle_power_above_the_measured_makes_no_row_negative)
{
	usage_give_idle(&scene->usage, (double[]){ 500, 500 }, 2);
	run(&scene->usage, "a", 0, 1);
	end_second(&scene->usage, 100, 150);
	assert_near(watts_of(scene, &scene->usage, "a"), 0, 0);
	assert_near(watts_of(scene, &scene->usage, "(idle machine)"), 250, 1e-9);
}

SCENE_TEST(idle_power_learned_late_applies_to_the_whole_run)
{
	struct usage *usage = &scene->usage;

	run(usage, "hot", 0, 1);
	end_second(usage, 80 + 50, 140);
	usage_merge(&scene->sum, usage);
	usage_clear(usage);
	run(usage, "cool", 0, 1);
	end_second(usage, 80 + 10, 140);
	usage->domains[0].idle = (struct idle_power){ IDLE_MEASURED, 80 };
	usage->domains[1].idle = (struct idle_power){ IDLE_FITTED, 140 };
	usage_merge(&scene->sum, usage);
	assert_near(watts_of(scene, &scene->sum, "hot"), 25, 1e-9);
	assert_near(watts_of(scene, &scene->sum, "cool"), 5, 1e-9);
	assert_int_equal(scene->ranking.idle, IDLE_FITTED);
}

SCENE_TEST(an_interval_without_energy_adds_time_but_no_watts)
{
	struct usage *usage = &scene->usage;

	usage_give_idle(usage, (double[]){ 80, 140 }, 2);
	run(usage, "a", 0, 1);
	usage->watched_s = 1;
	usage->domains[0].joules = 90;
	usage_share_out(usage);
	assert_true(isnan(watts_of(scene, usage, "a")));
	usage_merge(&scene->sum, usage);
	usage_clear(usage);
	run(usage, "a", 0, 1);
	end_second(usage, 90, 140);
	usage_merge(&scene->sum, usage);
	assert_near(watts_of(scene, &scene->sum, "a"), 10, 1e-9);
	assert_near(find(&scene->ranking, "a")->cpu_pct, 100, 1e-9);
}

SCENE_TEST(a_package_with_an_unwatched_cpu_is_not_spread_over_those_seen)
{
	usage_give_idle(&scene->usage, (double[]){ 80, 140 }, 2);
	run(&scene->usage, "a", 0, 1);
	run(&scene->usage, "a", 1, 1);
	scene->usage.domains[1].has_a_gap = true;
	end_second(&scene->usage, 90, 190);
	assert_near(watts_of(scene, &scene->usage, "a"), 10, 1e-9);
	assert_near(watts_of(scene, &scene->usage, "(lost)"), 50, 1e-9);
}

SCENE_TEST(rows_add_up_whatever_ran_and_however_few_are_shown)
{
	uint64_t seed = 18;
	double all_j = 0;
	char name[16];

	for (int round = 0; round < 300; round++) {
		double joules[] = { (double)random_below(&seed, 200),
				    (double)random_below(&seed, 200) };
		double idle_w[] = { (double)random_below(&seed, 150),
				    (double)random_below(&seed, 150) };
		size_t top = random_below(&seed, 8);

		usage_clear(&scene->usage);
		if (round > 30)
			scene->usage.domains[0].idle =
				(struct idle_power){ IDLE_FITTED, idle_w[0] };
		if (round > 100)
			usage_give_idle(&scene->usage, idle_w, 1 + round % 2);
		for (uint64_t n = random_below(&seed, 12); n; n--) {
			snprintf(name, sizeof(name), "p%d", (int)random_below(&seed, 20));
			run(&scene->usage, name, (int)random_below(&seed, 2),
			    (double)random_below(&seed, 1000));
		}
		end_second(&scene->usage, joules[0], joules[1]);
		usage_merge(&scene->sum, &scene->usage);
		all_j += joules[0] + joules[1];
		ranking_make(&scene->ranking, &scene->usage, RANK_BY_POWER, top);
		assert_near(sum_of(&scene->ranking), joules[0] + joules[1], 1e-9);
		assert_true(scene->ranking.count <= top + 3);
		ranking_make(&scene->ranking, &scene->sum, RANK_BY_POWER, top);
		assert_near(sum_of(&scene->ranking), all_j, 1e-7);
		for (size_t i = 0; i < scene->ranking.count; i++)
			assert_false(scene->ranking.rows[i].joules < 0);
	}
}

SCENE_TEST(endless_names_take_bounded_memory_and_lose_no_time)
{
	char name[16];

	usage_give_idle(&scene->usage, (double[]){ 0, 0 }, 2);
	run(&scene->usage, "large", 0, 50000);
	for (int i = 0; i < 50000; i++) {
		snprintf(name, sizeof(name), "p%d", i);
		run(&scene->usage, name, 0, 1);
		assert_true(scene->usage.count <= MAX_USAGE_ROWS + 1);
	}
	end_second(&scene->usage, 100, 0);
	assert_near(watts_of(scene, &scene->usage, "large"), 50, 1e-6);
	assert_near(scene->ranking.total.cpu_s, 100000, 0);
}

static void add_point(struct idle_model *model, double seconds, double busy_cpus, double watts)
{
	idle_model_add(model,
		       &(struct domain_load){ seconds, watts * seconds, 1.5 * busy_cpus * seconds,
					      busy_cpus * seconds });
}

static double idle_w_of(const struct idle_model *model)
{
	const struct idle_power *power = &idle_model_best(model)->power;

	return power->source ? power->watts : NAN;
}

/* A package of 16 CPUs that idles at 80 W, and adds 5 W for each busy CPU. */
static double learn(const double *busy_cpus, size_t count, double seconds, double noise_w,
		    uint64_t seed)
{
	struct idle_model model = { 16 };

	for (size_t i = 0; i < count; i++) {
		double watts = 80 + 5 * busy_cpus[i] +
			       noise_w * ((double)random_below(&seed, 2001) / 1000 - 1);

		add_point(&model, seconds, busy_cpus[i], watts);
	}
	return idle_w_of(&model);
}

TEST(two_quiet_intervals_apart_tell_the_idle_power)
{
	assert_true(isnan(learn((double[]){ 8, 0.002, 0.002, 8 }, 4, 1, 0, 1)));
	assert_near(learn((double[]){ 8, 0.002, 8, 0.002, 8 }, 5, 1, 0, 1), 80, 0.1);
}

TEST(a_varying_load_tells_it_though_the_package_never_rests)
{
	assert_near(learn((double[]){ 2, 6, 3, 9, 2 }, 5, 1, 0, 1), 80, 1e-6);
}

/* The stall takes a tenth or more of one point, or of two in a row. The next may get that back. */
TEST(a_stall_anywhere_teaches_nothing_wrong)
{
	uint64_t seed = 11;
	int n_known = 0;

	for (int round = 0; round < 3000; round++) {
		struct idle_model model = { 16 };
		uint64_t stall_at = random_below(&seed, 30),
			 quiet_one_in = 1 + random_below(&seed, 20);
		double seconds = (double[]){ 0.11, 1, 15 }[round % 3], owed_w = 0;

		for (uint64_t i = 0; i < 40; i++) {
			bool stalls = i == stall_at || (i == stall_at + 1 && round % 4 == 1);
			bool is_quiet = random_below(&seed, quiet_one_in) == 0 ||
					(stalls && random_below(&seed, 4));
			double cpus = is_quiet ? 0 : 1, watts = 80 + 20 * cpus;
			double lost_w =
				stalls ? watts * (double)(1 + random_below(&seed, 9)) / 10 : 0;

			add_point(&model, seconds, cpus, watts - lost_w + owed_w);
			owed_w = round % 4 == 2 ? lost_w : 0;
			if (cpus > 0 && !isnan(idle_w_of(&model)))
				assert_near(idle_w_of(&model), 80, 1e-6);
		}
		n_known += !isnan(idle_w_of(&model));
	}
	assert_in_range(n_known, 2000, 3000);
}

/* It counts 60 W in steps of 0.1 s, and the third reading is late. */
TEST(a_gpu_whose_counter_steps_seldom_is_known_by_the_mean)
{
	struct idle_model model = { 1 };

	add_point(&model, 0.125, 0, 6 / 0.125);
	add_point(&model, 0.125, 0, 6 / 0.125);
	add_point(&model, 0.19, 0, 12 / 0.19);
	add_point(&model, 0.06, 0, 6 / 0.06);
	add_point(&model, 0.125, 1, 6 / 0.125);
	assert_near(idle_w_of(&model), 60, 1e-9);
}

TEST(a_package_whose_idle_power_scatters_is_known_by_its_mean)
{
	double quiet[400] = { 0 };

	for (uint64_t seed = 1; seed < 50; seed++)
		assert_near(learn(quiet, 400, 1, 12, seed), 80, 1.5); /* 4 standard errors */
}

TEST(noise_is_not_taken_for_the_worth_of_a_light_load)
{
	struct idle_model model = { 16 };

	for (int i = 0; i < 8; i++)
		add_point(&model, 0.11, i % 2 ? 0.4 : 0.2,
			  81 + (double[]){ 0, 2, 1, 0 }[i % 4] + i % 2);
	assert_true(isnan(idle_w_of(&model)));
}

TEST(a_steady_load_does_not)
{
	assert_true(isnan(learn((double[]){ 4, 4, 4, 4, 4, 4 }, 6, 1, 0, 1)));
	assert_true(isnan(learn((double[]){ 4, 4.1, 4.3, 3.9, 4, 4.2 }, 6, 1, 0, 1)));
}

TEST(one_runaway_loop_is_no_idle_package_however_large)
{
	struct idle_model model = { 512 };

	add_point(&model, 1, 1, 100);
	assert_true(isnan(idle_w_of(&model)));
}

/* It has idled at 80 W, and drawn 160 W with 8 CPUs busy. */
static double recall(double busy_cpus, double watts)
{
	struct idle_model earlier = { 16 }, model = { 16 };

	for (int i = 0; i < 3; i++)
		add_point(&earlier, 1, 0, 80);
	add_point(&earlier, 1, 8, 160);
	model.remembered = earlier.own;
	for (int i = 0; i < 3; i++)
		add_point(&model, 1, busy_cpus, watts);
	return idle_w_of(&model);
}

TEST(a_remembered_idle_power_serves_only_while_it_fits)
{
	assert_near(recall(4, 120), 80, 1e-9);
	assert_near(recall(16, 260), 80, 1e-9);
	assert_near(recall(0.5, 105), 80, 1e-9); /* real power rises steeply at first */
	assert_true(isnan(recall(4, 79)));
	assert_true(isnan(recall(0.5, 160)));
	assert_near(recall(0.04, 80.8), 80, 1e-9); /* though that load is all but idle */
	assert_near(recall(0.01, 95), 95, 1e-9);
}

TEST(a_fit_replaces_only_a_lesson_that_came_no_nearer_to_idle)
{
	struct idle_model model = { 16 };

	for (int i = 0; i < 12; i++)
		add_point(&model, 1, 4 + i % 6, 100 + 5 * (4 + i % 6));
	assert_int_equal(model.own.power.source, IDLE_FITTED);
	model.remembered = (struct idle_lesson){ { IDLE_MEASURED, 60 }, 0, 16, 180 };
	assert_near(idle_w_of(&model), 60, 1e-9);
	model.remembered = (struct idle_lesson){ { IDLE_FITTED, 110 }, 8, 16, 180 };
	assert_near(idle_w_of(&model), 100, 1e-9);
}

TEST(a_remembered_line_is_read_whole_or_not_at_all)
{
	uint64_t seed = 27;
	struct idle_lesson lesson;
	char line[128], cut[128];

	for (int round = 0; round < 2000; round++) {
		double watts = (double)random_below(&seed, 5000000) / 1e4;
		int length = snprintf(line, sizeof(line), "fitted %.4f 1.5 8 600 package 1", watts);

		memcpy(cut, line, sizeof(cut));
		assert_string_equal(idle_lesson_parse(&lesson, line), "package 1");
		assert_near(lesson.power.watts, watts, 1e-9);
		assert_true(lesson.quietest_cpus == 1.5 && lesson.peak_cpus == 8 &&
			    lesson.peak_w == 600);
		cut[random_below(&seed, length - strlen("package 1"))] = '\0';
		assert_null(idle_lesson_parse(&lesson, cut));
	}
}

TEST(intervals_too_short_for_the_counter_are_pooled)
{
	double quiet[20] = { 0 };

	assert_true(isnan(learn(quiet, 5, 0.01, 0, 1)));
	assert_near(learn(quiet, 20, 0.01, 0, 1), 80, 1e-6);
}

TEST(noise_gives_no_answer_rather_than_a_wrong_one)
{
	uint64_t seed = 7;
	int n_known = 0, n_wrong = 0;

	for (int round = 0; round < 500; round++) {
		double busy_cpus[20], noise_w = (double)random_below(&seed, 20);

		for (size_t i = 0; i < 20; i++)
			busy_cpus[i] = 4 + (double)random_below(&seed, 600) / 100;
		double watts = learn(busy_cpus, 20, 0.25, noise_w, seed);

		n_known += !isnan(watts);
		n_wrong += fabs(watts - 80) > 8;
	}
	assert_in_range(n_known, 100, 400);
	assert_in_range(n_wrong, 0, 5);
}

#define IN_SCENE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		IN_SCENE(each_package_is_split_apart),
		IN_SCENE(one_idle_figure_does_not_hand_the_sockets_difference_to_a_process),
		IN_SCENE(one_small_idle_figure_leaves_no_more_than_itself_unbilled),
		IN_SCENE(a_package_whose_idle_power_was_dropped_leaves_no_row_with_a_part),
		IN_SCENE(unknown_idle_power_is_charged_to_no_process),
		IN_SCENE(a_part_is_not_given_as_the_whole_where_one_package_is_unknown),
		IN_SCENE(the_commands_rows_beyond_the_top_stay_the_commands),
		IN_SCENE(idle_power_above_the_measured_makes_no_row_negative),
		IN_SCENE(time_that_a_package_was_offline_takes_nothing_from_those_who_ran_there),
		IN_SCENE(idle_power_learned_late_applies_to_the_whole_run),
		IN_SCENE(an_interval_without_energy_adds_time_but_no_watts),
		IN_SCENE(a_package_with_an_unwatched_cpu_is_not_spread_over_those_seen),
		IN_SCENE(rows_add_up_whatever_ran_and_however_few_are_shown),
		IN_SCENE(endless_names_take_bounded_memory_and_lose_no_time),
		cmocka_unit_test(two_quiet_intervals_apart_tell_the_idle_power),
		cmocka_unit_test(a_gpu_whose_counter_steps_seldom_is_known_by_the_mean),
		cmocka_unit_test(a_stall_anywhere_teaches_nothing_wrong),
		cmocka_unit_test(a_package_whose_idle_power_scatters_is_known_by_its_mean),
		cmocka_unit_test(a_varying_load_tells_it_though_the_package_never_rests),
		cmocka_unit_test(noise_is_not_taken_for_the_worth_of_a_light_load),
		cmocka_unit_test(a_steady_load_does_not),
		cmocka_unit_test(one_runaway_loop_is_no_idle_package_however_large),
		cmocka_unit_test(a_remembered_idle_power_serves_only_while_it_fits),
		cmocka_unit_test(a_fit_replaces_only_a_lesson_that_came_no_nearer_to_idle),
		cmocka_unit_test(a_remembered_line_is_read_whole_or_not_at_all),
		cmocka_unit_test(intervals_too_short_for_the_counter_are_pooled),
		cmocka_unit_test(noise_gives_no_answer_rather_than_a_wrong_one),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
