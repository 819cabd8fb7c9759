/* Follows every context switch, fork and exit on every CPU, and on request every wake-up. */
#pragma once

#include "usage/processes.h"
#include "usage/watcher.h"

/* What the figures lack, each with its cause. */
struct watcher_limits {
	struct reason tracing; /* short-lived processes, and wake-ups but for an upper bound */
	struct reason causes;  /* the wake-ups that run no process */
};

/* Returns NULL if nothing can be traced. Either way the limits say what is missing. */
struct tracer *tracer_open(struct meter *meter, const struct watcher_config *config,
			   struct processes *processes, struct watcher_limits *limits);
void tracer_close(struct tracer *tracer);

int tracer_fd(const struct tracer *tracer);
void tracer_drain(struct tracer *tracer);
void tracer_name_functions(struct tracer *tracer);

/*
 * Charges all CPUs up to now, and follows those that came or went in the meter's interval. That is
 * NULL for what came before the first. Returns the time of the cut on the monotonic clock.
 */
int64_t tracer_cut(struct tracer *tracer, const struct interval *interval);
