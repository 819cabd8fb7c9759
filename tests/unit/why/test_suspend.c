/* Suspends on the fake machine, whose clocks can sleep. Its battery holds 50 Wh when full. */
#include "rig.h"
#include "text/phrase.h"

#define STATS "/sys/power/suspend_stats/"
#define BATTERY "/sys/class/power_supply/BAT0/"

static void put_number(double number, const char *path)
{
	fake_put(phrase("%.0f", number).text, "%s", path);
}

static void make_laptop(void)
{
	rig_xeon(1);
	fake_put("Battery", BATTERY "type");
	fake_put("Discharging", BATTERY "status");
	put_number(3.6e6, BATTERY "power_now");
	put_number(40e6, BATTERY "energy_now");
	put_number(50e6, BATTERY "energy_full");
	fake_put("[s2idle] deep", "/sys/power/mem_sleep");
	fake_put("18446744073709551615", STATS "max_hw_sleep");
	fake_put("0", STATS "success");
	fake_put("0", STATS "fail");
	fake_put("0", STATS "total_hw_sleep");
	fake_put("0", STATS "last_hw_sleep");
}

static void count_suspend(double hardware_s)
{
	fake_put("1", STATS "success");
	put_number(1e6 * hardware_s, STATS "total_hw_sleep");
	put_number(1e6 * hardware_s, STATS "last_hw_sleep");
	fake_put("8", "/sys/power/pm_wakeup_irq");
	fake_put("rtc0", "/sys/kernel/irq/8/actions");
}

/* The watch is awake for 3 s at 3.6 W, which takes 3 mWh more. */
static void watch(void (*suspend)(double), double seconds, double hardware_s, double lost_mwh)
{
	make_laptop();
	fake_start("why --check");
	fake_run_for(1);
	suspend(seconds);
	count_suspend(hardware_s);
	put_number(40e6 - 1e3 * (lost_mwh + 3), BATTERY "energy_now");
	fake_run_for(60);
}

static void ask_after(double seconds, double hardware_s)
{
	fake_suspend_to_idle(seconds);
	count_suspend(hardware_s);
	rig_run("why");
}

TEST(a_healthy_suspend_is_given_its_drain_and_nothing_else_is_judged)
{
	watch(fake_suspend_to_idle, 60, 57, 5);
	assert_int_equal(fake_status(), 0);
	assert_printed("1 worked, 0 failed; suspended for 60 s");
	assert_printed("really slept for 95% of the time");
	assert_printed("lost about 0.6% an hour (0.30 W)");
	assert_printed("woken by the alarm clock (rtc0, IRQ 8)");
	assert_printed("No fault found in what could be tested.");
	assert_printed("the machine while it is awake");
	assert_never_printed("load");
}

TEST(hardware_that_stays_awake_is_a_cause_and_a_short_drain_only_a_suspect)
{
	watch(fake_suspend_to_idle, 60, 53, 50);
	assert_int_equal(fake_status(), 3);
	assert_printed("CAUSE: the hardware does not really sleep in suspend");
	assert_printed("It slept for 88% of that time");
	assert_printed("SUSPECT: the battery drains fast in suspend");
	assert_printed("6.0% an hour, or 48% in a night");
}

TEST(a_drain_beyond_two_steps_of_any_gauge_is_a_cause)
{
	watch(fake_suspend_to_idle, 1800, 1790, 1250);
	assert_int_equal(fake_status(), 3);
	assert_printed("CAUSE: the battery drains fast in suspend");
	assert_printed("5.0% an hour");
}

TEST(a_gauge_that_stands_still_gives_no_drain_and_no_pass)
{
	watch(fake_suspend_to_idle, 60, 59, -3);
	assert_never_printed("an hour");
	assert_printed("drain in suspend: the battery's gauge showed no fall");
}

TEST(a_suspend_of_seconds_is_not_judged)
{
	watch(fake_suspend_to_idle, 5, 2, 10);
	assert_int_equal(fake_status(), 0);
	assert_never_printed("an hour");
	assert_printed("too short to judge");
}

TEST(a_suspend_in_which_the_clocks_ran_on_is_a_fault_of_unknown_length)
{
	watch(fake_suspend_to_idle, 0, 0, 0);
	assert_int_equal(fake_status(), 3);
	assert_printed("CAUSE: the hardware does not really sleep in suspend");
	assert_never_printed("suspended for");
}

TEST(a_suspend_to_ram_has_a_drain_but_no_time_that_the_hardware_counts)
{
	watch(fake_suspend_to_ram, 3600, 0, 250);
	assert_int_equal(fake_status(), 0);
	assert_printed("lost about 0.5% an hour");
	assert_never_printed("hardware");
}

TEST(the_suspends_since_boot_are_held_against_the_clocks)
{
	make_laptop();
	ask_after(36000, 9000);
	assert_printed("Suspends since boot: 1 worked, 0 failed; suspended for 10 h");
	assert_printed("SUSPECT: the hardware does not really sleep in suspend");
	assert_printed("It slept for 25% of that time");
}

/* Eight hours in 32 bits of microseconds leave 3030 s. */
TEST(a_night_that_overflows_intels_count_is_no_fault)
{
	make_laptop();
	fake_put("523986009990", STATS "max_hw_sleep");
	ask_after(8 * 3600, 3030);
	assert_printed("really slept for at least 50 min 30 s");
	assert_never_printed("suspend_shallow");
	assert_printed("sleep in suspend");
}

TEST(time_that_may_have_been_spent_hibernating_is_no_fault)
{
	make_laptop();
	fake_put("259:3", "/sys/power/resume");
	ask_after(36000, 7200);
	assert_never_printed("suspend_shallow");
}

/* 57 s at 3.6 W and 3 s at 63.6 W. */
TEST(a_burst_at_the_end_of_a_long_watch_is_not_taken_for_its_draw)
{
	make_laptop();
	fake_start("why -i 60");
	fake_run_for(57.5);
	put_number(63.6e6, BATTERY "power_now");
	fake_run_for(10);
	assert_printed("the whole machine draws 6.6 W");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(a_healthy_suspend_is_given_its_drain_and_nothing_else_is_judged),
		RIG_TEST(hardware_that_stays_awake_is_a_cause_and_a_short_drain_only_a_suspect),
		RIG_TEST(a_drain_beyond_two_steps_of_any_gauge_is_a_cause),
		RIG_TEST(a_gauge_that_stands_still_gives_no_drain_and_no_pass),
		RIG_TEST(a_suspend_of_seconds_is_not_judged),
		RIG_TEST(a_suspend_in_which_the_clocks_ran_on_is_a_fault_of_unknown_length),
		RIG_TEST(a_suspend_to_ram_has_a_drain_but_no_time_that_the_hardware_counts),
		RIG_TEST(the_suspends_since_boot_are_held_against_the_clocks),
		RIG_TEST(a_night_that_overflows_intels_count_is_no_fault),
		RIG_TEST(time_that_may_have_been_spent_hibernating_is_no_fault),
		RIG_TEST(a_burst_at_the_end_of_a_long_watch_is_not_taken_for_its_draw),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
