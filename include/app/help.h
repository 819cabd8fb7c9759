/* --help and --list, made from the tables of options, formats and columns. */
#pragma once

#include "app/subcommand.h"

/* Both return the exit status. */
int help_show(const struct subcommand *subcommand, const struct subcommand *const *all,
	      bool in_full);
int help_list_columns(struct columns *columns);
