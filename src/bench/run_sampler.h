/* What bench measures of a span of time: the benchmark's figures, and what else went on. */
#pragma once

#include "app/session.h"
#include "bench/benchmark.h"

struct run_sampler {
	struct session *session;
	struct rows rows;
	struct conditions used; /* CPU time, when the span began */
};

/*
 * Gives the benchmark its figures, and makes the counters behind them wanted. Says what is wrong,
 * and returns the exit status. Free the sampler either way.
 */
int run_sampler_plan(struct run_sampler *run_sampler, struct session *session,
		     struct benchmark *benchmark);
void run_sampler_free(struct run_sampler *run_sampler);

void run_sampler_start(struct run_sampler *run_sampler);

/* Ends the span, and starts the next. */
struct conditions run_sampler_stop(struct run_sampler *run_sampler);

/* For the whole machine, over the span that ended last. NAN if it is missing, or for NULL. */
double run_sampler_value(const struct run_sampler *run_sampler, const struct column *column);
