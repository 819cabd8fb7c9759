/*
 * Candidates, the figures that were measured of each, and what follows from them, as plain data.
 * A candidate is a command of bench's or a file of compare's. NAN is missing.
 */
#pragma once

#include "column/column.h"
#include "trial/statistics.h"

#define NO_FIGURE SIZE_MAX

/* Something that is known of each run. The first is its time. */
struct figure {
	char name[MAX_COLUMN_NAME], key[MAX_COLUMN_NAME];
	enum column_unit unit;
	int decimals;       /* in logs */
	int shown_decimals; /* set by trial_conclude(): four digits of the smallest mean */
	int rank; /* of energy and power: from 1, for what covers most of the machine; else 0 */
	bool more_is_better;
	bool is_guessed; /* its key is not pwrstat's, so its unit is from that key's ending */
	bool is_above_idle;
	bool is_of_command; /* and not of the machine; it is known only for a whole run */
	bool is_asked_for;  /* so even the short report has it */

	/* The standard error of idle watts that were subtracted, which more runs do not lessen. */
	double idle_error_w;
};

enum { TIME_FIGURE };

#define IS_NAMED(figure, word) \
	(!strcasecmp(word, (figure)->key) || !strcasecmp(word, (figure)->name))

/* One figure of one candidate. */
struct result {
	double *values; /* one for each run */
	size_t n_values;
	size_t n_samples; /* of a single run's log, which then has a course */
	struct course course;
	const char *flaw; /* why it must not be judged, or NULL */

	/* Set by trial_conclude(). */
	struct spread spread;
	struct estimate estimate;
	struct comparison comparison; /* against the first candidate's */
	bool holds_among_all;         /* it stays significant, allowing for how many are compared */
};

#define FLAW_FAILED_RUNS "some runs failed"

struct candidate {
	char *name;              /* fit for one line */
	const char *command;     /* borrowed, or NULL */
	struct names parameters; /* its values of the trial's; borrowed */
	struct result *results;  /* by figure */
	bool is_one_run;         /* of a plain pwrstat, and not of a benchmark */
	bool is_on_front;        /* no other is both faster and more frugal */
};

struct trial {
	const char *name; /* of the phase or command that it is about, borrowed; NULL for runs */
	struct figure *figures;
	size_t n_figures;
	struct candidate *candidates;
	size_t n_candidates;
	struct names parameters; /* their names, in a sweep; borrowed */
	double drift;            /* see struct estimate; 0 if the runs were interleaved */
	size_t index;            /* among those that are read together */
	bool is_phase;

	/* Set by trial_conclude(). Those of energy and power may be NO_FIGURE. */
	size_t n_comparisons;
	bool rests_on_samples; /* some candidate is one run, known sample by sample */
	size_t energy, power;  /* the best that every candidate has */
	size_t speed;          /* work each second, or else time */
	size_t headline;       /* what the bottom line is about */
};

/* What a key or a column's name stands for. */
struct figure figure_named(const char *word);
struct figure figure_of(const struct column_def *def, const char *name, const char *key);

/* Whether a run's value is the sum of its samples', as for joules, and not their mean. */
bool figure_is_amount(const struct figure *figure);

/* A trial starts zeroed. Its figures come first, from the time on; then candidates; then values. */
void trial_free(struct trial *trial);
struct candidate *trial_add_candidate(struct trial *trial, const char *name, const char *command);
void trial_add_value(struct trial *trial, size_t candidate, size_t figure, double value);
void trial_add_flaw(struct trial *trial, size_t candidate, const char *flaw); /* to each figure */

/* Fills in the results, as often as one likes. It is one of `n_trials` that are read together. */
void trial_conclude(struct trial *trial, size_t n_trials);

/* By key or name, in any letter case; NO_FIGURE if there is none. */
size_t trial_find(const struct trial *trial, const char *word);

static inline struct result *trial_result(const struct trial *trial, size_t candidate,
					  size_t figure)
{
	return &trial->candidates[candidate].results[figure];
}

/* Those that give a number that many digits, within the limits. */
int decimals_for(double magnitude, int digits, int least, int most);

/* The rest need a concluded trial. */
static inline double trial_mean(const struct trial *trial, size_t candidate, size_t figure)
{
	return trial_result(trial, candidate, figure)->spread.mean;
}

/* That of any candidate, or NULL. */
const char *trial_flaw(const struct trial *trial, size_t figure);

size_t trial_count_measured(const struct trial *trial, size_t figure);

/* The candidate with the best mean, other than `except`; n_candidates if none has a mean. */
size_t trial_best(const struct trial *trial, size_t figure, size_t except);

/* Whether there are parameters, and both a speed and an energy to weigh against each other. */
bool trial_is_sweep(const struct trial *trial);

/* Whether the short report gives verdicts on the figure. */
bool trial_is_main(const struct trial *trial, size_t figure);
