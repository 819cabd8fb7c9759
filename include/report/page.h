/* What any of pwrstat's web pages is made with. A page needs nothing but itself. */
#pragma once

#include "format/timeline.h"

/* Opens the <body>. The page must then have a <main> with a data-run for report.js. */
void page_begin(struct text *out, const char *title);
void page_end(struct text *out);

/* The step, of 1, 2 or 5 times a power of ten, that cuts the span into at most that many. */
double page_round_step(double span, int n_steps);

enum { MAX_CURVES = 8 };

/* One series of a timeline that is not empty. */
struct curve {
	const char *name;
	const struct timeline *timeline;
	size_t series;
};

/* Adds a <figure> with the curves of one figure over each other, each from its own start. */
void page_overlay(struct text *out, const struct column_def *figure, const struct curve *curves,
		  size_t n_curves);
