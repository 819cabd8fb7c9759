/* Perf events that are not what their names promise. */
#include "rig.h"

/* 2^32 steps of 61035 nJ, as powercap gives it, and of 262143 counts, as perf does. */
#define TPMI_RANGE_UJ 262143328850
#define TPMI_RANGE_COUNTS (262143 * 0x1p32)

/* One CPU at 1500 MHz on average. */
static void zen(double irperf_per_s)
{
	rig_amd();
	rig_cpus(1, 1, 1, 1);
	rig_load("0", 0.5, 3000);
	fake_event("msr/irperf", "0", irperf_per_s);
}

static void core_pmu(void)
{
	fake_add_pmu("cpu", SCOPE_CPU, NULL);
	fake_event("cpu/instructions", "0", 3000e6);
	fake_event("cpu/cache-references", "0", 8e6);
	fake_event("cpu/cache-misses", "0", 2e6);
}

TEST(an_irperf_that_counts_needs_no_hardware_counter)
{
	zen(3000e6);
	core_pmu();
	fake.core_pmu_share = 0;
	rig_run("--csv --show IPC");
	assert_cells("ipc", NULL, "2");
}

TEST(an_irperf_that_stands_still_gives_way_to_the_core_pmu)
{
	zen(0);
	core_pmu();
	rig_run("--csv --show IPC");
	assert_cells("ipc", NULL, "2");
}

TEST(an_irperf_that_stands_still_is_the_reason_when_nothing_replaces_it)
{
	zen(0);
	rig_run("--csv --show IPC,Busy%");
	assert_cells("ipc", NULL, "-");
	assert_said_once("msr/irperf is listed but does not count");
}

TEST(the_l2_cache_of_amd_is_not_called_the_last_level)
{
	zen(0);
	core_pmu();
	rig_run("--csv --show LLC%hit,Busy%");
	assert_cells("llc_hit_pct", NULL, "-");
	assert_said_once("counts the L2 cache");
	rig_intel(0x55, "aperfmperf");
	rig_run("--csv --show LLC%hit,Busy%");
	assert_cells("llc_hit_pct", NULL, "75");
}

static struct fake_count *granite_rapids(void)
{
	rig_intel(0xAD, "aperfmperf");
	rig_cpus(1, 1, 2, 1);
	rig_zone("0", "package-0", 400, TPMI_RANGE_UJ);
	fake_put("", "/sys/bus/auxiliary/drivers/intel_rapl_tpmi/uevent");
	fake_add_pmu("power", SCOPE_PACKAGE, NULL);
	return fake_event("power/energy-pkg", "0-1", 400);
}

TEST(a_tpmi_wrap_that_the_kernel_misses_loses_no_energy)
{
	struct fake_count *energy = granite_rapids();

	energy->range = TPMI_RANGE_COUNTS;
	energy->value[0] = TPMI_RANGE_COUNTS - 60 * 0x1p32;
	rig_run("--csv -i 0.1 -n 3 --show PkgWatt --no-powercap");
	assert_cells("pkg_w", NULL, "400 400 400");
	rig_run("--csv -i 1h -n 1 --no-powercap");
	assert_cells("pkg_j", NULL, "1440000");
}

TEST(a_tpmi_wrap_that_the_kernel_handles_counts_once)
{
	granite_rapids();
	rig_run("--csv -i 1h -n 1 --no-powercap");
	assert_cells("pkg_j", NULL, "1440000");
}

TEST(an_added_event_that_is_multiplexed_is_scaled_up)
{
	zen(0);
	core_pmu();
	fake.core_pmu_share = 0.25;
	rig_run("--csv -n 2 --add perf/cpu/cache-misses,misses");
	assert_cells("misses", NULL, "2000000 2000000");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(an_irperf_that_counts_needs_no_hardware_counter),
		RIG_TEST(an_irperf_that_stands_still_gives_way_to_the_core_pmu),
		RIG_TEST(an_irperf_that_stands_still_is_the_reason_when_nothing_replaces_it),
		RIG_TEST(the_l2_cache_of_amd_is_not_called_the_last_level),
		RIG_TEST(a_tpmi_wrap_that_the_kernel_misses_loses_no_energy),
		RIG_TEST(a_tpmi_wrap_that_the_kernel_handles_counts_once),
		RIG_TEST(an_added_event_that_is_multiplexed_is_scaled_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
