/*
 * What bench and compare do alike with their concluded trials: the gates, the report and its files.
 * Functions that return int have said what went wrong, and give the exit status.
 */
#pragma once

#include "app/reports.h"
#include "trial/trial.h"

enum { STATUS_GATE_FAILED = 3, STATUS_GATE_UNDECIDED = 4, MAX_GATES = 32 };

/* --fail-if: a limit on how far a figure may move from the first candidate's. */
struct gate {
	char word[MAX_COLUMN_NAME]; /* a key or a name */
	double percent;             /* its size, from 0 up */
	int direction;              /* 1 limits a rise, and -1 a fall */
	struct phrase rule;         /* as reports spell it */
};

/* In rising order of trouble. */
enum gate_outcome { GATE_PASSED, GATE_UNDECIDED, GATE_FAILED, GATE_UNMEASURED };

/* A number and a percent sign; NAN for anything else. */
double parse_percent(const char *text);

/* Reads a rule such as "pkg_j>+3%" or "work_per_j<-5%". */
bool gate_parse(struct gate *gate, const char *text);

/* A sentence for those whose figure cannot be measured. */
#define GATE_STAND_IN "The command's CPU time can stand in, as in 'cpu_s>+3%'"

/* For a later candidate of a concluded trial. */
enum gate_outcome gate_judge(const struct gate *gate, const struct trial *trial, size_t candidate);

struct trial_options {
	struct options shared;
	struct gate gates[MAX_GATES];
	size_t n_gates;
	uint64_t expected_status; /* besides 0 */
	bool verbose;
};

static inline bool run_has_failed(const struct trial_options *options, double status)
{
	return status != 0 && status != (double)options->expected_status;
}

struct gate_result {
	enum gate_outcome outcome;
	size_t n_alike; /* further comparisons with that outcome */
	struct text words;
	struct phrase cure;
};

/* For a subcommand whose options start with the struct above. */
extern const struct option_row trial_option_rows[];

/* The subject of bench's and compare's formats, and the first member of their own structs. */
struct trial_report {
	const char *title; /* of a page */
	const char *kind;  /* what a candidate is: "Command" or "File" */
	const struct trial_options *options;
	const struct trial *trials; /* only the first; the others are too large to keep */
	size_t n_trials;
	struct names warnings;

	/* The subcommand's own blocks before the trials' and after them. */
	void (*add_head)(struct doc *doc, const void *subject);
	void (*add_notes)(struct doc *doc, const void *subject);
	const struct trial *(*make_trial)(void *subject, size_t index); /* kept until the next */
	void (*write_runs)(struct json_writer *json, const void *subject, size_t candidate);

	/* Set by trial_report_conclude(). */
	struct gate_result gates[MAX_GATES];
	struct text bottom_line;
	double weight;    /* of the difference that it tells of */
	const char *flaw; /* of a trial's headline figure, or NULL */

	/* Set by publish(): where a long text goes in parts. */
	struct reports *reports;
	int shown_fd; /* 0 while the files are written */
};

/* Runs over a report's concluded trials. What `out` holds, if any, may be sent on. */
#define FOR_EACH_TRIAL(each, report, out)                       \
	for (const struct trial *each = (report)->trials; each; \
	     (each) = trial_after(report, each, out))

const struct trial *trial_after(const struct trial_report *report, const struct trial *trial,
				struct text *out);

/* publish() does both of these. */
void trial_report_conclude(struct trial_report *report);
void trial_report_free(struct trial_report *report);

/* Adds what -f and -o ask for to zeroed reports. The text for people needs no entry. */
int publish_plan(struct reports *reports, const struct trial_options *options);

bool publish_has_data_on_stdout(const struct reports *reports);

/* Applies the gates, writes the files, shows the text, and frees the warnings. */
int publish(struct reports *reports, struct trial_report *report);

void trial_report_add_blocks(struct doc *doc, const void *subject);

static inline double json_number_or_nan(const json_t *value)
{
	return json_is_number(value) ? json_number_value(value) : NAN;
}

/* Writes the rows, and frees them. */
void trial_write_csv(struct text *out, struct records *rows, bool with_heading);

/* Opens a document, and writes the version, labels, warnings, gates and bottom line. */
void trial_report_open_json(struct json_writer *json, const struct trial_report *report);

/* Writes the "results" and "comparisons", and a sweep's "front". */
void trial_write_json(struct json_writer *json, const struct trial_report *report,
		      const struct trial *trial);

/* A new object of a candidate's parameters; NULL if there are none. */
json_t *trial_describe_parameters(const struct trial *trial, size_t candidate);

/* Against the first candidate. */
struct phrase trial_verdict(const struct trial *trial, size_t candidate, size_t figure);

/* What the reader must know about the energy figures, or that there are none. */
const char *trial_energy_note(const struct trial *trial);
