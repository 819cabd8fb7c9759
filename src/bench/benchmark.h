/* A trial of commands, with how it was planned and what went on in each run. NAN is missing. */
#pragma once

#include "app/session.h"
#include "bench/options.h"

enum { MAX_RUNS = 100000, LEAST_DEFAULT_ROUNDS = 10, MOST_DEFAULT_ROUNDS = 500 };

enum figure_origin {
	FROM_CLOCK,
	FROM_COLUMN,
	FROM_POWER,      /* the column's watts times the run's time */
	FROM_IDLE_POWER, /* the figure before it, less the column's idle watts times that time */
	FROM_WORK,
	FROM_WORK_PER_S,
	FROM_WORK_PER_J,
	FROM_CPU_TIME,
	FROM_INSTRUCTIONS,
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
	double other_cpu_s; /* used by processes that pwrstat did not start */
	double battery_j;   /* what the battery had left at the end */
	unsigned throttle;  /* enum throttle */
};

struct bench_run {
	size_t variant, round; /* both count from 0 */
	int status;
	struct conditions conditions;
};

struct benchmark {
	const struct bench_options *options;
	struct session session;
	struct variants variants;
	struct work_pattern work; /* if has_work */
	bool has_work;
	struct trial trial;       /* it has a candidate for each variant */
	struct measure *measures; /* by figure */
	size_t n_measures;
	struct bench_run *runs; /* in the order in which they ran */
	size_t n_runs;
	uint64_t n_rounds, n_warmups, seed; /* as planned */
	struct conditions idle;             /* over no time without a baseline */
	size_t n_overlong;             /* runs whose end pwrstat missed, because it was stopped */
	bool energy_has_noise;         /* which the processor adds on purpose */
	bool has_failed;               /* a failure ended it */
	struct reason no_instructions; /* why there is no such figure */
	struct text covers;            /* empty if there is nothing to say */
	json_t *info; /* what `pwrstat info --json` says; NULL unless it is needed */

	struct rows rows;   /* of the span of time that ended last */
	int64_t own_cpu_ns; /* when the next began */
};

/* Functions that return int have said what went wrong, and give the exit status. */

/* Chooses the figures, makes the counters behind them wanted, and adds the candidates. */
int benchmark_plan(struct benchmark *benchmark);
void benchmark_free(struct benchmark *benchmark);

/* A span of time holds at most one command. */
void benchmark_start_span(struct benchmark *benchmark);
struct conditions benchmark_end_span(struct benchmark *benchmark);

/* The figure's column over the last span, for the whole machine; NAN if it has none. */
double benchmark_value(const struct benchmark *benchmark, size_t figure);

/* Takes the last span as a run. `found` is the number in its output. */
void benchmark_add_run(struct benchmark *benchmark, struct bench_run run, double found);

/* The figure of energy that work is divided by, or NO_FIGURE. */
size_t benchmark_best_energy(const struct benchmark *benchmark);

/* Whether a run's record has a key of that name by itself, so that no column or label may. */
bool benchmark_owns_key(const struct benchmark *benchmark, const char *key);

/* Runs the commands. `shown_fd` is where their output goes if it is shown. */
int rounds_run(struct benchmark *benchmark, int shown_fd);

/* Fills `order` with 0 to count - 1, shuffled. `*seed` moves on; equal seeds give equal orders. */
void schedule_shuffle(size_t *order, size_t count, uint64_t *seed);

/* Enough to give each command about three seconds, from how long the first round took. */
uint64_t schedule_default_rounds(int64_t round_ns, size_t n_commands, uint64_t least);

/* The widest of a concluded trial's main intervals, either way, as a share of its ratio or mean. */
double schedule_precision(const struct trial *trial);

/*
 * How many rounds to have run before looking again, after `n_rounds`; the same once it is precise
 * enough. That depends on the widths alone, never on which way the differences go.
 */
uint64_t schedule_rounds_for(const struct trial *trial, double precision, uint64_t n_rounds);

/* bench's formats, and hyperfine's by enum export. Their subject is a report of a concluded one. */
extern const struct format *const bench_formats[];
extern const struct format export_formats[N_EXPORTS];

struct trial_report bench_report_make(struct benchmark *benchmark);

/* The members of a document that compare needs in order to judge it. */
json_t *bench_describe_extent(const struct benchmark *benchmark);

/* Adds a candidate's value of one parameter, under the key parameter_NAME. */
void bench_add_parameter(struct records *rows, const struct trial *trial, size_t candidate,
			 size_t parameter);
