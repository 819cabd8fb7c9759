#include "app/userfile.h"

#include "base/parse.h"
#include "os/root.h"
#include "text/phrase.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/fsuid.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { ALWAYS = O_CLOEXEC | O_NOCTTY };

/* A FIFO blocks until it has a reader, and the user must be able to give up on that. */
static int open_existing(const char *path, int flags, mode_t mode)
{
	struct stat status;
	sigset_t stoppers, blocked;

	sigemptyset(&stoppers);
	if (stat(path, &status) == 0 && S_ISFIFO(status.st_mode)) {
		sigaddset(&stoppers, SIGINT);
		sigaddset(&stoppers, SIGTERM);
	}
	sigprocmask(SIG_UNBLOCK, &stoppers, &blocked);
	int fd = open(path, flags, mode);

	sigprocmask(SIG_SETMASK, &blocked, NULL);
	return fd;
}

/* It is -1, which changes no owner, unless this is root under sudo. */
static id_t id_from_sudo(const char *variable)
{
	const char *text = geteuid() == 0 ? getenv(variable) : NULL;
	uint64_t id;

	return text && parse_u64(text, &id) && id == (id_t)id ? (id_t)id : (id_t)-1;
}

/* Only O_EXCL proves a file to be new, so behind a link sudo's caller makes it, if they may. */
static int create_behind_link(const char *path, int flags, mode_t mode)
{
	gid_t gid = setfsgid(id_from_sudo("SUDO_GID"));
	uid_t uid = setfsuid(id_from_sudo("SUDO_UID"));
	int fd = open(path, flags, mode);

	setfsuid(uid);
	setfsgid(gid);
	return fd >= 0 ? fd : open(path, flags, mode);
}

int userfile_open(const char *path, int flags, mode_t mode, bool *created)
{
	int fd = open(path, (flags |= ALWAYS | O_CREAT) | O_EXCL, mode);
	bool has_name = fd < 0 && errno == EEXIST;

	*created = fd >= 0 || (has_name && stat(path, &(struct stat){ 0 }) < 0);
	if (has_name)
		fd = (*created ? create_behind_link : open_existing)(path, flags, mode);
	else if (*created)
		userfile_give_to_invoker(fd);
	return fd < 0 ? -errno : fd;
}

void userfile_give_to_invoker(int fd)
{
	if (id_from_sudo("SUDO_UID") != (id_t)-1)
		(void)!fchown(fd, id_from_sudo("SUDO_UID"), id_from_sudo("SUDO_GID"));
}

static int open_path(const char *path, int flags)
{
	int fd = open(path, ALWAYS | flags);

	return fd < 0 ? -errno : fd;
}

/* Opening the master side of a pseudo-terminal would make a new one. */
int userfile_open_unblocked(int fd)
{
	if ((fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY || ioctl(fd, TIOCGPTN, &(int){ 0 }) == 0)
		return -EINVAL;
	return open_path(phrase("/proc/self/fd/%d", fd).text, O_WRONLY | O_NONBLOCK);
}

/* All descriptors of pwrstat's own are closed on exec. */
int userfile_named_fd(const char *path)
{
	const char *number = parse_prefix(path, "/dev/fd/");
	uint64_t fd;

	if (!strcmp(path, "-") || !strcmp(path, "/dev/stdout"))
		return STDOUT_FILENO;
	if (!strcmp(path, "/dev/stderr"))
		return STDERR_FILENO;
	number = number ? number : parse_prefix(path, "/proc/self/fd/");
	return number && parse_u64(number, &fd) && fd <= INT_MAX && fcntl((int)fd, F_GETFD) == 0
		       ? (int)fd
		       : -1;
}

int userfile_lock(int fd)
{
	return flock(fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK ? -EBUSY : 0;
}

int userfile_open_input(const char *path)
{
	return open_path(path, O_RDONLY);
}

bool userfile_is_at(int fd, const char *path)
{
	struct stat opened, named;

	return fstat(fd, &opened) == 0 && stat(path, &named) == 0 &&
	       (S_ISREG(opened.st_mode) || S_ISFIFO(opened.st_mode)) &&
	       opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

bool userfile_same(int fd, int other_fd)
{
	struct stat one, other;

	return fstat(fd, &one) == 0 && fstat(other_fd, &other) == 0 && one.st_dev == other.st_dev &&
	       one.st_ino == other.st_ino;
}

bool userfile_are_one(const char *path, const char *other_path)
{
	int fd FREED_BY(file_close) = open_path(path, O_PATH);

	return strcmp(path, other_path) == 0 || userfile_is_at(fd, other_path);
}

bool userfile_is_regular(int fd)
{
	struct stat status;

	return fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
}

bool userfile_has_reader(int fd)
{
	struct stat status;

	return fstat(fd, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode) ||
					   (S_ISCHR(status.st_mode) && isatty(fd)));
}

static void take_back(int fd, size_t written)
{
	off_t end = lseek(fd, 0, SEEK_CUR);
	struct stat status;

	if (written && end >= (off_t)written && fstat(fd, &status) == 0 && end == status.st_size &&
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

int userfile_copy(int fd, int from_fd)
{
	char bytes[64 << 10];
	ssize_t length = 0;
	int error = 0;

	for (off_t at = 0; !error && (length = pread(from_fd, bytes, sizeof(bytes), at)) > 0;
	     at += length)
		error = userfile_write(fd, &(struct text){ bytes, length });
	return length < 0 ? -errno : error;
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
	int fd = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC | (*created ? O_NOFOLLOW : 0));

	if (*created && fd >= 0 && fstat(fd, &status) == 0 && S_ISFIFO(status.st_mode))
		userfile_give_to_invoker(fd);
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
