/* A user without privilege, beside a service that publishes the counts of a known load. */
#include "rig.h"

#include "lib/pwrstat.h"
#include "os/clock.h"
#include "source/service.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define TICK_S 0.25
#define N_CPUS 16

struct publisher {
	int64_t step_ns, since_ns, published_ns;
	double joules, published_j;
	double busy_ticks, published_ticks;
	bool is_stalled, has_made_up_proc;
};

static struct publisher service;

static void publish(int64_t length_ns)
{
	char text[256];
	int length = snprintf(text, sizeof(text),
			      SERVICE_MAGIC " %" PRId64 " %" PRId64 " %" PRId64
					    " %.0f %.0f\npkg_energy -",
			      service.step_ns, clock_boot_ns(), length_ns, service.busy_ticks,
			      service.busy_ticks - service.published_ticks);

	if (length_ns)
		snprintf(text + length, sizeof(text) - length,
			 "\npkg_energy 0 %" PRId64 " %.0f %.0f", service.since_ns,
			 1e6 * service.joules, 1e6 * (service.joules - service.published_j));
	fake_put(text, SERVICE_FILE);
	service.published_ns = clock_boot_ns();
	service.published_j = service.joules;
	service.published_ticks = service.busy_ticks;
}

static void put_cpu_time(void)
{
	char line[64];

	snprintf(line, sizeof(line), "cpu  %.0f 0 0 77 77 0 0 77",
		 service.has_made_up_proc ? service.busy_ticks / 7 : service.busy_ticks);
	fake_put(line, "/proc/stat");
}

static void start_service(int step_s)
{
	service = (struct publisher){ step_s * NS_PER_S, clock_boot_ns(), .busy_ticks = 1e6,
				      .published_ticks = 1e6 };
	put_cpu_time();
	publish(0);
}

static void run_cpus(double n_cpus, double watts, double seconds)
{
	for (long left = lround(seconds / TICK_S); left; left--) {
		int64_t until_ns = fake.awake_ns + (int64_t)(TICK_S * NS_PER_S);

		service.busy_ticks += 100 * n_cpus * TICK_S;
		if (n_cpus)
			put_cpu_time();
		fake_run_for(TICK_S);
		fake_pass_ns(until_ns > fake.awake_ns ? until_ns - fake.awake_ns : 0);
		service.joules += watts * TICK_S;
		if (!service.is_stalled &&
		    clock_boot_ns() - service.published_ns >= service.step_ns)
			publish(clock_boot_ns() - service.published_ns);
	}
}

/* Power that the CPUs' time does not show. */
static void draw(double watts, double seconds)
{
	run_cpus(0, watts, seconds);
}

/* From 50 to 250 W. As on real machines, the first CPUs cost the most. */
static void work(double n_cpus, double seconds)
{
	run_cpus(n_cpus, 50 + 200 * pow(n_cpus / N_CPUS, 0.6), seconds);
}

static void make_machine(int n_packages)
{
	rig_intel(0x55, "aperfmperf");
	rig_cpus(n_packages, 1, N_CPUS / n_packages, 1);
	rig_zone("0", "package-0", 999, 262143328850)->open_error = -EACCES;
	fake.privilege = (struct privilege){ 0 };
}

/* The machine has drawn 50 W for two steps, and that many seconds more. */
static void begin_at(double seconds, const char *arguments)
{
	start_service(15);
	draw(50, 30 + seconds);
	fake_start(arguments);
}

static void stop(void)
{
	fake_signal(SIGTERM);
	assert_int_not_equal(fake_status(), -1);
}

/* The first has a sample each second, and the second has only polls. */
#define TOTALS "-f json --show pkg_j --duration 24h"
#define ONE_SAMPLE TOTALS " -i 24h"

/* 0 if it is missing. */
static double total_j(void)
{
	assert_printed("\"pkg_j\":");
	return strtod(strstr(text_string(&fake.out), "\"pkg_j\":") + strlen("\"pkg_j\":"), NULL);
}

static void assert_total(double joules, bool is_complete)
{
	assert_float_equal(total_j(), joules, 0.01);
	assert_printed(is_complete ? "\"complete\": true" : "\"complete\": false");
}

TEST(a_steady_job_on_an_idle_machine_is_exact_wherever_it_begins)
{
	make_machine(1);
	for (int offset = 0; offset < 15; offset += 2) {
		begin_at(offset, offset % 4 ? TOTALS : ONE_SAMPLE);
		draw(250, 31);
		stop();
		assert_total(7750, true);
	}
}

