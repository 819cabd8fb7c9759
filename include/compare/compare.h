/* pwrstat compare: saved results of any kind, held against the first of them. */
#pragma once

#include "app/subcommand.h"

extern const struct subcommand compare_subcommand;
