/* The report of bench and compare: its blocks, its JSON, and where each goes. */
#include "app/say.h"
#include "trial/words.h"

#include <sys/param.h>
#include <unistd.h>

/* With more candidates than this, the short report gives verdicts on the headline alone. */
enum { FEW_CANDIDATES = 3 };

/* Later trials have tables only, so that a page of many phases stays small. */
enum { MOST_PICTURED = 12 };

enum { PART_BYTES = 256 << 10 };

enum { NAME_WIDTH = 30, NAME_WIDTH_BESIDE_VERDICT = 20 };

const struct trial *trial_after(const struct trial_report *report, const struct trial *trial,
				struct text *out)
{
	if (out && out->length > PART_BYTES && report->reports) {
		if (report->shown_fd)
			say_text(report->shown_fd, out); /* a failure shows again at the end */
		else
			outfile_write(report->reports->being_written, out);
		text_clear(out);
	}
	return trial->index + 1 < report->n_trials
		       ? report->make_trial((void *)report, trial->index + 1)
		       : NULL;
}

void trial_report_conclude(struct trial_report *report)
{
	FOR_EACH_TRIAL(trial, report, NULL) {
		words_offer_bottom_line(report, trial);
		report->flaw = report->flaw ? report->flaw : trial_flaw(trial, trial->headline);
		for (size_t i = 0; i < report->options->n_gates; i++)
			gate_offer(&report->gates[i], &report->options->gates[i], trial);
	}
	for (EACH(gate, report->gates, report->options->n_gates)) {
		if (gate->n_alike)
			text_add_format(&gate->words, ", and likewise in %zu more comparison%s",
					gate->n_alike, gate->n_alike == 1 ? "" : "s");
		text_add_format(&gate->words, *gate->cure.text ? ". %s." : ".", gate->cure.text);
		text_string(&gate->words);
	}
}

void trial_report_free(struct trial_report *report)
{
	for (size_t i = 0; i < report->options->n_gates; i++)
		text_free(&report->gates[i].words);
	text_free(&report->bottom_line);
	names_free(&report->warnings);
}

/* Without energy, the command's own figures are the next best. */
static bool stands_in(const struct trial *trial, size_t figure)
{
	return trial->figures[figure].is_of_command && trial->energy == NO_FIGURE &&
	       trial->power == NO_FIGURE && trial_count_measured(trial, figure);
}

/* The leading cells of a row. NO_FIGURE stands for a row with all figures. */
static void add_names(struct table *table, const char *kind, const struct trial *trial,
		      size_t candidate, size_t figure)
{
	char *name FREED =
		alloc_format("%zu: %s", candidate + 1, trial->candidates[candidate].name);
	int width = figure == NO_FIGURE ? NAME_WIDTH : NAME_WIDTH_BESIDE_VERDICT;

	table_add(TABLE_UNDER(table, kind, .align = TABLE_LEFT, .max_width = width, .is_id = true),
		  name);
	if (figure != NO_FIGURE)
		table_add(TABLE_UNDER(table, "Figure", .align = TABLE_LEFT, .is_id = true),
			  trial->figures[figure].name);
}

/* Energy above idle follows its own energy, as pkg_above_idle_j does pkg_j. */
static bool has_mean_shown(const struct trial *trial, size_t figure)
{
	return figure == TIME_FIGURE || figure == trial->energy || figure == trial->power ||
	       trial_is_main(trial, figure) || stands_in(trial, figure) ||
	       (trial->figures[figure].is_above_idle && figure - 1 == trial->energy);
}

static void add_means(struct table *table, const struct trial *trial, const char *kind,
		      size_t candidate)
{
	add_names(table, kind, trial, candidate, NO_FIGURE);
	for (size_t i = 0; i < trial->n_figures; i++) {
		const struct spread *spread = &trial_result(trial, candidate, i)->spread;
		struct table_column column = { trial->figures[i].name,
					       "mean ± standard deviation of the runs",
					       .drop_rank = i == trial->power &&
							    !trial_is_main(trial, i) };
		struct phrase words = phrase(isnan(spread->stddev) ? "%s" : "%s ± %s",
					     words_value(trial, i, spread->mean).text,
					     words_value(trial, i, spread->stddev).text);

		if (has_mean_shown(trial, i))
			table_add(table_under(table, column), words.text);
	}
}

