/*
 * Reads one sensor in a helper process, so that a slow or hung one delays nothing else. The helper
 * keeps the sensor's tally in shared memory, and the sampler takes copies of it.
 */
#pragma once

#include "source/device/tally.h"
#include "source/source.h"

#include <limits.h>
#include <stdatomic.h>

/* What the helper publishes after each attempt to read. */
struct reader_status {
	struct sensor_tally tally;
	unsigned answered; /* the number of the last request that it had seen before the attempt */
	int64_t took_ns;
	bool is_glimpsed; /* it has no counter, and is read only on request */
	struct discovery found;
};

/* The helper fills in the copy that is not in use and then raises the sequence number, so nobody
 * waits. It goes on from the first copy. */
struct reader_shared {
	struct sensor sensor;
	char sysroot[PATH_MAX]; /* "" for the running machine */
	atomic_uint sequence;
	struct reader_status copies[2];
	atomic_uint taken; /* the last sequence number that went into a sample */
	atomic_uint asked; /* counts the requests for a fresh reading */
	atomic_bool measures_work, may_glimpse;
	atomic_uint sample_ms; /* the length of the last sample */
};

/* A counter that takes longer than this to read is not waited for, and is read all the time. */
#define SLOW_READING_NS (100 * NS_PER_MS)

/* Reads the sensor for as long as the other side lives. */
void reader_serve(const struct helper *helper);

struct reader {
	struct sensor sensor;
	char id[80];       /* for messages */
	int unit;          /* in the scope of the counters that it feeds */
	bool is_in_no_sum; /* set by the source */

	/* As of the last readers_start() or readers_update(). */
	struct reader_status latest;
	struct reason why; /* OBSTACLE_NONE while it has energy */
	bool has_levels;   /* the tally's window is current */
	bool has_worked, has_just_revised;
	struct raw energy; /* in microjoules */

	/* Private. */
	struct helper helper;
	unsigned asked;
	bool is_awaited, has_ended, is_revised, is_revising;
	int n_restarts;
	int64_t asked_ns, restart_ns, last_ns, risen_ns, longest_gap_ns;
	int64_t last_unseen_ns, told_unseen_ns;
	int64_t first_audit_ns; /* the start of the audit that ran at the first sample */
	double early_j;         /* what that would have corrected by then */
};

struct readers {
	struct reader *items;
	size_t count;
	bool have_started;
};

/* Starts those that are not running, and waits a limited time for their first readings. */
void readers_start(struct readers *readers, const struct source_context *context);

/* Brings them up to date, and starts any that has died again. It does not allocate. */
void readers_update(struct readers *readers, const struct source_context *context);

/* Stops the one at that index, and closes the gap. */
void readers_drop(struct readers *readers, size_t index);

/* The close() of a source whose state is its readers. */
void readers_close(struct source *source);

/* Tells the user, once each, what is missing or rough in the reader's figures. */
void reader_explain(struct reader *reader, struct notices *notices);
