/* The one place where pwrstat waits: for a deadline, signals, a command, keys and descriptors. */
#pragma once

#include "app/descendants.h"
#include "app/process.h"
#include "app/wait.h"

#include <termios.h>

enum event {
	EVENT_NONE,
	EVENT_DEADLINE,
	EVENT_INPUT,
	EVENT_SAMPLE, /* the user asks for one now, as with SIGUSR1 */
	EVENT_STOP,   /* a signal is passed on to a command in place of this, while one runs */
	EVENT_CHILD_ENDED,
};

/* A descriptor to wait for. Its owner may change it between waits; -1 leaves it out. */
struct watch {
	int fd;
	short events;                          /* as for poll() */
	enum event (*on_ready)(void *context); /* NULL gives EVENT_INPUT */
	void *context;
};

struct callback {
	void (*call)(void *context); /* may be NULL */
	void *context;
};

/* A zeroed one may be closed. */
struct loop {
	/* For its user to set. */
	struct meter *meter; /* is polled while waiting, so that no counter wraps unseen */
	bool second_signal_kills;
	bool dies_by_signal;            /* without a command, SIGTERM and SIGHUP end the process */
	struct callback rotate;         /* for SIGHUP, which then stops only on a closed terminal */
	struct callback on_start;       /* once a command has been started */
	struct descendants descendants; /* is told of every child that ends */

	pid_t child;           /* 0 unless a command is running */
	int child_status;      /* as a shell gives it */
	int child_signal;      /* that killed it without a core dump, or 0 */
	bool missed_child_end; /* this process was stopped at the time */
	int stop_signal;       /* the last that asked for a stop, or 0 */
	struct watch keys;     /* zeroed unless they were taken */

	/* Private. */
	bool is_open, has_saved_modes;
	struct termios saved_modes;
	struct waiter waiter;
	struct watches {
		struct watch **items;
		struct pollfd *fds;
		size_t count;
	} watches;
};

/* Takes over the signals. Says what went wrong, and returns the exit status. */
int loop_open(struct loop *loop, bool runs_commands);
void loop_close(struct loop *loop);

/* The watch must stay where it is for as long as the loop waits. */
void loop_watch(struct loop *loop, struct watch *watch);

/* Between these two, the key q stops a run that has the terminal to itself. */
void loop_take_keys(struct loop *loop);
void loop_release_keys(struct loop *loop);

/* Returns 0, or the -errno for which the command could not be run. */
int loop_start_child(struct loop *loop, const struct launch *launch);

/* The deadline is on the monotonic clock, or NO_DEADLINE. It never returns EVENT_NONE. */
enum event loop_wait(struct loop *loop, int64_t deadline_ns);

/* The same, with this watch in place of all others. */
enum event loop_wait_for(struct loop *loop, struct watch watch, int64_t deadline_ns);
