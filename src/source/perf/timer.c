#include "source/perf/timer.h"

#include "source/prefetch.h"

#include <sys/param.h>
#include <time.h>

/* Until its start a timer has this period, since enabling it then would restart the counters. */
#define DORMANT_NS (86400 * NS_PER_S)

/* What is counted between the two reads of a start goes to a later interval than its own. */
#define LONGEST_START_NS (NS_PER_MS / 2)

enum { RING_BYTES = 4096 };

struct timer {
	const struct group *group;
	int64_t period_ns;
	int fds[MAX_MEMBERS + 1], n_fds; /* the copies, then the timer itself */
	struct perf_event_mmap_page *ring;
	struct timer_start start;
	struct answer sample; /* the newest in the ring */
	int64_t sample_ns;
	int64_t throttled_ns; /* the first time since the start, or 0 */
};

static bool add_event(struct timer *timer, struct perf_event_attr attr, int cpu,
		      const struct source *source)
{
	attr.disabled = !timer->n_fds;
	attr.use_clockid = 1;
	attr.clockid = CLOCK_MONOTONIC;
	int fd = source_keep_fd(source, perf_open(&attr, cpu, timer->n_fds ? timer->fds[0] : -1));

	if (fd >= 0)
		timer->fds[timer->n_fds++] = fd;
	return fd >= 0;
}

/* Since Linux 6.16 it is the group's leader that records a throttling, so it shares the ring. */
static bool open_events(struct timer *timer, int cpu, const struct source *source)
{
	struct perf_event_attr clock = attr_of(&(struct pmu_event){
		.type = PERF_TYPE_SOFTWARE, .config = { PERF_COUNT_SW_CPU_CLOCK } });

	clock.sample_period = DORMANT_NS;
	clock.sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_READ;
	clock.watermark = 1;
	clock.wakeup_watermark = RING_BYTES;
	for (int i = 0; i < timer->group->n_members; i++)
		if (!add_event(timer, attr_of(timer->group->members[i].event), cpu, source))
			return false;
	return add_event(timer, clock, cpu, source) &&
	       perf_map_ring(timer->fds[timer->n_fds - 1], RING_BYTES, &timer->ring) == 0 &&
	       perf_share_ring(timer->fds[0], timer->fds[timer->n_fds - 1]) == 0 &&
	       perf_enable_group(timer->fds[0]) == 0;
}

struct timer *timer_open(const struct group *group, int cpu, const struct source *source,
			 int64_t period_ns)
{
	struct timer *timer = ALLOC(struct timer, 1);

	if (!timer)
		return NULL;
	*timer = (struct timer){ .group = group, .period_ns = period_ns };
	if (open_events(timer, cpu, source))
		return timer;
	timer_close(timer);
	return NULL;
}

void timer_close(struct timer *timer)
{
	if (!timer)
		return;
	perf_unmap_ring(timer->ring);
	for (int i = 0; i < timer->n_fds; i++)
		file_close(&timer->fds[i]);
	free(timer);
}

/* A copy whose CPU has gone offline gives its leader alone. */
static bool is_whole(const struct timer *timer, const struct answer *copy)
{
	return copy->length == answer_length(timer->n_fds);
}

/* Setting the period restarts the timer from now, and ends any throttling. */
void timer_start(const struct timer *timer, struct timer_start *start)
{
	int error = perf_set_period(timer->fds[timer->n_fds - 1], timer->period_ns);
	int64_t at_ns = clock_monotonic_ns();

	answer_read(&start->original, timer->group->members[0].fd);
	answer_read(&start->copy, timer->fds[0]);
	bool is_sound = !error && start->original.length > 0 && is_whole(timer, &start->copy) &&
			clock_monotonic_ns() - at_ns < LONGEST_START_NS;

	start->at_ns = is_sound ? at_ns : 0;
}

/* Both kinds of record have their time after the header. A full ring may have lost a throttling. */
static void empty_ring(struct timer *timer)
{
	struct perf_event_mmap_page *ring = timer->ring;
	uint64_t head = __atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE), at = ring->data_tail;
	struct {
		struct perf_event_header header;
		int64_t time_ns;
	} record;

	if (head - at > ring->data_size / 2)
		timer->throttled_ns = timer->start.at_ns;
	for (; at < head; at += record.header.size) {
		perf_ring_copy(ring, at, &record, sizeof(record));
		if (record.header.type == PERF_RECORD_THROTTLE && !timer->throttled_ns &&
		    record.time_ns > timer->start.at_ns)
			timer->throttled_ns = record.time_ns;
		if (record.header.type != PERF_RECORD_SAMPLE)
			continue;
		timer->sample_ns = record.time_ns;
		timer->sample.length = record.header.size - (long)sizeof(record);
		if (is_whole(timer, &timer->sample))
			perf_ring_copy(ring, at + sizeof(record), &timer->sample.values,
				       timer->sample.length);
	}
	__atomic_store_n(&ring->data_tail, head, __ATOMIC_RELEASE);
}

void timer_follow(struct timer *timer, const struct timer_start *start)
{
	timer->start = *start;
	timer->throttled_ns = 0;
	empty_ring(timer);
}

/* The sample that brings a throttling is itself still right, but no later count is. */
static const struct answer *read_copy(struct timer *timer, const struct prefetch *prefetch,
				      struct answer *own)
{
	empty_ring(timer);
	if (prefetch_is_timely(prefetch, timer->sample_ns) &&
	    (!timer->throttled_ns || prefetch_is_timely(prefetch, timer->throttled_ns)))
		return &timer->sample;
	if (timer->throttled_ns)
		return NULL;
	answer_read(own, timer->fds[0]);
	empty_ring(timer);
	return timer->throttled_ns ? NULL : own;
}

bool timer_read(struct timer *timer, const struct prefetch *prefetch, struct answer *answer)
{
	struct answer own;
	const struct answer *copy = timer->start.at_ns ? read_copy(timer, prefetch, &own) : NULL;

	if (!copy || !is_whole(timer, copy)) {
		timer->start.at_ns = 0;
		return false;
	}
	const struct group_values *from = &timer->start.copy.values, *to = &copy->values;

	*answer = timer->start.original;
	answer->values.time_enabled_ns += to->time_enabled_ns - from->time_enabled_ns;
	answer->values.time_running_ns += to->time_running_ns - from->time_running_ns;
	for (int i = 0; i < timer->group->n_members; i++)
		answer->values.members[i].value += to->members[i].value - from->members[i].value;
	return true;
}

int64_t timer_last_ns(const struct timer *timer)
{
	if (!timer->start.at_ns || timer->throttled_ns)
		return 0;
	return MAX(timer->start.at_ns, timer->sample_ns);
}
