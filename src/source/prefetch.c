#include "source/prefetch.h"

#include "base/units.h"
#include "os/clock.h"
#include "os/pinned.h"

#include <stdatomic.h>
#include <sys/param.h>

#define SHORTEST_PERIOD_NS (4 * NS_PER_MS)

/* A sweep over fewer CPUs than this is short, and takes fewer instructions. */
enum { FEWEST_CPUS = 8 };

/* A CPU too busy to run its thread is awake anyway, so the thread leaves it alone for a while. */
enum { FIRST_REST_PERIODS = 4, LONGEST_REST_PERIODS = 256 };

struct prefetch_read {
	fetch_fn *fetch;
	const void *item;
	const struct worker *worker;
	int64_t result[];
};

/* One CPU's reads, and the thread that may make them. */
struct worker {
	struct prefetch *prefetch; /* NULL unless it is chosen */
	struct prefetch_read **reads;
	size_t n_reads;
	int cpu_number;
	pthread_t thread;
	sem_t stop;

	/* The thread writes these two, and its results, only while that deadline is due. */
	_Atomic int64_t done_ns; /* the deadline of its results */
	int64_t began_boot_ns;

	_Atomic int64_t wakes_ns;
	atomic_bool is_awaited; /* it counts in n_awaited */
};

struct prefetch {
	const struct machine *machine;
	int64_t period_ns;
	int n_workers;
	struct worker **chosen; /* those that get a thread, in the order of starting */
	size_t n_chosen, n_started;

	/* Of the present snapshot. */
	bool is_due, has_waited;
	int64_t oldest_boot_ns;

	_Atomic int64_t due_ns; /* 0 before the first deadline */
	atomic_int n_awaited;
	sem_t all_done;

	struct worker workers[]; /* by CPU, and then the caller */
};

struct prefetch *prefetch_open(const struct machine *machine, int64_t period_ns)
{
	int n_cpus = machine->topology.count[SCOPE_CPU];
	struct prefetch *prefetch =
		alloc_zeroed(1, sizeof(*prefetch) + (n_cpus + 1) * sizeof(struct worker));

	if (prefetch) {
		*prefetch = (struct prefetch){ machine, period_ns, n_cpus };
		sem_init(&prefetch->all_done, 0, 0);
	}
	return prefetch;
}

static void stop_threads(struct prefetch *prefetch)
{
	for (size_t i = 0; i < prefetch->n_started; i++) {
		pinned_recall(prefetch->chosen[i]->thread);
		sem_post(&prefetch->chosen[i]->stop);
	}
	for (size_t i = 0; i < prefetch->n_started; i++)
		pthread_join(prefetch->chosen[i]->thread, NULL);
	prefetch->n_started = prefetch->n_chosen = 0;
}

void prefetch_close(struct prefetch *prefetch)
{
	if (!prefetch)
		return;
	stop_threads(prefetch);
	for (EACH(worker, prefetch->workers, prefetch->n_workers + 1)) {
		for (EACH(read, worker->reads, worker->n_reads))
			free(*read);
		free((void *)worker->reads);
	}
	free((void *)prefetch->chosen);
	free(prefetch);
}

const struct prefetch_read *prefetch_add(struct prefetch *prefetch, int cpu, fetch_fn *fetch,
					 const void *item, size_t result_size)
{
	struct worker *worker =
		&prefetch->workers[cpu == PREFETCH_BY_CALLER ? prefetch->n_workers : cpu];
	struct prefetch_read *read = alloc_zeroed(1, sizeof(*read) + result_size);

	if (!read || !PUSH(worker->reads, worker->n_reads, read)) {
		free(read);
		return NULL;
	}
	*read = (struct prefetch_read){ fetch, item, worker };
	return read;
}

bool prefetch_fits(const struct prefetch *prefetch, int64_t deadline_ns, int64_t period_ns)
{
	return prefetch && period_ns == prefetch->period_ns &&
	       (deadline_ns - prefetch->due_ns) % period_ns == 0;
}

bool prefetch_is_abandoned(const struct prefetch *prefetch)
{
	return prefetch && clock_monotonic_ns() - prefetch->due_ns > NS_PER_S + prefetch->period_ns;
}

static void make_reads(struct worker *worker, int64_t deadline_ns)
{
	worker->began_boot_ns = clock_boot_ns();
	for (EACH(read, worker->reads, worker->n_reads))
		(*read)->fetch((*read)->item, (*read)->result);
	worker->done_ns = deadline_ns;
}

static void *work(void *argument)
{
	struct worker *worker = argument;
	struct prefetch *prefetch = worker->prefetch;
	int64_t period_ns = prefetch->period_ns, rest = 0;

	pinned_give_way();
	while (!semaphore_wait_until(&worker->stop, worker->wakes_ns)) {
		int64_t deadline_ns = worker->wakes_ns;

		if (deadline_ns != prefetch->due_ns) {
			int64_t missed = (clock_monotonic_ns() - deadline_ns) / period_ns;

			rest = MIN(MAX(2 * rest, FIRST_REST_PERIODS), LONGEST_REST_PERIODS);
			worker->wakes_ns += (missed + rest) * period_ns;
			continue;
		}
		rest = 0;
		worker->wakes_ns += period_ns;
		make_reads(worker, deadline_ns);
		if (atomic_exchange(&worker->is_awaited, false) && --prefetch->n_awaited == 0)
			sem_post(&prefetch->all_done);
	}
	return NULL;
}

