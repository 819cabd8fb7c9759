/* Runs go in rounds: each command once, in a new order each time. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { LEAST_DEFAULT_ROUNDS = 10, MOST_DEFAULT_ROUNDS = 500 };

/* Fills `order` with 0 to count - 1, shuffled. `*seed` moves on; equal seeds give equal orders. */
void schedule_shuffle(size_t *order, size_t count, uint64_t *seed);

/* Enough to give each command about three seconds, from how long the first round took. */
uint64_t schedule_default_rounds(int64_t round_ns, size_t n_commands);
