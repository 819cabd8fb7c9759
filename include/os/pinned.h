/* Threads, and above all those that stay on one CPU and give way to its other work. */
#pragma once

#include "base/cpuset.h"

#include <pthread.h>
#include <semaphore.h>

/* Where the caller may run: its cpuset and affinity, which as a rule leave isolated CPUs out. */
void pinned_allowed_cpus(struct cpuset *cpus);

/* The thread takes no signal. Returns 0 or -errno. */
int thread_start(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
		 void *argument);

/* Likewise, but none is started that a filter of system calls would leave its capabilities. */
int pinned_start(pthread_t *thread, int cpu, void *(*run)(void *), void *argument);

/*
 * The thread calls this first. From then on it has no capability, and runs only when its CPU has
 * nothing else to do. The scheduler still takes that CPU for idle, and so moves no task because of
 * it.
 */
void pinned_give_way(void);

/* Brings the thread to the caller's CPU, so that it can end even if its own is held. */
void pinned_recall(pthread_t thread);

/* Returns whether it was posted before that time on the monotonic clock. */
bool semaphore_wait_until(sem_t *semaphore, int64_t deadline_ns);
