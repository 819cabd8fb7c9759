/* Places are in percent of the plot, so that it takes any width without distorting its text. */
#include "trial/pictures.h"

#include "report/page.h"
#include "text/markup.h"
#include "text/terminal.h"
#include "trial/words.h"

#include <math.h>
#include <sys/param.h>

enum { ROW_PX = 46, RATIO_ROW_PX = 24, SWEEP_PX = 300, MAX_STEPS = 6, LABEL_WIDTH = 26 };

/* For a whole picture. Beyond it only every second, third ... run is drawn. */
enum { MOST_POINTS = 5000, MOST_NAMED = 24 };

struct axis {
	double low, high, step;
};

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

	axis->step = page_round_step(axis->high + room - low, MAX_STEPS);
	axis->low = floor(low / axis->step) * axis->step;
	axis->high = ceil((axis->high + room) / axis->step) * axis->step;
}

static double percent(const struct axis *axis, double value)
{
	return 100 * fmin(fmax((value - axis->low) / (axis->high - axis->low), 0), 1);
}

static void draw_axis(struct text *out, const struct axis *axis, bool is_upright)
{
	int n_steps = (int)lround((axis->high - axis->low) / axis->step);

	for (int i = 0; i <= n_steps; i++) {
		double value = axis->low + i * axis->step, at = percent(axis, value);

		if (is_upright)
			text_add_format(
				out,
				"<line class=\"grid\" x2=\"100%%\" y1=\"%.2f%%\" y2=\"%.2f%%\"/>"
				"<text class=\"scale\" y=\"%.2f%%\" dy=\"4\">",
				100 - at, 100 - at, 100 - at);
		else
			text_add_format(
				out,
				"<line class=\"grid\" x1=\"%.2f%%\" x2=\"%.2f%%\" y2=\"100%%\"/>"
				"<text class=\"time\" x=\"%.2f%%\" y=\"100%%\" dy=\"16\">",
				at, at, at);
		text_add_format(out, "%.6g</text>\n", fabs(value) < axis->step / 2 ? 0 : value);
	}
}

static void begin_figure(struct text *out, const char *class, const char *title, const char *hint,
			 size_t height_px)
{
	text_add_format(out, "<figure class=\"%s\"><figcaption><h2>", class);
	markup_add_text(out, title);
	text_add_format(out,
			"</h2><small>%s</small></figcaption>\n"
			"<svg class=\"plot\" height=\"%zu\" role=\"img\" aria-label=\"",
			hint, height_px);
	markup_add_text(out, title);
	text_add(out, "\">\n");
}

static void end_figure(struct text *out)
{
	text_add(out, "</svg></figure>\n");
}

/* Closes an element whose attributes have been added, with a tooltip. */
static void end_shape(struct text *out, const char *tag, struct text *tooltip)
{
	text_add(out, "><title>");
	markup_add_text(out, text_string(tooltip));
	text_add_format(out, "</title></%s>\n", tag);
	text_clear(tooltip);
}

static void add_label(struct text *out, const struct trial *trial, size_t candidate)
{
	struct text label = { 0 };

	text_add_format(&label, "%zu: ", candidate + 1);
	text_add_cut(&label, trial->candidates[candidate].name, LABEL_WIDTH);
	markup_add_text(out, text_string(&label));
	text_add(out, "</text>\n");
	text_free(&label);
}

static void draw_row_label(struct text *out, const struct trial *trial, size_t candidate, size_t y)
{
	text_add_format(out, "<text class=\"scale\" y=\"%zu\" dy=\"4\">", y);
	add_label(out, trial, candidate);
}

/* Without bounds, only the middle is drawn. */
static void draw_interval(struct text *out, const struct axis *axis, size_t y, const double at[3],
			  struct text *tooltip)
{
	if (!isnan(at[0]))
		text_add_format(out,
				"<line class=\"interval\" x1=\"%.2f%%\" x2=\"%.2f%%\" y1=\"%zu\" "
				"y2=\"%zu\"/>",
				percent(axis, at[0]), percent(axis, at[2]), y, y);
	text_add_format(out, "<circle class=\"mean\" cx=\"%.2f%%\" cy=\"%zu\" r=\"4\"",
			percent(axis, at[1]), y);
	end_shape(out, "circle", tooltip);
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
	struct text tooltip = { 0 };
	double at[3];

