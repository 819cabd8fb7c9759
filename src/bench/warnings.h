#pragma once

#include "bench/benchmark.h"

/* Adds a warning for each reason to doubt the results of a concluded benchmark. */
void warnings_find(struct names *warnings, const struct benchmark *benchmark);
