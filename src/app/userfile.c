#include "app/userfile.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { WRITING = O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY };

/* A FIFO blocks until it has a reader, and the user must be able to give up on that. */
static int open_existing(const char *path)
{
	struct stat status;
	sigset_t stoppers, blocked;

	sigemptyset(&stoppers);
	if (stat(path, &status) == 0 && S_ISFIFO(status.st_mode)) {
		sigaddset(&stoppers, SIGINT);
		sigaddset(&stoppers, SIGTERM);
	}
	sigprocmask(SIG_UNBLOCK, &stoppers, &blocked);
	int fd = open(path, WRITING | O_CREAT, 0666);

	sigprocmask(SIG_SETMASK, &blocked, NULL);
	return fd;
}

int userfile_open(const char *path, bool *created)
{
	int fd = open(path, WRITING | O_CREAT | O_EXCL, 0666);

	*created = fd >= 0;
	if (fd < 0 && errno == EEXIST)
		fd = open_existing(path);
	return fd < 0 ? -errno : fd;
}

int userfile_open_input(const char *path)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

	return fd < 0 ? -errno : fd;
}

bool userfile_is_at(int fd, const char *path)
{
	struct stat opened, named;

	return fstat(fd, &opened) == 0 && stat(path, &named) == 0 && S_ISREG(opened.st_mode) &&
	       opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

int userfile_remove(const char *path)
{
	return unlink(path) < 0 ? -errno : 0;
}

bool userfile_same(int fd, int other_fd)
{
	struct stat one, other;

	return fstat(fd, &one) == 0 && fstat(other_fd, &other) == 0 && S_ISREG(one.st_mode) &&
	       one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}

bool userfile_is_regular(int fd)
{
	struct stat status;

	return fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
}

static off_t regular_size(int fd)
{
	struct stat status;

	return fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : 0;
}

bool userfile_is_empty(int fd)
{
	return regular_size(fd) == 0;
}

int userfile_truncate(int fd)
{
	return regular_size(fd) && ftruncate(fd, 0) < 0 ? -errno : 0;
}

/* The offset just past the last newline before `end`, or a negative errno. */
static off_t end_of_last_line(int fd, off_t end)
{
	char block[4096];

	while (end > 0) {
		off_t start = end > (off_t)sizeof(block) ? end - (off_t)sizeof(block) : 0;

		if (pread(fd, block, end - start, start) != end - start)
			return -EIO;
		const char *newline = memrchr(block, '\n', end - start);

		if (newline)
			return start + (newline - block) + 1;
		end = start;
	}
	return 0;
}

int userfile_cut_torn_line(int fd, const char *path)
{
	off_t size = regular_size(fd);

	if (!size)
		return 0;
	int reader = open(path, O_RDONLY | O_CLOEXEC);

	if (reader < 0)
		return -errno;
	off_t whole = end_of_last_line(reader, size);

	close(reader);
	if (whole < 0)
		return (int)whole;
	return whole < size && ftruncate(fd, whole) < 0 ? -errno : whole < size;
}

int userfile_first_line(const char *path, struct text *line, size_t limit)
{
	struct stat status;

	text_clear(line);
	if (stat(path, &status) < 0 || !S_ISREG(status.st_mode))
		return 0;
	FILE *file = fopen(path, "re");

	if (!file)
		return -errno;
	for (int byte = 0; byte != '\n' && line->length < limit && (byte = getc(file)) != EOF;)
		text_add_char(line, (char)byte);
	fclose(file);
	return 0;
}

static void take_back(int fd, size_t written)
{
	off_t end = lseek(fd, 0, SEEK_CUR);

	if (written && end >= (off_t)written && end == regular_size(fd) &&
	    ftruncate(fd, end - (off_t)written) == 0)
		lseek(fd, 0, SEEK_END);
}

int userfile_write(int fd, const struct text *text)
{
	for (size_t written = 0; written < text->length;) {
		ssize_t length = write(fd, text->bytes + written, text->length - written);
		int error = errno;

		if (length >= 0) {
			written += length;
		} else if (error == EAGAIN) {
			poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
		} else if (error != EINTR) {
			take_back(fd, written);
			return -error;
		}
	}
	return 0;
}

/* The name keeps no extension, so that a reader that goes by extensions passes it over. */
static int open_beside(const char *path, char temporary[PATH_MAX])
{
	struct stat status;

	if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
		return S_ISDIR(status.st_mode) ? -EISDIR : -EINVAL;
	if (snprintf(temporary, PATH_MAX, "%s.%d~", path, (int)getpid()) >= PATH_MAX)
		return -ENAMETOOLONG;
	int fd = open(temporary, WRITING | O_CREAT | O_EXCL, 0666);

	if (fd < 0 && errno == EEXIST && unlink(temporary) == 0)
		fd = open(temporary, WRITING | O_CREAT | O_EXCL, 0666);
	return fd < 0 ? -errno : fd;
}

int userfile_replace(const char *path, const struct text *text)
{
	char temporary[PATH_MAX];
	int fd = open_beside(path, temporary);

	if (fd < 0)
		return fd;
	int error = userfile_write(fd, text);

	if (close(fd) < 0 && !error)
		error = -errno;
	if (!error && rename(temporary, path) < 0)
		error = -errno;
	if (error)
		unlink(temporary);
	return error;
}

int userfile_can_replace(const char *path)
{
	char temporary[PATH_MAX];
	int fd = open_beside(path, temporary);

	if (fd < 0)
		return fd;
	close(fd);
	return userfile_remove(temporary);
}

int userfile_pipe(int ends[2])
{
	return pipe2(ends, O_CLOEXEC) < 0 || fcntl(ends[0], F_SETFL, O_NONBLOCK) < 0 ? -errno : 0;
}

/* Holding it open for writing too keeps it from reading as ended each time a writer leaves. */
int userfile_open_fifo(const char *path, bool *created)
{
	struct stat status;

	*created = mkfifo(path, 0666) == 0;
	if (!*created && errno != EEXIST)
		return -errno;
	if (stat(path, &status) == 0 && !S_ISFIFO(status.st_mode))
		return -EEXIST;
	int fd = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

long userfile_read(int fd, char *bytes, size_t size)
{
	if (poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, 0) <= 0)
		return -EAGAIN;
	ssize_t length = read(fd, bytes, size);

	return length < 0 ? -errno : length;
}

struct terminal terminal_of(int fd)
{
	struct winsize size;

	if (ioctl(fd, TIOCGWINSZ, &size) < 0)
		return (struct terminal){ 0 };
	const char *no_colour = getenv("NO_COLOR");
	const char *kind = getenv("TERM");

	/* A serial console reports no size. */
	return (struct terminal){
		.columns = size.ws_col ? size.ws_col : 80,
		.rows = size.ws_row ? size.ws_row : 24,
		.colour = !(no_colour && *no_colour) && !(kind && strcmp(kind, "dumb") == 0),
	};
}
