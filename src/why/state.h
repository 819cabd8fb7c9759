/* The state of the machine in a few figures, each NAN if it was not measured. */
#pragma once

#include "why/evidence/evidence.h"

struct sleep_depth {
	char reached[WORD_BYTES],
		offered[WORD_BYTES]; /* states' names or "none"; empty if unknown */
};

struct machine_state {
	double watts, mhz, temp_c; /* the clock is that of the loaded CPUs, if there are any */
	double battery_left_s;     /* at the present draw */
	struct sleep_depth cpus, packages;
};

struct machine_state state_of(const struct evidence *evidence);
