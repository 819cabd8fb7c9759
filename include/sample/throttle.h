/* What the counters say holds a processor back. The bits are from Intel's SDM, volume 4. */
#pragma once

#include "sample/interval.h"

enum throttle { THROTTLE_THERMAL = 1 << 0, THROTTLE_POWER = 1 << 1, THROTTLE_PROCHOT = 1 << 2 };

/* IA32_THERM_STATUS and IA32_PACKAGE_THERM_STATUS, where each log bit follows its status bit. */
enum { THERM_STATUS_HOT = 1 << 0, THERM_STATUS_PROCHOT = 1 << 2, THERM_STATUS_POWER = 1 << 10 };

/* MSR_CORE_PERF_LIMIT_REASONS as Skylake's client parts have it, with the log bits 16 higher. */
enum {
	LIMITED_BY_PROCHOT = 1 << 0,
	LIMITED_BY_HEAT = 1 << 1 | 1 << 5,
	LIMITED_BY_CURRENT = 7 << 6,
	LIMITED_BY_POWER = 3 << 10,
};

/* What is not known is 0. */
struct throttle_signs {
	uint64_t status, reasons;
	double limited_share; /* of the time, by the power limit */
	double events;        /* of overheating */
};

/* These return bits of enum throttle. */
unsigned throttle_decode(const struct throttle_signs *signs);

/* From whichever of those counters are wanted. */
unsigned throttle_of_die(const struct interval *interval, const struct catalogue *catalogue,
			 int die);
unsigned throttle_of_machine(const struct interval *interval, const struct catalogue *catalogue);
