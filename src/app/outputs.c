/* The consumer that gives each interval to each output, at the pace of that output's reader. */
#include "app/column_check.h"
#include "app/outfile.h"
#include "app/run.h"
#include "app/say.h"
#include "format/usage.h"

#include <stdatomic.h>
#include <unistd.h>

/* Compressed text is held for at most this long, and a kill loses no more. */
#define FLUSH_NS (5 * NS_PER_S)

#define MIXED_PHASE "(mixed)"

struct output {
	struct output_config config;
	const struct format *format;
	struct outfile *file;
	void *state; /* NULL until it is open */
	char *news;  /* of how --append has mended it; may be NULL */
	bool has_started;
	int n_cpus_in_heading;
	int64_t flushed_ns;

	/* Interim intervals, and those for which its reader is too far behind. */
	struct sample held;
	size_t n_merged, n_dropped;
};

struct outputs {
	struct consumer consumer;
	struct producer *producer;
	struct outfiles files;
	struct output *items;
	size_t count;
	struct text text;
	struct rows limit_check;
};

/* Others give totals, and so take all of a run, whatever -n and --totals say. */
static bool shows_rows(const struct output *output)
{
	return output->format->kind == FORMAT_TEXT || output->format->kind == FORMAT_LOG;
}

static void send_part(const struct output_config *config, struct text *text)
{
	outfile_write(((const struct output *)config)->file, text);
}

static void make_heading(struct outputs *outputs, struct output *output)
{
	if (output->format->begin &&
	    (!output->config.totals_only || output->format->kind == FORMAT_LOG))
		output->format->begin(output->state, &outputs->text);
	output->n_cpus_in_heading = output->config.run->machine->topology.count[SCOPE_CPU];
	outfile_set_heading(output->file, &outputs->text);
}

static void rotate(void *context)
{
	struct outputs *outputs = context;

	for (EACH(output, outputs->items, outputs->count)) {
		if (output->has_started && outfile_is_log(output->file)) {
			outfile_flush(output->file);
			outfile_tend(output->file, disk_rotate);
			make_heading(outputs, output);
		}
	}
}

static void pass_on_news(struct outputs *outputs)
{
	struct notices *notices = outputs->producer->run_info.notices;

	for (int i = 0; i < notices->count && !outputs->producer->options->quiet; i++)
		outfiles_say(&outputs->files, "%s", notices->items[i]);
	notices->count = 0;
	outputs->consumer.has_enough = !FIND(outputs->items, outputs->count,
					     !it->file->has_failed && !it->file->is_optional);
}

static void start_file(struct outputs *outputs, struct output *output)
{
	struct outfile *file = output->file;

	output->has_started = true;
	if (output->news)
		outfiles_say(&outputs->files, "%s", output->news);
	else if (output->format->kind == FORMAT_RECORDING && !file->was_empty &&
		 !output->config.quiet)
		outfiles_say(&outputs->files, "what '%s' held is replaced by this recording",
			     file->path);
	outfile_tend(file, disk_start);
	if (file->continues)
		outfile_flush(file);
	make_heading(outputs, output);
}

static void start_other_files(void *context)
{
	struct outputs *outputs = context;

	for (EACH(output, outputs->items, outputs->count))
		if (!output->has_started)
			start_file(outputs, output);
}

/* A file that holds something is left alone until the command is known to run. */
static int open_all(struct consumer *consumer)
{
	struct outputs *outputs = (struct outputs *)consumer;
	const struct run_info *run = &outputs->producer->run_info;
	bool awaits_command = run->command && !run->is_replay;

	outputs->files.are_private = outputs->producer->is_secret;
	int status = outfiles_claim(&outputs->files);

	for (EACH(output, outputs->items, outputs->count))
		if (status == STATUS_OK && output->file->continues && output->file->is_regular)
			status = append_find_start(output->file, &output->config, &output->news);
	if (status != STATUS_OK)
		return status;
	for (EACH(output, outputs->items, outputs->count)) {
		output->config.terminal = terminal_of(output->file->fd);
		output->state = alloc_zeroed(output->format->state_size, 1);
		output->format->open(output->state, &output->config);
		if (output->file->was_empty || !awaits_command)
			start_file(outputs, output);
	}
	outputs->producer->loop->on_start = (struct callback){ start_other_files, outputs };
	limit_check_init(&outputs->limit_check, run->columns);
	pass_on_news(outputs);
	if (!run->is_replay)
		outfiles_detach(&outputs->files, awaits_command);
	return consumer->has_enough ? outputs->files.status : STATUS_OK;
}

