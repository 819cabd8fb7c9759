/*
 * What one file holds, whatever its format: runs, or the samples of runs. NAN is missing.
 * Nothing here returns an error. The first cause to refuse a file stays with it, and ends its text.
 */
#pragma once

#include "app/input.h"
#include "format/timeline.h"
#include "trial/report.h"

enum { MAX_PARTS = 1001, MAX_FIGURES = 128 };

#define FLAW_NO_END "the command's run has no end"
#define FLAW_ROWS_CUT "rows are missing"

/* A command of a benchmark, a phase, or a whole run. */
struct saved_part {
	const char *name;       /* NULL for a whole run; equal names have the same address */
	double *runs;           /* a row of values by figure for each */
	struct course *courses; /* of a lone run with samples, for each figure that is no amount */
	struct samples *coming; /* of the run that is being read */
	uint32_t n_runs, n_samples; /* the samples are the first run's */
	bool has_failed, is_incomplete;
};

/* It starts zeroed, but for the first two members. */
struct saved {
	const char *path;
	struct matching *matching; /* of all files */

	struct reason why; /* has a cause once it is refused */
	size_t line;       /* that is to be blamed for that, or 0 */
	bool has_commands; /* its parts are not phases */
	bool is_of_device;
	bool is_whole_machine; /* for certain */
	bool is_described;     /* it tells of the machine's settings */
	bool starts_late;      /* its first sample is not its run's first */
	const char *flaw;      /* why none of it may be judged, or NULL */
	struct names packages; /* the ids of those that it covers, if it tells */
	struct names covers;   /* its different texts of column/total.h, if it tells */
	struct figure *figures;
	size_t n_figures;
	bool is_unlike[MAX_FIGURES]; /* the first file has it of other hardware; for the matching */
	struct saved_part *parts;
	size_t n_parts, last_part;
	struct timeline curves; /* of the first run's samples, in the first files that have any */
	json_t *settings;       /* with its labels; may be NULL */
	struct names warnings;
};

void saved_free(struct saved *saved);

/*
 * Figures come first, and TIME_FIGURE is always there. Returns the index for a key in the file, or
 * NO_FIGURE if it is not wanted or comes too late. One that is there already keeps its index.
 */
size_t saved_add_figure(struct saved *saved, const char *key);
size_t saved_find_figure(const struct saved *saved, const char *key);

/* By the address of its name; NULL if there is none. */
struct saved_part *saved_find_part(struct saved *saved, const char *name);

/* A name to free for a further command: without secrets, and with its number if it is taken. */
char *saved_name_command(struct saved *saved, const char *name, const char *number);

/* Either may be NULL. */
void saved_describe(struct saved *saved, const json_t *info, json_t *labels);

/* NULL or "" covers nothing. */
void saved_add_covers(struct saved *saved, const char *covers);
void saved_add_run(struct saved *saved, const char *name, const double *values, double status);

/*
 * values[TIME_FIGURE] is its length, above 0. It is a part of the whole run and, unless `phase` is
 * NULL, of that. The command's own figures may stand in any one sample of a run.
 */
void saved_add_sample(struct saved *saved, const char *phase, const double *values);

/* Makes the figure missing in all samples so far. */
void saved_forget_figure(struct saved *saved, size_t figure);

/* Sums the samples so far up as one run. */
void saved_end_run(struct saved *saved);

/* The file's name is put before a warning, and the line before a refusal. */
void saved_warn(struct saved *saved, const char *format, ...) PRINTF_LIKE(2);
void saved_keep_cause(struct saved *saved, struct phrase cause);
#define saved_refuse(saved, ...) saved_keep_cause(saved, phrase(__VA_ARGS__))

static inline bool saved_is_refused(const struct saved *saved)
{
	return *saved->why.cause;
}

/* Makes it the file's flaw, and warns of it, if a run with that exit status has failed. */
void saved_note_status(struct saved *saved, double status);

/* No line of a log, and no part of a document that is parsed at once, may be longer. */
enum { LOOKAHEAD_BYTES = 1 << 20 };

