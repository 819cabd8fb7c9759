/* A source that stands still or fails gives way to the next, and what goes missing has a reason. */
#include "rig.h"

#include <errno.h>

static struct fake_count *perf_package(double watts)
{
	rig_intel(0x55, "aperfmperf");
	rig_cpus(1, 1, 1, 1);
	fake_add_pmu("power", SCOPE_PACKAGE, NULL);
	return fake_event("power/energy-pkg", "0", watts);
}

/* In units of 2^-14 J. */
static void msr_package(double watts)
{
	fake_msr("0x606", "0", 0xA0E03, 0);
	fake_msr("0x611", "0", 1, watts * 0x1p14)->range = 0x1p32;
}

TEST(an_event_that_stands_still_gives_way_to_powercap)
{
	perf_package(0);
	rig_zone("0", "package-0", 70, 262143328850);
	rig_run("--csv -n 3");
	assert_cells("pkg_w", NULL, "- 70 70");
	assert_said_once("now comes from powercap");
}

TEST(a_second_source_that_stands_still_gives_way_to_a_third)
{
	perf_package(0);
	rig_zone("0", "package-0", 0, 262143328850);
	msr_package(45);
	rig_run("--csv -n 4");
	assert_cells("pkg_w", NULL, "- - 45 45");
}

TEST(a_first_step_after_a_standstill_is_not_one_interval_s_energy)
{
	struct fake_count *event = perf_package(0);

	fake_start("--csv -i 0.25 -n 5");
	fake_run_for(0.5);
	event->per_s[0] = 3 * 20 * 0x1p32;
	fake_run_for(0.25);
	event->per_s[0] /= 3;
	rig_finish();
	assert_cells("pkg_w", NULL, "- - - 20 20");
}

TEST(a_second_source_on_the_same_register_does_not_pass_its_catching_up_for_power)
{
	struct fake_count *event = perf_package(100);
	struct fake_count *zone = rig_zone("0", "package-0", 100, 262143328850);
	const double watts[] = { 100, 0, 200, 100 };

	fake_start("--csv -n 4");
	for (size_t i = 0; i < ARRAY_SIZE(watts); i++) {
		event->per_s[0] = watts[i] * 0x1p32;
		zone->per_s[0] = watts[i] * 1e6;
		fake_run_for(1);
	}
	rig_finish();
	assert_cells("pkg_w", NULL, "100 - - 100");
}

TEST(a_counter_that_rises_in_long_steps_gives_no_0_w_after_one)
{
	struct fake_count *event = perf_package(0);

	fake_start("--csv -i 0.04 -n 14");
	fake_run_for(0.45);
	event->per_s[0] = 2000 * 0x1p32;
	fake_run_for(0.01);
	event->per_s[0] = 0;
	rig_finish();
	assert_cells("pkg_w", NULL, "- - - - - - - - - - - - - -");
}

TEST(a_source_that_fails_for_a_while_serves_again_afterwards)
{
	rig_intel(0x55, "");
	rig_cpus(1, 1, 1, 1);
	struct fake_count *zone = rig_zone("0", "package-0", 70, 262143328850);

	msr_package(71);
	fake_start("--csv -n 8");
	fake_run_for(1.5);
	zone->read_error = -EIO;
	fake_run_for(2);
	zone->read_error = 0;
	rig_finish();
	assert_cells("pkg_w", NULL, "70 - 71 71 70 70 70 70");
}

TEST(a_count_that_is_no_energy_gives_way_and_comes_back)
{
	rig_intel(0x55, "aperfmperf");
	rig_cpus(1, 1, 1, 1);
	rig_load("0", 0.5, 2000);
	struct fake_count *event = fake_find_count("msr/aperf");

	fake_msr("0xE8", "0", 1, 1100e6);
	event->per_s[0] = 0;
	fake_start("--csv -n 5 --show Avg_MHz");
	fake_run_for(3);
	event->per_s[0] = 1000e6;
	rig_finish();
	assert_cells("avg_mhz", NULL, "- 1100 1100 1000 1000");
}