/*
 * Each read from elsewhere wakes a CPU anew. A thread of its own wakes it once, and in a long
 * period the timer of the kernel's deadline server wakes it again. At equal wake-ups, the thread of
 * a sibling is the cheaper.
 */
static void choose_worker(struct prefetch *prefetch, struct worker *worker, struct worker *sibling)
{
	size_t own_wakeups = prefetch->period_ns < NS_PER_S ? 1 : 2;

	if (worker->n_reads <= own_wakeups && sibling != worker && sibling->prefetch) {
		while (worker->n_reads &&
		       PUSH(sibling->reads, sibling->n_reads, worker->reads[worker->n_reads - 1]))
			worker->reads[--worker->n_reads]->worker = sibling;
		return;
	}
	worker->prefetch = prefetch;
	PUSH(prefetch->chosen, prefetch->n_chosen, worker);
}

static void choose_workers(struct prefetch *prefetch)
{
	const struct machine *machine = prefetch->machine;
	const struct topology *topology = &machine->topology;
	struct cpuset allowed;
	int n_cpus = 0;

	pinned_allowed_cpus(&allowed);
	/* Waking among many threads, the caller is often moved, and must not reach such a CPU. */
	FOR_EACH_IN_CPUSET(number, &machine->isolated)
		if (cpuset_has(&allowed, number))
			return;
	for (int cpu = 0; cpu < prefetch->n_workers; cpu++) {
		struct worker *worker = &prefetch->workers[cpu];
		int first =
			topology->units[SCOPE_CORE][topology->cpus[cpu].unit[SCOPE_CORE]].first_cpu;

		worker->cpu_number = topology->cpus[cpu].number;
		if (!worker->n_reads || !cpuset_has(&allowed, worker->cpu_number))
			continue;
		choose_worker(prefetch, worker, &prefetch->workers[first]);
		n_cpus++;
	}
	if (n_cpus < FEWEST_CPUS)
		prefetch->n_chosen = 0;
}

/*
 * Starts as many as it can without making the next sample late. After a refusal all are ended,
 * since what is left under a limit on threads belongs to the user's own work.
 */
static void start_threads(struct prefetch *prefetch, struct text *trace)
{
	int64_t halfway_ns = clock_monotonic_ns() / 2 + prefetch->due_ns / 2;

	while (prefetch->n_started < prefetch->n_chosen && clock_monotonic_ns() < halfway_ns) {
		struct worker *worker = prefetch->chosen[prefetch->n_started];

		sem_init(&worker->stop, 0, 0);
		worker->wakes_ns = prefetch->due_ns;
		int error = pinned_start(&worker->thread, worker->cpu_number, work, worker);

		if (trace)
			text_add_format(trace, "starting a thread on CPU %d: %s\n",
					worker->cpu_number, strerror(-error));
		if (error)
			stop_threads(prefetch);
		else
			prefetch->n_started++;
	}
}

void prefetch_expect(struct prefetch *prefetch, int64_t deadline_ns, struct text *trace)
{
	if (!prefetch->due_ns && prefetch->period_ns >= SHORTEST_PERIOD_NS)
		choose_workers(prefetch);
	prefetch->due_ns = deadline_ns;
	start_threads(prefetch, trace);
	for (size_t i = 0; i < prefetch->n_started; i++) {
		struct worker *worker = prefetch->chosen[i];
		bool will_come = worker->wakes_ns == deadline_ns;
		/*
		 * A thread that is late for the last deadline may clear its flag at any moment.
		 * Whichever side changes the flag changes the count too, so each change counts
		 * once.
		 */
		bool was_awaited = atomic_exchange(&worker->is_awaited, will_come);

		prefetch->n_awaited += will_come - was_awaited;
	}
}

/*
 * The longest that a sample waits for the threads, and the greatest age of a result: about half of
 * what it would take to wake their CPUs in turn.
 */
static int64_t patience_ns(const struct prefetch *prefetch)
{
	return MIN(NS_PER_MS + 50 * NS_PER_US * (int64_t)prefetch->n_started,
		   prefetch->period_ns / 2);
}

int64_t prefetch_begin(struct prefetch *prefetch, int64_t deadline_ns, int64_t last_end_boot_ns)
{
	if (!prefetch)
		return 0;
	prefetch->is_due = deadline_ns == prefetch->due_ns && prefetch->n_started;
	if (!prefetch->is_due)
		return 0;
	prefetch->has_waited = false;
	prefetch->oldest_boot_ns = MAX(last_end_boot_ns, clock_boot_ns() - patience_ns(prefetch));
	return MIN(clock_monotonic_ns() - deadline_ns, patience_ns(prefetch));
}

const void *prefetch_result(struct prefetch *prefetch, const struct prefetch_read *read)
{
	if (!prefetch || !prefetch->is_due || !read)
		return NULL;
	int64_t due_ns = prefetch->due_ns;

	if (!prefetch->has_waited)
		make_reads(&prefetch->workers[prefetch->n_workers], due_ns);
	while (!prefetch->has_waited)
		prefetch->has_waited =
			prefetch->n_awaited <= 0 ||
			!semaphore_wait_until(&prefetch->all_done, due_ns + patience_ns(prefetch));
	bool is_fresh = read->worker->done_ns == due_ns &&
			read->worker->began_boot_ns > prefetch->oldest_boot_ns;

	return is_fresh ? read->result : NULL;
}