TEST(neither_a_step_in_the_load_nor_the_job_before_bends_the_total)
{
	make_machine(1);
	start_service(15);
	draw(400, 33);
	draw(50, 4);
	fake_start(TOTALS);
	draw(50, 301);
	draw(250, 299);
	stop();
	assert_total(89800, true);
}

TEST(a_job_that_starts_slowly_is_not_taken_for_busy)
{
	make_machine(1);
	begin_at(3, TOTALS);
	draw(50, 12);
	draw(250, 588);
	stop();
	assert_total(147600, true);
}

#define TEN_MINUTES "-f json --show pkg_j --duration 600 -i 24h"

/* Lets a run whose time is up end, on an idle machine. Returns for how long it waited. */
static double let_it_end(void)
{
	int n_ticks = 0;

	for (work(0, TICK_S); fake_status() == -1; n_ticks++)
		work(0, TICK_S);
	return n_ticks * TICK_S;
}

/* Another job may end just before this one starts. Every other load is a square wave. */
TEST(ten_minutes_of_any_stepped_load_are_within_one_percent)
{
	uint64_t seed = 31;

	make_machine(1);
	for (int round = 0; round < 60; round++) {
		int half_period_s = 1 + (int)random_below(&seed, 60);

		start_service(15);
		work((double)random_below(&seed, N_CPUS + 1), 30);
		work(0, (double)random_below(&seed, 120) * TICK_S);
		fake_start(TEN_MINUTES);
		double before_j = service.joules;

		for (int left_s = 600, seconds, i = 0; left_s > 0; left_s -= seconds, i++) {
			seconds = round % 2 ? half_period_s : 1 + (int)random_below(&seed, 60);
			work(round % 2 ? i % 2 * N_CPUS : (double)random_below(&seed, N_CPUS + 1),
			     fmin(seconds, left_s));
		}
		double true_j = service.joules - before_j;

		assert_true(let_it_end() <= 16);
		assert_true(fabs(total_j() / true_j - 1) < 0.01);
	}
}

TEST(power_that_takes_no_cpu_time_may_change_anywhere_but_in_the_last_two_steps)
{
	uint64_t seed = 31;

	make_machine(1);
	for (int round = 0; round < 40; round++) {
		begin_at((double)random_below(&seed, 60) * TICK_S, ONE_SAMPLE);
		double before_j = service.joules;

		for (int left_s = 600, seconds; left_s > 0; left_s -= seconds) {
			seconds = 1 + (int)random_below(&seed, 60);
			seconds = left_s - seconds < 30 ? left_s : seconds;
			draw(50 + (double)random_below(&seed, 200), seconds);
		}
		stop();
		assert_true(fabs(total_j() / (service.joules - before_j) - 1) < 0.01);
	}
}

/* It ends 12 s into a step. */
static void idle_and_then_burst(void)
{
	make_machine(1);
	begin_at(12, TEN_MINUTES);
	work(0, 590);
	work(N_CPUS, 10);
}

TEST(a_burst_at_the_end_is_waited_for)
{
	idle_and_then_burst();
	assert_float_equal(let_it_end(), 4, TICK_S);
	assert_said_once("waiting 4 s for the service's next step");
	assert_total(50 * 590 + 250 * 10, true);
	assert_printed("\"elapsed_s\": 600");
}

TEST(a_stop_ends_that_wait_and_leaves_a_part)
{
	idle_and_then_burst();
	work(0, 1);
	fake_signal(SIGUSR1);
	assert_int_equal(fake_status(), -1);
	stop();
	assert_total(50 * 585, false);
	assert_said_once("only a part: the load changed");
}

TEST(a_restart_in_that_wait_leaves_a_part)
{
	idle_and_then_burst();
	work(0, 1);
	start_service(15);
	let_it_end();
	assert_total(50 * 585, false);
}

/* A laptop's first busy CPU costs as much as its next five. */
TEST(a_load_between_two_that_were_seen_is_not_taken_to_lie_on_their_line)
{
	make_machine(1);
	start_service(15);
	run_cpus(8, 45, 30);
	run_cpus(0, 3, 14);
	fake_start(TEN_MINUTES);
	run_cpus(0, 3, 586);
	run_cpus(1, 20, 14);
	run_cpus(0, 3, 17);
	assert_float_equal(total_j(), 3 * 586 + 20 * 14, 20);
}