static void add_spreads(struct table *table, const struct trial *trial, const char *kind,
			size_t candidate)
{
	for (size_t i = 0; i < trial->n_figures; i++) {
		const struct spread *spread = &trial_result(trial, candidate, i)->spread;
		int decimals = trial->figures[i].shown_decimals;

		add_names(table, kind, trial, candidate, i);
		table_add_number(TABLE_UNDER(table, "Runs"), (double)spread->count, 0);
		table_add_number(TABLE_UNDER(table, "Mean"), spread->mean, decimals);
		table_add_number(TABLE_UNDER(table, "Std dev"), spread->stddev, decimals);
		table_add_number(TABLE_UNDER(table, "Min"), spread->min, decimals);
		table_add_number(TABLE_UNDER(table, "Max"), spread->max, decimals);
	}
}

static bool has_verdict_shown(const struct trial *trial, size_t figure)
{
	if (trial->n_candidates <= FEW_CANDIDATES)
		return trial_is_main(trial, figure) || stands_in(trial, figure);
	return figure == trial->headline || trial->figures[figure].is_asked_for;
}

static void add_verdict(struct table *table, const struct trial *trial, size_t candidate,
			size_t figure)
{
	const struct comparison *own = &trial_result(trial, candidate, figure)->comparison;

	add_names(table, "Against 1", trial, candidate, figure);
	table_add(TABLE_UNDER(table, "Ratio", "its mean over the first's"),
		  words_ratio(own, own->ratio).text);
	table_add(TABLE_UNDER(table, "95% interval"), words_interval(own).text);
	table_add(TABLE_UNDER(table, "Verdict", .align = TABLE_WRAP),
		  trial_verdict(trial, candidate, figure).text);
}

/* Unless `all`, only the main figures. */
static void add_tables(struct doc *doc, const struct trial *trial, const char *kind, bool all)
{
	FREED_BY(table_free) struct table values = { 0 }, verdicts = { 0 };

	for (size_t candidate = 0; candidate < trial->n_candidates; candidate++) {
		(all ? add_spreads : add_means)(&values, trial, kind, candidate);
		for (size_t i = 0; candidate && i < trial->n_figures; i++)
			if (all || has_verdict_shown(trial, i))
				add_verdict(&verdicts, trial, candidate, i);
	}
	doc_table(doc, &values, NULL);
	doc_gap(doc);
	doc_table(doc, &verdicts, NULL);
	doc_gap(doc);
}

static void add_trial(struct doc *doc, const struct trial_report *report, const struct trial *trial)
{
	bool folds = !doc->medium->is_read_from_end;

	if (trial->name || report->n_trials > 1)
		doc_say(doc, DOC_HEADING, "%s", trial->name ? trial->name : "Whole run");
	if (doc->medium->is_page && trial_is_sweep(trial))
		pictures_draw_sweep(&doc->words, trial);
	doc_flush(doc, DOC_CHART);
	add_tables(doc, trial, report->kind, !folds && report->options->verbose);
	if (folds) {
		doc_say(doc, DOC_FOLD, "Every figure");
		add_tables(doc, trial, report->kind, true);
		doc_unfold(doc);
	}
	if (doc->medium->is_page && trial->index < MOST_PICTURED)
		pictures_draw_runs(&doc->words, trial);
	doc_flush(doc, DOC_CHART);
}

static void add_body(struct doc *doc, const struct trial_report *report)
{
	const struct options *options = &report->options->shared;

	report->add_head(doc, report);
	for (EACH(label, options->labels, options->n_labels))
		text_add_format(&doc->words, "%s%s=%s",
				doc->words.length ? ", " : "Labels: ", label->key, label->value);
	doc_flush(doc, DOC_FACT);
	doc_gap(doc);
	FOR_EACH_TRIAL(trial, report, doc->out)
		add_trial(doc, report, trial);
	report->add_notes(doc, report);
}

/* The bottom line stands where the reader starts. */
static void add_conclusions(struct doc *doc, const struct trial_report *report)
{
	doc_gap(doc);
	if (!doc->medium->is_read_from_end)
		doc_say(doc, DOC_ANSWER, "%s", report->bottom_line.bytes);
	if (trial_is_sweep(report->trials))
		words_add_sweep(doc, report->trials);
	for (size_t i = 0; i < report->options->n_gates; i++)
		doc_say(doc, DOC_PLAIN, "%s", report->gates[i].words.bytes);
	if (doc->medium->is_read_from_end)
		doc_say(doc, DOC_ANSWER, "%s", report->bottom_line.bytes);
}

