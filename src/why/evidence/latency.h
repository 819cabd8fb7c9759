/* The limit on every CPU's time to wake, and the processes that may have asked for it. */
#pragma once

#include "machine/settings.h"

#define LATENCY_DEVICE "/dev/cpu_dma_latency"

struct holder {
	int pid;
	char name[16];
};

struct latency {
	int64_t limit_us;       /* may be UNLIMITED or UNKNOWN */
	struct reason why;      /* if it is unknown */
	struct holder *holders; /* looked for only under a limit; never pwrstat itself */
	size_t n_holders;
};

void latency_load(struct latency *latency, const struct root *root);
void latency_free(struct latency *latency);
