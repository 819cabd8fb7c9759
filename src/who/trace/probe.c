#include "who/trace/probe.h"

#include "base/alloc.h"
#include "os/perf.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

/*
 * A switch takes about 140 bytes. The reader is woken at a quarter full, which leaves it 1,400
 * switches of time, and any user may lock twice this much for each CPU.
 */
enum { RING_BYTES = 256 << 10, WAKE_AT_BYTES = RING_BYTES / 4 };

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

static struct perf_event_attr sampling(const struct probe_plan *plan, uint32_t type,
				       uint64_t config)
{
	struct perf_event_attr attr = counting(type, config);

	attr.sample_period = 1;
	attr.sample_type = layout_sample_type(&plan->layout);
	attr.sample_id_all = 1;
	return attr;
}

static int add_event(struct probe *probe, const struct perf_event_attr *attr, int cpu_number,
		     int leader_fd)
{
	int fd = perf_open(attr, cpu_number, leader_fd);

	if (fd < 0)
		return fd;
	*APPEND(probe->fds, probe->n_fds) = fd;
	return 0;
}

/* The sample at each switch has the counts and the cgroup; only the notice names the next task. */
static int open_group(struct probe *probe, const struct probe_plan *plan, int cpu_number)
{
	struct perf_event_attr attr =
		sampling(plan, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES);

	attr.disabled = attr.context_switch = attr.task = attr.comm = attr.watermark = 1;
	attr.cgroup = plan->layout.has_cgroup;
	attr.wakeup_watermark = WAKE_AT_BYTES;
	int error = add_event(probe, &attr, cpu_number, -1);

	for (int count = 0; count < N_COUNTS && !error; count++) {
		attr = counting(plan->members[count].type, plan->members[count].config);
		if (plan->layout.has_count[count])
			error = add_event(probe, &attr, cpu_number, probe->fds[0]);
	}
	return error;
}

static int map_ring(struct probe *probe, struct ring *ring, int epoll_fd)
{
	struct epoll_event wanted = { .events = EPOLLIN | EPOLLET };
	size_t bytes = RING_BYTES + sysconf(_SC_PAGESIZE);
	void *page = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, probe->fds[0], 0);

	if (page == MAP_FAILED)
		return errno == EPERM ? -ENOMEM : -errno; /* over the limit on locked memory */
	*ring = (struct ring){ .page = page };
	probe->mapped_bytes = bytes;
	return epoll_ctl(epoll_fd, EPOLL_CTL_ADD, probe->fds[0], &wanted) < 0 ? -errno : 0;
}

static int add_tracepoint(struct probe *probe, const struct probe_plan *plan, unsigned id,
			  int cpu_number)
{
	struct perf_event_attr attr = sampling(plan, PERF_TYPE_TRACEPOINT, id);
	int error = add_event(probe, &attr, cpu_number, probe->fds[0]);

	return error ? error : perf_share_ring(probe->fds[probe->n_fds - 1], probe->fds[0]);
}

int probe_open(struct probe *probe, struct ring *ring, const struct probe_plan *plan,
	       int cpu_number, int epoll_fd)
{
	int error = open_group(probe, plan, cpu_number);

	if (!error)
		error = map_ring(probe, ring, epoll_fd);
	for (size_t i = 0; i < plan->layout.n_tracepoints && !error; i++)
		error = add_tracepoint(probe, plan, plan->layout.tracepoints[i].id, cpu_number);
	if (!error)
		error = perf_enable_group(probe->fds[0]);
	if (error)
		probe_close(probe, ring);
	return error;
}

void probe_close(struct probe *probe, struct ring *ring)
{
	if (ring->page)
		munmap(ring->page, probe->mapped_bytes);
	while (probe->n_fds)
		close(probe->fds[--probe->n_fds]);
	free(probe->fds);
	*probe = (struct probe){ 0 };
	*ring = (struct ring){ 0 };
}

bool probe_read(const struct probe *probe, const struct probe_plan *plan, uint64_t counts[N_COUNTS])
{
	uint64_t words[2 + N_COUNTS];
	long length = perf_read(probe->fds[0], words, sizeof(words));

	return length > 0 && counts_decode(counts, words, length / sizeof(*words), &plan->layout);
}
