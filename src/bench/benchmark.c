#include "bench/benchmark.h"

#include "base/parse.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>

void benchmark_init(struct benchmark *benchmark, const struct bench_options *options)
{
	*benchmark = (struct benchmark){ options };
	trial_init(&benchmark->trial);
	APPEND(benchmark->measures, benchmark->n_measures)->origin = FROM_CLOCK;
}

void benchmark_free(struct benchmark *benchmark)
{
	settings_list_free(&benchmark->settings);
	trial_free(&benchmark->trial);
	free(benchmark->measures);
	free(benchmark->runs);
	json_decref(benchmark->info);
}

static void add(struct benchmark *benchmark, struct figure figure, enum figure_origin origin,
		const struct column *column)
{
	trial_add_figure(&benchmark->trial, figure);
	*APPEND(benchmark->measures, benchmark->n_measures) =
		(struct measure){ origin, column, spread_of(NULL, 0) };
}

static void add_by_key(struct benchmark *benchmark, const char *key, enum figure_origin origin,
		       const struct column *column)
{
	struct figure figure;

	figure_by_word(&figure, key);
	add(benchmark, figure, origin, column);
}

static void add_above_idle(struct benchmark *benchmark, const struct column *power)
{
	const struct figure *energy = &benchmark->trial.figures[benchmark->n_measures - 1];
	struct figure figure = { .unit = UNIT_JOULE, energy->decimals, .is_above_idle = true };

	snprintf(figure.name, sizeof(figure.name), "%s above idle", energy->name);
	snprintf(figure.key, sizeof(figure.key), "%.*s_above_idle_j",
		 (int)(strlen(energy->key) - strlen("_j")), energy->key);
	if (benchmark->options->baseline)
		add(benchmark, figure, FROM_IDLE_POWER, power);
}

void benchmark_add_column(struct benchmark *benchmark, const struct column *column,
			  bool is_asked_for)
{
	struct figure figure = figure_of_column(column);

	figure.is_asked_for = is_asked_for;
	add(benchmark, figure, FROM_COLUMN, column);
	if (column_is_energy(column))
		add_above_idle(benchmark, column->paired);
}

void benchmark_add_energy_of(struct benchmark *benchmark, const struct column *power,
			     const char *key)
{
	add_by_key(benchmark, key, FROM_POWER, power);
	add_above_idle(benchmark, power);
}

size_t benchmark_best_energy(const struct benchmark *benchmark)
{
	size_t best = NO_FIGURE;
	int best_rank = INT_MAX;

	for (size_t i = 0; i < benchmark->n_measures; i++) {
		const struct figure *figure = &benchmark->trial.figures[i];

		if (figure->unit == UNIT_JOULE && figure_rank(figure) < best_rank &&
		    benchmark->measures[i].column->availability != UNAVAILABLE) {
			best = i;
			best_rank = figure_rank(figure);
		}
	}
	return best;
}

void benchmark_add_candidates(struct benchmark *benchmark)
{
	const struct settings_list *settings = &benchmark->settings;
	const struct sweep *sweep = &settings->sweep;

	if (benchmark->options->work || benchmark->options->rate) {
		add_by_key(benchmark, "work", FROM_WORK, NULL);
		add_by_key(benchmark, "work_per_s", FROM_WORK_PER_S, NULL);
		if (benchmark_best_energy(benchmark) != NO_FIGURE)
			add_by_key(benchmark, "work_per_j", FROM_WORK_PER_J, NULL);
	}
	for (size_t i = 0; i < sweep->n_parameters; i++)
		names_add(&benchmark->trial.parameters, sweep->names.items[i]);
	for (const struct setting *setting = settings->items;
	     setting < settings->items + settings->count; setting++) {
		struct candidate *candidate = trial_add_candidate(&benchmark->trial, setting->name,
								  setting->command.line);

		for (size_t i = 0; i < sweep->n_parameters; i++)
			names_add(&candidate->parameters,
				  sweep_value(sweep, setting->combination, i));
	}
}

void benchmark_add_run(struct benchmark *benchmark, struct bench_run run, double *values,
		       double found)
{
	double seconds = run.conditions.seconds;
	double work = benchmark->options->rate ? found * seconds : found;

	for (size_t i = 0; i < benchmark->n_measures; i++) {
		switch (benchmark->measures[i].origin) {
		case FROM_CLOCK:
			values[i] = seconds;
			break;
		case FROM_COLUMN:
			break;
		case FROM_POWER:
			values[i] *= seconds;
			break;
		case FROM_IDLE_POWER:
			values[i] = values[i - 1] - benchmark->measures[i].idle_w.mean * seconds;
			break;
		case FROM_WORK:
			values[i] = work;
			break;
		case FROM_WORK_PER_S:
			values[i] = work / seconds;
			break;
		case FROM_WORK_PER_J:
			values[i] = work / values[benchmark_best_energy(benchmark)];
		}
	}
	run.round = trial_result(&benchmark->trial, run.setting, TIME_FIGURE)->n_values;
	trial_add_run(&benchmark->trial, run.setting, values);
	*APPEND(benchmark->runs, benchmark->n_runs) = run;
}

bool benchmark_is_complete(const struct benchmark *benchmark)
{
	return benchmark->n_runs == benchmark->n_rounds * benchmark->settings.count;
}

bool benchmark_owns_key(const struct benchmark *benchmark, const char *key)
{
	static const char *const keys[] = { "command",     "name",  "number",   "run",
					    "exit_status", "order", "elapsed_s" };
	const char *parameter = parse_prefix(key, "parameter_");

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (strcmp(key, keys[i]) == 0)
			return true;
	if ((benchmark->options->work || benchmark->options->rate) &&
	    (!strcmp(key, "work") || !strcmp(key, "work_per_s") || !strcmp(key, "work_per_j")))
		return true;
	return parameter && names_have(&benchmark->settings.sweep.names, parameter);
}
