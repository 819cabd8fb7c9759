/* Concluded trials and what surrounds them, in the formats that bench and compare share. */
#pragma once

#include "format/format.h"
#include "text/table.h"
#include "trial/gate.h"

#include <jansson.h>

struct trial_report {
	const char *title; /* of a page */
	const char *kind;  /* what a candidate is: "Command" or "File" */
	const struct trial *trials;
	size_t n_trials;

	struct names facts;       /* lines that go before the tables */
	struct table differences; /* between the candidates' machines; it may have no rows */
	struct names notes;       /* lines that go after the tables */
	struct names warnings;
	struct gate_finding *findings;
	size_t n_findings;
	const struct label *labels;
	size_t n_labels;

	bool is_verbose;

	/* For the writers of the subcommand that made the report. */
	const void *source;
	void (*add_charts)(struct text *out, const void *source); /* to a page; may be NULL */
};

/* A format's report(), whose subject is a struct trial_report. */
typedef void trial_writer(struct text *out, const void *subject, struct terminal terminal);

#define TRIAL_WRITER(name)                               \
	void name(struct text *out, const void *subject, \
		  struct terminal terminal __attribute__((unused)))

extern const struct format trial_text_format, trial_markdown_format, trial_html_format;

/* A terminal gets the warnings, on standard error, between these two halves of the text. */
trial_writer trial_write_text_body, trial_write_text_end;

/* A new object with the version, labels, warnings, gates and bottom line. */
json_t *trial_describe_report(const struct trial_report *report);

/* Sets the object's "results" and "comparisons", and the "front" of a sweep. */
void trial_describe(json_t *object, const struct trial *trial);

json_t *trial_describe_parameters(const struct trial *trial, const struct candidate *candidate);

/* Its verdict against the first candidate, as a string to free. */
char *trial_verdict(const struct trial *trial, size_t candidate, size_t figure);

/* What the reader must know about the energy figures, or that there are none. */
const char *trial_energy_note(const struct trial *trial);

void trial_report_free(struct trial_report *report);
