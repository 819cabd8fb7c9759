/* The limit that programs and drivers put on every CPU's time to wake (PM QoS). */
#pragma once

#include "machine/settings.h"

#define LATENCY_DEVICE "/dev/cpu_dma_latency"

struct latency_limit {
	int64_t us;         /* may be UNLIMITED or UNKNOWN */
	const char *device; /* through which it was asked for */
	struct reason why;  /* if it is unknown */
};

/* Gives the lowest limit of the devices that the kernel has. Only root may read them. */
void latency_limit_load(struct latency_limit *limit, const struct root *root);