	for (size_t i = 0; result->n_values > 1 && i < result->n_values; i += stride) {
		if (isnan(result->values[i]))
			continue;
		text_add_format(&tooltip, "run %zu: %.6g", i + 1, result->values[i]);
		text_add_format(out, "<circle class=\"run c0\" cx=\"%.2f%%\" cy=\"%zu\" r=\"3\"",
				percent(axis, result->values[i]), top + 8 + i / stride * 5 % 14);
		end_shape(out, "circle", &tooltip);
	}
	bound_mean(at, result);
	text_add_format(&tooltip, "mean %.6g", at[1]);
	if (!isnan(at[0]))
		text_add_format(&tooltip, ", 95%% interval %.6g to %.6g", at[0], at[2]);
	if (result->spread.count)
		draw_interval(out, axis, top + (result->n_values > 1 ? 33 : ROW_PX / 2), at,
			      &tooltip);
	text_free(&tooltip);
}

static void draw_runs_of(struct text *out, const struct trial *trial, size_t figure)
{
	size_t stride = 1 + (trial_count_measured(trial, figure) - 1) / MOST_POINTS;
	char *hint = stride > 1 ? alloc_format("one run in %zu, and", stride)
				: alloc_string("each run, and");
	char *caption = alloc_format("%s the mean with its 95%% interval", hint);
	struct axis axis = EMPTY_AXIS;

	for (size_t i = 0; i < trial->n_candidates; i++) {
		const struct result *result = trial_result(trial, i, figure);
		double at[3];

		bound_mean(at, result);
		axis_hold(&axis, fmin(at[0], result->spread.min));
		axis_hold(&axis, fmax(at[2], result->spread.max));
	}
	axis_round(&axis);
	begin_figure(out, "rows runs", trial->figures[figure].name, caption,
		     trial->n_candidates * ROW_PX);
	draw_axis(out, &axis, false);
	for (size_t i = 0; i < trial->n_candidates; i++) {
		draw_row_label(out, trial, i, i * ROW_PX + ROW_PX / 2);
		draw_row(out, &axis, trial_result(trial, i, figure), i * ROW_PX, stride);
	}
	end_figure(out);
	free(hint);
	free(caption);
}

/* Lone totals would make a picture that says no more than the table. */
static bool has_spread(const struct trial *trial, size_t figure)
{
	for (size_t i = 0; i < trial->n_candidates; i++)
		if (trial_result(trial, i, figure)->estimate.freedom >= 1)
			return true;
	return false;
}

void pictures_draw_runs(struct text *out, const struct trial *trial)
{
	if (has_spread(trial, trial->headline))
		draw_runs_of(out, trial, trial->headline);
	for (size_t i = 0; i < trial->n_figures; i++)
		if (i != trial->headline && trial_is_main(trial, i) && has_spread(trial, i))
			draw_runs_of(out, trial, i);
}

static void draw_ratio(struct text *out, const struct axis *axis, const struct trial *trial,
		       size_t candidate)
{
	const struct comparison *comparison =
		&trial_result(trial, candidate, trial->headline)->comparison;
	size_t y = candidate * RATIO_ROW_PX - RATIO_ROW_PX / 2;
	struct text tooltip = { 0 };

	draw_row_label(out, trial, candidate, y);
	words_add_verdict(&tooltip, trial, trial->headline, candidate);
	words_add_evidence(&tooltip, trial, trial->headline, comparison);
	if (!isnan(comparison->ratio))
		draw_interval(out, axis, y,
			      (double[]){ comparison->low, comparison->ratio, comparison->high },
			      &tooltip);
	text_free(&tooltip);
}

void pictures_draw_ratios(struct text *out, const struct trial *trial)
{
	struct axis axis = { 1, 1 };

	if (trial->n_candidates < 2 || !has_spread(trial, trial->headline))
		return;
	for (size_t i = 1; i < trial->n_candidates; i++) {
		const struct comparison *own = &trial_result(trial, i, trial->headline)->comparison;

		axis_hold(&axis, fmin(own->low, own->ratio));
		axis_hold(&axis, fmax(own->high, own->ratio));
	}
	char *title = alloc_format("%s against 1", trial->figures[trial->headline].name);

	axis_round(&axis);
	begin_figure(out, "rows ratios", title,
		     "a ratio whose 95% interval crosses the dashed line is no clear difference",
		     (trial->n_candidates - 1) * RATIO_ROW_PX);
	draw_axis(out, &axis, false);
	text_add_format(out, "<line class=\"equal\" x1=\"%.2f%%\" x2=\"%.2f%%\" y2=\"100%%\"/>\n",
			percent(&axis, 1), percent(&axis, 1));
	for (size_t i = 1; i < trial->n_candidates; i++)
		draw_ratio(out, &axis, trial, i);
	end_figure(out);
	free(title);
}

