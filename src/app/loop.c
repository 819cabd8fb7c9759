#include "app/loop.h"

#include "app/say.h"

#include <sys/wait.h>
#include <unistd.h>

/* A poll this close to the deadline would only repeat the sample. */
#define POLL_GRACE_NS (20 * NS_PER_MS)

int loop_open(struct loop *loop, bool runs_commands)
{
	int error = waiter_open(&loop->waiter, runs_commands);

	loop->is_open = true;
	return error ? say_failure("cannot wait for signals and timers: %s", strerror(-error))
		     : STATUS_OK;
}

void loop_close(struct loop *loop)
{
	if (loop->is_open)
		waiter_close(&loop->waiter);
	free((void *)loop->watches.items);
	free(loop->watches.fds);
}

void loop_watch(struct loop *loop, struct watch *watch)
{
	*APPEND(loop->watches.items, loop->watches.count) = watch;
	free(loop->watches.fds);
	loop->watches.fds = ALLOC(struct pollfd, loop->watches.count + WAITER_OWN_FDS);
}

/* In the background, touching the terminal would stop the process. */
static bool is_in_front(void)
{
	return tcgetpgrp(STDIN_FILENO) == getpgrp();
}

static enum event on_key(void *watch)
{
	char key = 0;
	long length = is_in_front() ? userfile_read(STDIN_FILENO, &key, 1) : 0;

	if (length <= 0 && length != -EAGAIN)
		((struct watch *)watch)->fd = -1;
	return key == 'q' || key == 'Q' ? EVENT_STOP : EVENT_NONE;
}

/* In a pipeline, the keys may be a pager's. The shell sets its own modes during a stop. */
void loop_take_keys(struct loop *loop)
{
	if (!isatty(STDOUT_FILENO) || !isatty(STDIN_FILENO))
		return;
	if (!loop->keys.on_ready)
		loop_watch(loop, &loop->keys);
	loop->keys = (struct watch){ -1, POLLIN, on_key, &loop->keys };
	if (!is_in_front() ||
	    (!loop->has_saved_modes && tcgetattr(STDIN_FILENO, &loop->saved_modes) < 0))
		return;
	struct termios modes = loop->saved_modes;

	loop->has_saved_modes = true;
	modes.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
	modes.c_cc[VMIN] = 1;
	modes.c_cc[VTIME] = 0;
	if (tcsetattr(STDIN_FILENO, TCSANOW, &modes) == 0)
		loop->keys.fd = STDIN_FILENO;
}

void loop_release_keys(struct loop *loop)
{
	if (loop->has_saved_modes && is_in_front())
		tcsetattr(STDIN_FILENO, TCSANOW, &loop->saved_modes);
	loop->keys.fd = -1;
}

int loop_start_child(struct loop *loop, const struct launch *launch)
{
	pid_t child = child_start(launch);

	loop->child = child > 0 ? child : 0;
	if (loop->child && loop->on_start.call)
		loop->on_start.call(loop->on_start.context);
	return child > 0 ? 0 : child;
}

static enum event on_child(struct loop *loop)
{
	enum event event = EVENT_NONE;
	struct rusage usage;
	int how;

	for (pid_t ended; (ended = wait4(-1, &how, WNOHANG, &usage)) > 0;) {
		descendants_add(&loop->descendants, ended, &usage);
		if (ended != loop->child)
			continue;
		loop->child = 0;
		loop->child_status = WIFSIGNALED(how) ? 128 + WTERMSIG(how) : WEXITSTATUS(how);
		loop->child_signal = WIFSIGNALED(how) && !WCOREDUMP(how) ? WTERMSIG(how) : 0;
		loop->missed_child_end = waiter_was_stopped();
		event = EVENT_CHILD_ENDED;
	}
	return event;
}

static enum event on_stop_signal(struct loop *loop, struct wakeup wakeup)
{
	bool is_ignored = wakeup.signal == SIGHUP && loop->waiter.hangup_ignored;

