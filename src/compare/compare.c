/* pwrstat compare: loads saved results of any kind, and reports on them. */
#include "compare/compare.h"

#include "app/input.h"
#include "app/playback.h"
#include "app/say.h"
#include "base/units.h"
#include "compare/matching.h"

#include <errno.h>
#include <math.h>
#include <poll.h>

enum { MAX_BYTES = 1 << 30, MAX_FILES = 256 };

struct gatherer {
	struct consumer consumer;
	struct saved *saved;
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

	(void)so_far;
	rows_fill(&gatherer->rows, interval);
	for (size_t i = TIME_FIGURE + 1; i < saved->n_figures; i++) {
		struct cell cell = rows_cell(&gatherer->rows, SUMMARY_ROW, saved->figures[i].key);

		values[i] = cell_has_value(cell) ? cell.value : NAN;
	}
	if (saved_add_sample(saved, interval->phase, values, &gatherer->why) < 0)
		gatherer->has_failed = consumer->has_enough = true;
}

static int end(struct consumer *consumer, const struct totals *totals)
{
	struct gatherer *gatherer = (struct gatherer *)consumer;

	saved_end_run(gatherer->saved);
	if (totals->caveat)
		saved_warn(gatherer->saved, "%s", totals->caveat);
	if (totals->has_status && totals->status)
		saved_warn(gatherer->saved, "its command failed");
	if (!gatherer->has_failed)
		return STATUS_OK;
	return say_failure("cannot compare %s: %s", gatherer->saved->path, gatherer->why.cause);
}

static void note_extent(struct saved *saved, const struct topology *topology)
{
	struct text cpus = { 0 };

	for (int unit = 0; unit < topology->count[SCOPE_PACKAGE]; unit++) {
		const struct unit *package = &topology->units[SCOPE_PACKAGE][unit];

		if (package->watched)
			names_add(&saved->packages, phrase("%d", package->id).text);
	}
	saved->is_whole_machine = saved->packages.count == (size_t)topology->count[SCOPE_PACKAGE];
	text_add_cpu_list(&cpus, &topology->chosen);
	if (!topology->watches_all)
		saved_warn(saved, "it was made with --cpu %s, and covers no more",
			   text_string(&cpus));
	text_free(&cpus);
}