TEST(a_load_that_was_seen_before_needs_no_wait)
{
	make_machine(1);
	begin_at(12, TEN_MINUTES);
	work(N_CPUS, 590);
	work(0, 10);
	assert_float_equal(let_it_end(), 0, 0);
	assert_total(250 * 590 + 50 * 10, true);
}

TEST(a_containers_own_cpu_time_is_not_held_against_the_services)
{
	make_machine(1);
	start_service(15);
	service.has_made_up_proc = true;
	work(1, 15);
	draw(50, 27);
	fake_start(TEN_MINUTES);
	work(N_CPUS, 600);
	assert_float_equal(let_it_end(), 0, 0);
	assert_total(250 * 600, true);
}

TEST(a_short_run_has_no_energy_though_a_step_ends_in_it)
{
	make_machine(1);
	begin_at(14, TOTALS);
	draw(250, 20);
	stop();
	assert_printed("\"pkg_j\": null");
	assert_said_once("need -i 30");
}

TEST(short_rows_of_a_log_have_no_energy)
{
	make_machine(1);
	begin_at(1, "--csv -i 10 -n 4");
	draw(250, 41);
	assert_cells("pkg_w", NULL, "- - - -");
	assert_said_once("logs need -i 30");
}

TEST(a_table_shows_the_last_step_with_its_time_and_totals_the_run)
{
	make_machine(1);
	setenv("TZ", "UTC", 1);
	begin_at(5, "-i 1 -n 45 --show PkgWatt");
	draw(250, 46);
	assert_printed("00:00:36  1.000 s  power of the 15 s to 00:00:30");
	assert_printed(" 50.00");
	assert_printed("3.125 Wh in 45.0 s: 250 W on average");
	assert_printed("comes from pwrstat's service");
}

TEST(long_rows_end_with_a_step_and_so_see_a_late_change)
{
	make_machine(1);
	begin_at(0.25, "--csv -i 30 -n 3");
	draw(50, 49.75);
	draw(200, 10);
	draw(50, 40);
	assert_cells("interval_s", NULL, "29.9 30 30");
	/* Each row's last 0.15 s are taken to be like the step before, and its first 14.85 s even.
	 */
	assert_cells("pkg_w", NULL, "50 100.5 50");
}

TEST(a_job_need_not_wait_for_the_first_step)
{
	make_machine(1);
	start_service(15);
	draw(50, 2);
	fake_start(TOTALS);
	draw(50, 60);
	stop();
	assert_total(3000, true);
}

#define FOR_PEOPLE "--show pkg_j -i 10 --duration 24h"

TEST(a_stopped_service_leaves_only_the_whole_steps_marked_as_a_part)
{
	make_machine(1);
	begin_at(5, FOR_PEOPLE);
	draw(100, 41);
	service.is_stalled = true;
	draw(100, 60);
	stop();
	assert_printed("Incomplete: 3000 J");
	assert_said_once("are overdue");
}

TEST(the_last_step_stands_for_no_more_than_one_step)
{
	make_machine(1);
	begin_at(5, FOR_PEOPLE);
	draw(100, 41);
	service.is_stalled = true;
	draw(400, 18);
	stop();
	assert_printed("Incomplete: 3000 J");
}

TEST(a_stalled_service_that_goes_on_loses_nothing)
{
	make_machine(1);
	begin_at(5, TOTALS);
	draw(100, 41);
	service.is_stalled = true;
	draw(200, 100);
	service.is_stalled = false;
	draw(100, 40);
	stop();
	assert_total(28100, true);
}

TEST(a_run_that_began_in_a_stall_is_only_a_part)
{
	make_machine(1);
	begin_at(5, FOR_PEOPLE);
	service.is_stalled = true;
	draw(100, 100);
	service.is_stalled = false;
	draw(100, 20);
	stop();
	assert_printed("Incomplete: 1500 J");
}

/* Its new count soon passes the old one, and its step is another. */
TEST(a_restart_is_a_gap_and_rows_go_on_after_it)
{
	make_machine(1);
	begin_at(0.25, "--csv -i 30 -n 4");
	draw(50, 35);
	start_service(5);
	draw(1500, 100);
	assert_cells("pkg_w", NULL, "50 - 1500 1500");
	assert_said_once("have a gap");
}

