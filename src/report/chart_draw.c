/* Charts of lines and of stacked layers. A value is drawn level across the time that it covers. */
#include "report/plot.h"
#include "text/markup.h"

#include <math.h>
#include <sys/param.h>

/* The size of the paths' own coordinates, and of the plot on the page. */
enum { WIDTH = 10000, HEIGHT = 1000, LINES_PX = 170, STACK_PX = 130, LABEL_PX = 13 };
enum { MAX_VALUE_STEPS = 5 };

struct drawing {
	struct text *out;
	const struct timeline *timeline;
	const struct chart *chart;
	double bottom, top, step;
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
	return fmin(fmax((drawing->top - value) / (drawing->top - drawing->bottom), 0), 1);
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

static void draw_line(const struct drawing *drawing, size_t index)
{
	struct pen pen = { drawing->out };

	begin_path(drawing, index, "line");
	for (size_t slot = 0; slot < drawing->timeline->n_slots; slot++) {
		const struct point *point = timeline_point(drawing->timeline, slot,
							   drawing->chart->series[index].track);

		pen_slot(&pen, drawing, slot, point, point_mean(point));
	}
	pen_lift(&pen);
	text_add(drawing->out, "\"/>\n");
}

/* A layer is filled from the floor, and those under it are painted over it. */
static void draw_layer(const struct drawing *drawing, size_t index)
{
	const struct series *series = drawing->chart->series;
	struct pen pen = { drawing->out, .fills = true };

	begin_path(drawing, index, "layer");
	for (size_t slot = 0; slot < drawing->timeline->n_slots; slot++) {
		double height = 0;

		for (size_t i = 0; i <= index; i++)
			height += fmax(point_mean(timeline_point(drawing->timeline, slot,
								 series[i].track)),
				       0);
		pen_slot(&pen, drawing, slot,
			 timeline_point(drawing->timeline, slot, series->track), height);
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
		(chart->is_stacked ? draw_layer : draw_line)(drawing, i);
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
	drawing->step = page_round_step(high - low, MAX_VALUE_STEPS);
	drawing->bottom = floor(low / drawing->step) * drawing->step;
	drawing->top = ceil(high / drawing->step) * drawing->step;
}

static void draw_scale(const struct drawing *drawing)
{
	int n_steps = (int)lround((drawing->top - drawing->bottom) / drawing->step);
	struct text label = { 0 };

	for (int i = 0; i <= n_steps; i++) {
		double value = drawing->bottom + i * drawing->step,
		       depth = depth_of(drawing, value);

		text_add_format(drawing->out,
				"<line class=\"grid\" x2=\"100%%\" y1=\"%.2f%%\" y2=\"%.2f%%\"/>",
				100 * depth, 100 * depth);
		text_clear(&label);
		if (fabs(value) < 1e6)
			markup_add_number(&label, value, 7);
		else
			text_add_format(&label, "%.3g", value);
		plot_add_label(drawing->out, "scale", depth, text_string(&label));
	}
	text_free(&label);
}

struct line_end {
	size_t index;
	double depth;
};

static int compare_ends(const void *one, const void *other)
{
	const struct line_end *a = one, *b = other;

	return a->depth != b->depth ? (a->depth > b->depth) - (a->depth < b->depth)
				    : (int)a->index - (int)b->index;
}

static double last_value(const struct timeline *timeline, size_t track)
{
	size_t slot = timeline->n_slots - 1;

	while (slot && !(timeline_point(timeline, slot, track)->weight > 0))
		slot--;
	return point_mean(timeline_point(timeline, slot, track));
}

/* Each line is named where it ends, so that colour is not all that tells them apart. */
static void name_lines(const struct drawing *drawing)
{
	const double room = (double)LABEL_PX / LINES_PX;
	const struct chart *chart = drawing->chart;
	size_t count = chart->n_series;
	struct line_end *ends = ALLOC(struct line_end, count);

	for (size_t i = 0; i < count; i++)
		ends[i] = (struct line_end){
			i, depth_of(drawing, last_value(drawing->timeline, chart->series[i].track))
		};
	qsort(ends, count, sizeof(*ends), compare_ends);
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
	free(ends);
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
			markup_add_number(out, whole.high,
					  column_style(series->column)->table_decimals);
			text_add(out, "</small>");
		}
		text_add(out, "</li>\n");
	}
	if (chart->remainder)
		text_add_format(out, "<li><i class=\"rest\"></i>%s</li>", chart->remainder);
	text_add(out, "</ul>");
}

void chart_draw(struct text *out, const struct charts *charts, const struct chart *chart)
{
	struct drawing drawing = { out, &charts->timeline, chart, .top = 100, .step = 25 };

	plot_begin_data(out, chart->id, &charts->timeline, chart->series->column);
	for (size_t i = 0; i < chart->n_series; i++)
		add_data(&drawing, &chart->series[i]);
	plot_begin_caption(out, chart->title, chart->series->column);
	add_legend(&drawing);
	plot_begin(out, charts, chart->is_stacked ? STACK_PX : LINES_PX);
	if (!chart->is_stacked)
		choose_scale(&drawing);
	draw_scale(&drawing);
	draw_paths(&drawing);
	if (!chart->is_stacked)
		name_lines(&drawing);
	plot_end(out, charts, chart->has_own_ends ? NULL : &charts->timeline, chart->series->track);
}
