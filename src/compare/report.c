/* A comparison's report: what differs between the files, their curves, and its CSV and JSON. */
#include "compare/saved.h"
#include "describe/describe.h"
#include "report/page.h"

#include <sys/param.h>

static void add_row(struct records *rows, const struct trial *trial, size_t candidate,
		    size_t figure)
{
	static const char *const keys[] = { "first_mean", "mean", "ratio", "ci95_low",
					    "ci95_high" };
	const struct result *result = trial_result(trial, candidate, figure);
	const struct comparison *own = &result->comparison;
	const double numbers[] = { trial_mean(trial, 0, figure), result->spread.mean, own->ratio,
				   own->low, own->high };

	records_add_text(rows, (struct field){ "part" }, trial->name);
	records_add_text(rows, (struct field){ "name" }, trial->candidates[candidate].name);
	records_add_number(rows, (struct field){ "number" }, (double)candidate + 1);
	records_add_text(rows, (struct field){ "key" }, trial->figures[figure].key);
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		records_add_number(rows, (struct field){ keys[i], .digits = 10 }, numbers[i]);
	records_add_text(rows, (struct field){ "significant_among_all" },
			 !own->is_judged           ? NULL
			 : result->holds_among_all ? "true"
						   : "false");
	records_add_text(rows, (struct field){ "verdict" },
			 records_keep(rows, "%s", trial_verdict(trial, candidate, figure).text));
	records_end_row(rows);
}

static void write_csv(struct text *out, const void *subject)
{
	const struct trial_report *report = subject;

	FOR_EACH_TRIAL(trial, report, out) {
		struct records rows = { 0 };

		for (size_t candidate = 1; candidate < trial->n_candidates; candidate++)
			for (size_t figure = 0; figure < trial->n_figures; figure++)
				add_row(&rows, trial, candidate, figure);
		trial_write_csv(out, &rows, trial == report->trials);
	}
}

static void write_json(struct text *out, const void *subject)
{
	const struct trial_report *report = subject;
	const struct matching *matching = subject;
	struct json_writer json = { out };

	trial_report_open_json(&json, report);
	json_write(&json, "files", document_names(&report->options->shared.operands));
	json_write(&json, "differences", json_incref(matching->differences));
	json_write(&json, "drift_pct", json_real(matching->first.drift * 100));
	json_open_array(&json, "parts");
	FOR_EACH_TRIAL(trial, report, out) {
		json_open_object(&json, NULL);
		json_write(&json, "name", document_string(trial->name));
		trial_write_json(&json, report, trial);
		json_close(&json);
	}
	json_close(&json);
	json_close(&json);
}

const struct format *const compare_formats[] = REPORT_FORMATS(
	&(const struct format){ "csv", "csv", "one row for each comparison", .report = write_csv },
	&(const struct format){ "json", "json", "the statistics, and what differs",
				.report = write_json });

/* One figure of one file, and the slot that it has come to. */
struct curve {
	const struct timeline *timeline;
	size_t series, slot;
};

/* The files' curves share a timeline with the edges of them all. Returns false at their end. */
static bool add_slot(struct timeline *merged, struct curve *curves)
{
	int64_t from_ns = merged->edges_ns[merged->n_slots], to_ns = INT64_MAX;

	for (EACH(curve, curves, merged->n_series))
		if (curve->slot < curve->timeline->n_slots)
			to_ns = MIN(to_ns, curve->timeline->edges_ns[curve->slot + 1]);
	if (to_ns == INT64_MAX)
		return false;
	for (EACH(curve, curves, merged->n_series)) {
		struct point *point = timeline_point(merged, merged->n_slots, curve - curves);

		if (curve->slot < curve->timeline->n_slots) {
			*point = *timeline_point(curve->timeline, curve->slot, curve->series);
			curve->slot += curve->timeline->edges_ns[curve->slot + 1] == to_ns;
		}
		point->gap_from_ns = point->weight > 0 ? 0 : from_ns;
		point->gap_to_ns = point->weight > 0 ? 0 : to_ns;
	}
	merged->edges_ns[++merged->n_slots] = to_ns;
	return true;
}

