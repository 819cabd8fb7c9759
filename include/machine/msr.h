/* Model-specific registers, through the kernel's msr driver. They are only ever read. */
#pragma once

#include "base/reason.h"
#include "os/privilege.h"
#include "os/root.h"

/* By CPU number. Both return a negative errno on failure; -EIO means "no such register". */
int msr_open(const struct root *root, int cpu);
int msr_read_once(const struct root *root, int cpu, uint32_t address, uint64_t *value);

/* Gives the cause and cure for an error from either. */
void msr_explain(struct reason *why, int error, uint32_t address,
		 const struct privilege *privilege);

/* Bits `high` down to `low`, as the manuals write [high:low]. */
static inline uint64_t msr_field(uint64_t value, int high, int low)
{
	return value >> low & (UINT64_MAX >> (63 - (high - low)));
}
