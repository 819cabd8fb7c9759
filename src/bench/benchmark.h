/* A trial of commands, with how it was planned and what went on in each run. NAN is missing. */
#pragma once

#include "bench/settings.h"

enum { MAX_RUNS = 100000 };

enum figure_origin {
	FROM_CLOCK,
	FROM_COLUMN,
	FROM_POWER,      /* the column's watts times the run's time */
	FROM_IDLE_POWER, /* the figure before it, less the column's idle watts times that time */
	FROM_WORK,
	FROM_WORK_PER_S,
	FROM_WORK_PER_J,
};

/* Where a figure's values come from. */
struct measure {
	enum figure_origin origin;
	const struct column *column;
	struct spread idle_w;
};

/* What else went on during a span of time. */
struct conditions {
	double seconds;
	double user_s, system_s; /* used by the command */
	double other_cpu_s;      /* used by processes that pwrstat did not start */
	double battery_j;        /* what the battery had left at the end */
	unsigned throttle;       /* enum throttle */
};

struct bench_run {
	size_t setting, round; /* both count from 0 */
	int status;
	struct conditions conditions;
};

struct benchmark {
	const struct bench_options *options;
	struct settings_list settings;
	struct trial trial;       /* it has a candidate for each setting */
	struct measure *measures; /* by figure */
	size_t n_measures;
	struct bench_run *runs; /* in the order in which they ran */
	size_t n_runs;
	uint64_t n_rounds, n_warmups, seed; /* as planned */
	struct conditions idle;             /* over no time without a baseline */
	size_t n_overlong;     /* runs whose end pwrstat missed, because it was stopped */
	bool energy_has_noise; /* which the processor adds on purpose */
	json_t *info;          /* what `pwrstat info --json` says; NULL unless it is needed */
};

/* Figures come before the settings' candidates, and those before runs. */
void benchmark_init(struct benchmark *benchmark, const struct bench_options *options);
void benchmark_free(struct benchmark *benchmark);

/* Energy may bring a second figure: what it is above idle power. */
void benchmark_add_column(struct benchmark *benchmark, const struct column *column,
			  bool is_asked_for);

/* For a column of watts that has no energy beside it. */
void benchmark_add_energy_of(struct benchmark *benchmark, const struct column *power,
			     const char *key);

/* Adds the figures of work, if they are asked for, and then the candidates. */
void benchmark_add_candidates(struct benchmark *benchmark);

/* `values` has what each measure's column gave, and is overwritten. `found` is from the output. */
void benchmark_add_run(struct benchmark *benchmark, struct bench_run run, double *values,
		       double found);

/* The figure of energy that work is divided by, or NO_FIGURE. */
size_t benchmark_best_energy(const struct benchmark *benchmark);

bool benchmark_is_complete(const struct benchmark *benchmark);

/* Whether a run's record has a key of that name by itself, so that no column or label may. */
bool benchmark_owns_key(const struct benchmark *benchmark, const char *key);
