/*
 * Draws the charts of a page. A value is drawn level across the time that it covers. The outer
 * <svg> of a plot is measured in percent, so that it takes any width without distorting its text.
 * page.js reads the values from the attributes data-chart and data-run.
 */
#include "base/units.h"
#include "report/charts.h"
#include "text/markup.h"

#include <math.h>
#include <stdio.h>
#include <sys/param.h>

enum { MAX_TIME_STEPS = 8, MAX_VALUE_STEPS = 5 };

/* Shares of the plot's width. */
#define NARROWEST_GAP 0.002
#define NARROWEST_NAMED_PHASE 0.015

static double round_step(double span, int n_steps)
{
	double least = span / n_steps, power = pow(10, floor(log10(least)));

	return power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
}

struct axis axis_around(double low, double high, int n_steps)
{
	double step = round_step(high - low, n_steps);

	return (struct axis){ floor(low / step) * step, ceil(high / step) * step, step };
}

double axis_percent(const struct axis *axis, double value)
{
	return 100 * fmin(fmax((value - axis->low) / (axis->high - axis->low), 0), 1);
}

/* A label beside the plot, that many percent from its top. */
static void add_label(struct text *out, double down, const char *label)
{
	text_add_format(out, "<text class=\"scale\" y=\"%.2f%%\" dy=\"4\">%s</text>\n", down,
			label);
}

static void add_tick(struct text *out, double across, const char *label)
{
	text_add_format(out,
			"<line class=\"grid\" x1=\"%.2f%%\" x2=\"%.2f%%\" y2=\"100%%\"/>"
			"<text class=\"time\" x=\"%.2f%%\" y=\"100%%\" dy=\"16\">%s</text>\n",
			across, across, across, label);
}

void axis_draw(struct text *out, const struct axis *axis, bool is_upright)
{
	for (long i = 0; i <= lround((axis->high - axis->low) / axis->step); i++) {
		double value = axis->low + (double)i * axis->step, at = axis_percent(axis, value);
		struct phrase label = phrase("%.6g", fabs(value) < axis->step / 2 ? 0 : value);

		if (!is_upright) {
			add_tick(out, at, label.text);
			continue;
		}
		text_add_format(out,
				"<line class=\"grid\" x2=\"100%%\" y1=\"%.2f%%\" y2=\"%.2f%%\"/>",
				100 - at, 100 - at);
		add_label(out, 100 - at, label.text);
	}
}

static void add_number(struct text *out, double value, int decimals)
{
	if (isfinite(value))
		text_add_trimmed(out, value, decimals);
	else
		text_add(out, "null");
}

static double plot_low(const struct point *point)
{
	return point->weight > 0 ? point->low : NAN;
}

static double plot_high(const struct point *point)
{
	return point->weight > 0 ? point->high : NAN;
}

const char *chart_unit(const struct column *column)
{
	enum column_unit unit = column->def->unit;

	if (unit == UNIT_COUNT || unit == UNIT_RATIO || unit == UNIT_HEX)
		return "";

	return unit == UNIT_CELSIUS ? "°C" : column_style(column)->symbol;
}

/* Opens the <figure> and its data, up to where the items of the list of series go. */
static void plot_begin_data(struct text *out, const char *id, const struct timeline *timeline,
			    const struct column *column)
{
	text_add_format(out, "<figure id=\"%s\" data-chart='{\"unit\":\"%s\",\"decimals\":%d", id,
			chart_unit(column), column_style(column)->table_decimals);
	text_add(out, ",\"edges_s\":");
	for (size_t edge = 0; edge <= timeline->n_slots; edge++) {
		text_add_char(out, edge ? ',' : '[');
		add_number(out, to_seconds(timeline->edges_ns[edge]), 6);
	}
	text_add(out, "],\"series\":[");
}

/* Adds ,"key":[...] with one number for each slot. */
static void plot_add_numbers(struct text *out, const char *key, const struct timeline *timeline,
			     size_t series, double (*number)(const struct point *point),
			     int decimals)
{
	text_add_format(out, ",\"%s\":", key);
	for (size_t slot = 0; slot < timeline->n_slots; slot++) {
		text_add_char(out, slot ? ',' : '[');
		add_number(out, number(timeline_point(timeline, slot, series)), decimals);
	}
	text_add_char(out, ']');
}

