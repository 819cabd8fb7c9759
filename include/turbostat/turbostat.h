/* pwrstat --turbostat: takes turbostat's command line, and prints what it prints. */
#pragma once

#include "app/subcommand.h"

extern const struct subcommand turbostat_subcommand;
