/*
 * Carries RAPL's energy across hotplug and suspend. A perf event or an open file dies with its CPU,
 * but the register behind it counts on. So that register is looked at now and then, and after a
 * loss it tells how much was missed.
 */
#pragma once

#include "sample/delta.h"
#include "sample/source_set.h"

struct bridge;

struct step_facts {
	struct span span;
	int64_t snapshot_ns; /* when the step's last snapshot began, by clock_raw_ns() */
	bool is_disturbed;   /* CPUs came or went, or counters broke, in this step or just before */
	bool lost_power;
};

/* NULL if no wanted energy has a register that can be read. The others accept that. */
struct bridge *bridge_open(const struct source_set *source_set, const struct catalogue *catalogue);
void bridge_close(struct bridge *bridge);

/* Just before the first snapshot. */
void bridge_begin(struct bridge *bridge);

/* After each step: makes whole the energies that it lost, where that can be done. */
void bridge_mend(struct bridge *bridge, struct interval *step, const struct step_facts *facts);
