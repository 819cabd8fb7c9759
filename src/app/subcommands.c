#include "app/options.h"
#include "bench/bench.h"
#include "info/info.h"
#include "monitor/monitor.h"
#include "replay/replay.h"
#include "why/why.h"

const struct subcommand_row subcommand_rows[N_SUBCOMMANDS] = {
	[RUN] = { "", " [-- COMMAND]",
		  "Show power, C-states and frequency: once, at intervals, or while COMMAND runs.",
		  monitor_main, .takes_command = true },
	[INFO] = { "info", "",
		   "Describe the machine, its limits, and each column's source or why it has none.",
		   info_main },
	[WHY] = { "why", " [-- COMMAND]",
		  "Say why the machine does not sleep, is throttled or draws too much.", why_main,
		  .takes_command = true },
	[BENCH] = { "bench", " 'COMMAND'...",
		    "Run commands many times, and say how they differ in time, energy and power.",
		    bench_main, .takes_operands = true },
	[REPLAY] = { "replay", " FILE",
		     "Show a recording, made with -o FILE.pwr, as a live run would; - is standard "
		     "input.",
		     replay_main, .takes_operands = true },
};
