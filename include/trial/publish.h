/*
 * What bench and compare do alike with their report: the options, the files and the gates.
 * Functions that return int have said what went wrong, and give the exit status.
 */
#pragma once

#include "app/reports.h"
#include "trial/report.h"

enum { MAX_GATES = 32 };

struct trial_options {
	struct options shared;
	struct gate gates[MAX_GATES];
	size_t n_gates;
	bool verbose;
};

/* For a subcommand whose options start with the struct above. */
extern const struct option_row trial_option_rows[];

/* Adds what -f and -o ask for to zeroed reports. The text for people needs no entry. */
int publish_plan(struct reports *reports, const struct trial_options *options);

/* As reports_add(), where "-" is standard output. */
void publish_add(struct reports *reports, const char *path, const struct format *format);

bool publish_has_data_on_stdout(const struct reports *reports);

/* Applies the gates, writes the files, and shows the text. */
int publish(struct reports *reports, const struct trial_options *options,
	    struct trial_report *report);
