/* The limit on every CPU's time to wake, and the processes that may have asked for it. */
#pragma once

#include "machine/latency.h"

struct holder {
	int pid;
	char name[16];
};

struct latency {
	struct latency_limit limit;
	struct holder *holders; /* looked for only under a limit; never pwrstat itself */
	size_t n_holders;
};

void latency_load(struct latency *latency, const struct root *root);
void latency_free(struct latency *latency);
