/* Draws a trial's runs, ratios and sweep for a page. Places are in percent of the plot. */
#include "report/page.h"
#include "trial/words.h"

enum { ROW_PX = 46, RATIO_ROW_PX = 24, SWEEP_PX = 300, MAX_STEPS = 6, LABEL_WIDTH = 26 };

/* For a whole picture. Beyond it only every second, third ... run is drawn. */
enum { MOST_POINTS = 5000, MOST_NAMED = 24 };

#define END_FIGURE "</svg></figure>\n"
#define ROW_LABEL "<text class=\"scale\" y=\"%zu\" dy=\"4\">"
#define EMPTY_AXIS ((struct axis){ INFINITY, -INFINITY })

static void axis_hold(struct axis *axis, double value)
{
	axis->low = fmin(axis->low, value);
	axis->high = fmax(axis->high, value);
}

/* It does not start at 0, since the differences are what matters; so nothing is drawn as a bar. */
static void axis_round(struct axis *axis)
{
	double size = fmax(fabs(axis->low), fabs(axis->high));
	double room = fmax(fmax((axis->high - axis->low) / 20, size / 1000), 1e-9);
	double low = axis->low >= 0 ? fmax(axis->low - room, 0) : axis->low - room;

	*axis = axis_around(low, axis->high + room, MAX_STEPS);
}

static void begin_figure(struct text *out, const char *class, const char *title, const char *hint,
			 size_t height_px, struct axis *across)
{
	markup_add_within(out, phrase("<figure class=\"%s\"><figcaption><h2>", class).text, title,
			  "</h2>");
	text_add_format(out, "<small>%s</small></figcaption>\n<svg class=\"plot\" height=\"%zu\"",
			hint, height_px);
	markup_add_within(out, " role=\"img\" aria-label=\"", title, "\">\n");
	axis_round(across);
	axis_draw(out, across, false);
}

/* Closes a circle whose attributes have been added. */
static void end_circle(struct text *out, struct phrase tooltip)
{
	markup_add_within(out, "><title>", tooltip.text, "</title></circle>\n");
}

static void add_label(struct text *out, struct phrase start, const struct trial *trial,
		      size_t index)
{
	struct text name FREED_BY(text_free) = { 0 };

	text_add_cut(&name, trial->candidates[index].name, LABEL_WIDTH);
	text_add_format(out, "%s%zu", start.text, index + 1);
	markup_add_within(out, ": ", text_string(&name), "</text>\n");
}

/* Without bounds, only the middle is drawn. */
static void draw_interval(struct text *out, const struct axis *axis, size_t y, const double at[3],
			  struct phrase tooltip)
{
	if (!isnan(at[0]))
		text_add_format(out,
				"<line class=\"interval\" x1=\"%.2f%%\" x2=\"%.2f%%\" y1=\"%zu\" "
				"y2=\"%zu\"/>",
				axis_percent(axis, at[0]), axis_percent(axis, at[2]), y, y);
	text_add_format(out, "<circle class=\"mean\" cx=\"%.2f%%\" cy=\"%zu\" r=\"4\"",
			axis_percent(axis, at[1]), y);
	end_circle(out, tooltip);
}

static void bound_mean(double at[3], const struct result *result)
{
	double margin = estimate_margin(result->estimate, RISK);

	at[0] = result->spread.mean - margin;
	at[1] = result->spread.mean;
	at[2] = result->spread.mean + margin;
	if (result->spread.min >= 0 && at[0] < 0)
		at[0] = 0;
}

static void draw_row(struct text *out, const struct axis *axis, const struct result *result,
		     size_t top, size_t stride)
{
	double at[3];

	for (size_t i = 0; result->n_values > 1 && i < result->n_values; i += stride) {
		if (isnan(result->values[i]))
			continue;
		text_add_format(out, "<circle class=\"run c0\" cx=\"%.2f%%\" cy=\"%zu\" r=\"3\"",
				axis_percent(axis, result->values[i]),
				top + 8 + i / stride * 5 % 14);
		end_circle(out, phrase("run %zu: %.6g", i + 1, result->values[i]));
	}
	bound_mean(at, result);
	struct phrase tooltip =
		phrase(isnan(at[0]) ? "mean %.6g" : "mean %.6g, 95%% interval %.6g to %.6g", at[1],
		       at[0], at[2]);

	if (result->spread.count)
		draw_interval(out, axis, top + (result->n_values > 1 ? 33 : ROW_PX / 2), at,
			      tooltip);
}

static void draw_runs_of(struct text *out, const struct trial *trial, size_t figure)
{
	size_t stride = 1 + (trial_count_measured(trial, figure) - 1) / MOST_POINTS;
	struct phrase caption =
		phrase("%s, and the mean with its 95%% interval",
		       stride > 1 ? phrase("one run in %zu", stride).text : "each run");
	struct axis axis = EMPTY_AXIS;

	for (size_t i = 0; i < trial->n_candidates; i++) {
		const struct result *result = trial_result(trial, i, figure);
		double at[3];

		bound_mean(at, result);
		axis_hold(&axis, fmin(at[0], result->spread.min));
		axis_hold(&axis, fmax(at[2], result->spread.max));
	}
	begin_figure(out, "rows runs", trial->figures[figure].name, caption.text,
		     trial->n_candidates * ROW_PX, &axis);
	for (size_t i = 0; i < trial->n_candidates; i++) {
		add_label(out, phrase(ROW_LABEL, i * ROW_PX + ROW_PX / 2), trial, i);
		draw_row(out, &axis, trial_result(trial, i, figure), i * ROW_PX, stride);
	}
	text_add(out, END_FIGURE);
}

