/* The scheduler's own account of each CPU's time, from /proc/stat. */
#include "base/parse.h"
#include "os/clock.h"
#include "source/procfs.h"

#include <ctype.h>

#define PATH "/proc/stat"
#define SECONDS_PER_TICK 0.01 /* USER_HZ is part of the kernel's interface */

struct stat_file {
	int fd;
	bool is_open;
	struct text text;
};

/* Guest time, in the fields after these, is already part of user time. */
enum { USER, NICE, SYSTEM, IDLE, IOWAIT, IRQ, SOFTIRQ, STEAL, N_FIELDS };

static int parse_fields(const char *at, uint64_t fields[N_FIELDS])
{
	int count = 0;

	for (char *end; count < N_FIELDS && isdigit((unsigned char)*(at += strspn(at, " \t")));
	     at = end)
		fields[count++] = strtoull(at, &end, 10);
	return count;
}

const char *stat_next_cpu(const char *text, struct cpu_times *times)
{
	for (const char *number; (number = parse_prefix(text, "cpu"));) {
		uint64_t fields[N_FIELDS] = { 0 };
		char *end;
		unsigned long cpu = strtoul(number, &end, 10);
		int count = parse_fields(end, fields);

		text = strchrnul(number, '\n');
		text += *text == '\n';
		if (!isdigit((unsigned char)*number) || cpu >= MAX_CPUS || count <= IDLE)
			continue;
		*times = (struct cpu_times){
			.cpu = (int)cpu,
			.busy = fields[USER] + fields[NICE] + fields[SYSTEM] + fields[IRQ] +
				fields[SOFTIRQ],
			.idle = fields[IDLE] + fields[IOWAIT],
			.steal = fields[STEAL],
			.has_steal = count > STEAL,
		};
		return text;
	}
	return NULL;
}

static enum availability probe(struct source *source, struct counter *counter)
{
	struct stat_file *file = source->state;
	struct cpuset listed = { 0 };
	struct cpu_times times = { 0 };
	bool is_steal = counter_is(counter, "steal_time");

	if (!is_steal && !counter_is(counter, "busy_time") && !counter_is(counter, "idle_time"))
		return UNAVAILABLE;
	int error = file->text.length ? 0 : root_read_all(source->context->root, &file->text, PATH);

	for (const char *at = text_string(&file->text); (at = stat_next_cpu(at, &times));)
		cpuset_add(&listed, times.cpu);
	counter->scale = SECONDS_PER_TICK;
	enum availability verdict = procfs_probe(source, counter, error, &listed);

	return is_steal && !times.has_steal ? UNAVAILABLE : verdict;
}

static void attach(struct source *source, struct raw *latest)
{
	struct stat_file *file = source->state;

	(void)latest;
	if (!file->is_open)
		file->fd = root_open(source->context->root, PATH);
	file->is_open = file->fd >= 0;
}

static void store(const struct source *source, struct raw *snapshot, const struct cpu_times *times,
		  int64_t now_ns)
{
	int cpu = source->context->machine->topology.index_of[times->cpu];

	for (size_t i = 0; i < source->n_counters && cpu >= 0; i++) {
		const struct counter *counter = source->counters[i];
		struct raw *raw = &snapshot[counter->slot + cpu];

		*raw = (struct raw){ .value = times->busy, .at_ns = now_ns, .valid = true };
		if (counter_is(counter, "idle_time"))
			raw->value = times->idle;
		else if (counter_is(counter, "steal_time"))
			raw->value = times->steal;
	}
}

static bool read_times(struct source *source, struct raw *snapshot)
{
	struct stat_file *file = source->state;
	struct cpu_times times;

	if (!procfs_read(source, file->fd, &file->text, 0, snapshot))
		return true;
	int64_t now_ns = clock_raw_ns();

	for (const char *at = text_string(&file->text); (at = stat_next_cpu(at, &times));)
		store(source, snapshot, &times, now_ns);
	return true;
}

static void close_file(struct source *source)
{
	struct stat_file *file = source->state;

	if (file->is_open)
		file_close(&file->fd);
	text_free(&file->text);
}

const struct source_ops stat_source = {
	.name = PATH,
	.state_size = sizeof(struct stat_file),
	.probe = probe,
	.attach = attach,
	.read = read_times,
	.close = close_file,
};
