#include "os/limits.h"

#include <fcntl.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

unsigned long process_open_file_limit(void)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	return limit.rlim_cur;
}

void process_make_room_for_fds(int open_fd, int highest_fd)
{
	int fd = fcntl(open_fd, F_DUPFD_CLOEXEC,
		       (int)MIN((unsigned long)highest_fd, process_open_file_limit() - 1));

	if (fd >= 0)
		close(fd);
}