static int gather_all(struct saved *saved, struct producer *producer)
{
	const struct run_info *run = &producer->run_info;
	struct gatherer gatherer = { { .sample = gather, .end = end }, saved };
	struct selection chosen = { 0 };

	note_extent(saved, &run->machine->topology);
	saved_add_figure(saved, "elapsed_s");
	for (size_t i = 0; i < run->columns->count; i++) {
		struct column *column = run->columns->items[i];

		if (column_probe(column, run->columns->catalogue) == AVAILABLE &&
		    saved_add_figure(saved, column->key) != NO_FIGURE)
			selection_add(&chosen, column);
	}
	selection_want(&chosen, run->columns->catalogue);
	rows_init(&gatherer.rows, &run->machine->topology, &chosen, SCOPE_SYSTEM);
	saved->info = json_incref(run->info);
	saved->labels = json_object();
	for (size_t i = 0; i < run->n_labels; i++)
		json_object_set_new(saved->labels, run->labels[i].key,
				    json_string(run->labels[i].value));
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

/* A recording, which can be large, is read no further than its first line. Returns 0 or -errno. */
static long read_all(struct input *input, struct text *bytes, bool *is_recording)
{
	bool has_first_line = false;

	while (!*is_recording) {
		char *room = text_room(bytes, INPUT_CHUNK_BYTES);
		long length = input_read(input, room);

		if (length == -EAGAIN) {
			poll(&(struct pollfd){ input->fd, POLLIN }, 1, input->has_more ? 0 : -1);
			continue;
		}
		if (length <= 0)
			return length;
		bytes->length += length;
		if (bytes->length > MAX_BYTES)
			return -EFBIG;
		if (memchr(room, '\0', length))
			break;
		if (!has_first_line && memchr(room, '\n', length)) {
			has_first_line = true;
			*is_recording = saved_is_recording(text_string(bytes), bytes->length);
		}
	}
	return 0;
}

static int load_input(struct saved *saved, const struct options *options, struct input *input)
{
	struct text bytes = { 0 };
	bool is_recording = false;
	long error = read_all(input, &bytes, &is_recording);
	int status = STATUS_OK;
	struct reason why;

	if (error)
		status = say_failure("cannot read %s: %s", saved->path, input_error_text(error));
	else if (is_recording && !userfile_is_regular(input->fd))
		status = say_failure("cannot compare %s: a recording must be in a file, not a pipe",
				     saved->path);
	else if (is_recording)
		status = load_recording(saved, options);
	else if (saved_read(saved, text_string(&bytes), bytes.length, &why) < 0)
		status = say_failure("cannot compare %s: %s", saved->path, why.cause);
	else if (input->is_mid_frame)
		saved_warn(saved, "it is cut short");
	text_free(&bytes);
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
	if (status == STATUS_OK && saved->device && !saved->is_of_device)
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
};

static int load_all(struct matching *matching, const struct compare_options *own,
		    const struct names *asked_for)
{
	const struct options *options = &own->trial.shared;
	struct privilege privilege;
	int error = privilege_init(&privilege), status = STATUS_OK;

	if (error)
		return say_failure("cannot give up the set-user-ID or set-group-ID: %s",
				   strerror(-error));
	privilege_drop(&privilege, false);
	for (size_t i = 0; i < options->operands.count && status == STATUS_OK; i++) {
		struct saved *saved = APPEND(matching->files, matching->n_files);

		saved->path = options->operands.items[i];
		saved->device = own->device;
		saved->asked_for = asked_for;
		status = load_saved(saved, options);
	}
	return status;
}

static int compare_files(struct matching *matching, struct reports *reports,
			 const struct compare_options *own, const struct names *asked_for)
{
	const struct trial_options *options = &own->trial;
	const struct names *shown = &options->shared.column_request.show;
	struct reason why;
	int status = load_all(matching, own, asked_for);

	if (status != STATUS_OK)
		return status;
	if (matching_make(matching, &why) < 0)
		return say_failure("%s", why.cause);
	for (size_t i = 0; i < shown->count; i++)
		if (trial_find(matching->trials, shown->items[i]) == NO_FIGURE)
			return say_failure(
				"--show: none of the files has a figure '%.64s' to compare",
				shown->items[i]);
	if ((status = reports_claim(reports, NULL)))
		return status;
	struct trial_report report = compare_report_make(matching, options);

	return publish(reports, &report);
}

static int compare_main(void *parsed)
{
	const struct trial_options *options = parsed;
	const struct names *shown = &options->shared.column_request.show;
	struct matching matching = { 0 };
	struct reports reports = { 0 };
	struct names asked_for = { 0 };

	if (!options->shared.operands.count || options->shared.operands.count > MAX_FILES)
		return say_bad_usage(
			"compare takes up to %d saved results: pwrstat compare old.json "
			"new.json",
			MAX_FILES);
	for (size_t i = 0; i < shown->count; i++)
		names_add(&asked_for, shown->items[i]);
	for (size_t i = 0; i < options->n_gates; i++)
		names_add(&asked_for, options->gates[i].word);
	int status = publish_plan(&reports, options);

	if (status == STATUS_OK)
		status = compare_files(&matching, &reports, parsed, &asked_for);
	reports_close(&reports);
	matching_free(&matching);
	names_free(&asked_for);
	return status;
}

static const struct option_row own_options[] = {
	{ "show", 's', "LIST", take_list, offsetof(struct options, column_request.show),
	  "compare these columns too, by name or key" },
	{ "device", 0, "NAME", take_text, offsetof(struct compare_options, device),
	  "of logs by device, compare this one, such as gpu0" },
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
	.main = compare_main,
};
