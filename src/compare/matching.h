/* Lines the files' parts up as trials: one for whole runs, and one for each phase or command. */
#pragma once

#include "compare/saved.h"
#include "trial/report.h"

/* It starts zeroed, but for the first two members. */
struct matching {
	struct saved *files;
	size_t n_files;

	struct trial *trials; /* concluded */
	size_t n_trials;

	/* {"name", "values"} for each setting that differs; a file that does not say has null. */
	json_t *differences;
};

/* Returns 0, or -1 if there is nothing to compare. Free the matching either way, with its files. */
int matching_make(struct matching *matching, struct reason *why);
void matching_free(struct matching *matching);

/* compare's formats, and their subject. */
extern const struct format *const compare_formats[];

struct trial_report compare_report_make(const struct matching *matching,
					const struct trial_options *options);
