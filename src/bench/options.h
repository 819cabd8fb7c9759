/* bench's command line. */
#pragma once

#include "app/options.h"

#define NOT_GIVEN UINT64_MAX

struct bench_options {
	struct options shared;       /* its operands are the commands */
	uint64_t runs, warmup, seed; /* or NOT_GIVEN */
	struct names prepare, names;
	int64_t settle_ns;
	bool no_shell, ignore_failure, baseline;
};

extern const struct bench_options bench_defaults;
extern const struct option_row bench_option_rows[];
