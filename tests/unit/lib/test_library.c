/* libpwrstat on the made-up machine. Its thread is tested in tests/integration and in the lab. */
#include "fake_alloc.h"
#include "lib/pwrstat.h"
#include "rig.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#define assert_fails(call, error, words)                         \
	do {                                                     \
		assert_true(call);                               \
		assert_int_equal(errno, error);                  \
		assert_non_null(strstr(pwrstat_cause(), words)); \
	} while (0)

/* The made-up clock is far ahead of the real one, on which the meter's thread waits for it. */
static void xeon(void)
{
	fake.awake_ns = 1000000000 * NS_PER_S;
	rig_xeon(2);
}

static struct pwrstat_reading *take_after(struct pwrstat_meter *meter, int seconds)
{
	struct pwrstat_reading *reading = pwrstat_reading_new(meter);

	fake_pass_ns(seconds * NS_PER_S);
	return reading && pwrstat_reading_take(reading) == 0 ? reading : NULL;
}

static double get(const struct pwrstat_reading *from, const struct pwrstat_reading *to,
		  const char *key, const char *place)
{
	double value = -1;

	assert_int_equal(pwrstat_get(from, to, key, place, &value), 0);
	return value;
}

TEST(figures_are_given_for_the_machine_and_its_places)
{
	xeon();
	struct pwrstat_meter *meter = pwrstat_meter_open(" Pkg_J, busy_pct core_c6_pct\r\n");
	struct pwrstat_reading *from = take_after(meter, 5), *to = take_after(meter, 2);
	char text[16];

	assert_float_equal(get(from, to, "pkg_j", NULL), 2 * (80 + 140), 0.01);
	assert_float_equal(get(from, to, "PkgWatt", "Package1"), 140, 0.01);
	assert_float_equal(get(from, to, "busy_pct", "cpu3"), 10, 0.01);
	assert_float_equal(get(from, to, "busy_pct", "package0"), (50 + 10) / 2.0, 0.01);
	assert_float_equal(get(from, to, "core_c6_pct", "cpu3"), 30, 0.01);
	assert_float_equal(get(from, to, "interval_s", NULL), 2, 0.001);
	assert_int_equal(pwrstat_get_text(from, to, "pkg_w", "package0", text, sizeof(text)), 0);
	assert_float_equal(strtod(text, NULL), 80, 0.01);
	assert_string_equal(pwrstat_meter_key(meter, 0), "pkg_j");
	assert_null(pwrstat_meter_key(meter, 4));
	assert_string_equal(pwrstat_meter_place(meter, 1), "package1");
	assert_string_equal(pwrstat_meter_place(meter, 2 + 7), "cpu7");
	assert_null(pwrstat_meter_place(meter, 2 + 8));
	pwrstat_meter_close(meter);
}

TEST(a_region_says_what_its_total_covers)
{
	xeon();
	struct pwrstat_meter *meter = pwrstat_meter_open("total_j");
	struct pwrstat_reading *from = take_after(meter, 5), *to = take_after(meter, 2);
	char text[16];
	double number;

	assert_int_equal(pwrstat_get_text(from, to, "covers", NULL, text, sizeof(text)), 0);
	assert_string_equal(text, "pkg+ram");
	assert_int_equal(pwrstat_get(from, to, "covers", NULL, &number), -1);
	pwrstat_meter_close(meter);
}

TEST(any_region_is_right_however_readings_are_taken_and_freed)
{
	enum { N_READINGS = 6, ROUNDS = 3000 };
	struct pwrstat_reading *readings[N_READINGS] = { 0 };
	double joules = 0, joules_at[N_READINGS] = { 0 };
	unsigned seed = 1;
	int n_checked = 0;

	xeon();
	struct pwrstat_meter *meter = pwrstat_meter_open("pkg_j");

	for (int round = 0; round < ROUNDS; round++) {
		int watts = 10 + rand_r(&seed) % 200, one = rand_r(&seed) % N_READINGS;
		int from = rand_r(&seed) % N_READINGS, to = rand_r(&seed) % N_READINGS;

		fake_event("power/energy-pkg", "0-3", watts);
		fake_pass_ns(NS_PER_S);
		joules += watts;
		if (rand_r(&seed) % 3 == 0) {
			pwrstat_reading_free(readings[one]);
			readings[one] = pwrstat_reading_new(meter);
			joules_at[one] = 0;
		} else if (readings[one]) {
			assert_int_equal(pwrstat_reading_take(readings[one]), 0);
			joules_at[one] = joules;
		}
		if (!joules_at[from] || joules_at[to] <= joules_at[from])
			continue;
		assert_float_equal(get(readings[from], readings[to], "pkg_j", "package0"),
				   (joules_at[to] - joules_at[from]), 0.01);
		n_checked++;
	}
	assert_true(n_checked > ROUNDS / 10);
	pwrstat_meter_close(meter);
}

