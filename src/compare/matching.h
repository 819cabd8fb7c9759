/* Lines the files' parts up as trials: one for whole runs, and one for each phase or command. */
#pragma once

#include "compare/saved.h"
#include "trial/report.h"

/* It starts zeroed, but for the first four members. */
struct matching {
	struct intake intake;
	double drift;
	struct saved *files;
	size_t n_files;

	const char **names; /* of the trials */
	size_t n_trials;
	struct trial first; /* concluded */

	/* {"name", "values"} for each setting that differs; a file that does not say has null. */
	json_t *differences;
};

/* Returns 0, or -1 if there is nothing to compare. Free the matching either way, with its files. */
int matching_make(struct matching *matching, struct reason *why);
void matching_free(struct matching *matching);

/* Makes and concludes one trial of the matching that `source` is. */
void matching_make_trial(struct trial *trial, const void *source, size_t index);

/* compare's formats, and their subject. */
extern const struct format *const compare_formats[];

struct trial_report compare_report_make(const struct matching *matching);
