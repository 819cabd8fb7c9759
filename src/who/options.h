#pragma once

#include "app/options.h"
#include "who/watch.h"

enum { MAX_IDLE_FIGURES = 64 };

struct who_options {
	struct options shared;
	enum who_by by; /* N_WHO_BY if it was not given */
	bool wakeups;
	uint64_t top;
	double idle_w[MAX_IDLE_FIGURES];
	size_t n_idle;
};

extern const struct option_row who_option_rows[];
