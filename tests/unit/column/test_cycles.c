/* Frequency, residency and instructions, and how they combine into rows. */
#include "rig.h"

#include "app/session.h"

static void intel_cpus(int cores, int threads_each)
{
	rig_intel(0x55, "aperfmperf");
	rig_cpus(1, 1, cores, threads_each);
}

/* CPUs 0 and 1 are the threads of a performance core; CPU 2 is an efficient core. */
static void hybrid(void)
{
	rig_intel(0x9A, "aperfmperf");
	fake_add_cpu(0, 0, 0, 0);
	fake_add_cpu(1, 0, 0, 0);
	fake_add_cpu(2, 0, 0, 8);
	fake_add_pmu("cpu_core", SCOPE_CPU, "0-1");
	fake_add_pmu("cpu_atom", SCOPE_CPU, "2");
	fake_add_pmu("cstate_core", SCOPE_CORE, NULL);
	rig_load("0", 0.8, 4000);
	rig_load("1", 0.2, 4000);
	rig_load("2", 0.2, 2800);
	fake_event("cpu_core/instructions", "0-1", 1600e6);
	fake_event("cpu_atom/instructions", "2", 560e6);
	fake_event("cstate_core/c6-residency", "0-1", 0.1 * FAKE_TSC_HZ);
	fake_event("cstate_core/c6-residency", "2", 0.7 * FAKE_TSC_HZ);
}

TEST(rows_by_cpu_have_wider_figures_on_the_first_row_only)
{
	rig_xeon(2);
	rig_run("--csv --by cpu");
	assert_cells("cpu", NULL, "0 1 2 3 4 5 6 7");
	assert_cells("avg_mhz", "package=0", "1500 180 1500 180");
	assert_cells("bzy_mhz", "package=0", "3000 1800 3000 1800");
	assert_cells("ipc", "package=0", "2 1 2 1");
	assert_cells("core_c1_pct", "package=0", "20 60 20 60");
	assert_cells("core_c6_pct", NULL, "30 - 30 - 30 - 30 -");
	assert_cells("pkg_w", NULL, "80 - - - 140 - - -");
}

/* 1680 M cycles and 3180 M instructions a core, in 0.6 busy seconds. */
TEST(rows_by_core_take_ratios_from_summed_counts)
{
	rig_xeon(2);
	rig_run("--csv --by core");
	assert_printed("interval_s,package,core,pkg_w");
	assert_cells("avg_mhz", NULL, "840 840 840 840");
	assert_cells("busy_pct", NULL, "30 30 30 30");
	assert_cells("bzy_mhz", NULL, "2800 2800 2800 2800");
	assert_cells("ipc", NULL, "1.893 1.893 1.893 1.893");
	assert_cells("ram_w", NULL, "11 - 23 -");
}

TEST(rows_by_package_and_system_add_energy_and_average_residency)
{
	rig_xeon(2);
	rig_run("--csv --by package");
	assert_cells("pkg_c6_pct", NULL, "8 2");
	assert_cells("nj_per_instruction", NULL, "12.579 22.013");
	rig_run("--csv -S -i 2 -n 1");
	assert_printed("interval_s,pkg_w");
	assert_cells("pkg_w", NULL, "220");
	assert_cells("ram_j", NULL, "68");
	assert_cells("pkg_c6_pct", NULL, "5");
	assert_cells("nj_per_instruction", NULL, "17.296");
}

TEST(an_smi_that_stops_every_cpu_counts_once)
{
	rig_xeon(2);
	fake_event("msr/smi", "0-7", 3);
	rig_run("--csv");
	assert_cells("smi", NULL, "3");
}

TEST(scalability_is_pperf_over_aperf)
{
	rig_xeon(1);
	fake_event("msr/pperf", "0,2", 0.9 * 1500e6);
	fake_event("msr/pperf", "1,3", 0.5 * 180e6);
	rig_run("--csv --by core");
	assert_cells("scalability_pct", NULL, "85.71 85.71");
}

TEST(energy_for_each_instruction_is_missing_for_part_of_a_package)
{
	rig_xeon(2);
	rig_run("--csv --by package -c 0-4");
	assert_cells("nj_per_instruction", NULL, "12.579 -");
	assert_cells("pkg_w", NULL, "80 140");
	assert_cells("busy_pct", NULL, "30 50");
}

TEST(each_kind_of_core_is_counted_by_its_own_pmu)
{
	hybrid();
	rig_run("--csv --by cpu");
	assert_cells("ipc", NULL, "0.5 2 1");
	assert_cells("core_c6_pct", NULL, "10 - 70");
	assert_never_said("missing");
}

TEST(cores_with_one_and_two_threads_weigh_as_what_each_figure_measures)
{
	hybrid();
	rig_run("--csv");
	assert_cells("core_c6_pct", NULL, "40");
	assert_cells("busy_pct", NULL, "40");
	assert_cells("bzy_mhz", NULL, "3800");
}

