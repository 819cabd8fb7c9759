/*
 * Runs a command with its output discarded, and prints one line of what it took:
 *   SECONDS CPU_SECONDS PEAK_KB WAKEUPS INSTRUCTIONS AWAKE_NS WAKING_NS SPREAD_NS
 * usage: meter [--lab] COMMAND...
 * In the lab, the last five count the whole machine, kernel included, until it is quiet again.
 */
#include <err.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* The probes of tests/lab/silicon.c, which has them in the order above. */
enum { FIRST_PROBE = 0x1ac000, N_PROBES = 5 };

/* The kernel frees files, and turns perf's hooks off, up to a second after a program has gone. */
enum { AFTERMATH_S = 2 };

static long long probe(int msr_fd, off_t address)
{
	long long value = 0;

	if (msr_fd >= 0 && pread(msr_fd, &value, sizeof(value), address) < 0)
		err(1, "cannot read the lab's probe");
	return value;
}

static double now_s(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static struct rusage run(char **command)
{
	struct rusage usage;
	int status;
	pid_t child = fork();

	if (child == 0) {
		for (int fd = 0, null = open("/dev/null", O_RDWR); fd <= STDERR_FILENO; fd++)
			dup2(null, fd);
		execvp(command[0], command);
		_exit(127);
	}
	if (child < 0 || wait4(child, &status, 0, &usage) < 0 || status)
		errx(1, "%s failed", command[0]);
	return usage;
}

int main(int argc, char **argv)
{
	bool in_lab = argc > 1 && strcmp(argv[1], "--lab") == 0;
	int msr_fd = in_lab ? open("/dev/cpu/0/msr", O_RDONLY | O_CLOEXEC) : -1;
	long long before[N_PROBES];

	if (argc < 2 + in_lab || (in_lab && msr_fd < 0))
		errx(2, "usage: meter [--lab] COMMAND...");
	for (int i = 0; i < N_PROBES; i++)
		before[i] = probe(msr_fd, FIRST_PROBE + i);
	double start_s = now_s();
	struct rusage usage = run(argv + 1 + in_lab);

	sleep(in_lab ? AFTERMATH_S : 0);
	printf("%.6f %.6f %ld", now_s() - start_s,
	       (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
		       (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6,
	       usage.ru_maxrss);
	for (int i = 0; i < N_PROBES; i++)
		printf(" %lld", probe(msr_fd, FIRST_PROBE + i) - before[i]);
	putchar('\n');
	return 0;
}