static void write_sample(struct outputs *outputs, struct output *output,
			 const struct interval *interval, const struct totals *so_far)
{
	int64_t period_ns = output->config.run->period_ns;

	if (output->config.terminal.columns)
		output->config.terminal = terminal_of(output->file->fd);
	output->config.may_end_now = output->config.tells_ending && !outputs->producer->loop->child;
	output->format->sample(output->state, interval, so_far, &outputs->text);
	outfile_write(output->file, &outputs->text);
	if (output->file->delivery == DELIVER_REPLACE ||
	    (output->file->delivery == DELIVER_STREAM &&
	     (!period_ns || interval->end_ns + period_ns / 2 - output->flushed_ns >= FLUSH_NS ||
	      so_far->n_intervals == outputs->producer->count))) {
		outfile_flush(output->file);
		output->flushed_ns = interval->end_ns;
	}
	/* A recording's heading, which is kept for a rotation, grows with the first sample. */
	if (outfile_is_log(output->file) &&
	    (atomic_exchange(&output->file->began_anew, false) ||
	     (output->format->kind == FORMAT_RECORDING && so_far->n_intervals == 1) ||
	     output->n_cpus_in_heading != output->config.run->machine->topology.count[SCOPE_CPU]))
		make_heading(outputs, output);
}

/* The samples that a log's reader cannot take become one, so that the rows still add up. */
static void hold(struct output *output, const struct interval *interval)
{
	struct interval *held = &output->held.interval;
	bool is_mixed = held->length_ns && strcmp(held->phase, interval->phase) != 0;

	output->n_merged += held->length_ns && !held->is_interim;
	sample_merge(&output->held, interval);
	held->is_interim = interval->is_interim;
	held->on_demand = interval->on_demand;
	if (is_mixed)
		memcpy(held->phase, MIXED_PHASE, sizeof(MIXED_PHASE));
}

static void release(struct outputs *outputs, struct output *output, const struct totals *so_far)
{
	if (output->held.interval.length_ns) {
		write_sample(outputs, output, &output->held.interval, so_far);
		sample_clear(&output->held);
	}
}

static void offer(struct outputs *outputs, struct output *output, const struct interval *interval,
		  const struct totals *so_far)
{
	enum format_kind kind = output->format->kind;
	bool is_wanted = !shows_rows(output) ||
			 !(outputs->producer->has_given_enough || output->config.totals_only);
	bool is_behind = queue_size(output->file->queue) >
			 (output->file->is_optional ? 0 : MAX_BACKLOG_BYTES);
	/* An interim interval may be too short for the service's steps. */
	bool is_interim = (interval->is_interim || output->held.interval.is_interim) &&
			  (shows_rows(output) ||
			   (interval->catalogue->n_steps_slots && kind != FORMAT_RECORDING));

	if (is_wanted &&
	    (is_interim || (is_behind && (kind == FORMAT_LOG || kind == FORMAT_RECORDING)))) {
		hold(output, interval);
		if (!interval->is_interim && !is_behind)
			release(outputs, output, so_far);
	} else if (is_wanted && !is_behind) {
		release(outputs, output, so_far);
		write_sample(outputs, output, interval, so_far);
	} else if (kind != FORMAT_LOG) {
		/* It may gather something for its totals. */
		output->format->sample(output->state, interval, so_far, &outputs->text);
		output->n_dropped += is_wanted && outputs->text.length &&
				     output->file->delivery != DELIVER_REPLACE;
		text_clear(&outputs->text);
	}
}

static bool takes_more(const struct output *output)
{
	return !output->file->has_failed || output->file->delivery == DELIVER_REPLACE;
}

static void sample(struct consumer *consumer, const struct interval *interval,
		   const struct totals *so_far)
{
	struct outputs *outputs = (struct outputs *)consumer;

	for (EACH(output, outputs->items, outputs->count))
		if (output->format->sample && takes_more(output))
			offer(outputs, output, interval, so_far);
	limit_check_sample(&outputs->limit_check, interval, outputs->producer->run_info.notices);
	total_explain(outputs->producer->run_info.columns, interval,
		      outputs->producer->run_info.notices);
	pass_on_news(outputs);
}