/* Ends the data, and opens the caption. */
static void plot_begin_caption(struct text *out, const char *title, const struct column *column)
{
	text_add(out, "]}'>\n<figcaption><h2>");
	markup_add_text(out, title);
	text_add_format(out, " <small>%s</small></h2>\n", chart_unit(column));
}

static void add_span(struct text *out, const char *start, double from, double to)
{
	text_add_format(out, "%s x=\"%.2f%%\" width=\"%.2f%%\"", start, 100 * from,
			100 * (to - from));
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
		return fmax(round_step(span_s, MAX_TIME_STEPS), 1e-3);
	for (size_t i = 0; i < ARRAY_SIZE(steps_s); i++)
		if (span_s <= steps_s[i] * MAX_TIME_STEPS)
			return steps_s[i];
	return 86400 * round_step(span_s / 86400, MAX_TIME_STEPS);
}

static void add_time_axis(struct text *out, const struct timeline *timeline)
{
	int64_t start_ns = timeline->edges_ns[0], end_ns = timeline->edges_ns[timeline->n_slots];
	int64_t step_ns = llround(time_step_s(to_seconds(end_ns - start_ns + 1)) * 1e9);
	int64_t unit_s = step_ns >= 3600 * NS_PER_S ? 3600 : step_ns >= 60 * NS_PER_S ? 60 : 1;
	const char *unit = unit_s == 1 ? "s" : unit_s == 60 ? "min" : "h";

	for (int64_t at_ns = (start_ns + step_ns - 1) / step_ns * step_ns; at_ns <= end_ns;
	     at_ns += step_ns)
		add_tick(out, 100 * timeline_share(timeline, at_ns),
			 phrase("%.12g %s", to_seconds(at_ns) / (double)unit_s, unit).text);
}

