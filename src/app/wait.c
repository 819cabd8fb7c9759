#include "app/wait.h"

#include "base/units.h"
#include "os/clock.h"
#include "os/root.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

static bool has_terminal(void)
{
	int fd = open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	return fd >= 0 && close(fd) == 0;
}

int waiter_open(struct waiter *waiter, bool with_command)
{
	static const int awaited[] = { SIGINT,  SIGTERM, SIGHUP,  SIGUSR1, SIGCONT,
				       SIGCHLD, SIGUSR2, SIGALRM, SIGXCPU };
	struct sigaction hangup;
	sigset_t signals;

	sigaction(SIGHUP, NULL, &hangup);
	sigemptyset(&signals);
	for (size_t i = 0; i < ARRAY_SIZE(awaited); i++)
		sigaddset(&signals, awaited[i]);
	/* All but those that stop a process. A real fault ends it even so. */
	if (with_command)
		sigfillset(&signals);
	sigdelset(&signals, SIGTSTP);
	sigdelset(&signals, SIGTTIN);
	sigdelset(&signals, SIGTTOU);
	*waiter = (struct waiter){ .signals = signals,
				   .signal_fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK),
				   .timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC),
				   .hangup_ignored = hangup.sa_handler == SIG_IGN,
				   .parent = has_terminal() ? getppid() : 0 };
	if (waiter->signal_fd < 0 || waiter->timer_fd < 0)
		return -errno;
	sigaddset(&signals, SIGPIPE);
	sigaddset(&signals, SIGXFSZ);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	return 0;
}

void waiter_close(struct waiter *waiter)
{
	file_close(&waiter->signal_fd);
	file_close(&waiter->timer_fd);
}

/* The kernel tells the session's leader, and a shell or sudo passes that on. */
bool waiter_is_hung_up(const struct waiter *waiter, struct wakeup wakeup)
{
	return wakeup.from_kernel ||
	       (waiter->parent && (wakeup.sender == waiter->parent || wakeup.sender == getsid(0)) &&
		!has_terminal());
}

static bool is_pending(int signal)
{
	sigset_t pending;

	return sigpending(&pending) == 0 && sigismember(&pending, signal) == 1;
}

bool waiter_was_stopped(void)
{
	return is_pending(SIGCONT);
}

bool stop_is_pending(void)
{
	return is_pending(SIGINT) || is_pending(SIGTERM) || is_pending(SIGQUIT);
}

void waiter_keep_stop_pending(const struct waiter *waiter)
{
	if (sigismember(&waiter->signals, SIGTERM) == 1)
		raise(SIGTERM);
}

/* poll()'s own timeout will not do: it is relative, and may run 0.1% late. */
static struct wakeup wait_with_fds(struct waiter *waiter, int64_t deadline_ns, struct pollfd *fds,
				   size_t n_fds)
{
	struct pollfd *signals = &fds[n_fds], *timer = signals + 1;
	struct itimerspec due = { .it_value = to_timespec(
					  deadline_ns == NO_DEADLINE ? 0 : deadline_ns) };
	struct signalfd_siginfo signal;

	*signals = (struct pollfd){ waiter->signal_fd, POLLIN };
	*timer = (struct pollfd){ waiter->timer_fd, POLLIN };
	timerfd_settime(waiter->timer_fd, TFD_TIMER_ABSTIME, &due, NULL);
	while (poll(fds, n_fds + WAITER_OWN_FDS, -1) <= 0)
		continue;
	if (signals->revents && read(waiter->signal_fd, &signal, sizeof(signal)) > 0)
		return (struct wakeup){ WAKE_SIGNAL, (int)signal.ssi_signo,
					signal.ssi_code == SI_KERNEL, (pid_t)signal.ssi_pid };
	return (struct wakeup){ .cause = timer->revents ? WAKE_DEADLINE : WAKE_READY };
}

/* Without descriptors, one system call does it. It is repeated after a stop. */
struct wakeup waiter_wait(struct waiter *waiter, int64_t deadline_ns, struct pollfd *fds,
			  size_t n_fds)
{
	siginfo_t signal;

	if (n_fds)
		return wait_with_fds(waiter, deadline_ns, fds, n_fds);
	for (;;) {
		int64_t left_ns = deadline_ns - clock_monotonic_ns();
		struct timespec left = to_timespec(left_ns > 0 ? left_ns : 0);

		if (sigtimedwait(&waiter->signals, &signal,
				 deadline_ns == NO_DEADLINE ? NULL : &left) > 0)
			return (struct wakeup){ WAKE_SIGNAL, signal.si_signo,
						signal.si_code == SI_KERNEL, signal.si_pid };
		if (errno == EAGAIN)
			return (struct wakeup){ .cause = WAKE_DEADLINE };
	}
}
