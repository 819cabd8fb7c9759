/*
 * Reads one sensor in a helper process, so that a slow or hung one delays nothing else. The helper
 * keeps the sensor's tally in shared memory, and the sampler takes copies of it.
 */
#pragma once

#include "os/helper.h"
#include "source/device/tally.h"
#include "source/source.h"

#include <stdatomic.h>

/* What the helper publishes after each attempt to read. */
struct reader_status {
	struct sensor_tally tally;
	unsigned answered; /* the number of the last request that it had seen before the attempt */
	int64_t took_ns;
};

/* The helper fills in the copy that is not in use and then raises the sequence number, so nobody
 * waits. */
struct reader_shared {
	atomic_uint sequence;
	struct reader_status copies[2];
	atomic_uint taken; /* the last sequence number that went into a sample */
	atomic_uint asked; /* counts the requests for a fresh reading */
};

/* Reads the sensor for as long as the other side lives. The argument is a struct link. */
void reader_serve(const struct helper *helper, const void *link);

struct reader {
	struct sensor sensor;
	char id[80]; /* for messages */
	int unit;    /* in the scope of the counters that it feeds */

	/* As of the last readers_start() or readers_update(). */
	struct reader_status latest;
	struct reason why; /* OBSTACLE_NONE while there are figures */
	bool has_worked;
	struct raw energy; /* in microjoules */

	/* Private. */
	struct helper helper;
	unsigned asked;
	bool is_awaited, has_ended;
	int64_t first_ns, last_ns, withheld_ns;
	uint64_t n_updates;
	int64_t told_unseen_ns;
	unsigned told_restarts;
};

struct readers {
	struct reader *items;
	size_t count;
	bool have_started;
};

/* Starts those that are not running, and waits a limited time for their first readings. */
void readers_start(struct readers *readers, const struct source_context *context);

/* Brings them up to date. It waits for a few milliseconds at most, and does not allocate. */
void readers_update(struct readers *readers);

/* The close() of a source whose state is its readers. */
void readers_close(struct source *source);

/* Tells the user, once each, what is missing or rough in the reader's figures. */
void reader_explain(struct reader *reader, struct notices *notices);
