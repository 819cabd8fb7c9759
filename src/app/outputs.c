#include "app/outputs.h"

#include "app/formats.h"
#include "app/say.h"
#include "app/sink.h"
#include "base/parse.h"
#include "format/log.h"

#include <errno.h>
#include <unistd.h>

enum { MAX_HEADER_BYTES = 256 << 10 };

struct output {
	const struct format *format;
	struct output_config config;
	struct sink sink;
	void *state; /* NULL until it is open */
	bool has_failed;
};

#define FOR_EACH_OUTPUT(output, outputs)               \
	for (struct output *output = (outputs)->items; \
	     output && output < (outputs)->items + (outputs)->count; output++)

/* A line that was cut short, if it was the file's first, would have begun like this. */
static bool is_torn_first_line(const char *line)
{
	static const char *const starts[] = { "time,elapsed_s,", "{\"time\":\"" };

	for (size_t i = 0; i < ARRAY_SIZE(starts) && !strchr(line, '\n'); i++)
		if (parse_prefix(line, starts[i]) || parse_prefix(starts[i], line))
			return true;
	return false;
}

static int read_keys(const struct outputs *outputs, struct output *output, struct reason *why)
{
	struct text line = { 0 };
	int error = user_act_as(outputs->user);
	int result = 0;

	if (!error)
		error = userfile_first_line(output->sink.path, &line, MAX_HEADER_BYTES);
	user_act_as_self(outputs->user);
	if (error)
		result = reason_fail(why, "%s", strerror(-error));
	else if (line.length < MAX_HEADER_BYTES && strlen(text_string(&line)) == line.length &&
		 is_torn_first_line(line.bytes))
		result = 0;
	else if (line.bytes[line.length - 1] != '\n' ||
		 !output->format->parse_keys(text_string(&line), &output->config.keys))
		result = reason_fail(why, "its first line is not that of a %s log",
				     output->format->name);
	output->config.has_crlf = output->config.keys.count && strstr(text_string(&line), "\r\n");
	text_free(&line);
	return result;
}

static bool holds_something(const struct outputs *outputs, const char *path)
{
	struct text line = { 0 };

	if (!user_act_as(outputs->user))
		userfile_first_line(path, &line, 1);
	user_act_as_self(outputs->user);
	bool holds = line.length;

	text_free(&line);
	return holds;
}

static int plan_to_continue(const struct outputs *outputs, struct output *output)
{
	const struct format *format = output->format;
	struct reason why;

	if (format->preset == FOR_RECORD && format->delivery == DELIVER_STREAM)
		return say_bad_usage("--append cannot continue '%s': a recording holds one run",
				     output->sink.path);
	if (format->delivery == DELIVER_AT_END && holds_something(outputs, output->sink.path))
		return say_failure("cannot append to '%s', which is left as it is: a document "
				   "holds one run",
				   output->sink.path);
	if (!format->parse_keys)
		return STATUS_OK;
	if (read_keys(outputs, output, &why) < 0 ||
	    (output->config.keys.count && log_adopt_keys(&output->config, &why) < 0))
		return say_failure("cannot append to '%s', which is left as it is: %s",
				   output->sink.path, why.cause);
	return STATUS_OK;
}

static int plan(struct outputs *outputs, const struct format *format, const char *path, int fd)
{
	const struct options *options = outputs->options;
	const struct run_info *run = outputs->run;
	struct output *output = &outputs->items[outputs->count++];
	struct output_config *config = &output->config;

	output->format = format;
	output->sink = (struct sink){ .path = path, .delivery = format->delivery, .fd = fd };
	*config = (struct output_config){ .run = run,
					  .by = options->by < N_SCOPES ? options->by
								       : format->default_by,
					  .by_was_chosen = options->by < N_SCOPES,
					  .quiet = options->quiet,
					  .is_written_once = !path || run->is_replay,
					  .settings = outputs->settings };
	if (!format->has_own_columns) {
		selection_make(&config->selection, run->columns, run->machine, run->column_request,
			       format->preset);
		selection_keep_ids(&config->selection, config->by);
	}
	if (format->select)
		format->select(config);
	int status = path && options->append ? plan_to_continue(outputs, output) : STATUS_OK;

	selection_want(&config->selection, run->columns->catalogue);
	return status;
}

int outputs_plan(struct outputs *outputs, const struct options *options, const struct run_info *run,
		 const void *settings, const struct user *user)
{
	const struct format *fallback = options->format ? options->format : options->formats[0];
	const struct names *paths = &options->out_paths;
	int status = STATUS_OK;

	*outputs = (struct outputs){ options, run, settings, user,
				     ALLOC(struct output, paths->count + 1) };
	if (!paths->count)
		return plan(outputs, fallback, NULL,
			    options->command ? STDERR_FILENO : STDOUT_FILENO);
	for (size_t i = 0; i < paths->count && status == STATUS_OK; i++) {
		const struct format *format = format_for_path(options->formats, paths->items[i]);

		status = plan(outputs, format ? format : fallback, paths->items[i], -1);
	}
	if (status == STATUS_OK && !options->quiet && !fallback->has_own_columns &&
	    !run->is_replay && (options->command || terminal_of(STDERR_FILENO).columns))
		status = plan(outputs, &status_format, NULL, STDERR_FILENO);
	return status;
}

