/* From events to who ran and who woke the CPUs, on two CPUs in two packages and with no /proc. */
#include "base/units.h"
#include "check.h"
#include "usage/trace/trace.h"

#include <math.h>

enum { OWN_PID = 5, SHELL = 10 };

struct scene {
	struct root root;
	struct topology topology;
	struct usage usage;
	struct processes processes;
	struct record_layout layout;
	struct cpu_slices cpus[2];
	struct slices slices;
	struct wakeups wakeups;
	int64_t now_ns;
	int running[2];
	uint64_t counts[2][N_COUNTS];
	uint64_t cgroup_id;
};

static void tell(struct scene *scene, struct trace_event event)
{
	event.time_ns = scene->now_ns;
	slices_count(&scene->cpus[event.cpu], scene->counts[event.cpu]);
	slices_take(&scene->slices, &event);
	if (!scene->slices.counts_wakeups)
		wakeups_take(&scene->wakeups, &event);
}

static void start(struct scene *scene, int pid, int parent, const char *name)
{
	tell(scene, (struct trace_event){ TRACE_FORK, .pid = pid, .other_pid = parent });
	if (name)
		tell(scene, (struct trace_event){ TRACE_RENAME, .pid = pid, .bytes = name,
						  .length = strlen(name) });
}

static struct scene *open_scene(enum usage_by by)
{
	struct scene *scene = ALLOC(struct scene, 1);

	scene->root.sysroot = alloc_string("/nonexistent");
	scene->layout = (struct record_layout){ .has_count = { true, true } };
	scene->slices =
		(struct slices){ &scene->processes, &scene->layout, true, .cpus = scene->cpus };
	topology_init(&scene->topology, 2);
	for (int cpu = 0; cpu < 2; cpu++) {
		topology_add(&scene->topology, &(struct cpu){ cpu, { cpu, cpu, cpu, cpu, cpu } },
			     (int[N_SCOPES]){ 0 });
		slices_begin(&scene->slices, cpu, cpu, 0);
	}
	usage_init(&scene->usage, 2, 0);
	processes_init(&scene->processes, &scene->root, &scene->usage, by);
	scene->processes.topology = &scene->topology;
	wakeups_init(&scene->wakeups, &scene->processes);
	start(scene, SHELL, 0, "sh");
	return scene;
}

static void close_scene(struct scene *scene)
{
	wakeups_free(&scene->wakeups);
	processes_free(&scene->processes);
	usage_free(&scene->usage);
	topology_free(&scene->topology);
	root_free(&scene->root);
	free(scene);
}

/* A tick is a nanosecond. CPU 0 runs at 3 GHz and CPU 1 at 1 GHz. */
static void spend(struct scene *scene, int cpu, int ms)
{
	scene->counts[cpu][COUNT_CYCLES] += ms * NS_PER_MS * (cpu ? 1 : 3);
	scene->counts[cpu][COUNT_BUSY_TICKS] += ms * NS_PER_MS;
}

static void pass_ms(struct scene *scene, int ms)
{
	scene->now_ns += ms * NS_PER_MS;
	for (int cpu = 0; cpu < 2; cpu++)
		if (scene->running[cpu])
			spend(scene, cpu, ms);
}

static void switch_to(struct scene *scene, int cpu, int pid)
{
	struct trace_event event = { TRACE_SWITCH,
				     cpu,
				     .pid = scene->running[cpu],
				     .other_pid = pid,
				     .other_tid = pid,
				     .cgroup_id = scene->cgroup_id };

	tell(scene, event);
	scene->running[cpu] = pid;
}

static void run_ms(struct scene *scene, int cpu, int pid, int ms)
{
	switch_to(scene, cpu, pid);
	pass_ms(scene, ms);
	switch_to(scene, cpu, 0);
}

static void cut(struct scene *scene)
{
	wakeups_cut(&scene->wakeups);
	for (int cpu = 0; cpu < 2; cpu++) {
		slices_count(&scene->cpus[cpu], scene->counts[cpu]);
		slices_cut(&scene->slices, cpu, scene->now_ns, true, 1e-9);
	}
	processes_flush(&scene->processes, scene->now_ns);
}

static const struct usage_row *row(struct scene *scene, const char *name)
{
	for (size_t i = 0; i < scene->usage.count; i++)
		if (strcmp(scene->usage.rows[i]->name, name) == 0)
			return scene->usage.rows[i];
	return usage_row(&scene->usage, USAGE_OTHERS, 0, name);
}

