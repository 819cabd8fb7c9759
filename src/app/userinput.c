#include "app/userinput.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

int userinput_open(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

	return fd < 0 ? -errno : fd;
}

bool userinput_is(int fd, const char *path)
{
	struct stat opened, named;

	return fstat(fd, &opened) == 0 && stat(path, &named) == 0 && S_ISREG(opened.st_mode) &&
	       opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}
