#include "app/loop.h"

#include "app/say.h"
#include "base/units.h"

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
	free((void *)loop->watches);
	free(loop->fds);
}

void loop_watch(struct loop *loop, struct watch *watch)
{
	*APPEND(loop->watches, loop->n_watches) = watch;
	free(loop->fds);
	loop->fds = ALLOC(struct pollfd, loop->n_watches + WAITER_OWN_FDS);
}

static enum event call(struct callback callback)
{
	if (callback.call)
		callback.call(callback.context);
	return EVENT_NONE;
}

int loop_start_child(struct loop *loop, const struct launch *launch)
{
	pid_t child = child_start(launch);

	loop->child = child > 0 ? child : 0;
	if (loop->child)
		call(loop->on_start);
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

static bool asks_to_stop(int signal)
{
	return signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT;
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
	if (wakeup.signal == SIGCHLD)
		return on_child(loop);
	if (wakeup.signal == SIGUSR1)
		return EVENT_SAMPLE;
	if (wakeup.signal == SIGCONT)
		return call(loop->resume);
	if (!asks_to_stop(wakeup.signal))
		return on_other_signal(loop, wakeup);
	if (loop->dies_by_signal && !loop->child && wakeup.signal != SIGINT) {
		process_yield_to(wakeup.signal);
		return EVENT_NONE;
	}
	if (wakeup.signal == SIGHUP && loop->rotate.call &&
	    (loop->waiter.hangup_ignored || !waiter_is_hung_up(&loop->waiter, wakeup)))
		return call(loop->rotate);
	return on_stop_signal(loop, wakeup);
}

/* Those that are passed over are still ready at the next wait. */
static enum event on_ready(struct loop *loop)
{
	enum event event = EVENT_NONE;

	for (size_t i = 0; i < loop->n_watches && !event; i++) {
		const struct watch *watch = loop->watches[i];

		if (loop->fds[i].revents)
			event = watch->on_ready ? watch->on_ready(watch->context) : EVENT_INPUT;
	}
	return event;
}

static struct wakeup sleep_until(struct loop *loop, int64_t deadline_ns)
{
	bool has_fds = false;

	for (size_t i = 0; i < loop->n_watches; i++) {
		loop->fds[i] = (struct pollfd){ loop->watches[i]->fd, loop->watches[i]->events };
		has_fds |= loop->fds[i].fd >= 0;
	}
	return waiter_wait(&loop->waiter, deadline_ns, loop->fds, has_fds ? loop->n_watches : 0);
}

enum event loop_wait(struct loop *loop, int64_t deadline_ns)
{
	enum event event = EVENT_NONE;

	while (!event) {
		int64_t poll_ns = loop->meter ? meter_poll_due_ns(loop->meter) : NO_DEADLINE;
		bool polls = poll_ns < deadline_ns - POLL_GRACE_NS;
		struct wakeup wakeup = sleep_until(loop, polls ? poll_ns : deadline_ns);

		if (wakeup.cause == WAKE_SIGNAL)
			event = on_signal(loop, wakeup);
		else if (wakeup.cause == WAKE_READY)
			event = on_ready(loop);
		else if (polls)
			meter_poll(loop->meter);
		else
			event = EVENT_DEADLINE;
	}
	return event;
}

enum event loop_wait_for(struct loop *loop, struct watch watch, int64_t deadline_ns)
{
	struct watch **others = loop->watches, *only = &watch;
	struct pollfd *their_fds = loop->fds, fds[1 + WAITER_OWN_FDS];
	size_t n_others = loop->n_watches;

	loop->watches = &only;
	loop->fds = fds;
	loop->n_watches = 1;
	enum event event = loop_wait(loop, deadline_ns);

	loop->watches = others;
	loop->fds = their_fds;
	loop->n_watches = n_others;
	return event;
}
