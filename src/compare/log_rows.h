/* The rows of a CSV or JSON Lines log, put together as the samples of one run or of several. */
#pragma once

#include "compare/saved.h"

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

/* It starts zeroed, but for the first member. */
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
