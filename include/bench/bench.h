/* pwrstat bench: repeated runs of commands, and a verdict on how they differ. */
#pragma once

#include "app/subcommand.h"

extern const struct subcommand bench_subcommand;