TEST(a_suspend_is_a_gap)
{
	make_machine(1);
	begin_at(5, TOTALS);
	draw(50, 40);
	fake_suspend_to_idle(3);
	draw(50, 40);
	stop();
	/* Of the three steps before and the two after, it began in one and slept in one. */
	assert_total(50 * (15 + 12 + 15), false);
}

TEST(a_package_that_is_not_published_is_not_left_out_of_the_sum)
{
	make_machine(2);
	begin_at(5, TOTALS);
	draw(50, 60);
	stop();
	assert_printed("\"pkg_j\": null");
}

TEST(the_highest_of_the_rows_that_have_energy_is_no_peak)
{
	make_machine(1);
	begin_at(0.25, "-i 30 --duration 85");
	draw(50, 60);
	draw(400, 26);
	assert_printed("on average.");
	assert_never_printed("peak");
}

static void assert_refused(const char *cause)
{
	fake_start("--require pkg_w");
	assert_int_equal(fake_status(), 1);
	assert_said(cause);
}

TEST(a_file_that_a_user_could_have_written_is_not_believed)
{
	static const char *const paths[] = { "/run", SERVICE_DIR, SERVICE_FILE };

	make_machine(1);
	assert_refused("sudo systemctl enable --now pwrstat");
	start_service(15);
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		char *path = alloc_format("%s%s", fake.tree.sysroot, paths[i]);

		assert_int_equal(chmod(path, 0775), 0);
		assert_refused("an ordinary user could have written");
		assert_int_equal(chmod(path, 0755), 0);
		free(path);
	}
	for (fake.owner = 1000; fake.owner <= 65534; fake.owner += 64534)
		assert_refused("an ordinary user could have written");
	fake.owner = 61184;
	rig_run("--require pkg_w");
}

TEST(a_file_that_is_old_or_odd_is_refused)
{
	make_machine(1);
	start_service(15);
	fake_pass_ns(23 * NS_PER_S);
	assert_refused("it has published nothing for 23 s");
	fake_put(SERVICE_MAGIC " 15000000000 999999999999999999 0 0 0\npkg_energy -", SERVICE_FILE);
	assert_refused("another release or boot");
	fake_put("pwrstat-steps 2 1 1 1 1 1", SERVICE_FILE);
	assert_refused("another release or boot");
}

TEST(a_source_of_the_users_own_comes_first)
{
	make_machine(1);
	fake_find_count(RIG_ZONE("0", "energy_uj"))->open_error = 0;
	fake_put(SERVICE_MAGIC " 15000000000000 0 0 0 0\npkg_energy -\nram_energy -", SERVICE_FILE);
	rig_run("--csv -n 1");
	assert_cells("total_w", NULL, "999");
}

/* The packages draw 80 and 140 W. A sample on demand must not give a finer step. */
TEST(the_service_publishes_whole_packages_at_its_step_alone)
{
	char *path = alloc_format("%s/out.steps", fake.tree.sysroot);
	char *arguments = alloc_format("-q -i 15 --hide RAMWatt -o %s", path);
	struct text text = { 0 };

	rig_xeon(2);
	fake_start(arguments);
	fake_run_for(17);
	fake_signal(SIGUSR1);
	fake_run_for(15);
	stop();
	assert_int_equal(root_read_all(&fake.tree, &text, "/out.steps"), 0);
	const char *line = strstr(text_string(&text), "\npkg_energy 1 ");
	char *end;

	assert_non_null(line);
	double total_uj = strtod(strchr(line + strlen("\npkg_energy 1 "), ' '), &end);

	assert_float_equal(total_uj / 1e6, 140 * 30, 0.01);
	assert_float_equal(strtod(end, NULL) / 1e6, 140 * 15, 0.01);
	assert_non_null(strstr(text.bytes, "\npkg_c6 0 "));
	assert_null(strstr(text.bytes, "core_"));
	assert_null(strstr(text.bytes, "ram_"));
	text_free(&text);
	free(arguments);
	free(path);
}

