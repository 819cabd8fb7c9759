/* From a sensor's readings to joules, and a BMC's replies. */
#include "check.h"

#include "source/device/sensor.h"
#include "source/device/tally.h"

#include <math.h>

static const struct sensor gpu = { .driver = &nvml_driver,
				   .bus = "0000:01:00.0",
				   .step_ns = 100 * NS_PER_MS,
				   .power_period_ns = 20 * NS_PER_MS };

static void add(struct sensor_tally *tally, int64_t at_ms, double joules, double watts)
{
	struct measurement measurement = measurement_empty();

	measurement.joules = joules;
	measurement.watts = watts;
	tally_add(tally, &gpu, &measurement, at_ms * NS_PER_MS);
}

#define assert_joules(tally, expected) assert_true(fabs((tally).joules - (expected)) < 1e-6)

TEST(power_that_steps_at_random_is_integrated_within_one_percent)
{
	for (uint64_t seed = 1; seed <= 20; seed++) {
		uint64_t bits = seed;
		struct sensor_tally tally = { 0 };
		double true_j = 0, watts = 80;
		int64_t next_step_ms = 0;

		for (int64_t ms = 0; ms < 30000; ms++) {
			if (ms == next_step_ms) {
				watts = 780 - watts;
				next_step_ms += 100 + (int64_t)random_below(&bits, 900);
			}
			if (ms * NS_PER_MS % gpu.power_period_ns == 0)
				add(&tally, ms, NAN, watts);
			true_j += watts / 1000;
		}
		add(&tally, 30000, NAN, watts);
		assert_true(tally.is_integrated && fabs(tally.joules / true_j - 1) < 0.01);
	}
}

TEST(a_counter_overrules_the_power_that_bridged_its_steps)
{
	struct sensor_tally tally = { 0 };

	add(&tally, 0, 5000, 300);
	add(&tally, 50, 5000, 300);
	assert_joules(tally, 15);
	add(&tally, 100, 5020, 300);
	assert_joules(tally, 20);
	assert_false(tally.is_integrated);
}

TEST(a_counter_that_sticks_gives_way_to_power_and_loses_nothing)
{
	struct sensor_tally tally = { 0 };

	for (int64_t ms = 0; ms <= 5000; ms += 100)
		add(&tally, ms, 5000, 200);
	assert_joules(tally, 1000);
	assert_true(tally.counter_stuck && tally.is_integrated);
	assert_int_equal(tally.unseen_ns, 0);
}

TEST(a_counter_that_restarts_or_leaps_leaves_a_gap_and_no_joules)
{
	struct sensor_tally tally = { 0 };

	add(&tally, 0, 5000, NAN);
	add(&tally, 100, 2, NAN);
	add(&tally, 200, 12, NAN);
	add(&tally, 300, 4e9, NAN);
	assert_joules(tally, 10);
	assert_int_equal(tally.unseen_ns, 200 * NS_PER_MS);
}

TEST(power_is_not_held_over_a_failure_or_a_long_silence)
{
	struct sensor_tally tally = { 0 };

	add(&tally, 0, NAN, 100);
	add(&tally, 20, NAN, 4294967.295);
	assert_int_equal(tally.state, SENSOR_FAILING);
	add(&tally, 40, NAN, 100);
	add(&tally, 9040, NAN, 100);
	assert_joules(tally, 0);
	assert_int_equal(tally.unseen_ns, 9040 * NS_PER_MS);
}

TEST(a_sleep_adds_nothing_and_is_no_gap_though_the_counter_restarts)
{
	struct sensor_tally tally = { 0 };

	add(&tally, 0, 5000, 10);
	for (int64_t ms = 100; ms < 3000; ms += 200)
		tally_add_sleep(&tally, &gpu, ms * NS_PER_MS);
	add(&tally, 3000, 1, 10);
	add(&tally, 3100, 3, 10);
	assert_joules(tally, 1 + 2);
	assert_int_equal(tally.unseen_ns, 0);
}

TEST(only_a_whole_reply_of_a_bmc_that_measures_gives_watts)
{
	uint8_t reply[19] = { 0, 0xdc, 0x9c, 0x01, [8] = 0xff, [18] = 0x40 };
	struct reason why = { 0 };
	double watts;

	assert_int_equal(dcmi_parse_reply(reply, sizeof(reply), &watts, &why), 0);
	assert_true(watts == 412);
	for (size_t length = 0; length < sizeof(reply); length++)
		assert_int_equal(dcmi_parse_reply(reply, length, &watts, &why), -1);
	reply[18] = 0;
	assert_int_equal(dcmi_parse_reply(reply, sizeof(reply), &watts, &why), -1);
	assert_non_null(strstr(why.cause, "is off"));
	reply[18] = 0x40;
	reply[0] = 0xc0;
	assert_int_equal(dcmi_parse_reply(reply, sizeof(reply), &watts, &why), -1);
	assert_non_null(strstr(why.cause, "0xc0"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(power_that_steps_at_random_is_integrated_within_one_percent),
		cmocka_unit_test(a_counter_overrules_the_power_that_bridged_its_steps),
		cmocka_unit_test(a_counter_that_sticks_gives_way_to_power_and_loses_nothing),
		cmocka_unit_test(a_counter_that_restarts_or_leaps_leaves_a_gap_and_no_joules),
		cmocka_unit_test(power_is_not_held_over_a_failure_or_a_long_silence),
		cmocka_unit_test(a_sleep_adds_nothing_and_is_no_gap_though_the_counter_restarts),
		cmocka_unit_test(only_a_whole_reply_of_a_bmc_that_measures_gives_watts),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
