/* The course of a benchmark: the baseline, the rounds that warm up, and those that are measured. */
#pragma once

#include "bench/run_sampler.h"

#include <regex.h>

/*
 * Adds runs to the benchmark. `work` is NULL unless a number is to be found in their output, and
 * `shown_fd` is where that goes if it is shown. Says what went wrong, and returns the exit status.
 */
int rounds_run(struct benchmark *benchmark, struct run_sampler *run_sampler, const regex_t *work,
	       int shown_fd);
