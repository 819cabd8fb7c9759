/* What bench runs: each command under each combination of the parameters, with its hooks. */
#pragma once

#include "bench/options.h"
#include "bench/sweep.h"

/* A command line made ready to run. */
struct job {
	char *line;
	struct names words;
	char **argv; /* NULL if the line is blank */
};

struct setting {
	struct job command, hooks[N_HOOKS];
	size_t combination;
	char *given_name; /* or NULL */
	char *full_name;  /* that, or the command with the parameters that it does not show */
	char *name; /* for reports: where the command is always the same, the parameters alone */
};

struct settings_list {
	struct sweep sweep;
	struct setting *items;
	size_t count;
};

/* Returns 0, or -1 with what is wrong in the options. The list starts zeroed; free it either way.
 */
int settings_list_make(struct settings_list *list, const struct bench_options *options,
		       struct reason *why);
void settings_list_free(struct settings_list *list);
