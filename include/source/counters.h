/* The built-in counters. Their names are stored in recordings, and so never change. */
#pragma once

#include "source/catalogue.h"

struct counter_type {
	const char *name, *what;
	enum counter_kind kind;
	unsigned traits;
	double max_per_s;
	bool has_variants;
};

extern const struct counter_type counter_types[];
extern const size_t n_counter_types;
