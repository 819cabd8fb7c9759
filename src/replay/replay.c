#include "replay/replay.h"

#include "app/column_check.h"
#include "app/formats.h"
#include "app/help.h"
#include "app/outputs.h"
#include "app/say.h"
#include "app/userinput.h"
#include "app/wait.h"
#include "base/units.h"
#include "os/clock.h"
#include "recording/reader.h"
#include "replay/time_range.h"

#include <errno.h>
#include <signal.h>
#include <sys/param.h>
#include <unistd.h>

enum { CHUNK_BYTES = 64 << 10, MAX_WARNINGS = 100 };

/* Ctrl-C reaches a pwrstat at the other end of the pipe too, which then writes its last lines. */
#define LAST_WORDS_NS (250 * NS_PER_MS)

struct replay_options {
	struct options shared;
	const char *from, *to;
};

struct replay {
	struct options *options;
	const char *name; /* of the input, for messages */
	int fd;
	struct waiter waiter;
	int64_t deadline_ns;
	struct pwr_reader reader;
	struct time_range time_range;
	struct notices notices;
	struct run_info run_info;
	struct outputs outputs;
	bool outputs_are_open;
	size_t n_warnings;
	bool is_over;
	int status;
	char chunk[CHUNK_BYTES];
};

static void stop(struct replay *replay, int status)
{
	replay->is_over = true;
	replay->status = MAX(replay->status, status);
}

static int parse_bound(struct bound *bound, const char *option, const char *text)
{
	if (!text || bound_parse(bound, text))
		return STATUS_OK;
	return say_bad_usage("%s '%.64s': expected a time into the run, such as 90, 500ms or 1.5h, "
			     "or one in UTC, such as 2030-01-31T23:59:00Z",
			     option, text);
}

static int plan_span(struct time_range *time_range, const struct replay_options *options)
{
	time_range->to.ns = INT64_MAX;
	if (parse_bound(&time_range->from, "--from", options->from) != STATUS_OK ||
	    parse_bound(&time_range->to, "--to", options->to) != STATUS_OK)
		return STATUS_USAGE;
	if (time_range->from.is_date == time_range->to.is_date &&
	    time_range->to.ns <= time_range->from.ns)
		return say_bad_usage("--to '%.64s' must lie after --from '%.64s'", options->to,
				     options->from ? options->from : "0");
	return STATUS_OK;
}

static int open_input(struct replay *replay)
{
	const struct names *operands = &replay->options->operands;
	const struct names *out_paths = &replay->options->out_paths;

	if (operands->count != 1)
		return say_bad_usage("replay takes one recording: a file, or - for standard input");
	bool is_piped = strcmp(operands->items[0], "-") == 0;

	replay->name = is_piped ? "standard input" : operands->items[0];
	replay->fd = is_piped ? STDIN_FILENO : userinput_open(replay->name);
	if (replay->fd < 0)
		return say_failure("cannot read %s: %s", replay->name, strerror(-replay->fd));
	for (size_t i = 0; i < out_paths->count; i++)
		if (userinput_is(replay->fd, out_paths->items[i]))
			return say_bad_usage("-o '%s' would overwrite the recording itself",
					     out_paths->items[i]);
	int error = waiter_open(&replay->waiter, false);

	return error ? say_failure("cannot wait for signals: %s", strerror(-error)) : STATUS_OK;
}

static int watch_cpus(struct topology *topology, const struct options *options)
{
	FOR_EACH_IN_CPUSET(number, &options->cpus) {
		int cpu = topology->index_of[number];

		if (cpu < 0 || !topology->units[SCOPE_CPU][cpu].watched)
			return say_bad_usage("--cpu '%.64s': CPU %d is not in the recording",
					     options->cpu_list, number);
	}
	return watch_chosen_cpus(topology, options);
}

static void gather_run_info(struct replay *replay)
{
	struct recording *recording = &replay->reader.recording;
	const struct options *options = replay->options;

	for (size_t i = 0; i < options->n_labels; i++)
		recording_set_label(recording, options->labels[i].key, options->labels[i].value);
	replay->run_info = (struct run_info){
		.machine = &recording->machine,
		.columns = &recording->counters.columns,
		.column_request = &options->column_request,
		.labels = recording->labels,
		.n_labels = recording->n_labels,
		.has_phases = recording->has_phases,
		.is_replay = true,
		.period_ns = MAX(options->period_ns, recording->period_ns),
		.argv = recording->argv,
		.command = recording->command,
		.info = recording->info,
		.notices = &replay->notices,
	};
}