TEST(the_library_measures_regions_that_overlap)
{
	struct pwrstat_reading *readings[4];
	double joules;

	make_machine(1);
	start_service(15);
	draw(50, 37);
	struct pwrstat_meter *meter = pwrstat_meter_open("pkg_j");

	assert_non_null(meter);
	for (int i = 0; i < 4; i++) {
		readings[i] = pwrstat_reading_new(meter);
		assert_int_equal(pwrstat_reading_take(readings[i]), 0);
		draw(250, 14);
		struct pwrstat_reading *inner = pwrstat_reading_new(meter);

		assert_int_equal(pwrstat_reading_take(inner), 0);
		pwrstat_reading_free(inner);
	}
	assert_int_equal(pwrstat_get(readings[1], readings[3], "pkg_j", NULL, &joules), -1);
	assert_non_null(strstr(pwrstat_cause(), "needs a region of 30 s"));
	pwrstat_reading_free(readings[2]);
	assert_int_equal(pwrstat_get(readings[0], readings[3], "pkg_j", NULL, &joules), 0);
	assert_float_equal(joules, 250 * 42, 0.01);
	pwrstat_meter_close(meter);
}

TEST(the_library_takes_the_step_that_holds_a_late_burst)
{
	double joules;

	make_machine(1);
	start_service(15);
	draw(50, 42);
	struct pwrstat_meter *meter = pwrstat_meter_open("pkg_j");
	struct pwrstat_reading *start = pwrstat_reading_new(meter),
			       *end = pwrstat_reading_new(meter);

	assert_int_equal(pwrstat_reading_take(start), 0);
	for (int left_s = 590; left_s; left_s -= 10) {
		work(0, 10);
		assert_int_equal(pwrstat_reading_take(end), 0);
	}
	work(N_CPUS, 10);
	assert_int_equal(pwrstat_reading_take(end), 0);
	work(0, 5);
	assert_int_equal(pwrstat_get(start, end, "pkg_j", NULL, &joules), 0);
	assert_float_equal(joules, 50 * 590 + 250 * 10, 0.01);
	pwrstat_meter_close(meter);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(a_steady_job_on_an_idle_machine_is_exact_wherever_it_begins),
		RIG_TEST(neither_a_step_in_the_load_nor_the_job_before_bends_the_total),
		RIG_TEST(a_job_that_starts_slowly_is_not_taken_for_busy),
		RIG_TEST(ten_minutes_of_any_stepped_load_are_within_one_percent),
		RIG_TEST(
			power_that_takes_no_cpu_time_may_change_anywhere_but_in_the_last_two_steps),
		RIG_TEST(a_burst_at_the_end_is_waited_for),
		RIG_TEST(a_stop_ends_that_wait_and_leaves_a_part),
		RIG_TEST(a_restart_in_that_wait_leaves_a_part),
		RIG_TEST(a_load_between_two_that_were_seen_is_not_taken_to_lie_on_their_line),
		RIG_TEST(a_load_that_was_seen_before_needs_no_wait),
		RIG_TEST(a_containers_own_cpu_time_is_not_held_against_the_services),
		RIG_TEST(a_short_run_has_no_energy_though_a_step_ends_in_it),
		RIG_TEST(short_rows_of_a_log_have_no_energy),
		RIG_TEST(a_table_shows_the_last_step_with_its_time_and_totals_the_run),
		RIG_TEST(long_rows_end_with_a_step_and_so_see_a_late_change),
		RIG_TEST(a_job_need_not_wait_for_the_first_step),
		RIG_TEST(a_stopped_service_leaves_only_the_whole_steps_marked_as_a_part),
		RIG_TEST(the_last_step_stands_for_no_more_than_one_step),
		RIG_TEST(a_stalled_service_that_goes_on_loses_nothing),
		RIG_TEST(a_run_that_began_in_a_stall_is_only_a_part),
		RIG_TEST(a_restart_is_a_gap_and_rows_go_on_after_it),
		RIG_TEST(a_suspend_is_a_gap),
		RIG_TEST(a_package_that_is_not_published_is_not_left_out_of_the_sum),
		RIG_TEST(the_highest_of_the_rows_that_have_energy_is_no_peak),
		RIG_TEST(a_file_that_a_user_could_have_written_is_not_believed),
		RIG_TEST(a_file_that_is_old_or_odd_is_refused),
		RIG_TEST(a_source_of_the_users_own_comes_first),
		RIG_TEST(the_service_publishes_whole_packages_at_its_step_alone),
		RIG_TEST(the_library_measures_regions_that_overlap),
		RIG_TEST(the_library_takes_the_step_that_holds_a_late_burst),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
