/*
 * The producer that reads a recording, from a file or a pipe.
 * Functions that return int have said what went wrong, and give the exit status.
 */
#pragma once

#include "app/input.h"
#include "app/run.h"
#include "recording/reader.h"
#include "recording/time_range.h"

struct playback_options {
	struct options shared; /* its one operand is the recording */
	const char *from, *to;
	struct names phases;
};

/* For a subcommand whose options start with the struct above. */
extern const struct option_row playback_option_rows[];

struct playback {
	struct producer producer;

	/* Private. */
	const char *name; /* of the input, for messages */
	struct input input;
	struct watch watch;
	struct names phases_seen; /* the first few */
	int64_t deadline_ns;
	struct pwr_reader reader;
	struct time_range time_range;
	const struct interval *unmerged, *first;
	struct notices notices;
	size_t n_reads, n_warnings;
	bool has_read_all, lacks_start;
	int status;
};

/* Fills in the span and the phases of a zeroed range. */
int playback_plan_span(struct time_range *range, const struct playback_options *options);

/* Before any saved file is read. */
int playback_give_up_privilege(void);

/*
 * Gives up all privilege, and reads the header. The producer is over already if a signal came
 * first. The loop is opened unless it is open; it may serve several playbacks, but must not wait
 * once one is closed. Close the playback whatever this returns.
 */
int playback_open(struct playback *playback, struct loop *loop, struct playback_options *options);
void playback_close(struct playback *playback);
