/*
 * Draws the charts of a page. A value is drawn level across the time that it covers. The outer
 * <svg> of a plot is measured in percent, so that it takes any width without distorting its text.
 * page.js reads the values from the attributes data-chart and data-run.
 */
#include "report/page.h"

#include <sys/param.h>

enum { MAX_TIME_STEPS = 8, MAX_VALUE_STEPS = 5 };

/* The size of the paths' own coordinates, and of a plot on the page. */
enum { WIDTH = 10000, HEIGHT = 1000, LINES_PX = 170, STACK_PX = 130, LABEL_PX = 13 };

/* A map has a row for each CPU or host, and a path for each shade, of strokes along the rows. */
enum { MAP_WIDTH = 1000, N_SHADES = 10, NO_SHADE = -1 };
enum { MOST_ROW_PX = 16, LEAST_ROW_PX = 2, USUAL_PX = 256, ROW_LABEL_PX = 16 };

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

const char *page_unit(enum column_unit unit)
{
	if (unit == UNIT_COUNT || unit == UNIT_RATIO || unit == UNIT_HEX)
		return "";
	return unit == UNIT_CELSIUS ? "°C" : unit_styles[unit].symbol;
}

/* A member of JSON that stands in an attribute with single quotes. */
static void add_json_name(struct text *out, const char *name)
{
	struct text escaped FREED_BY(text_free) = { 0 };

	text_add_escaped(&escaped, name);
	markup_add_within(out, "\"name\":\"", text_string(&escaped), "\"");
}

void page_begin_run(struct text *out, const struct stretches *stretches, double epoch_s)
{
	text_add_format(out, "<div hidden data-run='{\"epoch_s\":%.3f,\"phases\":[", epoch_s);
	for (size_t i = 0; i < stretches->count; i++) {
		text_add_format(out, "%s{\"to_s\":%.6f,", i ? "," : "",
				to_seconds(stretches->items[i].to_ns));
		add_json_name(out, stretches->items[i].phase);
		text_add_char(out, '}');
	}
	text_add(out, "]}'></div>\n");
}

struct drawing {
	struct text *out;
	const struct plot *plot;
	const struct timeline *timeline;
	const struct stretches *stretches; /* NULL without phases */
	struct axis axis;                  /* in a map, of its shades */
};

enum point_figure { POINT_MEAN, POINT_LOW, POINT_HIGH };

static double figure_at(const struct drawing *drawing, size_t slot, const struct series *series,
			enum point_figure figure)
{
	const struct point *point = timeline_point(drawing->timeline, slot, series->track);

	if (figure == POINT_MEAN || !(point->weight > 0))
		return point_mean(point);
	return figure == POINT_LOW ? point->low : point->high;
}

/* Adds ,"key":[...] with one number for each slot. */
static void add_numbers(const struct drawing *drawing, const struct series *series,
			enum point_figure figure, int decimals)
{
	static const char *const keys[] = { "mean", "low", "high" };

	text_add_format(drawing->out, ",\"%s\":", keys[figure]);
	for (size_t slot = 0; slot < drawing->timeline->n_slots; slot++) {
		double value = figure_at(drawing, slot, series, figure);

		text_add_char(drawing->out, slot ? ',' : '[');
		if (isfinite(value))
			text_add_trimmed(drawing->out, value, decimals);
		else
			text_add(drawing->out, "null");
	}
	text_add_char(drawing->out, ']');
}

static const char *key_of(const struct drawing *drawing, const struct series *series)
{
	return series->key ? series->key : drawing->plot->id;
}

