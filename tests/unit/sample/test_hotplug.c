/* Whatever befalls the machine or the process during a run, no cell is wrong. */
#include "rig.h"

#include <signal.h>

TEST(the_cpu_that_reads_a_package_goes_offline_and_returns)
{
	rig_xeon(2);
	fake_start("--csv --by cpu -n 5");
	fake_run_for(1.5);
	fake_cpu_off(0);
	fake_run_for(2);
	fake_cpu_on(0);
	rig_finish();
	assert_cells("busy_pct", "cpu=0", "50 - - - 50");
	assert_cells("ipc", "cpu=0", "2 - - - 2");
	assert_cells("busy_pct", "cpu=1", "10 10 10 10 10");
	assert_cells("pkg_j", "cpu=0", "80 80 80 80 80");
	assert_cells("core_c6_pct", "cpu=0", "30 30 30 30 30");
	assert_said_once("CPU 0 went offline");
	assert_said_once("CPU 0 came online");
}

TEST(package_events_that_die_with_their_cpu_are_opened_elsewhere)
{
	rig_xeon(2);
	fake_put("0", CPU_DIR "/isolated");
	fake_start("--csv --by package -n 4");
	fake_run_for(1.5);
	fake_cpu_off(1);
	rig_finish();
	assert_cells("pkg_w", "package=0", "80 - 80 80");
	assert_cells("pkg_w", "package=1", "140 140 140 140");
}

TEST(a_whole_package_goes_offline_and_returns)
{
	rig_xeon(2);
	fake_start("--csv -n 5");
	fake_run_for(1.5);
	for (int cpu = 4; cpu < 8; cpu++)
		fake_cpu_off(cpu);
	fake_run_for(2);
	for (int cpu = 4; cpu < 8; cpu++)
		fake_cpu_on(cpu);
	rig_finish();
	assert_cells("pkg_w", NULL, "220 - 80 - 220");
	assert_cells("pkg_c6_pct", NULL, "5 - 8 - 5");
	assert_cells("busy_pct", NULL, "30 - 30 - 30");
}

TEST(registers_are_read_through_another_cpu_when_theirs_goes_offline)
{
	rig_intel(0x55, "aperfmperf");
	rig_cpus(1, 1, 2, 1);
	fake_msr("0x606", "0-1", 0xA0E03, 0);
	fake_msr("0x611", "0-1", 1, 30 * 0x1p14);
	fake_start("--csv -n 3");
	fake_run_for(1.5);
	fake_cpu_off(0);
	rig_finish();
	assert_cells("pkg_w", NULL, "30 30 30");
}

TEST(a_cpu_that_was_offline_at_the_start_gets_a_row_when_it_comes)
{
	rig_xeon(2);
	fake_cpu_off(2);
	fake_start("--csv --by cpu -n 3");
	fake_run_for(1.5);
	fake_cpu_on(2);
	rig_finish();
	assert_cells("busy_pct", "cpu=2", "- 50");
	assert_cells("core", "cpu=2", "1 1");
	assert_cells("busy_pct", "cpu=3", "10 10 10");
}

static void bounce_cpu(int cpu, double after_s)
{
	fake_start("--csv --by cpu -n 4");
	fake_run_for(after_s);
	fake_cpu_off(cpu);
	fake_run_for(0.0001);
	fake_cpu_on(cpu);
	rig_finish();
}

/* Its group has moved to the sibling, and counts that CPU without a sign. */
TEST(a_cpu_that_goes_off_and_on_between_samples_never_shows_its_siblings_counts)
{
	rig_xeon(2);
	bounce_cpu(0, 1.5);
	assert_cells("busy_pct", "cpu=0", "50 - 50 50");
	assert_cells("busy_pct", "cpu=1", "10 10 10 10");
	assert_cells("pkg_w", "cpu=0", "80 80 80 80");
}

TEST(a_bounce_that_no_uevent_tells_of_is_found_from_the_frozen_counters)
{
	rig_xeon(2);
	fake.uevents_are_off = true;
	bounce_cpu(0, 1.5);
	assert_cells("busy_pct", "cpu=0", "50 - 50 50");
	assert_cells("ipc", "cpu=0", "2 - 2 2");
	assert_said_once("some counters stopped");
}

TEST(a_bounce_whose_uevents_overflowed_puts_every_cpu_in_doubt)
{
	rig_xeon(2);
	fake.uevents_overflow = true;
	bounce_cpu(0, 1.5);
	assert_cells("busy_pct", "cpu=0", "50 - 50 50");
	assert_cells("busy_pct", "cpu=5", "10 - 10 10");
}

