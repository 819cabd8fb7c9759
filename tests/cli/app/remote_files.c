/*
 * For LD_PRELOAD: files with "remote" in their name seem to lie on NFS, and calls on them wait for
 * as long as the current folder has a file "hung".
 */
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { NFS = 0x6969 };

static bool is_remote(int fd)
{
	char link[32], path[4096] = "";

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	return readlink(link, path, sizeof(path) - 1) > 0 && strstr(path, "/remote.");
}

static void wait_for_server(int fd)
{
	while (is_remote(fd) && access("hung", F_OK) == 0)
		usleep(2000);
}

int fstatfs(int fildes, struct statfs *buf)
{
	*buf = (struct statfs){ .f_type = is_remote(fildes) ? NFS : 0 };
	return 0;
}

ssize_t write(int fd, const void *buf, size_t n)
{
	wait_for_server(fd);
	return syscall(SYS_write, fd, buf, n);
}

off_t lseek(int fd, off_t offset, int whence)
{
	wait_for_server(fd);
	return syscall(SYS_lseek, fd, offset, whence);
}