TEST(turbo_is_against_each_cores_own_base_frequency)
{
	hybrid();
	for (int cpu = 0; cpu < 3; cpu++)
		fake_put(cpu < 2 ? "1900000" : "1400000", CPU_DIR "/cpu%d/cpufreq/base_frequency",
			 cpu);
	rig_run("--csv --by cpu");
	assert_cells("turbo_ratio", NULL, "2.105 2.105 2");
}

TEST(derived_c1_is_0_when_the_rest_adds_up_to_slightly_more_than_the_tsc)
{
	intel_cpus(1, 1);
	rig_load("0", 0.302, 3000);
	fake_add_pmu("cstate_core", SCOPE_CORE, NULL);
	fake_event("cstate_core/c6-residency", "0", 0.7 * FAKE_TSC_HZ);
	rig_run("--csv");
	assert_cells("core_c1_pct", NULL, "0");
}

TEST(a_cpu_that_never_ran_has_no_busy_clock)
{
	intel_cpus(2, 1);
	rig_load("0", 0, 0);
	rig_load("1", 0.5, 3000);
	rig_run("--csv --by cpu");
	assert_cells("busy_pct", NULL, "0 50");
	assert_cells("bzy_mhz", NULL, "- 3000");
	assert_cells("turbo_ratio", NULL, "- 1.25");
	rig_run("--csv");
	assert_cells("bzy_mhz", NULL, "3000");
}

TEST(busy_stays_within_100_when_aperf_is_four_times_the_tsc)
{
	intel_cpus(1, 1);
	rig_load("0", 1.001, 9600);
	rig_run("--csv");
	assert_cells("busy_pct", NULL, "100");
	assert_cells("bzy_mhz", NULL, "9600");
}

TEST(a_nearly_idle_cpu_shows_no_ipc_in_the_hundreds)
{
	rig_xeon(1);
	rig_load("1", 1e-6, 1000);
	fake_event("cpu/instructions", "1", 300e3);
	rig_run("--csv --by cpu");
	assert_cells("ipc", NULL, "2 - 2 1");
}

TEST(multiplexed_instructions_are_scaled_and_the_other_counters_untouched)
{
	rig_xeon(1);
	fake.core_pmu_share = 0.5;
	fake_start("--csv --by cpu -n 3");
	fake_run_for(1);
	fake.core_pmu_share = 0;
	fake_run_for(1);
	fake.core_pmu_share = 0.1;
	rig_finish();
	assert_cells("ipc", "cpu=0", "2 - 2");
	assert_cells("avg_mhz", "cpu=0", "1500 1500 1500");
	assert_said_once("got no hardware counter");
}

TEST(the_registers_give_the_same_figures_as_perf)
{
	intel_cpus(1, 1);
	fake_msr("0x10", "0", 1, FAKE_TSC_HZ);
	fake_msr("0xE7", "0", 1, 0.5 * FAKE_TSC_HZ);
	fake_msr("0xE8", "0", 1, 1500e6);
	fake_msr("0x3FD", "0", 1, 0.3 * FAKE_TSC_HZ);
	fake_msr("0x3F9", "0", 1, 0.08 * FAKE_TSC_HZ);
	fake_msr("0x606", "0", 0xA0E03, 0);
	fake_msr("0x613", "0", 0xFFFFFFF0, 0.25 * 1024)->range = 0x1p32;
	rig_run("--csv");
	assert_cells("bzy_mhz", NULL, "3000");
	assert_cells("core_c1_pct", NULL, "20");
	assert_cells("core_c6_pct", NULL, "30");
	assert_cells("pkg_c6_pct", NULL, "8");
	assert_cells("pkg_throttled_pct", NULL, "25");
	assert_never_printed("pkg_c2_pct");
}

TEST(a_sleep_credited_all_at_once_never_exceeds_its_interval)
{
	intel_cpus(1, 1);
	fake_put("C6", CPU_DIR "/cpu0/cpuidle/state0/name");
	struct fake_count *time = fake_counting_file(CPU_DIR "/cpu0/cpuidle/state0/time", 0);

	fake_start("--csv -n 6");
	fake_run_for(2.5);
	time->value[0] += 2.5e6;
	rig_finish();
	assert_cells("idle_c6_pct", NULL, "0 0 100 100 50 0");
}

TEST(requested_and_hardware_states_stay_apart)
{
	rig_xeon(1);
	fake_put("C6", CPU_DIR "/cpu0/cpuidle/state0/name");
	fake_counting_file(CPU_DIR "/cpu0/cpuidle/state0/time", 0.45e6);
	rig_run("--csv -c 0");
	assert_cells("idle_c6_pct", NULL, "45");
	assert_cells("core_c6_pct", NULL, "30");
}

