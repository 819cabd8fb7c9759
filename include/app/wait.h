/* The one place where pwrstat sleeps: until a deadline, a signal or input. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

#define NO_DEADLINE INT64_MAX

struct waiter {
	sigset_t signals;
	int signal_fd, timer_fd; /* for when there is input to watch too */
	bool hangup_ignored;     /* by the caller, as under nohup */
};

struct wakeup {
	enum { WAKE_DEADLINE, WAKE_SIGNAL, WAKE_INPUT } cause;
	int signal;
	bool from_terminal;
};

/*
 * From here on SIGINT, SIGTERM, SIGHUP, SIGUSR1 and SIGCHLD only arrive as wake-ups, and so does
 * SIGQUIT if a command is to get it. Writes fail where they would raise SIGPIPE or SIGXFSZ.
 * Returns 0 or -errno.
 */
int waiter_open(struct waiter *waiter, bool with_command);
void waiter_close(struct waiter *waiter);

/* The deadline is on the monotonic clock. `input_fd` may be -1. */
struct wakeup waiter_wait(struct waiter *waiter, int64_t deadline_ns, int input_fd);
