/* Energy from each source, where files alone cannot show it. */
#include "rig.h"

#include <errno.h>
#include <signal.h>

#define WIDE_RANGE_UJ 262143328850
#define NARROW_RANGE_UJ 65532610987

static void one_intel_package(void)
{
	rig_intel(0x55, "aperfmperf");
	rig_cpus(1, 1, 2, 1);
}

static void perf_package(double watts)
{
	fake_add_pmu("power", SCOPE_PACKAGE, NULL);
	fake_event("power/energy-pkg", "0-63", watts);
}

/* In units of 2^-14 J. */
static struct fake_count *msr_package(double watts)
{
	fake_msr("0x606", "0-1", 0xA0E03, 0);
	struct fake_count *energy = fake_msr("0x611", "0-1", 0xFFFF0000, watts * 0x1p14);

	energy->range = 0x1p32;
	return energy;
}

TEST(a_wrap_within_a_second_gives_the_true_watts)
{
	one_intel_package();
	rig_zone("0", "package-0", 50, WIDE_RANGE_UJ)->value[0] = 262100000000;
	rig_run("--csv -n 2");
	assert_cells("pkg_w", NULL, "50 50");
}

TEST(powercap_is_polled_through_several_wraps_in_one_interval)
{
	one_intel_package();
	rig_zone("0", "package-0", 400, NARROW_RANGE_UJ);
	rig_run("--csv -i 600 -n 2");
	assert_cells("pkg_j", NULL, "240000 240000");
	assert_cells("interval_s", NULL, "600 600");
}

TEST(an_msr_is_polled_through_several_wraps_in_one_interval)
{
	one_intel_package();
	msr_package(400);
	rig_run("--csv -i 1h -n 1");
	assert_cells("pkg_j", NULL, "1440000");
}

TEST(perf_is_polled_where_the_kernels_own_timer_is_too_slow)
{
	one_intel_package();
	perf_package(400);
	rig_run("--csv -i 600 -n 1");
	assert_cells("pkg_j", NULL, "240000");
}

TEST(an_interval_that_a_signal_cuts_short_keeps_its_polls)
{
	one_intel_package();
	rig_zone("0", "package-0", 400, NARROW_RANGE_UJ);
	fake_start("--csv -i 1d");
	fake_run_for(600);
	fake_signal(SIGINT);
	rig_finish();
	assert_cells("pkg_j", NULL, "240000");
}

static void check_a_stop_of_200_seconds_is_missing(const char *arguments)
{
	fake_start(arguments);
	fake_run_for(1.5);
	fake_pass_ns(200 * NS_PER_S);
	rig_finish();
	assert_cells("pkg_w", NULL, "400 - 400");
	assert_said_once("its figures are missing");
}

TEST(a_stop_long_enough_to_hide_a_wrap_leaves_energy_missing)
{
	one_intel_package();
	perf_package(400);
	rig_zone("0", "package-0", 400, NARROW_RANGE_UJ);
	check_a_stop_of_200_seconds_is_missing("--csv -n 3");
	check_a_stop_of_200_seconds_is_missing("--csv -n 3 --no-perf");
}

TEST(a_fall_that_is_no_wrap_is_missing_at_any_interval)
{
	one_intel_package();
	struct fake_count *energy = rig_zone("0", "package-0", 6, NARROW_RANGE_UJ);

	energy->value[0] = 5000e6;
	fake_start("--csv -i 60 -n 3");
	fake_run_for(70);
	energy->value[0] -= 690e6;
	rig_finish();
	assert_cells("pkg_w", NULL, "6 - 6");
	assert_said_once("went backwards");
}

TEST(a_counter_that_gains_4_kj_a_second_is_missing)
{
	one_intel_package();
	rig_zone("0", "package-0", 4000, WIDE_RANGE_UJ);
	rig_run("--csv -n 3");
	assert_cells("pkg_w", NULL, "- - -");
	assert_said_once("faster than is possible");
}

