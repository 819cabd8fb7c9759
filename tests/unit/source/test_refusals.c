/* When the kernel refuses, what is readable is shown, with the true cause and a cure that works. */
#include "rig.h"

#include <errno.h>

static void refuse(int error, const char *paranoid, struct privilege held)
{
	fake.perf_error = error;
	fake.privilege = held;
	fake_put(paranoid, "/proc/sys/kernel/perf_event_paranoid");
	rig_run("--csv");
}

TEST(an_ordinary_user_gets_what_is_readable_and_one_message)
{
	rig_xeon(1);
	rig_zone("0", "package-0", 80, 0)->open_error = -EACCES;
	for (int cpu = 0; cpu < 4; cpu++)
		fake_put("2000000", CPU_DIR "/cpu%d/cpufreq/scaling_cur_freq", cpu);
	refuse(-EACCES, "2", (struct privilege){ 0 });
	assert_cells("cur_mhz", NULL, "2000");
	assert_never_printed("pkg_w");
	assert_said_once("\n");
	assert_said("no power, true frequency or C-state figures: kernel.perf_event_paranoid is 2");
	assert_said("sudo");
}

TEST(readable_powercap_serves_when_perf_is_refused)
{
	rig_xeon(1);
	rig_zone("0", "package-0", 80, 0);
	rig_zone("1", "package-1", 140, 0);
	refuse(-EACCES, "2", (struct privilege){ 0 });
	assert_cells("pkg_w", NULL, "220");
	assert_never_said("power");
}

TEST(root_only_powercap_is_named_where_there_is_no_power_pmu)
{
	rig_intel(0x55, "");
	rig_cpus(1, 1, 1, 1);
	rig_zone("0", "package-0", 80, 0)->open_error = -EACCES;
	refuse(-EACCES, "2", (struct privilege){ 0 });
	assert_said_once("energy_uj is denied; run pwrstat with sudo");
}

TEST(a_held_cap_perfmon_is_not_advised_where_the_kernel_demands_more)
{
	rig_xeon(1);
	refuse(-EACCES, "3", (struct privilege){ .perfmon = true });
	assert_said("perf_event_paranoid is 3, where this kernel demands CAP_SYS_ADMIN");
	assert_never_said("CAP_PERFMON");
	refuse(-EACCES, "4", (struct privilege){ .perfmon = true });
	assert_said("perf_event_paranoid is 4, where this kernel demands CAP_SYS_ADMIN");
	assert_never_said("CAP_PERFMON");
}

TEST(root_is_never_advised_to_use_sudo_for_perf)
{
	rig_xeon(1);
	refuse(-EACCES, "3", (struct privilege){ .is_root = true, .perfmon = true });
	assert_said("CAP_SYS_ADMIN");
	assert_never_said("with sudo");
	refuse(-EACCES, "3", (struct privilege){ .is_root = true });
	assert_said("CAP_SYS_ADMIN");
	refuse(-EACCES, "2", (struct privilege){ .is_root = true });
	assert_said("CAP_PERFMON");
	assert_never_said("with sudo");
}

TEST(a_seccomp_filter_is_not_mistaken_for_the_paranoid_setting)
{
	rig_xeon(1);
	refuse(-EPERM, "2", (struct privilege){ .is_root = true });
	assert_said("seccomp");
	assert_never_said("paranoid");
	refuse(-EPERM, "2", (struct privilege){ .perfmon = true });
	assert_said("seccomp");
	assert_never_said("CAP_PERFMON");
}

TEST(a_refusal_despite_every_capability_is_put_down_to_a_security_module)
{
	rig_xeon(1);
	refuse(-EACCES, "3", (struct privilege){ .perfmon = true, .sys_admin = true });
	assert_said("security module");
	assert_never_said("CAP_");
}

TEST(capabilities_within_a_user_namespace_are_said_not_to_count)
{
	rig_xeon(1);
	refuse(-EACCES, "2", (struct privilege){ .sys_admin = true, .in_user_namespace = true });
	assert_said("user namespace");
}

TEST(a_kernel_without_perf_is_not_a_matter_of_privilege)
{
	rig_xeon(1);
	refuse(-ENOSYS, "2", (struct privilege){ 0 });
	assert_said("has no perf events");
	assert_never_said("sudo");
}

TEST(one_event_that_the_kernel_rejects_costs_only_its_columns)
{
	rig_xeon(1);
	fake_find_count("power/energy-ram")->open_error = -EINVAL;
	rig_run("--csv --show PkgWatt,RAMWatt");
	assert_cells("pkg_w", NULL, "220");
	assert_cells("ram_w", NULL, "-");
	assert_said_once("power/energy-ram");
}

TEST(too_few_descriptors_are_not_blamed_on_permissions)
{
	rig_xeon(16);
	fake.file_limit = 100;
	rig_run("--csv --by cpu");
	assert_cells("busy_pct", "cpu=62", "?50");
	assert_said_once("the limit of 100 open files is too low");
	assert_never_said("sudo");
	assert_never_said("paranoid");
}

TEST(debug_shows_each_event_with_its_group_and_the_kernels_answer)
{
	rig_xeon(1);
	fake_find_count("power/energy-ram")->open_error = -EINVAL;
	rig_run("--csv -d --show PkgWatt,RAMWatt,Bzy_MHz");
	assert_said("power/energy-pkg on CPU 2, group leader: perf_event_attr { type=23 (power)");
	assert_said("msr/mperf on CPU 3, in the group of fd ");
	assert_said("read_format=GROUP|TOTAL_TIME_ENABLED|TOTAL_TIME_RUNNING,");
	assert_said("-> errno 22 (Invalid argument)");
	assert_never_printed("perf_event_attr");
}

TEST(a_file_in_proc_that_fails_during_the_run_is_named)
{
	rig_cpus(1, 1, 1, 1);
	fake_put("cpu0 1 0 0 1 0 0 0 0", "/proc/stat");
	fake_put("CPU0\nNMI: 1", "/proc/interrupts");
	fake_start("--csv -n 3 --show Busy%,IRQ");
	fake_run_for(1.5);
	fake_rate("/proc/stat", "0", 0)->read_error = -ENOTCONN;
	fake_rate("/proc/interrupts", "0", 0)->read_error = -EIO;
	rig_finish();
	assert_cells("irq", NULL, "0 - -");
	assert_said("from /proc/stat: Transport endpoint is not connected");
	assert_said_once("from /proc/interrupts: Input/output error");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(an_ordinary_user_gets_what_is_readable_and_one_message),
		RIG_TEST(readable_powercap_serves_when_perf_is_refused),
		RIG_TEST(root_only_powercap_is_named_where_there_is_no_power_pmu),
		RIG_TEST(a_held_cap_perfmon_is_not_advised_where_the_kernel_demands_more),
		RIG_TEST(root_is_never_advised_to_use_sudo_for_perf),
		RIG_TEST(a_seccomp_filter_is_not_mistaken_for_the_paranoid_setting),
		RIG_TEST(a_refusal_despite_every_capability_is_put_down_to_a_security_module),
		RIG_TEST(capabilities_within_a_user_namespace_are_said_not_to_count),
		RIG_TEST(a_kernel_without_perf_is_not_a_matter_of_privilege),
		RIG_TEST(one_event_that_the_kernel_rejects_costs_only_its_columns),
		RIG_TEST(too_few_descriptors_are_not_blamed_on_permissions),
		RIG_TEST(debug_shows_each_event_with_its_group_and_the_kernels_answer),
		RIG_TEST(a_file_in_proc_that_fails_during_the_run_is_named),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
