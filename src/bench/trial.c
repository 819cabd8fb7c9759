#include "bench/trial.h"

#include "base/parse.h"

#include <math.h>
#include <stdio.h>

#define RISK 0.05

void trial_init(struct trial *trial)
{
	*trial = (struct trial){ 0 };
	*APPEND(trial->figures, trial->n_figures) =
		(struct figure){ "Seconds", "elapsed_s", UNIT_SECOND };
}

void trial_free(struct trial *trial)
{
	for (size_t i = 0; i < trial->n_runs; i++)
		free(trial->runs[i].values);
	for (size_t i = 0; i < trial->n_commands; i++) {
		free(trial->commands[i].name);
		free(trial->commands[i].results);
	}
	free(trial->runs);
	free(trial->commands);
	free(trial->figures);
	names_free(&trial->warnings);
}

void trial_add_column(struct trial *trial, const struct column *column, bool with_baseline)
{
	struct figure *figure = APPEND(trial->figures, trial->n_figures);

	*figure = (struct figure){ .unit = column->def->unit, .column = column };
	memcpy(figure->name, column->name, sizeof(figure->name));
	memcpy(figure->key, column->key, sizeof(figure->key));
	if (!with_baseline || figure->unit != UNIT_JOULE || !column->paired)
		return;
	figure = APPEND(trial->figures, trial->n_figures);
	*figure = (struct figure){ .unit = UNIT_JOULE,
				   .power = column->paired,
				   .energy_figure = trial->n_figures - 2,
				   .idle_w = spread_of(NULL, 0) };
	snprintf(figure->name, sizeof(figure->name), "%s above idle", column->name);
	snprintf(figure->key, sizeof(figure->key), "%.*s_above_idle_j",
		 (int)(strlen(column->key) - strlen("_j")), column->key);
}

void trial_add_command(struct trial *trial, const char *command, const char *name)
{
	size_t length = strlen(name);
	char *line = ALLOC(char, length + 1);

	parse_one_line(line, length + 1, name, length);
	*APPEND(trial->commands, trial->n_commands) =
		(struct trial_command){ .command = command,
					.name = alloc_string(parse_trim(line)),
					.results = ALLOC(struct result, trial->n_figures) };
	free(line);
}

static double parts_per_unit(const struct figure *figure)
{
	return pow(10, unit_styles[figure->unit].log_decimals);
}

/* Values are kept as logs give them, so that the results can be reproduced from a log. */
void trial_add_run(struct trial *trial, struct trial_run run)
{
	struct trial_command *candidate = &trial->commands[run.command];

	run.values[TIME_FIGURE] = run.conditions.seconds;
	for (size_t i = 0; i < trial->n_figures; i++) {
		const struct figure *figure = &trial->figures[i];

		if (figure->power)
			run.values[i] = run.values[figure->energy_figure] -
					figure->idle_w.mean * run.values[TIME_FIGURE];
		run.values[i] =
			round(run.values[i] * parts_per_unit(figure)) / parts_per_unit(figure);
	}
	candidate->n_runs++;
	candidate->n_failed += run.status != 0;
	candidate->n_throttled += run.conditions.throttle != 0;
	*APPEND(trial->runs, trial->n_runs) = run;
}

static void find_spreads(struct trial *trial, size_t command)
{
	struct trial_command *candidate = &trial->commands[command];
	double *by_figure = ALLOC(double, trial->n_figures * candidate->n_runs);

	for (size_t i = 0, taken = 0; i < trial->n_runs; i++) {
		if (trial->runs[i].command != command)
			continue;
		for (size_t figure = 0; figure < trial->n_figures; figure++)
			by_figure[figure * candidate->n_runs + taken] =
				trial->runs[i].values[figure];
		taken++;
	}
	for (size_t figure = 0; figure < trial->n_figures; figure++)
		candidate->results[figure].spread =
			spread_of(&by_figure[figure * candidate->n_runs], candidate->n_runs);
	free(by_figure);
}

/* An error in the idle power is the same for every run, so more runs do not average it out. */
static struct estimate estimate_for(const struct trial *trial, size_t command, size_t index)
{
	const struct figure *figure = &trial->figures[index];
	const struct result *results = trial->commands[command].results;
	double step = figure->unit == UNIT_CELSIUS ? 1 : 1 / parts_per_unit(figure);
	struct estimate estimate = estimate_of(&results[index].spread, step);

	if (figure->power)
		estimate.shared_error = sqrt(estimate_of(&figure->idle_w, 0).variance) *
					results[TIME_FIGURE].spread.mean;
	return estimate;
}

static void compare_with_first(struct trial *trial, size_t command, size_t figure)
{
	struct result *result = &trial->commands[command].results[figure];
	struct estimate own = estimate_for(trial, command, figure);
	struct estimate first = estimate_for(trial, 0, figure);
	double bonferroni_risk = RISK / (double)(trial->n_commands - 1);

	result->comparison = compare(own, first, RISK);
	result->holds_among_all = compare(own, first, bonferroni_risk).is_significant;
}

void trial_conclude(struct trial *trial)
{
	for (size_t command = 0; command < trial->n_commands; command++) {
		find_spreads(trial, command);
		for (size_t figure = 0; command && figure < trial->n_figures; figure++)
			compare_with_first(trial, command, figure);
	}
}

bool trial_is_complete(const struct trial *trial)
{
	return trial->n_runs == trial->n_rounds * trial->n_commands;
}

size_t trial_count_measured(const struct trial *trial, size_t figure)
{
	size_t count = 0;

	for (size_t i = 0; i < trial->n_commands; i++)
		count += trial->commands[i].results[figure].spread.count;
	return count;
}

const struct figure *trial_find_measured(const struct trial *trial, enum column_unit unit)
{
	for (size_t i = 0; i < trial->n_figures; i++)
		if (trial->figures[i].unit == unit && trial_count_measured(trial, i))
			return &trial->figures[i];
	return NULL;
}
