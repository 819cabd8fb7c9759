/* Real threads, for a made-up machine whose CPUs are all the one that runs the test. */
#include "base/units.h"
#include "check.h"
#include "os/clock.h"
#include "os/pinned.h"
#include "source/prefetch.h"

#include <sched.h>
#include <string.h>

enum { N_CPUS = 12, MOST_SAMPLES = 6000 };

#define PERIOD_NS (10 * NS_PER_MS)

struct scene {
	struct cpu cpus[N_CPUS];
	struct machine machine;
	struct prefetch *prefetch;
	int tickets[2 * N_CPUS], n_tickets;
	int64_t deadline_ns;
	struct text trace;
};

static void fetch(const void *item, void *read_at_ns)
{
	(void)item;
	*(int64_t *)read_at_ns = clock_monotonic_ns();
}

static int set_up(void **state)
{
	struct scene *scene = *state = ALLOC(struct scene, 1);
	int number = sched_getcpu();

	for (int cpu = 0; cpu < N_CPUS; cpu++)
		scene->cpus[cpu] = (struct cpu){ .number = number };
	scene->machine.topology =
		(struct topology){ .cpus = scene->cpus, .count[SCOPE_CPU] = N_CPUS };
	scene->prefetch = prefetch_open(&scene->machine, PERIOD_NS);
	scene->deadline_ns = clock_monotonic_ns();
	return 0;
}

static int tear_down(void **state)
{
	struct scene *scene = *state;

	prefetch_close(scene->prefetch);
	text_free(&scene->trace);
	free(scene);
	return 0;
}

static void add_reads(struct scene *scene, int n_cpus)
{
	for (int cpu = 0; cpu < n_cpus; cpu++)
		scene->tickets[scene->n_tickets++] =
			prefetch_add(scene->prefetch, cpu, fetch, NULL, sizeof(int64_t));
}

static void sleep_until(int64_t deadline_ns)
{
	sem_t never;

	sem_init(&never, 0, 0);
	semaphore_wait_until(&never, deadline_ns);
}

/* No result may stem from before its sample's deadline. */
static int count_results(const struct scene *scene)
{
	int count = 0;

	for (int i = 0; i < scene->n_tickets; i++) {
		const int64_t *read_at_ns = prefetch_result(scene->prefetch, scene->tickets[i]);

		assert_true(!read_at_ns || *read_at_ns >= scene->deadline_ns);
		count += read_at_ns != NULL;
	}
	return count;
}

static int take_sample(struct scene *scene)
{
	while (scene->deadline_ns < clock_monotonic_ns())
		scene->deadline_ns += PERIOD_NS;
	prefetch_expect(scene->prefetch, scene->deadline_ns, &scene->trace);
	sleep_until(scene->deadline_ns);
	prefetch_begin(scene->prefetch, scene->deadline_ns, 0);
	return count_results(scene);
}

/* On a loaded host the threads are often late, so this waits for a sample that has a result. */
static void sample_until_served(struct scene *scene)
{
	for (int left = MOST_SAMPLES; !take_sample(scene); left--)
		assert_true(left > 0);
}

static int count_threads(struct scene *scene)
{
	int count = 0;

	/* The longer the time to the deadline, the surer that all are started at once. */
	prefetch_expect(scene->prefetch, clock_monotonic_ns() + 3600 * NS_PER_S, &scene->trace);
	for (const char *at = text_string(&scene->trace); (at = strchr(at, '\n')); at++)
		count++;
	return count;
}

TEST(each_cpu_with_something_to_read_has_one_thread)
{
	add_reads(*state, N_CPUS - 1);
	add_reads(*state, N_CPUS / 2);
	assert_int_equal(count_threads(*state), N_CPUS - 1);
}

TEST(few_cpus_get_no_thread)
{
	add_reads(*state, 7);
	add_reads(*state, 7);
	assert_int_equal(count_threads(*state), 0);
}

TEST(an_isolated_cpu_gets_no_thread)
{
	struct scene *scene = *state;

	add_reads(scene, N_CPUS);
	cpuset_add(&scene->machine.isolated, scene->cpus[0].number);
	assert_int_equal(count_threads(scene), 0);
}

TEST(results_are_those_of_their_own_sample)
{
	add_reads(*state, N_CPUS);
	for (int i = 0; i < 5; i++)
		sample_until_served(*state);
}

