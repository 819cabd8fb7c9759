/*
 * The outputs of a run, live or replayed: each a format, its view, and a file or standard stream.
 * Functions that return int have said what went wrong, and give the exit status.
 */
#pragma once

#include "app/credentials.h"
#include "app/options.h"

struct output;

struct outputs {
	const struct options *options;
	const struct run_info *run;
	const void *settings;    /* for the formats */
	const struct user *user; /* whose the files are; may be NULL */
	struct output *items;
	size_t count;
	struct totals totals;
	struct text text;
	bool have_ended; /* a reader has gone or a write has failed, so the run should stop */
	int status;
};

/*
 * Chooses formats and columns, and makes the counters behind them wanted. It changes no file.
 * Free the outputs whatever this returns.
 */
int outputs_plan(struct outputs *outputs, const struct options *options, const struct run_info *run,
		 const void *settings, const struct user *user);
void outputs_free(struct outputs *outputs);

bool outputs_need_info(const struct outputs *outputs);
bool outputs_have_files(const struct outputs *outputs);

/* Whether a file is written while the run lasts. */
bool outputs_have_logs(const struct outputs *outputs);

/* Once the catalogue is laid out. Unless all files can be opened, none is changed. */
int outputs_open(struct outputs *outputs);

/* Adds the interval to the totals, and writes it to each output with one write. */
void outputs_sample(struct outputs *outputs, const struct interval *interval);

/* For log rotation. */
void outputs_reopen(struct outputs *outputs);

/* Writes the totals and the documents. The status covers all writes so far. */
int outputs_end(struct outputs *outputs);