TEST(totals_with_a_lost_interval_say_that_they_are_incomplete)
{
	one_intel_package();
	struct fake_count *energy = rig_zone("0", "package-0", 6, WIDE_RANGE_UJ);

	fake_start("-n 3 --show PkgWatt");
	fake_run_for(1.5);
	energy->value[0] -= 8e6;
	rig_finish();
	assert_printed("12.00*");
	assert_printed("incomplete: counts were lost in 1 of 3 samples");
}

TEST(the_scale_of_a_perf_event_comes_from_the_kernel)
{
	one_intel_package();
	perf_package(50);
	rig_run("--csv");
	assert_cells("pkg_w", NULL, "50");
	fake_put("4.656612873077392578125e-10", PMU_DIR "/power/events/energy-pkg.scale");
	rig_run("--csv");
	assert_cells("pkg_w", NULL, "100");
}

TEST(an_event_that_is_not_in_joules_is_not_taken_for_energy)
{
	one_intel_package();
	perf_package(50);
	fake_put("mWatts", PMU_DIR "/power/events/energy-pkg.unit");
	rig_run("--csv");
	assert_never_printed("pkg_w");
}

TEST(an_amd_package_that_every_cpu_or_chiplet_reports_counts_once)
{
	rig_amd();
	rig_cpus(1, 12, 1, 1);
	fake_add_pmu("power", SCOPE_PACKAGE, "0-11");
	fake_event("power/energy-pkg", "0-11", 68);
	fake_start("--csv --show PkgWatt");
	fake.n_perf_reads = 0;
	rig_finish();
	assert_cells("pkg_w", NULL, "68");
	assert_int_equal(fake.n_perf_reads, 1);
}

TEST(an_intel_package_that_every_cpu_reports_counts_once)
{
	rig_intel(0xAD, "aperfmperf");
	rig_cpus(1, 2, 2, 2);
	fake_add_pmu("power", SCOPE_PACKAGE, "0-7");
	fake_event("power/energy-pkg", "0-7", 68);
	rig_run("--csv");
	assert_cells("pkg_w", NULL, "68");
}

TEST(intel_dies_add_their_energy_and_average_their_residency)
{
	rig_intel(0x55, "aperfmperf");
	rig_cpus(1, 2, 2, 1);
	fake_add_pmu("power", SCOPE_DIE, NULL);
	fake_add_pmu("cstate_die", SCOPE_DIE, NULL);
	fake_event("power/energy-pkg", "0-3", 68);
	fake_event("cstate_die/c6-residency", "0-1", 0.1 * FAKE_TSC_HZ);
	fake_event("cstate_die/c6-residency", "2-3", 0.3 * FAKE_TSC_HZ);
	rig_run("--csv --by package");
	assert_cells("pkg_w", NULL, "136");
	assert_cells("pkg_c6_pct", NULL, "20");
}

TEST(platform_energy_is_not_added_up_over_packages)
{
	rig_xeon(2);
	fake_event("power/energy-psys", "0-7", 300);
	rig_run("--csv");
	assert_cells("psys_w", NULL, "300");
	assert_cells("pkg_w", NULL, "220");
}

TEST(amd_core_energy_counts_once_for_each_core)
{
	rig_amd();
	rig_cpus(1, 1, 2, 2);
	fake_add_pmu("power_core", SCOPE_CORE, NULL);
	fake_event("power_core/energy-core", "0-1", 3);
	fake_event("power_core/energy-core", "2-3", 5);
	rig_run("--csv");
	assert_cells("cores_w", NULL, "8");
	rig_run("--csv --by cpu");
	assert_cells("cores_w", NULL, "3 - 5 -");
}

TEST(a_counter_that_stands_still_is_judged_in_each_interval)
{
	one_intel_package();
	perf_package(0);
	fake_event("power/energy-gpu", "0-1", 0);
	fake_start("--csv -n 4");
	fake_run_for(1);
	fake_event("power/energy-pkg", "0-1", 20);
	fake_run_for(2);
	fake_event("power/energy-pkg", "0-1", 0);
	rig_finish();
	assert_cells("pkg_w", NULL, "- - 20 -");
	assert_cells("gpu_w", NULL, "0 0 0 0");
	assert_said_once("package energy from perf is not counting");
}