static long ms_of(struct scene *scene, const char *name)
{
	return lround(row(scene, name)->cpu_s * 1000);
}

/* CPU 1 runs at the base clock. */
static long work_ms_of(struct scene *scene, const char *name, int package)
{
	return lround(row(scene, name)->shares[package].work * 1000);
}

TEST(cycles_count_on_the_package_where_they_ran)
{
	struct scene *scene = open_scene(USAGE_BY_NAME);

	run_ms(scene, 0, SHELL, 2);
	run_ms(scene, 1, SHELL, 5);
	spend(scene, 1, 1);
	pass_ms(scene, 10);
	cut(scene);
	assert_int_equal(ms_of(scene, "sh"), 7);
	assert_int_equal(work_ms_of(scene, "sh", 0), 6);
	assert_int_equal(work_ms_of(scene, "sh", 1), 5);
	assert_int_equal(row(scene, "sh")->wakeups, 2);
	assert_int_equal(ms_of(scene, "(interrupts)"), 1);
	close_scene(scene);
}

TEST(a_process_that_never_yields_is_charged_in_each_interval)
{
	struct scene *scene = open_scene(USAGE_BY_NAME);

	switch_to(scene, 0, SHELL);
	for (int interval = 0; interval < 3; interval++) {
		usage_clear(&scene->usage);
		pass_ms(scene, 100);
		cut(scene);
		assert_int_equal(ms_of(scene, "sh"), 100);
		assert_int_equal(row(scene, "sh")->newcomers, interval == 0);
	}
	close_scene(scene);
}

TEST(the_time_before_a_new_name_and_after_the_reaping_is_the_processs_own)
{
	struct scene *scene = open_scene(USAGE_BY_NAME);

	start(scene, 20, SHELL, NULL);
	run_ms(scene, 0, 20, 1);
	tell(scene, (struct trace_event){ TRACE_RENAME, .pid = 20, .bytes = "cc1", .length = 3 });
	switch_to(scene, 1, 20);
	pass_ms(scene, 2);
	tell(scene, (struct trace_event){ TRACE_EXIT, 1, .pid = 20, .other_tid = 20 });
	scene->running[1] = PID_REAPED;
	pass_ms(scene, 4);
	switch_to(scene, 1, 0);
	run_ms(scene, 1, PID_REAPED, 8);
	cut(scene);
	assert_int_equal(ms_of(scene, "cc1"), 15);
	assert_int_equal(ms_of(scene, "sh"), 0);
	close_scene(scene);
}

static void exec(struct scene *scene, int pid, const char *name)
{
	tell(scene,
	     (struct trace_event){ TRACE_EXEC, .pid = pid, .bytes = name, .length = strlen(name) });
}

TEST(the_time_before_an_exec_is_the_earlier_programs)
{
	struct scene *scene = open_scene(USAGE_BY_NAME);

	run_ms(scene, 0, SHELL, 8);
	start(scene, 20, SHELL, NULL);
	switch_to(scene, 0, 20);
	pass_ms(scene, 1);
	exec(scene, 20, "python");
	pass_ms(scene, 50);
	exec(scene, 20, "sleep");
	pass_ms(scene, 2);
	cut(scene);
	assert_int_equal(ms_of(scene, "sh"), 9);
	assert_int_equal(ms_of(scene, "python"), 50);
	assert_int_equal(ms_of(scene, "sleep"), 2);
	assert_int_equal(row(scene, "sh")->processes, 1);
	assert_int_equal(row(scene, "python")->processes, 1);
	close_scene(scene);
}

TEST(time_is_of_the_user_that_a_process_had_then_and_children_inherit_it)
{
	struct scene *scene = open_scene(USAGE_BY_USER);

	scene->processes.users_are_told = true;
	tell(scene, (struct trace_event){ TRACE_USER, .pid = SHELL, .value = 54321 });
	switch_to(scene, 0, SHELL);
	pass_ms(scene, 1);
	tell(scene, (struct trace_event){ TRACE_USER, .pid = SHELL, .value = 54322 });
	pass_ms(scene, 2);
	start(scene, 20, SHELL, NULL);
	run_ms(scene, 0, 20, 4);
	cut(scene);
	assert_int_equal(ms_of(scene, "54321"), 1);
	assert_int_equal(ms_of(scene, "54322"), 6);
	close_scene(scene);
}

