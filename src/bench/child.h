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

/* Returns the job's status as a shell gives it, or the -errno for which it could not be run. */
int job_run(struct session *session, const struct job *job);

/* Heeds the signals that are waiting, even for a pause of 0. Returns whether to go on. */
bool pause_for(struct session *session, int64_t pause_ns);
