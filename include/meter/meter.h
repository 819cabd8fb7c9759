/*
 * The door to the core: from a machine's counters to intervals.
 *
 *	meter_open, meter_want for each column, meter_start, meter_begin;
 *	then meter_take for each interval, and meter_poll whenever that is due sooner;
 *	meter_close, whatever the others returned.
 *
 * Nothing behind it prints, exits, or changes the process: capabilities, limits and signals are the
 * caller's. A meter is for one thread at a time, and must not be moved in memory.
 */
#pragma once

#include "column/select.h"
#include "sample/sampler.h"

/* A zeroed one is the whole running machine. What it points to must outlive the meter. */
struct meter_config {
	const char *sysroot;       /* a copy of another machine's /sys and /proc */
	const char *cpus, *gpus;   /* lists, as machine/machine.h has them; NULL for all */
	const struct names *added; /* counters of the user's own: see column/addition.h */
	unsigned left_out;         /* enum source_switch */
	int tjmax_c;               /* 0: the processor's own */
	int spare_fds;             /* descriptors to leave free below the limit, besides a few */
	bool skips_variants; /* no idle state will be wanted, so the files need not be searched */
	bool traces;         /* describe in `trace` what is opened */

	/* NULL: what the thread has in effect. */
	const struct privilege *privilege;

	/* The program that reads a device. Without one, each reader is a fork of this process. */
	struct image reader_image;

	/* Optional: is told what a probe waits for, once that has taken a few seconds. */
	void (*say_waiting)(const char *what_for);

	/* How messages name these settings. */
	struct wording wording;
};

/* Where a setting is at fault, the reason starts with its value in quotes. */
enum meter_status {
	METER_OK,
	METER_NO_MEMORY, /* the meter can only be closed */
	METER_NO_MACHINE,
	METER_BAD_SYSROOT,
	METER_BAD_CPUS,
	METER_BAD_GPUS,
	METER_BAD_ADDITION,
	METER_NO_SUCH_COLUMN,
	METER_UNAVAILABLE,
};

struct meter {
	struct root root;
	struct machine machine;
	struct catalogue catalogue;
	struct columns columns;
	struct selection wanted; /* by meter_want(), for rows_init() */
	struct notices notices;  /* for the caller to pass on and clear, as is the trace */
	struct text trace;

	/* Private. */
	struct privilege own_privilege;
	struct source_set source_set;
	struct sampler *sampler;
};

/* Finds out what the machine is. Nothing stays open. */
enum meter_status meter_open(struct meter *meter, const struct meter_config *config,
			     struct reason *why);

/* Before any column is probed: the service's counts will do, though they come in long steps. */
static inline void meter_accept_steps(struct meter *meter)
{
	meter->source_set.left_out &= ~USE_SERVICE;
}

/* A zeroed meter may be closed too. */
void meter_close(struct meter *meter);

/* Asks for a column by its name or key. selection_want() on `catalogue` does so for many. */
enum meter_status meter_want(struct meter *meter, const char *name, struct reason *why);

/* Opens the wanted counters. No more can be wanted after this. */
enum meter_status meter_start(struct meter *meter);

/*
 * Devices are read as seldom as the samples allow, and an idle GPU is left alone so that it can
 * sleep. If a piece of work is measured, they are read between the samples too and no GPU rests.
 * A device that is in no sum then still is not, if the samples have a period.
 */
void meter_set_pace(struct meter *meter, bool measures_work, bool has_period);

/* Whether that process reads a device for this meter. */
bool meter_has_helper(const struct meter *meter, int pid);

/* Begins the first interval, or begins afresh. Returns the time on the monotonic clock. */
int64_t meter_begin(struct meter *meter);

/*
 * Ends the interval and begins the next. The result lasts until the next call, and is NULL if
 * memory ran out. Unless the machine has changed, this does not allocate.
 */
struct interval *meter_take(struct meter *meter);

/*
 * The same for a caller that samples at fixed deadlines, on the monotonic clock, and has several to
 * come. Where that saves sleep, this starts threads that wake the CPUs together at the next ones.
 * No other call starts those.
 */
struct interval *meter_take_due(struct meter *meter, int64_t deadline_ns, int64_t period_ns);

/* Reads the counters without ending the interval, so that none wraps unseen. */
enum meter_status meter_poll(struct meter *meter);

/* A period later; or if that has room for the service's steps, when one has next come. */
static inline int64_t meter_next_due_ns(const struct meter *meter, int64_t from_ns,
					int64_t period_ns)
{
	return sampler_next_due_ns(meter->sampler, from_ns, period_ns);
}

/* When that must next be done, on the monotonic clock, unless meter_take() comes first. */
int64_t meter_poll_due_ns(const struct meter *meter);
