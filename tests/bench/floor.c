/*
 * The least that the lab's kernel takes for a sample: a thread on each CPU wakes and does nothing.
 * The main thread reads an energy, by which the emulator counts samples, and then the files.
 * usage: floor -i SECONDS [FILE]...
 */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { NS_PER_S = 1000000000, MSR_PKG_ENERGY = 0x611 };

/* Less than a row of /proc/interrupts, so that the kernel prints none twice. */
enum { READ_BYTES = 512 };

struct clock {
	int64_t next_ns, period_ns;
	int cpu;
};

static void tick(struct clock *clock)
{
	clock->next_ns += clock->period_ns;
	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
			&(struct timespec){ clock->next_ns / NS_PER_S, clock->next_ns % NS_PER_S },
			NULL);
}

static void *wake(void *argument)
{
	struct clock *clock = argument;
	cpu_set_t only;

	CPU_ZERO(&only);
	CPU_SET(clock->cpu, &only);
	if (sched_setaffinity(0, sizeof(only), &only) < 0 ||
	    sched_setscheduler(0, SCHED_IDLE, &(struct sched_param){ 0 }) < 0)
		err(1, "cannot pin a thread");
	for (;;)
		tick(clock);
	return NULL;
}

int main(int argc, char **argv)
{
	int n_cpus = (int)sysconf(_SC_NPROCESSORS_ONLN), msr_fd = open("/dev/cpu/0/msr", O_RDONLY);
	struct clock *clocks = calloc(n_cpus + 1, sizeof(*clocks));
	int *fds = calloc(argc, sizeof(*fds));
	char bytes[READ_BYTES];
	struct timespec now;
	pthread_t thread;

	if (argc < 3 || msr_fd < 0 || !clocks || !fds)
		errx(2, "usage, in the lab: floor -i SECONDS [FILE]...");
	for (int i = 3; i < argc; i++)
		if ((fds[i] = open(argv[i], O_RDONLY)) < 0)
			err(1, "%s", argv[i]);
	clock_gettime(CLOCK_MONOTONIC, &now);
	for (int cpu = 0; cpu <= n_cpus; cpu++) {
		clocks[cpu] = (struct clock){ now.tv_sec * NS_PER_S + now.tv_nsec,
					      (int64_t)(strtod(argv[2], NULL) * NS_PER_S), cpu };
		if (cpu < n_cpus && pthread_create(&thread, NULL, wake, &clocks[cpu]))
			errx(1, "cannot start a thread");
	}
	for (;;) {
		tick(&clocks[n_cpus]);
		if (pread(msr_fd, bytes, sizeof(uint64_t), MSR_PKG_ENERGY) < 0)
			err(1, "cannot read the energy");
		for (int i = 3; i < argc; i++)
			for (off_t at = 0; pread(fds[i], bytes, READ_BYTES, at) == READ_BYTES;)
				at += READ_BYTES;
	}
}
