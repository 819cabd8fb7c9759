/* pwrstat compare: loads saved results of any kind, and reports on them. */
#include "compare/compare.h"

#include "app/input.h"
#include "app/playback.h"
#include "app/say.h"
#include "base/parse.h"
#include "base/units.h"
#include "column/total.h"
#include "compare/matching.h"
#include "format/log.h"
#include "job/sum.h"

#include <math.h>

enum { MAX_FILES = 256 };

/* Published measurements of the same work on different days mostly lie within this. */
#define USUAL_DRIFT 0.02

struct gatherer {
	struct consumer consumer;
	struct saved *saved;
	const struct run_info *run;
	struct rows rows; /* its columns are the figures after the time */
	struct reason why;
	bool has_failed;
};

static void gather(struct consumer *consumer, const struct interval *interval,
		   const struct totals *so_far)
{
	struct gatherer *gatherer = (struct gatherer *)consumer;
	struct saved *saved = gatherer->saved;
	double values[MAX_FIGURES] = { to_seconds(interval->length_ns) };

	saved->starts_late |=
		so_far->n_intervals == 1 && interval->end_ns - interval->length_ns > NS_PER_MS;
	rows_fill(&gatherer->rows, interval);
	for (size_t i = TIME_FIGURE + 1; i < saved->n_figures; i++) {
		struct cell cell = rows_cell(&gatherer->rows, SUMMARY_ROW, saved->figures[i].key);

		values[i] = cell_has_value(cell) ? cell.value : NAN;
	}
	if (saved_add_sample(saved, gatherer->run->has_phases ? interval->phase : NULL, values,
			     &gatherer->why) < 0)
		gatherer->has_failed = consumer->has_enough = true;
}

static int end(struct consumer *consumer, const struct totals *totals)
{
	struct gatherer *gatherer = (struct gatherer *)consumer;
	struct saved *saved = gatherer->saved;

	gatherer->has_failed = gatherer->has_failed || saved_end_run(saved, &gatherer->why) < 0;
	for (int i = 0; i < N_ENDINGS && !gatherer->has_failed && saved->n_parts; i++) {
		size_t figure = saved_find_figure(saved, ending_fields[i].key);

		if (figure != NO_FIGURE && cell_has_value(ending_cell(totals, i)))
			saved->parts->runs[figure] = ending_cell(totals, i).value;
	}
	if (totals->caveat)
		saved_warn(saved, "%s", totals->caveat);
	if (totals->caveat && gatherer->run->command)
		saved->flaw = totals->has_status ? "the recording is not of the whole command"
						 : FLAW_NO_END;
	saved_note_status(saved, totals->has_status ? totals->status : 0);
	if (!gatherer->has_failed)
		return STATUS_OK;
	return say_failure("cannot compare %s: %s", gatherer->saved->path, gatherer->why.cause);
}

static void note_extent(struct saved *saved, const struct run_info *run)
{
	const struct topology *topology = &run->machine->topology;
	struct coverage coverage = coverage_of(run->columns, NULL);
	struct text covers = { 0 };

	for (int unit = 0; unit < topology->count[SCOPE_PACKAGE]; unit++) {
		const struct unit *package = &topology->units[SCOPE_PACKAGE][unit];

		if (package->watched)
			names_add(&saved->packages, phrase("%d", package->id).text);
	}
	saved->is_whole_machine = saved->packages.count == (size_t)topology->count[SCOPE_PACKAGE];
	text_add_coverage(&covers, &coverage);
	names_add(&saved->covers, text_string(&covers));
	text_free(&covers);
}

static int gather_all(struct saved *saved, struct producer *producer)
{
	const struct run_info *run = &producer->run_info;
	struct gatherer gatherer = { { .sample = gather, .end = end }, saved, run };
	struct selection chosen = { 0 };

	saved_add_figure(saved, "elapsed_s");
	for (size_t i = 0; i < run->columns->count; i++) {
		struct column *column = run->columns->items[i];

		if (column_probe(column, run->columns->catalogue) == AVAILABLE &&
		    saved_add_figure(saved, column->key) != NO_FIGURE)
			selection_add(&chosen, column);
	}
	for (int i = ENDING_STATUS + 1; run->command && i < N_ENDINGS; i++)
		saved_add_figure(saved, ending_fields[i].key);
	note_extent(saved, run);
	selection_want(&chosen, run->columns->catalogue);
	rows_init(&gatherer.rows, &run->machine->topology, &chosen, SCOPE_SYSTEM);
	json_t *labels = document_labels(run->labels, run->n_labels);

	saved_describe(saved, run->info, labels);
	json_decref(labels);
	int status = run_intervals(producer, (struct consumer *[]){ &gatherer.consumer, NULL });

	rows_free(&gatherer.rows);
	selection_free(&chosen);
	return status;
}

static int load_recording(struct saved *saved, const struct options *options)
{
	struct playback *playback = ALLOC(struct playback, 1);
	struct loop loop = { 0 };
	struct playback_options own = { { options->argv, .quiet = options->quiet } };

	names_add(&own.shared.operands, saved->path);
	int status = playback_open(playback, &loop, &own);

	if (status == STATUS_OK && !playback->producer.is_over)
		status = gather_all(saved, &playback->producer);
	if (playback->reader.lost.length_ns)
		saved->flaw = FLAW_ROWS_CUT;
	if (loop.stop_signal)
		status = 128 + loop.stop_signal;
	playback_close(playback);
	loop_close(&loop);
	names_free(&own.shared.operands);
	names_free(&own.shared.column_request.show);
	names_free(&own.shared.column_request.enable);
	free(playback);
	return status;
}

