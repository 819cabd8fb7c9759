/* The command line. One table describes every option, for parsing and for help. */
#pragma once

#include "format/format.h"

enum subcommand { RUN, INFO, WHY, BENCH, REPLAY, N_SUBCOMMANDS };

struct options {
	enum subcommand subcommand;
	char *const *argv;
	struct names operands; /* bench's commands, or replay's file */
	char *const *command;  /* what follows "--", or NULL */
	bool help, version, list, quiet, debug;

	/* What is measured. */
	const char *sysroot;
	const char *cpu_list; /* as typed; NULL for all */
	struct cpuset cpus;
	struct column_request column_request;
	struct names added;
	bool no_perf, no_msr, no_powercap;
	int tjmax_c; /* 0: the processor's own */

	/* When. */
	int64_t period_ns; /* 0 if not given */
	uint64_t count;    /* likewise */
	bool marks;
	const char *marks_path;
	bool samples_on_enter; /* a line of input ends the interval, and "q" the run */
	bool ends_abruptly;    /* without a command, SIGTERM and SIGHUP take no last sample */
	bool bare_statuses; /* a command's fatal signal, or the errno of its exec, is the status */

	/* Where it goes. */
	enum scope by;               /* N_SCOPES if not given */
	const struct format *format; /* NULL if not given */
	const void *format_settings;
	struct names out_paths;
	bool append;
	struct label *labels;
	size_t n_labels;
	const char *user;

	/* info and why */
	bool json, verbose, check, devices;
	struct names ignored_rules;
	uint64_t pid;

	/* bench; a number that was not given is UINT64_MAX */
	uint64_t runs, warmup, seed;
	struct names prepare, names;
	int64_t settle_ns;
	bool no_shell, ignore_failure, baseline;

	/* replay */
	const char *from, *to;
};

struct option_row {
	const char *name;
	char letter;          /* or 0 */
	const char *argument; /* its name in the help; in [] if it is optional; NULL if none */
	unsigned subcommands; /* bits of enum subcommand */

	/* Stores the value at `field`. Returns NULL, or what the value should have been. */
	const char *(*take)(struct options *options, void *field, const char *value);
	size_t field_offset;
	const char *help; /* NULL for another spelling of the row above */
};

extern const struct option_row option_rows[];
extern const size_t n_option_rows;

struct subcommand_row {
	const char *name, *operands, *help;
	int (*main)(struct options *options);
	bool takes_operands, takes_command;
};

extern const struct subcommand_row subcommand_rows[N_SUBCOMMANDS];

/* As if nothing had been given. */
void options_init(struct options *options, char *const *argv);
void options_free(struct options *options);

/* Returns 0, or -1 with a message that quotes what is wrong. */
int options_parse(struct options *options, int argc, char *const *argv, struct reason *why);
