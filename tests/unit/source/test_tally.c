/* From a sensor's readings to joules, and a BMC's replies. */
#include "check.h"

#include "source/device/sensor.h"
#include "source/device/tally.h"

#include <math.h>
#include <stdio.h>
#include <sys/param.h>

static const struct sensor gpu = { .driver = DRIVER_NVML,
				   .bus = "0000:01:00.0",
				   .step_ns = 100 * NS_PER_MS,
				   .power_period_ns = 20 * NS_PER_MS };

#define START_NS (1000 * NS_PER_S)

static void add(struct sensor_tally *tally, int64_t at_ms, double joules, double watts)
{
	struct measurement measurement = measurement_empty();

	measurement.joules = joules;
	measurement.watts = watts;
	measurement.levels[LEVEL_LIMIT_W] = 700;
	tally_add(tally, &gpu, &measurement, NULL, START_NS + at_ms * NS_PER_MS);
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
	assert_true(tally.is_distrusted && tally.is_integrated);
	assert_int_equal(tally.unseen_ns, 0);
}

TEST(a_counter_that_sticks_between_two_far_readings_leaves_that_time_in_doubt)
{
	struct sensor_tally tally = { 0 };

	for (int64_t ms = 0; ms <= 5000; ms += 100)
		add(&tally, ms, 5000 + 0.2 * (double)ms, 200);
	assert_int_equal(tally.audit.doubt_ns, 0);
	for (int64_t ms = 15000; ms <= 18000; ms += 200)
		add(&tally, ms, 6400, 200);
	assert_true(tally.is_distrusted && tally.audit.doubt_ns == START_NS + 5 * NS_PER_S);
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
		tally_add_sleep(&tally, &gpu, START_NS + ms * NS_PER_MS);
	add(&tally, 3000, 1, 10);
	add(&tally, 3100, 3, 10);
	assert_joules(tally, 1 + 2);
	assert_int_equal(tally.unseen_ns, 0);
}

TEST(a_count_that_reads_0_for_a_while_is_a_gap_and_not_all_that_it_ever_counted)
{
	struct sensor_tally tally = { 0 };

	add(&tally, 0, 500, NAN);
	add(&tally, 1000, 0, NAN);
	add(&tally, 2000, 0, NAN);
	add(&tally, 3000, 530, NAN);
	add(&tally, 4000, 540, NAN);
	assert_joules(tally, 10);
}

TEST(ten_times_the_limit_is_no_figure_by_power_or_by_counter)
{
	struct sensor_tally by_power = { 0 }, by_counter = { 0 };

	add(&by_power, 0, NAN, 7000);
	assert_int_equal(by_power.state, SENSOR_FAILING);
	add(&by_power, 20, NAN, 1400);
	assert_int_equal(by_power.state, SENSOR_AWAKE);
	add(&by_counter, 0, 0, NAN);
	add(&by_counter, 1000, 7000, NAN);
	assert_int_equal(by_counter.state, SENSOR_FAILING);
	assert_non_null(strstr(by_counter.why.cause, "faster than is possible"));
	assert_joules(by_counter, 0);
}

TEST(a_rest_loses_no_joules_whether_work_or_sleep_ends_it)
{
	struct sensor_tally tally = { 0 };

	add(&tally, 0, 5000, 10);
	tally_add_rest(&tally, false);
	add(&tally, 22000, 9000, 300);
	assert_joules(tally, 4000);
	add(&tally, 23000, 9010, 10);
	tally_add_rest(&tally, false);
	tally_add_sleep(&tally, &gpu, START_NS + 43 * NS_PER_S);
	assert_joules(tally, 4010 + 20 * 10);
	assert_int_equal(tally.unseen_ns, 0);
}

/*
 * A minute of a load that steps, read as the helper would. The counter steps every 100 ms, and from
 * `lies_from_ms` on counts `factor` times the truth. The power is the mean of the last second.
 */
static struct sensor_tally play(uint64_t seed, int longest_step_ms, double factor, int lies_from_ms,
				double *true_j)
{
	enum { LENGTH_MS = 60000 };
	static double joules_at[LENGTH_MS + 1];
	struct sensor_tally tally = { 0 };
	double watts = 80, count_j = 0, shown_j = 0;

	for (int ms = 0, next_step_ms = 0, next_read_ms = 1000; ms < LENGTH_MS; ms++) {
		if (ms == next_step_ms) {
			watts = 80 + (double)random_below(&seed, 620);
			next_step_ms += 150 + (int)random_below(&seed, longest_step_ms);
		}
		joules_at[ms + 1] = joules_at[ms] + watts / 1000;
		count_j += watts / 1000 * (ms < lies_from_ms ? 1 : factor);
		shown_j = ms % 100 == 37 ? count_j : shown_j;
		if (ms < next_read_ms)
			continue;
		add(&tally, ms, shown_j, joules_at[ms] - joules_at[ms - 1000]);
		next_read_ms += tally.is_integrated ? 20 : tally.audit.is_running ? 203 : 1000;
		*true_j = joules_at[ms] - joules_at[1000];
	}
	return tally;
}

TEST(a_true_counter_passes_every_audit_however_the_load_steps)
{
	for (uint64_t seed = 1; seed <= 200; seed++) {
		double true_j;
		struct sensor_tally tally = play(seed, seed % 2 ? 500 : 8000, 1, 0, &true_j);

		assert_false(tally.is_distrusted);
		assert_true(tally.audit.n_passed && fabs(tally.joules / true_j - 1) < 0.01);
	}
}

