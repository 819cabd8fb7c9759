/* What a figure for several members, or for several intervals, may rest on. */
#include "rig.h"

TEST(a_mean_needs_most_of_its_members)
{
	rig_xeon(2);
	fake_start("--csv -n 5");
	fake_run_for(1.5);
	for (int cpu = 1; cpu < 8; cpu++) {
		fake_cpu_off(cpu);
		fake_cpu_on(cpu);
	}
	fake_run_for(2);
	for (int cpu = 2; cpu < 4; cpu++) {
		fake_cpu_off(cpu);
		fake_cpu_on(cpu);
	}
	rig_finish();
	assert_cells("busy_pct", NULL, "30 - 30 30 30");
	assert_cells("avg_mhz", NULL, "840 - 840 840 840");
}

TEST(cpus_that_never_ran_do_not_take_the_busy_clock_away)
{
	rig_xeon(2);
	rig_load("1-7", 0, 0);
	rig_run("--csv -n 1");
	assert_cells("bzy_mhz", NULL, "3000");
}

TEST(the_totals_keep_every_reason_that_an_interval_had)
{
	enum { HOT = 1, PROCHOT = 4 };

	rig_intel(0x55, "aperfmperf dtherm pts");
	rig_cpus(1, 1, 1, 1);
	struct fake_count *status = fake_msr("0x1B1", "0", 0x80000000 + PROCHOT, 0);

	fake_start("-f json -n 2 --show Throttle");
	fake_run_for(1.5);
	status->value[0] = 0x80000000 + HOT;
	rig_finish();
	assert_printed("\"thermal+prochot\"");
}

static void run_with_states(const char *options, double credited_per_s)
{
	fake_put("C1", CPU_DIR "/cpu0/cpuidle/state0/name");
	fake_put("C6", CPU_DIR "/cpu0/cpuidle/state1/name");
	fake_counting_file(CPU_DIR "/cpu0/cpuidle/state0/time", 0);
	fake_counting_file(CPU_DIR "/cpu0/cpuidle/state1/time", credited_per_s * 1e6);
	fake_put("cpu0 0 0 0 0 0 0 0 0", "/proc/stat");
	fake_start(options);
	fake_run_for(0.5);
	fake_put("cpu0 0 0 0 100 0 0 0 0", "/proc/stat");
	rig_finish();
}

TEST(a_cpu_that_sleeps_on_unseen_is_not_in_every_state_for_no_time)
{
	rig_intel(0x55, "");
	rig_cpus(1, 1, 1, 1);
	run_with_states("--csv -n 1 --show C1%,C6%", 0);
	assert_cells("idle_c1_pct", NULL, "-");
	assert_cells("idle_c6_pct", NULL, "-");
	assert_said_once("only when it ends");
	run_with_states("--csv -n 1 --show C1%", 0.98);
	assert_cells("idle_c1_pct", NULL, "0");
}

TEST(the_c6_of_an_atom_that_is_no_hybrid_leaves_out_its_c7)
{
	rig_intel(0x9C, "aperfmperf");
	rig_cpus(1, 1, 1, 1);
	rig_load("0", 0.02, 2000);
	fake_add_pmu("cstate_core", SCOPE_CORE, NULL);
	fake_event("cstate_core/c6-residency", "0", 0.95 * FAKE_TSC_HZ);
	fake_event("cstate_core/c7-residency", "0", 0.90 * FAKE_TSC_HZ);
	rig_run("--csv -n 1");
	assert_cells("core_c6_pct", NULL, "5");
	assert_cells("core_c7_pct", NULL, "90");
	assert_cells("core_c1_pct", NULL, "3");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(a_mean_needs_most_of_its_members),
		RIG_TEST(cpus_that_never_ran_do_not_take_the_busy_clock_away),
		RIG_TEST(the_totals_keep_every_reason_that_an_interval_had),
		RIG_TEST(a_cpu_that_sleeps_on_unseen_is_not_in_every_state_for_no_time),
		RIG_TEST(the_c6_of_an_atom_that_is_no_hybrid_leaves_out_its_c7),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
