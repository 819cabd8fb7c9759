/*
 * The one judge of whether the counters say that a processor is held back, and by what. The bits of
 * the registers are from Intel's SDM, volume 4.
 */
#pragma once

#include "sample/interval.h"

/* A limit trims brief peaks on any busy machine; less of the time than this is no throttling. */
#define LEAST_THROTTLED_SHARE 0.01

/* IA32_THERM_STATUS and IA32_PACKAGE_THERM_STATUS, where each log bit follows its status bit. */
enum { THERM_STATUS_HOT = 1 << 0, THERM_STATUS_PROCHOT = 1 << 2, THERM_STATUS_POWER = 1 << 10 };

/* MSR_CORE_PERF_LIMIT_REASONS as Skylake's client parts have it, with the log bits 16 higher. */
enum {
	LIMITED_BY_PROCHOT = 1 << 0,
	LIMITED_BY_HEAT = 1 << 1 | 1 << 5,
	LIMITED_BY_CURRENT = 7 << 6,
	LIMITED_BY_POWER = 3 << 10,
};

/* What is not known is 0 or NAN. */
struct throttle_signs {
	uint64_t status, reasons;
	double limited_share, ram_limited_share; /* of the time, by each power limit */
	double events;                           /* of overheating */
};

/* These return bits of enum throttle. */
unsigned throttle_decode(const struct throttle_signs *signs);

/* From whichever counters are wanted, in this interval or in any that was merged into it. */
unsigned throttle_of_die(const struct interval *interval, const struct catalogue *catalogue,
			 int die);
unsigned throttle_of_machine(const struct interval *interval, const struct catalogue *catalogue);

/* Makes wanted all of a package's counters that tell of throttling and can be had. */
void throttle_want(struct catalogue *catalogue);

/* One cause in an interval. */
struct throttled {
	bool is_found;
	struct cpuset packages; /* their ids */

	/* Of the worst package, where the hardware counts the time; else 0. */
	double seconds, share_pct;
	bool is_partial; /* some of that count was lost */
};

/* `cause` is one bit. */
void throttle_find(struct throttled *found, enum throttle cause, const struct interval *interval,
		   const struct catalogue *catalogue);
