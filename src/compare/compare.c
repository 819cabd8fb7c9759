/* pwrstat compare: loads saved results of any kind, and reports on them. */
#include "app/say.h"
#include "app/subcommand.h"
#include "base/parse.h"
#include "compare/saved.h"
#include "format/log.h"
#include "job/sum.h"
#include "sample/steps.h"

enum { MAX_FILES = 256 };

/* Published measurements of the same work on different days mostly lie within this. */
#define USUAL_DRIFT 0.02

struct gatherer {
	struct consumer consumer;
	struct saved *saved;
	const struct run_info *run;
	bool takes_totals; /* since some samples are too short for the service's steps */
	struct rows *rows; /* its columns are the figures after the time */
};

static void add_cells(struct gatherer *gatherer, const struct interval *interval, const char *phase)
{
	struct saved *saved = gatherer->saved;
	double values[MAX_FIGURES] = { to_seconds(interval->length_ns) };

	rows_fill(gatherer->rows, interval);
	for (size_t i = TIME_FIGURE + 1; i < saved->n_figures; i++) {
		struct cell cell = rows_cell(gatherer->rows, SUMMARY_ROW, saved->figures[i].key);

		values[i] = cell_has_value(cell) ? cell.value : NAN;
	}
	if (gatherer->takes_totals)
		saved_add_run(saved, phase ? phase_shown(phase) : NULL, values, 0);
	else
		saved_add_sample(saved, phase, values);
}

static void gather(struct consumer *consumer, const struct interval *interval,
		   const struct totals *so_far)
{
	struct gatherer *gatherer = (struct gatherer *)consumer;

	gatherer->saved->starts_late |=
		so_far->n_intervals == 1 && interval->end_ns - interval->length_ns > NS_PER_MS;
	if (!gatherer->takes_totals)
		add_cells(gatherer, interval, gatherer->run->has_phases ? interval->phase : NULL);
	consumer->has_enough = saved_is_refused(gatherer->saved);
}