static int load_input(struct saved *saved, const struct options *options, struct input *input)
{
	struct window window = { input, SIZE_MAX };
	int status = STATUS_OK;
	struct reason why;

	if (job_is_named(&(struct options){ .operands = { (char **)&saved->path, 1 } })) {
		status = job_describe(&window.bytes, saved->path, options->quiet);
		window.at = text_string(&window.bytes);
		window.end = window.at + window.bytes.length;
		window.has_ended = true;
	}
	window_fill(&window);
	window.at += parse_prefix(window.at, "\xef\xbb\xbf") ? 3 : 0;
	bool is_recording = saved_is_recording(&window);

	if (is_recording && !userfile_is_regular(input->fd))
		status = say_failure("cannot compare %s: a recording must be in a file, not a pipe",
				     saved->path);
	else if (is_recording)
		status = load_recording(saved, options);
	else if (status == STATUS_OK && saved_read(saved, &window, &why) < 0)
		status = say_failure("cannot compare %s: %s", saved->path, why.cause);
	else if (input->is_mid_frame)
		saved_warn(saved, "it is cut short");
	text_free(&window.bytes);
	return status;
}

static int load_saved(struct saved *saved, const struct options *options)
{
	int fd = userfile_open_input(saved->path), status = STATUS_OK;

	if (fd < 0)
		return say_failure("cannot read %s: %s", saved->path, strerror(-fd));
	struct input *input = ALLOC(struct input, 1);

	input->fd = fd;
	for (size_t i = 0; i < options->out_paths.count; i++)
		if (userfile_is_at(fd, options->out_paths.items[i]))
			status = say_bad_usage("-o '%s' would overwrite a file that is compared",
					       options->out_paths.items[i]);
	if (status == STATUS_OK)
		status = load_input(saved, options, input);
	if (status == STATUS_OK && saved->intake->device && !saved->is_of_device)
		status = say_failure("--device: %s is no log of devices; make one with --by "
				     "device, also from a recording with pwrstat replay",
				     saved->path);
	input_close(input);
	free(input);
	return status;
}

struct compare_options {
	struct trial_options trial;
	const char *device;
	double drift;
};

static int load_all(struct matching *matching)
{
	const struct options *options = &matching->intake.options->shared;
	int status = playback_give_up_privilege();

	for (size_t i = 0; i < options->operands.count && status == STATUS_OK; i++) {
		struct saved *saved = APPEND(matching->files, matching->n_files);

		saved->path = options->operands.items[i];
		saved->intake = &matching->intake;
		status = load_saved(saved, options);
	}
	return status;
}

static int compare_files(struct matching *matching, struct reports *reports)
{
	const struct trial_options *options = matching->intake.options;
	const struct names *shown = &options->shared.column_request.show;
	struct reason why;
	int status = load_all(matching);

	if (status != STATUS_OK)
		return status;
	if (matching_make(matching, &why) < 0)
		return say_failure("%s", why.cause);
	for (size_t i = 0; i < shown->count; i++)
		if (trial_find(&matching->first, shown->items[i]) == NO_FIGURE)
			return say_failure(
				"--show: none of the files has a figure '%.64s' to compare",
				shown->items[i]);
	if ((status = reports_claim(reports, NULL)))
		return status;
	struct trial_report report = compare_report_make(matching);

	return publish(reports, &report);
}

static int compare_main(void *parsed)
{
	const struct compare_options *own = parsed;
	const struct trial_options *options = &own->trial;
	const struct names *shown = &options->shared.column_request.show;
	struct matching matching = { { options, own->device }, own->drift };
	struct reports reports = { 0 };

	if (!options->shared.operands.count || options->shared.operands.count > MAX_FILES)
		return say_bad_usage(
			"compare takes up to %d saved results: pwrstat compare old.json "
			"new.json",
			MAX_FILES);
	for (size_t i = 0; i < shown->count; i++)
		names_add(&matching.intake.asked_for, shown->items[i]);
	for (size_t i = 0; i < options->n_gates; i++)
		names_add(&matching.intake.asked_for, options->gates[i].word);
	int status = publish_plan(&reports, options);

	if (status == STATUS_OK)
		status = compare_files(&matching, &reports);
	reports_close(&reports);
	matching_free(&matching);
	return status;
}

static OPTION_TAKER(take_drift)
{
	double percent = 0;
	bool is_valid = (!strcmp(value, "0") || parse_percent(value, &percent)) && percent >= 0 &&
			percent < 100;

	*(double *)field = percent / 100;
	return is_valid ? NULL : "a percentage such as 2% or 0%";
}

static const struct option_row own_options[] = {
	{ "show", 's', "LIST", take_list, offsetof(struct options, column_request.show),
	  "compare these columns too, by name or key" },
	{ "device", 0, "NAME", take_text, offsetof(struct compare_options, device),
	  "of logs by device, compare this one, such as gpu0" },
	{ "drift", 0, "PERCENT", take_drift, offsetof(struct compare_options, drift),
	  "how far separate sittings differ for no reason; 2% unless given", .is_exact = true },
	{ 0 },
};

const struct subcommand compare_subcommand = {
	.name = "compare",
	.operands = " FILE...",
	.help = "Say how saved benchmarks, totals, logs or recordings differ.",
	.examples = { { "old.json new.json", "two saved benchmarks" },
		      { "a.pwr b.pwr -o both.html", "two runs' curves over each other" },
		      { "a.csv b.csv --fail-if 'pkg_w>+3%'", "exit with 3 if b draws more" } },
	.tables = { own_options, trial_option_rows, output_options, common_options },
	.formats = compare_formats,
	.takes_operands = true,
	.options_size = sizeof(struct compare_options),
	.defaults = &(const struct compare_options){ .drift = USUAL_DRIFT },
	.main = compare_main,
};
