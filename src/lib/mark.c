/* Lets a program begin a phase of the pwrstat that measures it. */
#include "base/parse.h"
#include "lib/pwrstat.h"
#include "sample/interval.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

/* pwrstat empties a flooded pipe well within this time. */
enum { FULL_PIPE_MS = 100 };

static bool read_variable(const char *name, int64_t *value)
{
	const char *text = secure_getenv(name);

	return text && parse_i64(text, value);
}

/* A parent may have closed the pipe but passed the variables on, and the number be another file. */
static int find_pipe(void)
{
	int64_t fd, inode;
	struct stat status;

	if (!read_variable("PWRSTAT_MARK_FD", &fd) || fd < 0 || fd > INT_MAX ||
	    !read_variable("PWRSTAT_MARK_INODE", &inode) || fstat((int)fd, &status) < 0)
		return -1;
	return S_ISFIFO(status.st_mode) && status.st_ino == (ino_t)inode ? (int)fd : -1;
}

/* It fails at once if nobody reads, as on another host. */
static int open_fifo(void)
{
	const char *path = secure_getenv("PWRSTAT_MARK_FIFO");
	struct stat status;

	return path && stat(path, &status) == 0 && S_ISFIFO(status.st_mode)
		       ? open(path, O_WRONLY | O_NONBLOCK | O_CLOEXEC | O_NOCTTY)
		       : -1;
}

/* If pwrstat has gone, the SIGPIPE of this write must not end the program. */
static void write_quietly(int fd, const char *line, size_t length)
{
	sigset_t broken_pipe, callers, pending;

	sigemptyset(&broken_pipe);
	sigaddset(&broken_pipe, SIGPIPE);
	pthread_sigmask(SIG_BLOCK, &broken_pipe, &callers);
	sigpending(&pending);
	poll(&(struct pollfd){ fd, POLLOUT }, 1, FULL_PIPE_MS);
	if (TEMP_FAILURE_RETRY(write(fd, line, length)) < 0 && errno == EPIPE &&
	    !sigismember(&pending, SIGPIPE))
		sigtimedwait(&broken_pipe, NULL, &(struct timespec){ 0 });
	pthread_sigmask(SIG_SETMASK, &callers, NULL);
}

void pwrstat_mark(const char *name)
{
	int callers_errno = errno, inherited = name ? find_pipe() : -1;
	int fd = name && inherited < 0 ? open_fifo() : inherited;
	char line[MAX_PHASE_BYTES + 1];

	if (fd >= 0) {
		parse_one_line(line, sizeof(line), name, strlen(name));
		size_t length = strlen(line);

		line[length] = '\n';
		write_quietly(fd, line, length + 1);
	}
	if (fd != inherited)
		close(fd);
	errno = callers_errno;
}
