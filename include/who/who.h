/* pwrstat who: which process, service or container uses the power, and who wakes the CPUs. */
#pragma once

#include "app/run.h"
#include "app/subcommand.h"

extern const struct subcommand who_subcommand;

/*
 * Shows a recording that has run_info.who as `pwrstat who` showed the run. A `top` of 0 is the
 * run's own. Returns the exit status.
 */
int who_replay(struct producer *producer, struct options *options, uint64_t top);
