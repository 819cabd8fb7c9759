/* Runs go in rounds: each command once, in a new order each time. */
#pragma once

#include "trial/trial.h"

enum { LEAST_DEFAULT_ROUNDS = 10, MOST_DEFAULT_ROUNDS = 500 };

/* Fills `order` with 0 to count - 1, shuffled. `*seed` moves on; equal seeds give equal orders. */
void schedule_shuffle(size_t *order, size_t count, uint64_t *seed);

/* Enough to give each command about three seconds, from how long the first round took. */
uint64_t schedule_default_rounds(int64_t round_ns, size_t n_commands, uint64_t least);

/* The widest of a concluded trial's main intervals, either way, as a share of its ratio or mean. */
double schedule_precision(const struct trial *trial);

/*
 * How many rounds to have run before looking again, after `n_rounds`; the same once it is precise
 * enough. That depends on the widths alone, never on which way the differences go.
 */
uint64_t schedule_rounds_for(const struct trial *trial, double precision, uint64_t n_rounds);
