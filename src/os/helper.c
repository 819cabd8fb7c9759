#include "os/helper.h"

#include "base/units.h"
#include "os/privilege.h"
#include "os/root.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CALLER, HELPER };

/* Where an image finds its descriptors. */
enum { NOTIFY_FD = 3, HANGUP_FD, SHARED_FD, IMAGE_FD, FIRST_FREE_FD };

/* The helper's process id lies behind the shared bytes. */
static void *map_shared(size_t size, int fd)
{
	void *shared = mmap(NULL, size + sizeof(pid_t), PROT_READ | PROT_WRITE,
			    MAP_SHARED | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);

	return shared == MAP_FAILED ? NULL : shared;
}

/* A pipe that it held open would keep the caller's reader waiting. */
static void close_other_files(const struct helper *helper)
{
	int null_fd = open("/dev/null", O_RDWR);

	FOR_EACH_IN_FOLDER(name, &(struct root){ 0 }, "", "/proc/self/fd") {
		int fd = (int)strtol(name, NULL, 10);

		if (fd == helper->notify_fd || fd == helper->hangup_fd || fd == null_fd)
			continue;
		if (fd > STDERR_FILENO || dup2(null_fd, fd) < 0)
			close(fd);
	}
}

/* The process in between ends at once, which leaves the helper to init. */
__attribute__((noreturn)) static void become_helper(const struct helper *helper,
						    const struct helper_job *job)
{
	pid_t pid = fork();

	if (pid != 0) {
		memcpy((char *)helper->shared + helper->shared_size, &pid, sizeof(pid));
		_exit(0);
	}
	/* The kernel kills it when that socket's other end closes, even in the middle of a call. */
	setsid();
	fcntl(helper->hangup_fd, F_SETOWN, getpid());
	fcntl(helper->hangup_fd, F_SETSIG, SIGKILL);
	fcntl(helper->hangup_fd, F_SETFL, O_ASYNC);
	close_other_files(helper);
	prctl(PR_SET_NAME, job->name);
	if ((!job->drops_capabilities || privilege_give_up() == 0) && helper_wait(helper, 0))
		job->run(helper);
	_exit(0);
}

void helper_main(const struct helper_job *job)
{
	struct helper helper = { map_shared(job->shared_size, SHARED_FD), job->shared_size,
				 NOTIFY_FD, HANGUP_FD };

	if (!helper.shared)
		_exit(1);
	become_helper(&helper, job);
}

/* A file in memory, whose size nobody can change; or -1. */
static int make_file(const void *bytes, size_t length, size_t size)
{
	int fd = memfd_create("pwrstat", MFD_CLOEXEC | MFD_ALLOW_SEALING);

	if (write(fd, bytes, length) != (ssize_t)length || ftruncate(fd, (off_t)size) < 0 ||
	    fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) < 0)
		file_close(&fd);
	return fd;
}

/*
 * Returns the child, or -1. A privileged caller's environment is its user's, and is not passed on:
 * the new program may not know that it must distrust it.
 */
static pid_t spawn(const struct helper_job *job, const struct helper *helper, int shared_fd)
{
	int image_fd FREED_BY(file_close) =
		make_file(job->image.bytes, job->image.size, job->image.size);
	int fds[] = { helper->notify_fd, helper->hangup_fd, shared_fd, image_fd };
	char *argv[] = { (char *)job->name, NULL }, path[32];
	posix_spawn_file_actions_t actions;
	pid_t child = -1;
	int error = posix_spawn_file_actions_init(&actions);

	/* A descriptor may lie where an earlier one is to go, so each is moved out of the way. */
	for (int i = 0; i < (int)ARRAY_SIZE(fds); i++) {
		fds[i] = fcntl(fds[i], F_DUPFD_CLOEXEC, FIRST_FREE_FD);
		error |= posix_spawn_file_actions_adddup2(&actions, fds[i], NOTIFY_FD + i);
	}
	snprintf(path, sizeof(path), "/proc/self/fd/%d", IMAGE_FD);
	if (error || posix_spawn(&child, path, &actions, NULL, argv,
				 getauxval(AT_SECURE) ? argv + 1 : environ))
		child = -1;
	for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
		file_close(&fds[i]);
	posix_spawn_file_actions_destroy(&actions);
	return child;
}

/* Sockets serve in place of pipes, which the service's filter of system calls refuses. */
int helper_start(struct helper *helper, const struct helper_job *job)
{
	int notify[2] = { -1, -1 }, hangup[2] = { -1, -1 };
	size_t size = job->shared_size;
	int shared_fd = job->image.bytes ? make_file("", 0, size + sizeof(pid_t)) : -1;
	struct helper other = { map_shared(size, shared_fd), size };
	pid_t between = -1;
	sigset_t all, callers;

	/* Every signal is blocked in the child, so none of the caller's handlers runs there. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &callers);
	if (other.shared && socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, notify) == 0 &&
	    socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, hangup) == 0) {
		other = (struct helper){ memcpy(other.shared, job->shared, size), size,
					 notify[HELPER], hangup[HELPER] };
		between = shared_fd < 0 ? -1 : spawn(job, &other, shared_fd);
		between = between < 0 ? fork() : between;
	}
	if (between == 0) {
		close(notify[CALLER]);
		close(hangup[CALLER]);
		become_helper(&other, job);
	}
	int error = between < 0 ? -errno : 0;

	pthread_sigmask(SIG_SETMASK, &callers, NULL);
	while (!error && waitpid(between, NULL, 0) < 0 && errno == EINTR)
		continue;
	file_close(&shared_fd);
	file_close(&notify[HELPER]);
	file_close(&hangup[HELPER]);
	*helper = (struct helper){ other.shared, size, notify[CALLER], hangup[CALLER] };
	if (error)
		helper_stop(helper);
	else
		memcpy(&helper->pid, (char *)helper->shared + size, sizeof(pid_t));
	return error;
}

void helper_stop(struct helper *helper)
{
	if (!helper->shared)
		return;
	file_close(&helper->notify_fd);
	file_close(&helper->hangup_fd);
	munmap(helper->shared, helper->shared_size + sizeof(pid_t));
	*helper = (struct helper){ 0 };
}

void helper_notify(const struct helper *helper)
{
	send(helper->notify_fd, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

bool helper_wait(const struct helper *helper, int64_t timeout_ns)
{
	struct timespec timeout = to_timespec(timeout_ns);
	char bytes[64];

	if (ppoll(&(struct pollfd){ helper->notify_fd, POLLIN }, 1, &timeout, NULL) <= 0)
		return true;
	return recv(helper->notify_fd, bytes, sizeof(bytes), MSG_DONTWAIT) > 0;
}
