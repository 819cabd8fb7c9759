/* Series of values over time, in bounded memory: a long run is thinned, and keeps its extremes. */
#pragma once

#include "column/rows.h"

/* One series in one slot. It holds a value only if `weight` is not 0. */
struct point {
	double low, high;
	double sum, weight;
	int64_t gap_from_ns, gap_to_ns; /* around all the time that has no value; 0 if none */
};

struct timeline {
	size_t n_series, n_slots, capacity;
	struct point *points; /* slot by slot */
	int64_t *edges_ns;    /* slot N runs from edge N to the next */
	uint64_t samples_per_slot, samples_in_last;
	int64_t sample_start_ns;
};

/* The capacity, in slots, is even. */
void timeline_init(struct timeline *timeline, size_t n_series, size_t capacity);
void timeline_free(struct timeline *timeline);

/* All slots at once, each that long but for the last, to be filled in any order. */
void timeline_init_even(struct timeline *timeline, size_t n_series, int64_t length_ns,
			int64_t slot_ns);
void timeline_put(struct timeline *timeline, size_t slot, size_t series, double value,
		  double weight);

/* Begins a sample. When there is no room for it, the slots are merged in pairs. */
void timeline_advance(struct timeline *timeline, const struct interval *interval);

/* Gives a series a value in that sample. In means it counts as its time multiplied by `share`. */
void timeline_add(struct timeline *timeline, size_t series, struct cell cell, double share);

static inline struct point *timeline_point(const struct timeline *timeline, size_t slot,
					   size_t series)
{
	return &timeline->points[slot * timeline->n_series + series];
}

static inline bool timeline_is_thinned(const struct timeline *timeline)
{
	return timeline->samples_per_slot > 1;
}

/* How far into the timeline an instant lies, from 0 to 1. */
double timeline_share(const struct timeline *timeline, int64_t at_ns);

/* NAN if it has no value. */
double point_mean(const struct point *point);

/* All of a series' slots as one. */
struct point timeline_whole(const struct timeline *timeline, size_t series);

/* When each phase ran. Where they are too many, neighbouring short ones are pooled. */
enum { MAX_STRETCHES = 512 };
#define POOLED_STRETCHES "(several phases)"

struct stretch {
	int64_t from_ns, to_ns;
	char phase[MAX_PHASE_BYTES + 1];
};

struct stretches {
	struct stretch items[MAX_STRETCHES];
	size_t count;
};

void stretches_add(struct stretches *stretches, const struct interval *interval);
