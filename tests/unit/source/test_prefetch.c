/* The threads that wake the CPUs together, on the made-up clock of fake_threads.c. */
#include "check.h"
#include "fake.h"
#include "os/clock.h"
#include "os/pinned.h"
#include "source/prefetch.h"

enum { N_CPUS = 12, SLOW_CPU = 5 };

#define PERIOD_NS (10 * NS_PER_MS)
#define WAKING_NS (100 * NS_PER_US)
#define PATIENCE_NS (NS_PER_MS + 50 * NS_PER_US * N_CPUS)

struct scene {
	struct cpu cpus[N_CPUS];
	struct unit cores[N_CPUS];
	struct machine machine;
	struct prefetch *prefetch;
	const struct prefetch_read *reads[2 * N_CPUS];
	int n_reads;
	int64_t period_ns, deadline_ns;
};

static void fetch(const void *item, void *read_at_ns)
{
	(void)item;
	*(int64_t *)read_at_ns = clock_monotonic_ns();
}

static int set_up(void **state)
{
	struct scene *scene = *state = ALLOC(struct scene, 1);

	fake_open();
	for (int cpu = 0; cpu < N_CPUS; cpu++) {
		scene->cpus[cpu] = (struct cpu){ .number = cpu, .unit[SCOPE_CORE] = cpu };
		scene->cores[cpu].first_cpu = cpu;
		cpuset_add(&fake.affinity, cpu);
		fake.thread_delay_ns[cpu] = WAKING_NS;
	}
	scene->machine.topology = (struct topology){ .cpus = scene->cpus,
						     .units[SCOPE_CORE] = scene->cores,
						     .count[SCOPE_CPU] = N_CPUS };
	scene->prefetch = prefetch_open(&scene->machine, scene->period_ns = PERIOD_NS);
	scene->deadline_ns = clock_monotonic_ns();
	return 0;
}

static int tear_down(void **state)
{
	struct scene *scene = *state;

	prefetch_close(scene->prefetch);
	free(scene);
	fake_close();
	return fake.n_threads;
}

static void add_reads(struct scene *scene, int n_cpus)
{
	for (int cpu = 0; cpu < n_cpus; cpu++)
		scene->reads[scene->n_reads++] =
			prefetch_add(scene->prefetch, cpu, fetch, NULL, sizeof(int64_t));
}

static void sleep_until(int64_t deadline_ns)
{
	sem_t never;

	sem_init(&never, 0, 0);
	semaphore_wait_until(&never, deadline_ns);
}

/* Each result must have been read as its CPU woke for this very sample. */
static int count_results(const struct scene *scene)
{
	int count = 0;

	for (int i = 0; i < scene->n_reads; i++) {
		const int64_t *read_at_ns = prefetch_result(scene->prefetch, scene->reads[i]);

		if (read_at_ns)
			assert_int_equal(*read_at_ns, scene->deadline_ns + WAKING_NS);
		count += read_at_ns != NULL;
	}
	return count;
}

static int take_sample(struct scene *scene)
{
	scene->deadline_ns += scene->period_ns;
	prefetch_expect(scene->prefetch, scene->deadline_ns, NULL);
	sleep_until(scene->deadline_ns);
	prefetch_begin(scene->prefetch, scene->deadline_ns, 0);
	return count_results(scene);
}

static int64_t waited_ns(const struct scene *scene)
{
	return clock_monotonic_ns() - scene->deadline_ns;
}

TEST(each_cpu_with_something_to_read_has_one_thread)
{
	add_reads(*state, N_CPUS - 1);
	add_reads(*state, N_CPUS / 2);
	assert_int_equal(take_sample(*state), N_CPUS - 1 + N_CPUS / 2);
	assert_int_equal(fake.n_threads, N_CPUS - 1);
}

TEST(a_single_read_is_left_to_the_thread_of_a_sibling)
{
	struct scene *scene = *state;

	for (int cpu = 1; cpu < N_CPUS; cpu += 2)
		scene->cpus[cpu].unit[SCOPE_CORE] = cpu - 1;
	add_reads(scene, N_CPUS);
	add_reads(scene, 4);
	assert_int_equal(take_sample(scene), N_CPUS + 4);
	assert_int_equal(fake.n_threads, 4 + (N_CPUS - 4) / 2);
}

TEST(so_are_two_reads_in_a_period_of_a_second)
{
	struct scene *scene = *state;

	prefetch_close(scene->prefetch);
	scene->prefetch = prefetch_open(&scene->machine, scene->period_ns = NS_PER_S);
	for (int cpu = 1; cpu < N_CPUS; cpu += 2)
		scene->cpus[cpu].unit[SCOPE_CORE] = cpu - 1;
	add_reads(scene, N_CPUS);
	add_reads(scene, N_CPUS - 4);
	add_reads(scene, 4);
	assert_int_equal(take_sample(scene), 2 * N_CPUS);
	assert_int_equal(fake.n_threads, 4 + (N_CPUS - 4) / 2);
}

TEST(few_cpus_get_no_thread)
{
	add_reads(*state, 7);
	add_reads(*state, 7);
	take_sample(*state);
	assert_int_equal(fake.n_threads, 0);
}

TEST(a_cpu_outside_the_affinity_is_left_to_the_source)
{
	cpuset_parse_list(&fake.affinity, "2-9");
	add_reads(*state, N_CPUS);
	assert_int_equal(take_sample(*state), 8);
}

TEST(no_thread_starts_if_the_affinity_has_an_isolated_cpu)
{
	struct scene *scene = *state;

	add_reads(scene, N_CPUS);
	cpuset_add(&scene->machine.isolated, 3);
	take_sample(scene);
	assert_int_equal(fake.n_threads, 0);
}

