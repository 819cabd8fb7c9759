/* The heat map: a row for each CPU, and one path for each shade, made of strokes along the rows. */
#include "report/plot.h"
#include "text/markup.h"

#include <math.h>
#include <stdio.h>
#include <sys/param.h>

enum { WIDTH = 1000, N_SHADES = 10, NO_SHADE = -1 };
enum { MOST_ROW_PX = 16, LEAST_ROW_PX = 2, USUAL_PX = 256, LABEL_PX = 16 };

struct heat_rows {
	int series[MAX_HEAT_ROWS]; /* those that have a watched CPU */
	int count;
};

static struct heat_rows find_rows(const struct heat *heat)
{
	const struct topology *topology = heat->rows.topology;
	bool is_used[MAX_CPUS] = { 0 };
	struct heat_rows rows = { 0 };

	for (int cpu = 0; cpu < topology->count[SCOPE_CPU]; cpu++)
		is_used[topology->cpus[cpu].number / heat->cpus_per_row] |=
			topology->units[SCOPE_CPU][cpu].watched;
	for (int series = 0; series < MAX_HEAT_ROWS; series++)
		if (is_used[series])
			rows.series[rows.count++] = series;
	return rows;
}

static void add_data(struct text *out, const struct heat *heat, int series)
{
	const struct timeline *timeline = &heat->timeline;
	int first = series * heat->cpus_per_row;

	if (heat->cpus_per_row == 1)
		text_add_format(out, "\n{\"name\":\"CPU %d\"", first);
	else
		text_add_format(out, "\n{\"name\":\"CPUs %d to %d\"", first,
				first + heat->cpus_per_row - 1);
	if (timeline_is_thinned(timeline)) {
		plot_add_numbers(out, "mean", timeline, series, point_mean, 0);
		plot_add_numbers(out, "high", timeline, series, plot_high, 0);
	} else {
		plot_add_numbers(out, "mean", timeline, series, point_mean, 2);
	}
	text_add_char(out, '}');
}

static int shade_of(double busy_pct)
{
	return busy_pct >= 0 ? (int)fmin(busy_pct * N_SHADES / 100, N_SHADES - 1) : NO_SHADE;
}

static int x_of(const struct timeline *timeline, size_t edge)
{
	return (int)lround(WIDTH * timeline_share(timeline, timeline->edges_ns[edge]));
}

static void draw_shade(struct text *out, const struct timeline *timeline,
		       const struct heat_rows *rows, double (*figure)(const struct point *point),
		       int shade)
{
	int pen_x = 0, pen_row = 0;

	text_add_format(out, "<path class=\"h%d\" d=\"M0 .5", shade);
	for (int row = 0; row < rows->count; row++) {
		for (size_t slot = 0; slot < timeline->n_slots; slot++) {
			size_t first = slot;

			while (slot < timeline->n_slots &&
			       shade_of(figure(
				       timeline_point(timeline, slot, rows->series[row]))) == shade)
				slot++;
			if (slot == first)
				continue;
			int from_x = x_of(timeline, first), to_x = x_of(timeline, slot);

			text_add_format(out, "m%d %dh%d", from_x - pen_x, row - pen_row,
					to_x - from_x);
			pen_x = to_x;
			pen_row = row;
		}
	}
	text_add(out, "\"/>\n");
}

static void draw_map(struct text *out, const struct timeline *timeline,
		     const struct heat_rows *rows, double (*figure)(const struct point *point),
		     const char *class)
{
	text_add_format(
		out, "<svg class=\"heat %s\" viewBox=\"0 0 %d %d\" preserveAspectRatio=\"none\">\n",
		class, WIDTH, rows->count);
	for (int shade = 0; shade < N_SHADES; shade++)
		draw_shade(out, timeline, rows, figure, shade);
	text_add(out, "</svg>\n");
}

static void add_legend(struct text *out, bool has_peaks)
{
	if (has_peaks)
		text_add(out, "<label><input type=\"checkbox\"> Show peaks, not means</label>");
	text_add(out, "<p class=\"shades\">0 ");
	for (int shade = 0; shade < N_SHADES; shade++)
		text_add_format(out, "<i class=\"h%d\"></i>", shade);
	text_add(out, " 100</p>");
}

static void add_labels(struct text *out, const struct heat *heat, const struct heat_rows *rows,
		       int row_px)
{
	int stride = 1;
	char label[16];

	while (stride * row_px < LABEL_PX)
		stride *= 2;
	for (int row = 0; row < rows->count; row += stride) {
		snprintf(label, sizeof(label), "%d", rows->series[row] * heat->cpus_per_row);
		plot_add_label(out, "scale", (row + 0.5) / rows->count, label);
	}
}

void heat_draw(struct text *out, const struct charts *charts)
{
	const struct heat *heat = &charts->heat;
	const struct timeline *timeline = &heat->timeline;
	struct heat_rows rows = find_rows(heat);

	if (!rows.count || !(timeline_whole(timeline, MAX_HEAT_ROWS).weight > 0))
		return;
	const struct column *busy = heat->rows.columns.items[0];
	int row_px = MAX(MIN(USUAL_PX / rows.count, MOST_ROW_PX), LEAST_ROW_PX);

	plot_begin_data(out, "cpu-map", timeline, busy);
	for (int row = 0; row < rows.count; row++) {
		text_add(out, row ? "," : "");
		add_data(out, heat, rows.series[row]);
	}
	plot_begin_caption(out, "Busy time of each CPU", busy);
	add_legend(out, timeline_is_thinned(timeline));
	plot_begin(out, charts, row_px * rows.count);
	text_add(out, "<rect class=\"unmeasured\" width=\"100%\" height=\"100%\"/>\n");
	draw_map(out, timeline, &rows, point_mean, "means");
	if (timeline_is_thinned(timeline))
		draw_map(out, timeline, &rows, plot_high, "peaks");
	add_labels(out, heat, &rows, row_px);
	plot_end(out, charts, timeline, MAX_HEAT_ROWS);
}
