#include "os/pinned.h"

#include "base/units.h"
#include "os/clock.h"
#include "os/privilege.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>

enum { STACK_BYTES = 256 * 1024 };

/* struct cpuset has the layout of the kernel's masks, and room for more CPUs than cpu_set_t. */
static cpu_set_t *as_mask(struct cpuset *cpus)
{
	return (cpu_set_t *)cpus->words;
}

void pinned_allowed_cpus(struct cpuset *cpus)
{
	if (sched_getaffinity(0, sizeof(cpus->words), as_mask(cpus)) < 0)
		*cpus = (struct cpuset){ 0 };
}

int thread_start(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
		 void *argument)
{
	sigset_t all, blocked;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &blocked);
	int error = pthread_create(thread, attributes, run, argument);

	pthread_sigmask(SIG_SETMASK, &blocked, NULL);
	return -error;
}

int pinned_start(pthread_t *thread, int cpu, void *(*run)(void *), void *argument)
{
	struct cpuset only = { 0 };
	pthread_attr_t attributes;

	cpuset_add(&only, cpu);
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	int error = privilege_try_giving_up();

	if (!error)
		error = -pthread_attr_setaffinity_np(&attributes, sizeof(only.words),
						     as_mask(&only));
	if (!error)
		error = thread_start(thread, &attributes, run, argument);
	pthread_attr_destroy(&attributes);
	return error;
}

void pinned_give_way(void)
{
	privilege_give_up();
	sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){ 0 });
}

void pinned_recall(pthread_t thread)
{
	struct cpuset here = { 0 };

	cpuset_add(&here, sched_getcpu());
	pthread_setaffinity_np(thread, sizeof(here.words), as_mask(&here));
}

bool semaphore_wait_until(sem_t *semaphore, int64_t deadline_ns)
{
#if !__GLIBC_PREREQ(2, 30)
#define sem_clockwait(semaphore, clock, deadline) sem_timedwait(semaphore, deadline)
	/* A step of the date then moves one wake-up, and the main thread reads instead. */
	deadline_ns += clock_epoch_ns() - clock_monotonic_ns();
#endif
	struct timespec deadline = to_timespec(deadline_ns);

	while (sem_clockwait(semaphore, CLOCK_MONOTONIC, &deadline) < 0)
		if (errno != EINTR)
			return false;
	return true;
}
