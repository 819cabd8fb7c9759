/* GPUs in long samples: all of pwrstat and its helpers, on the made-up clock. */
#include "rig.h"

#include <endian.h>
#include <math.h>
#include <stdio.h>

#define BATTERY "/sys/class/power_supply/BAT0/"
#define CARD "/sys/class/hwmon/hwmon0/"

/* Times are seconds since the start. Its counter stands still from one to the other. */
static struct card {
	enum { AMD, INTEL, APU, UNMETERED } kind;
	double idle_w, busy_w, busy_from_s, busy_to_s;
	double still_from_s, still_to_s;
	bool catches_up;
	double unknown_from_s; /* unless 0, its firmware gives no levels for 3 s from then */
	double halves_from_s;  /* unless 0, it counts half the truth from then on */
	double asleep_from_s;  /* unless 0, it may sleep, and does so from then on */
	int64_t began_ns;
} card;

static double joules_until(double at_s)
{
	return card.idle_w * at_s +
	       (card.busy_w - card.idle_w) * fmax(fmin(at_s, card.busy_to_s) - card.busy_from_s, 0);
}

static double count_at(double at_s)
{
	if (card.halves_from_s)
		return (joules_until(at_s) + joules_until(fmin(at_s, card.halves_from_s))) / 2;
	if (at_s < card.still_to_s)
		return joules_until(fmin(at_s, card.still_from_s));
	return joules_until(at_s) -
	       !card.catches_up * (joules_until(card.still_to_s) - joules_until(card.still_from_s));
}

static void put_number(const char *file, double number)
{
	char line[32];

	snprintf(line, sizeof(line), "%.0f", number);
	fake_put(line, CARD "%s", file);
}

/* Revision 1.4, whose count of 2^-16 J lies at byte 24. */
static void put_metrics(double joules)
{
	uint64_t table[] = { htole64(0x04010020), 0, 0, htole64(llround(joules * 0x1p16)) };
	char *path FREED = alloc_format("%s" CARD "device/gpu_metrics", fake.tree.sysroot);
	FILE *file = fopen(path, "w");

	if (!file || fwrite(table, sizeof(table), 1, file) != 1 || fclose(file))
		abort();
}

static void play_card(void)
{
	double at_s = to_seconds(fake.awake_ns - card.began_ns);
	bool is_busy = at_s >= card.busy_from_s && at_s < card.busy_to_s;

	if (card.asleep_from_s) {
		fake_put("auto", CARD "device/power/control");
		fake_put(at_s < card.asleep_from_s ? "active" : "suspended",
			 CARD "device/power/runtime_status");
	}
	if (card.kind == INTEL) {
		put_number("energy1_input", 1e6 * (1000 + count_at(at_s)));
		return;
	}
	if (card.kind != UNMETERED)
		put_number("power1_input", 1e6 * (is_busy ? card.busy_w : card.idle_w));
	put_number("freq1_input", is_busy ? 2e9 : 5e8);
	put_number("device/gpu_busy_percent", 100 * is_busy);
	put_number("temp1_input", 60000);
	if (card.unknown_from_s && at_s >= card.unknown_from_s && at_s < card.unknown_from_s + 3) {
		put_number("freq1_input", 65535e6);
		put_number("device/gpu_busy_percent", 255);
		put_number("temp1_input", 511000);
	}
	if (card.kind != AMD)
		return;
	put_number("power1_cap", is_busy ? 6e8 : 3e8);
	put_metrics(1000 + count_at(at_s));
}

static void start_with(struct card played, const char *arguments)
{
	card = played;
	card.began_ns = fake.awake_ns;
	rig_xeon(1);
	fake_put(card.kind == INTEL ? "xe" : "amdgpu", CARD "name");
	fake.before_helper = play_card;
	play_card();
	fake_start(arguments);
}

static void run_with(struct card played, const char *arguments)
{
	start_with(played, arguments);
	rig_finish();
}