/* No file is touched until there is something to put in it. */
static void show_interval(void *context, const struct interval *interval)
{
	struct replay *replay = context;
	struct outputs *outputs = &replay->outputs;

	if (!replay->outputs_are_open && !replay->is_over) {
		int status = outputs_open(outputs);

		replay->outputs_are_open = status == STATUS_OK;
		if (status != STATUS_OK)
			stop(replay, status);
		say_notices(&replay->notices, replay->options->quiet);
	}
	if (replay->is_over)
		return;
	outputs_sample(outputs, interval);
	say_notices(&replay->notices, replay->options->quiet);
	if (outputs->have_ended || outputs->totals.n_intervals == replay->options->count)
		stop(replay, STATUS_OK);
}

static void plan_merging(struct replay *replay)
{
	const struct recording *recording = &replay->reader.recording;
	struct time_range *time_range = &replay->time_range;
	int64_t period_ns = replay->options->period_ns;

	if (period_ns && period_ns < recording->period_ns)
		notices_add(&replay->notices,
			    "the recording's intervals are %g s long, and -i cannot split them",
			    to_seconds(recording->period_ns));
	else if (period_ns)
		time_range->period_ns = period_ns;
	time_range->slack_ns = recording->period_ns / 100;
	time_range->catalogue = &recording->counters.catalogue;
	time_range->give = show_interval;
	time_range->context = replay;
}

/* What --show narrowed the recording to is shown again, even the columns that are off by default.
 */
static void inherit_column_request(struct column_request *column_request,
				   const struct recording *recording)
{
	if (column_request->show.count || !recording->show.count)
		return;
	for (size_t i = 0; i < recording->show.count; i++)
		names_add(&column_request->show, recording->show.items[i]);
	for (size_t i = 0; i < recording->enable.count; i++)
		names_add(&column_request->enable, recording->enable.items[i]);
}

static int plan_outputs(struct replay *replay)
{
	struct recording *recording = &replay->reader.recording;
	struct columns *columns = &recording->counters.columns;
	struct column_request *column_request = &replay->options->column_request;

	inherit_column_request(column_request, recording);
	int status = check_column_availability(columns, column_request);

	if (status != STATUS_OK)
		return status;
	explain_missing_columns(columns, &recording->machine, column_request, &replay->notices);
	gather_run_info(replay);
	plan_merging(replay);
	status = outputs_plan(&replay->outputs, replay->options, &replay->run_info, NULL, NULL);
	catalogue_lay_out(columns->catalogue);
	return status;
}

static void on_header(struct replay *replay)
{
	struct recording *recording = &replay->reader.recording;
	const struct options *options = replay->options;
	int status = watch_cpus(&recording->machine.topology, options);

	if (status == STATUS_OK)
		status = check_column_names(&recording->counters.columns, options);
	if (status == STATUS_OK)
		status = options->list ? help_list_columns(&recording->counters.columns)
				       : plan_outputs(replay);
	if (status != STATUS_OK || options->list)
		stop(replay, status);
}

static void on_signal(struct replay *replay, int signal)
{
	if (signal == SIGHUP && outputs_have_logs(&replay->outputs)) {
		if (replay->outputs_are_open)
			outputs_reopen(&replay->outputs);
	} else if (signal == SIGINT || signal == SIGTERM ||
		   (signal == SIGHUP && !replay->waiter.hangup_ignored)) {
		replay->deadline_ns =
			MIN(replay->deadline_ns, clock_monotonic_ns() + LAST_WORDS_NS);
	}
}

