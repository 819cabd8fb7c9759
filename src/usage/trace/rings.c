/*
 * The perf events that watch each CPU, and their ring buffers, read as one stream in the order of
 * time. Reading makes no system call.
 */
#include "usage/trace/trace.h"

#include "os/perf.h"

#include <sys/epoll.h>
#include <sys/ioctl.h>

/*
 * A switch takes 64 bytes. The reader is woken at a quarter full, which leaves it 3,000 switches of
 * time, and any user may lock twice this much for each CPU.
 */
enum { RING_BYTES = 256 << 10, WAKE_AT_BYTES = RING_BYTES / 4 };

/* With less room than this, a record may not have fitted. */
enum { FULL_MARGIN_BYTES = 512 };

/* The timer's period is a prime, so that it keeps step with no program's. */
enum { TICK_NS = 499979, WAKE_AT_TICKS = 100 };

void rings_init(struct rings *rings, int count, const struct record_layout *layout)
{
	*rings = (struct rings){ .items = ALLOC(struct ring, count),
				 .count = count,
				 .layout = layout,
				 .epoll_fd = epoll_create1(EPOLL_CLOEXEC),
				 .heap = ALLOC(int, count) };
}

void rings_free(struct rings *rings)
{
	for (EACH(ring, rings->items, rings->count))
		ring_close(ring);
	file_close(&rings->epoll_fd);
	free(rings->items);
	free(rings->heap);
}

/* Events that share a group or a ring must share the clock. */
static struct perf_event_attr counting(uint32_t type, uint64_t config)
{
	return (struct perf_event_attr){ .size = sizeof(struct perf_event_attr),
					 .type = type,
					 .config = config,
					 .read_format = PERF_FORMAT_GROUP,
					 .use_clockid = 1,
					 .clockid = CLOCK_MONOTONIC };
}

static struct perf_event_attr sampling(const struct record_layout *layout, uint32_t type,
				       uint64_t config)
{
	struct perf_event_attr attr = counting(type, config);

	attr.sample_period = attr.sample_id_all = 1;
	attr.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
			   (layout->n_tracepoints ? PERF_SAMPLE_RAW : 0) |
			   (layout->has_cgroup ? PERF_SAMPLE_CGROUP : 0);
	return attr;
}

/* Once the ring is there, the event writes to it. After an error it adds no more. */
static int add_event(struct ring *ring, struct perf_event_attr attr, int cpu_number, int leader_fd)
{
	int fd = ring->error ? ring->error : perf_open(&attr, cpu_number, leader_fd);

	if (fd >= 0)
		*APPEND(ring->fds, ring->n_fds) = fd;
	ring->error = fd < 0 ? fd : ring->page ? perf_share_ring(fd, ring->fds[0]) : 0;
	return fd;
}

/*
 * Only a sample can tell the cgroup. It is asked for nothing else, since the kernel fills one
 * sample of a switch for all tracers, with the ids and the clock of the newest.
 */
static void open_switches(struct ring *ring, const struct record_layout *layout, int cpu_number)
{
	struct perf_event_attr attr = sampling(layout, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);

	attr.disabled = attr.context_switch = 1;
	ring->switches_fd = add_event(ring, attr, cpu_number, -1);
	attr = sampling(layout, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES);
	attr.sample_type = PERF_SAMPLE_CGROUP;
	if (layout->has_cgroup)
		add_event(ring, attr, cpu_number, ring->switches_fd);
	attr = sampling(layout, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);
	attr.disabled = 1;
	attr.sample_period = TICK_NS;
	attr.wakeup_events = WAKE_AT_TICKS;
	ring->timer_fd = add_event(ring, attr, cpu_number, -1);
}

static int map_ring(struct ring *ring, int epoll_fd)
{
	struct epoll_event wanted = { .events = EPOLLIN | EPOLLET };
	int error = perf_map_ring(ring->fds[0], RING_BYTES, &ring->page);

	if (error)
		return error == -EPERM ? -ENOMEM : error; /* over the limit on locked memory */
	return epoll_ctl(epoll_fd, EPOLL_CTL_ADD, ring->fds[0], &wanted) < 0 ? -errno : 0;
}

/* The leader tells of processes and cgroups, and its first members count. */
int ring_open(struct ring *ring, const struct rings *rings, int cpu_number)
{
	const struct record_layout *layout = rings->layout;
	struct perf_event_attr attr = sampling(layout, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);

	attr.disabled = attr.task = attr.comm = attr.comm_exec = attr.watermark = 1;
	attr.cgroup = layout->has_cgroup;
	attr.wakeup_watermark = WAKE_AT_BYTES;
	int leader_fd = add_event(ring, attr, cpu_number, -1);

	for (int count = 0; count < N_COUNTS; count++)
		if (layout->has_count[count])
			add_event(ring,
				  counting(layout->members[count].type,
					   layout->members[count].config),
				  cpu_number, leader_fd);
	if (!ring->error)
		ring->error = map_ring(ring, rings->epoll_fd);
	open_switches(ring, layout, cpu_number);
	for (EACH(tracepoint, layout->tracepoints, layout->n_tracepoints))
		add_event(ring, sampling(layout, PERF_TYPE_TRACEPOINT, tracepoint->id), cpu_number,
			  leader_fd);
	int error = ring->error ? ring->error : perf_enable_group(leader_fd);

	if (error)
		ring_close(ring);
	else
		ring_set_sampled(ring, false);
	return error;
}

