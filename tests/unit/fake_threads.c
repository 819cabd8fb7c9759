/*
 * The pinned threads of the made-up machine. They are real ones, but only one runs at a time, and
 * only while the thread that started them waits: the one whose time has come by the made-up clock.
 */
#include "fake.h"

#include "os/pinned.h"

#include <errno.h>

static struct fake_thread {
	pthread_t id;
	void *(*run)(void *);
	void *argument;
	int cpu;
	int64_t wakes_ns; /* before its CPU's delay */
	bool is_alive;
	sem_t its_turn;
} threads[FAKE_CPUS];

static sem_t starters_turn;
static _Thread_local struct fake_thread *self;

FAKED(pinned_allowed_cpus);
FAKED(pinned_start);
FAKED(pinned_give_way);
FAKED(pinned_recall);
FAKED(semaphore_wait_until);

void __wrap_pinned_allowed_cpus(struct cpuset *cpus)
{
	if (fake.is_on)
		*cpus = fake.affinity;
	else
		__real_pinned_allowed_cpus(cpus);
}

static void *begin(void *thread)
{
	self = thread;
	return self->run(self->argument);
}

/* Returns once the thread waits for the first time. */
int __wrap_pinned_start(pthread_t *id, int cpu, void *(*run)(void *), void *argument)
{
	if (!fake.is_on)
		return __real_pinned_start(id, cpu, run, argument);
	if (fake.most_threads && fake.n_threads == fake.most_threads)
		return -EAGAIN;
	struct fake_thread *thread = &threads[cpu];

	if (thread->is_alive)
		abort();
	*thread = (struct fake_thread){
		.run = run, .argument = argument, .cpu = cpu, .is_alive = true
	};
	sem_init(&thread->its_turn, 0, 0);
	if (!fake.n_threads++)
		sem_init(&starters_turn, 0, 0);
	if (pthread_create(&thread->id, NULL, begin, thread))
		abort();
	sem_wait(&starters_turn);
	*id = thread->id;
	return 0;
}

void __wrap_pinned_give_way(void)
{
	if (!self)
		__real_pinned_give_way();
}

/* From here on the thread takes no turns, and only waits to be stopped. */
void __wrap_pinned_recall(pthread_t id)
{
	if (!fake.is_on)
		__real_pinned_recall(id);
	for (struct fake_thread *thread = threads; thread < threads + FAKE_CPUS; thread++) {
		if (thread->is_alive && pthread_equal(thread->id, id)) {
			thread->is_alive = false;
			fake.n_threads--;
			sem_post(&thread->its_turn);
		}
	}
}

/* Passes time until the next thread is due and lets it run; or until the deadline, if none is. */
static bool run_next_thread(int64_t deadline_ns)
{
	struct fake_thread *next = NULL;

	for (struct fake_thread *thread = threads; thread < threads + FAKE_CPUS; thread++) {
		int64_t due_ns = thread->wakes_ns + fake.thread_delay_ns[thread->cpu];

		if (thread->is_alive && due_ns < deadline_ns) {
			next = thread;
			deadline_ns = due_ns;
		}
	}
	if (deadline_ns > fake.awake_ns)
		fake_pass_ns(deadline_ns - fake.awake_ns);
	if (next) {
		sem_post(&next->its_turn);
		sem_wait(&starters_turn);
	}
	return next;
}

bool __wrap_semaphore_wait_until(sem_t *semaphore, int64_t deadline_ns)
{
	if (self) {
		self->wakes_ns = deadline_ns;
		sem_post(&starters_turn);
		sem_wait(&self->its_turn);
		return !self->is_alive && sem_wait(semaphore) == 0;
	}
	if (!fake.is_on)
		return __real_semaphore_wait_until(semaphore, deadline_ns);
	while (sem_trywait(semaphore) < 0)
		if (!run_next_thread(deadline_ns))
			return false;
	return true;
}