/* A map has many more numbers, and so gives fewer digits. */
static void add_data(const struct drawing *drawing)
{
	const struct plot *plot = drawing->plot;
	const struct unit_style *style = &unit_styles[plot->unit];
	bool is_map = plot->kind == PLOT_MAP, is_thinned = timeline_is_thinned(plot->timeline);
	int decimals = is_map       ? 2 * !is_thinned
		       : is_thinned ? style->table_decimals
				    : style->log_decimals;
	struct text *out = drawing->out;

	text_add_format(out, "{\"unit\":\"%s\",\"decimals\":%d,\"edges_s\":", page_unit(plot->unit),
			style->table_decimals);
	for (size_t edge = 0; edge <= plot->timeline->n_slots; edge++) {
		text_add_char(out, edge ? ',' : '[');
		text_add_trimmed(out, to_seconds(plot->timeline->edges_ns[edge]), 6);
	}
	for (EACH(series, plot->series, plot->n_series)) {
		text_add(out, series == plot->series ? "],\"series\":[\n{" : "},\n{");
		if (!is_map)
			text_add_format(out, "\"key\":\"%s\",", key_of(drawing, series));
		add_json_name(out, series->name.text);
		add_numbers(drawing, series, POINT_MEAN, decimals);
		if (is_thinned && !is_map)
			add_numbers(drawing, series, POINT_LOW, decimals);
		if (is_thinned)
			add_numbers(drawing, series, POINT_HIGH, decimals);
	}
	text_add(out, "}]}");
}

static void add_span(struct text *out, const char *start, double from, double to)
{
	text_add_format(out, "%s x=\"%.2f%%\" width=\"%.2f%%\"", start, 100 * from,
			100 * (to - from));
}

static void add_phases(const struct drawing *drawing)
{
	struct text *out = drawing->out;

	for (size_t i = 0; i < drawing->stretches->count; i++) {
		const struct stretch *stretch = &drawing->stretches->items[i];
		double from = timeline_share(drawing->timeline, stretch->from_ns);
		double to = timeline_share(drawing->timeline, stretch->to_ns);

		if (i % 2) {
			add_span(out, "<rect class=\"phase\"", from, to);
			text_add(out, " y=\"-20\" height=\"100%\"/>");
		}
		if (to - from < NARROWEST_NAMED_PHASE)
			continue;
		add_span(out, "<svg class=\"phase-name\"", from, to);
		markup_add_within(out, " y=\"-20\" height=\"20\"><text x=\"4\" y=\"14\">",
				  phase_shown(stretch->phase), "</text></svg>\n");
	}
}

