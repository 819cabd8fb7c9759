#include "app/process.h"

#include "base/parse.h"
#include "text/phrase.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

void process_prepare(struct inherited_state *inherited)
{
	static const int held_back[] = { SIGHUP, SIGUSR1, SIGUSR2, SIGALRM, SIGXCPU };
	struct rlimit parents;
	sigset_t early;

	/* A closed standard stream stays unusable, but no file of ours can take its number. */
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			open("/", O_PATH | O_CLOEXEC);
	sigemptyset(&early);
	for (size_t i = 0; i < ARRAY_SIZE(held_back); i++)
		sigaddset(&early, held_back[i]);
	sigprocmask(SIG_BLOCK, &early, &inherited->blocked);
	inherited->ignores_sigchld = signal(SIGCHLD, SIG_DFL) == SIG_IGN;
	getrlimit(RLIMIT_NOFILE, &inherited->open_files);
	getrlimit(RLIMIT_STACK, &inherited->stack);
	/* Under file capabilities the kernel cuts a larger stack to this, and keeps no record. */
	if (getauxval(AT_SECURE) && inherited->stack.rlim_cur == 8 << 20 &&
	    prlimit(getppid(), RLIMIT_STACK, NULL, &parents) == 0 && parents.rlim_cur > 8 << 20)
		inherited->stack.rlim_cur = MIN(parents.rlim_cur, inherited->stack.rlim_max);

	/* Root may pass the hard limit, up to the kernel's default ceiling. */
	rlim_t hard = inherited->open_files.rlim_max;
	rlim_t ceiling = 1 << 20;

	if (hard >= ceiling || setrlimit(RLIMIT_NOFILE, &(struct rlimit){ ceiling, ceiling }) < 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ hard, hard });
}

/*
 * Takes the lowest number that the command would not inherit: sh can only redirect to 0 to 9. The
 * inode lets a descendant tell that the number still is this pipe.
 */
static int hand_over_marks(int mark_fd, int spared_fd)
{
	struct stat pipe;
	int fd = STDERR_FILENO + 1;

	while (fd == spared_fd || fcntl(fd, F_GETFD) == 0)
		fd++;
	if (dup2(mark_fd, fd) < 0 || fcntl(fd, F_SETFD, 0) < 0 || fstat(fd, &pipe) < 0)
		return -errno;
	if (setenv("PWRSTAT_MARK_FD", phrase("%d", fd).text, 1) < 0 ||
	    setenv("PWRSTAT_MARK_INODE", phrase("%llu", (unsigned long long)pipe.st_ino).text, 1) <
		    0)
		return -errno;
	return 0;
}

/*
 * The loader takes LD_LIBRARY_PATH, TMPDIR and others from a program that has file capabilities.
 * Their text stays where the kernel put it: between the arguments and the program's path. Some
 * loaders cut GLIBC_TUNABLES there, at each colon.
 */
static void restore_environment(char *const *own_argv)
{
	const char *end = (const char *)getauxval(AT_EXECFN); // NOLINT(performance-no-int-to-ptr)
	char *at = program_invocation_name;

	for (char *const *word = own_argv; *word; word++)
		at += strlen(at) + 1;
	for (; at < end; at += strlen(at) + 1) {
		while (parse_prefix(at, "GLIBC_TUNABLES=") &&
		       parse_prefix(at + strlen(at) + 1, "glibc."))
			at[strlen(at)] = ':';
		if (strchr(at, '='))
			putenv(at);
	}
}

/* A child that stopped before its exec would hold its parent up. The exec resets a handler. */
static void do_nothing(int signal)
{
	(void)signal;
}

/* Returns only on failure. */
static int become_command(const struct launch *launch, int report_fd)
{
	struct privilege privilege = *launch->privilege;
	const int *streams = launch->streams;
	int null = streams ? open("/dev/null", O_RDWR | O_CLOEXEC) : -1, error = 0;

	for (int fd = STDIN_FILENO; streams && fd <= STDERR_FILENO; fd++)
		if (null < 0 || dup2(streams[fd] < 0 ? null : streams[fd], fd) < 0)
			return -errno;
	privilege_drop(&privilege, false);
	if (getauxval(AT_SECURE)) {
		restore_environment(launch->own_argv);
		setrlimit(RLIMIT_STACK, &launch->inherited->stack);
	}
	/* An outer pwrstat's descriptor must not take this one's marks. */
	if (launch->mark_fifo && (setenv("PWRSTAT_MARK_FIFO", launch->mark_fifo, 1) < 0 ||
				  unsetenv("PWRSTAT_MARK_INODE") < 0))
		return -errno;
	if (launch->mark_fd)
		error = hand_over_marks(*launch->mark_fd, report_fd);
	setrlimit(RLIMIT_NOFILE, &launch->inherited->open_files);
	if (error || (error = user_become(launch->user)))
		return error;
	if (launch->inherited->ignores_sigchld)
		signal(SIGCHLD, SIG_IGN);
	if (signal(SIGTSTP, do_nothing) == SIG_IGN)
		signal(SIGTSTP, SIG_IGN);
	sigprocmask(SIG_SETMASK, &launch->inherited->blocked, NULL);
	execvp(launch->argv[0], launch->argv);
	return -errno;
}

/*
 * Copying this process takes a third as long as a short command does. So the child borrows its
 * memory, unless it has to change the environment or its identity, which would write to that.
 */
static pid_t spawn(const struct launch *launch, int report_fd)
{
	bool writes = launch->user || launch->mark_fd || launch->mark_fifo || getauxval(AT_SECURE);
	// NOLINTBEGIN(clang-analyzer-*vfork,clang-analyzer-*Vfork)
	pid_t child = writes ? fork() : vfork();

	if (child != 0)
		return child;
	int error = become_command(launch, report_fd);

	_exit(write(report_fd, &error, sizeof(error)) < 0 ? 126 : 127);
	// NOLINTEND(clang-analyzer-*vfork,clang-analyzer-*Vfork)
}

pid_t child_start(const struct launch *launch)
{
	sigset_t all, before;
	int report[2];

	if (pipe2(report, O_CLOEXEC) < 0)
		return -errno;
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &before);
	pid_t child = spawn(launch, report[1]);
	int error = child < 0 ? -errno : 0;

	sigprocmask(SIG_SETMASK, &before, NULL);
	close(report[1]);
	if (child > 0 && read(report[0], &error, sizeof(error)) > 0)
		waitpid(child, NULL, 0);
	close(report[0]);
	return error ? error : child;
}

int child_start_status(int error)
{
	return error == -ENOENT ? 127 : 126;
}

void process_yield_to(int signal)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, signal);
	sigprocmask(SIG_UNBLOCK, &signals, NULL);
	raise(signal);
}

void child_signal(pid_t child, int signal, bool from_terminal)
{
	siginfo_t stop = { 0 };

	if (!from_terminal || getpgid(child) != getpgrp())
		kill(child, signal);
	if (waitid(P_PID, child, &stop, WSTOPPED | WNOHANG | WNOWAIT) == 0 && stop.si_pid)
		kill(child, SIGCONT);
}
