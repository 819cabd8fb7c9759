#include "os/perf.h"

#include <errno.h>
#include <sys/ioctl.h>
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

int perf_event_id(int fd, uint64_t *id)
{
	return (int)or_errno(ioctl(fd, PERF_EVENT_IOC_ID, id));
}

/* Members are opened enabled, and start with their leader. */
int perf_enable_group(int leader_fd)
{
	return (int)or_errno(ioctl(leader_fd, PERF_EVENT_IOC_ENABLE, 0));
}

long perf_read(int leader_fd, void *buffer, size_t size)
{
	return or_errno(read(leader_fd, buffer, size));
}
