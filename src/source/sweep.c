/* When the counters were read. These two sources stand first and last in the order of reading. */
#include "os/clock.h"
#include "source/source.h"

static enum offer offer_if(bool is_own, struct counter *counter)
{
	if (!is_own)
		return OFFER_NONE;
	counter->scope = SCOPE_SYSTEM;
	counter->scale = 1e-6;
	return OFFER_READY;
}

static enum offer offer_start(struct source *source, struct counter *counter)
{
	(void)source;
	return offer_if(counter_is(counter, "sweep_start") || counter_is(counter, "date"), counter);
}

static enum offer offer_end(struct source *source, struct counter *counter)
{
	(void)source;
	return offer_if(counter_is(counter, "sweep_end"), counter);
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
					       .offer = offer_start,
					       .read = read_clocks };
const struct source_ops sweep_end_source = { .name = "stopwatch",
					     .offer = offer_end,
					     .read = read_clocks };
