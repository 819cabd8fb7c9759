/* The numbers and phrases that a concluded trial's reports share. */
#pragma once

#include "base/text.h"
#include "trial/trial.h"

/* The same for every candidate: enough to give the smallest mean four digits. */
int words_decimals(const struct trial *trial, size_t index);

/* In quotes, and cut if it is long. */
void words_add_name(struct text *out, const char *name);

/* "in 'build', ", or nothing for whole runs. */
void words_add_place(struct text *out, const char *lead, const struct trial *trial);

void words_add_ratio(struct text *out, const struct comparison *comparison);
void words_add_interval(struct text *out, const struct comparison *comparison);

/* " (Pkg_J ratio 1.50, 95% interval 1.41 to 1.59)", or as much of that as is known. */
void words_add_evidence(struct text *out, const struct trial *trial, size_t figure,
			const struct comparison *comparison);

/* Adds "uses 12% less energy", and returns the word that would follow, such as "than". */
const char *words_add_difference(struct text *out, const struct trial *trial, size_t figure,
				 size_t candidate, size_t reference);

const char *words_why_unjudged(const struct trial *trial, size_t figure, size_t candidate,
			       size_t reference);

/* Against the first candidate. */
void words_add_verdict(struct text *out, const struct trial *trial, size_t figure,
		       size_t candidate);

struct phrasing {
	const char *key; /* or NULL for any figure of the unit */
	enum column_unit unit;
	const char *verb, *more, *less, *times, *noun;
};

const struct phrasing *words_phrasing(const struct figure *figure);

/* One sentence, on the headline figure of the trial in which that differs most. */
void words_add_bottom_line(struct text *out, const struct trial *trials, size_t n_trials);

/* Lines that name a sweep's fastest setting, its most frugal one, and the front between them. */
void words_add_sweep(struct names *lines, const struct trial *trial);
