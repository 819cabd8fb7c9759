/* The kernel adds a sleep to an idle state's time only when the CPU wakes. */
#pragma once

#include "sample/interval.h"

/*
 * Whether the CPU was idle for much longer than all its states together say, so that their times
 * are not to be trusted. False unless the scheduler's idle time and every state are wanted.
 */
bool idle_is_unaccounted(const struct interval *interval, int cpu, double idle_s);