static int end(struct consumer *consumer, const struct totals *totals)
{
	struct gatherer *gatherer = (struct gatherer *)consumer;
	struct saved *saved = gatherer->saved;

	if (gatherer->takes_totals && totals->n_intervals)
		add_cells(gatherer, &totals->all, NULL);
	for (size_t i = 0; i < totals->n_phases; i++)
		add_cells(gatherer, totals_phase(totals, i), totals->phases[i].head.phase);
	if (gatherer->takes_totals && !interval_is_complete(&totals->all, totals->catalogue))
		saved_warn(saved, "counts were lost, so some of its totals are unknown");
	saved_end_run(saved);
	for (int i = 0; i < N_ENDINGS && saved->n_parts && saved->parts->n_runs; i++) {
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
	return STATUS_OK;
}

static int gather_all(struct saved *saved, struct producer *producer)
{
	const struct run_info *run = &producer->run_info;
	const struct topology *topology = &run->machine->topology;
	struct rows rows FREED_BY(rows_free) = { 0 };
	struct gatherer gatherer = { { .sample = gather, .end = end }, saved, run, .rows = &rows };
	struct selection chosen FREED_BY(selection_free) = { 0 };
	json_auto_t *labels = document_labels(run->labels, run->n_labels);

	saved_add_figure(saved, "elapsed_s");
	for (EACH_COLUMN(column, run->columns))
		if (column_probe(column, run->columns->catalogue) == AVAILABLE &&
		    saved_add_figure(saved, column->key) != NO_FIGURE)
			selection_add(&chosen, column);
	for (int i = ENDING_STATUS + 1; run->command && i < N_ENDINGS; i++)
		saved_add_figure(saved, ending_fields[i].key);
	for (EACH(package, topology->units[SCOPE_PACKAGE], topology->count[SCOPE_PACKAGE]))
		if (package->watched)
			names_add_format(&saved->packages, "%d", package->id);
	saved->is_whole_machine = saved->packages.count == (size_t)topology->count[SCOPE_PACKAGE];
	selection_want(&chosen, run->columns->catalogue);
	int64_t least_ns = FEWEST_STEPS * catalogue_step_ns(run->columns->catalogue);
	struct coverage coverage = coverage_of(run->columns, NULL);
	json_auto_t *covers = document_coverage(&coverage);

	names_add(&saved->covers, json_string_value(covers));
	gatherer.takes_totals = least_ns && (run->command || run->period_ns < least_ns);
	gatherer.consumer.needs_phases = gatherer.takes_totals;
	rows_init(&rows, topology, &chosen, SCOPE_SYSTEM);
	saved_describe(saved, run->info, labels);
	return run_intervals(producer, (struct consumer *[]){ &gatherer.consumer, NULL });
}

static int load_recording(struct saved *saved, const struct options *options)
{
	struct playback *playback FREED = ALLOC(struct playback, 1);
	struct loop loop FREED_BY(loop_close) = { 0 };
	struct playback_options own = { { options->argv, .operands = { (char **)&saved->path, 1 },
					  .quiet = options->quiet } };
	int status = playback_open(playback, &loop, &own);

	if (status == STATUS_OK && !playback->producer.is_over)
		status = gather_all(saved, &playback->producer);
	if (playback->reader.lost.length_ns)
		saved->flaw = FLAW_ROWS_CUT;
	playback_close(playback);
	names_free(&own.shared.column_request.show);
	names_free(&own.shared.column_request.enable);
	return loop.stop_signal ? 128 + loop.stop_signal : status;
}

static int load_text(struct lookahead *text, const struct options *options)
{
	struct saved *saved = text->saved;
	char **out = FIND(options->out_paths.items, options->out_paths.count,
			  userfile_is_at(text->input.fd, *it));
	int status = STATUS_OK;

	if (out)
		return say_bad_usage("-o '%s' would overwrite a file that is compared", *out);
	if (job_is_named(&(struct options){ .operands = { (char **)&saved->path, 1 } })) {
		status = job_describe(&text->bytes, saved->path, options->quiet);
		text->at = text_string(&text->bytes);
		text->end = text->at + text->bytes.length;
		text->has_ended = true;
	}
	lookahead_fill(text);
	text->at += parse_prefix(text->at, "\xef\xbb\xbf") ? 3 : 0;
	if (!saved_is_recording(text)) {
		saved_read(text);
		if (text->input.is_mid_frame)
			saved_warn(saved, "it is cut short");
		return status;
	}
	saved->why = (struct reason){ 0 }; /* its own reader mends what it can */
	if (userfile_is_regular(text->input.fd))
		return load_recording(saved, options);
	return say_failure("cannot compare %s: a recording must be in a file, not a pipe",
			   saved->path);
}

static int load_saved(struct saved *saved, const struct options *options)
{
	struct lookahead text = { saved, SIZE_MAX, { userfile_open_input(saved->path) } };

	if (text.input.fd < 0)
		return say_failure("cannot read %s: %s", saved->path, strerror(-text.input.fd));
	int status = load_text(&text, options);

	input_close(&text.input);
	text_free(&text.bytes);
	if (status == STATUS_OK && saved_is_refused(saved))
		return say_failure("cannot compare %s: %s", saved->path, saved->why.cause);
	if (status == STATUS_OK && saved->matching->device && !saved->is_of_device)
		return say_failure("--device: %s is no log of devices; make one with --by "
				   "device, also from a recording with pwrstat replay",
				   saved->path);
	return status;
}

struct compare_options {
	struct trial_options trial;
	const char *device;
	double drift;
};

static int compare_main(void *parsed)
{
	const struct compare_options *own = parsed;
	const struct trial_options *options = &own->trial;
	const struct names *shown = &options->shared.column_request.show,
			   *paths = &options->shared.operands;
	struct matching matching FREED_BY(
		matching_free) = { { .options = options }, own->device, own->drift };
	struct reports reports FREED_BY(reports_close) = { 0 };
	struct reason why;

	if (!paths->count || paths->count > MAX_FILES)
		return say_bad_usage(
			"compare takes up to %d saved results: pwrstat compare old.json new.json",
			MAX_FILES);
	int status = publish_plan(&reports, options);

	if (status || (status = playback_give_up_privilege()))
		return status;
	for (size_t i = 0; i < paths->count; i++) {
		*APPEND(matching.files, matching.n_files) =
			(struct saved){ paths->items[i], &matching };
		if ((status = load_saved(&matching.files[i], &options->shared)))
			return status;
	}
	if (matching_make(&matching, &why) < 0)
		return say_failure("%s", why.cause);
	char **unknown =
		FIND(shown->items, shown->count, trial_find(&matching.first, *it) == NO_FIGURE);

	if (unknown)
		return say_failure("--show: none of the files has a figure '%.64s' to compare",
				   *unknown);
	status = outfiles_claim(&reports.files);
	compare_report_make(&matching);
	return status ? status : publish(&reports, &matching.report);
}

static OPTION_TAKER(take_drift)
{
	double share = *(double *)field = strcmp(value, "0") == 0 ? 0 : parse_percent(value) / 100;

	return share >= 0 && share < 1 ? NULL : "a percentage such as 2% or 0%";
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