/* A log's totals are a row for each phase, or else one for the run. */
static void finish(struct outputs *outputs, struct output *output, const struct totals *totals)
{
	bool logs_totals = output->config.totals_only && output->format->kind == FORMAT_LOG;

	release(outputs, output, totals);
	for (size_t i = 0; logs_totals && i < totals->n_phases; i++)
		write_sample(outputs, output, totals_phase(totals, i), totals);
	if (logs_totals && !totals->n_phases)
		write_sample(outputs, output, &totals->all, totals);
	if (output->format->end)
		output->format->end(output->state, totals, &outputs->text);
	outputs->files.status |= output->config.status;
	outfile_write(output->file, &outputs->text);
	outfile_flush(output->file);
	if (output->config.run->command && !output->config.run->is_replay)
		outfile_tend(output->file, disk_restore);
}

static int end(struct consumer *consumer, const struct totals *totals)
{
	struct outputs *outputs = (struct outputs *)consumer;

	outputs->producer->loop->rotate.call = NULL;
	for (EACH(output, outputs->items, outputs->count)) {
		if (totals->n_intervals && takes_more(output))
			finish(outputs, output, totals);
		else if (!totals->n_intervals && output->file->was_empty)
			outfile_tend(output->file, disk_cancel);
	}
	for (EACH(output, outputs->items, outputs->count)) {
		if (output->n_merged)
			outfiles_say(&outputs->files,
				     "%s was read too slowly, so %zu samples were merged into "
				     "longer ones",
				     output->file->name, output->n_merged);
		if (output->n_dropped && !output->file->is_optional) {
			outfiles_say(&outputs->files,
				     "%s was read too slowly, so %zu samples were left out",
				     output->file->name, output->n_dropped);
			outputs->files.status = STATUS_FAILURE;
		}
	}
	pass_on_news(outputs);
	return outfiles_drain(&outputs->files);
}

/* The answer reads only what is shown, unless a factor asks for the total. */
static void plan_answer(struct output_config *config)
{
	const struct run_info *run = config->run;
	bool has_factors = factors_are_given(&config->factors);
	bool is_narrowed = run->column_request->show.count ||
			   column_request_hides(run->column_request, run->columns,
						columns_built_in(run->columns, "total_w"));
	struct selection shown FREED_BY(selection_free) = { 0 };

	for (EACH_COLUMN(column, &config->selection)) {
		selection_add(&shown, column);
		selection_add(&shown, column->paired);
	}
	if (has_factors || config->format->kind == FORMAT_TEXT || config->format->medium)
		config->energies =
			energy_want(run->columns, is_narrowed && !has_factors ? &shown : NULL);
	if (has_factors && !config->energies.items[ENERGY_TOTAL])
		notices_once(run->notices, "no energy is measured, so there are no emissions or "
					   "cost; --list says why");
}

static int plan(struct outputs *outputs, const struct format *format, struct outfile file)
{
	const struct options *options = outputs->producer->options;
	const struct run_info *run = &outputs->producer->run_info;
	struct output *output = &outputs->items[outputs->count++];
	struct output_config *config = &output->config;
	bool has_columns = !run_shows_usage(run) || format->kind == FORMAT_RECORDING;
	int status = STATUS_OK;

	file.delivery = format->kind == FORMAT_METRICS    ? DELIVER_REPLACE
			: format->kind == FORMAT_DOCUMENT ? DELIVER_AT_END
							  : DELIVER_STREAM;
	file.continues = options->append && file.delivery == DELIVER_STREAM;
	output->format = format;
	format_check_path(format, file.path);
	output->file = outfiles_add(&outputs->files, file);
	*config = (struct output_config){
		.format = format,
		.run = run,
		.options = options,
		.factors = options->factors,
		.user = outputs->producer->user,
		.by = options->by != N_GROUPINGS ? options->by : format->default_by,
		.by_was_chosen = options->by != N_GROUPINGS,
		.quiet = options->quiet,
		.is_written_once = !output->file->path || run->is_replay,
		.tells_ending = format->kind == FORMAT_LOG && has_columns && run->command &&
				!run->stops_early && !outputs->producer->count,
		.totals_only = options->totals_only && shows_rows(output),
		.send_part = send_part
	};
	if (has_columns && !format->has_own_columns) {
		selection_make(&config->selection, run->columns, run->machine, run->column_request,
			       format_preset(format));
		selection_group(&config->selection, run->columns, config->by);
	}
	if (has_columns && format->select)
		format->select(config);
	if (output->file->path && options->append)
		status = append_plan(output->file, config);
	selection_want(&config->selection, run->columns->catalogue);
	if (has_columns && !format->has_own_columns)
		plan_answer(config);
	if (output->file->path && file.delivery != DELIVER_AT_END)
		outputs->producer->loop->rotate = (struct callback){ rotate, outputs };
	outputs->producer->saves |= output->format->kind == FORMAT_RECORDING && output->file->path;
	outputs->producer->needs_info |= format->needs_info && !run_shows_usage(run);
	outputs->consumer.needs_phases |= config->totals_only || format->kind == FORMAT_TEXT ||
					  format->kind == FORMAT_DOCUMENT;
	return status;
}

