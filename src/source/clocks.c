/*
 * The sources that read a clock. Two of them stand first and last in the order of reading, and so
 * say when the counters were read.
 */
#include "source/source.h"

extern const struct source_ops sweep_start_source, sweep_end_source;

static enum availability probe(struct source *source, struct counter *counter)
{
	bool is_served = source->ops == &sweep_start_source
				 ? counter_is(counter, "sweep_start") || counter_is(counter, "date")
				 : counter_is(counter, "sweep_end");

	counter->scope = SCOPE_SYSTEM;
	counter->scale = 1e-6;
	return is_served ? AVAILABLE : UNAVAILABLE;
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

const struct source_ops sweep_start_source = { "clock", .probe = probe, .read = read_clocks };
const struct source_ops sweep_end_source = { "stopwatch", .probe = probe, .read = read_clocks };

/*
 * The rate against which residency is measured. Processors that count residency run the time stamp
 * counter at one rate on all CPUs, so reading it here saves waking any of them.
 */
static enum availability probe_tsc(struct source *source, struct counter *counter)
{
	bool is_served = counter_is(counter, "reference_tsc") && !source->context->root->sysroot;

	counter->scope = SCOPE_SYSTEM;
	return is_served && clock_tsc(&(uint64_t){ 0 }) ? AVAILABLE : UNAVAILABLE;
}

/* An interrupt between reading the counter and the clock would skew the rate: try again. */
static bool read_tsc(struct source *source, struct raw *snapshot)
{
	struct raw *raw = &snapshot[source->counters[0]->slot];
	int64_t before_ns;
	int tries = 3;

	do {
		before_ns = clock_raw_ns();
		raw->valid = clock_tsc(&raw->value);
		raw->at_ns = clock_raw_ns();
	} while (raw->at_ns - before_ns > 10 * NS_PER_US && --tries);
	return true;
}

const struct source_ops tsc_source = { .name = "RDTSC", .probe = probe_tsc, .read = read_tsc };
