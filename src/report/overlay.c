/* Curves of several runs in one chart, on a timeline that has the edges of them all. */
#include "report/charts.h"
#include "report/page.h"
#include "text/terminal.h"

#include <stdio.h>
#include <sys/param.h>

/* What fits beside a plot. */
enum { NAME_WIDTH = 12 };

/* The end of a curve's slot, from its start. */
static int64_t end_of(const struct curve *curve, size_t slot)
{
	return curve->timeline->edges_ns[slot + 1] - curve->timeline->edges_ns[0];
}

/* `slots` says how far each curve has come. Returns false once all have ended. */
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
	struct charts *charts = ALLOC(struct charts, 1);
	struct series series[MAX_CURVES] = { 0 };
	struct chart chart = { figure->key, figure->name, .series = series, .n_series = n_curves,
			       .has_own_ends = true };
	struct column column = { figure };
	size_t slots[MAX_CURVES] = { 0 }, n_slots = 0;
	struct text name = { 0 };

	snprintf(column.key, sizeof(column.key), "%s", figure->key);
	for (size_t i = 0; i < n_curves; i++, text_clear(&name)) {
		series[i] = (struct series){ &column, .track = i };
		text_add_cut(&name, curves[i].name, NAME_WIDTH);
		snprintf(series[i].name, sizeof(series[i].name), "%s", text_string(&name));
		n_slots += curves[i].timeline->n_slots;
	}
	timeline_init(&charts->timeline, n_curves, 2 * n_slots);
	while (add_slot(&charts->timeline, curves, slots))
		continue;
	chart_draw(out, charts, &chart);
	timeline_free(&charts->timeline);
	text_free(&name);
	free(charts);
}