static double time_step_s(double span_s)
{
	static const double steps_s[] = { 10,   15,   30,   60,    120,   300,   600,  900,
					  1800, 3600, 7200, 10800, 21600, 43200, 86400 };
	const double *step_s = FIND_ROW(steps_s, span_s <= *it * MAX_TIME_STEPS);

	if (span_s <= 5 * MAX_TIME_STEPS)
		return fmax(round_step(span_s, MAX_TIME_STEPS), 1e-3);
	return step_s ? *step_s : 86400 * round_step(span_s / 86400, MAX_TIME_STEPS);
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
static void begin_plot(const struct drawing *drawing, int height_px)
{
	text_add_format(
		drawing->out,
		"</figcaption>\n<svg class=\"plot%s\" height=\"%d\" role=\"img\" "
		"tabindex=\"0\" aria-label=\"Chart: the arrow keys go through its values\">\n",
		drawing->stretches ? " phased" : "", height_px);
	if (drawing->stretches)
		add_phases(drawing);
	add_time_axis(drawing->out, drawing->timeline);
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

/* A path of steps, as far as it has come. */
struct pen {
	const struct drawing *drawing;
	bool fills, is_down;
	int x, y;
};

static int x_of(const struct drawing *drawing, int64_t at_ns)
{
	return (int)lround((drawing->plot->kind == PLOT_MAP ? MAP_WIDTH : WIDTH) *
			   timeline_share(drawing->timeline, at_ns));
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
		text_add_format(pen->drawing->out, pen->fills ? "H%dV%dz" : "H%d", pen->x, HEIGHT);
	pen->is_down = false;
}

static void pen_step(struct pen *pen, int64_t from_ns, int64_t to_ns, double value)
{
	const struct drawing *drawing = pen->drawing;
	int x = x_of(drawing, from_ns), y = y_of(drawing, value);

	if (from_ns >= to_ns)
		return;
	if (!pen->is_down && pen->fills)
		text_add_format(drawing->out, "M%d %dV%d", x, HEIGHT, y);
	else if (!pen->is_down || y != pen->y)
		text_add_format(drawing->out, pen->is_down ? "H%dV%d" : "M%d %d", x, y);
	*pen = (struct pen){ drawing, pen->fills, true, x_of(drawing, to_ns), y };
}

/* The attributes that give a series its looks. A limit has its line's colour, or else is grey. */
static struct phrase style_of(const struct plot *plot, const struct series *series,
			      const char *role)
{
	enum { GREY = 7 };
	const struct series *first_state = plot->series + (plot->series->kind != SERIES_STATE);
	int colour = 0;

	for (const struct series *at = series; at > plot->series; at--)
		colour += at->kind < SERIES_LIMIT;
	if (plot->kind == PLOT_LINES)
		return phrase(" class=\"%s c%d%s\"", role,
			      series->kind == SERIES_COMMON_LIMIT ? GREY : colour,
			      series->kind >= SERIES_LIMIT ? " limit" : "");
	if (series < first_state)
		return phrase(" class=\"%s awake\"", role);
	return phrase(" class=\"%s asleep\" style=\"--depth:%.2f\"", role,
		      (double)(series - first_state) /
			      (double)MAX(plot->series + plot->n_series - first_state - 1, 1));
}

static void begin_path(const struct drawing *drawing, const struct series *series, const char *role)
{
	text_add_format(drawing->out, "<path%s data-key=\"%s\" d=\"",
			style_of(drawing->plot, series, role).text, key_of(drawing, series));
}

/* From the lowest to the highest sample, amid each slot or the longer of its parts beside a gap. */
static void draw_range(const struct drawing *drawing, const struct series *series)
{
	const struct timeline *timeline = drawing->timeline;

	begin_path(drawing, series, "range");
	for (size_t slot = 0; slot < timeline->n_slots; slot++) {
		const struct point *point = timeline_point(timeline, slot, series->track);
		int64_t from_ns = timeline->edges_ns[slot], to_ns = timeline->edges_ns[slot + 1];
		int high = y_of(drawing, point->high), low = y_of(drawing, point->low);

		if (point->gap_to_ns && point->gap_from_ns - from_ns > to_ns - point->gap_to_ns)
			to_ns = point->gap_from_ns;
		else if (point->gap_to_ns)
			from_ns = point->gap_to_ns;
		if (point->weight > 0 && (high != low || point->gap_to_ns))
			text_add_format(drawing->out, "M%d %dV%d",
					x_of(drawing, from_ns + (to_ns - from_ns) / 2), high, low);
	}
	text_add(drawing->out, "\"/>\n");
}

/* No value is drawn across a gap. A layer is filled from the floor, and lower ones cover it. */
static void draw_series(const struct drawing *drawing, const struct series *series)
{
	const struct timeline *timeline = drawing->timeline;
	struct pen pen = { drawing, .fills = drawing->plot->kind == PLOT_STACK };
	const struct series *lowest = pen.fills ? drawing->plot->series : series;

	begin_path(drawing, series, pen.fills ? "layer" : "line");
	for (size_t slot = 0; slot < timeline->n_slots; slot++) {
		const struct point *point = timeline_point(timeline, slot, lowest->track);
		int64_t from_ns = timeline->edges_ns[slot];
		double height = pen.fills ? 0 : point_mean(point);

		for (const struct series *layer = lowest; pen.fills && layer <= series; layer++)
			height += fmax(figure_at(drawing, slot, layer, POINT_MEAN), 0);
		if (point->gap_to_ns) {
			pen_step(&pen, from_ns, point->gap_from_ns, height);
			pen_lift(&pen);
			from_ns = point->gap_to_ns;
		}
		pen_step(&pen, from_ns, timeline->edges_ns[slot + 1], height);
	}
	pen_lift(&pen);
	text_add(drawing->out, "\"/>\n");
}

/* At the right, that share of the height from the top. */
static void add_name(struct text *out, const struct series *series, double depth, const char *style)
{
	struct text cut FREED_BY(text_free) = { 0 };

	text_add_cut(&cut, series->label ? series->label : series->name.text, PLOT_LABEL_WIDTH);
	text_add_format(out, "<text x=\"100%%\" dx=\"6\" y=\"%.2f%%\" dy=\"4\"%s", 100 * depth,
			style);
	markup_add_within(out, ">", text_string(&cut), "</text>\n");
}

/* Each line is named where it ends, so that colour is not all that tells them apart. */
static void name_lines(const struct drawing *drawing)
{
	const double room = (double)LABEL_PX / LINES_PX;
	const struct plot *plot = drawing->plot;
	size_t count = 0;
	struct line_end {
		const struct series *series;
		double depth;
	} ends[MAX_CURVES];

	for (EACH(series, plot->series, plot->n_series)) {
		size_t slot = drawing->timeline->n_slots - 1, place = count++;

		while (slot && isnan(figure_at(drawing, slot, series, POINT_MEAN)))
			slot--;
		double depth = depth_of(drawing, figure_at(drawing, slot, series, POINT_MEAN));

		for (; place && ends[place - 1].depth > depth; place--)
			ends[place] = ends[place - 1];
		ends[place] = (struct line_end){ series, depth };
	}
	for (size_t i = 1; i < count; i++)
		ends[i].depth = fmax(ends[i].depth, ends[i - 1].depth + room);
	for (size_t i = count; i-- > 0;) {
		ends[i].depth = fmin(ends[i].depth, i + 1 < count ? ends[i + 1].depth - room : 1);
		add_name(drawing->out, ends[i].series, ends[i].depth,
			 style_of(plot, ends[i].series, "name").text);
	}
}

static void add_legend(struct text *out, const struct plot *plot)
{
	text_add(out, "<ul class=\"legend\">");
	for (EACH(series, plot->series, plot->n_series)) {
		markup_add_within(out, "<li title=\"", series->help ? series->help : "", "\"><i");
		text_add(out, style_of(plot, series, "key").text);
		markup_add_within(out, "></i>", series->name.text, "");
		if (series->kind < SERIES_LIMIT) {
			text_add(out, " <small>peak ");
			text_add_trimmed(out, timeline_whole(plot->timeline, series->track).high,
					 unit_styles[plot->unit].table_decimals);
			text_add(out, "</small>");
		}
		text_add(out, "</li>\n");
	}
	if (plot->remainder)
		text_add_format(out, "<li><i class=\"rest\"></i>%s</li>", plot->remainder);
	text_add(out, "</ul>");
}

static void draw_chart(const struct drawing *drawing)
{
	const struct plot *plot = drawing->plot;
	bool has_ranges = plot->kind == PLOT_LINES && timeline_is_thinned(plot->timeline);
	struct text *out = drawing->out;

	add_legend(out, plot);
	begin_plot(drawing, plot->kind == PLOT_STACK ? STACK_PX : LINES_PX);
	axis_draw(out, &drawing->axis, true);
	text_add_format(
		out, "<svg class=\"paths%s\" viewBox=\"0 0 %d %d\" preserveAspectRatio=\"none\">\n",
		has_ranges ? " thinned" : "", WIDTH, HEIGHT);
	for (size_t i = plot->n_series; has_ranges && i-- > 0;)
		draw_range(drawing, &plot->series[i]);
	for (size_t i = plot->n_series; i-- > 0;)
		draw_series(drawing, &plot->series[i]);
	text_add(out, "</svg>\n");
	if (plot->kind == PLOT_LINES)
		name_lines(drawing);
}

static int shade_at(const struct drawing *drawing, size_t slot, int row, enum point_figure figure)
{
	double value = figure_at(drawing, slot, &drawing->plot->series[row], figure);

	return value >= 0 ? (int)fmin(value * N_SHADES / drawing->axis.high, N_SHADES - 1)
			  : NO_SHADE;
}

static void draw_shade(const struct drawing *drawing, enum point_figure figure, int shade)
{
	const struct timeline *timeline = drawing->timeline;
	int pen_x = 0, pen_row = 0;

	text_add_format(drawing->out, "<path class=\"h%d\" d=\"M0 .5", shade);
	for (int row = 0; row < (int)drawing->plot->n_series; row++) {
		for (size_t slot = 0, first = 0; slot < timeline->n_slots; first = ++slot) {
			while (slot < timeline->n_slots &&
			       shade_at(drawing, slot, row, figure) == shade)
				slot++;
			if (slot == first)
				continue;
			int from_x = x_of(drawing, timeline->edges_ns[first]);
			int to_x = x_of(drawing, timeline->edges_ns[slot]);

			text_add_format(drawing->out, "m%d %dh%d", from_x - pen_x, row - pen_row,
					to_x - from_x);
			pen_x = to_x;
			pen_row = row;
		}
	}
	text_add(drawing->out, "\"/>\n");
}

static void draw_map(const struct drawing *drawing)
{
	const struct plot *plot = drawing->plot;
	int n_rows = (int)plot->n_series, stride = 1;
	int row_px = MAX(MIN(USUAL_PX / n_rows, MOST_ROW_PX), LEAST_ROW_PX);
	struct text *out = drawing->out;

	if (timeline_is_thinned(plot->timeline))
		text_add(out, "<label><input type=\"checkbox\"> Show peaks, not means</label>");
	text_add(out, "<p class=\"shades\">0 ");
	for (int shade = 0; shade < N_SHADES; shade++)
		text_add_format(out, "<i class=\"h%d\"></i>", shade);
	text_add_format(out, " %g</p>", drawing->axis.high);
	begin_plot(drawing, row_px * n_rows);
	text_add(out, "<rect class=\"unmeasured\" width=\"100%\" height=\"100%\"/>\n");
	for (int peaks = 0; peaks <= timeline_is_thinned(plot->timeline); peaks++) {
		text_add_format(out,
				"<svg class=\"heat %s\" viewBox=\"0 0 %d %d\" "
				"preserveAspectRatio=\"none\">\n",
				peaks ? "peaks" : "means", MAP_WIDTH, n_rows);
		for (int shade = 0; shade < N_SHADES; shade++)
			draw_shade(drawing, peaks ? POINT_HIGH : POINT_MEAN, shade);
		text_add(out, "</svg>\n");
	}
	while (stride * row_px < ROW_LABEL_PX)
		stride *= 2;
	for (int row = 0; row < n_rows; row += stride)
		if (plot->unit == UNIT_PERCENT)
			add_label(out, 100 * (row + 0.5) / n_rows,
				  phrase("%d", plot->series[row].number).text);
		else
			add_name(out, &plot->series[row], (row + 0.5) / n_rows, "");
}

/* It starts at 0, unless it is of temperatures or of values below that. */
static struct axis choose_scale(const struct plot *plot, double low, double high)
{
	if (plot->kind != PLOT_LINES)
		return (struct axis){ 0, plot->unit == UNIT_PERCENT ? 100 : fmax(ceil(high), 1),
				      25 };
	low = plot->unit == UNIT_CELSIUS ? low - 5 : fmin(low, 0);
	high += (high - low) / 50;
	if (!(high - low > fmax(1e-6, fabs(low) / 1e6)))
		high = low + fmax(1, fabs(low));
	return axis_around(low, high, MAX_VALUE_STEPS);
}

void page_plot(struct text *out, struct plot *plot)
{
	const struct timeline *timeline = plot->timeline;
	const struct stretches *stretches = plot->stretches;
	double low = INFINITY, high = -INFINITY;
	size_t n_kept = 0;

	for (EACH(series, plot->series, plot->n_series)) {
		struct point whole = timeline_whole(timeline, series->track);

		if (whole.weight > 0 || plot->kind == PLOT_MAP)
			plot->series[n_kept++] = *series;
		low = whole.weight > 0 ? fmin(low, whole.low) : low;
		high = whole.weight > 0 ? fmax(high, whole.high) : high;
	}
	plot->n_series = n_kept;
	if (low > high || (plot->needs_nonzero && high <= 0))
		return;
	if (stretches && stretches->count <= 1 && !stretches->items[0].phase[0])
		stretches = NULL;
	struct drawing drawing = { out, plot, timeline, stretches, choose_scale(plot, low, high) };

	text_add_format(out, "<figure id=\"%s\" data-chart='", plot->id);
	add_data(&drawing);
	markup_add_within(out, "'>\n<figcaption><h2>", plot->title, " <small>");
	text_add_format(out, "%s</small></h2>\n", page_unit(plot->unit));
	if (plot->kind == PLOT_MAP)
		draw_map(&drawing);
	else
		draw_chart(&drawing);
	if (plot->hatches_gaps)
		add_gaps(out, timeline,
			 plot->kind == PLOT_MAP ? timeline->n_series - 1 : plot->series->track);
	text_add(out, "<svg viewBox=\"0 0 10000 1\" preserveAspectRatio=\"none\">"
		      "<path class=\"mark\" d=\"M0 0");
	for (size_t i = 1; stretches && i < stretches->count; i++)
		text_add_format(out, "M%.0f 0v1",
				1e4 * timeline_share(timeline, stretches->items[i].from_ns));
	text_add(out, "\"/></svg>\n</svg></figure>\n");
}
