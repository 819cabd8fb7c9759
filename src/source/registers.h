/* Which MSR holds a counter on this processor, and how to decode it. No I/O. */
#pragma once

#include "machine/identity.h"
#include "source/catalogue.h"

/* Intel SDM volume 4, table 2-2. */
enum { MSR_TEMPERATURE_TARGET = 0x1A2 };

enum encoding {
	ENCODING_PLAIN,
	ENCODING_COUNT32,
	ENCODING_ENERGY,      /* 32 bits, in the energy unit of the unit register */
	ENCODING_RAPL_TIME,   /* 32 bits, in its time unit */
	ENCODING_TEMPERATURE, /* degrees below TjMax */
};

struct register_plan {
	uint32_t address;
	uint32_t unit_address; /* 0 if the scale needs none */
	enum scope scope;
	enum encoding encoding;
	bool never_zero; /* a register that reads 0 is not implemented */
};

/* Returns false, and may give a reason, if no register is known to hold the counter. */
bool register_plan(struct register_plan *plan, const struct counter *counter,
		   const struct identity *identity, struct reason *why);

/* From the counter's counts to base units. `units` is the value of the unit register. */
double register_scale(const struct register_plan *plan, const struct counter *counter,
		      const struct identity *identity, uint64_t units);

/* The same for the events that perf reads from the same registers. */
double register_cycle_scale(const struct counter *counter, const struct identity *identity);
