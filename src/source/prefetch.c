#include "source/prefetch.h"

#include "base/units.h"
#include "os/clock.h"
#include "os/pinned.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/param.h>

#define SHORTEST_PERIOD_NS (4 * NS_PER_MS)
#define NEVER INT64_MAX

/* A sweep over fewer CPUs than this is short, and takes fewer instructions. */
enum { FEWEST_CPUS = 8 };

/* A CPU too busy to run its thread is awake anyway, so the thread leaves it alone for a while. */
enum { FIRST_REST_PERIODS = 4, LONGEST_REST_PERIODS = 256 };

/* Every sample waits for the latest timer, so one that starts late gets some more tries. */
#define PROMPT_START_NS (400 * NS_PER_US)
enum { MOST_LATE_STARTS = 12 };

struct job {
	fetch_fn *fetch;
	const void *item;
	void *result;
	int cpu;
	struct worker *worker; /* or NULL */
	struct job *next;      /* of the same worker */
	int64_t excused_ns;    /* see prefetch_excuse() */
};

struct worker {
	struct prefetch *prefetch;
	int cpu;
	struct job *jobs;
	pthread_t thread;
	sem_t call; /* has it look at `wakes_ns` and `is_stopping` again */

	/* The thread writes these two, and its results, only while that deadline is due. */
	_Atomic int64_t done_ns; /* the deadline of its results */
	int64_t began_boot_ns;

	_Atomic int64_t wakes_ns; /* NEVER while all its jobs are excused */
	atomic_bool is_awaited;
	int n_late_starts;
};

struct prefetch {
	const struct machine *machine;
	int64_t period_ns;
	struct job *jobs;
	size_t n_jobs;
	struct worker *workers; /* NULL until they are planned */
	int n_workers, n_started;

	int64_t halfway_ns;     /* from the last sample to the deadline */
	int64_t excused_due_ns; /* by when the excused reads should all have been made */
	int64_t suspended_ns;   /* the boot clock's lead, before the deadline */

	/* Of the present snapshot. */
	bool is_due, has_waited;
	int64_t oldest_boot_ns;

	_Atomic int64_t due_ns;
	atomic_int n_awaited;
	atomic_bool is_stopping;
	sem_t all_done;
};

struct prefetch *prefetch_open(const struct machine *machine, int64_t period_ns)
{
	struct prefetch *prefetch = ALLOC(struct prefetch, 1);

	if (!prefetch)
		return NULL;
	prefetch->machine = machine;
	prefetch->period_ns = period_ns;
	sem_init(&prefetch->all_done, 0, 0);
	return prefetch;
}

static void stop_workers(struct prefetch *prefetch)
{
	prefetch->is_stopping = true;
	for (int i = 0; i < prefetch->n_started; i++) {
		pinned_recall(prefetch->workers[i].thread);
		sem_post(&prefetch->workers[i].call);
	}
	for (int i = 0; i < prefetch->n_started; i++)
		pthread_join(prefetch->workers[i].thread, NULL);
	prefetch->n_started = prefetch->n_workers = 0;
}

void prefetch_close(struct prefetch *prefetch)
{
	if (!prefetch)
		return;
	stop_workers(prefetch);
	for (size_t i = 0; i < prefetch->n_jobs; i++)
		free(prefetch->jobs[i].result);
	free(prefetch->jobs);
	free(prefetch->workers);
	free(prefetch);
}