TEST(a_sample_without_a_deadline_gets_no_result)
{
	struct scene *scene = *state;

	add_reads(scene, N_CPUS);
	sample_until_served(scene);
	prefetch_begin(scene->prefetch, 0, 0);
	assert_int_equal(count_results(scene), 0);
}

TEST(a_result_from_before_the_last_snapshot_is_dropped)
{
	struct scene *scene = *state;

	add_reads(scene, N_CPUS);
	scene->n_tickets = 1;
	sample_until_served(scene);
	prefetch_begin(scene->prefetch, scene->deadline_ns, clock_boot_ns());
	assert_int_equal(count_results(scene), 0);
}

TEST(a_result_that_has_grown_old_is_dropped)
{
	struct scene *scene = *state;

	add_reads(scene, N_CPUS);
	scene->n_tickets = 1;
	sample_until_served(scene);
	sleep_until(clock_monotonic_ns() + PERIOD_NS);
	prefetch_begin(scene->prefetch, scene->deadline_ns, 0);
	assert_int_equal(count_results(scene), 0);
}

static void excuse_all(struct scene *scene, int64_t last_ns)
{
	for (int i = 0; i < scene->n_tickets; i++)
		prefetch_excuse(scene->prefetch, scene->tickets[i], last_ns);
}

TEST(an_excused_thread_stays_away_until_it_is_needed_again)
{
	struct scene *scene = *state;

	add_reads(scene, N_CPUS);
	sample_until_served(scene);
	excuse_all(scene, scene->deadline_ns + 300 * NS_PER_US);
	for (int i = 0; i < 20; i++) {
		assert_int_equal(take_sample(scene), 0);
		assert_true(clock_monotonic_ns() >= scene->deadline_ns + 300 * NS_PER_US);
	}
	excuse_all(scene, 0);
	sample_until_served(scene);
}

/* A loaded host can keep the threads from any one sample, so this tries until they come. */
TEST(a_timer_that_starts_late_is_started_again)
{
	struct scene *scene = *state;
	int n_results = 0;

	add_reads(scene, N_CPUS);
	for (int left = 100; left && !n_results; left--) {
		excuse_all(scene, 0);
		sample_until_served(scene);
		excuse_all(scene, scene->deadline_ns + 700 * NS_PER_US);
		n_results = take_sample(scene);
	}
	assert_true(n_results > 0);
}

TEST(a_timer_that_starts_late_is_kept_after_twelve_more_tries)
{
	struct scene *scene = *state;

	add_reads(scene, N_CPUS);
	sample_until_served(scene);
	excuse_all(scene, scene->deadline_ns + 700 * NS_PER_US);
	for (int i = 0; i < 12; i++)
		take_sample(scene);
	for (int i = 0; i < 20; i++)
		assert_int_equal(take_sample(scene), 0);
}

TEST(a_timer_that_is_off_the_deadlines_excuses_no_thread)
{
	struct scene *scene = *state;

	add_reads(scene, N_CPUS);
	sample_until_served(scene);
	excuse_all(scene, scene->deadline_ns - NS_PER_MS);
	sample_until_served(scene);
}

TEST(only_a_read_since_the_deadline_is_timely)
{
	struct scene *scene = *state;

	add_reads(scene, N_CPUS);
	sample_until_served(scene);
	assert_false(prefetch_is_timely(scene->prefetch, scene->deadline_ns - 1));
	assert_true(prefetch_is_timely(scene->prefetch, clock_monotonic_ns() + NS_PER_S));
	prefetch_begin(scene->prefetch, 0, 0);
	assert_false(prefetch_is_timely(scene->prefetch, clock_monotonic_ns()));
}

#define WITH_SCENE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_SCENE(each_cpu_with_something_to_read_has_one_thread),
		WITH_SCENE(few_cpus_get_no_thread),
		WITH_SCENE(an_isolated_cpu_gets_no_thread),
		WITH_SCENE(results_are_those_of_their_own_sample),
		WITH_SCENE(a_sample_without_a_deadline_gets_no_result),
		WITH_SCENE(a_result_from_before_the_last_snapshot_is_dropped),
		WITH_SCENE(a_result_that_has_grown_old_is_dropped),
		WITH_SCENE(an_excused_thread_stays_away_until_it_is_needed_again),
		WITH_SCENE(a_timer_that_starts_late_is_started_again),
		WITH_SCENE(a_timer_that_starts_late_is_kept_after_twelve_more_tries),
		WITH_SCENE(a_timer_that_is_off_the_deadlines_excuses_no_thread),
		WITH_SCENE(only_a_read_since_the_deadline_is_timely),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