/* Lone totals would make a picture that says no more than the table. */
static bool has_spread(const struct trial *trial, size_t figure)
{
	return FIND(trial->candidates, trial->n_candidates,
		    it->results[figure].estimate.freedom >= 1);
}

static void draw_ratios(struct text *out, const struct trial *trial, size_t figure)
{
	struct axis axis = { 1, 1 };

	for (size_t i = 1; i < trial->n_candidates; i++) {
		const struct comparison *own = &trial_result(trial, i, figure)->comparison;

		axis_hold(&axis, fmin(own->low, own->ratio));
		axis_hold(&axis, fmax(own->high, own->ratio));
	}
	begin_figure(out, "rows ratios", phrase("%s against 1", trial->figures[figure].name).text,
		     "a ratio whose 95% interval crosses the dashed line is no clear difference",
		     (trial->n_candidates - 1) * RATIO_ROW_PX, &axis);
	text_add_format(out, "<line class=\"equal\" x1=\"%.2f%%\" x2=\"%.2f%%\" y2=\"100%%\"/>\n",
			axis_percent(&axis, 1), axis_percent(&axis, 1));
	for (size_t i = 1; i < trial->n_candidates; i++) {
		const struct comparison *own = &trial_result(trial, i, figure)->comparison;
		struct phrase tooltip = phrase("%s %s", trial_verdict(trial, i, figure).text,
					       words_evidence(trial, figure, own).text);
		size_t y = i * RATIO_ROW_PX - RATIO_ROW_PX / 2;

		add_label(out, phrase(ROW_LABEL, y), trial, i);
		if (!isnan(own->ratio))
			draw_interval(out, &axis, y, (double[]){ own->low, own->ratio, own->high },
				      tooltip);
	}
	text_add(out, END_FIGURE);
}

void pictures_draw_runs(struct text *out, const struct trial *trial)
{
	if (has_spread(trial, trial->headline)) {
		if (trial->n_candidates > 1)
			draw_ratios(out, trial, trial->headline);
		draw_runs_of(out, trial, trial->headline);
	}
	for (size_t i = 0; i < trial->n_figures; i++)
		if (i != trial->headline && trial_is_main(trial, i) && has_spread(trial, i))
			draw_runs_of(out, trial, i);
}

struct spot {
	double x, y;
	bool is_on_front;
};

static void draw_spot(struct text *out, const struct trial *trial, size_t index, struct spot spot)
{
	const struct candidate *candidate = &trial->candidates[index];
	struct phrase start = phrase("<text x=\"%.2f%%\" y=\"%.2f%%\" %s>", spot.x, spot.y,
				     spot.x > 50 ? "dx=\"-6\" dy=\"16\" text-anchor=\"end\""
						 : "dx=\"6\" dy=\"-8\"");

	text_add_format(out, "<circle class=\"setting %s\" cx=\"%.2f%%\" cy=\"%.2f%%\" r=\"5\"",
			candidate->is_on_front ? "on-front c1" : "c0", spot.x, spot.y);
	end_circle(out,
		   phrase("%.120s: %s %.6g, %s %.6g", candidate->name,
			  trial->figures[trial->speed].name, trial_mean(trial, index, trial->speed),
			  trial->figures[trial->headline].name,
			  trial_mean(trial, index, trial->headline)));
	if (candidate->is_on_front)
		add_label(out, start, trial, index);
	else if (trial->n_candidates <= MOST_NAMED)
		text_add_format(out, "%s%zu</text>\n", start.text, index + 1);
}

void pictures_draw_sweep(struct text *out, const struct trial *trial)
{
	struct phrase title =
		phrase("%s (up) against %s (across)", trial->figures[trial->headline].name,
		       trial->figures[trial->speed].name);
	struct axis across = EMPTY_AXIS, up = EMPTY_AXIS;
	struct spot *spots FREED = ALLOC(struct spot, trial->n_candidates);

	for (size_t i = 0; i < trial->n_candidates; i++) {
		axis_hold(&across, trial_mean(trial, i, trial->speed));
		axis_hold(&up, trial_mean(trial, i, trial->headline));
	}
	begin_figure(out, "sweep", title.text,
		     "the line joins the front: the settings that no other beats in both", SWEEP_PX,
		     &across);
	axis_round(&up);
	axis_draw(out, &up, true);
	for (size_t i = 0; i < trial->n_candidates; i++) {
		spots[i].is_on_front = trial->candidates[i].is_on_front;
		spots[i].x = axis_percent(&across, trial_mean(trial, i, trial->speed));
		spots[i].y = 100 - axis_percent(&up, trial_mean(trial, i, trial->headline));
	}
	for (size_t i = 0; i < trial->n_candidates; i++) {
		const struct spot *from = &spots[i], *next = NULL; /* its neighbour on the right */

		for (EACH(spot, spots, from->is_on_front ? trial->n_candidates : 0))
			if (spot->is_on_front && spot->x > from->x && (!next || spot->x < next->x))
				next = spot;
		if (next)
			text_add_format(out,
					"<line class=\"front c1\" x1=\"%.2f%%\" y1=\"%.2f%%\" "
					"x2=\"%.2f%%\" y2=\"%.2f%%\"/>\n",
					from->x, from->y, next->x, next->y);
	}
	for (size_t i = 0; i < trial->n_candidates; i++)
		if (trial_result(trial, i, trial->headline)->spread.count)
			draw_spot(out, trial, i, spots[i]);
	text_add(out, END_FIGURE);
}
