/* Follows every context switch, fork and exit on every CPU, and on request every wake-up. */
#pragma once

#include "who/processes.h"
#include "who/watch.h"

struct tracer;

/* Returns NULL if nothing can be traced. Either way the limits say what is missing. */
struct tracer *tracer_open(struct meter *meter, const struct who_config *config,
			   struct processes *processes, struct who_limits *limits);
void tracer_close(struct tracer *tracer);

int tracer_fd(const struct tracer *tracer);
void tracer_drain(struct tracer *tracer);
void tracer_name_functions(struct tracer *tracer);

/*
 * Charges all CPUs up to now, and follows those that came or went in the meter's interval. That is
 * NULL for what came before the first. Returns the time of the cut on the monotonic clock.
 */
int64_t tracer_cut(struct tracer *tracer, const struct interval *interval);