TEST(a_refused_thread_ends_all_for_good)
{
	fake.most_threads = N_CPUS - 1;
	add_reads(*state, N_CPUS);
	take_sample(*state);
	fake.most_threads = 0;
	take_sample(*state);
	assert_int_equal(fake.n_threads, 0);
}

TEST(a_sample_waits_just_until_its_own_results_are_there)
{
	add_reads(*state, N_CPUS);
	for (int i = 0; i < 5; i++) {
		assert_int_equal(take_sample(*state), N_CPUS);
		assert_int_equal(waited_ns(*state), WAKING_NS);
	}
}

TEST(the_callers_own_reads_do_not_wait_until_the_cpus_sleep_again)
{
	struct scene *scene = *state;
	const struct prefetch_read *own =
		prefetch_add(scene->prefetch, PREFETCH_BY_CALLER, fetch, NULL, sizeof(int64_t));

	add_reads(scene, N_CPUS);
	assert_int_equal(take_sample(scene), N_CPUS);
	assert_int_equal(fake.n_threads, N_CPUS);
	assert_int_equal(*(const int64_t *)prefetch_result(scene->prefetch, own),
			 scene->deadline_ns);
}

TEST(a_sample_without_a_deadline_gets_no_result)
{
	struct scene *scene = *state;

	add_reads(scene, N_CPUS);
	assert_int_equal(take_sample(scene), N_CPUS);
	prefetch_begin(scene->prefetch, 0, 0);
	assert_int_equal(count_results(scene), 0);
}

TEST(a_result_from_before_the_last_snapshot_is_dropped)
{
	struct scene *scene = *state;

	add_reads(scene, N_CPUS);
	assert_int_equal(take_sample(scene), N_CPUS);
	prefetch_begin(scene->prefetch, scene->deadline_ns, clock_boot_ns() - 1);
	assert_int_equal(count_results(scene), N_CPUS);
	prefetch_begin(scene->prefetch, scene->deadline_ns, clock_boot_ns());
	assert_int_equal(count_results(scene), 0);
}

TEST(a_result_that_has_grown_old_is_dropped)
{
	struct scene *scene = *state;

	add_reads(scene, N_CPUS);
	assert_int_equal(take_sample(scene), N_CPUS);
	fake_pass_ns(PATIENCE_NS - 1);
	prefetch_begin(scene->prefetch, scene->deadline_ns, 0);
	assert_int_equal(count_results(scene), N_CPUS);
	fake_pass_ns(1);
	prefetch_begin(scene->prefetch, scene->deadline_ns, 0);
	assert_int_equal(count_results(scene), 0);
}

TEST(a_result_from_before_a_suspend_is_dropped)
{
	struct scene *scene = *state;

	add_reads(scene, N_CPUS);
	assert_int_equal(take_sample(scene), N_CPUS);
	fake_suspend_to_idle(1);
	prefetch_begin(scene->prefetch, scene->deadline_ns, 0);
	assert_int_equal(count_results(scene), 0);
}

/* It wakes once the next deadline has been named, and so knows that it was late. */
TEST(a_late_thread_is_awaited_briefly_and_then_rests_for_four_periods)
{
	struct scene *scene = *state;

	add_reads(scene, N_CPUS);
	fake.thread_delay_ns[SLOW_CPU] = PERIOD_NS / 2;
	assert_int_equal(take_sample(scene), N_CPUS - 1);
	assert_int_equal(waited_ns(scene), PATIENCE_NS);
	for (int i = 0; i < 3; i++) {
		assert_int_equal(take_sample(scene), N_CPUS - 1);
		assert_int_equal(waited_ns(scene), WAKING_NS);
	}
	fake.thread_delay_ns[SLOW_CPU] = WAKING_NS;
	assert_int_equal(take_sample(scene), N_CPUS);
}

TEST(a_thread_that_is_always_late_delays_ever_fewer_samples)
{
	int delayed[16], n_delayed = 0;

	add_reads(*state, N_CPUS);
	fake.thread_delay_ns[SLOW_CPU] = PERIOD_NS / 2;
	for (int sample = 0; sample < 800 && n_delayed < 16; sample++) {
		assert_int_equal(take_sample(*state), N_CPUS - 1);
		if (waited_ns(*state) > WAKING_NS)
			delayed[n_delayed++] = sample;
	}
	assert_int_equal(n_delayed, 9);
	assert_memory_equal(delayed, ((int[]){ 0, 4, 12, 28, 60, 124, 252, 508, 764 }),
			    9 * sizeof(int));
}

#define WITH_SCENE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_SCENE(each_cpu_with_something_to_read_has_one_thread),
		WITH_SCENE(a_single_read_is_left_to_the_thread_of_a_sibling),
		WITH_SCENE(so_are_two_reads_in_a_period_of_a_second),
		WITH_SCENE(few_cpus_get_no_thread),
		WITH_SCENE(a_cpu_outside_the_affinity_is_left_to_the_source),
		WITH_SCENE(no_thread_starts_if_the_affinity_has_an_isolated_cpu),
		WITH_SCENE(a_refused_thread_ends_all_for_good),
		WITH_SCENE(a_sample_waits_just_until_its_own_results_are_there),
		WITH_SCENE(the_callers_own_reads_do_not_wait_until_the_cpus_sleep_again),
		WITH_SCENE(a_sample_without_a_deadline_gets_no_result),
		WITH_SCENE(a_result_from_before_the_last_snapshot_is_dropped),
		WITH_SCENE(a_result_that_has_grown_old_is_dropped),
		WITH_SCENE(a_result_from_before_a_suspend_is_dropped),
		WITH_SCENE(a_late_thread_is_awaited_briefly_and_then_rests_for_four_periods),
		WITH_SCENE(a_thread_that_is_always_late_delays_ever_fewer_samples),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
