/* The counters of each name in the metrics, as a scraper would see them. */
#include "base/units.h"
#include "check.h"
#include "format/usage.h"

enum { PERIOD_S = 15 };

struct scene {
	struct usage_plan plan;
	struct notices notices;
	struct usage_series series;
	struct interval interval;
};

/* An interval in which that pod alone, or else the host, uses those joules. */
static void pass(struct scene *scene, const char *name, double joules)
{
	struct usage usage;

	usage_init(&usage, 1, 0);
	usage_give_idle(&usage, &(double){ 0 }, 1);
	usage.measured_s = usage.watched_s = PERIOD_S;
	usage.domains[0] = (struct domain_usage){ joules, 1, 1, usage.domains[0].idle };
	struct usage_row *row = usage_row(&usage, USAGE_PROCESS, 0, name);

	row->cpu_s = row->shares[0].work = 1;
	usage_share_out(&usage);
	scene->interval.end_ns += scene->interval.length_ns = PERIOD_S * NS_PER_S;
	scene->interval.usage = &usage;
	usage_series_add(&scene->series,
			 &(struct run_info){ .notices = &scene->notices, .usage = &scene->plan },
			 &scene->interval);
	scene->interval.usage = NULL;
	usage_free(&usage);
}

/* -1 if the pod has no series. */
static double joules_of_job(struct scene *scene, bool is_last)
{
	static const char start[] = "joules_total{by=\"pod\",name=\"batch/"
				    "job\",kind=\"process\",namespace=\"batch\",pod=\"job\"} ";
	struct text page = { 0 };

	usage_series_write(&page, &(struct metrics_page){ 0 }, &scene->series, &scene->plan,
			   &scene->interval, is_last);
	const char *found = strstr(text_string(&page), start);
	double joules = found ? strtod(found + strlen(start), NULL) : -1;

	text_free(&page);
	return joules;
}

/* It adds up the rises between scrapes that both have the series, as increase() does. */
TEST(a_scrape_each_minute_sees_all_of_a_job_that_runs_now_and_then)
{
	for (int phase = 0; phase < 60 / PERIOD_S; phase++) {
		struct scene scene = { .plan.by = USAGE_BY_POD };
		double last = -1, seen = 0;
		int n_absences = 0;

		for (int i = 1; i < 300; i++) {
			pass(&scene, i % 100 == 50 ? "batch/job" : "(no pod)", 7);
			if (i % (60 / PERIOD_S) != phase)
				continue;
			double now = joules_of_job(&scene, false);

			seen += last >= 0 && now >= 0 ? now - last : 0;
			n_absences += last >= 0 && now < 0;
			last = now;
		}
		assert_true(fabs(seen - 3 * 7) < 1e-6);
		assert_int_equal(n_absences, 3);
		free(scene.series.items);
	}
}

TEST(the_first_page_and_the_last_hold_nothing_back)
{
	struct scene early = { .plan.by = USAGE_BY_POD }, late = early;

	pass(&early, "batch/job", 7);
	assert_true(joules_of_job(&early, false) == 7);
	for (int i = 0; i < 9; i++)
		pass(&late, i < 8 ? "(no pod)" : "batch/job", 7);
	assert_true(joules_of_job(&late, false) == 0);
	assert_true(joules_of_job(&late, true) == 7);
	free(early.series.items);
	free(late.series.items);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_scrape_each_minute_sees_all_of_a_job_that_runs_now_and_then),
		cmocka_unit_test(the_first_page_and_the_last_hold_nothing_back),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