TEST(a_gap_spoils_only_the_regions_and_places_that_hold_it)
{
	xeon();
	struct pwrstat_meter *meter = pwrstat_meter_open("pkg_j");
	struct pwrstat_reading *first = take_after(meter, 1), *before = take_after(meter, 1);
	double value = 7;

	fake_event("power/energy-pkg", "4-7", 1e5);
	struct pwrstat_reading *after = take_after(meter, 1);

	fake_event("power/energy-pkg", "4-7", 140);
	struct pwrstat_reading *last = take_after(meter, 1);

	assert_fails(pwrstat_get(first, last, "pkg_j", NULL, &value) < 0, ENODATA,
		     "package energy");
	assert_float_equal(value, 7, 0);
	assert_float_equal(get(first, last, "pkg_j", "package0"), 3 * 80, 0.01);
	assert_float_equal(get(first, before, "pkg_j", NULL), 220, 0.01);
	assert_float_equal(get(after, last, "pkg_j", NULL), 220, 0.01);
	pwrstat_meter_close(meter);
}

TEST(a_cpu_that_comes_after_a_region_has_no_figure_in_it)
{
	xeon();
	fake_cpu_off(2);
	struct pwrstat_meter *meter = pwrstat_meter_open("busy_pct");
	struct pwrstat_reading *from = take_after(meter, 1), *to = take_after(meter, 1);
	double value;

	assert_float_equal(get(from, to, "busy_pct", "cpu3"), 10, 0.01);
	fake_cpu_on(2);
	assert_non_null(take_after(meter, 1));
	assert_fails(pwrstat_get(from, to, "busy_pct", "cpu2", &value) < 0, ENODATA, "busy_pct");
	assert_float_equal(get(from, to, "busy_pct", "cpu3"), 10, 0.01);
	pwrstat_meter_close(meter);
}

TEST(each_mistake_has_its_cause)
{
	xeon();
	assert_fails(!pwrstat_meter_open("pkg_j,pkg_jj"), EINVAL, "'pkg_jj'");
	assert_fails(!pwrstat_meter_open(" , "), EINVAL, "empty");
	assert_fails(!pwrstat_meter_open("psys_j"), ENODATA, "psys_j cannot be measured");
	struct pwrstat_meter *meter = pwrstat_meter_open(NULL);
	struct pwrstat_reading *from = take_after(meter, 1), *to = take_after(meter, 1);
	struct pwrstat_reading *untaken = pwrstat_reading_new(meter);
	double value;
	char text[3];

	assert_fails(pwrstat_get(to, from, "pkg_j", NULL, &value) < 0, EINVAL, "in that order");
	assert_fails(pwrstat_get(untaken, to, "pkg_j", NULL, &value) < 0, EINVAL, "in that order");
	assert_fails(pwrstat_get(from, to, "ipc", NULL, &value) < 0, EINVAL, "opened for");
	assert_fails(pwrstat_get(from, to, "pkg_j", "package2", &value) < 0, EINVAL, "no place");
	assert_fails(pwrstat_get(from, to, "pkg_j", "cpu0", &value) < 0, EINVAL, "of a package");
	assert_fails(pwrstat_get(from, to, "psys_j", NULL, &value) < 0, ENODATA, "psys_j");
	assert_fails(pwrstat_get_text(from, to, "pkg_j", NULL, text, 3) < 0, ERANGE, "bytes");
	pwrstat_meter_close(meter);
}

static bool measure(struct pwrstat_meter *meter, double *joules)
{
	struct pwrstat_reading *from = take_after(meter, 1);
	struct pwrstat_reading *to = from ? take_after(meter, 1) : NULL;
	char text[16];

	return to && pwrstat_meter_place(meter, 0) &&
	       pwrstat_get_text(from, to, "busy_pct", "cpu1", text, sizeof(text)) == 0 &&
	       pwrstat_get(from, to, "pkg_j", NULL, joules) == 0;
}

static int count_open_fds(void)
{
	int count = 0;

	for (int fd = 0; fd < 128; fd++)
		count += fcntl(fd, F_GETFD) >= 0;
	return count;
}

/* Leaks of memory show when this runs under the sanitizers. */
TEST(each_failed_allocation_gives_an_error)
{
	double joules = 0;
	long nth = 0;

	xeon();
	int n_fds = count_open_fds();

	for (bool has_worked = false; !has_worked;) {
		text_clear(&fake.paths_read);
		text_room(&fake.paths_read, 1 << 16);
		fake_fail_allocation(++nth);
		struct pwrstat_meter *meter = pwrstat_meter_open("power,busy_pct");

		has_worked = meter && measure(meter, &joules);
		assert_true(has_worked || errno == ENOMEM);
		assert_int_equal(has_worked, !fake_allocation_has_failed());
		fake_fail_allocation(0);
		pwrstat_meter_close(meter);
		assert_int_equal(count_open_fds(), n_fds);
	}
	assert_float_equal(joules, 220, 0.01);
	assert_true(nth > 100);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(figures_are_given_for_the_machine_and_its_places),
		RIG_TEST(a_region_says_what_its_total_covers),
		RIG_TEST(any_region_is_right_however_readings_are_taken_and_freed),
		RIG_TEST(a_gap_spoils_only_the_regions_and_places_that_hold_it),
		RIG_TEST(a_cpu_that_comes_after_a_region_has_no_figure_in_it),
		RIG_TEST(each_mistake_has_its_cause),
		RIG_TEST(each_failed_allocation_gives_an_error),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