static void suspend_for_an_hour_at(double seconds)
{
	fake_run_for(seconds);
	fake_suspend_to_idle(3600);
	rig_finish();
}

static int count_reads(const char *file)
{
	int count = 0;

	for (const char *at = text_string(&fake.paths_read); (at = strstr(at, file)); at++)
		count++;
	return count;
}

/* From the JSON Lines on standard output, after that many rows. */
static double figure(const char *key, int skipped)
{
	const char *at = strstr(text_string(&fake.out), key);

	while (at && skipped--)
		at = strstr(at + 1, key);
	return at ? strtod(at + strlen(key) + strlen("\":"), NULL) : NAN;
}

static double total_of(const char *key)
{
	const char *totals = strstr(text_string(&fake.out), "\"totals\"");

	return strtod(strstr(totals, key) + strlen(key) + strlen("\":"), NULL);
}

TEST(a_counter_that_stands_still_for_a_third_of_a_sample_loses_no_joules)
{
	run_with((struct card){ AMD, 200, .still_from_s = 20, 25 }, "--csv -i 15 -n 3");
	assert_cells("dgpu_j", NULL, "3000 3000 3000");
	assert_cells("total_w", NULL, "454 454 454");
	assert_said_once("the energy counter of gpu0");
}

/* The start's check has just passed, so no other is due. */
TEST(a_stall_between_two_checks_loses_no_joules)
{
	run_with((struct card){ AMD, 200, .still_from_s = 4.5, 7 }, "--csv -i 15 -n 2");
	assert_cells("dgpu_j", NULL, "3000 3000");
	assert_said_once("gpu0 stood still, so its energy for that time is an estimate");
}

TEST(a_counter_that_makes_up_for_its_stall_is_not_counted_twice)
{
	run_with((struct card){ AMD, 200, .still_from_s = 4.5, 7, .catches_up = true },
		 "--csv -i 15 -n 2");
	assert_cells("dgpu_j", NULL, "3000 3000");
}

TEST(a_stall_in_the_one_interval_of_measured_work_loses_no_joules)
{
	run_with((struct card){ AMD, 200, .still_from_s = 551, 555 }, "--csv --marks -i 600 -n 1");
	assert_cells("dgpu_j", NULL, "120000");
}

/* Held power misses at most a reading's worth of a change in the load. */
TEST(no_stall_of_over_two_readings_is_lost_from_the_totals)
{
	static const char *const runs[] = { "--json -i 1 -n 45", "--json -i 5 -n 9",
					    "--json -i 15 -n 3" };
	uint64_t seed = 1;

	for (int round = 0; round < 24; round++) {
		double from_s = (double)random_below(&seed, 3000) / 100;
		double to_s = from_s + 2.3 + (double)random_below(&seed, 800) / 100;
		double busy_w = round % 4 < 2 ? 200 : 400;
		double busy_from_s = (double)random_below(&seed, 4000) / 100;

		run_with(
			(struct card){ AMD, 200, busy_w, busy_from_s, 99, from_s, to_s, round % 2 },
			runs[round % 3]);
		assert_true(fabs(total_of("dgpu_j") - joules_until(45)) < 1 + 1.1 * (busy_w - 200));
		rig_tear_down(NULL);
		rig_set_up(NULL);
	}
}

TEST(a_stall_of_a_card_without_power_is_missing)
{
	run_with((struct card){ INTEL, 100, .still_from_s = 20, 25 }, "--csv -i 15 -n 3");
	assert_cells("dgpu_j", NULL, "1500 - 1500");
	assert_cells("total_w", NULL, "354 - 354");
	assert_said_once("figures of gpu0 are missing: its energy counter stands still");
}

TEST(what_such_a_card_makes_up_later_is_not_put_into_the_next_sample)
{
	run_with((struct card){ INTEL, 100, .still_from_s = 25, 35, .catches_up = true },
		 "--csv -i 15 -n 4");
	assert_cells("dgpu_j", NULL, "1500 - - 1500");
}