TEST(a_sampled_cpu_gives_each_tick_to_whom_it_finds)
{
	struct scene *scene = open_scene(USAGE_BY_NAME);

	start(scene, 20, SHELL, "other");
	scene->cpus[0].wakeups_per_busy_s = 5000;
	for (int tick = 0; tick < 100; tick++) {
		scene->running[0] = (int[]){ SHELL, 20, 20, 0 }[tick % 4];
		pass_ms(scene, 1);
		tell(scene, (struct trace_event){ TRACE_TICK, .pid = scene->running[0] });
	}
	cut(scene);
	assert_int_equal(ms_of(scene, "sh"), 25);
	assert_int_equal(ms_of(scene, "other"), 50);
	assert_int_equal(lround(row(scene, "other")->wakeups), 250);
	close_scene(scene);
}

TEST(a_storm_that_reuses_pids_is_counted_whole_in_flat_memory)
{
	struct scene *scene = open_scene(USAGE_BY_NAME);

	for (int i = 0; i < 100000; i++) {
		int pid = 100 + i % 30000;

		start(scene, pid, SHELL, "brief");
		switch_to(scene, i % 2, pid);
		pass_ms(scene, 1);
		tell(scene,
		     (struct trace_event){ TRACE_EXIT, i % 2, .pid = pid, .other_tid = pid });
		switch_to(scene, i % 2, 0);
		assert_true(scene->processes.count < 2000);
	}
	cut(scene);
	assert_int_equal(ms_of(scene, "brief"), 100000);
	assert_int_equal(row(scene, "brief")->processes, 100000);
	close_scene(scene);
}

TEST(the_command_has_its_orphans_but_not_a_later_owner_of_its_pid)
{
	struct scene *scene = open_scene(USAGE_BY_NAME);

	scene->processes.own_pid = OWN_PID;
	scene->processes.has_command = true;
	start(scene, 20, OWN_PID, "make");
	start(scene, 21, 20, "cc");
	run_ms(scene, 0, 20, 1);
	tell(scene, (struct trace_event){ TRACE_EXIT, .pid = 20, .other_tid = 20 });
	start(scene, 22, 21, "as");
	run_ms(scene, 0, 22, 2);
	start(scene, 20, SHELL, "cc");
	run_ms(scene, 0, 20, 4);
	cut(scene);
	assert_int_equal(ms_of(scene, "(command)"), 3);
	assert_int_equal(ms_of(scene, "cc"), 4);
	close_scene(scene);
}

TEST(no_process_is_hidden_for_a_name_like_ours)
{
	struct scene *scene = open_scene(USAGE_BY_NAME);

	scene->processes.own_pid = OWN_PID;
	scene->processes.leaves_self_out = true;
	start(scene, OWN_PID, SHELL, "pwrstat");
	start(scene, 20, SHELL, "pwrstat-gpu0");
	run_ms(scene, 0, OWN_PID, 1);
	run_ms(scene, 0, 20, 2);
	cut(scene);
	assert_int_equal(ms_of(scene, "pwrstat"), 0);
	assert_int_equal(ms_of(scene, "pwrstat-gpu0"), 2);
	close_scene(scene);
}

TEST(lost_time_goes_to_nobody)
{
	struct scene *scene = open_scene(USAGE_BY_NAME);

	switch_to(scene, 0, SHELL);
	pass_ms(scene, 50);
	tell(scene, (struct trace_event){ TRACE_LOST, 0 });
	switch_to(scene, 0, 0);
	run_ms(scene, 0, SHELL, 3);
	run_ms(scene, 0, 99, 7);
	cut(scene);
	assert_int_equal(ms_of(scene, "(lost)"), 57);
	assert_int_equal(work_ms_of(scene, "(lost)", 0), 57 * 3);
	assert_int_equal(ms_of(scene, "sh"), 3);
	close_scene(scene);
}

TEST(a_process_that_changes_cgroup_is_charged_in_each)
{
	struct scene *scene = open_scene(USAGE_BY_UNIT);

	groups_add_cgroup(&scene->processes.groups, 1, "/init.scope");
	tell(scene, (struct trace_event){ TRACE_CGROUP, .cgroup_id = 2,
					  .bytes = "/system.slice/a.service" });
	scene->cgroup_id = 1;
	run_ms(scene, 0, SHELL, 1);
	scene->cgroup_id = 2;
	run_ms(scene, 0, SHELL, 2);
	start(scene, 20, SHELL, "child");
	switch_to(scene, 1, 20);
	pass_ms(scene, 4);
	cut(scene);
	assert_int_equal(ms_of(scene, "init.scope"), 1);
	assert_int_equal(ms_of(scene, "a.service"), 6);
	close_scene(scene);
}

