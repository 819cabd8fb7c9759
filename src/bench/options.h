/* bench's command line, and the commands, sweeps and patterns that it stands for. */
#pragma once

#include "trial/report.h"

#include <regex.h>

#define NOT_GIVEN UINT64_MAX
#define HYPERFINE_MATCHED "bench matches hyperfine 1.15"

enum hook { SETUP, PREPARE, CONCLUDE, CLEANUP, N_HOOKS };
enum export { EXPORT_JSON, EXPORT_CSV, EXPORT_MARKDOWN, EXPORT_ASCIIDOC, EXPORT_ORG, N_EXPORTS };

extern const char *const hook_options[N_HOOKS];

struct bench_options {
	struct trial_options trial;  /* its operands are the commands */
	uint64_t runs, warmup, seed; /* these five may be NOT_GIVEN */
	uint64_t min_runs, max_runs;
	double precision;    /* a share; 0 if not given */
	int64_t max_time_ns; /* likewise */
	int64_t settle_ns;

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

enum { MAX_VARIANTS = 1000 };

/* Parameters and their values. A zeroed one has one combination, of no values. */
struct sweep {
	struct names names;
	struct names *values; /* by parameter */
	size_t n_parameters;
};

/* Both return 0, or -1 with what is wrong. The step is NULL if none was given. */
int sweep_add_scan(struct sweep *sweep, const char *name, const char *min, const char *max,
		   const char *step, struct reason *why);
int sweep_add_list(struct sweep *sweep, const char *name, const char *list, struct reason *why);
void sweep_free(struct sweep *sweep);

/* Any number above MAX_VARIANTS stands for too many. */
size_t sweep_count(const struct sweep *sweep);

/* The first parameter changes fastest, as in hyperfine. */
const char *sweep_value(const struct sweep *sweep, size_t combination, size_t parameter);

/* Returns a copy to free, with values in place of {NAME}. They are not searched in their turn. */
char *sweep_substitute(const struct sweep *sweep, size_t combination, const char *pattern);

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
	size_t combination;
	char *given_name; /* or NULL */
	char *full_name;  /* that, or the command with the parameters that it does not show */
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
	struct sweep sweep, shown; /* the second has the values without their secrets */
	struct variant *items;
	size_t count;
};

/* Returns 0, or -1 with what is wrong in the options. Start zeroed, and free them either way. */
int variants_make(struct variants *list, const struct bench_options *options, struct reason *why);
void variants_free(struct variants *list);

/* For --work and --rate: an extended regular expression, in which \d also stands for a digit. */
struct work_pattern {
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
