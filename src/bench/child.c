#include "bench/child.h"

#include "bench/shell_words.h"
#include "os/clock.h"

bool job_init(struct job *job, const char *line, bool with_shell)
{
	*job = (struct job){ .line = line };
	bool is_whole = shell_words_split(&job->words, line);

	if (!job->words.count)
		return true;
	if (with_shell) {
		names_free(&job->words);
		names_split(&job->words, "/bin/sh -c --", " ");
		names_add(&job->words, line);
	}
	job->argv = ALLOC(char *, job->words.count + 1);
	for (size_t i = 0; i < job->words.count; i++)
		job->argv[i] = job->words.items[i];
	return is_whole || with_shell;
}

void job_free(struct job *job)
{
	names_free(&job->words);
	free((void *)job->argv);
}

static bool asks_to_stop(const struct runner *runner, struct wakeup wakeup)
{
	return wakeup.cause == WAKE_SIGNAL && wakeup.signal != SIGCHLD &&
	       wakeup.signal != SIGUSR1 &&
	       (wakeup.signal != SIGHUP || !runner->session->waiter.hangup_ignored);
}

/* A command that outlives one signal is killed by the second. */
int runner_run(struct runner *runner, const struct job *job)
{
	struct launch launch = session_launch(runner->session, job->argv);

	launch.silent = true;
	pid_t child = child_start(&launch);
	int status = child;

	while (child > 0) {
		struct wakeup wakeup = session_wait(runner->session, NO_DEADLINE, -1);

		if (wakeup.signal == SIGCHLD && child_ended(child, false, &status))
			break;
		if (!asks_to_stop(runner, wakeup))
			continue;
		if (runner->stop_signal)
			child_signal(child, SIGKILL, false);
		else
			child_signal(child, wakeup.signal, wakeup.from_terminal);
		runner->stop_signal = wakeup.signal;
	}
	return status;
}

bool runner_pause(struct runner *runner, int64_t pause_ns)
{
	int64_t deadline_ns = clock_monotonic_ns() + pause_ns;

	while (!runner->stop_signal) {
		struct wakeup wakeup = session_wait(runner->session, deadline_ns, -1);

		if (wakeup.cause == WAKE_DEADLINE)
			return true;
		if (asks_to_stop(runner, wakeup))
			runner->stop_signal = wakeup.signal;
	}
	return false;
}
