/*
 * What happened between two instants, as plain data. The live sampler and a replay both make these,
 * and everything that is shown is worked out from them.
 */
#pragma once

#include "base/units.h"
#include "source/catalogue.h"

#include <math.h>

/* In rising order of trouble: merging keeps the worse. */
enum reading_state {
	READING_ABSENT, /* the unit is offline, is not watched, or has no such counter */
	READING_WHOLE,
	READING_SHORT, /* it is not quite of this time: its rate stands, its amount does not */
	READING_OWED,  /* like the next, but the following interval may bring what is missing */
	READING_LOST,  /* after a merge, it may still hold the part that was measured */
};

/* One counter on one unit. It holds a value only if elapsed_ns is not 0. */
struct reading {
	union {
		double value;  /* in counts: see the counter's scale and kind */
		uint64_t bits; /* for KIND_FLAGS and KIND_LAST */
	};
	int64_t elapsed_ns; /* the time that it covers, by the counter's own clock */
	enum reading_state state;
};

/* 0 stands for a CPU that had not yet been seen, and merging is a bitwise or. */
enum presence { CPU_OFFLINE = 1, CPU_ONLINE = 2, CPU_CAME_OR_WENT = CPU_OFFLINE | CPU_ONLINE };

enum { MAX_PHASE_BYTES = 256 };

struct interval {
	const struct catalogue *catalogue;
	int64_t end_epoch_ns;
	int64_t end_ns;         /* since the run began, time spent suspended included */
	int64_t length_ns;      /* likewise; 0 for an empty interval */
	int64_t slept_ns;       /* the part of it for which the machine was suspended */
	double slept_battery_j; /* an estimate of what that took from the battery; 0 if unknown */
	bool slept_deeply;      /* the CPUs were switched off, as by a suspend to RAM */
	char phase[MAX_PHASE_BYTES + 1]; /* "" before the first mark */
	bool on_demand;                  /* the user asked for this sample by a signal or a key */
	bool is_interim; /* it was taken only to be saved, and its row goes on in the next */
	enum reading_state last_step_as; /* unless 0, that step stands in where steps are too few */
	uint8_t *presence;               /* enum presence, by CPU index */
	uint8_t *throttles; /* by die: enum throttle, as any interval merged into this one had it */
	struct reading *readings;  /* by slot */
	struct steps *steps;       /* see sample/steps.h */
	const struct usage *usage; /* NULL unless it is watched; usage/usage.h merges both */
};

/* Makes an empty one. The catalogue must be laid out. */
void interval_init(struct interval *interval, const struct catalogue *catalogue);
void interval_free(struct interval *interval);
void interval_clear(struct interval *interval, const struct catalogue *catalogue);

/* The size of the one block that starts at `readings`, and holds the other arrays too. */
size_t interval_block_bytes(const struct catalogue *catalogue);

/* Adds a later interval, whose end and phase become those of the sum. */
void interval_merge(struct interval *sum, const struct interval *later,
		    const struct catalogue *catalogue);

/* Whether every running count was measured throughout, wherever its unit was online. */
bool interval_is_complete(const struct interval *interval, const struct catalogue *catalogue);

/* NULL if the counter is NULL or not wanted. */
static inline const struct reading *interval_reading(const struct interval *interval,
						     const struct counter *counter, int unit)
{
	return counter && counter->wanted ? &interval->readings[counter->slot + unit] : NULL;
}

/* In base units, whatever the reading's state. */
static inline double reading_scaled(const struct reading *reading, const struct counter *counter)
{
	return (kind_is_bits(counter->kind) ? (double)reading->bits : reading->value) *
	       counter->scale;
}

static inline double reading_scaled_per_s(const struct reading *reading,
					  const struct counter *counter)
{
	double amount = reading_scaled(reading, counter);

	return counter->kind == KIND_DELTA ? amount / to_seconds(reading->elapsed_ns) : amount;
}

/* Whether it holds much that earlier intervals owed. */
static inline bool reading_is_late(const struct reading *reading, int64_t length_ns)
{
	return reading->elapsed_ns > length_ns + length_ns / 100 + 50 * NS_PER_MS;
}

/* A count's rise, or a level. NAN unless all the time was measured, and for NULL. */
static inline double reading_amount(const struct reading *reading, const struct counter *counter)
{
	return reading && reading->elapsed_ns && reading->state == READING_WHOLE
		       ? reading_scaled(reading, counter)
		       : NAN;
}

/* A count's rise for each second, or a level. NAN unless nearly all the time was measured. */
static inline double reading_rate(const struct reading *reading, const struct counter *counter)
{
	return reading && reading->elapsed_ns && reading->state < READING_OWED
		       ? reading_scaled_per_s(reading, counter)
		       : NAN;
}

/*
 * The kernel adds a sleep to an idle state's time only when the CPU wakes. This says whether the
 * CPU was idle for much longer than all its states together say, so that their times are not to be
 * trusted. It is false unless the scheduler's idle time and every state are wanted.
 */
bool idle_is_unaccounted(const struct interval *interval, int cpu, double idle_s);

/*
 * Where nothing that is read wakes the CPUs, it gives a notice if any one's idle time is
 * unaccounted for. Returns whether there is nothing more to look for in this run.
 */
bool idle_explain(const struct interval *interval, struct notices *notices);
