/*
 * For LD_PRELOAD: calls on files with "remote" in their name wait for as long as the current folder
 * has a file "hung". If it has one "overtaken", the file is emptied just before its first row.
 */
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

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

ssize_t write(int fd, const void *buf, size_t n)
{
	wait_for_server(fd);
	if (is_remote(fd) && *(const char *)buf != 't' && unlink("overtaken") == 0 &&
	    ftruncate(fd, 0))
		return -1;
	return syscall(SYS_write, fd, buf, n);
}

off_t lseek(int fd, off_t offset, int whence)
{
	wait_for_server(fd);
	return syscall(SYS_lseek, fd, offset, whence);
}
