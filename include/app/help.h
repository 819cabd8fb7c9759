/* --help and --list, made from the tables of options, formats and columns. */
#pragma once

#include "app/options.h"

/* Both return the exit status. */
int help_show(enum subcommand subcommand);
int help_list_columns(struct columns *columns);
