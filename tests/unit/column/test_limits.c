/* Package power against the limit that is in force. */
#include "rig.h"

static void package_drawing(double watts)
{
	rig_intel(0x55, "aperfmperf");
	rig_cpus(1, 1, 2, 1);
	rig_zone("0", "package-0", watts, 262143328850);
}

static void put_limit(const char *zone, const char *limit_uw)
{
	fake_put("package-0", "/sys/class/powercap/%s/name", zone);
	fake_put("short_term", "/sys/class/powercap/%s/constraint_0_name", zone);
	fake_put("9000000", "/sys/class/powercap/%s/constraint_0_power_limit_uw", zone);
	fake_put("long_term", "/sys/class/powercap/%s/constraint_1_name", zone);
	fake_put(limit_uw, "/sys/class/powercap/%s/constraint_1_power_limit_uw", zone);
}

TEST(the_lower_of_the_msr_and_mmio_limits_binds)
{
	package_drawing(45);
	put_limit("intel-rapl:0", "175000000");
	put_limit("intel-rapl-mmio:0", "45000000");
	rig_run("--csv");
	assert_cells("pkg_limit_pct", NULL, "100");
	put_limit("intel-rapl:0", "30000000");
	rig_run("--csv");
	assert_cells("pkg_limit_pct", NULL, "150");
}

TEST(a_limit_that_firmware_lowers_is_read_again)
{
	package_drawing(15);
	put_limit("intel-rapl:0", "28000000");
	fake_start("--csv -n 2");
	fake_run_for(1);
	put_limit("intel-rapl:0", "15000000");
	rig_finish();
	assert_cells("pkg_limit_pct", NULL, "53.57 100");
}

TEST(a_limit_of_0_or_near_the_registers_top_is_no_limit)
{
	package_drawing(15);
	put_limit("intel-rapl:0", "0");
	fake_start("--csv -n 3 --show PkgWatt,Limit%");
	fake_run_for(1);
	put_limit("intel-rapl:0", "4090000000");
	fake_run_for(1);
	put_limit("intel-rapl:0", "30000000");
	rig_finish();
	assert_cells("pkg_limit_pct", NULL, "- - 50");
}

TEST(a_disabled_zone_still_counts_and_its_limit_binds_above_max_power)
{
	package_drawing(30);
	put_limit("intel-rapl:0", "60000000");
	fake_put("0", RIG_ZONE("0", "enabled"));
	fake_put("15000000", RIG_ZONE("0", "constraint_1_max_power_uw"));
	rig_run("--csv");
	assert_cells("pkg_w", NULL, "30");
	assert_cells("pkg_limit_pct", NULL, "50");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(the_lower_of_the_msr_and_mmio_limits_binds),
		RIG_TEST(a_limit_that_firmware_lowers_is_read_again),
		RIG_TEST(a_limit_of_0_or_near_the_registers_top_is_no_limit),
		RIG_TEST(a_disabled_zone_still_counts_and_its_limit_binds_above_max_power),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
