/* What a feature tells the program about its subcommand, and the parser of the command line. */
#pragma once

#include "app/options.h"

enum { MAX_OPTION_TABLES = 24, MAX_EXAMPLES = 6 };

struct subcommand {
	const char *name; /* "" for the one that runs when none is named */
	const char *operands, *help;
	const char *examples[MAX_EXAMPLES][2]; /* arguments after the name, and what they do */
	const struct option_row *tables[MAX_OPTION_TABLES]; /* in the order of the help */
	const struct format *const *formats; /* for -f and -o: the default first, and NULL last */
	bool takes_operands, takes_command;

	/*
	 * The name of a program that it imitates. It is chosen when pwrstat is run under that name.
	 * As with getopt_long_only("+"), one dash will do and the first operand starts the command.
	 * It shows its help and version itself.
	 */
	const char *stands_in_for;

	size_t options_size;                 /* of its struct, which starts with a struct options */
	const void *defaults;                /* such a struct, or NULL for zeros */
	void (*free_options)(void *options); /* for what takers of its own allocate; may be NULL */
	int (*main)(void *options);          /* returns the exit status */
};

/* Each feature defines its own, and main.c lists them. */
extern const struct subcommand monitor_subcommand, top_subcommand, info_subcommand, why_subcommand,
	who_subcommand, bench_subcommand, compare_subcommand, replay_subcommand,
	turbostat_subcommand;

#define FOR_EACH_OPTION(row, subcommand)                                                    \
	for (const struct option_row *const *table = (subcommand)->tables; *table; table++) \
		for (const struct option_row *row = *table; row->name; row++)

/* Lists of subcommands end with NULL, and the first is the one without a name. */
const struct subcommand *subcommand_find(const struct subcommand *const *all, char *const *argv);

/* As if nothing had been given. */
struct options *options_new(const struct subcommand *subcommand, char *const *argv);
void options_free(struct options *options, const struct subcommand *subcommand);

/* Returns 0, or the exit status with a message that quotes what is wrong. */
int options_parse(struct options *options, const struct subcommand *subcommand,
		  const struct subcommand *const *all, struct reason *why);

/* The whole program. Returns the exit status. */
int subcommand_run(const struct subcommand *const *all, char *const *argv);
