/* Holds the runs of a trial, and works out what follows from them. */
#include "trial/trial.h"

#include "base/parse.h"
#include "text/markup.h"

#include <fnmatch.h>
#include <stdio.h>
#include <sys/param.h>

/* Work for a joule can be a very small number. */
enum { WORK_DECIMALS = 9 };

/* Saved results have nothing more than a figure's key, so the rest is known from that. */
static const struct figure own_figures[] = {
	{ "Seconds", "elapsed_s", UNIT_SECOND, 6 },
	{ "CPU_s", "cpu_s", UNIT_SECOND, 6, .is_of_command = true },
	{ "Instructions", "instructions", UNIT_COUNT, .is_of_command = true },
	{ "Bat_J", "battery_j", UNIT_JOULE, 6, .rank = WORST_RANK },
	{ "Work", "work", UNIT_NUMBER, WORK_DECIMALS, .more_is_better = true },
	{ "Work/s", "work_per_s", UNIT_NUMBER, WORK_DECIMALS, .more_is_better = true },
	{ "Work/J", "work_per_j", UNIT_NUMBER, WORK_DECIMALS, .more_is_better = true },
};

/* Energy and power that stand for no machine come after those that do. */
struct figure figure_of(const struct column_def *def, const char *name, const char *key)
{
	struct figure figure = { .unit = def->unit,
				 .decimals = unit_styles[def->unit].log_decimals };

	if (def->unit == UNIT_JOULE || def->unit == UNIT_WATT)
		figure.rank = def->rank ? def->rank : WORST_RANK + 1;
	snprintf(figure.name, sizeof(figure.name), "%s", name);
	snprintf(figure.key, sizeof(figure.key), "%s", key);
	return figure;
}

struct figure figure_named(const char *word)
{
	static const struct guess {
		const char *pattern;
		enum column_unit unit;
	} guesses[] = { { "?*_j", UNIT_JOULE },     { "?*_w", UNIT_WATT },
			{ "?*_pct", UNIT_PERCENT }, { "?*_mhz", UNIT_MHZ },
			{ "?*_c", UNIT_CELSIUS },   { "?*_count", UNIT_COUNT } };
	const struct figure *own = FIND_ROW(own_figures, IS_NAMED(it, word));
	const struct column_def *def = FIND(column_defs, n_column_defs, IS_NAMED(it, word));

	if (own || def)
		return own ? *own : figure_of(def, def->name, def->key);
	const struct guess *guess = FIND_ROW(guesses, !fnmatch(it->pattern, word, FNM_CASEFOLD));
	struct column_def guessed = { .unit = guess ? guess->unit : UNIT_NUMBER };
	struct figure figure = figure_of(&guessed, word, word);

	figure.is_guessed = true;
	figure.is_above_idle = !fnmatch("?*_above_idle_j", word, FNM_CASEFOLD);
	figure.rank = figure.is_above_idle ? 0 : figure.rank;
	return figure;
}

bool figure_is_amount(const struct figure *figure)
{
	return unit_styles[figure->unit].is_amount || figure->unit == UNIT_SECOND;
}

void trial_free(struct trial *trial)
{
	for (EACH(candidate, trial->candidates, trial->n_candidates)) {
		for (EACH(result, candidate->results, trial->n_figures))
			free(result->values);
		free(candidate->results);
		free(candidate->name);
	}
	free(trial->candidates);
	free(trial->figures);
}

struct candidate *trial_add_candidate(struct trial *trial, const char *name, const char *command)
{
	struct candidate *candidate = APPEND(trial->candidates, trial->n_candidates);
	struct text line FREED_BY(text_free) = { 0 };

	text_add_one_line(&line, name);
	candidate->name = alloc_string(parse_trim(text_string(&line)));
	candidate->command = command;
	candidate->results = ALLOC(struct result, trial->n_figures);
	return candidate;
}

/* Values are kept as logs give them, so that the results can be reproduced from a log. */
void trial_add_value(struct trial *trial, size_t candidate, size_t figure, double value)
{
	struct result *result = trial_result(trial, candidate, figure);
	double parts = pow(10, trial->figures[figure].decimals);
	double rounded = round(value * parts) / parts;

	*APPEND(result->values, result->n_values) = isfinite(rounded) ? rounded : NAN;
}

void trial_add_flaw(struct trial *trial, size_t candidate, const char *flaw)
{
	for (size_t i = 0; i < trial->n_figures; i++)
		trial_result(trial, candidate, i)->flaw = flaw;
}

