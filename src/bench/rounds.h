/* The course of a trial: the baseline, the rounds that warm up, and those that are measured. */
#pragma once

#include "bench/child.h"
#include "bench/options.h"
#include "bench/run_sampler.h"

struct entry {
	struct job prepare, command;
};

/*
 * Adds runs to the trial, for one entry of each command. If its number of rounds is 0, that is
 * settled after the first. Says what went wrong, and returns the exit status.
 */
int rounds_run(struct trial *trial, struct run_sampler *run_sampler, const struct entry *entries,
	       const struct bench_options *options);
