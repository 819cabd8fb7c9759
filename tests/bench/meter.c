/*
 * Runs a command with its output discarded, and prints one line of what it took:
 *   SECONDS CPU_SECONDS PEAK_KB WAKEUPS INSTRUCTIONS AWAKE_NS WAKING_NS SPREAD_NS
 * usage: meter [--lab | --samples SETTLE_S SECONDS] COMMAND...
 * With --lab, the last five count the whole machine, kernel included, until it is quiet again.
 * With --samples, the command is a monitor in the lab. It is left to settle, watched for SECONDS
 * and interrupted; the seconds and the last five are then those of one sample.
 */
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* The probes of tests/lab/silicon.c: the five above, then the count of samples. */
enum { PROBES_NOW = 0x1ac000, PROBES_AT_SAMPLE = 0x1ac100, SAMPLES = 5, N_PROBES };

/* The kernel frees files, and turns perf's hooks off, up to a second after a program has gone. */
enum { AFTERMATH_S = 2 };

struct counts {
	double seconds;
	long long probes[N_PROBES];
};

static struct counts read_counts(int msr_fd, off_t first)
{
	struct counts counts = { 0 };
	struct timespec now;

	for (int i = 0; msr_fd >= 0 && i < N_PROBES; i++)
		if (pread(msr_fd, &counts.probes[i], sizeof(counts.probes[i]), first + i) < 0)
			err(1, "cannot read the lab's probe");
	clock_gettime(CLOCK_MONOTONIC, &now);
	counts.seconds = (double)now.tv_sec + (double)now.tv_nsec / 1e9;
	return counts;
}

static pid_t start(char **command)
{
	pid_t child = fork();

	if (child < 0)
		err(1, "cannot fork");
	if (child > 0)
		return child;
	for (int fd = 0, null = open("/dev/null", O_RDWR); fd <= STDERR_FILENO; fd++)
		dup2(null, fd);
	execvp(command[0], command);
	_exit(127);
}

static struct rusage finish(pid_t child, const char *name)
{
	struct rusage usage;
	int status;

	if (wait4(child, &status, 0, &usage) < 0 || (status && WTERMSIG(status) != SIGINT))
		errx(1, "%s failed", name);
	return usage;
}

static void print(struct counts before, struct counts after, struct rusage usage, double divisor)
{
	printf("%.6f %.6f %ld", (after.seconds - before.seconds) / divisor,
	       (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
		       (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6,
	       usage.ru_maxrss);
	for (int i = 0; i < SAMPLES; i++)
		printf(" %.1f", (double)(after.probes[i] - before.probes[i]) / divisor);
	putchar('\n');
}

static void meter_run(char **command, int msr_fd)
{
	struct counts before = read_counts(msr_fd, PROBES_NOW);
	struct rusage usage = finish(start(command), command[0]);

	sleep(msr_fd >= 0 ? AFTERMATH_S : 0);
	print(before, read_counts(msr_fd, PROBES_NOW), usage, 1);
}

static void meter_samples(char **command, int msr_fd, unsigned settle_s, unsigned seconds)
{
	pid_t child = start(command);

	sleep(settle_s);
	struct counts before = read_counts(msr_fd, PROBES_AT_SAMPLE);

	sleep(seconds);
	struct counts after = read_counts(msr_fd, PROBES_AT_SAMPLE);
	long long samples = after.probes[SAMPLES] - before.probes[SAMPLES];

	kill(child, SIGINT);
	if (!samples)
		errx(1, "%s took no sample", command[0]);
	print(before, after, finish(child, command[0]), (double)samples);
}

int main(int argc, char **argv)
{
	bool by_sample = argc > 1 && strcmp(argv[1], "--samples") == 0;
	int n_options = by_sample ? 3 : argc > 1 && strcmp(argv[1], "--lab") == 0;
	int msr_fd = n_options ? open("/dev/cpu/0/msr", O_RDONLY | O_CLOEXEC) : -1;

	if (argc < 2 + n_options || (n_options && msr_fd < 0))
		errx(2, "usage: meter [--lab | --samples SETTLE_S SECONDS] COMMAND...");
	if (by_sample)
		meter_samples(argv + 4, msr_fd, strtoul(argv[2], NULL, 10),
			      strtoul(argv[3], NULL, 10));
	else
		meter_run(argv + 1 + n_options, msr_fd);
	return 0;
}
