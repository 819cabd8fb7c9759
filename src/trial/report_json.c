/* The members that the documents of bench and compare share. */
#include "text/json.h"
#include "trial/tables.h"

#include <math.h>

json_t *trial_describe_parameters(const struct trial *trial, const struct candidate *candidate)
{
	json_t *object = json_object();

	for (size_t i = 0; i < candidate->parameters.count; i++)
		json_object_set_new(object, trial->parameters.items[i],
				    document_string(candidate->parameters.items[i]));
	return object;
}

static json_t *identify(const struct trial *trial, size_t index)
{
	const struct candidate *candidate = &trial->candidates[index];

	return json_pack("{s:o, s:s, s:I, s:o*}", "command", document_string(candidate->command),
			 "name", candidate->name, "number", (json_int_t)index + 1, "parameters",
			 trial->parameters.count ? trial_describe_parameters(trial, candidate)
						 : NULL);
}

static json_t *describe_result(const struct trial *trial, size_t candidate)
{
	static const char *const keys[] = { "mean", "stddev", "median", "min", "max" };
	json_t *object = identify(trial, candidate);

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		json_object_set_new(object, keys[i], json_object());
	for (size_t figure = 0; figure < trial->n_figures; figure++) {
		const struct spread *spread = &trial_result(trial, candidate, figure)->spread;
		const double values[] = { spread->mean, spread->stddev, spread->median, spread->min,
					  spread->max };

		for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
			json_object_set_new(json_object_get(object, keys[i]),
					    trial->figures[figure].key, document_number(values[i]));
	}
	return object;
}

static json_t *describe_comparison(const struct trial *trial, size_t candidate, size_t figure)
{
	const struct result *result = trial_result(trial, candidate, figure);
	const struct comparison *comparison = &result->comparison;
	json_t *object = identify(trial, candidate);
	char *verdict = trial_verdict(trial, candidate, figure);

	json_object_set_new(object, "key", document_string(trial->figures[figure].key));
	json_object_set_new(object, "ratio", document_number(comparison->ratio));
	json_object_set_new(object, "ci95",
			    isnan(comparison->low)
				    ? json_null()
				    : json_pack("[f, f]", comparison->low, comparison->high));
	json_object_set_new(object, "significant", json_boolean(comparison->is_significant));
	json_object_set_new(object, "significant_among_all", json_boolean(result->holds_among_all));
	json_object_set_new(object, "verdict", json_string(verdict));
	free(verdict);
	return object;
}

static json_t *describe_sweep(const struct trial *trial)
{
	size_t none = trial->n_candidates;
	json_t *front = json_array();

	for (size_t i = 0; i < trial->n_candidates; i++)
		if (trial->candidates[i].is_on_front)
			json_array_append_new(front, identify(trial, i));
	return json_pack("{s:o, s:o, s:o}", "fastest",
			 identify(trial, trial_best(trial, trial->speed, none)), "least_energy",
			 identify(trial, trial_best(trial, trial->headline, none)), "front", front);
}

void trial_describe(json_t *object, const struct trial *trial)
{
	json_t *results = json_array(), *comparisons = json_array();

	for (size_t candidate = 0; candidate < trial->n_candidates; candidate++) {
		json_array_append_new(results, describe_result(trial, candidate));
		for (size_t figure = 0; candidate && figure < trial->n_figures; figure++)
			json_array_append_new(comparisons,
					      describe_comparison(trial, candidate, figure));
	}
	json_object_set_new(object, "main_key",
			    document_string(trial->figures[trial->headline].key));
	if (trial_is_sweep(trial))
		json_object_set_new(object, "sweep", describe_sweep(trial));
	json_object_set_new(object, "comparisons", comparisons);
	json_object_set_new(object, "results", results);
}

json_t *trial_describe_report(const struct trial_report *report)
{
	static const char *const outcomes[] = { "passed", "undecided", "failed", "not_measured" };
	json_t *labels = json_object(), *warnings = json_array(), *gates = json_array();
	char *bottom_line = tables_bottom_line(report);

	for (size_t i = 0; i < report->n_labels; i++)
		json_object_set_new(labels, report->labels[i].key,
				    document_string(report->labels[i].value));
	for (size_t i = 0; i < report->warnings.count; i++)
		json_array_append_new(warnings, document_string(report->warnings.items[i]));
	for (size_t i = 0; i < report->n_findings; i++)
		json_array_append_new(
			gates, json_pack("{s:o, s:s, s:o}", "rule",
					 document_string(report->findings[i].rule), "outcome",
					 outcomes[report->findings[i].outcome], "summary",
					 document_string(report->findings[i].sentence)));
	json_t *document =
		json_pack("{s:s, s:o, s:o, s:o, s:s, s:o}", "pwrstat", PWRSTAT_VERSION,
			  "bottom_line", document_string(bottom_line), "gates", gates, "labels",
			  labels, "note", trial_energy_note(report->trials), "warnings", warnings);

	free(bottom_line);
	return document;
}
