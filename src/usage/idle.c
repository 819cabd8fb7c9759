/*
 * The idle power is that of the quietest load seen, less what that load is worth by the slope of
 * the fitted line. The line's own intercept would be too high: real power rises most steeply near
 * idle.
 */
#include "usage/idle.h"

#include <sys/param.h>

/* Energy counters step about once a millisecond, which is 1% of the shortest point. */
#define COUNTER_STEP_S 0.001
#define SHORTEST_POINT_S 0.1

/* Once the quietest load has been seen for this long, those steps have evened out. */
#define SETTLED_S 2.0

/* The quietest load's mean forgets at this pace, to follow the room's temperature and settings. */
#define MEMORY_S 600.0

/* Loads within this factor and this many busy CPUs of each other count as the same. */
#define SAME_LOAD_FACTOR 1.25
#define SAME_LOAD_CPUS 0.005

/* Scatter may move the estimate by this part of itself, at three standard errors of the slope. */
#define TOLERANCE 0.05

/* It may move the slope by this part, since a light load is worth less than that part of idle. */
#define SLOPE_TOLERANCE 0.5

/* The line is followed down at most this many times the range of loads that it was fitted to. */
#define FURTHEST_REACH 2.0

/* Other work may draw this much more above idle than the work that was seen at a like load. */
#define HEAVIER_WORK_FACTOR 1.5

/* No busy CPU adds more, so a larger difference is one of the idle power. */
#define MOST_W_PER_BUSY_CPU 50.0

enum { FEWEST_POINTS = 4, MOST_VOTES = 5, MOST_SCATTERS = 5, SCATTER_POINTS = 20 };

static void add_load(struct domain_load *sum, const struct domain_load *load, double kept)
{
	sum->seconds = sum->seconds * kept + load->seconds;
	sum->joules = sum->joules * kept + load->joules;
	sum->work = sum->work * kept + load->work;
	sum->busy_s = sum->busy_s * kept + load->busy_s;
}

static double cpus_of(const struct domain_load *load)
{
	return load->busy_s / load->seconds;
}

static double watts_of(const struct domain_load *load)
{
	return load->joules / load->seconds;
}

static bool is_clearly_below(double cpus, double other_cpus)
{
	return cpus * SAME_LOAD_FACTOR + SAME_LOAD_CPUS < other_cpus;
}

/* West's update of weighted means and sums of squares, which loses no digits to cancellation. */
static void fit_point(struct line_fit *fit, const struct domain_load *load)
{
	double rate = load->work / load->seconds, watts = watts_of(load);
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
	double idle_w = watts_of(load) - slope * rate;

	if (3 * slope_error > SLOPE_TOLERANCE * slope)
		return NAN;
	return 3 * slope_error * rate < TOLERANCE * idle_w ? slope * rate : NAN;
}

/* A large package is never quite still, but a quarter of one CPU is a load on any. */
static bool is_all_but_idle(double cpus, int n_cpus)
{
	return cpus <= fmin(fmax(0.01 * n_cpus, 0.05), 0.25);
}

static bool is_same_load(const struct domain_load *one, const struct domain_load *other)
{
	return !is_clearly_below(cpus_of(one), cpus_of(other)) &&
	       !is_clearly_below(cpus_of(other), cpus_of(one));
}

/* The part of the one's watts by which the other's differ, beyond what their loads explain. */
static double discord(const struct domain_load *one, const struct domain_load *other)
{
	double explained_w = (fabs(cpus_of(one) - cpus_of(other)) + SAME_LOAD_CPUS) *
			     fmin(MOST_W_PER_BUSY_CPU, one->joules / one->busy_s);

	return fmax((fabs(watts_of(one) - watts_of(other)) - explained_w) / watts_of(one), 0);
}

/*
 * A counter that stalls, or then catches up, spoils one point or two in a row. So the latest of a
 * like load vote on each, all but the one just before it. Those that agree are added to `sum`.
 */
static bool is_borne_out(struct idle_model *model, bool is_idle, double most,
			 struct domain_load *sum)
{
	const struct domain_load *point = &model->pending;
	size_t n_points = model->n_points, room = ARRAY_SIZE(model->latest);
	double *scatter = &model->scatter[is_idle];
	int ayes = 0, noes = 0;

	for (size_t age = 2; age <= MIN(n_points, room) && ayes + noes < MOST_VOTES; age++) {
		const struct domain_load *other = &model->latest[(n_points - age) % room];
		double part = discord(point, other);
		bool is_same = is_same_load(point, other), agrees = part <= most;

		if (is_same && !ayes && !noes)
			*scatter += (fmin(part, fmin(most, 1)) - *scatter) / SCATTER_POINTS;
		ayes += agrees &&
			(is_same || (is_idle && is_all_but_idle(cpus_of(other), model->n_cpus)));
		noes += is_same && !agrees;
		if (is_same && (part <= TOLERANCE || isinf(most)))
			add_load(sum, other, 1);
	}
	return ayes > noes || isinf(most);
}

