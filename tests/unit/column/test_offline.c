/* What a total covers where all the CPUs of a package are offline. */
#include "rig.h"

#define NODES "/sys/devices/system/node/"

static void turn_second_package(void (*turn)(int cpu))
{
	turn(2);
	turn(3);
}

/* The kernel's own distance within a node is 10. */
static void start_without_second_node(const char *link, const char *distances)
{
	rig_xeon(1);
	turn_second_package(fake_cpu_off);
	fake_put("0-1", NODES "online");
	fake_put("0", NODES "has_cpu");
	fake_put(distances, NODES "node1/distance");
	fake_put("", NODES "node1/cpulist");
	fake_put("", NODES "node1/%s", link);
	fake_start("--csv -n 3");
}

TEST(a_package_that_is_offline_at_the_start_is_left_out_of_covers_until_it_comes)
{
	start_without_second_node("cpu2", "21 10");
	fake_run_for(1.5);
	turn_second_package(fake_cpu_on);
	rig_finish();
	assert_cells("total_w", NULL, "91 - 254");
	assert_cells("covers", NULL, "pkg+ram cpus=0-1 pkg+ram cpus=0-3 pkg+ram cpus=0-3");
}

TEST(an_offline_node_of_a_package_that_runs_leaves_the_total_whole)
{
	start_without_second_node("cpu2", "12 10");
	rig_finish();
	assert_never_printed("cpus=");
}

TEST(so_does_a_node_of_memory_alone)
{
	start_without_second_node("memory8", "21 10");
	rig_finish();
	assert_never_printed("cpus=");
}

TEST(the_total_is_missing_while_a_package_that_it_covers_is_offline)
{
	rig_xeon(1);
	fake_start("--csv -n 5");
	fake_run_for(1.5);
	turn_second_package(fake_cpu_off);
	fake_run_for(2);
	turn_second_package(fake_cpu_on);
	rig_finish();
	assert_cells("total_w", NULL, "254 - - - 254");
	assert_cells("total_j", NULL, "254 - - - 254");
	assert_said_once("the total is missing while a");
}

TEST(a_package_that_was_not_chosen_may_go_offline)
{
	rig_xeon(1);
	fake_start("--csv --cpu 0-1 --by system -n 3");
	fake_run_for(0.5);
	turn_second_package(fake_cpu_off);
	rig_finish();
	assert_cells("total_w", NULL, "91 91 91");
	assert_never_said("the total is missing");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(
			a_package_that_is_offline_at_the_start_is_left_out_of_covers_until_it_comes),
		RIG_TEST(an_offline_node_of_a_package_that_runs_leaves_the_total_whole),
		RIG_TEST(so_does_a_node_of_memory_alone),
		RIG_TEST(the_total_is_missing_while_a_package_that_it_covers_is_offline),
		RIG_TEST(a_package_that_was_not_chosen_may_go_offline),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