TEST(only_the_package_that_stands_still_is_read_elsewhere)
{
	rig_xeon(1);
	fake_event("power/energy-pkg", "2-3", 0);
	rig_zone("0", "package-0", 81, 262143328850);
	rig_zone("1", "package-1", 141, 262143328850);
	rig_run("--csv --by package -n 2");
	assert_cells("pkg_w", NULL, "80 - 80 141");
}

TEST(an_instruction_count_that_never_moves_is_given_as_the_reason_for_no_ipc)
{
	rig_xeon(1);
	fake_event("cpu/instructions", "0-3", 0);
	rig_run("-f json -n 2");
	assert_said_once("the instruction count from perf is not counting");
	assert_printed("\"complete\": true");
}

TEST(a_cycle_count_that_never_moves_is_no_clock_of_0_mhz)
{
	rig_xeon(1);
	fake_event("msr/aperf", "0-3", 0);
	rig_run("--csv -n 1");
	assert_cells("avg_mhz", NULL, "-");
	assert_said("APERF from perf is not counting");
}

TEST(a_column_that_fails_from_the_start_gets_one_warning)
{
	rig_intel(0x55, "");
	rig_cpus(1, 1, 1, 1);
	rig_load("0", 0.5, 2000);
	rig_zone("0", "package-0", 70, 262143328850)->read_error = -EINVAL;
	rig_run("--csv -n 2 --show PkgWatt,Busy%");
	assert_said_once("Invalid argument");
}

TEST(a_limit_that_is_lifted_in_mid_run_is_named)
{
	perf_package(20);
	rig_zone("0", "package-0", 20, 262143328850);
	fake_put("long_term", RIG_ZONE("0", "constraint_0_name"));
	fake_put("40000000", RIG_ZONE("0", "constraint_0_power_limit_uw"));
	fake_start("--csv -n 2");
	fake_run_for(1.5);
	fake_put("0", RIG_ZONE("0", "constraint_0_power_limit_uw"));
	rig_finish();
	assert_cells("pkg_limit_pct", NULL, "50 -");
	assert_said("the package power limit from powercap has no value");
}

TEST(cpufreq_is_not_blamed_for_a_cpu_that_is_going_down)
{
	rig_xeon(1);
	struct fake_count *khz = fake_counting_file(CPU_DIR "/cpu1/cpufreq/scaling_cur_freq", 0);

	khz->value[0] = 2000000;
	fake_start("--csv -n 2 -c 1 --show Cur_MHz");
	fake_run_for(1.5);
	khz->read_error = -EBUSY;
	rig_finish();
	assert_cells("cur_mhz", NULL, "2000 -");
	assert_never_said("cpufreq");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(an_event_that_stands_still_gives_way_to_powercap),
		RIG_TEST(a_second_source_that_stands_still_gives_way_to_a_third),
		RIG_TEST(a_first_step_after_a_standstill_is_not_one_interval_s_energy),
		RIG_TEST(
			a_second_source_on_the_same_register_does_not_pass_its_catching_up_for_power),
		RIG_TEST(a_counter_that_rises_in_long_steps_gives_no_0_w_after_one),
		RIG_TEST(a_source_that_fails_for_a_while_serves_again_afterwards),
		RIG_TEST(a_count_that_is_no_energy_gives_way_and_comes_back),
		RIG_TEST(only_the_package_that_stands_still_is_read_elsewhere),
		RIG_TEST(an_instruction_count_that_never_moves_is_given_as_the_reason_for_no_ipc),
		RIG_TEST(a_cycle_count_that_never_moves_is_no_clock_of_0_mhz),
		RIG_TEST(a_column_that_fails_from_the_start_gets_one_warning),
		RIG_TEST(a_limit_that_is_lifted_in_mid_run_is_named),
		RIG_TEST(cpufreq_is_not_blamed_for_a_cpu_that_is_going_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
