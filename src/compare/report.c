#include "compare/report.h"

#include "report/page.h"
#include "text/csv.h"
#include "text/json.h"

#include <math.h>

static void add_csv_row(struct text *out, const struct trial *trial, size_t candidate,
			size_t figure)
{
	const struct result *result = trial_result(trial, candidate, figure);
	const struct comparison *comparison = &result->comparison;
	const double numbers[] = { trial_result(trial, 0, figure)->spread.mean, result->spread.mean,
				   comparison->ratio, comparison->low, comparison->high };
	char *verdict = trial_verdict(trial, candidate, figure);

	csv_add_string(out, trial->name ? trial->name : "");
	text_add_char(out, ',');
	csv_add_string(out, trial->candidates[candidate].name);
	text_add_format(out, ",%zu,", candidate + 1);
	csv_add_string(out, trial->figures[figure].key);
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		text_add_format(out, isnan(numbers[i]) ? "," : ",%.10g", numbers[i]);
	text_add_format(out, ",%s,",
			!comparison->is_judged    ? ""
			: result->holds_among_all ? "true"
						  : "false");
	csv_add_string(out, verdict);
	text_add_char(out, '\n');
	free(verdict);
}

static TRIAL_WRITER(write_csv)
{
	const struct trial_report *report = subject;

	text_add(out, "part,name,number,key,first_mean,mean,ratio,ci95_low,ci95_high,"
		      "significant_among_all,verdict\n");
	for (const struct trial *trial = report->trials; trial < report->trials + report->n_trials;
	     trial++)
		for (size_t candidate = 1; candidate < trial->n_candidates; candidate++)
			for (size_t figure = 0; figure < trial->n_figures; figure++)
				add_csv_row(out, trial, candidate, figure);
}

static TRIAL_WRITER(write_json)
{
	const struct trial_report *report = subject;
	const struct matching *matching = report->source;
	json_t *document = trial_describe_report(report), *files = json_array();
	json_t *parts = json_array();

	for (size_t i = 0; i < matching->n_files; i++)
		json_array_append_new(files, document_string(matching->files[i].path));
	for (size_t i = 0; i < report->n_trials; i++) {
		json_t *part = json_pack("{s:o}", "name", document_string(report->trials[i].name));

		trial_describe(part, &report->trials[i]);
		json_array_append_new(parts, part);
	}
	json_object_set_new(document, "files", files);
	json_object_set(document, "differences", matching->differences);
	json_object_set_new(document, "parts", parts);
	text_add_document(out, document);
}

const struct format *const compare_formats[] = {
	&trial_text_format,
	&(const struct format){ "csv", "csv", "one row for each comparison", .report = write_csv },
	&(const struct format){ "json", "json", "the statistics, and what differs",
				.report = write_json },
	&trial_markdown_format,
	&trial_html_format,
	NULL,
};

static void add_curves_of(struct text *out, const struct matching *matching,
			  const struct figure *figure)
{
	struct curve curves[MAX_CURVES];
	struct names names = { 0 };

	for (size_t i = 0; i < matching->n_files && names.count < MAX_CURVES; i++) {
		const struct saved *file = &matching->files[i];
		size_t series = saved_find_figure(file, figure->key);

		if (series == NO_FIGURE || file->curves.n_slots < 2 ||
		    !(timeline_whole(&file->curves, series).weight > 0))
			continue;
		char *name = alloc_format("%zu: %s", i + 1,
					  basename(matching->trials->candidates[i].name));

		names_add(&names, name);
		curves[names.count - 1] =
			(struct curve){ names.items[names.count - 1], &file->curves, series };
		free(name);
	}
	if (names.count && key_is_valid(figure->key))
		page_overlay(out,
			     &(struct column_def){ figure->name, figure->key, "", figure->unit },
			     curves, names.count);
	names_free(&names);
}

static void add_curves(struct text *out, const void *source)
{
	const struct matching *matching = source;
	const struct trial *trial = matching->trials;

	for (size_t i = 0; i < trial->n_figures; i++)
		if ((i == trial->power || trial->figures[i].is_asked_for) &&
		    !figure_is_amount(&trial->figures[i]))
			add_curves_of(out, matching, &trial->figures[i]);
}

static void fill_differences(struct table *table, const struct matching *matching)
{
	enum { ROOM = 56 };

	table_add_column(
		table, (struct table_column){ "What differs", .align = TABLE_LEFT, .is_id = true });
	for (size_t i = 0; i < matching->n_files; i++)
		table_add_column(table,
				 (struct table_column){ matching->trials->candidates[i].name,
							.align = TABLE_LEFT, .max_width = ROOM });
	for (size_t row = 0; row < json_array_size(matching->differences); row++) {
		const json_t *difference = json_array_get(matching->differences, row);

		table_add(table, json_string_value(json_object_get(difference, "name")));
		for (size_t i = 0; i < matching->n_files; i++) {
			const char *value = json_string_value(
				json_array_get(json_object_get(difference, "values"), i));

			table_add(table, value ? value : "-");
		}
	}
}

static void add_machine_note(struct names *notes, const struct matching *matching)
{
	size_t n_described = 0;

	for (size_t i = 0; i < matching->n_files; i++)
		n_described += json_is_object(matching->files[i].info);
	if (n_described < matching->n_files)
		names_add(notes,
			  "Logs and exports do not describe the machine, so its settings may "
			  "have differed.");
	else if (!json_array_size(matching->differences))
		names_add(notes, "The machines and their settings are alike.");
}

/* A machine's total is the sum of whatever could be read, which may not be the same each time. */
static void warn_of_unlike_totals(struct names *warnings, const struct trial *trial)
{
	size_t total = trial_find(trial, "total_w");

	for (size_t i = 1; total != NO_FIGURE && i < trial->n_candidates; i++) {
		const struct result *own = trial->candidates[i].results;
		const struct result *first = trial->candidates->results;

		for (size_t figure = 0; figure < trial->n_figures; figure++) {
			if (trial->figures[figure].unit != UNIT_WATT || !own[total].spread.count ||
			    !first[total].spread.count ||
			    !own[figure].spread.count == !first[figure].spread.count)
				continue;
			char *warning = alloc_format("only some files have %s, so their totals may "
						     "cover different parts of the machine",
						     trial->figures[figure].name);

			names_add(warnings, warning);
			free(warning);
			return;
		}
	}
}

struct trial_report compare_report_make(const struct matching *matching)
{
	struct trial_report report = {
		"pwrstat compare",  matching->n_files > 1 ? "File" : "Command",
		matching->trials,   matching->n_trials,
		.source = matching, .add_charts = add_curves
	};

	if (matching->n_files > 1) {
		fill_differences(&report.differences, matching);
		add_machine_note(&report.notes, matching);
	}
	if (matching->trials->rests_on_samples)
		names_add(&report.notes, "The samples of one run cannot show how much another run "
					 "would differ.");
	names_add(&report.notes, trial_energy_note(matching->trials));
	for (size_t i = 0; i < matching->n_files; i++)
		for (size_t j = 0; j < matching->files[i].warnings.count; j++)
			names_add(&report.warnings, matching->files[i].warnings.items[j]);
	warn_of_unlike_totals(&report.warnings, matching->trials);
	return report;
}
