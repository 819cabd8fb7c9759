/*
 * The least that any monitor must do: read, and nothing else.
 * usage: floor COUNT SOURCE...
 * A SOURCE is a perf group, CPU:TYPE/CONFIG,TYPE/CONFIG...; a /FILE; or 8 bytes of a /FILE@OFFSET.
 * It takes COUNT samples, 0.1 s apart.
 */
#include <err.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { PERIOD_NS = 100000000, NS_PER_S = 1000000000 };

struct source {
	int fd;
	enum { GROUP, TEXT, REGISTER } kind;
	off_t offset;
};

static int open_group(char *spec)
{
	long cpu = strtol(spec, &spec, 10);
	long leader = -1;

	while (*spec) {
		struct perf_event_attr attr = {
			.size = sizeof(attr),
			.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED,
		};

		attr.type = strtoul(spec + 1, &spec, 0);
		attr.config = strtoull(spec + 1, &spec, 0);
		long fd = syscall(SYS_perf_event_open, &attr, -1, cpu, leader, 0);

		if (fd < 0)
			err(1, "cannot open an event on CPU %ld", cpu);
		if (leader < 0)
			leader = fd;
	}
	return (int)leader;
}

static struct source open_source(char *spec)
{
	if (spec[0] != '/')
		return (struct source){ open_group(spec), GROUP, 0 };
	const char *path = strsep(&spec, "@");
	int fd = open(path, O_RDONLY);

	if (fd < 0)
		err(1, "cannot open %s", path);
	return (struct source){ fd, spec ? REGISTER : TEXT, spec ? strtol(spec, NULL, 0) : 0 };
}

/*
 * A short line is all that a sysfs file holds. A table in /proc is read about a row at a time,
 * since the kernel prints rows twice for a larger read.
 */
static ssize_t read_source(const struct source *source)
{
	char bytes[704];
	ssize_t length;

	if (source->kind == GROUP)
		return read(source->fd, bytes, sizeof(bytes));
	if (source->kind == REGISTER)
		return pread(source->fd, bytes, 8, source->offset);
	for (off_t offset = 0; (length = pread(source->fd, bytes, sizeof(bytes), offset)) > 32;)
		offset += length;
	return length;
}

int main(int argc, char **argv)
{
	int count = argc - 2;
	struct source *sources = calloc(argc, sizeof(*sources));
	struct timespec deadline;

	if (count < 1 || !sources)
		errx(2, "usage: floor COUNT SOURCE...");
	for (int i = 0; i < count; i++)
		sources[i] = open_source(argv[i + 2]);
	clock_gettime(CLOCK_MONOTONIC, &deadline);
	for (long left = strtol(argv[1], NULL, 10);; left--) {
		for (int i = 0; i < count; i++)
			if (read_source(&sources[i]) < 0)
				err(1, "cannot read %s", argv[i + 2]);
		if (left <= 0)
			break;
		deadline.tv_sec += (deadline.tv_nsec + PERIOD_NS) / NS_PER_S;
		deadline.tv_nsec = (deadline.tv_nsec + PERIOD_NS) % NS_PER_S;
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &deadline, NULL);
	}
	free(sources);
	return 0;
}