	if (loop->child && loop->second_signal_kills && loop->stop_signal && !is_ignored)
		child_signal(loop->child, SIGKILL, false);
	else if (loop->child)
		child_signal(loop->child, wakeup.signal, wakeup.from_kernel);
	if (is_ignored)
		return EVENT_NONE;
	loop->stop_signal = wakeup.signal;
	return loop->child ? EVENT_NONE : EVENT_STOP;
}

/*
 * Such as a scheduler's warning. The command has no use for its own signals, or for those of
 * pwrstat's writes and limit on CPU time. An alarm that was set before the start is meant for it.
 */
static enum event on_other_signal(struct loop *loop, struct wakeup wakeup)
{
	bool is_own = wakeup.from_kernel ? wakeup.signal == SIGXCPU : wakeup.sender == getpid();

	if (!loop->child)
		return wakeup.from_kernel && wakeup.signal != SIGWINCH
			       ? on_stop_signal(loop, wakeup)
			       : EVENT_NONE;
	if (!is_own && wakeup.sender != loop->child &&
	    !(wakeup.signal == SIGWINCH && wakeup.from_kernel))
		kill(loop->child, wakeup.signal);
	return EVENT_NONE;
}

static enum event on_signal(struct loop *loop, struct wakeup wakeup)
{
	int signal = wakeup.signal;

	if (signal == SIGCHLD)
		return on_child(loop);
	if (signal == SIGUSR1)
		return EVENT_SAMPLE;
	if (signal == SIGCONT && loop->keys.on_ready)
		loop_take_keys(loop);
	if (signal == SIGCONT)
		return EVENT_NONE;
	if (signal != SIGINT && signal != SIGTERM && signal != SIGHUP && signal != SIGQUIT)
		return on_other_signal(loop, wakeup);
	if (loop->dies_by_signal && !loop->child && signal != SIGINT) {
		process_yield_to(signal);
		return EVENT_NONE;
	}
	if (signal == SIGHUP && loop->rotate.call &&
	    (loop->waiter.hangup_ignored || !waiter_is_hung_up(&loop->waiter, wakeup))) {
		loop->rotate.call(loop->rotate.context);
		return EVENT_NONE;
	}
	return on_stop_signal(loop, wakeup);
}

/* A watch that is passed over stays ready for the next wait. One that is called may add others. */
static enum event wait_on(struct loop *loop, struct watches *set, int64_t deadline_ns)
{
	enum event event = EVENT_NONE;

	while (!event) {
		int64_t poll_ns = loop->meter ? meter_poll_due_ns(loop->meter) : NO_DEADLINE;
		bool polls = poll_ns < deadline_ns - POLL_GRACE_NS;

		for (size_t i = 0; i < set->count; i++)
			set->fds[i] = (struct pollfd){ set->items[i]->fd, set->items[i]->events };
		size_t n_fds = FIND(set->fds, set->count, it->fd >= 0) ? set->count : 0;
		struct wakeup wakeup =
			waiter_wait(&loop->waiter, polls ? poll_ns : deadline_ns, set->fds, n_fds);

		if (wakeup.cause == WAKE_SIGNAL)
			event = on_signal(loop, wakeup);
		else if (wakeup.cause == WAKE_DEADLINE && polls)
			meter_poll(loop->meter);
		else if (wakeup.cause == WAKE_DEADLINE)
			event = EVENT_DEADLINE;
		for (size_t i = 0; wakeup.cause == WAKE_READY && i < set->count && !event; i++) {
			const struct watch *watch = set->items[i];

			if (set->fds[i].revents)
				event = watch->on_ready ? watch->on_ready(watch->context)
							: EVENT_INPUT;
		}
	}
	return event;
}

enum event loop_wait(struct loop *loop, int64_t deadline_ns)
{
	return wait_on(loop, &loop->watches, deadline_ns);
}

enum event loop_wait_for(struct loop *loop, struct watch watch, int64_t deadline_ns)
{
	struct pollfd fds[1 + WAITER_OWN_FDS];

	return wait_on(loop, &(struct watches){ &(struct watch *){ &watch }, fds, 1 }, deadline_ns);
}
