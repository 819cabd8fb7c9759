/* Runs bench's commands and pauses, one at a time, until a signal asks it to stop. */
#pragma once

#include "app/session.h"

/* A command line made ready to run. */
struct job {
	const char *line;
	struct names words;
	char **argv; /* NULL if the line is blank */
};

/* Returns false if a quote is left open. Free the job either way. */
bool job_init(struct job *job, const char *line, bool with_shell);
void job_free(struct job *job);

struct runner {
	struct session *session;
	int stop_signal; /* 0 until one has come */
};

/* Returns the job's status as a shell gives it, or the -errno for which it could not be run. */
int runner_run(struct runner *runner, const struct job *job);

/* Heeds the signals that are waiting, even for a pause of 0. Returns whether to go on. */
bool runner_pause(struct runner *runner, int64_t pause_ns);
