#include "bench/options.h"

const struct bench_options bench_defaults = { .runs = NOT_GIVEN,
					      .warmup = NOT_GIVEN,
					      .seed = NOT_GIVEN };

#define AT(field) offsetof(struct bench_options, field)

// clang-format off
const struct option_row bench_option_rows[] = {
	{ "runs", 'r', "N", take_positive, AT(runs), "measure each command N times", SINCE_0_1 },
	{ "warmup", 'w', "N", take_number, AT(warmup), "first run each N times unmeasured", SINCE_0_1 },
	{ "prepare", 'p', "CMD", take_another_or_empty, AT(prepare),
	  "run CMD before each run; once for all commands, or once for each", SINCE_0_1 },
	{ "name", 0, "NAME", take_another, AT(names),
	  "what to call a command; once for all, or once for each", SINCE_0_1 },
	{ "no-shell", 'N', NULL, take_flag, AT(no_shell), "run the commands without sh", SINCE_0_1 },
	{ "ignore-failure", 0, NULL, take_flag, AT(ignore_failure), "go on when a command fails",
	  SINCE_0_1 },
	{ "seed", 0, "N", take_number, AT(seed), "repeat the same shuffled order", SINCE_0_1 },
	{ "settle", 0, "T", take_duration, AT(settle_ns), "wait this long before each run", SINCE_0_1 },
	{ "baseline", 0, NULL, take_flag, AT(baseline),
	  "measure idle power first, and also give the energy above it", SINCE_0_1 },
	{ 0 }
};
// clang-format on
