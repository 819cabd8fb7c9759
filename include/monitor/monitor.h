/* pwrstat without a subcommand: shows or logs this machine's intervals. */
#pragma once

#include "app/subcommand.h"

extern const struct subcommand monitor_subcommand;
