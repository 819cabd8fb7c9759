#include "report/plot.h"

#include "base/units.h"
#include "text/markup.h"

#include <math.h>

enum { MAX_TIME_STEPS = 8 };

/* Shares of the plot's width. */
#define NARROWEST_GAP 0.002
#define NARROWEST_NAMED_PHASE 0.015

double plot_low(const struct point *point)
{
	return point->weight > 0 ? point->low : NAN;
}

double plot_high(const struct point *point)
{
	return point->weight > 0 ? point->high : NAN;
}

const char *plot_unit(const struct column *column)
{
	enum column_unit unit = column->def->unit;

	if (unit == UNIT_COUNT || unit == UNIT_RATIO || unit == UNIT_HEX)
		return "";
	return unit == UNIT_CELSIUS ? "°C" : column_style(column)->symbol;
}

void plot_begin_data(struct text *out, const char *id, const struct timeline *timeline,
		     const struct column *column)
{
	text_add_format(out, "<figure id=\"%s\" data-chart='{\"unit\":\"%s\",\"decimals\":%d", id,
			plot_unit(column), column_style(column)->table_decimals);
	text_add(out, ",\"edges_s\":");
	for (size_t edge = 0; edge <= timeline->n_slots; edge++) {
		text_add_char(out, edge ? ',' : '[');
		markup_add_number(out, to_seconds(timeline->edges_ns[edge]), 6);
	}
	text_add(out, "],\"series\":[");
}

void plot_add_numbers(struct text *out, const char *key, const struct timeline *timeline,
		      size_t series, double (*number)(const struct point *point), int decimals)
{
	text_add_format(out, ",\"%s\":", key);
	for (size_t slot = 0; slot < timeline->n_slots; slot++) {
		text_add_char(out, slot ? ',' : '[');
		markup_add_number(out, number(timeline_point(timeline, slot, series)), decimals);
	}
	text_add_char(out, ']');
}

void plot_begin_caption(struct text *out, const char *title, const struct column *column)
{
	text_add(out, "]}'>\n<figcaption><h2>");
	markup_add_text(out, title);
	text_add_format(out, " <small>%s</small></h2>\n", plot_unit(column));
}

static void add_span(struct text *out, const char *start, double from, double to)
{
	text_add_format(out, "%s x=\"%.2f%%\" width=\"%.2f%%\"", start, 100 * from,
			100 * (to - from));
}

static bool has_phases(const struct stretches *stretches)
{
	return stretches->count > 1 || stretches->items[0].phase[0];
}

static void add_phases(struct text *out, const struct charts *charts)
{
	for (size_t i = 0; i < charts->stretches.count; i++) {
		const struct stretch *stretch = &charts->stretches.items[i];
		double from = timeline_share(&charts->timeline, stretch->from_ns);
		double to = timeline_share(&charts->timeline, stretch->to_ns);

		if (i % 2) {
			add_span(out, "<rect class=\"phase\"", from, to);
			text_add(out, " y=\"-20\" height=\"100%\"/>");
		}
		if (to - from < NARROWEST_NAMED_PHASE)
			continue;
		add_span(out, "<svg class=\"phase-name\"", from, to);
		text_add(out, " y=\"-20\" height=\"20\"><text x=\"4\" y=\"14\">");
		markup_add_text(out, stretch->phase[0] ? stretch->phase : "(start)");
		text_add(out, "</text></svg>\n");
	}
}

static double time_step_s(double span_s)
{
	static const double steps_s[] = { 10,   15,   30,   60,    120,   300,   600,  900,
					  1800, 3600, 7200, 10800, 21600, 43200, 86400 };

	if (span_s <= 5 * MAX_TIME_STEPS)
		return fmax(page_round_step(span_s, MAX_TIME_STEPS), 1e-3);
	for (size_t i = 0; i < ARRAY_SIZE(steps_s); i++)
		if (span_s <= steps_s[i] * MAX_TIME_STEPS)
			return steps_s[i];
	return 86400 * page_round_step(span_s / 86400, MAX_TIME_STEPS);
}

static void add_time_axis(struct text *out, const struct timeline *timeline)
{
	int64_t start_ns = timeline->edges_ns[0], end_ns = timeline->edges_ns[timeline->n_slots];
	int64_t step_ns = llround(time_step_s(to_seconds(end_ns - start_ns + 1)) * 1e9);
	int64_t unit_s = step_ns >= 3600 * NS_PER_S ? 3600 : step_ns >= 60 * NS_PER_S ? 60 : 1;

	for (int64_t at_ns = (start_ns + step_ns - 1) / step_ns * step_ns; at_ns <= end_ns;
	     at_ns += step_ns) {
		double percent = 100 * timeline_share(timeline, at_ns);

		text_add_format(out,
				"<line class=\"grid\" x1=\"%.2f%%\" x2=\"%.2f%%\" y2=\"100%%\"/>"
				"<text class=\"time\" x=\"%.2f%%\" y=\"100%%\" dy=\"16\">",
				percent, percent, percent);
		markup_add_number(out, to_seconds(at_ns) / (double)unit_s, 3);
		text_add_format(out, " %s</text>\n",
				unit_s == 1    ? "s"
				: unit_s == 60 ? "min"
					       : "h");
	}
}

void plot_begin(struct text *out, const struct charts *charts, int height_px)
{
	bool phased = has_phases(&charts->stretches);

	text_add_format(
		out,
		"</figcaption>\n<svg class=\"plot%s\" height=\"%d\" role=\"img\" "
		"tabindex=\"0\" aria-label=\"Chart: the arrow keys go through its values\">\n",
		phased ? " phased" : "", height_px);
	if (phased)
		add_phases(out, charts);
	add_time_axis(out, &charts->timeline);
}

void plot_add_label(struct text *out, const char *class, double share, const char *text)
{
	text_add_format(out, "<text class=\"%s\" y=\"%.2f%%\" dy=\"4\">", class, 100 * share);
	markup_add_text(out, text);
	text_add(out, "</text>\n");
}

static void add_gap(struct text *out, double from, double to)
{
	double lacking = fmax(NARROWEST_GAP - (to - from), 0);

	add_span(out, "<rect class=\"gap\"", from - lacking / 2, to + lacking / 2);
	text_add(out, " height=\"100%\"/>\n");
}

static void add_gaps(struct text *out, const struct timeline *timeline, size_t series)
{
	double from = 0, to = -1;

	for (size_t slot = 0; slot < timeline->n_slots; slot++) {
		const struct point *point = timeline_point(timeline, slot, series);
		double next = timeline_share(timeline, point->gap_from_ns);

		if (!point->gap_to_ns)
			continue;
		if (next > to + NARROWEST_GAP) {
			if (to >= 0)
				add_gap(out, from, to);
			from = next;
		}
		to = timeline_share(timeline, point->gap_to_ns);
	}
	if (to >= 0)
		add_gap(out, from, to);
}

void plot_end(struct text *out, const struct charts *charts, const struct timeline *timeline,
	      size_t series)
{
	if (timeline)
		add_gaps(out, timeline, series);
	text_add(out, "<svg viewBox=\"0 0 10000 1\" preserveAspectRatio=\"none\">"
		      "<path class=\"mark\" d=\"M0 0");
	for (size_t i = 1; i < charts->stretches.count; i++)
		text_add_format(out, "M%.0f 0v1",
				1e4 * timeline_share(timeline, charts->stretches.items[i].from_ns));
	text_add(out, "\"/></svg>\n</svg></figure>\n");
}
