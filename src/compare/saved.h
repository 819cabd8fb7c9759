/* What one file holds, whatever its format: runs, or the samples of runs. NAN is missing. */
#pragma once

#include "base/reason.h"
#include "format/timeline.h"
#include "trial/trial.h"

#include <jansson.h>

enum { MAX_PARTS = 1001, MAX_FIGURES = 128 };

/* A command of a benchmark, a phase, or a whole run. */
struct part {
	char *name;   /* NULL for a whole run */
	double *runs; /* a row of values by figure for each */
	size_t n_values, n_runs;
	struct estimate *from_samples; /* by figure, of the last run; NULL without samples */

	/* The run whose samples are still coming. */
	struct timeline batches;
	double *amounts;
	int64_t length_ns;
};

/* It starts zeroed, but for the first three members. */
struct saved {
	const char *path;
	const char *device; /* the one whose rows are to be read; may be NULL */
	const struct names
		*asked_for; /* figures to keep, besides those of energy, power and work */

	bool has_commands; /* its parts are not phases */
	bool is_of_device;
	bool is_whole_machine; /* for certain */
	struct names packages; /* the ids of those that it covers, if it tells */
	struct figure figures[MAX_FIGURES];
	size_t n_figures;
	struct part *parts;
	size_t n_parts, last_part;
	struct timeline curves; /* of the first run's samples */
	json_t *info, *labels;  /* either may be NULL */
	struct names warnings;
};

void saved_free(struct saved *saved);

/*
 * Figures come first, and TIME_FIGURE is always there. Returns the index for a key in the file, or
 * NO_FIGURE if it is not wanted. One that is there already keeps its index.
 */
size_t saved_add_figure(struct saved *saved, const char *key);
size_t saved_find_figure(const struct saved *saved, const char *key);

struct part *saved_find_part(struct saved *saved, const char *name);

/* These return 0, or -1 if there are too many parts. */
int saved_add_run(struct saved *saved, const char *name, const double *values, struct reason *why);

/* values[TIME_FIGURE] is its length, above 0. It is a part of the whole run, and of its phase. */
int saved_add_sample(struct saved *saved, const char *phase, const double *values,
		     struct reason *why);

/* Makes the figure missing in all samples so far. */
void saved_forget_figure(struct saved *saved, size_t figure);

/* Sums the samples so far up as one run. */
void saved_end_run(struct saved *saved);

/* The file's name is put before it. */
void saved_warn(struct saved *saved, const char *format, ...) PRINTF_LIKE(2);

/* For files other than recordings, whose bytes end with a NUL. Returns 0, or -1 with the cause. */
int saved_read(struct saved *saved, const char *bytes, size_t length, struct reason *why);
bool saved_is_recording(const char *bytes, size_t length);

/* The capacity of a timeline that is to be estimated from. */
enum { SERIES_BATCHES = 64 };

/* The freedom is 0 if the samples are too few, or too much alike, to say. */
struct estimate series_estimate(const struct timeline *timeline, size_t series);
