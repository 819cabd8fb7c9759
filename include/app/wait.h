/* The system calls behind app/loop.h, apart from it so that tests can stand in for them. */
#pragma once

#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

#define NO_DEADLINE INT64_MAX

struct waiter {
	sigset_t signals;
	int signal_fd, timer_fd; /* for when there are descriptors to watch too */
	bool hangup_ignored;     /* by the caller, as under nohup */
	pid_t parent;            /* at the start, if there was a controlling terminal; or 0 */
};

struct wakeup {
	enum { WAKE_DEADLINE, WAKE_SIGNAL, WAKE_READY } cause;
	int signal;
	bool from_kernel; /* as for a key or a hang-up of the terminal */
	pid_t sender;
};

/*
 * From here on the signals that ask for something, and those with which schedulers warn, only
 * arrive as wake-ups. If a command is to get them, so do all that would end the process. Writes
 * fail where they would raise SIGPIPE or SIGXFSZ. Returns 0 or -errno.
 */
int waiter_open(struct waiter *waiter, bool with_command);
void waiter_close(struct waiter *waiter);

/* Whether a SIGHUP tells that the terminal has been closed. */
bool waiter_is_hung_up(const struct waiter *waiter, struct wakeup wakeup);

/* Whether the process has been stopped, and no wake-up has told of that yet. */
bool waiter_was_stopped(void);

/* Whether a signal to stop has come, and no wake-up has told of it yet. */
bool stop_is_pending(void);

/* For after the last wait: makes that true again. */
void waiter_keep_stop_pending(const struct waiter *waiter);

enum { WAITER_OWN_FDS = 2 };

/* The deadline is on the monotonic clock. Unless `n_fds` is 0, `fds` has room for its own too. */
struct wakeup waiter_wait(struct waiter *waiter, int64_t deadline_ns, struct pollfd *fds,
			  size_t n_fds);
