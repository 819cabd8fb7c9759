/* A trend as columns of blocks, a sample to each. */
#include "top/widgets.h"

#include <sys/param.h>

enum { AXIS_WIDTH = 5 };

static const struct graph_kind {
	const char *title;
	int decimals;
	double bottom, least_top, step; /* the top is a multiple of the step */
	double warmth;                  /* of the top's colour: a high clock is no alarm */
} kinds[N_TRENDS] = {
	[TREND_POWER] = { "Power", 1, 0, 5, 5, 1 },
	[TREND_CLOCK] = { "Clock", 0, 0, 1000, 500, 0.4 },
	[TREND_HEAT] = { "Heat", 0, 20, 100, 10, 1 },
	[TREND_GPUS] = { "GPUs", 1, 0, 10, 10, 0.6 },
	[TREND_BUSY] = { "Busy", 1, 0, 100, 100, 0.6 },
};

/* Heights are in eighths of a line; -1 is none. */
struct bar {
	int height, limit;
	bool is_gap;
};

static double limit_at(const struct figures *figures, enum trend trend, int age)
{
	return trend == TREND_POWER ? figures_past(figures, TREND_LIMIT, age) : NAN;
}

static double find_top(const struct figures *figures, enum trend trend, int width)
{
	double top = kinds[trend].least_top;

	for (int age = 0; age < width; age++)
		top = fmax(top,
			   fmax(figures_past(figures, trend, age), limit_at(figures, trend, age)));
	return ceil(top / kinds[trend].step - 0.01) * kinds[trend].step;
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

static void draw_line(const struct screen *screen, struct area plot, const struct bar *bars,
		      int line, double warmth)
{
	int y = plot.y + plot.height - 1 - line;

	for (int from = 0, to; from < plot.width; from = to) {
		wchar_t glyph = glyph_at(screen->glyphs, bars[from], line);
		enum style style = bars[from].height > 8 * line
					   ? level_style(warmth * (line + 0.5) / plot.height)
				   : glyph == screen->glyphs->limit ? LEVEL + N_WARMTHS - 1
								    : FAINT;

		for (to = from + 1; to < plot.width; to++)
			if (glyph_at(screen->glyphs, bars[to], line) != glyph)
				break;
		screen_repeat(screen, y, plot.x + from, to - from, style, glyph);
	}
}

static void draw_heading(struct state *state, struct area *area, enum trend trend)
{
	struct figures *figures = &state->figures;
	const struct column *column = figures->trends[trend];
	struct number now = figures_get(figures, PACKAGE_ROWS, SUMMARY_ROW, column);
	const char *title = strcmp(column->def->key, "pkg_w") == 0 ? "CPUs" : kinds[trend].title;
	int decimals = kinds[trend].decimals;
	double limit_w = limit_at(figures, trend, 0);
	struct phrase remark = figures_have_reference(figures) ? change_words(now, decimals)
			       : isnan(limit_w)                ? phrase("%s", column->name)
							       : phrase("limit %.0f W", limit_w);
	struct phrase value =
		number_words(now.value, decimals, unit_words(&state->screen, column).text);

	draw_title(&state->screen, area, phrase("%s %s", title, value.text).text, remark.text);
}

static void draw_axis(const struct screen *screen, struct area plot, double bottom, double top)
{
	int end = plot.x - 1;

	screen_put_right(screen, plot.y + plot.height - 1, end, FAINT, phrase("%.0f", bottom).text);
	screen_put_right(screen, plot.y, end, FAINT,
			 (top < 1e4 ? phrase("%.0f", top) : phrase("%.0fk", top / 1e3)).text);
}

void draw_graph(struct state *state, struct area area, enum trend trend)
{
	const struct figures *figures = &state->figures;
	struct bar bars[HISTORY_SAMPLES];

	draw_heading(state, &area, trend);
	struct area plot = { area.y, area.x + AXIS_WIDTH, area.height,
			     MIN(area.width - AXIS_WIDTH, HISTORY_SAMPLES) };

	if (plot.height < 2 || plot.width < 1)
		return;
	double bottom = kinds[trend].bottom, top = find_top(figures, trend, plot.width);

	for (int x = 0; x < plot.width; x++) {
		int age = plot.width - 1 - x;
		bool has_sample = (uint64_t)age < figures->n_shown;
		double value = figures_past(figures, trend, age);
		double limit_w = limit_at(figures, trend, has_sample ? age : 0);

		bars[x] = (struct bar){ eighths_of(value, bottom, top, plot.height),
					eighths_of(limit_w, bottom, top, plot.height),
					has_sample && isnan(value) };
	}
	draw_axis(&state->screen, plot, bottom, top);
	for (int line = 0; line < plot.height; line++)
		draw_line(&state->screen, plot, bars, line, kinds[trend].warmth);
}
