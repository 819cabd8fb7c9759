/* Repeated runs of some commands, and what follows from them, as plain data. NAN is missing. */
#pragma once

#include "base/names.h"
#include "bench/statistics.h"
#include "column/column.h"

/* Something that is known of each run. The first is its time. */
struct figure {
	char name[MAX_COLUMN_NAME], key[MAX_COLUMN_NAME];
	enum column_unit unit;
	const struct column *column; /* NULL for the time, and for energy above idle */

	/* For energy above idle. */
	const struct column *power;
	size_t energy_figure;
	struct spread idle_w;
};

enum { TIME_FIGURE };

/* What else went on during a span of time. */
struct conditions {
	double seconds;
	double other_cpu_s; /* used by processes that pwrstat did not start */
	unsigned throttle;  /* enum throttle */
};

struct trial_run {
	size_t command, round; /* both count from 0 */
	int status;
	struct conditions conditions;
	double *values; /* by figure */
};

struct result {
	struct spread spread;
	struct comparison comparison; /* against the first command's */
	bool holds_among_all;         /* it stays significant, allowing for how many are compared */
};

struct trial_command {
	const char *command;
	char *name; /* fit for one line */
	size_t n_runs, n_failed, n_throttled;
	struct result *results; /* by figure */
};

struct trial {
	struct figure *figures;
	size_t n_figures;
	struct trial_command *commands;
	size_t n_commands;
	struct trial_run *runs; /* in the order in which they ran */
	size_t n_runs;
	uint64_t n_rounds, n_warmups, seed; /* as planned */
	struct conditions idle;             /* over no time without a baseline */
	struct names warnings;
};

/* Figures come before commands, and those before runs. */
void trial_init(struct trial *trial);
void trial_free(struct trial *trial);

/* Energy may bring a second figure: what it is above idle power. */
void trial_add_column(struct trial *trial, const struct column *column, bool with_baseline);
void trial_add_command(struct trial *trial, const char *command, const char *name);

/* Takes over the run's values. Those of the columns must be set; it works out the others. */
void trial_add_run(struct trial *trial, struct trial_run run);

/* Fills in the results. */
void trial_conclude(struct trial *trial);

bool trial_is_complete(const struct trial *trial);

/* Once it is concluded: how many runs have a value, and the first such figure of a unit or NULL. */
size_t trial_count_measured(const struct trial *trial, size_t figure);
const struct figure *trial_find_measured(const struct trial *trial, enum column_unit unit);
