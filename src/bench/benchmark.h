/* A trial of commands: its options, what they stand for, and how each run went. NAN is missing. */
#pragma once

#include "app/session.h"
#include "trial/report.h"

#include <regex.h>

#define NO_SEED UINT64_MAX
#define HYPERFINE_MATCHED "bench matches hyperfine 1.15"

enum hook { SETUP, PREPARE, CONCLUDE, CLEANUP, N_HOOKS };
enum export { EXPORT_JSON, EXPORT_CSV, EXPORT_MARKDOWN, EXPORT_ASCIIDOC, EXPORT_ORG, N_EXPORTS };

extern const char *const hook_options[N_HOOKS];

struct bench_options {
	struct trial_options trial; /* its operands are the commands */
	uint64_t seed;              /* or NO_SEED */

	/* These are 0 unless they are given. */
	uint64_t runs, min_runs, max_runs, warmup;
	double precision; /* a share */
	int64_t max_time_ns, settle_ns;

	struct names hooks[N_HOOKS];
	struct names names, command_names; /* by pwrstat's rules, and by hyperfine's */
	struct names scans, lists;         /* the values of each -P and each -L in turn */
	const char *step;

	const char *work, *rate;
	const char *shell, *input, *output;
	const char *exports[N_EXPORTS];
	double units_per_s; /* of time in exported tables; 0 if not given */
	bool no_shell, ignore_failure, baseline;
};

/*
 * Adds the words of a command line, with quotes and backslashes as in sh. Nothing is expanded.
 * Returns false if a quote is left open.
 */
bool shell_words_split(struct names *words, const char *line);

/* A command line made ready to run. */
struct invocation {
	char *line;        /* as it is shown, without its secrets */
	struct names argv; /* its last is NULL; it has none if the line is blank */
};

/* A command under one combination of the parameters, with its hooks. */
struct variant {
	struct invocation command, hooks[N_HOOKS];
	struct names values; /* of the parameters, without their secrets */
	char *export_name;   /* the one that was given, or else the command */
	char *full_name;     /* that, with the parameters that it does not show */
	char *name; /* for reports: where the command is always the same, the parameters alone */

	/* Sums over its runs so far. */
	struct run_tally {
		size_t n_runs, n_failed, n_unended, n_throttled;
		unsigned throttle; /* enum throttle */
		double user_s, system_s;
	} tally;
};

/* A daemon that one run starts for all is another matter. */
static inline bool tally_leaves_work(const struct run_tally *tally)
{
	return tally->n_unended > 1 && 2 * tally->n_unended > tally->n_runs;
}

struct variants {
	struct names parameters;
	struct variant *items;
	size_t count;
};

/* Returns 0, or -1 with what is wrong in the options. Start zeroed, and free them either way. */
int variants_make(struct variants *list, const struct bench_options *options, struct reason *why);
void variants_free(struct variants *list);

/* For --work and --rate: an extended regular expression, in which \d also stands for a digit. */
struct work_pattern {
	const char *text; /* NULL unless it has been compiled */
	regex_t exact, anywhere;
};

int work_compile(struct work_pattern *compiled, const char *pattern, struct reason *why);
void work_free(struct work_pattern *compiled);

/*
 * The last line that matches counts. The number is its first group, or else the first number in
 * what matched. Returns 0, or -1 with what is wrong.
 */
int work_find(const struct work_pattern *pattern, const char *output, double *number,
	      struct reason *why);

enum { MAX_VARIANTS = 1000, MAX_RUNS = 100000 };
enum { LEAST_DEFAULT_ROUNDS = 10, MOST_DEFAULT_ROUNDS = 500 };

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
	struct trial_report report;
	const struct bench_options *options;
	struct session session;
	struct variants variants;
	struct work_pattern work;
	struct trial trial;       /* it has a candidate for each variant */
	struct measure *measures; /* by figure */
	size_t n_measures;
	struct bench_run *runs; /* in the order in which they ran */
	size_t n_runs;
	uint64_t n_rounds, seed;       /* as planned */
	struct conditions idle;        /* over no time without a baseline */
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

/* bench's formats, and hyperfine's by enum export. Their subject is a benchmark, once reported. */
extern const struct format *const bench_formats[];
extern const struct format export_formats[N_EXPORTS];

void bench_report_make(struct benchmark *benchmark);

/* The members of a document that compare needs in order to judge it. */
json_t *bench_describe_extent(const struct benchmark *benchmark);

/* Adds a candidate's value of one parameter, under the key parameter_NAME. */
void bench_add_parameter(struct records *rows, const struct trial *trial, size_t candidate,
			 size_t parameter);
