/*
 * The recordings of a job's hosts, added up. All times are dates, in nanoseconds since 1970.
 * Functions that return int have said what went wrong, and give the exit status.
 */
#pragma once

#include "app/playback.h"

/* Whether the operands are a folder or several files, or --by host asks for a job's rows. */
bool job_is_named(const struct options *options);

/* Writes what -f and -o ask for. */
int job_replay(const struct playback_options *own);

/* Adds the JSON document of that folder's totals. */
int job_describe(struct text *out, const char *folder, bool quiet);