static void check_suspend_to_idle(void)
{
	fake_start("--csv --by package -n 3");
	fake_run_for(1.5);
	fake_event("power/energy-pkg", "0-3", 2);
	fake_suspend_to_idle(15);
	fake_event("power/energy-pkg", "0-3", 80);
	rig_finish();
	assert_cells("interval_s", "package=0", "1 16 1");
	assert_cells("elapsed_s", "package=0", "1 17 18");
	assert_cells("pkg_j", "package=0", "80 110 80");
	assert_cells("pkg_w", "package=0", "80 6.875 80");
	assert_cells("pkg_c6_pct", "package=0", "8 8 8");
	assert_cells("tsc_mhz", "package=0", "2400 2400 2400");
	assert_said_once("suspended for 15.0 s");
}

TEST(counters_that_live_through_a_suspend_to_idle_span_the_sleep)
{
	rig_xeon(2);
	check_suspend_to_idle();
	fake.perf_clock_sleeps = true;
	check_suspend_to_idle();
}

TEST(a_suspend_to_ram_loses_one_interval_and_no_more)
{
	rig_xeon(2);
	fake_start("--csv --by cpu -n 4");
	fake_run_for(1.5);
	fake_suspend_to_ram(60);
	rig_finish();
	assert_cells("busy_pct", "cpu=0", "50 - 50 50");
	assert_cells("busy_pct", "cpu=7", "10 - 10 10");
	assert_cells("pkg_w", "cpu=0", "80 - 80 80");
	assert_cells("pkg_w", "cpu=4", "140 - 140 140");
	assert_said_once("suspended for 60.0 s with its CPUs off");
}

/* The registers behind perf's events, which count on whatever becomes of those. */
static struct fake_count *add_energy_registers(void)
{
	fake_msr("0x606", "0-7", 0xA0E03, 0);
	fake_msr("0x611", "0-3", 0xFFFF0000, 80 * 0x1p14);
	struct fake_count *energy = fake_msr("0x611", "4-7", 1e9, 140 * 0x1p14);

	energy->range = 0x1p32;
	return energy;
}

TEST(a_package_that_goes_off_and_on_loses_no_joules)
{
	rig_xeon(2);
	add_energy_registers();
	fake_start("--csv -i 10 -n 4 --show Pkg_J");
	fake_run_for(25);
	for (int cpu = 0; cpu < 8; cpu++)
		if (cpu != 3)
			fake_cpu_off(cpu);
	for (int cpu = 0; cpu < 8; cpu++)
		if (cpu != 3)
			fake_cpu_on(cpu);
	rig_finish();
	assert_cells("pkg_j", NULL, "2200 2200 2200 2200");
}

/* The kernel holds reads up while it moves a CPU, so the two often come together. */
TEST(a_late_read_before_a_package_goes_off_and_on_skews_no_watts)
{
	rig_xeon(2);
	add_energy_registers();
	fake_start("--csv --by package -n 4 --show PkgWatt");
	fake_run_for(1.5);
	fake_find_count("power/energy-pkg")->stall_ns = 100 * NS_PER_MS;
	fake_run_for(1);
	for (int cpu = 4; cpu < 8; cpu++)
		fake_cpu_off(cpu);
	for (int cpu = 4; cpu < 8; cpu++)
		fake_cpu_on(cpu);
	rig_finish();
	assert_cells("pkg_j", "package=1", "140 154 126 140");
	assert_cells("pkg_w", "package=1", "140 140 140 140");
}

TEST(a_suspend_loses_no_joules_unless_the_register_starts_again)
{
	rig_xeon(2);
	struct fake_count *energy = add_energy_registers();

	fake_start("--csv --by package -n 5 --show Pkg_J");
	fake_run_for(1.5);
	fake_suspend_to_ram(2);
	fake_run_for(2);
	fake_suspend_to_ram(2);
	for (int cpu = 4; cpu < 8; cpu++)
		energy->value[cpu] = 0;
	rig_finish();
	assert_cells("pkg_j", "package=0", "80 240 80 240 80");
	assert_cells("pkg_j", "package=1", "140 420 140 - 140");
}

TEST(a_step_of_the_wall_clock_moves_only_the_date)
{
	rig_xeon(2);
	fake_start("--csv -n 2");
	fake_run_for(1.5);
	fake.date_offset_ns -= 3600 * NS_PER_S;
	rig_finish();
	assert_cells("time", NULL, "2026-01-01T00:00:01.000Z 2025-12-31T23:00:02.000Z");
	assert_cells("elapsed_s", NULL, "1 2");
	assert_cells("pkg_w", NULL, "220 220");
}

TEST(a_stopped_process_gives_one_long_row_and_returns_to_its_grid)
{
	rig_xeon(2);
	fake_start("--csv -n 4");
	fake_run_for(1.25);
	fake_pass_ns(30 * NS_PER_S);
	rig_finish();
	assert_cells("elapsed_s", NULL, "1 31.25 32 33");
	assert_cells("pkg_j", NULL, "220 6655 165 220");
	assert_cells("pkg_w", NULL, "220 220 220 220");
	assert_cells("busy_pct", NULL, "30 30 30 30");
}