void trial_report_add_blocks(struct doc *doc, const void *subject)
{
	const struct trial_report *report = subject;
	bool is_text = doc->medium->is_read_from_end;

	(is_text ? add_body : add_conclusions)(doc, report);
	for (size_t i = 0; i < report->warnings.count; i++)
		doc_say(doc, DOC_WARNING, "Warning: %s", report->warnings.items[i]);
	(is_text ? add_conclusions : add_body)(doc, report);
}

void trial_write_csv(struct text *out, struct records *rows, bool with_heading)
{
	if (with_heading)
		records_write_heading(out, rows, RECORDS_CSV);
	records_write(out, rows, RECORDS_CSV);
	records_free(rows);
}

json_t *trial_describe_parameters(const struct trial *trial, size_t candidate)
{
	json_t *object = trial->parameters.count ? json_object() : NULL;

	for (size_t i = 0; i < trial->parameters.count; i++)
		json_object_set_new(
			object, trial->parameters.items[i],
			document_string(trial->candidates[candidate].parameters.items[i]));
	return object;
}

static json_t *identify(const struct trial *trial, size_t index)
{
	const struct candidate *candidate = &trial->candidates[index];

	return json_pack("{so ss sI so*}", "command", document_string(candidate->command), "name",
			 candidate->name, "number", (json_int_t)index + 1, "parameters",
			 trial_describe_parameters(trial, index));
}

static json_t *describe_sweep(const struct trial *trial)
{
	size_t none = trial->n_candidates;
	json_t *front = JSON_LIST(trial->candidates, none,
				  it->is_on_front ? identify(trial, it - trial->candidates) : NULL);

	return json_pack("{so so so}", "fastest",
			 identify(trial, trial_best(trial, trial->speed, none)), "least_energy",
			 identify(trial, trial_best(trial, trial->headline, none)), "front", front);
}

static void write_comparison(struct json_writer *json, const struct trial *trial, size_t candidate,
			     size_t figure)
{
	const struct result *result = trial_result(trial, candidate, figure);
	const struct comparison *own = &result->comparison;

	json_open_object(json, NULL);
	json_write_members(json, identify(trial, candidate));
	json_write_members(json, json_pack("{so so so? sb sb ss}", "key",
					   document_string(trial->figures[figure].key), "ratio",
					   document_number(own->ratio), "ci95",
					   json_pack("[ff]", own->low, own->high), "significant",
					   own->is_significant, "significant_among_all",
					   result->holds_among_all, "verdict",
					   trial_verdict(trial, candidate, figure).text));
	json_close(json);
}

void trial_write_json(struct json_writer *json, const struct trial_report *report,
		      const struct trial *trial)
{
	static const char *const keys[] = { "mean", "stddev", "median", "min", "max" };

	json_write(json, "main_key", document_string(trial->figures[trial->headline].key));
	if (trial_is_sweep(trial))
		json_write(json, "sweep", describe_sweep(trial));
	json_open_array(json, "comparisons");
	for (size_t candidate = 1; candidate < trial->n_candidates; candidate++)
		for (size_t figure = 0; figure < trial->n_figures; figure++)
			write_comparison(json, trial, candidate, figure);
	json_close(json);
	json_open_array(json, "results");
	for (size_t candidate = 0; candidate < trial->n_candidates; candidate++) {
		json_open_object(json, NULL);
		json_write_members(json, identify(trial, candidate));
		for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
			json_open_object(json, keys[i]);
			for (size_t figure = 0; figure < trial->n_figures; figure++) {
				const struct spread *own =
					&trial_result(trial, candidate, figure)->spread;
				const double values[] = { own->mean, own->stddev, own->median,
							  own->min, own->max };

				json_write(json, trial->figures[figure].key,
					   document_number(values[i]));
			}
			json_close(json);
		}
		if (report->write_runs)
			report->write_runs(json, report, candidate);
		json_close(json);
	}
	json_close(json);
}

void trial_report_open_json(struct json_writer *json, const struct trial_report *report)
{
	static const char *const outcomes[] = { "passed", "undecided", "failed", "not_measured" };
	const struct options *options = &report->options->shared;
	json_t *gates = JSON_LIST(
		report->gates, report->options->n_gates,
		json_pack("{so ss so}", "rule",
			  document_string(report->options->gates[it - report->gates].rule.text),
			  "outcome", outcomes[it->outcome], "summary",
			  document_string(it->words.bytes)));

	json_open_object(json, NULL);
	json_write_members(
		json, json_pack("{ss so so so ss so}", "pwrstat", PWRSTAT_VERSION, "bottom_line",
				document_string(report->bottom_line.bytes), "gates", gates,
				"labels", document_labels(options->labels, options->n_labels),
				"note", trial_energy_note(report->trials), "warnings",
				document_names(&report->warnings)));
}

