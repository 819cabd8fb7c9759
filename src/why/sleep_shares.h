/* Where the time went: awake, and in each depth of sleep. */
#pragma once

#include "why/evidence/evidence.h"

/* Awake first, then the states from the lightest. Empty if nothing was measured. */
struct sleep_shares {
	struct sleep_share {
		char state[WORD_BYTES];
		double pct;
	} items[2 * MAX_IDLE_STATES];
	size_t count;
};

/* The states that Linux asked for, as a mean over the CPUs. */
struct sleep_shares sleep_shares_of_cpus(const struct evidence *evidence);

/* What the hardware did: the cores' mean, and one package's. */
struct sleep_shares sleep_shares_of_cores(const struct evidence *evidence);
struct sleep_shares sleep_shares_of_package(const struct evidence *evidence, int package);