size_t trial_find(const struct trial *trial, const char *word)
{
	const struct figure *figure = FIND(trial->figures, trial->n_figures, IS_NAMED(it, word));

	return figure ? (size_t)(figure - trial->figures) : NO_FIGURE;
}

static void judge(struct trial *trial, size_t candidate, size_t index)
{
	const struct figure *figure = &trial->figures[index];
	struct result *result = trial_result(trial, candidate, index);
	double step = figure->unit == UNIT_CELSIUS ? 1 : pow(10, -figure->decimals);

	result->spread = spread_of(result->values, result->n_values);
	result->estimate = estimate_of(&result->spread, step);
	if (result->n_samples && result->spread.count) {
		result->estimate =
			(struct estimate){ result->spread.mean, step * step / 12,
					   (double)result->n_samples - 1,
					   .n_samples = result->n_samples, result->course };
		trial->rests_on_samples = true;
	}
	/* The same work takes the same instructions on any day. */
	result->estimate.drift =
		figure->is_of_command && figure->unit == UNIT_COUNT ? 0 : trial->drift;
	if (result->flaw)
		result->estimate.freedom = 0;
	if (figure->is_above_idle)
		result->estimate.shared_error =
			figure->idle_error_w * trial_mean(trial, candidate, TIME_FIGURE);
	if (!candidate)
		return;
	struct estimate first = trial_result(trial, 0, index)->estimate;
	double bonferroni_risk = RISK / (double)trial->n_comparisons;

	result->comparison = compare(result->estimate, first, RISK);
	result->holds_among_all = result->comparison.is_significant &&
				  compare(result->estimate, first, bonferroni_risk).is_significant;
}

/* A candidate that had no run yet, when a benchmark was stopped, does not count. */
static bool all_have(const struct trial *trial, size_t figure)
{
	return figure != NO_FIGURE && trial_count_measured(trial, figure) &&
	       !FIND(trial->candidates, trial->n_candidates,
		     it->results[TIME_FIGURE].spread.count && !it->results[figure].spread.count);
}

const char *trial_flaw(const struct trial *trial, size_t figure)
{
	const struct candidate *flawed =
		FIND(trial->candidates, trial->n_candidates, it->results[figure].flaw);

	return flawed ? flawed->results[figure].flaw : NULL;
}

/* One that is flawed serves only if there is no other. */
static size_t widest(const struct trial *trial, enum column_unit unit)
{
	size_t flawed = NO_FIGURE;

	for (int rank = 1; rank <= WORST_RANK + 1; rank++) {
		for (size_t i = 0; i < trial->n_figures; i++) {
			if (trial->figures[i].unit != unit || trial->figures[i].rank != rank ||
			    !all_have(trial, i))
				continue;
			if (!trial_flaw(trial, i))
				return i;
			flawed = flawed == NO_FIGURE ? i : flawed;
		}
	}
	return flawed;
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
	double mean = trial_mean(trial, candidate, figure);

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

int decimals_for(double magnitude, int digits, int least, int most)
{
	return (int)fmin(fmax(digits - 1 - floor(log10(magnitude)), least), most);
}

static void choose_decimals(struct trial *trial, size_t index)
{
	struct figure *figure = &trial->figures[index];
	int least = figure->more_is_better ? 0 : unit_styles[figure->unit].table_decimals;
	double smallest = INFINITY;

	for (size_t i = 0; i < trial->n_candidates; i++)
		if (trial_mean(trial, i, index) != 0)
			smallest = fmin(smallest, fabs(trial_mean(trial, i, index)));
	figure->shown_decimals = decimals_for(smallest, 4, least, MAX(figure->decimals, 1));
}

void trial_conclude(struct trial *trial, size_t n_trials)
{
	trial->n_comparisons = MAX(trial->n_candidates - 1, 1) * n_trials;
	for (size_t figure = 0; figure < trial->n_figures; figure++) {
		for (size_t candidate = 0; candidate < trial->n_candidates; candidate++)
			judge(trial, candidate, figure);
		choose_decimals(trial, figure);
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
	size_t none = trial->n_candidates, best = none;

	for (size_t i = 0; i < trial->n_candidates; i++)
		if (i != except &&
		    cost(trial, i, figure) < (best == none ? INFINITY : cost(trial, best, figure)))
			best = i;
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