/* Returns false if reading should end. */
static bool feed(struct replay *replay)
{
	struct wakeup wakeup = waiter_wait(&replay->waiter, replay->deadline_ns, replay->fd);

	if (wakeup.cause == WAKE_SIGNAL)
		on_signal(replay, wakeup.signal);
	if (wakeup.cause != WAKE_INPUT)
		return wakeup.cause == WAKE_SIGNAL;
	long length = userfile_read(replay->fd, replay->chunk, sizeof(replay->chunk));

	if (length >= 0)
		pwr_reader_feed(&replay->reader, replay->chunk, length);
	else if (length != -EAGAIN)
		replay->status =
			say_failure("cannot read %s: %s", replay->name, strerror((int)-length));
	return length >= 0 || length == -EAGAIN;
}

/* Returns false if reading should end. */
static bool step(struct replay *replay)
{
	struct pwr_reader *reader = &replay->reader;

	switch (pwr_reader_next(reader)) {
	case PWR_NEED_INPUT:
		return feed(replay);
	case PWR_HEADER:
		on_header(replay);
		return true;
	case PWR_INTERVAL:
		return time_range_add(&replay->time_range, reader->interval);
	case PWR_WARNING:
		if (++replay->n_warnings <= MAX_WARNINGS)
			say("%s: %s", replay->name, reader->why.cause);
		return true;
	case PWR_REFUSAL:
		replay->status =
			say_failure("cannot replay %s: %s", replay->name, reader->why.cause);
		return false;
	default:
		return false;
	}
}

static int finish(struct replay *replay)
{
	const struct pwr_reader *reader = &replay->reader;
	struct totals *totals = &replay->outputs.totals;

	time_range_flush(&replay->time_range);
	if (replay->n_warnings > MAX_WARNINGS)
		say("%s: %zu more lines are damaged", replay->name,
		    replay->n_warnings - MAX_WARNINGS);
	if (replay->outputs_are_open) {
		totals->has_status = reader->has_status;
		totals->status = reader->status;
		totals->own_cpu_ns = replay->time_range.was_cut ? 0 : reader->own_cpu_ns;
		stop(replay, outputs_end(&replay->outputs));
	}
	if (replay->is_over || replay->status != STATUS_OK || replay->deadline_ns != NO_DEADLINE)
		return replay->status;
	if (!replay->time_range.was_cut)
		return say_failure("%s holds no interval", replay->name);
	return say_failure("%s has no interval in that span; the nearest ends %.3f s into the run",
			   replay->name, to_seconds(reader->interval->end_ns));
}

static int run_replay(struct replay *replay, const struct replay_options *options)
{
	struct privilege privilege;
	int error = privilege_init(&privilege);

	if (error)
		return say_failure("cannot give up the set-user-ID or set-group-ID: %s",
				   strerror(-error));
	privilege_drop(&privilege, false);
	int status = plan_span(&replay->time_range, options);

	if (status == STATUS_OK)
		status = open_input(replay);
	if (status != STATUS_OK)
		return status;
	while (!replay->is_over && step(replay))
		continue;
	return finish(replay);
}

static int replay_main(void *options)
{
	struct replay *replay = ALLOC(struct replay, 1);

	replay->options = options;
	replay->fd = -1;
	replay->waiter = (struct waiter){ .signal_fd = -1, .timer_fd = -1 };
	replay->deadline_ns = NO_DEADLINE;
	int status = run_replay(replay, options);

	outputs_free(&replay->outputs);
	time_range_free(&replay->time_range);
	pwr_reader_free(&replay->reader);
	waiter_close(&replay->waiter);
	file_close(&replay->fd);
	free(replay);
	return status;
}

#define AT(field) offsetof(struct replay_options, field)

static const struct option_row own_options[] = {
	{ "from", 0, "T", take_text, AT(from), "start this far into the recording", SINCE_0_1 },
	{ "to", 0, "T", take_text, AT(to), "stop this far into the recording", SINCE_0_1 },
	{ 0 }
};

const struct subcommand replay_subcommand = {
	.name = "replay",
	.operands = " FILE",
	.help = "Show a recording, made with -o FILE.pwr, as a live run would; - is standard "
		"input.",
	.tables = { interval_option, count_options, row_options, cpu_option, column_options,
		    format_option, out_option, log_options, label_option, own_options,
		    common_options },
	.formats = interval_formats,
	.takes_operands = true,
	.options_size = sizeof(struct replay_options),
	.main = replay_main,
};