TEST(a_counter_that_lies_gives_way_to_power_also_if_it_starts_later)
{
	for (uint64_t seed = 1; seed <= 20; seed++) {
		double true_j, factor = seed % 2 ? 0.57 : 1.37;
		struct sensor_tally tally = play(seed, 1000000, factor, 0, &true_j);

		assert_true(tally.is_distrusted && fabs(tally.joules / true_j - 1) < 0.02);
		assert_true(play(seed, 1000000, factor, 20000, &true_j).is_distrusted);
	}
}

static double parse(const char *text, bool counts_energy, double scale)
{
	char copy[128];

	snprintf(copy, sizeof(copy), "%s", text);
	return meter_parse_text(copy, counts_energy, scale);
}

TEST(a_meter_s_number_is_that_of_its_last_whole_line_in_its_unit)
{
	static const char *const befores[] = { "", "60\n", "watts\r\n1\r\n\r\n", " \t" };
	static const char *const afters[] = { "", "\n", "\r\n", " \n\n", "\n30" };
	static const struct {
		const char *unit;
		bool is_energy;
		double scale;
	} units[] = { { "", false, 1 },        { " W 1734000000000000 us", false, 1 },
		      { "w", false, 1 },       { " kW", false, 1e3 },
		      { "\tmW", false, 1e-3 }, { " J", true, 1 },
		      { " KWH", true, 3.6e6 } };
	static const char *const refused[] = { "",      "\n",           "W",        "nan",
					       "1,5",   "1 234 W",      "230 V",    "3 MW",
					       "2 kWh", "12:00:01 300", "60\noff\n" };
	uint64_t seed = 1;
	char text[128];

	for (int i = 0; i < 5000; i++) {
		double number = (double)random_below(&seed, 1000000) / 8;
		size_t unit = random_below(&seed, ARRAY_SIZE(units));
		const char *after = afters[random_below(&seed, ARRAY_SIZE(afters))];

		snprintf(text, sizeof(text), "%s%.3f%s%s",
			 *after ? befores[random_below(&seed, ARRAY_SIZE(befores))] : "", number,
			 units[unit].unit, after);
		assert_true(parse(text, units[unit].is_energy, 1) == number * units[unit].scale);
		assert_true(parse(text, units[unit].is_energy, 4) == number * 4);
	}
	for (size_t i = 0; i < ARRAY_SIZE(refused); i++)
		assert_true(isnan(parse(refused[i], false, 1)));
	assert_true(parse("2 A", false, 230) == 460);
}

static size_t put(uint8_t *table, size_t at, uint64_t value)
{
	for (int byte = 0; byte < 8; byte++)
		table[at++] = (uint8_t)(value >> 8 * byte);
	return at;
}

TEST(amd_s_count_is_found_in_each_revision_and_never_beyond_the_bytes)
{
	static const size_t places[] = { [4] = 24, [5] = 88, [6] = 16, [7] = 24, [8] = 24 };
	uint64_t seed = 1;

	for (int round = 0; round < 2000; round++) {
		uint8_t revision = (uint8_t)random_below(&seed, 12), table[256];
		size_t at = revision < ARRAY_SIZE(places) ? places[revision] : 8;

		memset(table, 0xff, sizeof(table));
		table[2] = 1;
		table[3] = revision;
		for (uint64_t id = 0; revision == 9 && id < 7; id++) {
			uint64_t type = random_below(&seed, 8), count = 1 + random_below(&seed, 2);

			at = put(table, at, 3 << 24 | type << 20 | id << 10 | count) +
			     (count << type / 2);
		}
		at = revision == 9 ? put(table, at, 6 << 20 | 7 << 10 | 1) : MAX(at, 8);
		assert_true(isnan(amd_parse_metrics(table, sizeof(table))));
		at = put(table, at, 123 << 16);
		double joules = amd_parse_metrics(table, at);

		assert_true(revision >= 4 && revision <= 9 ? joules == 123 : isnan(joules));
		assert_true(isnan(amd_parse_metrics(table, random_below(&seed, at))));
	}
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
		cmocka_unit_test(
			a_counter_that_sticks_between_two_far_readings_leaves_that_time_in_doubt),
		cmocka_unit_test(a_counter_that_restarts_or_leaps_leaves_a_gap_and_no_joules),
		cmocka_unit_test(power_is_not_held_over_a_failure_or_a_long_silence),
		cmocka_unit_test(a_sleep_adds_nothing_and_is_no_gap_though_the_counter_restarts),
		cmocka_unit_test(
			a_count_that_reads_0_for_a_while_is_a_gap_and_not_all_that_it_ever_counted),
		cmocka_unit_test(ten_times_the_limit_is_no_figure_by_power_or_by_counter),
		cmocka_unit_test(a_rest_loses_no_joules_whether_work_or_sleep_ends_it),
		cmocka_unit_test(a_true_counter_passes_every_audit_however_the_load_steps),
		cmocka_unit_test(a_counter_that_lies_gives_way_to_power_also_if_it_starts_later),
		cmocka_unit_test(a_meter_s_number_is_that_of_its_last_whole_line_in_its_unit),
		cmocka_unit_test(amd_s_count_is_found_in_each_revision_and_never_beyond_the_bytes),
		cmocka_unit_test(only_a_whole_reply_of_a_bmc_that_measures_gives_watts),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
