/*
 * The rate against which residency is measured. Processors that count residency run the time stamp
 * counter at one rate on all CPUs, so reading it here saves waking any of them.
 */
#include "os/clock.h"
#include "source/source.h"

static enum availability probe(struct source *source, struct counter *counter)
{
	uint64_t ticks;

	counter->scope = SCOPE_SYSTEM;
	if (!counter_is(counter, "reference_tsc") || source->context->root->sysroot)
		return UNAVAILABLE;
	return clock_tsc(&ticks) ? AVAILABLE : UNAVAILABLE;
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

const struct source_ops tsc_source = { .name = "RDTSC", .probe = probe, .read = read_tsc };