static int check_usage(const struct options *options, const struct run_info *run)
{
	for (size_t i = 0; i < run->n_labels && run_shows_usage(run); i++)
		if (usage_owns_key(run->usage, run->labels[i].key))
			return say_bad_usage("--label '%s': who's rows have that key already",
					     run->labels[i].key);
	for (size_t i = 0; i < options->out_paths.count && run_shows_usage(run); i++) {
		const char *path = options->out_paths.items[i];
		const struct format *other = format_for_path(interval_formats, path);

		if (other && !format_for_path(usage_formats, path))
			return say_bad_usage(
				"-o '%s': who's rows cannot be written as %s; to chart the power "
				"of a recording, replay it with --show PkgWatt",
				path, other->name);
	}
	if (run->usage->by == USAGE_BY_PROCESS && run->usage->place != USAGE_AT_TIMES &&
	    format_is_chosen(options, FORMAT_METRICS))
		return say_bad_usage("metrics cannot be by process, since each would be a new "
				     "series; use --by unit or --by container");
	return STATUS_OK;
}

/* It makes the counters behind the columns wanted, and changes no file. */
static int plan_all(struct outputs *outputs, bool has_terminal)
{
	const struct options *options = outputs->producer->options;
	const struct run_info *run = &outputs->producer->run_info;
	const struct names *paths = &options->out_paths;
	int status = run->usage ? check_usage(options, run) : STATUS_OK;

	if (options->by_host)
		return say_bad_usage("--by host is for a job: record it with -o job/, and give the "
				     "option to pwrstat replay job/");
	if (options->trace_with && !format_is_named(options, "trace"))
		return say_bad_usage("--trace-with needs a trace to write: -o run.trace");
	if (options->trace_with &&
	    FIND(paths->items, paths->count, userfile_are_one(*it, options->trace_with)))
		return say_bad_usage("-o would overwrite the trace '%s'; name a copy",
				     options->trace_with);
	FOR_EACH_FACTOR(which, &options->factors)
		if (run_label(run, factor_fields[which].key))
			return say_bad_usage("the label '%s' has the key of a figure asked for",
					     factor_fields[which].key);
	for (size_t i = 0; i < paths->count && status == STATUS_OK; i++)
		status = plan(outputs, format_chosen(options, paths->items[i]),
			      (struct outfile){ paths->items[i], -1 });
	if (status != STATUS_OK || !has_terminal)
		return status;
	if (!paths->count)
		return plan(
			outputs, format_chosen(options, NULL),
			(struct outfile){ .fd = options->command ? STDERR_FILENO : STDOUT_FILENO });
	if (!run->is_replay && !options->quiet && !options->formats[0]->has_own_columns &&
	    (options->command || terminal_of(STDERR_FILENO).columns))
		plan(outputs, &status_format,
		     (struct outfile){ .fd = STDERR_FILENO, .is_optional = true });
	return STATUS_OK;
}

int outputs_run(struct producer *producer, struct consumer *first)
{
	struct outputs all = {
		.consumer = { open_all, sample, end },
		.producer = producer,
		.files = { producer->user, .waits_for_readers = producer->run_info.is_replay },
		.items = ALLOC(struct output, producer->options->out_paths.count + 1)
	};
	struct outputs *outputs = &all;
	int status = plan_all(outputs, !first || !first->takes_terminal);
	struct consumer *consumers[] = { first, all.count ? &all.consumer : NULL, NULL };

	if (status == STATUS_OK)
		status = run_intervals(producer, first ? consumers : consumers + 1);
	for (EACH(output, outputs->items, outputs->count)) {
		if (output->state && output->format->close)
			output->format->close(output->state);
		free(output->state);
		sample_free(&output->held);
		free(output->news);
		selection_free(&output->config.selection);
		names_free(&output->config.keys);
	}
	rows_free(&outputs->limit_check);
	outfiles_close(&outputs->files);
	free(outputs->items);
	text_free(&outputs->text);
	return status;
}