TEST(cpufreq_is_not_read_where_aperf_gives_the_clock)
{
	rig_xeon(1);
	fake_put("800000", CPU_DIR "/cpu0/cpufreq/scaling_cur_freq");
	rig_run("--csv");
	assert_cells("bzy_mhz", NULL, "2800");
	assert_null(strstr(text_string(&fake.paths_read), "scaling_cur_freq"));
}

TEST(of_a_sleeping_gpu_nothing_but_the_name_is_read)
{
	rig_amd();
	rig_cpus(1, 1, 1, 1);
	fake_put("k10temp", "/sys/class/hwmon/hwmon1/name");
	fake_put("Tctl", "/sys/class/hwmon/hwmon1/temp1_label");
	fake_put("56000", "/sys/class/hwmon/hwmon1/temp1_input");
	fake_put("amdgpu", "/sys/class/hwmon/hwmon2/name");
	fake_put("edge", "/sys/class/hwmon/hwmon2/temp1_label");
	fake_put("90000", "/sys/class/hwmon/hwmon2/temp1_input");
	fake_put("9000000", "/sys/class/hwmon/hwmon2/power1_average");
	rig_run("--csv --show all");
	assert_cells("pkg_temp_c", NULL, "56");
	assert_null(strstr(text_string(&fake.paths_read), "hwmon2/temp"));
	assert_null(strstr(text_string(&fake.paths_read), "hwmon2/power"));
}

static void put_throttle_counts(const char *count)
{
	for (int cpu = 0; cpu < 2; cpu++) {
		fake_put(count, CPU_DIR "/cpu%d/thermal_throttle/core_throttle_count", cpu);
		fake_put(count, CPU_DIR "/cpu%d/thermal_throttle/package_throttle_count", cpu);
	}
}

TEST(throttle_events_from_before_the_run_are_not_throttling_now)
{
	intel_cpus(1, 2);
	rig_intel(0x55, "pts");
	fake_msr("0x1B1", "0-1", 0x88000000, 0);
	put_throttle_counts("61");
	fake_start("--csv -n 3 --show Throttle");
	fake_run_for(1.5);
	put_throttle_counts("63");
	rig_finish();
	assert_cells("throttle", NULL, "none thermal none");
}

TEST(throttle_events_that_both_threads_report_count_once)
{
	struct session *session = ALLOC(struct session, 1);
	struct options options = { 0 };

	intel_cpus(1, 2);
	put_throttle_counts("61");
	assert_int_equal(session_open(session, &options), 0);
	struct counter *events = catalogue_find(&session->meter.catalogue, "core_throttles", "");

	events->wanted = catalogue_probe(&session->meter.catalogue, events) == AVAILABLE;
	assert_int_equal(session_start(session, false), 0);
	meter_begin(&session->meter);
	put_throttle_counts("63");
	fake_pass_ns(NS_PER_S);
	assert_int_equal(interval_reading(meter_take(&session->meter), events, 0)->value, 2);
	assert_int_equal(session->meter.catalogue.n_slots, 1);
	session_close(session);
	free(session);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(rows_by_cpu_have_wider_figures_on_the_first_row_only),
		RIG_TEST(rows_by_core_take_ratios_from_summed_counts),
		RIG_TEST(rows_by_package_and_system_add_energy_and_average_residency),
		RIG_TEST(an_smi_that_stops_every_cpu_counts_once),
		RIG_TEST(scalability_is_pperf_over_aperf),
		RIG_TEST(energy_for_each_instruction_is_missing_for_part_of_a_package),
		RIG_TEST(each_kind_of_core_is_counted_by_its_own_pmu),
		RIG_TEST(cores_with_one_and_two_threads_weigh_as_what_each_figure_measures),
		RIG_TEST(turbo_is_against_each_cores_own_base_frequency),
		RIG_TEST(derived_c1_is_0_when_the_rest_adds_up_to_slightly_more_than_the_tsc),
		RIG_TEST(a_cpu_that_never_ran_has_no_busy_clock),
		RIG_TEST(busy_stays_within_100_when_aperf_is_four_times_the_tsc),
		RIG_TEST(a_nearly_idle_cpu_shows_no_ipc_in_the_hundreds),
		RIG_TEST(multiplexed_instructions_are_scaled_and_the_other_counters_untouched),
		RIG_TEST(the_registers_give_the_same_figures_as_perf),
		RIG_TEST(a_sleep_credited_all_at_once_never_exceeds_its_interval),
		RIG_TEST(requested_and_hardware_states_stay_apart),
		RIG_TEST(cpufreq_is_not_read_where_aperf_gives_the_clock),
		RIG_TEST(of_a_sleeping_gpu_nothing_but_the_name_is_read),
		RIG_TEST(throttle_events_from_before_the_run_are_not_throttling_now),
		RIG_TEST(throttle_events_that_both_threads_report_count_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
