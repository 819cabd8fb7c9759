/* bench's command line. */
#pragma once

#include "trial/publish.h"

#define NOT_GIVEN UINT64_MAX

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

extern const struct bench_options bench_defaults;

/* The first goes before the shared tables, since it takes over two of their letters. */
extern const struct option_row bench_letter_rows[], bench_option_rows[];
