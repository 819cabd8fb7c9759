/*
 * What all charts are drawn with. The outer <svg> of a plot is measured in percent, so that it
 * takes any width without distorting its text. report.js reads the values from the data-chart
 * attribute.
 */
#pragma once

#include "report/charts.h"
#include "report/page.h"

/* Opens the <figure> and its data, up to where the items of the list of series go. */
void plot_begin_data(struct text *out, const char *id, const struct timeline *timeline,
		     const struct column *column);

/* Adds ,"key":[...] with one number for each slot. */
void plot_add_numbers(struct text *out, const char *key, const struct timeline *timeline,
		      size_t series, double (*number)(const struct point *point), int decimals);

/* Ends the data, and opens the caption. */
void plot_begin_caption(struct text *out, const char *title, const struct column *column);

/* Ends the caption, and opens the plot, with its phases and its axis of time. */
void plot_begin(struct text *out, const struct charts *charts, int height_px);

/* A label beside the plot, at a share of its height from the top. */
void plot_add_label(struct text *out, const char *class, double share, const char *text);

/* Hatches the series' gaps, unless the timeline is NULL, and closes the plot and the figure. */
void plot_end(struct text *out, const struct charts *charts, const struct timeline *timeline,
	      size_t series);

/* For plot_add_numbers(). */
double plot_low(const struct point *point);
double plot_high(const struct point *point);

/* As the page spells it: "" for a plain number. */
const char *plot_unit(const struct column *column);
