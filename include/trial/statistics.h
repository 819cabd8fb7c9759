/* Means, spreads and ratios of samples. NAN stands for a value that is missing, in and out. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define RISK 0.05

struct spread {
	size_t count; /* of the values that were there */
	double mean, stddev, median, min, max;
	size_t n_outliers;
};

struct spread spread_of(const double *values, size_t count);

/* How a figure went in one run, in shares of its mean: short ones, as there may be millions. */
enum { N_SLICES = 8, COURSE_UNIT = 4000 };

struct course {
	int16_t slices[N_SLICES]; /* how far each equal part of the time lay above the mean */
	int16_t unknown;          /* the share of the time that had no value */
};

/* How well a mean is known. */
struct estimate {
	double mean;
	double variance; /* of the mean */
	double freedom;
	double shared_error; /* a standard error that moves other estimates along with this one */
	double drift;        /* the share by which another sitting may differ for no reason */
	size_t n_samples;    /* if it is the mean of one run, which then has a course; else 0 */
	struct course course;
};

/* `step` is the least change that the values could have shown. */
struct estimate estimate_of(const struct spread *spread, double step);

/* How far the interval of the mean reaches either way; NAN unless there are two values. */
double estimate_margin(struct estimate estimate, double risk);

struct comparison {
	double ratio;     /* missing unless the reference is above 0, and the other not below */
	double low, high; /* missing unless the reference is clearly above 0; never negative */
	bool is_judged;   /* each side has two values or more */
	bool is_significant;
};

/*
 * Fieller's interval for a ratio of means, with Welch's degrees of freedom for unequal variances.
 * It is widened for the drift and the courses.
 * `risk` is 0.05 for a 95% interval. The difference is significant if the interval leaves out 1.
 */
struct comparison compare(struct estimate other, struct estimate reference, double risk);

/* The value that Student's t exceeds, one way or the other, with the probability `risk`. */
double student_t_critical(double freedom, double risk);