TEST(each_source_serves_when_the_better_ones_are_left_out)
{
	one_intel_package();
	perf_package(10);
	rig_zone("0", "package-0", 20, WIDE_RANGE_UJ);
	msr_package(30);
	rig_run("--csv");
	assert_cells("pkg_w", NULL, "10");
	fake.n_perf_opens = 0;
	rig_run("--csv --no-perf");
	assert_cells("pkg_w", NULL, "20");
	assert_int_equal(fake.n_perf_opens, 0);
	rig_run("--csv --no-perf --no-powercap");
	assert_cells("pkg_w", NULL, "30");
	rig_run("--csv --no-perf --no-powercap --no-msr");
	assert_never_printed("pkg_w");
}

TEST(an_unknown_model_has_whatever_the_kernel_offers)
{
	rig_xeon(2);
	rig_intel(0xFE, "aperfmperf");
	rig_zone("0", "package-0", 80, WIDE_RANGE_UJ);
	rig_zone("0:0", "core", 50, WIDE_RANGE_UJ);
	rig_run("--csv --by package");
	assert_cells("pkg_w", NULL, "80 140");
	assert_cells("cores_w", NULL, "50 -");
	assert_cells("core_c6_pct", NULL, "30 30");
}

static void check_failure_costs_only(struct fake_count *failing, const char *key, int error)
{
	fake_start("--csv -n 5");
	fake_run_for(1.5);
	failing->read_error = error;
	fake_run_for(2);
	failing->read_error = 0;
	rig_finish();
	assert_cells(key, NULL, "30 - - - 30");
	assert_cells("busy_pct", NULL, "50 50 50 50 50");
	assert_said_once(strerror(-error));
}

TEST(a_counter_that_fails_and_recovers_loses_only_its_own_cells)
{
	static const int errors[] = { -EIO, -EINVAL, -ENODATA };

	one_intel_package();
	rig_load("0-1", 0.5, 3000);
	fake_add_pmu("power", SCOPE_PACKAGE, NULL);
	struct fake_count *event = fake_event("power/energy-gpu", "0-1", 30);
	struct fake_count *msr = msr_package(30);

	rig_zone("0", "package-0", 0, WIDE_RANGE_UJ)->open_error = -EACCES;
	struct fake_count *file = rig_zone("0:0", "dram", 30, WIDE_RANGE_UJ);

	for (size_t i = 0; i < ARRAY_SIZE(errors); i++) {
		check_failure_costs_only(event, "gpu_w", errors[i]);
		check_failure_costs_only(file, "ram_w", errors[i]);
		check_failure_costs_only(msr, "pkg_w", errors[i]);
	}
}

TEST(a_counter_that_fails_at_the_start_is_taken_up_when_it_recovers)
{
	one_intel_package();
	rig_load("0-1", 0.5, 3000);
	struct fake_count *energy = rig_zone("0", "package-0", 30, WIDE_RANGE_UJ);

	energy->read_error = -EIO;
	fake_start("--csv -n 3 --show PkgWatt,Busy%");
	fake_run_for(1.5);
	energy->read_error = 0;
	rig_finish();
	assert_cells("pkg_w", NULL, "- - 30");
}

TEST(energy_that_moves_in_steps_at_1_ms_has_exact_totals_and_one_notice)
{
	static const double steps_uj[] = { 0, 100e3, 50e3, 0, 0, 150e3 };

	one_intel_package();
	struct fake_count *energy = rig_zone("0", "package-0", 0, WIDE_RANGE_UJ);

	fake_start("-i 1ms -n 120 --show PkgWatt");
	for (int i = 0; i < 120; i++) {
		energy->value[0] += steps_uj[i % ARRAY_SIZE(steps_uj)];
		fake_run_for(0.001);
	}
	rig_finish();
	assert_printed("6.00    50.00\n");
	assert_never_printed("incomplete");
	assert_said_once("the totals are exact");
	assert_never_said("not counting");
}