void outputs_free(struct outputs *outputs)
{
	FOR_EACH_OUTPUT(output, outputs) {
		if (output->state && output->format->close)
			output->format->close(output->state);
		free(output->state);
		selection_free(&output->config.selection);
		names_free(&output->config.keys);
		sink_close(&output->sink);
	}
	free(outputs->items);
	totals_free(&outputs->totals);
	text_free(&outputs->text);
}

bool outputs_need_info(const struct outputs *outputs)
{
	FOR_EACH_OUTPUT(output, outputs)
		if (output->format->needs_info)
			return true;
	return false;
}

bool outputs_have_files(const struct outputs *outputs)
{
	return outputs->options->out_paths.count;
}

bool outputs_have_logs(const struct outputs *outputs)
{
	FOR_EACH_OUTPUT(output, outputs)
		if (output->sink.path && output->format->delivery != DELIVER_AT_END)
			return true;
	return false;
}

/* Sends the text that a format has just made. */
static void deliver(struct outputs *outputs, struct output *output)
{
	const struct user *user = output->sink.delivery == DELIVER_REPLACE ? outputs->user : NULL;
	int error = user_act_as(user);

	if (!error)
		error = sink_write(&output->sink, &outputs->text);
	user_act_as_self(user);
	text_clear(&outputs->text);
	output->has_failed = error;
	if (!error || output->format == &status_format)
		return;
	outputs->have_ended = true;
	if (error != -EPIPE)
		outputs->status = say_failure("cannot write to %s: %s", sink_name(&output->sink),
					      strerror(-error));
}

static void begin(struct outputs *outputs, struct output *output)
{
	if (!output->format->begin || !sink_is_empty(&output->sink))
		return;
	output->format->begin(output->state, &outputs->text);
	deliver(outputs, output);
}

static int claim_files(struct outputs *outputs)
{
	FOR_EACH_OUTPUT(output, outputs) {
		int error = sink_claim(&output->sink);

		if (error)
			return say_failure("cannot write to '%s': %s", output->sink.path,
					   strerror(-error));
		for (const struct output *other = outputs->items;
		     other < output && output->sink.path; other++)
			if (userfile_same(output->sink.fd, other->sink.fd))
				return say_bad_usage("-o names the file '%s' twice",
						     output->sink.path);
	}
	FOR_EACH_OUTPUT(output, outputs) {
		int error = sink_prepare(&output->sink,
					 outputs->options->append &&
						 output->format->delivery == DELIVER_STREAM);

		if (error > 0)
			notices_add(outputs->run->notices,
				    "the last line of '%s' had no end, and was removed",
				    output->sink.path);
		if (error < 0)
			return say_failure("cannot write to '%s': %s", output->sink.path,
					   strerror(-error));
	}
	return STATUS_OK;
}

static int as_user(struct outputs *outputs, int (*action)(struct outputs *outputs))
{
	int error = user_act_as(outputs->user);
	int status =
		error ? say_failure("cannot act as %s: %s", outputs->user->name, strerror(-error))
		      : action(outputs);

	user_act_as_self(outputs->user);
	return status;
}

static int claim_all_or_none(struct outputs *outputs)
{
	int status = claim_files(outputs);

	FOR_EACH_OUTPUT(output, outputs)
		if (status != STATUS_OK)
			sink_abandon(&output->sink);
	return status;
}

int outputs_open(struct outputs *outputs)
{
	int status = as_user(outputs, claim_all_or_none);

	if (status != STATUS_OK)
		return status;
	totals_init(&outputs->totals, outputs->run->columns->catalogue, outputs->run->has_phases);
	FOR_EACH_OUTPUT(output, outputs) {
		output->config.terminal = terminal_of(output->sink.fd);
		output->state = alloc_zeroed(output->format->state_size, 1);
		if (output->format->open)
			output->format->open(output->state, &output->config);
		begin(outputs, output);
	}
	return outputs->status;
}

void outputs_sample(struct outputs *outputs, const struct interval *interval)
{
	totals_add(&outputs->totals, interval);
	FOR_EACH_OUTPUT(output, outputs) {
		if (!output->format->sample || output->has_failed)
			continue;
		if (output->config.terminal.columns)
			output->config.terminal = terminal_of(output->sink.fd);
		output->format->sample(output->state, interval, &outputs->totals, &outputs->text);
		deliver(outputs, output);
	}
}

static int reopen_logs(struct outputs *outputs)
{
	FOR_EACH_OUTPUT(output, outputs) {
		if (!output->sink.path || output->format->delivery != DELIVER_STREAM ||
		    output->has_failed || !userfile_is_regular(output->sink.fd))
			continue;
		int error = sink_reopen(&output->sink);

		if (error)
			say("cannot reopen '%s': %s; the old file stays in use", output->sink.path,
			    strerror(-error));
		else
			begin(outputs, output);
	}
	return STATUS_OK;
}

void outputs_reopen(struct outputs *outputs)
{
	as_user(outputs, reopen_logs);
}

int outputs_end(struct outputs *outputs)
{
	FOR_EACH_OUTPUT(output, outputs) {
		if (!output->format->end || output->has_failed)
			continue;
		output->format->end(output->state, &outputs->totals, &outputs->text);
		deliver(outputs, output);
	}
	return outputs->status;
}