/*
 * One letter for each event on CPU 0: < and > enter and leave sleep, v is a vector, i a device, h
 * and t are timers, k wakes the shell, q queues work, s switches to the shell and 0 back, and w is
 * a work item. On CPU 1 the shell calls CPU 0 with c or m, and with C from within an interrupt.
 */
static void play(struct scene *scene, char letter)
{
	static const unsigned long first_cpu = 1;
	static const struct trace_event events[] = {
		['<'] = { TRACE_IDLE, .value = 3 },
		['>'] = { TRACE_IDLE, .value = IDLE_EXIT },
		['v'] = { TRACE_VECTOR, .bytes = "vector", .length = 6 },
		['i'] = { TRACE_IRQ, .bytes = "eth0", .length = 5 },
		['h'] = { TRACE_HRTIMER, .value = 0xa },
		['t'] = { TRACE_TIMER, .value = 0xb },
		['q'] = { TRACE_QUEUE_WORK, .value = 0xc },
		['w'] = { TRACE_WORK, .value = 0xd },
		['k'] = { TRACE_WAKE_THREAD, .value = SHELL },
		['c'] = { TRACE_CALL_CPU, 1, .pid = SHELL },
		['C'] = { TRACE_CALL_CPU, 1, .pid = SHELL, .is_in_interrupt = true },
		['m'] = { TRACE_CALL_CPUS, 1, .pid = SHELL, .bytes = (const char *)&first_cpu,
			  .length = sizeof(first_cpu) },
		['L'] = { TRACE_LOST },
	};

	if (letter == 's' || letter == '0') {
		switch_to(scene, 0, letter == 's' ? SHELL : 0);
		return;
	}
	struct trace_event event = events[(int)letter];

	if (event.cpu == 0)
		event.pid = scene->running[0];
	tell(scene, event);
}

TEST(each_wakeup_is_counted_once_for_what_says_most)
{
	static const char *const cases[][2] = {
		{ "<>vhks0<", "sh" }, { "<vhk>s0<", "sh" },     { "<>vhk<", "sh" },
		{ "<>i<", "eth0" },   { "<i><", "eth0" },       { "<>ik<", "eth0" },
		{ "<>iq<", "eth0" },  { "<>v<", "vector" },     { "<>vh<", "a" },
		{ "<>vht<", "b" },    { "<>vhtq<", "c" },       { "<>vhtqksww0<", "d" },
		{ "<c>v<", "sh" },    { "<m>v<", "sh" },        { "<C>v<", "vector" },
		{ "<<i>><", "eth0" }, { "<>siht0s0<", "sh" },   { "<>s", "sh" },
		{ ">i<", "eth0" },    { "<>iL<>v<", "vector" }, { "<><", "(no cause seen)" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct scene *scene = open_scene(USAGE_BY_NAME);
		double all = 0;

		scene->slices.counts_wakeups = false;
		scene->layout = (struct record_layout){ 0 };
		for (const char *letter = cases[i][0]; *letter; letter++)
			play(scene, *letter);
		cut(scene);
		for (size_t n = 0; n < scene->usage.count; n++)
			all += scene->usage.rows[n]->wakeups;
		if (all != 1 || row(scene, cases[i][1])->wakeups != 1)
			fail_msg("%s is not one wake-up of %s", cases[i][0], cases[i][1]);
		close_scene(scene);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(cycles_count_on_the_package_where_they_ran),
		cmocka_unit_test(a_process_that_never_yields_is_charged_in_each_interval),
		cmocka_unit_test(
			the_time_before_a_new_name_and_after_the_reaping_is_the_processs_own),
		cmocka_unit_test(the_time_before_an_exec_is_the_earlier_programs),
		cmocka_unit_test(
			time_is_of_the_user_that_a_process_had_then_and_children_inherit_it),
		cmocka_unit_test(a_sampled_cpu_gives_each_tick_to_whom_it_finds),
		cmocka_unit_test(a_storm_that_reuses_pids_is_counted_whole_in_flat_memory),
		cmocka_unit_test(the_command_has_its_orphans_but_not_a_later_owner_of_its_pid),
		cmocka_unit_test(no_process_is_hidden_for_a_name_like_ours),
		cmocka_unit_test(lost_time_goes_to_nobody),
		cmocka_unit_test(a_process_that_changes_cgroup_is_charged_in_each),
		cmocka_unit_test(each_wakeup_is_counted_once_for_what_says_most),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
