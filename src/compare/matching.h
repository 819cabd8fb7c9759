/* Lines the files' parts up as trials: one for whole runs, and one for each phase or command. */
#pragma once

#include "compare/saved.h"

/* It starts zeroed, but for the first two members. */
struct matching {
	struct saved *files;
	size_t n_files;

	struct trial *trials; /* concluded */
	size_t n_trials;
	json_t *differences;
};

/* Returns 0, or -1 if there is nothing to compare. Free the matching either way, with its files. */
int matching_make(struct matching *matching, struct reason *why);
void matching_free(struct matching *matching);