/* Ends the caption, and opens the plot, with its phases and its axis of time. */
static void plot_begin(struct text *out, const struct charts *charts, int height_px)
{
	bool phased = charts->stretches.count > 1 || charts->stretches.items[0].phase[0];

	text_add_format(
		out,
		"</figcaption>\n<svg class=\"plot%s\" height=\"%d\" role=\"img\" "
		"tabindex=\"0\" aria-label=\"Chart: the arrow keys go through its values\">\n",
		phased ? " phased" : "", height_px);
	if (phased)
		add_phases(out, charts);
	add_time_axis(out, &charts->timeline);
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

/* Hatches the series' gaps, unless the timeline is NULL, and closes the plot and the figure. */
static void plot_end(struct text *out, const struct charts *charts, const struct timeline *timeline,
		     size_t series)
{
	if (timeline)
		add_gaps(out, timeline, series);
	text_add(out, "<svg viewBox=\"0 0 10000 1\" preserveAspectRatio=\"none\">"
		      "<path class=\"mark\" d=\"M0 0");
	for (size_t i = 1; i < charts->stretches.count; i++)
		text_add_format(out, "M%.0f 0v1",
				1e4 * timeline_share(&charts->timeline,
						     charts->stretches.items[i].from_ns));
	text_add(out, "\"/></svg>\n</svg></figure>\n");
}

/* The size of the paths' own coordinates, and of the plot on the page. */
enum { WIDTH = 10000, HEIGHT = 1000, LINES_PX = 170, STACK_PX = 130, LABEL_PX = 13 };

struct drawing {
	struct text *out;
	const struct timeline *timeline;
	const struct chart *chart;
	struct axis axis;
};

/* A path of steps, as far as it has come. */
struct pen {
	struct text *out;
	bool fills;
	bool is_down;
	int x, y;
};

static int x_of(const struct drawing *drawing, int64_t at_ns)
{
	return (int)lround(WIDTH * timeline_share(drawing->timeline, at_ns));
}

static double depth_of(const struct drawing *drawing, double value)
{
	return 1 - axis_percent(&drawing->axis, value) / 100;
}

static int y_of(const struct drawing *drawing, double value)
{
	return (int)lround(HEIGHT * depth_of(drawing, value));
}

static void pen_lift(struct pen *pen)
{
	if (pen->is_down)
		text_add_format(pen->out, pen->fills ? "H%dV%dz" : "H%d", pen->x, HEIGHT);
	pen->is_down = false;
}

static void pen_step(struct pen *pen, int from_x, int to_x, int y)
{
	if (!pen->is_down && pen->fills)
		text_add_format(pen->out, "M%d %dV%d", from_x, HEIGHT, y);
	else if (!pen->is_down)
		text_add_format(pen->out, "M%d %d", from_x, y);
	else if (y != pen->y)
		text_add_format(pen->out, "H%dV%d", from_x, y);
	*pen = (struct pen){ pen->out, pen->fills, true, to_x, y };
}

/* Draws the value across its slot, but not across the point's gap. */
static void pen_slot(struct pen *pen, const struct drawing *drawing, size_t slot,
		     const struct point *point, double value)
{
	int64_t from_ns = drawing->timeline->edges_ns[slot];
	int64_t to_ns = drawing->timeline->edges_ns[slot + 1];
	int y = y_of(drawing, value);

	if (point->gap_to_ns) {
		if (point->gap_from_ns > from_ns)
			pen_step(pen, x_of(drawing, from_ns), x_of(drawing, point->gap_from_ns), y);
		pen_lift(pen);
		from_ns = point->gap_to_ns;
	}
	if (from_ns < to_ns)
		pen_step(pen, x_of(drawing, from_ns), x_of(drawing, to_ns), y);
}

/* A limit has the colour of what it limits, or is grey if that is every package. */
static int colour_of(const struct chart *chart, size_t index)
{
	enum { GREY = 7 };
	int colour = 0;

	if (chart->series[index].is_limit &&
	    chart->series[index].package != chart->series[index - (index > 0)].package)
		return GREY;
	for (size_t i = 1; i <= index; i++)
		colour += !chart->series[i].is_limit;
	return colour;
}

/* Adds the attributes that give a series its looks. A deeper state is darker. */
static void add_style(struct text *out, const struct chart *chart, size_t index, const char *role)
{
	const struct series *series = &chart->series[index];
	size_t first_state = !column_has(chart->series[0].column, COLUMN_SLEEP_STATE);

	if (!chart->is_stacked)
		text_add_format(out, " class=\"%s c%d%s\"", role, colour_of(chart, index),
				series->is_limit ? " limit" : "");
	else if (index < first_state)
		text_add_format(out, " class=\"%s awake\"", role);
	else
		text_add_format(out, " class=\"%s asleep\" style=\"--depth:%.2f\"", role,
				(double)(index - first_state) /
					(double)MAX(chart->n_series - first_state - 1, 1));
}

static void begin_path(const struct drawing *drawing, size_t index, const char *role)
{
	text_add(drawing->out, "<path");
	add_style(drawing->out, drawing->chart, index, role);
	text_add_format(drawing->out, " data-key=\"%s\" d=\"",
			drawing->chart->series[index].column->key);
}

/* The middle of the slot, or of the longer of its parts beside a gap. */
static int64_t measured_middle_ns(const struct timeline *timeline, size_t slot,
				  const struct point *point)
{
	int64_t from_ns = timeline->edges_ns[slot], to_ns = timeline->edges_ns[slot + 1];

	if (point->gap_to_ns && point->gap_from_ns - from_ns > to_ns - point->gap_to_ns)
		to_ns = point->gap_from_ns;
	else if (point->gap_to_ns)
		from_ns = point->gap_to_ns;
	return from_ns + (to_ns - from_ns) / 2;
}

/* From the lowest to the highest sample of each slot. */
static void draw_range(const struct drawing *drawing, size_t index)
{
	const struct timeline *timeline = drawing->timeline;

	begin_path(drawing, index, "range");
	for (size_t slot = 0; slot < timeline->n_slots; slot++) {
		const struct point *point =
			timeline_point(timeline, slot, drawing->chart->series[index].track);
		int x = x_of(drawing, measured_middle_ns(timeline, slot, point));
		int high = y_of(drawing, point->high), low = y_of(drawing, point->low);

		if (point->weight > 0 && (high != low || point->gap_to_ns))
			text_add_format(drawing->out, "M%d %dV%d", x, high, low);
	}
	text_add(drawing->out, "\"/>\n");
}

/* A layer is filled from the floor, and those under it are painted over it. */
static void draw_series(const struct drawing *drawing, size_t index)
{
	const struct series *series = drawing->chart->series;
	const struct timeline *timeline = drawing->timeline;
	struct pen pen = { drawing->out, .fills = drawing->chart->is_stacked };

	begin_path(drawing, index, pen.fills ? "layer" : "line");
	for (size_t slot = 0; slot < timeline->n_slots; slot++) {
		const struct point *point =
			timeline_point(timeline, slot, series[pen.fills ? 0 : index].track);
		double height = pen.fills ? 0 : point_mean(point);

		for (size_t i = 0; pen.fills && i <= index; i++)
			height += fmax(point_mean(timeline_point(timeline, slot, series[i].track)),
				       0);
		pen_slot(&pen, drawing, slot, point, height);
	}
	pen_lift(&pen);
	text_add(drawing->out, "\"/>\n");
}

static void draw_paths(const struct drawing *drawing)
{
	const struct chart *chart = drawing->chart;
	bool has_ranges = !chart->is_stacked && timeline_is_thinned(drawing->timeline);

	text_add_format(
		drawing->out,
		"<svg class=\"paths%s\" viewBox=\"0 0 %d %d\" preserveAspectRatio=\"none\">\n",
		has_ranges ? " thinned" : "", WIDTH, HEIGHT);
	for (size_t i = chart->n_series; has_ranges && i-- > 0;)
		draw_range(drawing, i);
	for (size_t i = chart->n_series; i-- > 0;)
		draw_series(drawing, i);
	text_add(drawing->out, "</svg>\n");
}

/* It starts at 0, unless it is of temperatures or of values below that. */
static void choose_scale(struct drawing *drawing)
{
	const struct chart *chart = drawing->chart;
	double low = INFINITY, high = -INFINITY;

	for (size_t i = 0; i < chart->n_series; i++) {
		struct point whole = timeline_whole(drawing->timeline, chart->series[i].track);

		low = fmin(low, whole.low);
		high = fmax(high, whole.high);
	}
	low = chart->series->column->def->unit == UNIT_CELSIUS ? low - 5 : fmin(low, 0);
	high += (high - low) / 50;
	if (!(high - low > fmax(1e-6, fabs(low) / 1e6)))
		high = low + fmax(1, fabs(low));
	drawing->axis = axis_around(low, high, MAX_VALUE_STEPS);
}

/* Each line is named where it ends, so that colour is not all that tells them apart. */
static void name_lines(const struct drawing *drawing)
{
	const double room = (double)LABEL_PX / LINES_PX;
	const struct chart *chart = drawing->chart;
	size_t count = chart->n_series;
	struct line_end {
		size_t index;
		double depth;
	} ends[MAX_CURVES];

	for (size_t i = 0; i < count; i++) {
		size_t slot = drawing->timeline->n_slots - 1, track = chart->series[i].track,
		       place = i;

		while (slot && !(timeline_point(drawing->timeline, slot, track)->weight > 0))
			slot--;
		double depth = depth_of(drawing,
					point_mean(timeline_point(drawing->timeline, slot, track)));

		for (; place && ends[place - 1].depth > depth; place--)
			ends[place] = ends[place - 1];
		ends[place] = (struct line_end){ i, depth };
	}
	for (size_t i = 1; i < count; i++)
		ends[i].depth = fmax(ends[i].depth, ends[i - 1].depth + room);
	for (size_t i = count; i-- > 0;) {
		ends[i].depth = fmin(ends[i].depth, i + 1 < count ? ends[i + 1].depth - room : 1);
		text_add_format(drawing->out, "<text x=\"100%%\" dx=\"6\" y=\"%.2f%%\" dy=\"4\"",
				100 * ends[i].depth);
		add_style(drawing->out, chart, ends[i].index, "name");
		text_add_char(drawing->out, '>');
		markup_add_text(drawing->out, chart->series[ends[i].index].name);
		text_add(drawing->out, "</text>\n");
	}
}

static void add_data(const struct drawing *drawing, const struct series *series)
{
	const struct unit_style *style = column_style(series->column);
	const struct timeline *timeline = drawing->timeline;
	bool is_thinned = timeline_is_thinned(timeline);
	int decimals = is_thinned ? style->table_decimals : style->log_decimals;
	struct text *out = drawing->out;

	text_add_format(out, "%s\n{\"key\":\"%s\",\"name\":",
			series == drawing->chart->series ? "" : ",", series->column->key);
	markup_add_json_string(out, series->name);
	plot_add_numbers(out, "mean", timeline, series->track, point_mean, decimals);
	if (is_thinned) {
		plot_add_numbers(out, "low", timeline, series->track, plot_low, decimals);
		plot_add_numbers(out, "high", timeline, series->track, plot_high, decimals);
	}
	text_add_char(out, '}');
}

static void add_legend(const struct drawing *drawing)
{
	const struct chart *chart = drawing->chart;
	struct text *out = drawing->out;

	text_add(out, "<ul class=\"legend\">");
	for (size_t i = 0; i < chart->n_series; i++) {
		const struct series *series = &chart->series[i];
		struct point whole = timeline_whole(drawing->timeline, series->track);

		text_add(out, "<li title=\"");
		markup_add_text(out, series->column->def->help);
		text_add(out, "\"><i");
		add_style(out, chart, i, "key");
		text_add(out, "></i>");
		markup_add_text(out, series->name);
		if (!series->is_limit) {
			text_add(out, " <small>peak ");
			add_number(out, whole.high, column_style(series->column)->table_decimals);
			text_add(out, "</small>");
		}
		text_add(out, "</li>\n");
	}
	if (chart->remainder)
		text_add_format(out, "<li><i class=\"rest\"></i>%s</li>", chart->remainder);
	text_add(out, "</ul>");
}

static void chart_draw(struct text *out, const struct charts *charts, const struct chart *chart)
{
	struct drawing drawing = { out, &charts->timeline, chart, { .high = 100, .step = 25 } };

	plot_begin_data(out, chart->id, &charts->timeline, chart->series->column);
	for (size_t i = 0; i < chart->n_series; i++)
		add_data(&drawing, &chart->series[i]);
	plot_begin_caption(out, chart->title, chart->series->column);
	add_legend(&drawing);
	plot_begin(out, charts, chart->is_stacked ? STACK_PX : LINES_PX);
	if (!chart->is_stacked)
		choose_scale(&drawing);
	axis_draw(out, &drawing.axis, true);
	draw_paths(&drawing);
	if (!chart->is_stacked)
		name_lines(&drawing);
	plot_end(out, charts, chart->has_own_ends ? NULL : &charts->timeline, chart->series->track);
}

/* The heat map has a row for each CPU or host, and a path for each shade, of strokes along the
 * rows. */
enum { HEAT_WIDTH = 1000, N_SHADES = 10, NO_SHADE = -1 };
enum { MOST_ROW_PX = 16, LEAST_ROW_PX = 2, USUAL_PX = 256, ROW_LABEL_PX = 16 };

/* What fits beside a plot. */
enum { NAME_WIDTH = 12 };

struct map {
	const char *id, *title;
	const struct column *column;
	const struct timeline *timeline;
	double top;    /* of the shades */
	bool is_named; /* at the right; otherwise it is numbered at the left */
	struct map_row {
		size_t series;
		struct phrase name;
		int number;
	} * rows;
	size_t count;
};

static void add_map_data(struct text *out, const struct timeline *timeline,
			 const struct map_row *row)
{
	text_add(out, "\n{\"name\":");
	markup_add_json_string(out, row->name.text);
	if (timeline_is_thinned(timeline)) {
		plot_add_numbers(out, "mean", timeline, row->series, point_mean, 0);
		plot_add_numbers(out, "high", timeline, row->series, plot_high, 0);
	} else {
		plot_add_numbers(out, "mean", timeline, row->series, point_mean, 2);
	}
	text_add_char(out, '}');
}

static int shade_of(const struct map *map, double value)
{
	return value >= 0 ? (int)fmin(value * N_SHADES / map->top, N_SHADES - 1) : NO_SHADE;
}

static int edge_x(const struct timeline *timeline, size_t edge)
{
	return (int)lround(HEAT_WIDTH * timeline_share(timeline, timeline->edges_ns[edge]));
}

static void draw_shade(struct text *out, const struct map *map,
		       double (*figure)(const struct point *point), int shade)
{
	const struct timeline *timeline = map->timeline;
	int pen_x = 0, pen_row = 0;

	text_add_format(out, "<path class=\"h%d\" d=\"M0 .5", shade);
	for (int row = 0; row < (int)map->count; row++) {
		for (size_t slot = 0; slot < timeline->n_slots; slot++) {
			size_t first = slot;

			while (slot < timeline->n_slots &&
			       shade_of(map, figure(timeline_point(timeline, slot,
								   map->rows[row].series))) ==
				       shade)
				slot++;
			if (slot == first)
				continue;
			int from_x = edge_x(timeline, first), to_x = edge_x(timeline, slot);

			text_add_format(out, "m%d %dh%d", from_x - pen_x, row - pen_row,
					to_x - from_x);
			pen_x = to_x;
			pen_row = row;
		}
	}
	text_add(out, "\"/>\n");
}

static void draw_map(struct text *out, const struct map *map,
		     double (*figure)(const struct point *point), const char *class)
{
	text_add_format(
		out, "<svg class=\"heat %s\" viewBox=\"0 0 %d %d\" preserveAspectRatio=\"none\">\n",
		class, HEAT_WIDTH, (int)map->count);
	for (int shade = 0; shade < N_SHADES; shade++)
		draw_shade(out, map, figure, shade);
	text_add(out, "</svg>\n");
}

static struct phrase short_name(const char *name)
{
	struct text cut = { 0 };

	text_add_cut(&cut, name, NAME_WIDTH);
	struct phrase words = phrase("%s", text_string(&cut));

	text_free(&cut);
	return words;
}

/* It leaves the plot open. */
static void map_draw(struct text *out, const struct charts *charts, const struct map *map)
{
	const struct timeline *timeline = map->timeline;
	int row_px = MAX(MIN(USUAL_PX / (int)map->count, MOST_ROW_PX), LEAST_ROW_PX), stride = 1;

	plot_begin_data(out, map->id, timeline, map->column);
	for (size_t row = 0; row < map->count; row++) {
		text_add(out, row ? "," : "");
		add_map_data(out, timeline, &map->rows[row]);
	}
	plot_begin_caption(out, map->title, map->column);
	if (timeline_is_thinned(timeline))
		text_add(out, "<label><input type=\"checkbox\"> Show peaks, not means</label>");
	text_add(out, "<p class=\"shades\">0 ");
	for (int shade = 0; shade < N_SHADES; shade++)
		text_add_format(out, "<i class=\"h%d\"></i>", shade);
	text_add_format(out, " %g</p>", map->top);
	plot_begin(out, charts, row_px * (int)map->count);
	text_add(out, "<rect class=\"unmeasured\" width=\"100%\" height=\"100%\"/>\n");
	draw_map(out, map, point_mean, "means");
	if (timeline_is_thinned(timeline))
		draw_map(out, map, plot_high, "peaks");
	while (stride * row_px < ROW_LABEL_PX)
		stride *= 2;
	for (size_t row = 0; row < map->count; row += stride) {
		double down = 100 * ((double)row + 0.5) / (double)map->count;

		if (!map->is_named) {
			add_label(out, down, phrase("%d", map->rows[row].number).text);
			continue;
		}
		text_add_format(out, "<text x=\"100%%\" dx=\"6\" y=\"%.2f%%\" dy=\"4\">", down);
		markup_add_text(out, short_name(map->rows[row].name.text).text);
		text_add(out, "</text>\n");
	}
}

static void heat_draw(struct text *out, const struct charts *charts)
{
	const struct heat *heat = &charts->heat;
	const struct topology *topology = heat->rows.topology;
	struct map map = { "cpu-map", "Busy time of each CPU", NULL, &heat->timeline, 100 };
	bool is_used[MAX_CPUS] = { 0 };

	if (!(timeline_whole(map.timeline, MAX_HEAT_ROWS).weight > 0))
		return;
	for (int cpu = 0; cpu < topology->count[SCOPE_CPU]; cpu++)
		is_used[topology->cpus[cpu].number / heat->cpus_per_row] |=
			topology->units[SCOPE_CPU][cpu].watched;
	for (int series = 0, first = 0; series < MAX_HEAT_ROWS;
	     series++, first += heat->cpus_per_row)
		if (is_used[series])
			PUSH(map.rows, map.count,
			     (struct map_row){ series,
					       heat->cpus_per_row == 1
						       ? phrase("CPU %d", first)
						       : phrase("CPUs %d to %d", first,
								first + heat->cpus_per_row - 1),
					       first });
	map.column = heat->rows.columns.items[0];
	if (map.count) {
		map_draw(out, charts, &map);
		plot_end(out, charts, map.timeline, MAX_HEAT_ROWS);
	}
	free(map.rows);
}

void page_begin_run(struct text *out, const struct stretches *stretches, double epoch_s)
{
	text_add_format(out, "<div hidden data-run='{\"epoch_s\":%.3f,\"phases\":[", epoch_s);
	for (size_t i = 0; i < stretches->count; i++) {
		text_add_format(out, "%s{\"to_s\":%.6f,\"name\":", i ? "," : "",
				to_seconds(stretches->items[i].to_ns));
		markup_add_json_string(out, stretches->items[i].phase);
		text_add_char(out, '}');
	}
	text_add(out, "]}'></div>\n");
}

void charts_draw(struct text *out, const struct charts *charts, double epoch_s)
{
	page_begin_run(out, &charts->stretches, epoch_s);
	for (size_t i = 0; i < charts->count; i++)
		chart_draw(out, charts, &charts->items[i]);
	heat_draw(out, charts);
}

void page_plot(struct text *out, const struct plot *plot)
{
	const struct column_def *figure = plot->figure;
	struct column column = { figure };
	struct charts *charts = ALLOC(struct charts, 1);
	struct series series[MAX_CURVES];
	struct chart chart = { figure->key, figure->name, .has_own_ends = !plot->hatches_gaps,
			       .series = series };
	struct map map = {
		figure->key, figure->name, &column, plot->timeline, 1, .is_named = true
	};

	snprintf(column.key, sizeof(column.key), "%s", figure->key);
	charts->timeline = *plot->timeline;
	if (plot->stretches)
		charts->stretches = *plot->stretches;
	for (size_t i = 0; i < plot->timeline->n_series; i++) {
		struct point whole = timeline_whole(plot->timeline, i);

		PUSH(map.rows, map.count, (struct map_row){ i, phrase("%s", plot->names[i]) });
		map.top = fmax(map.top, ceil(whole.high));
		if (whole.weight > 0 && chart.n_series < MAX_CURVES) {
			series[chart.n_series] = (struct series){ &column, .track = i };
			memccpy(series[chart.n_series++].name, short_name(plot->names[i]).text,
				'\0', MAX_COLUMN_NAME);
		}
	}
	if (map.count > MAX_CURVES) {
		map_draw(out, charts, &map);
		plot_end(out, charts, NULL, 0);
	} else if (chart.n_series) {
		chart_draw(out, charts, &chart);
	}
	free(map.rows);
	free(charts);
}

/* The end of a curve's slot, from its start. */
static int64_t end_of(const struct curve *curve, size_t slot)
{
	return curve->timeline->edges_ns[slot + 1] - curve->timeline->edges_ns[0];
}

/*
 * Curves of several runs share a timeline that has the edges of them all. `slots` says how far each
 * has come. Returns false once all have ended.
 */
static bool add_slot(struct timeline *merged, const struct curve *curves, size_t *slots)
{
	int64_t from_ns = merged->edges_ns[merged->n_slots], to_ns = INT64_MAX;
	struct point *points = &merged->points[merged->n_slots * merged->n_series];

	for (size_t i = 0; i < merged->n_series; i++)
		if (slots[i] < curves[i].timeline->n_slots)
			to_ns = MIN(to_ns, end_of(&curves[i], slots[i]));
	if (to_ns == INT64_MAX)
		return false;
	for (size_t i = 0; i < merged->n_series; i++) {
		if (slots[i] < curves[i].timeline->n_slots) {
			points[i] = *timeline_point(curves[i].timeline, slots[i], curves[i].series);
			slots[i] += end_of(&curves[i], slots[i]) == to_ns;
		}
		points[i].gap_from_ns = points[i].weight > 0 ? 0 : from_ns;
		points[i].gap_to_ns = points[i].weight > 0 ? 0 : to_ns;
	}
	merged->edges_ns[++merged->n_slots] = to_ns;
	return true;
}

void page_overlay(struct text *out, const struct column_def *figure, const struct curve *curves,
		  size_t n_curves)
{
	size_t slots[MAX_CURVES] = { 0 }, n_slots = 0;
	const char *names[MAX_CURVES];
	struct timeline merged;

	for (size_t i = 0; i < n_curves; i++) {
		names[i] = curves[i].name.text;
		n_slots += curves[i].timeline->n_slots;
	}
	timeline_init(&merged, n_curves, 2 * n_slots);
	while (add_slot(&merged, curves, slots))
		continue;
	page_plot(out, &(struct plot){ figure, &merged, names });
	timeline_free(&merged);
}