/* Over each other, each from its own start. */
static void add_curves(struct text *out, const struct matching *matching,
		       const struct figure *figure)
{
	struct curve *curves FREED = ALLOC(struct curve, MAX_CURVES);
	struct series lines[MAX_CURVES];
	struct timeline merged FREED_BY(timeline_free);
	size_t count = 0, n_slots = 0;

	for (size_t i = 0; i < matching->n_files && count < MAX_CURVES; i++) {
		const struct timeline *own = &matching->files[i].curves;
		size_t series = saved_find_figure(&matching->files[i], figure->key);
		const char *name = basename(matching->first.candidates[i].name);

		if (series != NO_FIGURE && own->n_slots > 1 &&
		    timeline_whole(own, series).weight > 0) {
			lines[count] = (struct series){ count, phrase("%zu: %s", i + 1, name) };
			curves[count++] = (struct curve){ own, series };
			n_slots += own->n_slots;
		}
	}
	timeline_init(&merged, count, 2 * n_slots);
	while (add_slot(&merged, curves))
		continue;
	page_plot(out, &(struct plot){ figure->key, figure->name, figure->unit, &merged,
				       .series = lines, .n_series = count });
}

static void add_head(struct doc *doc, const void *subject)
{
	enum { ROOM = 56 };
	const struct matching *matching = subject;
	const struct trial *trial = &matching->first;
	struct table table FREED_BY(table_free) = { 0 };

	FOR_EACH_ENTRY(difference, matching->differences) {
		table_add(TABLE_UNDER(&table, "What differs", .align = TABLE_LEFT, .is_id = true),
			  describe_string(difference, "name"));
		FOR_EACH_ENTRY(value, json_object_get(difference, "values"))
			table_add(TABLE_UNDER(&table, trial->candidates[value_index].name,
					      .align = TABLE_LEFT, .max_width = ROOM),
				  json_is_string(value) ? json_string_value(value) : "-");
	}
	doc_table(doc, &table, NULL);
	doc_gap(doc);
	for (size_t i = 0; doc->medium->is_page && i < trial->n_figures; i++)
		if ((i == trial->power || trial->figures[i].is_asked_for) &&
		    !figure_is_amount(&trial->figures[i]) && key_is_valid(trial->figures[i].key))
			add_curves(&doc->words, matching, &trial->figures[i]);
	doc_flush(doc, DOC_CHART);
}

static void add_notes(struct doc *doc, const void *subject)
{
	const struct matching *matching = subject;

	if (matching->n_files > 1 && FIND(matching->files, matching->n_files, !it->is_described))
		doc_say(doc, DOC_NOTE,
			"Logs and exports do not describe the machine, so its settings may have "
			"differed.");
	else if (matching->n_files > 1 && !json_array_size(matching->differences) &&
		 !FIND(matching->files, matching->n_files,
		       memchr(it->is_unlike, true, it->n_figures)))
		doc_say(doc, DOC_NOTE, "The machines and their settings are alike.");
	if (matching->first.drift > 0)
		doc_say(doc, DOC_NOTE,
			"The intervals allow for %g%% of drift between separate sittings "
			"(--drift)%s.",
			matching->first.drift * 100,
			matching->first.rests_on_samples
				? ", and for what one run's samples may hide"
				: "");
	else if (matching->first.rests_on_samples)
		doc_say(doc, DOC_NOTE,
			"The samples of one run cannot show how much another run would differ.");
	doc_say(doc, DOC_NOTE, "%s", trial_energy_note(&matching->first));
}

void compare_report_make(struct matching *matching)
{
	struct trial_report *report = &matching->report;

	*report = (struct trial_report){
		"pwrstat compare", matching->n_files > 1 ? "File" : "Command",
		report->options,   &matching->first,
		report->n_trials,  .add_head = add_head,
		add_notes,         matching_make_trial
	};
	for (EACH(file, matching->files, matching->n_files))
		for (EACH(warning, file->warnings.items, file->warnings.count))
			names_add(&report->warnings, *warning);
}
