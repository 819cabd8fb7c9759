/* When the counters were read. These two sources stand first and last in the order of reading. */
#include "os/clock.h"
#include "source/source.h"

static enum availability probe_if(bool is_own, struct counter *counter)
{
	if (!is_own)
		return UNAVAILABLE;
	counter->scope = SCOPE_SYSTEM;
	counter->scale = 1e-6;
	return AVAILABLE;
}

static enum availability probe_start(struct source *source, struct counter *counter)
{
	(void)source;
	return probe_if(counter_is(counter, "sweep_start") || counter_is(counter, "date"), counter);
}

static enum availability probe_end(struct source *source, struct counter *counter)
{
	(void)source;
	return probe_if(counter_is(counter, "sweep_end"), counter);
}

static bool read_clocks(struct source *source, struct raw *snapshot)
{
	for (size_t i = 0; i < source->n_counters; i++) {
		const struct counter *counter = source->counters[i];
		int64_t now_ns = counter_is(counter, "date") ? clock_epoch_ns() : clock_raw_ns();

		snapshot[counter->slot] =
			(struct raw){ .value = now_ns / NS_PER_US, .valid = true };
	}
	return true;
}

const struct source_ops sweep_start_source = { .name = "clock",
					       .probe = probe_start,
					       .read = read_clocks };
const struct source_ops sweep_end_source = { .name = "stopwatch",
					     .probe = probe_end,
					     .read = read_clocks };