/* A lesson stands until there is another. With no sound point yet, an idle peak charges nobody. */
static void learn(struct idle_model *model)
{
	model->own.is_unsure = model->quietest.seconds == 0;
	const struct domain_load *quietest = model->own.is_unsure ? &model->peak : &model->quietest;
	bool has_idled = is_all_but_idle(cpus_of(quietest), model->n_cpus);
	double load_w = model->own.is_unsure ? NAN : worth_w(&model->fit, quietest);

	if (has_idled || !isnan(load_w)) {
		model->own.power = (struct idle_power){ has_idled ? IDLE_MEASURED : IDLE_FITTED,
							watts_of(quietest) - fmax(load_w, 0) };
		model->own.quietest_cpus = cpus_of(quietest);
	}
	model->own.peak_cpus = cpus_of(&model->peak);
	model->own.peak_w = watts_of(&model->peak);
}

/*
 * A load draws no more above the idle power than the lesson's peak explains, or without one the
 * dearest CPU. Below that load, real power falls no more slowly than the load's square root.
 */
static bool explains(const struct idle_model *model, const struct idle_lesson *lesson,
		     const struct domain_load *load)
{
	bool has_peak = !is_all_but_idle(lesson->peak_cpus, model->n_cpus);
	double idle_w = lesson->power.watts,
	       part = cpus_of(load) / (has_peak ? lesson->peak_cpus : 1);
	double explained_w =
		(has_peak ? lesson->peak_w - idle_w : MOST_W_PER_BUSY_CPU) * fmax(part, sqrt(part));

	return (!has_peak && model->n_cpus == 1) ||
	       watts_of(load) <= idle_w * (1 + TOLERANCE) + explained_w * HEAVIER_WORK_FACTOR;
}

void idle_model_add(struct idle_model *model, const struct domain_load *load)
{
	struct domain_load *point = &model->pending, *quietest = &model->quietest;

	add_load(point, load, 1);
	/* A GPU's counter steps as seldom as points come, so only their mean tells, and all of it.
	 */
	bool is_gpu = model->n_cpus == 1;

	if (point->seconds < SHORTEST_POINT_S &&
	    !(is_gpu && quietest->seconds && is_same_load(point, quietest)))
		return;
	struct domain_load witnessed = *point;
	bool is_idle = is_all_but_idle(cpus_of(point), model->n_cpus);
	double noise = TOLERANCE + MOST_SCATTERS * model->scatter[is_idle];
	double most_discord = is_gpu ? INFINITY : noise; /* its reader finds a GPU's stalls */
	bool is_sound = is_borne_out(model, is_idle, most_discord, &witnessed);
	struct idle_lesson held = { idle_model_best(model)->power };

	/* The idle power has changed if a load draws less, or more than any such load could. */
	if (is_sound && held.power.source && witnessed.seconds >= MOST_VOTES * SHORTEST_POINT_S &&
	    (is_clearly_below(cpus_of(quietest), cpus_of(point)) ||
	     (!is_idle && is_same_load(point, quietest))) &&
	    (watts_of(&witnessed) * (1 + TOLERANCE + noise) < held.power.watts ||
	     (!is_idle && !explains(model, &held, &witnessed))))
		*model = (struct idle_model){ model->n_cpus, *point,
					      .remembered = model->remembered };
	model->latest[model->n_points++ % ARRAY_SIZE(model->latest)] = *point;
	if (is_sound || !is_clearly_below(cpus_of(point), cpus_of(quietest)))
		fit_point(&model->fit, point);
	add_load(&model->all, point, 1);
	if (model->peak.seconds == 0 || (is_sound && !quietest->seconds) ||
	    ((is_sound || !quietest->seconds) && watts_of(point) > watts_of(&model->peak)))
		model->peak = *point;
	if (model->own.is_unsure)
		model->own.power = (struct idle_power){ 0 };
	if (is_sound && is_same_load(point, quietest) && quietest->seconds &&
	    discord(&witnessed, quietest) <= most_discord)
		add_load(quietest, point, fmin(1, MEMORY_S / quietest->seconds));
	else if (is_sound && !is_clearly_below(cpus_of(quietest), cpus_of(point)))
		*quietest = witnessed;
	if (quietest->seconds || is_idle)
		learn(model);
	*point = (struct domain_load){ 0 };
}

static bool fits(const struct idle_model *model, const struct idle_lesson *lesson)
{
	const struct domain_load *least = model->quietest.seconds ? &model->quietest : &model->all;

	return least->seconds == 0 ||
	       (watts_of(least) * (1 + COUNTER_STEP_S / least->seconds) >= lesson->power.watts &&
		explains(model, lesson, &model->all) &&
		explains(model, &(struct idle_lesson){ lesson->power }, &model->all));
}

const struct idle_lesson *idle_model_best(const struct idle_model *model)
{
	const struct idle_lesson *own = &model->own, *remembered = &model->remembered;
	double extra_cpus = own->quietest_cpus - remembered->quietest_cpus;
	bool is_better =
		!own->power.source || own->is_unsure ||
		(is_clearly_below(remembered->quietest_cpus, own->quietest_cpus) &&
		 (own->power.source == IDLE_FITTED ||
		  own->power.watts - remembered->power.watts < MOST_W_PER_BUSY_CPU * extra_cpus));

	return remembered->power.source && is_better && fits(model, remembered) ? remembered : own;
}

bool idle_model_is_settled(const struct idle_model *model)
{
	return idle_model_best(model) != &model->own ||
	       (model->own.power.source && model->quietest.seconds >= SETTLED_S);
}