TEST(slow_reads_do_not_make_the_rows_drift)
{
	rig_xeon(1);
	fake.perf_read_ns = 1000000;
	rig_run("-i 10ms -n 1000 --show Busy%");
	assert_printed("Totals: 10.000 s in 1000 samples");
}

TEST(each_counter_is_divided_by_its_own_time_when_a_sweep_is_slow)
{
	rig_xeon(2);
	fake_start("--csv --by cpu -i 100ms -n 3 --show Avg_MHz,PkgWatt,CPU%c6");
	fake_run_for(0.15);
	fake.perf_read_ns = 3000000;
	fake_run_for(0.1);
	fake.perf_read_ns = 10;
	rig_finish();
	assert_cells("avg_mhz", "cpu=0", "1500 1500 1500");
	assert_cells("avg_mhz", "cpu=7", "180 180 180");
	assert_cells("core_c6_pct", "cpu=6", "30 30 30");
	assert_cells("pkg_w", "cpu=4", "140 140 140");
}

TEST(sigusr1_takes_a_sample_now_and_sigterm_ends_with_the_rest)
{
	rig_xeon(2);
	fake_start("--csv -i 10");
	fake_run_for(4);
	fake_signal(SIGUSR1);
	fake_run_for(8);
	fake_signal(SIGTERM);
	assert_int_equal(fake_status(), 0);
	assert_cells("elapsed_s", NULL, "4 10 12");
	assert_cells("pkg_j", NULL, "880 1320 440");
}

/* CPU 7 stays, so that something is always online. */
TEST(random_hotplug_gives_true_cells_or_none_and_whole_figures_afterwards)
{
	uint64_t seed = 24;

	rig_xeon(2);
	for (int round = 0; round < 24; round++) {
		fake.uevents_are_off = round % 2;
		fake_start("--csv --by cpu -n 9 --show Busy%,IPC,CPU%c6,PkgWatt");
		for (int step = 0; step < 16; step++) {
			int cpu = (int)random_below(&seed, 7);

			fake_run_for((double)random_below(&seed, 375) / 1000);
			(cpuset_has(&fake.online, cpu) ? fake_cpu_off : fake_cpu_on)(cpu);
		}
		for (int cpu = 0; cpu < 7; cpu++)
			if (!cpuset_has(&fake.online, cpu))
				fake_cpu_on(cpu);
		rig_finish();
		assert_cells("busy_pct", "cpu=0", "?50 ?50 ?50 ?50 ?50 ?50 ?50 ?50 50");
		assert_cells("busy_pct", "cpu=3", "?10 ?10 ?10 ?10 ?10 ?10 ?10 ?10 10");
		assert_cells("ipc", "cpu=4", "?2 ?2 ?2 ?2 ?2 ?2 ?2 ?2 2");
		assert_cells("core_c6_pct", "cpu=2", "?30 ?30 ?30 ?30 ?30 ?30 ?30 ?30 30");
		assert_cells("pkg_w", "cpu=0", "?80 ?80 ?80 ?80 ?80 ?80 ?80 ?80 80");
		assert_cells("pkg_j", "cpu=4", "?140 ?140 ?140 ?140 ?140 ?140 ?140 ?140 140");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(the_cpu_that_reads_a_package_goes_offline_and_returns),
		RIG_TEST(package_events_that_die_with_their_cpu_are_opened_elsewhere),
		RIG_TEST(a_whole_package_goes_offline_and_returns),
		RIG_TEST(registers_are_read_through_another_cpu_when_theirs_goes_offline),
		RIG_TEST(a_cpu_that_was_offline_at_the_start_gets_a_row_when_it_comes),
		RIG_TEST(
			a_cpu_that_goes_off_and_on_between_samples_never_shows_its_siblings_counts),
		RIG_TEST(a_bounce_that_no_uevent_tells_of_is_found_from_the_frozen_counters),
		RIG_TEST(a_bounce_whose_uevents_overflowed_puts_every_cpu_in_doubt),
		RIG_TEST(counters_that_live_through_a_suspend_to_idle_span_the_sleep),
		RIG_TEST(a_suspend_to_ram_loses_one_interval_and_no_more),
		RIG_TEST(a_package_that_goes_off_and_on_loses_no_joules),
		RIG_TEST(a_late_read_before_a_package_goes_off_and_on_skews_no_watts),
		RIG_TEST(a_suspend_loses_no_joules_unless_the_register_starts_again),
		RIG_TEST(a_step_of_the_wall_clock_moves_only_the_date),
		RIG_TEST(a_stopped_process_gives_one_long_row_and_returns_to_its_grid),
		RIG_TEST(slow_reads_do_not_make_the_rows_drift),
		RIG_TEST(each_counter_is_divided_by_its_own_time_when_a_sweep_is_slow),
		RIG_TEST(sigusr1_takes_a_sample_now_and_sigterm_ends_with_the_rest),
		RIG_TEST(random_hotplug_gives_true_cells_or_none_and_whole_figures_afterwards),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
