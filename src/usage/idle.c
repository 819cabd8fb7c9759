/*
 * The idle power is that of the quietest load seen, less what that load is worth by the slope of
 * the fitted line. The line's own intercept would be too high: real power rises most steeply near
 * idle.
 */
#include "usage/idle.h"

#include <math.h>
#include <stdbool.h>

/* Energy counters step about once a millisecond, which is 1% of this. */
#define SHORTEST_POINT_S 0.1

/* The quietest load's mean forgets at this pace, to follow the room's temperature and settings. */
#define MEMORY_S 600.0

/* Loads within this factor and this many busy CPUs of each other count as the same. */
#define SAME_LOAD_FACTOR 1.25
#define SAME_LOAD_CPUS 0.005

/* The estimate may be off by this part of itself, at three standard errors of the slope. */
#define TOLERANCE 0.05

/* The line is followed down at most this many times the range of loads that it was fitted to. */
#define FURTHEST_REACH 2.0

enum { FEWEST_POINTS = 4 };

static void add_load(struct domain_load *sum, const struct domain_load *load, double kept)
{
	sum->seconds = sum->seconds * kept + load->seconds;
	sum->joules = sum->joules * kept + load->joules;
	sum->work = sum->work * kept + load->work;
	sum->busy_s = sum->busy_s * kept + load->busy_s;
}

static bool is_clearly_below(const struct domain_load *load, const struct domain_load *other)
{
	return load->busy_s / load->seconds * SAME_LOAD_FACTOR + SAME_LOAD_CPUS <
	       other->busy_s / other->seconds;
}

/* West's update of weighted means and sums of squares, which loses no digits to cancellation. */
static void fit_point(struct line_fit *fit, const struct domain_load *load)
{
	double rate = load->work / load->seconds, watts = load->joules / load->seconds;
	double rate_step = rate - fit->mean_rate, watt_step = watts - fit->mean_w;

	fit->points++;
	fit->seconds += load->seconds;
	fit->mean_rate += rate_step * load->seconds / fit->seconds;
	fit->mean_w += watt_step * load->seconds / fit->seconds;
	fit->rate_squares += load->seconds * rate_step * (rate - fit->mean_rate);
	fit->products += load->seconds * rate_step * (watts - fit->mean_w);
	fit->watt_squares += load->seconds * watt_step * (watts - fit->mean_w);
	fit->highest_rate = fmax(fit->highest_rate, rate);
}

void idle_model_add(struct idle_model *model, const struct domain_load *load)
{
	struct domain_load *point = &model->pending, *quietest = &model->quietest;

	add_load(point, load, 1);
	if (point->seconds < SHORTEST_POINT_S)
		return;
	fit_point(&model->fit, point);
	if (quietest->seconds == 0 || is_clearly_below(point, quietest))
		*quietest = *point;
	else if (!is_clearly_below(quietest, point))
		add_load(quietest, point, fmin(1, MEMORY_S / quietest->seconds));
	*point = (struct domain_load){ 0 };
}

/* What the line says of the load's own watts; NAN if it is not good enough to say. */
static double worth_w(const struct line_fit *fit, const struct domain_load *load)
{
	double rate = load->work / load->seconds;

	if (fit->points < FEWEST_POINTS || fit->products <= 0 ||
	    rate > FURTHEST_REACH * (fit->highest_rate - rate))
		return NAN;
	double slope = fit->products / fit->rate_squares;
	double residual = fmax(fit->watt_squares - slope * fit->products, 0);
	double slope_error = sqrt(residual / (fit->points - 2) / fit->rate_squares);
	double idle_w = load->joules / load->seconds - slope * rate;

	return 3 * slope_error * rate < TOLERANCE * idle_w ? slope * rate : NAN;
}

/* A large package is never quite still, but a quarter of one CPU is a load on any. */
static bool is_all_but_idle(const struct domain_load *load, int n_cpus)
{
	return load->busy_s / load->seconds <= fmin(fmax(0.01 * n_cpus, 0.05), 0.25);
}

double idle_model_watts(const struct idle_model *model, int n_cpus)
{
	const struct domain_load *quietest = &model->quietest;

	if (quietest->seconds == 0)
		return NAN;
	double load_w = worth_w(&model->fit, quietest);

	if (isnan(load_w) && is_all_but_idle(quietest, n_cpus))
		load_w = 0;
	return quietest->joules / quietest->seconds - load_w;
}