struct scatter {
	const struct trial *trial;
	struct axis across, up;
};

static double x_of(const struct scatter *scatter, size_t candidate)
{
	const struct trial *trial = scatter->trial;

	return percent(&scatter->across, trial_result(trial, candidate, trial->speed)->spread.mean);
}

static double y_of(const struct scatter *scatter, size_t candidate)
{
	const struct trial *trial = scatter->trial;

	return 100 -
	       percent(&scatter->up, trial_result(trial, candidate, trial->headline)->spread.mean);
}

/* Joins a setting of the front to its neighbour on the right. */
static void draw_front_from(struct text *out, const struct scatter *scatter, size_t from)
{
	size_t next = from;

	for (size_t i = 0; i < scatter->trial->n_candidates; i++)
		if (scatter->trial->candidates[i].is_on_front &&
		    x_of(scatter, i) > x_of(scatter, from) &&
		    (next == from || x_of(scatter, i) < x_of(scatter, next)))
			next = i;
	if (next != from)
		text_add_format(
			out,
			"<line class=\"front c1\" x1=\"%.2f%%\" y1=\"%.2f%%\" x2=\"%.2f%%\" "
			"y2=\"%.2f%%\"/>\n",
			x_of(scatter, from), y_of(scatter, from), x_of(scatter, next),
			y_of(scatter, next));
}

static void draw_setting(struct text *out, const struct scatter *scatter, size_t index)
{
	const struct trial *trial = scatter->trial;
	const struct candidate *candidate = &trial->candidates[index];
	double x = x_of(scatter, index), y = y_of(scatter, index);
	struct text tooltip = { 0 };

	text_add_format(&tooltip, "%s: %s %.6g, %s %.6g", candidate->name,
			trial->figures[trial->speed].name,
			candidate->results[trial->speed].spread.mean,
			trial->figures[trial->headline].name,
			candidate->results[trial->headline].spread.mean);
	text_add_format(out, "<circle class=\"setting %s\" cx=\"%.2f%%\" cy=\"%.2f%%\" r=\"5\"",
			candidate->is_on_front ? "on-front c1" : "c0", x, y);
	end_shape(out, "circle", &tooltip);
	text_free(&tooltip);
	if (trial->n_candidates > MOST_NAMED && !candidate->is_on_front)
		return;
	text_add_format(out, "<text x=\"%.2f%%\" y=\"%.2f%%\" %s>", x, y,
			x > 50 ? "dx=\"-6\" dy=\"16\" text-anchor=\"end\"" : "dx=\"6\" dy=\"-8\"");
	if (candidate->is_on_front)
		add_label(out, trial, index);
	else
		text_add_format(out, "%zu</text>\n", index + 1);
}

void pictures_draw_sweep(struct text *out, const struct trial *trial)
{
	struct scatter scatter = { trial, EMPTY_AXIS, EMPTY_AXIS };

	if (!trial_is_sweep(trial))
		return;
	for (size_t i = 0; i < trial->n_candidates; i++) {
		axis_hold(&scatter.across, trial_result(trial, i, trial->speed)->spread.mean);
		axis_hold(&scatter.up, trial_result(trial, i, trial->headline)->spread.mean);
	}
	char *title =
		alloc_format("%s (up) against %s (across)", trial->figures[trial->headline].name,
			     trial->figures[trial->speed].name);

	axis_round(&scatter.across);
	axis_round(&scatter.up);
	begin_figure(out, "sweep", title,
		     "the line joins the front: the settings that no other beats in both",
		     SWEEP_PX);
	draw_axis(out, &scatter.across, false);
	draw_axis(out, &scatter.up, true);
	for (size_t i = 0; i < trial->n_candidates; i++)
		if (trial->candidates[i].is_on_front)
			draw_front_from(out, &scatter, i);
	for (size_t i = 0; i < trial->n_candidates; i++)
		if (trial_result(trial, i, trial->headline)->spread.count)
			draw_setting(out, &scatter, i);
	end_figure(out);
	free(title);
}
