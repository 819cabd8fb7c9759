/* A trial for programs: its runs as CSV, or everything as JSON. */
#include "bench/report.h"
#include "bench/report_words.h"
#include "text/csv.h"
#include "text/json.h"

#include <math.h>

bool bench_owns_key(const char *key)
{
	static const char *const keys[] = { "command",     "name",  "number",   "run",
					    "exit_status", "order", "elapsed_s" };

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (strcmp(key, keys[i]) == 0)
			return true;
	return false;
}

static void add_csv_row(struct text *out, const struct trial *trial, const struct trial_run *run,
			const char *command)
{
	csv_add_string(out, command);
	text_add_char(out, ',');
	csv_add_string(out, trial->commands[run->command].name);
	text_add_format(out, ",%zu,%zu,%d", run->command + 1, run->round + 1, run->status);
	for (size_t i = 0; i < trial->n_figures; i++) {
		text_add_char(out, ',');
		if (!isnan(run->values[i]))
			text_add_fixed(out, run->values[i],
				       unit_styles[trial->figures[i].unit].log_decimals, 0);
	}
	text_add_char(out, '\n');
}

void bench_add_csv(struct text *out, const struct bench_report *report)
{
	const struct trial *trial = report->trial;

	text_add(out, "command,name,number,run,exit_status");
	for (size_t i = 0; i < trial->n_figures; i++)
		text_add_format(out, ",%s", trial->figures[i].key);
	text_add_char(out, '\n');
	for (const struct trial_run *run = trial->runs; run < trial->runs + trial->n_runs; run++) {
		json_t *valid = document_string(trial->commands[run->command].command);

		add_csv_row(out, trial, run, json_string_value(valid));
		json_decref(valid);
	}
}

static json_t *describe_run(const struct trial *trial, size_t index)
{
	const struct trial_run *run = &trial->runs[index];
	json_t *object =
		json_pack("{s:I, s:i}", "order", (json_int_t)index + 1, "exit_status", run->status);

	for (size_t i = 0; i < trial->n_figures; i++)
		json_object_set_new(object, trial->figures[i].key, document_number(run->values[i]));
	return object;
}

static json_t *identify(const struct trial *trial, size_t command)
{
	const struct trial_command *candidate = &trial->commands[command];

	return json_pack("{s:o, s:s, s:I}", "command", document_string(candidate->command), "name",
			 candidate->name, "number", (json_int_t)command + 1);
}

static json_t *describe_result(const struct trial *trial, size_t command)
{
	static const char *const keys[] = { "mean", "stddev", "median", "min", "max" };
	json_t *object = identify(trial, command);

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		json_object_set_new(object, keys[i], json_object());
	for (size_t figure = 0; figure < trial->n_figures; figure++) {
		const struct spread *spread = &trial->commands[command].results[figure].spread;
		const double values[] = { spread->mean, spread->stddev, spread->median, spread->min,
					  spread->max };

		for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
			json_object_set_new(json_object_get(object, keys[i]),
					    trial->figures[figure].key, document_number(values[i]));
	}
	json_t *runs = json_array();

	for (size_t i = 0; i < trial->n_runs; i++)
		if (trial->runs[i].command == command)
			json_array_append_new(runs, describe_run(trial, i));
	json_object_set_new(object, "runs", runs);
	return object;
}

static json_t *describe_comparison(const struct trial *trial, size_t command, size_t figure)
{
	const struct result *result = &trial->commands[command].results[figure];
	const struct comparison *comparison = &result->comparison;
	json_t *object = identify(trial, command);
	struct text verdict = { 0 };

	bench_add_verdict(&verdict, trial, command, figure);
	json_object_set_new(object, "key", json_string(trial->figures[figure].key));
	json_object_set_new(object, "ratio", document_number(comparison->ratio));
	json_object_set_new(object, "ci95",
			    isnan(comparison->low)
				    ? json_null()
				    : json_pack("[f, f]", comparison->low, comparison->high));
	json_object_set_new(object, "significant", json_boolean(comparison->is_significant));
	json_object_set_new(object, "significant_among_all", json_boolean(result->holds_among_all));
	json_object_set_new(object, "verdict", json_string(text_string(&verdict)));
	text_free(&verdict);
	return object;
}

static json_t *describe_baseline(const struct trial *trial)
{
	if (!trial->idle.seconds)
		return json_null();
	json_t *object = json_pack("{s:f}", "elapsed_s", trial->idle.seconds);

	for (size_t i = 0; i < trial->n_figures; i++)
		if (trial->figures[i].power)
			json_object_set_new(object, trial->figures[i].power->key,
					    document_number(trial->figures[i].idle_w.mean));
	return object;
}

void bench_add_json(struct text *out, const struct bench_report *report)
{
	const struct trial *trial = report->trial;
	json_t *results = json_array(), *comparisons = json_array(), *warnings = json_array();

	for (size_t command = 0; command < trial->n_commands; command++) {
		json_array_append_new(results, describe_result(trial, command));
		for (size_t figure = 0; command && figure < trial->n_figures; figure++)
			json_array_append_new(comparisons,
					      describe_comparison(trial, command, figure));
	}
	for (size_t i = 0; i < trial->warnings.count; i++)
		json_array_append_new(warnings, document_string(trial->warnings.items[i]));
	text_add_document(out, json_pack("{s:s, s:b, s:I, s:I, s:s, s:o, s:o, s:o, s:o, s:O?}",
					 "pwrstat", PWRSTAT_VERSION, "complete",
					 trial_is_complete(trial), "seed", (json_int_t)trial->seed,
					 "warmup", (json_int_t)trial->n_warmups, "note",
					 bench_energy_note(trial), "warnings", warnings, "baseline",
					 describe_baseline(trial), "comparisons", comparisons,
					 "results", results, "info", report->info));
}