static OPTION_TAKER(take_gate)
{
	struct trial_options *own = options;

	if (own->n_gates == MAX_GATES)
		return "at most 32 uses";
	return gate_parse(&own->gates[own->n_gates++], value)
		       ? NULL
		       : "a rule in quotes, such as 'pkg_j>+3%' or 'work_per_j<-5%'";
}

// clang-format off
const struct option_row trial_option_rows[] = {
	{ "fail-if", 0, "RULE", take_gate, 0,
	  "exit with 3 if a figure clearly moves this far from the first's, as in 'pkg_j>+3%', and "
	  "with 4 if that cannot be ruled out" },
	{ "expect-status", 0, "N", take_number, offsetof(struct trial_options, expected_status),
	  "a run that ends with this status has not failed", .is_rare = true, .is_exact = true },
	{ "verbose", 'v', NULL, take_flag, offsetof(struct trial_options, verbose),
	  "show every figure, with its range" },
	{ 0 }
};
// clang-format on

bool publish_has_data_on_stdout(const struct reports *reports)
{
	return FIND(reports->files.items, reports->n_formats, !(*it)->path);
}

/* Once -f has named the format of some file, it is not about standard output. */
static bool format_is_for_stdout(const struct options *options)
{
	const struct names *paths = &options->out_paths;

	return !paths->count || (options->format && !FIND(paths->items, paths->count,
							  !format_for_path(options->formats, *it)));
}

int publish_plan(struct reports *reports, const struct trial_options *options)
{
	const struct options *shared = &options->shared;

	for (EACH(path, shared->out_paths.items, shared->out_paths.count)) {
		if (!shared->format && !format_for_path(shared->formats, *path))
			return say_bad_usage(
				"-o '%s': pwrstat writes these results to files that end "
				"in .csv, .json, .md, .html or .txt; for another name, "
				"give the format with -f",
				*path);
		reports_add(reports, *path, format_chosen(shared, *path));
	}
	if (format_is_for_stdout(shared) && format_chosen(shared, NULL) != shared->formats[0])
		reports_add(reports, "-", shared->format);
	return STATUS_OK;
}

static int send(int fd, struct text *out)
{
	if (fd == STDOUT_FILENO)
		return say_data(out);
	say_text(fd, out);
	text_free(out);
	return STATUS_OK;
}

/* The warnings go to standard error, between the two halves of the text. */
static int show(int fd, struct trial_report *report)
{
	struct text out = { 0 };
	struct doc doc = doc_begin(&out, &text_medium, terminal_of(fd), report->title);

	report->shown_fd = fd;
	add_body(&doc, report);
	int status = send(fd, &out);

	for (size_t i = 0; i < report->warnings.count && !report->options->shared.quiet; i++)
		say("warning: %s", report->warnings.items[i]);
	if (status == STATUS_OK) {
		add_conclusions(&doc, report);
		status = send(fd, &out);
	}
	doc_end(&doc);
	return status;
}

int publish(struct reports *reports, struct trial_report *report)
{
	static const int statuses[] = { [GATE_UNDECIDED] = STATUS_GATE_UNDECIDED,
					[GATE_FAILED] = STATUS_GATE_FAILED,
					[GATE_UNMEASURED] = STATUS_FAILURE };
	const struct options *shared = &report->options->shared;

	trial_report_conclude(report);
	report->reports = reports;
	int status = reports_write(reports, report->title, trial_report_add_blocks, report);
	bool is_on_stdout = format_is_for_stdout(shared) && !publish_has_data_on_stdout(reports);
	bool is_shown = is_on_stdout || !shared->quiet || status != STATUS_OK;
	enum gate_outcome worst = GATE_PASSED;

	if (is_shown)
		status |= show(is_on_stdout ? STDOUT_FILENO : STDERR_FILENO, report);
	for (size_t i = 0; i < report->options->n_gates; i++) {
		if (report->gates[i].outcome != GATE_PASSED && !is_shown)
			say("%s", report->gates[i].words.bytes);
		worst = MAX(worst, report->gates[i].outcome);
	}
	if (report->flaw && !report->options->n_gates)
		status = say_failure("the results cannot be judged: %s", report->flaw);
	trial_report_free(report);
	return status == STATUS_OK ? statuses[worst] : status;
}
