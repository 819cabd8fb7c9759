/* What the charts of any page are drawn with. */
#pragma once

#include "format/format.h"
#include "format/timeline.h"

extern const struct format markdown_format, html_format;
#define RUN_REPORT_FORMATS &markdown_format, &html_format

struct axis {
	double low, high, step;
};

/* At least that range, in about that many steps of 1, 2 or 5 times a power of ten. */
struct axis axis_around(double low, double high, int n_steps);

/* How far along it the value lies, from 0 to 100. */
double axis_percent(const struct axis *axis, double value);

/* Adds its lines and numbers to a plot. */
void axis_draw(struct text *out, const struct axis *axis, bool is_upright);

/* As a page spells it: "" for a plain number. */
const char *page_unit(enum column_unit unit);

/* Before a page's charts of one run. `epoch_s` is the date at which its time is 0. */
void page_begin_run(struct text *out, const struct stretches *stretches, double epoch_s);

/* The most lines that can be told apart, and the width of a name beside the plot. */
enum { MAX_CURVES = 8, PLOT_LABEL_WIDTH = 12 };

struct series {
	size_t track; /* its series in the timeline */
	struct phrase name;
	const char *key, *help; /* may be NULL */
	const char *label;      /* beside the plot; NULL for the start of its name */
	int number;             /* which stands for that in a map of percentages */
	enum {
		SERIES_PLAIN,
		SERIES_STATE,        /* of sleep, in a stack */
		SERIES_LIMIT,        /* of the series before it */
		SERIES_COMMON_LIMIT, /* of all before it */
	} kind;
};

struct plot {
	const char *id, *title;
	enum column_unit unit;
	const struct timeline *timeline;
	const struct stretches *stretches; /* may be NULL */
	enum { PLOT_LINES, PLOT_STACK, PLOT_MAP } kind;
	const char *remainder; /* what the room above a stack stands for */
	bool hatches_gaps;     /* those of the first series, or in a map of the timeline's last */
	bool needs_nonzero;    /* it is left out if all its values are 0 */
	struct series *series;
	size_t n_series;
};

/* Adds a <figure> unless there is nothing to draw. Lines without a value are dropped. */
void page_plot(struct text *out, struct plot *plot);
