/* How well the mean of one run's samples is known, given that each resembles the one before. */
#pragma once

#include "format/timeline.h"
#include "trial/statistics.h"

/* The capacity of a timeline that is to be estimated from. */
enum { SERIES_BATCHES = 64 };

/* The freedom is 0 if the samples are too few, or too much alike, to say. */
struct estimate series_estimate(const struct timeline *timeline, size_t series);