/* The start's check has just passed, and the next is not yet due. */
TEST(a_counter_that_starts_to_lie_between_two_checks_leaves_the_totals_incomplete)
{
	run_with((struct card){ AMD, 200, .halves_from_s = 4.5 }, "--json -i 30 -n 1");
	assert_said("so its power is integrated instead");
	assert_printed("\"complete\": false");
}

TEST(a_pause_in_the_load_is_no_stall)
{
	run_with((struct card){ AMD, 20, 320, 0, 20 }, "--csv -i 15 -n 3");
	assert_cells("dgpu_j", NULL, "4800 1800 300");
	assert_never_said("gpu0");
}

/* It is busy for 10 of the second sample's 15 s. Both edges may be 1.1 s late. */
TEST(a_card_s_load_clock_and_limit_are_those_of_the_whole_sample)
{
	run_with((struct card){ AMD, 30, 330, 17, 27 }, "-f jsonl --by device -i 15 -n 2");
	double share = 10.0 / 15, slack = 1.1 / 15;

	assert_true(fabs(figure("device_busy_pct", 1) / 100 - share) < slack);
	assert_true(fabs((figure("device_mhz", 1) - 500) / 1500 - share) < slack);
	assert_true(fabs((figure("device_w", 1) - 30) / 300 - share) < slack);
	assert_true(fabs(figure("device_limit_pct", 1) - 100.0 * 230 / 500) < 2.5);
}

TEST(a_level_that_cannot_be_true_is_in_no_mean)
{
	run_with((struct card){ AMD, 30, .unknown_from_s = 7 }, "--csv --by device -i 15 -n 1");
	assert_cells("device_busy_pct", NULL, "0");
	assert_cells("device_mhz", NULL, "500");
	assert_cells("device_temp_c", NULL, "60");
}

TEST(a_card_with_a_counter_is_read_less_than_once_a_second)
{
	run_with((struct card){ INTEL, 100 }, "--csv --by device -i 15 -n 20");
	assert_in_range(count_reads("energy1_input"), 20 * 14, 20 * 14 + 2);
}

TEST(a_gpu_in_no_sum_is_read_once_for_each_sample_and_gives_estimates)
{
	run_with((struct card){ APU, 15 }, "--csv --by device -i 15 -n 20");
	assert_in_range(count_reads("power1_input"), 20, 20 + 2);
	assert_said("its figures are estimates");
	assert_cells("device_w", "elapsed_s=300.000000", "15");
}

TEST(so_is_a_meter_s_counter)
{
	fake_put("1 W 17 us", "/sys/cray/pm_counters/power");
	fake_put("1000 J 17 us", "/sys/cray/pm_counters/energy");
	run_with((struct card){ APU, 15 }, "--csv --by device -i 15 -n 20");
	assert_in_range(count_reads("pm_counters/energy"), 20, 20 + 2);
}

TEST(the_load_of_a_card_without_a_power_sensor_is_called_an_estimate)
{
	run_with((struct card){ UNMETERED, .busy_from_s = 14, 16 }, "--csv --by device -i 15 -n 1");
	assert_cells("device_busy_pct", NULL, "*");
	assert_said_once("its figures are estimates");
}

TEST(a_stall_after_a_suspend_does_not_charge_the_card_for_the_suspend)
{
	start_with((struct card){ AMD, 100, .still_from_s = 20.9, 22.05, .catches_up = true },
		   "--json -i 1 -n 26");
	suspend_for_an_hour_at(20.5);
	assert_true(fabs(total_of("dgpu_j") - 2600) < 1);
}

TEST(nor_does_a_rest_that_a_suspend_interrupts)
{
	start_with((struct card){ AMD, 20, .asleep_from_s = 6.5 }, "--json -i 1 -n 15");
	suspend_for_an_hour_at(6.5);
	assert_true(fabs(total_of("dgpu_j") - 20 * 6.5) <= 20 * 0.2);
}

