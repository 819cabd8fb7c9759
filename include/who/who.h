/* pwrstat who: which process, service or container uses the power, and who wakes the CPUs. */
#pragma once

#include "app/subcommand.h"

extern const struct subcommand who_subcommand;
