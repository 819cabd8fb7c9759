/*
 * A run: intervals flow from one producer (app/live.h, app/playback.h) to its consumers, such as
 * the outputs. Each is the first member of its own struct.
 * Functions that return int have said what went wrong, and give the exit status.
 */
#pragma once

#include "app/loop.h"

struct producer {
	/* Comes once the consumers have made their counters wanted, and lays out the catalogue. */
	int (*start)(struct producer *producer);

	/* Waits in the loop. The interval lasts until the next call; NULL is the end. */
	const struct interval *(*next)(struct producer *producer);

	/* Fills in what the totals say of the run's end. */
	int (*finish)(struct producer *producer, struct totals *totals);

	struct run_info run_info;
	const struct options *options;
	const struct user *user; /* whose the files are; may be NULL */
	struct loop *loop;
	const struct totals *totals; /* so far, for next() */
	uint64_t count;              /* of samples to show; 0 for no limit */
	bool is_over;
	bool needs_info; /* a consumer wants run_info.info, which is known after start() */
	bool saves;      /* a consumer wants interim intervals, if there is no period */
	bool is_secret;  /* new files are for their owner alone; it is known after start() */

	/* No more rows are wanted. The rest of a command still comes, for its totals. */
	bool has_given_enough;
};

/* All operations are optional. */
struct consumer {
	int (*open)(struct consumer *consumer);

	/* It may take the run's notices, which otherwise go to standard error. */
	void (*sample)(struct consumer *consumer, const struct interval *interval,
		       const struct totals *so_far);

	/* It is called if all were opened, even if there was no interval. */
	int (*end)(struct consumer *consumer, const struct totals *totals);

	bool has_enough;     /* the samples end once all have */
	bool needs_phases;   /* in the totals */
	bool takes_terminal; /* so outputs go only to files */
};

/* The list of consumers ends with NULL. A command's status, unless it is 0, is the run's. */
int run_intervals(struct producer *producer, struct consumer *const *consumers);

/*
 * The same into the outputs that -f and -o ask for, after `first` unless that is NULL.
 * While a live run's data goes to files, a person is told how it goes, and its totals.
 */
int outputs_run(struct producer *producer, struct consumer *first);