int prefetch_add(struct prefetch *prefetch, int cpu, fetch_fn *fetch, const void *item,
		 size_t result_size)
{
	struct job job = { fetch, item, alloc_zeroed(1, result_size), cpu };

	if (job.result && PUSH(prefetch->jobs, prefetch->n_jobs, job))
		return (int)prefetch->n_jobs - 1;
	free(job.result);
	return NO_TICKET;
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

static void do_jobs(struct worker *worker, int64_t deadline_ns)
{
	struct prefetch *prefetch = worker->prefetch;

	worker->began_boot_ns = clock_boot_ns();
	for (const struct job *job = worker->jobs; job; job = job->next)
		job->fetch(job->item, job->result);
	worker->done_ns = deadline_ns;
	if (atomic_exchange(&worker->is_awaited, false) && --prefetch->n_awaited == 0)
		sem_post(&prefetch->all_done);
}

static void *work(void *argument)
{
	struct worker *worker = argument;
	struct prefetch *prefetch = worker->prefetch;
	int64_t period_ns = prefetch->period_ns, rest = 0;

	pinned_give_way();
	while (!prefetch->is_stopping) {
		int64_t deadline_ns = worker->wakes_ns, periods = 1;

		if (semaphore_wait_until(&worker->call, deadline_ns))
			continue;
		bool is_late = deadline_ns != prefetch->due_ns;

		rest = is_late ? MIN(MAX(2 * rest, FIRST_REST_PERIODS), LONGEST_REST_PERIODS) : 0;
		if (is_late)
			periods = (clock_monotonic_ns() - deadline_ns) / period_ns + rest;
		/* This fails if the thread was excused while it slept. */
		if (atomic_compare_exchange_strong(&worker->wakes_ns, &(int64_t){ deadline_ns },
						   deadline_ns + periods * period_ns) &&
		    !is_late)
			do_jobs(worker, deadline_ns);
	}
	return NULL;
}

/* Waking among many threads, the caller is often moved to another CPU. */
static bool could_move_to_isolated(const struct machine *machine, const struct cpuset *allowed)
{
	FOR_EACH_IN_CPUSET(number, &machine->isolated)
		if (cpuset_has(allowed, number))
			return true;
	return false;
}

/* The CPUs, by index, that have a job and may have a thread. */
static void find_worker_cpus(const struct prefetch *prefetch, struct cpuset *cpus)
{
	struct cpuset allowed;

	pinned_allowed_cpus(&allowed);
	if (prefetch->period_ns < SHORTEST_PERIOD_NS ||
	    could_move_to_isolated(prefetch->machine, &allowed))
		return;
	for (size_t i = 0; i < prefetch->n_jobs; i++) {
		int cpu = prefetch->jobs[i].cpu;

		if (cpuset_has(&allowed, prefetch->machine->topology.cpus[cpu].number))
			cpuset_add(cpus, cpu);
	}
}

static void assign_jobs(struct prefetch *prefetch, const struct cpuset *cpus,
			struct worker **by_cpu)
{
	const struct topology *topology = &prefetch->machine->topology;

	FOR_EACH_IN_CPUSET(cpu, cpus) {
		by_cpu[cpu] = &prefetch->workers[prefetch->n_workers++];
		by_cpu[cpu]->prefetch = prefetch;
		by_cpu[cpu]->cpu = topology->cpus[cpu].number;
	}
	for (size_t i = prefetch->n_jobs; i--;) {
		struct job *job = &prefetch->jobs[i];

		job->worker = by_cpu[job->cpu];
		if (job->worker) {
			job->next = job->worker->jobs;
			job->worker->jobs = job;
		}
	}
}

static void plan_workers(struct prefetch *prefetch)
{
	const struct topology *topology = &prefetch->machine->topology;
	struct worker **by_cpu = ALLOC(struct worker *, topology->count[SCOPE_CPU]);
	struct cpuset cpus = { 0 };

	find_worker_cpus(prefetch, &cpus);
	int n_cpus = cpuset_count(&cpus);

	prefetch->workers = ALLOC(struct worker, n_cpus + 1);
	if (prefetch->workers && by_cpu && n_cpus >= FEWEST_CPUS)
		assign_jobs(prefetch, &cpus, by_cpu);
	free(by_cpu);
}

/*
 * Starts as many as it can without making the next sample late. After a refusal all are ended,
 * since what is left under a limit on threads belongs to the user's own work.
 */
static void start_workers(struct prefetch *prefetch, struct text *trace)
{
	while (prefetch->n_started < prefetch->n_workers && prefetch_has_time(prefetch)) {
		struct worker *worker = &prefetch->workers[prefetch->n_started];

		sem_init(&worker->call, 0, 0);
		worker->wakes_ns = prefetch->due_ns;
		int error = pinned_start(&worker->thread, worker->cpu, work, worker);

		if (trace)
			text_add_format(trace, "starting a thread on CPU %d: %s\n", worker->cpu,
					strerror(-error));
		if (error)
			stop_workers(prefetch);
		else
			prefetch->n_started++;
	}
}

/*
 * The longest that a sample waits for the threads, and the greatest age of a result: about half of
 * what it would take to wake their CPUs in turn.
 */
static int64_t patience_ns(const struct prefetch *prefetch)
{
	return MIN(NS_PER_MS + 50 * NS_PER_US * prefetch->n_started, prefetch->period_ns / 2);
}

/* How long after a deadline the last of its jobs is made without it; NEVER if some job is not. */
static int64_t excused_lag_ns(const struct worker *worker)
{
	const struct prefetch *prefetch = worker->prefetch;
	int64_t period_ns = prefetch->period_ns, lag_ns = 0;

	for (const struct job *job = worker->jobs; job; job = job->next) {
		if (!job->excused_ns)
			return NEVER;
		lag_ns = MAX(lag_ns, period_ns - (prefetch->due_ns - job->excused_ns) % period_ns);
	}
	return lag_ns < patience_ns(prefetch) ? lag_ns : NEVER;
}

static bool may_start_sooner(struct worker *worker, int64_t lag_ns)
{
	return worker->wakes_ns != NEVER && lag_ns > PROMPT_START_NS &&
	       worker->n_late_starts++ < MOST_LATE_STARTS;
}

static void tell_worker(struct prefetch *prefetch, struct worker *worker)
{
	int64_t due_ns = prefetch->due_ns, lag_ns = excused_lag_ns(worker);

	if (lag_ns != NEVER && !may_start_sooner(worker, lag_ns)) {
		worker->wakes_ns = NEVER;
		worker->n_late_starts = 0;
		prefetch->excused_due_ns = MAX(prefetch->excused_due_ns, due_ns + lag_ns);
	} else if (worker->wakes_ns == NEVER) {
		worker->wakes_ns = due_ns;
		sem_post(&worker->call);
	}
	bool will_come = worker->wakes_ns == due_ns;

	prefetch->n_awaited += will_come - atomic_exchange(&worker->is_awaited, will_come);
}

void prefetch_expect(struct prefetch *prefetch, int64_t deadline_ns, struct text *trace)
{
	int64_t boot_ns = clock_boot_ns(), now_ns = clock_monotonic_ns();

	prefetch->due_ns = deadline_ns;
	prefetch->halfway_ns = now_ns / 2 + deadline_ns / 2;
	prefetch->suspended_ns = boot_ns - now_ns;
	prefetch->excused_due_ns = 0;
	if (!prefetch->workers)
		plan_workers(prefetch);
	start_workers(prefetch, trace);
	for (int i = 0; i < prefetch->n_started; i++)
		tell_worker(prefetch, &prefetch->workers[i]);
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

static void wait_for_reads(struct prefetch *prefetch)
{
	int64_t latest_ns = prefetch->due_ns + patience_ns(prefetch);

	while (prefetch->n_awaited > 0 && semaphore_wait_until(&prefetch->all_done, latest_ns))
		continue;
	while (clock_monotonic_ns() < prefetch->excused_due_ns)
		semaphore_wait_until(&prefetch->all_done, prefetch->excused_due_ns);
	prefetch->has_waited = true;
}

const void *prefetch_result(struct prefetch *prefetch, int ticket)
{
	if (!prefetch || !prefetch->is_due || ticket == NO_TICKET)
		return NULL;
	const struct job *job = &prefetch->jobs[ticket];
	int64_t due_ns = prefetch->due_ns;

	if (!prefetch->has_waited)
		wait_for_reads(prefetch);
	bool is_fresh = job->worker && job->worker->done_ns == due_ns &&
			job->worker->began_boot_ns > prefetch->oldest_boot_ns;

	return is_fresh ? job->result : NULL;
}

size_t prefetch_count(const struct prefetch *prefetch)
{
	return prefetch->n_jobs;
}

int64_t prefetch_period_ns(const struct prefetch *prefetch)
{
	return prefetch->period_ns;
}

bool prefetch_has_time(const struct prefetch *prefetch)
{
	return clock_monotonic_ns() < prefetch->halfway_ns;
}

bool prefetch_has_thread(const struct prefetch *prefetch, int ticket)
{
	return ticket != NO_TICKET && prefetch->n_started && prefetch->jobs[ticket].worker;
}

void prefetch_excuse(struct prefetch *prefetch, int ticket, int64_t last_ns)
{
	prefetch->jobs[ticket].excused_ns = last_ns;
}

/* A suspend since the last sample makes that time seem older than it is, never younger. */
bool prefetch_is_timely(const struct prefetch *prefetch, int64_t monotonic_ns)
{
	return prefetch->is_due && monotonic_ns >= prefetch->due_ns &&
	       monotonic_ns + prefetch->suspended_ns > prefetch->oldest_boot_ns;
}
