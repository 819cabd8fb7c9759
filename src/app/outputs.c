#include "app/outputs.h"

#include "app/append.h"
#include "app/formats.h"
#include "app/say.h"
#include "app/userfile.h"

#include <unistd.h>

struct output {
	const struct format *format;
	struct output_config config;
	struct outfile *file;
	void *state; /* NULL until it is open */
};

#define FOR_EACH_OUTPUT(output, outputs)               \
	for (struct output *output = (outputs)->items; \
	     output && output < (outputs)->items + (outputs)->count; output++)

/* Sends the text that a format has just made. */
static void deliver(struct outputs *outputs, struct output *output)
{
	outfile_write(&outputs->files, output->file, &outputs->text);
	outputs->consumer.has_enough |= output->file->has_failed && !output->file->is_optional;
}

static void begin(struct outputs *outputs, struct output *output)
{
	if (!output->format->begin || !outfile_is_empty(output->file))
		return;
	output->format->begin(output->state, &outputs->text);
	deliver(outputs, output);
}

static void reopen_logs(void *context)
{
	struct outputs *outputs = context;

	FOR_EACH_OUTPUT(output, outputs) {
		struct outfile *file = output->file;

		if (!output->state || !file->path || file->delivery != DELIVER_STREAM ||
		    file->has_failed || !userfile_is_regular(file->fd))
			continue;
		int error = outfile_reopen(&outputs->files, file);

		if (error)
			say("cannot reopen '%s': %s; the old file stays in use", file->path,
			    strerror(-error));
		else
			begin(outputs, output);
	}
}

static int open_all(struct consumer *consumer)
{
	struct outputs *outputs = (struct outputs *)consumer;
	int status = outfiles_claim(&outputs->files);

	FOR_EACH_OUTPUT(output, outputs)
		if (status == STATUS_OK)
			status = outfile_start(&outputs->files, output->file,
					       output->config.run->notices);
	if (status != STATUS_OK)
		return status;
	FOR_EACH_OUTPUT(output, outputs) {
		output->config.terminal = terminal_of(output->file->fd);
		output->state = alloc_zeroed(output->format->state_size, 1);
		if (output->format->open)
			output->format->open(output->state, &output->config);
		begin(outputs, output);
	}
	return outputs->files.status;
}

static void sample(struct consumer *consumer, const struct interval *interval,
		   const struct totals *so_far)
{
	struct outputs *outputs = (struct outputs *)consumer;

	FOR_EACH_OUTPUT(output, outputs) {
		if (!output->format->sample || output->file->has_failed)
			continue;
		if (output->config.terminal.columns)
			output->config.terminal = terminal_of(output->file->fd);
		output->format->sample(output->state, interval, so_far, &outputs->text);
		deliver(outputs, output);
	}
}

static int end(struct consumer *consumer, const struct totals *totals)
{
	struct outputs *outputs = (struct outputs *)consumer;

	FOR_EACH_OUTPUT(output, outputs) {
		if (!output->format->end || output->file->has_failed || !totals->n_intervals)
			continue;
		output->format->end(output->state, totals, &outputs->text);
		deliver(outputs, output);
	}
	return outputs->files.status;
}

static int plan(struct outputs *outputs, const struct format *format, struct outfile file)
{
	const struct options *options = outputs->producer->options;
	const struct run_info *run = &outputs->producer->run_info;
	struct output *output = &outputs->items[outputs->count++];
	struct output_config *config = &output->config;
	int status = STATUS_OK;

	file.delivery = format->delivery;
	file.continues = options->append && format->delivery == DELIVER_STREAM;
	output->format = format;
	output->file = outfiles_add(&outputs->files, file);
	*config = (struct output_config){ .run = run,
					  .by = options->by < N_SCOPES ? options->by
								       : format->default_by,
					  .by_was_chosen = options->by < N_SCOPES,
					  .quiet = options->quiet,
					  .is_written_once = !file.path || run->is_replay,
					  .settings = outputs->settings };
	if (!format->has_own_columns) {
		selection_make(&config->selection, run->columns, run->machine, run->column_request,
			       format->preset);
		selection_keep_ids(&config->selection, config->by);
	}
	if (format->select)
		format->select(config);
	if (file.path && options->append)
		status = append_plan(&outputs->files, output->file, format, config);
	selection_want(&config->selection, run->columns->catalogue);
	if (file.path && format->delivery != DELIVER_AT_END) {
		outputs->producer->loop->rotate = reopen_logs;
		outputs->producer->loop->rotate_context = outputs;
	}
	return status;
}

int outputs_plan(struct outputs *outputs, struct producer *producer, const void *settings)
{
	const struct options *options = producer->options;
	const struct names *paths = &options->out_paths;
	int status = STATUS_OK;

	*outputs = (struct outputs){ .consumer = { open_all, sample, end },
				     .producer = producer,
				     .settings = settings,
				     .files.user = producer->user,
				     .items = ALLOC(struct output, paths->count + 1) };
	if (!paths->count)
		return plan(
			outputs, format_chosen(options, NULL),
			(struct outfile){ .fd = options->command ? STDERR_FILENO : STDOUT_FILENO });
	for (size_t i = 0; i < paths->count && status == STATUS_OK; i++)
		status = plan(outputs, format_chosen(options, paths->items[i]),
			      (struct outfile){ paths->items[i], -1 });
	return status;
}

void outputs_add_status(struct outputs *outputs)
{
	const struct options *options = outputs->producer->options;

	if (options->out_paths.count && !options->quiet &&
	    (options->command || terminal_of(STDERR_FILENO).columns))
		plan(outputs, &status_format,
		     (struct outfile){ .fd = STDERR_FILENO, .is_optional = true });
}

void outputs_free(struct outputs *outputs)
{
	FOR_EACH_OUTPUT(output, outputs) {
		if (output->state && output->format->close)
			output->format->close(output->state);
		free(output->state);
		selection_free(&output->config.selection);
		names_free(&output->config.keys);
	}
	outfiles_close(&outputs->files);
	free(outputs->items);
	text_free(&outputs->text);
}

bool outputs_need_info(const struct outputs *outputs)
{
	FOR_EACH_OUTPUT(output, outputs)
		if (output->format->needs_info)
			return true;
	return false;
}
