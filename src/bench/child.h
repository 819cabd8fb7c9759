/* Runs bench's commands and pauses, one at a time, until a signal asks it to stop. */
#pragma once

#include "app/session.h"
#include "bench/settings.h"

/* It must not move once it is open. */
struct runner {
	struct session *session;
	const struct bench_options *options;
	int shown_fd;       /* where a command's output goes if it is shown */
	struct text output; /* the end of the last command's, if it went through a pipe */

	/* Private. */
	struct watch pipe;
	int copy_fd;
	int streams[3], own_fds[3];
};

void runner_open(struct runner *runner, struct session *session,
		 const struct bench_options *options, int shown_fd);
void runner_close(struct runner *runner);

bool runner_shows_output(const struct runner *runner);

/*
 * Opens the streams of a command that is to be measured, outside its time. Without this the next
 * job is a hook. Says what went wrong, and returns the exit status.
 */
int runner_open_streams(struct runner *runner);

/* Returns the job's status as a shell gives it, or the -errno for which it could not be run. */
int runner_run(struct runner *runner, const struct job *job);

/* Takes in the rest of the output. */
void runner_close_streams(struct runner *runner);

/* Heeds the signals that are waiting, even for a pause of 0. Returns whether to go on. */
bool runner_pause(struct runner *runner, int64_t pause_ns);
