/* What power and frequency are measured against, and what the batteries hold. */
#include "rig.h"

#include "source/supplies.h"

static void put_limit(const char *zone, const char *enabled, const char *limit_uw)
{
	fake_put("package-0", "/sys/class/powercap/%s/name", zone);
	fake_put(enabled, "/sys/class/powercap/%s/enabled", zone);
	fake_put("long_term", "/sys/class/powercap/%s/constraint_0_name", zone);
	fake_put(limit_uw, "/sys/class/powercap/%s/constraint_0_power_limit_uw", zone);
}

static void check_limit_pct(double watts, const char *expected)
{
	rig_intel(0x9A, "");
	rig_cpus(1, 1, 1, 1);
	rig_zone("0", "package-0", watts, 262143328850);
	rig_run("--csv -n 1");
	assert_cells("pkg_limit_pct", NULL, expected);
}

TEST(a_limit_that_is_off_gives_way_to_the_one_that_is_on)
{
	put_limit("intel-rapl:0", "1", "30000000");
	put_limit("intel-rapl-mmio:0", "0", "12000000");
	check_limit_pct(27, "90");
}

TEST(a_limit_that_is_off_leaves_none_if_it_is_the_only_one)
{
	put_limit("intel-rapl:0", "0", "12000000");
	check_limit_pct(27, "-");
	rig_run("--csv -n 3");
	assert_said_once("whether that limit is off or locked");
	rig_run("--csv -n 1 --show PkgWatt");
	assert_never_said("Limit%");
}

TEST(a_limit_that_reads_as_off_but_holds_the_draw_is_a_locked_one)
{
	put_limit("intel-rapl:0", "1", "30000000");
	put_limit("intel-rapl-mmio:0", "0", "12000000");
	check_limit_pct(12, "100");
	put_limit("intel-rapl:0", "0", "30000000");
	rig_run("--csv -n 1");
	assert_cells("pkg_limit_pct", NULL, "100");
	assert_never_said("Limit%");
}

TEST(turbo_is_measured_against_the_rating_when_the_guaranteed_clock_has_sunk)
{
	fake_put("processor : 0\nvendor_id : GenuineIntel\ncpu family : 6\nmodel : 140\n"
		 "model name : Made-up @ 2.40GHz\nflags : aperfmperf",
		 "/proc/cpuinfo");
	rig_cpus(1, 1, 1, 1);
	fake_put("800000", CPU_DIR "/cpu0/cpufreq/base_frequency");
	rig_load("0", 1, 3600);
	rig_run("--csv -n 1");
	assert_cells("turbo_ratio", NULL, "1.5");
}

TEST(the_batteries_energies_add_up_whether_they_are_given_as_energy_or_as_charge)
{
	struct supplies supplies = { 0 };

	fake_put("Battery", "/sys/class/power_supply/BAT0/type");
	fake_put("30000000", "/sys/class/power_supply/BAT0/energy_now");
	fake_put("Battery", "/sys/class/power_supply/BAT1/type");
	fake_put("2000000", "/sys/class/power_supply/BAT1/charge_now");
	fake_put("11000000", "/sys/class/power_supply/BAT1/voltage_min_design");
	fake_put("12500000", "/sys/class/power_supply/BAT1/voltage_now");
	fake_put("40000000", "/sys/class/power_supply/BAT0/energy_full");
	fake_put("3000000", "/sys/class/power_supply/BAT1/charge_full");
	fake_put("50000000", "/sys/class/power_supply/BAT0/energy_full_design");
	supplies_open(&supplies, &fake.tree);
	assert_int_equal(supplies_read(&supplies, "battery_energy"), 30000000 + 2 * 11000000);
	assert_int_equal(supplies_read(&supplies, "battery_full"), 40000000 + 3 * 11000000);
	assert_true(supplies_read(&supplies, "battery_design") < 0); /* one of two is no sum */
	supplies_close(&supplies);
}

TEST(the_rapl_module_is_not_advised_for_a_model_that_it_passes_over)
{
	rig_intel(0xA7, "");
	rig_cpus(1, 1, 1, 1);
	rig_load("0", 1, 3600);
	fake_msr("0x606", "0", 0, 0);
	rig_run("--csv -n 1 --show PkgWatt,Busy%");
	assert_said("modprobe intel_rapl_msr");
	assert_never_said("modprobe rapl");
}

static void check_package_c6(int model, const char *address)
{
	rig_intel(model, "");
	rig_cpus(1, 1, 1, 1);
	fake_msr(address, "0", 1, FAKE_TSC_HZ / 4);
	rig_run("--csv -n 1 --show Pkg%pc6");
	assert_cells("pkg_c6_pct", NULL, "25");
}

TEST(package_c6_is_read_on_airmont_where_the_kernel_reads_it)
{
	check_package_c6(0x4C, "0x3FA");
}

TEST(the_registers_of_panther_lake_r_are_known)
{
	check_package_c6(0xE5, "0x3F9");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(a_limit_that_is_off_gives_way_to_the_one_that_is_on),
		RIG_TEST(a_limit_that_is_off_leaves_none_if_it_is_the_only_one),
		RIG_TEST(a_limit_that_reads_as_off_but_holds_the_draw_is_a_locked_one),
		RIG_TEST(turbo_is_measured_against_the_rating_when_the_guaranteed_clock_has_sunk),
		RIG_TEST(
			the_batteries_energies_add_up_whether_they_are_given_as_energy_or_as_charge),
		RIG_TEST(the_rapl_module_is_not_advised_for_a_model_that_it_passes_over),
		RIG_TEST(package_c6_is_read_on_airmont_where_the_kernel_reads_it),
		RIG_TEST(the_registers_of_panther_lake_r_are_known),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
