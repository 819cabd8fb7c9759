#include "trial/trial.h"

#include "base/parse.h"

#include <limits.h>
#include <math.h>
#include <strings.h>
#include <sys/param.h>

void trial_init(struct trial *trial)
{
	*trial = (struct trial){ 0 };
	figure_by_word(APPEND(trial->figures, trial->n_figures), "elapsed_s");
}

void trial_free(struct trial *trial)
{
	for (size_t i = 0; i < trial->n_candidates; i++) {
		struct candidate *candidate = &trial->candidates[i];

		for (size_t figure = 0; figure < trial->n_figures; figure++)
			free(candidate->results[figure].values);
		free(candidate->results);
		free(candidate->name);
		free(candidate->command);
		names_free(&candidate->parameters);
	}
	free(trial->candidates);
	free(trial->figures);
	free(trial->name);
	names_free(&trial->parameters);
}

size_t trial_add_figure(struct trial *trial, struct figure figure)
{
	*APPEND(trial->figures, trial->n_figures) = figure;
	return trial->n_figures - 1;
}

struct candidate *trial_add_candidate(struct trial *trial, const char *name, const char *command)
{
	struct candidate *candidate = APPEND(trial->candidates, trial->n_candidates);
	size_t length = strlen(name);
	char *line = ALLOC(char, length + 1);

	parse_one_line(line, length + 1, name, length);
	candidate->name = alloc_string(parse_trim(line));
	candidate->command = command ? alloc_string(command) : NULL;
	candidate->results = ALLOC(struct result, trial->n_figures);
	free(line);
	return candidate;
}

/* Values are kept as logs give them, so that the results can be reproduced from a log. */
void trial_add_run(struct trial *trial, size_t candidate, const double *values)
{
	for (size_t i = 0; i < trial->n_figures; i++) {
		struct result *result = trial_result(trial, candidate, i);
		double parts = pow(10, trial->figures[i].decimals);
		double rounded = round(values[i] * parts) / parts;

		*APPEND(result->values, result->n_values) = isfinite(rounded) ? rounded : NAN;
	}
}

size_t trial_find(const struct trial *trial, const char *word)
{
	for (size_t i = 0; i < trial->n_figures; i++)
		if (!strcasecmp(word, trial->figures[i].key) ||
		    !strcasecmp(word, trial->figures[i].name))
			return i;
	return NO_FIGURE;
}

static void estimate(struct trial *trial, size_t candidate, size_t index)
{
	const struct figure *figure = &trial->figures[index];
	struct result *result = trial_result(trial, candidate, index);
	double step = figure->unit == UNIT_CELSIUS ? 1 : pow(10, -figure->decimals);

	result->spread = spread_of(result->values, result->n_values);
	result->estimate = estimate_of(&result->spread, step);
	if (result->from_samples.freedom) {
		result->estimate = result->from_samples;
		result->estimate.variance = fmax(result->estimate.variance, step * step / 12);
	}
	if (figure->is_above_idle)
		result->estimate.shared_error =
			figure->idle_error_w *
			trial_result(trial, candidate, TIME_FIGURE)->spread.mean;
}

static void compare_with_first(struct trial *trial, size_t candidate, size_t figure)
{
	struct result *result = trial_result(trial, candidate, figure);
	struct estimate first = trial_result(trial, 0, figure)->estimate;
	double bonferroni_risk = RISK / (double)trial->n_comparisons;

	result->comparison = compare(result->estimate, first, RISK);
	result->holds_among_all = result->comparison.is_significant &&
				  compare(result->estimate, first, bonferroni_risk).is_significant;
}

/* A candidate that had no run yet, when a benchmark was stopped, does not count. */
static bool all_have(const struct trial *trial, size_t figure)
{
	for (size_t i = 0; figure != NO_FIGURE && i < trial->n_candidates; i++)
		if (trial_result(trial, i, TIME_FIGURE)->spread.count &&
		    !trial_result(trial, i, figure)->spread.count)
			return false;
	return figure != NO_FIGURE && trial_count_measured(trial, figure);
}

static size_t widest(const struct trial *trial, enum column_unit unit)
{
	size_t best = NO_FIGURE;
	int best_rank = INT_MAX;

	for (size_t i = 0; i < trial->n_figures; i++) {
		int rank = figure_rank(&trial->figures[i]);

		if (trial->figures[i].unit == unit && rank < best_rank && all_have(trial, i)) {
			best = i;
			best_rank = rank;
		}
	}
	return best;
}

/* A log of one run has a single total of energy, but many samples of power. */
static void choose_figures(struct trial *trial)
{
	size_t per_s = trial_find(trial, "work_per_s"), per_j = trial_find(trial, "work_per_j");

	trial->energy = widest(trial, UNIT_JOULE);
	trial->power = widest(trial, UNIT_WATT);
	trial->speed = all_have(trial, per_s) ? per_s : TIME_FIGURE;
	if (all_have(trial, per_j))
		trial->headline = per_j;
	else if (trial->energy != NO_FIGURE &&
		 !(trial->rests_on_samples && trial->power != NO_FIGURE))
		trial->headline = trial->energy;
	else
		trial->headline = trial->power != NO_FIGURE ? trial->power : trial->speed;
}

/* The lower, the better. */
static double cost(const struct trial *trial, size_t candidate, size_t figure)
{
	double mean = trial_result(trial, candidate, figure)->spread.mean;

	return trial->figures[figure].more_is_better ? -mean : mean;
}

static bool is_on_front(const struct trial *trial, size_t candidate)
{
	double time = cost(trial, candidate, trial->speed);
	double energy = cost(trial, candidate, trial->headline);

	for (size_t i = 0; i < trial->n_candidates; i++) {
		double other_time = cost(trial, i, trial->speed);
		double other_energy = cost(trial, i, trial->headline);

		if (other_time <= time && other_energy <= energy &&
		    (other_time < time || other_energy < energy))
			return false;
	}
	return !isnan(time) && !isnan(energy);
}

void trial_conclude(struct trial *trial, size_t n_trials)
{
	trial->n_comparisons = MAX(trial->n_candidates - 1, 1) * n_trials;
	for (size_t candidate = 0; candidate < trial->n_candidates; candidate++) {
		for (size_t figure = 0; figure < trial->n_figures; figure++) {
			estimate(trial, candidate, figure);
			if (candidate)
				compare_with_first(trial, candidate, figure);
		}
	}
	choose_figures(trial);
	for (size_t i = 0; i < trial->n_candidates; i++)
		trial->candidates[i].is_on_front = trial_is_sweep(trial) && is_on_front(trial, i);
}

size_t trial_count_measured(const struct trial *trial, size_t figure)
{
	size_t count = 0;

	for (size_t i = 0; i < trial->n_candidates; i++)
		count += trial_result(trial, i, figure)->spread.count;
	return count;
}

size_t trial_best(const struct trial *trial, size_t figure, size_t except)
{
	size_t best = trial->n_candidates;
	double least = INFINITY;

	for (size_t i = 0; i < trial->n_candidates; i++) {
		if (i != except && cost(trial, i, figure) < least) {
			least = cost(trial, i, figure);
			best = i;
		}
	}
	return best;
}

bool trial_is_sweep(const struct trial *trial)
{
	return trial->parameters.count && trial->n_candidates > 1 &&
	       trial->headline != trial->speed;
}

bool trial_is_main(const struct trial *trial, size_t figure)
{
	bool stands_in = trial->headline == trial->power && figure == trial->energy;

	return figure == trial->headline || figure == trial->speed || stands_in ||
	       trial->figures[figure].is_asked_for;
}