/* A file's text, read in bounded memory. It starts zeroed, but for the first three members. */
struct lookahead {
	struct saved *saved;
	size_t most_bytes; /* after that many, the text is too large */
	struct input input;

	const char *at, *end; /* what has not been taken yet; a NUL follows it */
	bool has_ended;       /* there is no more behind that */

	/* Private. */
	struct text bytes;
	size_t n_read, n_lines;
};

/* Sees that so many bytes or all the rest are there, and may move them. Returns whether any are. */
bool lookahead_fill(struct lookahead *text);

/* Lowers the limit on its size. */
void lookahead_limit(struct lookahead *text, size_t most_bytes);

/* The number of the line that `at` is in. */
size_t lookahead_line(const struct lookahead *text);

/* All need a filled text. The second reads any other file, with the help of the last two. */
bool saved_is_recording(const struct lookahead *text);
void saved_read(struct lookahead *text);
void csv_log_read(struct lookahead *text);
void json_document_read(struct lookahead *text);

#define KEY_OF_WHO "wakeups_per_s"
#define ROWS_OF_WHO \
	"its rows are those of who, which cannot be compared; a recording of who gives its power"

#define NO_CELL SIZE_MAX

/* The place of the first that is the key, in any letter case; or NO_CELL, also for NULL. */
size_t find_cell(const struct names *cells, const char *key);
#define has_cell(cells, key) (find_cell(cells, key) != NO_CELL)

struct log_row {
	double elapsed_s;
	const char *phase, *covers; /* may be NULL */
	const char *id;             /* its cell under the log's id_key, or "" */
	double package, n_left_out, status;
	double values[MAX_FIGURES]; /* that of TIME_FIGURE is the interval's length */
};

/* Puts a log's rows together as samples. It starts zeroed, but for the first member. */
struct log_rows {
	struct saved *saved;
	const char *id_key; /* the narrowest, if a sample has a row for each package, CPU or such */
	json_t *ids;        /* of all rows so far, as keys */
	size_t n_rows, most_rows;         /* in a sample */
	size_t places[MAX_FIGURES];       /* of each figure's key, or NO_CELL */
	bool is_of_packages[MAX_FIGURES]; /* so each package has at least one value */
	bool has_statuses;                /* so each run must end with one */

	struct log_row sample;
	char *phase;
	struct text place; /* the latest row's key among the ids */
	size_t counts[MAX_FIGURES], usual_counts[MAX_FIGURES]; /* of values in a sample */
	bool has_sample;
	double missing_s; /* between the samples of this run; negative where they overlap */
};

/*
 * Adds the figures of a log's keys, but for those that cannot be added up over a sample's rows.
 * Returns a key whose figure another has given already, or NULL.
 */
const char *log_rows_begin(struct log_rows *rows, const struct names *keys);
void log_rows_add(struct log_rows *rows, const struct log_row *row);
void log_rows_end(struct log_rows *rows); /* and frees them */

/*
 * Lines the files' parts up as trials: one for whole runs, and one for each phase or command.
 * It starts zeroed, but for its report's options and the next two members.
 */
struct matching {
	struct trial_report report;
	const char *device; /* the one whose rows are to be read; may be NULL */
	double drift;
	struct saved *files;
	size_t n_files;

	/* What the files share while they are read. */
	json_t *part_names; /* as its keys */
	size_t n_bytes, n_curves;

	const char **names;         /* of the report's trials */
	struct trial first, latest; /* concluded */

	/* {"name", "values"} for each setting that differs; a file that does not say has null. */
	json_t *differences;
};

/* Returns 0, or -1 if there is nothing to compare. Free the matching either way, with its files. */
int matching_make(struct matching *matching, struct reason *why);
void matching_free(struct matching *matching);

/* Makes and concludes one trial of the matching. */
const struct trial *matching_make_trial(void *subject, size_t index);

/* compare's formats. Their subject is a matching with its report. */
extern const struct format *const compare_formats[];

void compare_report_make(struct matching *matching);