void ring_close(struct ring *ring)
{
	perf_unmap_ring(ring->page);
	while (ring->n_fds)
		file_close(&ring->fds[--ring->n_fds]);
	free(ring->fds);
	*ring = (struct ring){ 0 };
}

/* The number of members, the leader's value, and then the others'. */
bool ring_read_counts(const struct ring *ring, const struct record_layout *layout,
		      uint64_t counts[N_COUNTS])
{
	uint64_t words[2 + N_COUNTS] = { 0 };
	size_t used = 2;

	perf_read(ring->fds[0], words, sizeof(words));
	for (int count = 0; count < N_COUNTS; count++)
		counts[count] = layout->has_count[count] ? words[used++] : 0;
	return words[0] == used - 1;
}

void ring_set_sampled(const struct ring *ring, bool is_sampled)
{
	if (is_sampled) {
		ioctl(ring->timer_fd, PERF_EVENT_IOC_ENABLE, 0);
		ioctl(ring->switches_fd, PERF_EVENT_IOC_DISABLE, 0);
	} else {
		ioctl(ring->switches_fd, PERF_EVENT_IOC_ENABLE, 0);
		ioctl(ring->timer_fd, PERF_EVENT_IOC_REFRESH, 1);
	}
}

/* Records are whole words long, so a word never crosses the ring's end. */
static const void *ring_at(const struct ring *ring, uint64_t position)
{
	return (const char *)ring->page + ring->page->data_offset +
	       (position & (ring->page->data_size - 1));
}

/*
 * Each switch is told twice. The second telling is passed over here, ahead of the heap, and so is
 * the sample of its cgroup. A loss has the time of the record before it.
 */
static bool find_next(struct ring *ring, int64_t until_ns)
{
	while (ring->tail < ring->head) {
		const struct perf_event_header *header = ring_at(ring, ring->tail);
		bool is_sample = header->type == PERF_RECORD_SAMPLE;
		bool is_repeat = header->type == PERF_RECORD_SWITCH_CPU_WIDE
					 ? !(header->misc & PERF_RECORD_MISC_SWITCH_OUT)
					 : header->type == PERF_RECORD_LOST && ring->has_told_loss;

		ring->has_told_loss = false;
		if (is_sample && header->size == 16) {
			ring->cgroup_id = *(const uint64_t *)ring_at(ring, ring->tail + 8);
		} else if (!is_repeat) {
			if (header->type != PERF_RECORD_LOST)
				ring->next_ns = *(const int64_t *)ring_at(
					ring, ring->tail + (is_sample ? 16 : header->size - 8));
			return ring->next_ns <= until_ns;
		}
		ring->tail += header->size;
	}
	return ring->was_full;
}

static void sift_down(struct rings *rings, int at)
{
	int *heap = rings->heap, moved = heap[at];

	for (int child; (child = 2 * at + 1) < rings->n_heap; at = child) {
		child += child + 1 < rings->n_heap &&
			 rings->items[heap[child + 1]].next_ns < rings->items[heap[child]].next_ns;
		if (rings->items[moved].next_ns <= rings->items[heap[child]].next_ns)
			break;
		heap[at] = heap[child];
	}
	heap[at] = moved;
}

/* A task's fork, name and switches may be in different rings, and only make sense in order. */
void rings_begin(struct rings *rings, int64_t until_ns)
{
	rings->until_ns = until_ns;
	rings->n_heap = 0;
	for (int cpu = 0; cpu < rings->count; cpu++) {
		struct ring *ring = &rings->items[cpu];

		if (!ring->page)
			continue;
		ring->head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
		ring->was_full = ring->head - ring->page->data_tail + FULL_MARGIN_BYTES >
				 ring->page->data_size;
		if (find_next(ring, until_ns))
			rings->heap[rings->n_heap++] = cpu;
	}
	for (int at = rings->n_heap / 2 - 1; at >= 0; at--)
		sift_down(rings, at);
}

/* The kernel tells of a loss only with its next record, which may come intervals later. */
bool rings_next(struct rings *rings, struct trace_event *event)
{
	if (!rings->n_heap)
		return false;
	int cpu = rings->heap[0];
	struct ring *ring = &rings->items[cpu];

	if (ring->tail < ring->head) {
		size_t size = ((const struct perf_event_header *)ring_at(ring, ring->tail))->size;

		perf_ring_copy(ring->page, ring->tail, rings->record, size);
		ring->tail += size;
		event_decode(event, (const struct perf_event_header *)rings->record, rings->layout);
	} else {
		*event = (struct trace_event){ .type = TRACE_LOST };
		ring->was_full = false;
		ring->has_told_loss = true;
	}
	event->cpu = cpu;
	event->time_ns = ring->next_ns;
	if (event->type == TRACE_SWITCH)
		event->cgroup_id = ring->cgroup_id;
	if (!find_next(ring, rings->until_ns))
		rings->heap[0] = rings->heap[--rings->n_heap];
	__atomic_store_n(&ring->page->data_tail, ring->tail, __ATOMIC_RELEASE);
	sift_down(rings, 0);
	return true;
}
