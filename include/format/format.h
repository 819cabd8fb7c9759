/* An output format turns intervals into text. It does no I/O, and knows no column by name. */
#pragma once

#include "format/answer.h"
#include "sample/totals.h"
#include "usage/usage.h"

/* Where and when a run was made. What is not known is empty, or 0. */
struct provenance {
	char host[256], boot_id[64];
	int64_t epoch_ns, boot_ns, monotonic_ns; /* each clock, when the run's own was 0 */
};

/* What all outputs of a run, live or replayed, are told about it. */
struct run_info {
	const struct machine *machine;
	struct columns *columns; /* and through them the catalogue */
	const struct column_request *column_request;
	const struct label *labels;
	size_t n_labels;
	bool has_phases, is_replay;
	bool stops_early;     /* the user has chosen a part of a recording that may lack its end */
	int64_t period_ns;    /* 0 if samples are not taken by the clock */
	char *const *argv;    /* pwrstat's own command line */
	char *const *command; /* NULL unless one is measured */
	json_t *info;         /* what `pwrstat info --json` says; NULL unless a format needs it */
	json_t *job;          /* how it was launched; NULL unless it is one host's part of a job */
	const struct root *root; /* NULL in a replay */
	struct notices *notices;
	struct names *measuring_notes; /* the notices that measuring has raised, each once */
	struct usage_plan *usage;      /* NULL unless the intervals carry usage */
	struct provenance provenance;  /* its clocks are known by the first interval */
};

static inline bool run_shows_usage(const struct run_info *run)
{
	return run->usage && run->usage->place == USAGE_ALONE;
}

/* In place of the columns, or beside them. */
static inline bool run_has_usage(const struct run_info *run)
{
	return run->usage && run->usage->place != USAGE_AT_TIMES;
}

static inline void run_add_note(const struct run_info *run, const char *note)
{
	if (run->measuring_notes->count < MAX_REMEMBERED_NOTICES &&
	    !names_have(run->measuring_notes, note))
		names_add(run->measuring_notes, note);
}

/* NULL if the run has no label with that key. */
static inline const struct label *run_label(const struct run_info *run, const char *key)
{
	return FIND(run->labels, run->n_labels, strcmp(it->key, key) == 0);
}

/* One output of the run. */
struct output_config {
	const struct format *format;
	const struct run_info *run;
	const struct options *options; /* the subcommand's, for a format of its own */
	struct selection selection;
	struct energy_columns energies; /* if it gives totals for people, or applies factors */
	struct factors factors;
	enum grouping by;
	bool by_was_chosen;
	struct terminal terminal; /* kept up to date */
	bool quiet;
	bool is_written_once;    /* for FORMAT_METRICS: only end() is to add text */
	struct names keys;       /* under --append: those of the log that is continued */
	bool has_crlf;           /* and whether its lines end that way */
	bool tells_ending;       /* a log's last row is to have the command's status */
	bool may_end_now;        /* so that row may be among the next sample's */
	const struct user *user; /* whose the files are; may be NULL */
	int status;              /* of a format that has said what went wrong */
	bool totals_only;        /* what begin() and sample() make is not shown */

	/* May be NULL. Takes the start of a long document, and clears it. */
	void (*send_part)(const struct output_config *config, struct text *out);
};

enum format_kind {
	FORMAT_TEXT,      /* for people, as the samples come */
	FORMAT_LOG,       /* rows that add up */
	FORMAT_RECORDING, /* all of the run */
	FORMAT_METRICS,   /* each text replaces the last */
	FORMAT_DOCUMENT,  /* there is one text, from end() */
};

enum delivery {
	DELIVER_STREAM,  /* each piece of text follows the last */
	DELIVER_REPLACE, /* each replaces the whole file, atomically */
	DELIVER_AT_END,  /* there is one, from end() */
};

/* All operations are optional. Those that make text add it to `out`. */
struct format {
	const char *name, *extension, *help;
	enum format_kind kind;
	enum records_syntax syntax; /* of a log */
	enum grouping default_by;
	bool needs_info;
	bool has_own_columns; /* its selection starts empty, whatever its kind */
	size_t state_size;    /* `state` starts as that many zero bytes */

	/*
	 * Changes config->selection, made for its kind, before the counters behind it are opened.
	 * It may also make further counters wanted.
	 */
	void (*select)(struct output_config *config);

	/* For --append: a log's keys, from its first line. Returns false if it is no such log. */
	bool (*parse_keys)(const char *line, struct names *keys);

	void (*open)(void *state, const struct output_config *config);

	/* At the start of each file: so again after SIGHUP, and not for one that is continued. */
	void (*begin)(void *state, struct text *out);
	void (*sample)(void *state, const struct interval *interval, const struct totals *so_far,
		       struct text *out);
	void (*end)(void *state, const struct totals *totals, struct text *out);
	void (*close)(void *state);

	/* A subcommand's one result is either a document or its own data: see app/reports.h. */
	const struct medium *medium;
	void (*report)(struct text *out, const void *subject);
};

/* An `open` for a state whose first member is its config. */
static inline void format_keep_config(void *state, const struct output_config *config)
{
	*(const struct output_config **)state = config;
}

static inline enum column_preset format_preset(const struct format *format)
{
	return format->kind == FORMAT_TEXT        ? FOR_TABLE
	       : format->kind == FORMAT_RECORDING ? FOR_RECORD
						  : FOR_LOG;
}

/* A row as an object of its cells by key. What does not apply to the row is left out. */
void json_write_row(struct json_writer *json, const char *key, const struct rows *rows, int row);

/* For people, while the data goes to files: a live line on a terminal, and then the totals. */
extern const struct format status_format;
