#include "os/helper.h"

#include "base/units.h"
#include "os/privilege.h"
#include "os/root.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CALLER, HELPER };

/* A pipe that it held open would keep the caller's reader waiting. */
static void close_other_files(const struct helper *helper)
{
	int null_fd = open("/dev/null", O_RDWR);
	struct names open_fds;

	root_list(&(struct root){ 0 }, &open_fds, "", "/proc/self/fd");
	for (size_t i = 0; i < open_fds.count; i++) {
		int fd = (int)strtol(open_fds.items[i], NULL, 10);

		if (fd == helper->notify_fd || fd == helper->hangup_fd || fd == null_fd)
			continue;
		if (fd > STDERR_FILENO || dup2(null_fd, fd) < 0)
			close(fd);
	}
	names_free(&open_fds);
}

/* The process in between ends at once, which leaves the helper to init. */
__attribute__((noreturn)) static void become_helper(const struct helper *helper,
						    const struct helper_job *job)
{
	if (fork() != 0)
		_exit(0);
	/* The kernel kills it when that socket's other end closes, even in the middle of a call. */
	setsid();
	fcntl(helper->hangup_fd, F_SETOWN, getpid());
	fcntl(helper->hangup_fd, F_SETSIG, SIGKILL);
	fcntl(helper->hangup_fd, F_SETFL, O_ASYNC);
	close_other_files(helper);
	prctl(PR_SET_NAME, job->name);
	if ((!job->drops_capabilities || privilege_give_up(false) == 0) && helper_wait(helper, 0))
		job->run(helper, job->argument);
	_exit(0);
}

/* The child has every signal blocked from its start, so none of the caller's handlers runs in it.
 */
static pid_t fork_without_signals(void)
{
	sigset_t all, callers;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &callers);
	pid_t child = fork();

	if (child != 0)
		pthread_sigmask(SIG_SETMASK, &callers, NULL);
	return child;
}

/* Sockets serve in place of pipes, which the service's filter of system calls refuses. */
int helper_start(struct helper *helper, const struct helper_job *job)
{
	int notify[2] = { -1, -1 }, hangup[2] = { -1, -1 };
	void *shared = mmap(NULL, job->shared_size, PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	pid_t between = -1;

	*helper = (struct helper){ 0 };
	if (shared == MAP_FAILED)
		return -errno;
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, notify) == 0 &&
	    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, hangup) == 0)
		between = fork_without_signals();
	if (between == 0) {
		close(notify[CALLER]);
		close(hangup[CALLER]);
		become_helper(&(struct helper){ shared, job->shared_size, notify[HELPER],
						hangup[HELPER] },
			      job);
	}
	int error = between < 0 ? -errno : 0;

	while (!error && waitpid(between, NULL, 0) < 0 && errno == EINTR)
		continue;
	file_close(&notify[HELPER]);
	file_close(&hangup[HELPER]);
	*helper = (struct helper){ shared, job->shared_size, notify[CALLER], hangup[CALLER] };
	if (error)
		helper_stop(helper);
	return error;
}

void helper_stop(struct helper *helper)
{
	if (!helper->shared)
		return;
	file_close(&helper->notify_fd);
	file_close(&helper->hangup_fd);
	munmap(helper->shared, helper->shared_size);
	helper->shared = NULL;
}

void helper_notify(const struct helper *helper)
{
	send(helper->notify_fd, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

bool helper_wait(const struct helper *helper, int64_t timeout_ns)
{
	struct timespec timeout = { timeout_ns / NS_PER_S, timeout_ns % NS_PER_S };
	char bytes[64];

	if (ppoll(&(struct pollfd){ helper->notify_fd, POLLIN }, 1, &timeout, NULL) <= 0)
		return true;
	return recv(helper->notify_fd, bytes, sizeof(bytes), MSG_DONTWAIT) > 0;
}
