/* What cgroup paths and /proc's files say, as real systems write them. */
#include "check.h"
#include "usage/groups.h"
#include "usage/processes.h"

#include <stdio.h>

#define ID "4f1c2a9be07d5a3c6e8f90123456789abcdef0123456789abcdef0123456789a"
#define SHORT_ID "4f1c2a9be07d"

TEST(a_path_gives_its_container)
{
	static const char *const cases[][2] = {
		{ "/system.slice/docker-" ID ".scope", SHORT_ID },
		{ "/docker/" ID "/system.slice/cron.service", SHORT_ID },
		{ "/machine.slice/libpod-" ID ".scope/container", SHORT_ID },
		{ "/kubepods.slice/kubepods-pod1_2.slice/cri-containerd-" ID ".scope", SHORT_ID },
		{ "/kubepods/burstable/pod0d1e-44/" ID, SHORT_ID },
		{ "/system.slice/containerd.service/kubepods-pod1.slice:cri-containerd:" ID,
		  SHORT_ID },
		{ "/lxc.payload.web/docker/" ID, "web" },
		{ "/lxc/101/ns/init.scope", "101" },
		{ "/machine.slice/machine-qemu\\x2d3\\x2dwin\\x2d11.scope/libvirt/vcpu0",
		  "win-11" },
		{ "/machine/qemu-12-db.libvirt-qemu/emulator", "db" },
		{ "/machine.slice/machine-bookworm.scope", "bookworm" },
		{ "/machine.slice/systemd-nspawn@web\\x2d1.service/payload/init.scope", "web-1" },
		{ "/machine.slice/unregistered.scope/payload", "unregistered" },
		{ "/qemu.slice/101.scope", "101" },
		{ "/qemu.slice/other.scope", NULL },
		{ "/system.slice/101.scope", NULL },
		{ "/slurm_node1/uid_1000/job_42/step_0", "job 42" },
		{ "/system.slice/n1_slurmstepd.scope/job_42/step_0/user/task_0", "job 42" },
		{ "/system.slice/slurmstepd.scope/sK7Q2/step_0", "job sK7Q2" },
		{ "/system.slice/slurmstepd.scope/system", NULL },
		{ "/machine.slice/libpod-conmon-" ID ".scope", NULL },
		{ "/lxc.monitor.web", NULL },
		{ "/system.slice/docker.service", NULL },
		{ "/job_42", NULL },
		{ "/", NULL },
	};
	struct container container;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		if (cgroup_container(cases[i][0], &container) != (cases[i][1] != NULL))
			fail_msg("%s gives '%s'", cases[i][0], container.name);
		if (cases[i][1])
			assert_string_equal(container.name, cases[i][1]);
	}
}

TEST(a_path_gives_its_pod_under_either_driver_and_from_inside_another_pod)
{
	static const char *const cases[][2] = {
		{ "/kubepods/burstable/pod0d1e4c5a-1111-2222-3333-444455556666/" ID,
		  "0d1e4c5a-1111-2222-3333-444455556666" },
		{ "/../../kubepods-burstable-pod0d1e4c5a_1111_2222_3333_444455556666.slice/"
		  "crio-" ID,
		  "0d1e4c5a-1111-2222-3333-444455556666" },
		{ "/kubepods.slice/kubepods-pod0123456789abcdef0123456789abcdef.slice",
		  "0123456789abcdef0123456789abcdef" },
		{ "/kubepods.slice/kubepods-burstable.slice", NULL },
		{ "/machine.slice/libpod-" ID ".scope", NULL },
		{ "/machine.slice/machine-libpod_pod_" ID ".slice", NULL },
	};
	char uid[POD_UID_BYTES];

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_int_equal(cgroup_pod(cases[i][0], uid), cases[i][1] != NULL);
		if (cases[i][1])
			assert_string_equal(uid, cases[i][1]);
	}
}

TEST(a_path_gives_the_unit_that_the_host_knows)
{
	static const char *const cases[][2] = {
		{ "/system.slice/system-postgresql.slice/postgresql@15-main.service",
		  "postgresql@15-main.service" },
		{ "/system.slice/docker-1.scope/system.slice/cron.service", "docker-1.scope" },
		{ "/user.slice/user-1000.slice/user@1000.service/app.slice/a.scope", "a.scope" },
		{ "/user.slice/user-1000.slice/user@1000.service/init.scope", "user@1000.service" },
		{ "/init.scope", "init.scope" },
		{ "/system.slice", "" },
	};
	char unit[USAGE_NAME_BYTES];

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_int_equal(cgroup_unit(cases[i][0], unit), cases[i][1][0] != '\0');
		assert_string_equal(unit, cases[i][1]);
	}
}

TEST(the_hierarchy_that_says_most_is_chosen)
{
	assert_string_equal(cgroup_of_process((char[]){ "0::/a:b\n" }, false), "/a:b");
	assert_string_equal(
		cgroup_of_process((char[]){ "4:cpu:/c\n1:name=systemd:/s\n0::/\n" }, false), "/s");
	assert_string_equal(
		cgroup_of_process((char[]){ "1:name=systemd:/s\n3:freezer:/slurm/uid_1\n" }, false),
		"/slurm/uid_1");
	assert_string_equal(
		cgroup_of_process((char[]){ "1:name=systemd:/s\n3:cpu:/lxc/a\n" }, true), "/lxc/a");
	assert_string_equal(
		cgroup_of_process((char[]){ "1:name=systemd:/s\n3:cpu:/lxc/a\n" }, false), "/s");
	assert_null(cgroup_of_process((char[]){ "" }, false));
}

TEST(no_name_moves_the_fields_of_a_stat_file)
{
	static const char alphabet[] = "() \n1Ra";
	uint64_t seed = 5;
	struct proc_stat stat;
	char text[512];

	for (int round = 0; round < 2000; round++) {
		char name[16] = "";

		for (uint64_t i = random_below(&seed, sizeof(name)); i; i--)
			name[i - 1] = alphabet[random_below(&seed, sizeof(alphabet) - 1)];
		int length = snprintf(
			text, sizeof(text),
			"12 (%s) S 4 5 6 7 -1 9 10 11 12 13 14 15 16 17 -2 19 20 21 22 23 24 "
			"25 26 27 28 29 30 31 32 33 34 35 36 37 38 39 40\n",
			name);

		assert_true(proc_stat_parse(&stat, text));
		assert_string_equal(stat.name, name);
		assert_true(stat.pid == 12 && stat.parent_pid == 4 && stat.ticks == 29 &&
			    stat.child_ticks == 33 && stat.start_ticks == 22);
		text[random_below(&seed, length - strlen(strstr(text, "22 23")))] = '\0';
		assert_false(proc_stat_parse(&stat, text));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_path_gives_its_container),
		cmocka_unit_test(
			a_path_gives_its_pod_under_either_driver_and_from_inside_another_pod),
		cmocka_unit_test(a_path_gives_the_unit_that_the_host_knows),
		cmocka_unit_test(the_hierarchy_that_says_most_is_chosen),
		cmocka_unit_test(no_name_moves_the_fields_of_a_stat_file),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
