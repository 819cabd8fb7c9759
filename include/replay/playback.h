/*
 * The producer that reads a recording, from a file or a pipe.
 * Functions that return int have said what went wrong, and give the exit status.
 */
#pragma once

#include "app/run.h"
#include "recording/reader.h"
#include "replay/time_range.h"

struct playback_options {
	struct options shared; /* its one operand is the recording */
	const char *from, *to;
};

/* For a subcommand whose options start with the struct above. */
extern const struct option_row playback_option_rows[];

enum { PLAYBACK_CHUNK_BYTES = 64 << 10 };

struct playback {
	struct producer producer;

	/* Private. */
	const char *name; /* of the input, for messages */
	struct loop loop;
	struct watch input;
	int64_t deadline_ns;
	struct pwr_reader reader;
	struct time_range time_range;
	const struct interval *unmerged, *first;
	struct notices notices;
	size_t n_warnings;
	bool has_read_all;
	int status;
	char chunk[PLAYBACK_CHUNK_BYTES];
};

/*
 * Gives up all privilege, and reads the header. The producer is over already if a signal came
 * first. Close the playback whatever this returns.
 */
int playback_open(struct playback *playback, struct playback_options *options);
void playback_close(struct playback *playback);
