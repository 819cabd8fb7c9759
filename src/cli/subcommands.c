#include "cli/bench.h"
#include "cli/options.h"
#include "cli/run.h"

const struct subcommand_row subcommand_rows[N_SUBCOMMANDS] = {
	[RUN] = { "", " [-- COMMAND]",
		  "Show power, C-states and frequency: once, at intervals, or while COMMAND runs.",
		  run_main, .takes_command = true },
	[BENCH] = { "bench", " 'COMMAND'...",
		    "Run commands many times, and say how they differ in time, energy and power.",
		    bench_main, .takes_operands = true },
};
