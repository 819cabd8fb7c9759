/*
 * Loads of known size, for the lab. Each takes NAME for its own, and ends by printing the CPU
 * seconds that the kernel counted for it and its children; if AFTER_START is set, only from main().
 *   load duty NAME BUSY_MS PERIOD_MS COUNT   is busy for that long in each of COUNT periods
 *   load storm NAME BUSY_MS PERIOD_MS COUNT  starts a process for each, which ends after BUSY_MS
 *   load crowd NAME 0 PERIOD_MS COUNT        starts COUNT processes, which sleep for one period
 *   load echo NAME 0 0 COUNT                 passes a byte to a child and back, COUNT times
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static long long now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

/* The emulator passes over a run of no-ops far faster than over a loop. */
static void spin(long long busy_ns)
{
	for (long long end_ns = now_ns() + busy_ns; now_ns() < end_ns;)
		for (int i = 0; i < 10; i++)
			__asm__ volatile(".rept 500\nnop\n.endr");
}

static void sleep_until(long long at_ns)
{
	struct timespec at = { at_ns / 1000000000, at_ns % 1000000000 };

	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &at, NULL);
}

static pid_t start_child(void)
{
	pid_t child = fork();

	if (child < 0)
		err(1, "cannot fork");
	return child;
}

static void echo(long count)
{
	int there[2], back[2];
	char byte = 0;

	if (pipe(there) < 0 || pipe(back) < 0)
		err(1, "cannot make a pipe");
	int is_child = start_child() == 0;

	for (long i = 0; i < count; i++)
		if (write(is_child ? back[1] : there[1], &byte, 1) < 1 ||
		    read(is_child ? there[0] : back[0], &byte, 1) < 1)
			err(1, "cannot pass the byte");
	if (is_child)
		_exit(0);
}

static double cpu_s(int who)
{
	struct rusage usage;

	getrusage(who, &usage);
	return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
	       (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
}

int main(int argc, char **argv)
{
	if (argc != 6)
		errx(2, "usage: load duty|storm|crowd|echo NAME BUSY_MS PERIOD_MS COUNT");
	long long busy_ns = (long long)(strtod(argv[3], NULL) * 1e6);
	long long period_ns = (long long)(strtod(argv[4], NULL) * 1e6), at_ns = now_ns();
	long count = strtol(argv[5], NULL, 10);
	double start_s = getenv("AFTER_START") ? cpu_s(RUSAGE_SELF) : 0;

	prctl(PR_SET_NAME, argv[2]);
	if (strcmp(argv[1], "echo") == 0)
		echo(count);
	for (long i = 0; strcmp(argv[1], "crowd") == 0 && i < count; i++) {
		if (start_child() == 0) {
			sleep_until(at_ns + period_ns);
			_exit(0);
		}
	}
	for (long i = 0; strcmp(argv[1], "duty") == 0 && i < count; i++) {
		spin(busy_ns);
		sleep_until(at_ns += period_ns);
	}
	for (long i = 0; strcmp(argv[1], "storm") == 0 && i < count; i++) {
		if (start_child() == 0) {
			spin(busy_ns);
			_exit(0);
		}
		wait(NULL);
		if (period_ns)
			sleep_until(at_ns += period_ns);
	}
	while (wait(NULL) > 0)
		;
	printf("%.6f\n", cpu_s(RUSAGE_SELF) - start_s + cpu_s(RUSAGE_CHILDREN));
	return 0;
}
