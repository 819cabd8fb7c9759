/* What the table and its totals say in words: throttling, the battery and suspends. */
#include "rig.h"

#define BATTERY "/sys/class/power_supply/BAT0/"
#define HEAT_EVENTS "/sys/devices/system/cpu/cpu%d/thermal_throttle/package_throttle_count"

/* Package 1 is held back for that share of the time, which the register counts in 1/1024 s. */
static void throttled_server(double share)
{
	rig_xeon(1);
	fake_msr("0x606", "0-3", 0xA0E03, 0);
	fake_msr("0x1B1", "0-3", 0x88250000, 0);
	fake_msr("0x613", "0-3", 1, 0);
	fake_rate("0x613", "2-3", 1024 * share);
}

TEST(a_sample_and_the_totals_say_by_what_and_for_how_long)
{
	throttled_server(0.25);
	rig_run("-i 1 -n 8");
	assert_printed("1.000 s  THROTTLED: package 1 by the power limit, 25% of the time\n");
	assert_printed("\nThrottled: package 1 by the power limit for 2 s, 25% of the time.\n");
	rig_run("-S -n 2");
	assert_printed("  Throttled\n");
	assert_printed("  power:25%\n");
}

TEST(a_machine_that_runs_free_gets_no_word)
{
	throttled_server(0);
	rig_run("-i 1 -n 2");
	assert_never_printed("THROTTLED");
	assert_never_printed("Throttled");
}

TEST(nobody_reads_for_it_who_chose_other_columns)
{
	throttled_server(0.25);
	rig_run("-n 2 --show PkgWatt");
	assert_never_printed("THROTTLED");
	rig_run("-n 2 --hide Throttle");
	assert_never_printed("THROTTLED");
}

TEST(one_throttled_second_in_a_long_run_is_still_told)
{
	throttled_server(0.5);
	fake_start("-q -S -i 1 -n 200");
	fake_run_for(1);
	fake_rate("0x613", "2-3", 0);
	rig_finish();
	assert_printed("by the power limit for 0.5 s, 0.25% of the time.");
}

TEST(heat_is_told_without_registers_and_an_old_count_is_not)
{
	rig_xeon(1);
	for (int cpu = 0; cpu < 4; cpu++)
		fake_put("61", HEAT_EVENTS, cpu);
	fake_start("--no-msr -i 1 -n 4");
	fake_run_for(1.5);
	fake_put("62", HEAT_EVENTS, 0);
	fake_put("62", HEAT_EVENTS, 1);
	rig_finish();
	rig_check_text(&fake.out, "THROTTLED: package 0 by heat\n", 1, __FILE__, __LINE__);
	assert_printed("Throttled: package 0 by heat in 1 of 4 samples.");
}

static void on_battery(void)
{
	rig_intel(0x9A, "");
	rig_cpus(1, 1, 2, 1);
	fake_put("Battery", BATTERY "type");
	fake_put("Discharging", BATTERY "status");
	fake_put("18000000", BATTERY "power_now");
	fake_put("45000000", BATTERY "energy_now");
}

TEST(the_totals_give_the_time_left_at_the_batterys_rate)
{
	on_battery();
	rig_run("-i 1 -n 2");
	assert_printed(
		"Battery: at 18.00 W, the 45.0 Wh that are left would last about 2 h 30 min.");
}

TEST(a_battery_that_draws_less_than_the_processor_gives_no_time_left)
{
	on_battery();
	rig_zone("0", "package-0", 25, 262143328850);
	rig_run("-i 1 -n 2");
	assert_printed("Totals");
	assert_never_printed("would last");
}

/* The one waking second at 18 W is 5 mWh. */
TEST(a_suspend_is_told_with_what_it_took_even_in_the_first_sample)
{
	on_battery();
	fake_start("-i 1 -n 2");
	fake_run_for(0.5);
	fake_suspend_to_ram(7200);
	fake_put("43795000", BATTERY "energy_now");
	rig_finish();
	assert_said_once("the suspend took about 1.20 Wh from the battery, at 0.60 W");
	assert_printed("Suspended: for 2 h, which took about 1.20 Wh from the battery.");
}

TEST(a_recording_keeps_the_suspend)
{
	on_battery();
	fake_start("-i 1 -n 2 -f pwr");
	fake_run_for(0.5);
	fake_suspend_to_ram(7200);
	fake_put("43795000", BATTERY "energy_now");
	rig_finish();
	rig_check_text(&fake.out, "\"slept_ns\":\"7200000000000\",\"slept_battery_j\":4320.000", 1,
		       __FILE__, __LINE__);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(a_sample_and_the_totals_say_by_what_and_for_how_long),
		RIG_TEST(a_machine_that_runs_free_gets_no_word),
		RIG_TEST(nobody_reads_for_it_who_chose_other_columns),
		RIG_TEST(one_throttled_second_in_a_long_run_is_still_told),
		RIG_TEST(heat_is_told_without_registers_and_an_old_count_is_not),
		RIG_TEST(the_totals_give_the_time_left_at_the_batterys_rate),
		RIG_TEST(a_battery_that_draws_less_than_the_processor_gives_no_time_left),
		RIG_TEST(a_suspend_is_told_with_what_it_took_even_in_the_first_sample),
		RIG_TEST(a_recording_keeps_the_suspend),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
