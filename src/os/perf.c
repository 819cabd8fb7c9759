#include "os/perf.h"

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

static long or_errno(long result)
{
	return result < 0 ? -errno : result;
}

int perf_open(const struct perf_event_attr *attr, int cpu, int leader_fd)
{
	return (int)or_errno(
		syscall(SYS_perf_event_open, attr, -1, cpu, leader_fd, PERF_FLAG_FD_CLOEXEC));
}

int perf_open_own(const struct perf_event_attr *attr)
{
	return (int)or_errno(syscall(SYS_perf_event_open, attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC));
}

/* Members are opened enabled, and start with their leader. */
int perf_enable_group(int leader_fd)
{
	return (int)or_errno(ioctl(leader_fd, PERF_EVENT_IOC_ENABLE, 0));
}

int perf_share_ring(int fd, int ring_fd)
{
	return (int)or_errno(ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring_fd));
}

/* It never blocks, so it need not pay for being a cancellation point, as read() does. */
long perf_read(int leader_fd, void *buffer, size_t size)
{
	return or_errno(syscall(SYS_read, leader_fd, buffer, size));
}

int perf_map_ring(int fd, size_t bytes, struct perf_event_mmap_page **ring)
{
	size_t page_bytes = sysconf(_SC_PAGESIZE);
	void *mapped = mmap(NULL, page_bytes + MAX(bytes, page_bytes), PROT_READ | PROT_WRITE,
			    MAP_SHARED, fd, 0);

	if (mapped == MAP_FAILED)
		return -errno;
	*ring = mapped;
	return 0;
}

void perf_unmap_ring(struct perf_event_mmap_page *ring)
{
	if (ring)
		munmap(ring, ring->data_offset + ring->data_size);
}

void perf_ring_copy(const struct perf_event_mmap_page *ring, uint64_t position, void *to,
		    size_t size)
{
	const char *data = (const char *)ring + ring->data_offset;
	size_t at = position & (ring->data_size - 1), first = MIN(size, ring->data_size - at);

	memcpy(to, data + at, first);
	if (size > first)
		memcpy((char *)to + first, data, size - first);
}
