/* An output format turns intervals into text. It does no I/O, and knows no column by name. */
#pragma once

#include "base/reason.h"
#include "document/document.h"
#include "sample/totals.h"
#include "text/records.h"

/* What all outputs of a run, live or replayed, are told about it. */
struct run_info {
	const struct machine *machine;
	struct columns *columns; /* and through them the catalogue */
	const struct column_request *column_request;
	const struct label *labels;
	size_t n_labels;
	bool has_phases, is_replay;
	int64_t period_ns;    /* 0 if samples are not taken by the clock */
	char *const *argv;    /* pwrstat's own command line */
	char *const *command; /* NULL unless one is measured */
	json_t *info;         /* what `pwrstat info --json` says; NULL unless a format needs it */
	struct notices *notices;

	/* What `pwrstat who` adds to a recording: to its header, and a line before this interval.
	 */
	json_t *who, *who_line;
};

/* NULL if the run has no label with that key. */
static inline const struct label *run_label(const struct run_info *run, const char *key)
{
	for (size_t i = 0; i < run->n_labels; i++)
		if (strcmp(run->labels[i].key, key) == 0)
			return &run->labels[i];
	return NULL;
}

/* One output of the run. */
struct output_config {
	const struct format *format;
	const struct run_info *run;
	struct selection selection;
	enum grouping by;
	bool by_was_chosen;
	struct terminal terminal; /* kept up to date */
	bool quiet;
	bool is_written_once; /* under DELIVER_REPLACE: only end() is to add text */
	struct names keys;    /* under --append: those of the log that is continued */
	bool has_crlf;        /* and whether its lines end that way */
	const void *settings; /* for a format that has some of its own */
	bool totals_only;     /* what begin() and sample() make is not shown */

	/* May be NULL. Takes the start of a long document, and clears it. */
	void (*send_part)(const struct output_config *config, struct text *out);
};

enum delivery {
	DELIVER_STREAM,  /* each piece of text follows the last */
	DELIVER_REPLACE, /* each replaces the whole file, atomically */
	DELIVER_AT_END,  /* there is one, from end() */
};

/* All operations are optional. Those that make text add it to `out`. */
struct format {
	const char *name, *extension, *help;
	enum column_preset preset;
	enum grouping default_by;
	enum delivery delivery;
	bool needs_info;
	bool has_own_columns; /* its selection starts empty, whatever the preset */
	size_t state_size;    /* `state` starts as that many zero bytes */

	/*
	 * Changes config->selection, made for the preset, before the counters behind it are opened.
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

/* A row as an object of its cells by key. What does not apply to the row is left out. */
void json_write_row(struct json_writer *json, const char *key, const struct rows *rows, int row);

/* For people, while the data goes to files: a live line on a terminal, and then the totals. */
extern const struct format status_format;
