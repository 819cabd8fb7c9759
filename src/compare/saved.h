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

/* A name to free for a further command: without secrets, and with its number if it is taken. */
char *saved_name_command(struct saved *saved, const char *name, const char *number);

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

#define KEY_OF_WHO "wakeups_per_s"
#define ROWS_OF_WHO \
	"its rows are those of who, which cannot be compared; a recording of who gives its power"

struct log_row {
	double elapsed_s;
	const char *phase; /* may be NULL */
	char id[64];       /* its cell under the log's id_key, or "" */
	double package, n_left_out;
	double values[MAX_FIGURES]; /* that of TIME_FIGURE is the interval's length */
};

/* Puts a log's rows together as samples. It starts zeroed, but for the first member. */
struct log_rows {
	struct saved *saved;
	const char *id_key; /* the narrowest, if a sample has a row for each package, CPU or such */
	json_t *ids;        /* of all rows so far, as keys */
	size_t n_rows, most_rows;         /* in a sample */
	bool is_of_packages[MAX_FIGURES]; /* so each package has at least one value */

	struct log_row sample;
	char *phase;
	size_t counts[MAX_FIGURES], usual_counts[MAX_FIGURES]; /* of values in a sample */
	bool has_sample;
};

/* Give it every key of the log first. Returns 0, or -1 if such a log cannot be compared. */
int log_rows_note_key(struct log_rows *rows, const char *key, struct reason *why);

/* As saved_add_figure(), but without those that cannot be added up over a sample's rows. */
size_t log_rows_add_figure(struct log_rows *rows, const char *key);

/* Both return 0, or -1 with what is wrong. End the rows either way. */
int log_rows_add(struct log_rows *rows, const struct log_row *row, struct reason *why);
int log_rows_end(struct log_rows *rows, struct reason *why);

int csv_log_read(struct saved *saved, const char *bytes, size_t length, struct reason *why);
