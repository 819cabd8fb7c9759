/*
 * Measuring a job. Each rank runs its command and does no more. A node's first rank also starts a
 * recorder, a process apart, so that no rank has to outlive its command or shares its troubles.
 */
#pragma once

#include "app/options.h"

/* Whether -o names a folder. */
bool job_is_asked_for(const struct options *options);

/* Returns the command's status, or ends by the signal that killed it. */
int job_run_rank(struct options *options);

/* Refuses a file of -o that another rank names too. Returns the exit status. */
int job_check_files(const struct options *options, const struct user *user);
