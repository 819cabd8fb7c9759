/* The kernel adds a sleep to an idle state's time only when the CPU wakes. */
#pragma once

#include "base/reason.h"
#include "sample/interval.h"

/*
 * Whether the CPU was idle for much longer than all its states together say, so that their times
 * are not to be trusted. False unless the scheduler's idle time and every state are wanted.
 */
bool idle_is_unaccounted(const struct interval *interval, int cpu, double idle_s);

/* The scheduler's idle time, if idle states are wanted and nothing that is read wakes the CPUs. */
const struct counter *idle_time_if_unwoken(const struct catalogue *catalogue);

/* Gives a notice if any CPU's idle time is unaccounted for, and returns whether it did. */
bool idle_explain(const struct interval *interval, const struct counter *idle,
		  struct notices *notices);
