/* A trend as columns of blocks, a sample to each. */
#include "top/state.h"

enum { AXIS_WIDTH = 5, LEAST_GRAPH_WIDTH = 24 };

static const struct graph_kind {
	const char *title;
	int decimals;
	double bottom, least_top, step; /* the top is a multiple of the step */
	double warmth;                  /* of the top's colour: a high clock is no alarm */
} kinds[N_TRENDS] = {
	[TREND_BATTERY] = { "Battery", 1, 0, 5, 5, 0.6 },
	[TREND_POWER] = { "Power", 1, 0, 5, 5, 1 },
	[TREND_CLOCK] = { "Clock", 0, 0, 1000, 500, 0.4 },
	[TREND_HEAT] = { "Heat", 0, 20, 100, 10, 1 },
	[TREND_GPUS] = { "GPUs", 1, 0, 10, 10, 0.6 },
	[TREND_BUSY] = { "Busy", 1, 0, 100, 100, 0.6 },
};

struct graph {
	const struct graph_kind *kind;
	int series;
	const char *title, *remark;
	const struct column *column;
	struct number now;
};

/* Heights are in eighths of a line; -1 is none. */
struct bar {
	int height, limit;
	bool is_gap;
};

/* It has two digits at most, and then zeros. */
static double find_top(const struct figures *figures, const struct graph *graph, int width)
{
	double top = graph->kind->least_top;

	for (int age = 0; age < width && (uint64_t)age < figures->n_shown; age++)
		top = fmax(top, fmaxf(figures_past(figures, graph->series, age).value,
				      figures_past(figures, graph->series, age).limit));
	double step = fmax(graph->kind->step, pow(10, floor(log10(top)) - 1));

	return ceil(top / step - 0.01) * step;
}

static int eighths_of(double value, double bottom, double top, int lines)
{
	if (isnan(value))
		return -1;
	return (int)fmin(fmax(round((value - bottom) / (top - bottom) * lines * 8), 1), lines * 8);
}

static wchar_t glyph_at(const struct glyphs *glyphs, struct bar bar, int line)
{
	if (bar.height > 8 * line)
		return glyphs->heights[MIN(bar.height - 8 * line, 8)];
	if (bar.limit > 0 && (bar.limit - 1) / 8 == line)
		return glyphs->limit;
	return bar.is_gap && line == 0 ? L'?' : line == 0 ? glyphs->track : L' ';
}

/* Each run of one glyph takes one call of curses, which is much of a picture's cost. */
static void draw_line(struct area plot, const struct bar *bars, int line, double warmth)
{
	const struct glyphs *glyphs = screen_glyphs();
	enum style filled = level_style(warmth * (line + 0.5) / plot.height);

	for (int from = 0, to = 0; from < plot.width; from = to) {
		wchar_t glyph = glyph_at(glyphs, bars[from], line);
		enum style empty = glyph == glyphs->limit ? level_style(1) : FAINT;

		while (to < plot.width && glyph_at(glyphs, bars[to], line) == glyph)
			to++;
		screen_repeat(plot.y + plot.height - 1 - line, plot.x + from, to - from,
			      bars[from].height > 8 * line ? filled : empty, glyph);
	}
}

static void draw_graph(const struct figures *figures, struct area area, const struct graph *graph)
{
	struct bar bars[HISTORY_SAMPLES];
	double last_limit_w = figures_past(figures, graph->series, 0).limit;
	struct phrase now = number_words(graph->now.value, graph->kind->decimals,
					 unit_words(graph->column).text);
	struct phrase remark = phrase("%s", graph->remark ? graph->remark : "");

	if (figures_have_reference(figures))
		remark = change_words(graph->now, graph->kind->decimals);
	else if (!isnan(last_limit_w))
		remark = phrase("limit %.0f W", last_limit_w);
	draw_title(&area, phrase("%s %s", graph->title, now.text).text, remark.text);
	struct area plot = { area.y, area.x + AXIS_WIDTH, area.height,
			     MIN(area.width - AXIS_WIDTH, HISTORY_SAMPLES) };

	if (plot.height < 2 || plot.width < 1)
		return;
	double bottom = graph->kind->bottom, top = find_top(figures, graph, plot.width);

	for (int x = 0; x < plot.width; x++) {
		int age = plot.width - 1 - x;
		bool has_sample = (uint64_t)age < figures->n_shown;
		double value = figures_past(figures, graph->series, age).value;
		double limit_w = figures_past(figures, graph->series, has_sample ? age : 0).limit;

		bars[x] = (struct bar){ eighths_of(value, bottom, top, plot.height),
					eighths_of(limit_w, bottom, top, plot.height),
					has_sample && isnan(value) };
	}
	for (int line = 0; line < plot.height; line++)
		draw_line(plot, bars, line, graph->kind->warmth);
	screen_put_right(plot.y + plot.height - 1, plot.x - 1, FAINT, phrase("%.0f", bottom).text);
	screen_put_right(plot.y, plot.x - 1, FAINT,
			 (top < 1e4 ? phrase("%.0f", top) : phrase("%.0fk", top / 1e3)).text);
}

static int most_side_by_side(struct area area)
{
	return MAX((area.width + 2) / (LEAST_GRAPH_WIDTH + 2), 1);
}

int count_trends(const struct figures *figures, enum trend first, enum trend last)
{
	return (int)COUNT_IF(figures->trends + first, last - first + 1, *it);
}

void draw_trends(struct figures *figures, struct area area, enum trend first, enum trend last)
{
	int count = MIN(count_trends(figures, first, last), most_side_by_side(area));

	for (int trend = first, drawn = 0; drawn < count; trend++) {
		const struct column *column = figures->trends[trend];

		if (!column)
			continue;
		bool is_of_cpus = trend == TREND_POWER && column->scope == SCOPE_PACKAGE;
		struct graph graph = { &kinds[trend],
				       trend,
				       is_of_cpus ? "CPUs" : kinds[trend].title,
				       is_of_cpus || trend == TREND_BATTERY ? NULL
									    : column->def->label,
				       column,
				       figures_get(figures, PACKAGE_ROWS, SUMMARY_ROW, column) };

		draw_graph(figures, area_column(area, drawn++, count), &graph);
	}
}

void draw_device_graphs(struct figures *figures, struct area area)
{
	const struct rows *rows = moment_rows(&figures->now, DEVICE_ROWS);
	const struct column *watts = figures_column(figures, DEVICE_ROWS, "device_w");
	int count = MIN(rows->n_rows - FIRST_ROW, MAX_GRAPHED_DEVICES);
	int per_line = MIN((int)ceil(sqrt(2 * count)), MIN(most_side_by_side(area), count));

	if (!watts || !count)
		return;
	int n_lines = (count + per_line - 1) / per_line, height = area.height / n_lines;

	for (int i = 0; i < count && height > 2; i++) {
		int row = FIRST_ROW + i;
		struct area line = { area.y + i / per_line * height, area.x,
				     height - (height > LEAST_GRAPH_HEIGHT), area.width };

		draw_graph(figures, area_column(line, i % per_line, per_line),
			   &(struct graph){ &kinds[TREND_GPUS], N_TRENDS + i,
					    rows->topology->devices[rows->group_of_row[row]].id,
					    NULL, watts,
					    figures_get(figures, DEVICE_ROWS, row, watts) });
	}
}
