/* A run's report as a format, and what the charts of any page are drawn with. */
#pragma once

#include "format/format.h"
#include "format/timeline.h"

/* A struct format's operations. The state is a pointer. */
void report_select(struct output_config *config);
void report_open(void *state, const struct output_config *config);
void report_sample(void *state, const struct interval *interval, const struct totals *so_far,
		   struct text *out);
void report_end(void *state, const struct totals *totals, struct text *out);
void report_close(void *state);

#define RUN_REPORT_FORMATS                                                                      \
	DOCUMENT_FORMATS(.kind = FORMAT_DOCUMENT, .default_by = BY_SYSTEM,                      \
			 .state_size = sizeof(void *), .needs_info = true,                      \
			 .select = report_select, .open = report_open, .sample = report_sample, \
			 .end = report_end, .close = report_close)

struct axis {
	double low, high, step;
};

/* At least that range, in about that many steps of 1, 2 or 5 times a power of ten. */
struct axis axis_around(double low, double high, int n_steps);

/* How far along it the value lies, from 0 to 100. */
double axis_percent(const struct axis *axis, double value);

/* Adds its lines and numbers to a plot. */
void axis_draw(struct text *out, const struct axis *axis, bool is_upright);

enum { MAX_CURVES = 8 };

/* One series of a timeline that is not empty. */
struct curve {
	struct phrase name;
	const struct timeline *timeline;
	size_t series;
};

/* Before a page's charts of one run. `epoch_s` is the date at which its time is 0. */
void page_begin_run(struct text *out, const struct stretches *stretches, double epoch_s);

struct plot {
	const struct column_def *figure; /* its name, key, help and unit */
	const struct timeline *timeline;
	const char *const *names;          /* of its series */
	const struct stretches *stretches; /* may be NULL */
	bool hatches_gaps;                 /* those of the first series */
};

/* Adds a <figure> with a line for each series or, if they are too many for that, a map. */
void page_plot(struct text *out, const struct plot *plot);

/* Adds a <figure> with the curves of one figure over each other, each from its own start. */
void page_overlay(struct text *out, const struct column_def *figure, const struct curve *curves,
		  size_t n_curves);
