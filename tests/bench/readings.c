/*
 * In the lab, prints what one reading of package power costs, taken back to back:
 *   LIBRARY_INSTRUCTIONS FLOOR_INSTRUCTIONS ALLOCATIONS
 * The floor is a bare read() of each perf event that the library has opened.
 */
#include "lib/pwrstat.h"

#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { COUNT = 2000, MAX_FDS = 64, INSTRUCTIONS_PROBE = 0x1ac001 };

static long n_allocations;

extern __typeof__(malloc) __libc_malloc;
extern __typeof__(calloc) __libc_calloc;
extern __typeof__(realloc) __libc_realloc;

void *malloc(size_t size)
{
	n_allocations++;
	return __libc_malloc(size);
}

void *calloc(size_t nmemb, size_t size)
{
	n_allocations++;
	return __libc_calloc(nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
	n_allocations++;
	return __libc_realloc(ptr, size);
}

static long long instructions(int msr_fd)
{
	long long count;

	if (pread(msr_fd, &count, sizeof(count), INSTRUCTIONS_PROBE) < 0)
		err(1, "cannot read the lab's probe");
	return count;
}

static int find_events(int fds[MAX_FDS])
{
	int count = 0;

	for (int fd = 0; fd < MAX_FDS; fd++) {
		char link[32], target[64] = "";

		snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
		if (readlink(link, target, sizeof(target) - 1) > 0 && strstr(target, "perf_event"))
			fds[count++] = fd;
	}
	return count;
}

int main(void)
{
	struct pwrstat_meter *meter = pwrstat_meter_open("pkg_j");
	struct pwrstat_reading *ends[2] = { 0 };
	int fds[MAX_FDS], n_fds = find_events(fds), msr_fd = open("/dev/cpu/0/msr", O_RDONLY);
	char bytes[256];

	for (int i = 0; i < 2; i++)
		if (!meter || !(ends[i] = pwrstat_reading_new(meter)))
			errx(1, "%s", pwrstat_cause());
	sleep(1);
	long allocations = n_allocations;
	long long start = instructions(msr_fd);

	for (int i = 0; i < COUNT; i++)
		if (pwrstat_reading_take(ends[i % 2]) < 0)
			errx(1, "%s", pwrstat_cause());
	long long middle = instructions(msr_fd);

	allocations = n_allocations - allocations;
	for (int i = 0; i < COUNT * n_fds; i++)
		if (read(fds[i % n_fds], bytes, sizeof(bytes)) < 0)
			err(1, "cannot read an event");
	printf("%lld %lld %ld\n", (middle - start) / COUNT, (instructions(msr_fd) - middle) / COUNT,
	       allocations);
	pwrstat_meter_close(meter);
	return 0;
}