static void play_battery(void)
{
	bool is_busy = fmod(to_seconds(fake.awake_ns - card.began_ns), 15) < 9.5;

	fake_put(is_busy ? "25000000" : "10000000", BATTERY "power_now");
}

static void start_on_battery(const char *arguments)
{
	card.began_ns = fake.awake_ns;
	rig_xeon(1);
	fake_put("Battery", BATTERY "type");
	fake_put("Discharging", BATTERY "status");
	fake.before_helper = play_battery;
	play_battery();
	fake_start(arguments);
}

/* It is read every second, so each edge may be that much out, in the same direction. */
TEST(the_battery_s_power_is_that_of_the_whole_sample_too)
{
	start_on_battery("-f jsonl -i 15 -n 2");
	rig_finish();
	assert_true(fabs(figure("battery_w", 1) - (25 * 9.5 + 10 * 5.5) / 15) <= 1);
}

TEST(a_sample_that_was_partly_on_the_charger_has_no_battery_power)
{
	start_on_battery("--csv -i 5 -n 1");
	fake_run_for(1.5);
	fake_put("Charging", BATTERY "status");
	fake_run_for(2);
	fake_put("Discharging", BATTERY "status");
	rig_finish();
	assert_cells("battery_w", NULL, "-");
	assert_said_once("while a charger is plugged in");
}

TEST(the_first_reading_after_a_suspend_does_not_stand_for_the_suspend)
{
	start_on_battery("--json -i 15 -n 2");
	suspend_for_an_hour_at(20.5);
	assert_true(fabs(total_of("battery_w") - (25 * 9.5 + 10 * 5.5) / 15) <= 1);
}

TEST(nor_does_the_sample_in_which_it_lay)
{
	start_on_battery("--json -i 1 -n 30");
	suspend_for_an_hour_at(20.5);
	assert_true(fabs(total_of("battery_w") - (25 * 9.5 + 10 * 5.5) / 15) <= 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(a_counter_that_stands_still_for_a_third_of_a_sample_loses_no_joules),
		RIG_TEST(a_stall_between_two_checks_loses_no_joules),
		RIG_TEST(a_counter_that_makes_up_for_its_stall_is_not_counted_twice),
		RIG_TEST(a_stall_in_the_one_interval_of_measured_work_loses_no_joules),
		RIG_TEST(no_stall_of_over_two_readings_is_lost_from_the_totals),
		RIG_TEST(a_stall_of_a_card_without_power_is_missing),
		RIG_TEST(what_such_a_card_makes_up_later_is_not_put_into_the_next_sample),
		RIG_TEST(a_pause_in_the_load_is_no_stall),
		RIG_TEST(a_card_s_load_clock_and_limit_are_those_of_the_whole_sample),
		RIG_TEST(a_card_with_a_counter_is_read_less_than_once_a_second),
		RIG_TEST(a_gpu_in_no_sum_is_read_once_for_each_sample_and_gives_estimates),
		RIG_TEST(so_is_a_meter_s_counter),
		RIG_TEST(the_load_of_a_card_without_a_power_sensor_is_called_an_estimate),
		RIG_TEST(
			a_counter_that_starts_to_lie_between_two_checks_leaves_the_totals_incomplete),
		RIG_TEST(the_battery_s_power_is_that_of_the_whole_sample_too),
		RIG_TEST(a_level_that_cannot_be_true_is_in_no_mean),
		RIG_TEST(a_stall_after_a_suspend_does_not_charge_the_card_for_the_suspend),
		RIG_TEST(nor_does_a_rest_that_a_suspend_interrupts),
		RIG_TEST(a_sample_that_was_partly_on_the_charger_has_no_battery_power),
		RIG_TEST(the_first_reading_after_a_suspend_does_not_stand_for_the_suspend),
		RIG_TEST(nor_does_the_sample_in_which_it_lay),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