TEST(power_far_above_the_rating_is_shown_as_read)
{
	one_intel_package();
	rig_zone("0", "package-0", 159, WIDE_RANGE_UJ);
	rig_zone("1", "psys", 20, WIDE_RANGE_UJ);
	fake_put("long_term", RIG_ZONE("0", "constraint_0_name"));
	fake_put("45000000", RIG_ZONE("0", "constraint_0_power_limit_uw"));
	fake_put("45000000", RIG_ZONE("0", "constraint_0_max_power_uw"));
	rig_run("--csv");
	assert_cells("pkg_w", NULL, "159");
	assert_cells("psys_w", NULL, "20");
	assert_cells("pkg_limit_pct", NULL, "353.33");
}

TEST(a_batterys_power_over_a_long_interval_is_a_mean_and_not_its_last_instant)
{
	one_intel_package();
	fake_put("Battery", "/sys/class/power_supply/BAT0/type");
	fake_put("Discharging", "/sys/class/power_supply/BAT0/status");
	fake_put("20000000", "/sys/class/power_supply/BAT0/power_now");
	fake_start("--csv -i 600 -n 1 --show BatWatt");
	fake_run_for(301);
	fake_put("10000000", "/sys/class/power_supply/BAT0/power_now");
	rig_finish();
	assert_cells("battery_w", NULL, "15");
}

static void check_a_stop_in_mid_sample(struct fake_count *count, const char *arguments)
{
	fake_start(arguments);
	fake_run_for(1.5);
	count->stall_ns = 30 * NS_PER_S;
	fake_run_for(31);
	count->stall_ns = 100 * NS_PER_MS;
	rig_finish();
	assert_cells("pkg_w", NULL, "6 6 6 6");
	assert_cells("interval_s", NULL, "1 31 1 1");
}

TEST(a_stop_between_reading_a_count_and_reading_the_clock_skews_no_rate)
{
	one_intel_package();
	check_a_stop_in_mid_sample(msr_package(6), "--csv -n 4");
	check_a_stop_in_mid_sample(rig_zone("0", "package-0", 6, WIDE_RANGE_UJ), "--csv -n 4");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(a_wrap_within_a_second_gives_the_true_watts),
		RIG_TEST(powercap_is_polled_through_several_wraps_in_one_interval),
		RIG_TEST(an_msr_is_polled_through_several_wraps_in_one_interval),
		RIG_TEST(perf_is_polled_where_the_kernels_own_timer_is_too_slow),
		RIG_TEST(an_interval_that_a_signal_cuts_short_keeps_its_polls),
		RIG_TEST(a_stop_long_enough_to_hide_a_wrap_leaves_energy_missing),
		RIG_TEST(a_fall_that_is_no_wrap_is_missing_at_any_interval),
		RIG_TEST(a_counter_that_gains_4_kj_a_second_is_missing),
		RIG_TEST(totals_with_a_lost_interval_say_that_they_are_incomplete),
		RIG_TEST(the_scale_of_a_perf_event_comes_from_the_kernel),
		RIG_TEST(an_event_that_is_not_in_joules_is_not_taken_for_energy),
		RIG_TEST(an_amd_package_that_every_cpu_or_chiplet_reports_counts_once),
		RIG_TEST(an_intel_package_that_every_cpu_reports_counts_once),
		RIG_TEST(intel_dies_add_their_energy_and_average_their_residency),
		RIG_TEST(platform_energy_is_not_added_up_over_packages),
		RIG_TEST(amd_core_energy_counts_once_for_each_core),
		RIG_TEST(a_counter_that_stands_still_is_judged_in_each_interval),
		RIG_TEST(each_source_serves_when_the_better_ones_are_left_out),
		RIG_TEST(an_unknown_model_has_whatever_the_kernel_offers),
		RIG_TEST(a_counter_that_fails_and_recovers_loses_only_its_own_cells),
		RIG_TEST(a_counter_that_fails_at_the_start_is_taken_up_when_it_recovers),
		RIG_TEST(energy_that_moves_in_steps_at_1_ms_has_exact_totals_and_one_notice),
		RIG_TEST(power_far_above_the_rating_is_shown_as_read),
		RIG_TEST(a_batterys_power_over_a_long_interval_is_a_mean_and_not_its_last_instant),
		RIG_TEST(a_stop_between_reading_a_count_and_reading_the_clock_skews_no_rate),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
