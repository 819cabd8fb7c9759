/* Reads a recording as its bytes arrive, and gives out the intervals that were asked for. */
#include "app/playback.h"

#include "app/column_check.h"
#include "app/say.h"

#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_WARNINGS = 100, MAX_PHASES_NAMED = 12, FRAMES_PER_WAIT = 16 };

/* Ctrl-C reaches a pwrstat at the other end of the pipe too, which then writes its last lines. */
#define LAST_WORDS_NS (250 * NS_PER_MS)

#define AT(field) offsetof(struct playback_options, field)

const struct option_row playback_option_rows[] = {
	{ "from", 0, "T", take_text, AT(from), "start this far into the recording" },
	{ "to", 0, "T", take_text, AT(to), "stop this far into the recording" },
	{ "phase", 0, "NAME", take_another, AT(phases), "only this phase; may be repeated" },
	{ 0 }
};

/* Returns false if reading should end. */
static bool feed(struct playback *playback)
{
	struct input *input = &playback->input;
	struct loop *loop = playback->producer.loop;

	if (loop->stop_signal && playback->deadline_ns == NO_DEADLINE)
		playback->deadline_ns = clock_monotonic_ns() + LAST_WORDS_NS;
	if (loop->stop_signal && clock_monotonic_ns() >= playback->deadline_ns)
		return false;
	playback->watch.fd = input->fd;
	enum event event = input->has_more && ++playback->n_reads % FRAMES_PER_WAIT
				   ? EVENT_INPUT
				   : loop_wait(loop, input->has_more ? 1 : playback->deadline_ns);

	playback->watch.fd = -1;
	if (event != EVENT_INPUT && !input->has_more)
		return event != EVENT_DEADLINE;
	char chunk[INPUT_CHUNK_BYTES];
	long length = input_read(input, chunk);

	if (length >= 0)
		pwr_reader_feed(&playback->reader, chunk, length);
	else if (length != -EAGAIN)
		playback->status =
			say_failure("cannot read %s: %s", playback->name, input_error_text(length));
	return length >= 0 || length == -EAGAIN;
}

/* Reads on to the header or the next interval. Returns false at the end. */
static bool read_on(struct playback *playback)
{
	struct pwr_reader *reader = &playback->reader;

	while (!playback->has_read_all) {
		switch (pwr_reader_next(reader)) {
		case PWR_HEADER:
		case PWR_INTERVAL:
			return true;
		case PWR_NEED_INPUT:
			playback->has_read_all = !feed(playback);
			break;
		case PWR_WARNING:
			if (++playback->n_warnings <= MAX_WARNINGS)
				say("%s: %s", playback->name, reader->why.cause);
			break;
		case PWR_REFUSAL:
			playback->status = say_failure("cannot replay %s: %s", playback->name,
						       reader->why.cause);
			/* fall through */
		default:
			playback->has_read_all = true;
		}
	}
	return false;
}

static void look_at(struct playback *playback, const struct interval *interval)
{
	const struct time_range *range = &playback->time_range;
	struct names *seen = &playback->phases_seen;

	if (range->n_taken)
		return;
	if (!seen->count)
		playback->lacks_start = interval->end_ns - interval->length_ns > NS_PER_MS;
	if (seen->count < MAX_PHASES_NAMED && !names_have(seen, interval->phase))
		names_add(seen, interval->phase);
}

static const struct interval *next(struct producer *producer)
{
	struct playback *playback = (struct playback *)producer;
	struct time_range *range = &playback->time_range;
	const struct interval *interval = playback->first;

	playback->first = NULL;
	if (producer->has_given_enough) {
		/* A look ahead shows whether -n has left anything out. */
		range->was_cut |= playback->unmerged ||
				  (playback->reader.recording.run.command &&
				   userfile_is_regular(playback->input.fd) && read_on(playback));
		return NULL;
	}
	while (!interval && !range->is_over && (playback->unmerged || read_on(playback))) {
		playback->unmerged = playback->reader.interval;
		look_at(playback, playback->unmerged);
		interval = time_range_add(range, &playback->unmerged);
	}
	return interval ? interval : time_range_flush(range);
}

static int count_damage(const struct playback *playback)
{
	if (playback->n_warnings > MAX_WARNINGS)
		say("%s: %zu more lines are damaged", playback->name,
		    playback->n_warnings - MAX_WARNINGS);
	return playback->status;
}

static int refuse_phases(const struct playback *playback)
{
	const struct names *seen = &playback->phases_seen;
	struct text list FREED_BY(text_free) = { 0 };

	for (EACH(phase, seen->items, seen->count))
		text_add_item(&list, ", ", "'%s'", phase_shown(*phase));
	return say_failure("%s has no phase '%.256s'%s; it has %s%s", playback->name,
			   playback->time_range.phases->items[0],
			   playback->time_range.was_cut ? " in that span" : "", text_string(&list),
			   seen->count == MAX_PHASES_NAMED ? " ..." : "");
}

static int end_empty(struct playback *playback)
{
	playback->producer.is_over = true;
	if (count_damage(playback) != STATUS_OK || playback->producer.loop->stop_signal)
		return playback->status;
	if (playback->time_range.phases->count && playback->phases_seen.count)
		return refuse_phases(playback);
	if (!playback->time_range.was_cut)
		return say_failure("%s holds no interval", playback->name);
	return say_failure("%s has no interval in that span; the nearest ends %.3f s into the run",
			   playback->name, to_seconds(playback->reader.interval->end_ns));
}

/* No file is touched until there is something to put in it. */
static int start(struct producer *producer)
{
	struct playback *playback = (struct playback *)producer;
	const struct recording *recording = &playback->reader.recording;
	struct time_range *range = &playback->time_range;
	int64_t period_ns = producer->options->period_ns;

	if (period_ns && period_ns < recording->run.period_ns)
		notices_add(&playback->notices,
			    "the recording's intervals are %g s long, and -i cannot split them",
			    to_seconds(recording->run.period_ns));
	else
		range->period_ns = period_ns;
	range->slack_ns = recording->run.period_ns / 100;
	catalogue_lay_out(producer->run_info.columns->catalogue);
	playback->first = next(producer);
	producer->run_info.provenance = recording->run.provenance;
	return playback->first ? STATUS_OK : end_empty(playback);
}

/* A part that the user chose is whole in itself, unless it would pass for a command. */
static const char *find_caveat(const struct playback *playback)
{
	const struct pwr_reader *reader = &playback->reader;
	bool has_command = reader->recording.run.command;

	if (playback->has_read_all && !reader->has_end && !playback->producer.has_given_enough)
		return "the recording has no end, so its run was killed, was rotated or is still "
		       "going";
	if (reader->is_incomplete)
		return reader->caveat;
	if (has_command && playback->lacks_start)
		return "the recording lacks the start of the command";
	if (has_command && (playback->time_range.was_cut || !reader->has_end))
		return "they cover only the chosen part of the command";
	return NULL;
}

static int finish(struct producer *producer, struct totals *totals)
{
	struct playback *playback = (struct playback *)producer;
	const struct pwr_reader *reader = &playback->reader;
	const struct time_range *range = &playback->time_range;
	bool is_narrowed = range->was_cut || range->phases->count;

	for (size_t i = 0; i < reader->recording.notes.count && !producer->options->quiet; i++)
		say("%s says: %s", playback->name, reader->recording.notes.items[i]);
	totals->caveat = find_caveat(playback);
	if (totals->caveat && reader->recording.run.command && !range->was_cut &&
	    !producer->has_given_enough)
		notices_add(&playback->notices, "%s: %s", playback->name, totals->caveat);
	if (!totals->caveat && range->phases->count && reader->recording.run.command) {
		totals->caveat = "they cover only the chosen phases of the command";
		totals->has_whole_phases = true;
	}
	if (reader->start_epoch_ns && !is_narrowed && !playback->lacks_start)
		totals->start_epoch_ns = reader->start_epoch_ns;
	totals->has_status = reader->has_status;
	totals->status = reader->status;
	totals->own_cpu_ns = is_narrowed ? 0 : reader->own_cpu_ns;
	totals->command_cpu_ns = is_narrowed || playback->lacks_start ? 0 : reader->command_cpu_ns;
	totals->instructions = totals->command_cpu_ns ? reader->instructions : 0;
	return count_damage(playback);
}

int playback_plan_span(struct time_range *range, const struct playback_options *options)
{
	range->to.ns = INT64_MAX;
	range->duration_ns = options->shared.duration_ns;
	range->phases = &options->phases;
	const char *bad = options->from && !bound_parse(&range->from, options->from) ? options->from
			  : options->to && !bound_parse(&range->to, options->to)     ? options->to
										     : NULL;

	if (bad)
		return say_bad_usage(
			"%s '%.64s': expected a time into the run, such as 90, 500ms or 1.5h, "
			"or one in UTC, such as 2030-01-31T23:59:00Z",
			bad == options->from ? "--from" : "--to", bad);
	if (range->from.is_date == range->to.is_date && range->to.ns <= range->from.ns)
		return say_bad_usage("--to '%.64s' must lie after --from '%.64s'", options->to,
				     options->from ? options->from : "0");
	return STATUS_OK;
}

static int open_input(struct playback *playback, struct loop *loop, const struct options *options)
{
	if (options->operands.count != 1)
		return say_bad_usage("replay takes one recording: a file, or - for standard input");
	bool is_piped = strcmp(options->operands.items[0], "-") == 0;

	playback->name = is_piped ? "standard input" : options->operands.items[0];
	int fd = is_piped ? STDIN_FILENO : userfile_open_input(playback->name);

	if (fd < 0)
		return say_failure("cannot read %s: %s", playback->name, strerror(-fd));
	struct stat status;

	playback->input.fd = fd;
	playback->producer.is_secret = fstat(fd, &status) < 0 || !(status.st_mode & S_IROTH);
	playback->watch = (struct watch){ -1, POLLIN };
	for (size_t i = 0; i < options->out_paths.count; i++)
		if (userfile_is_at(fd, options->out_paths.items[i]))
			return say_bad_usage("-o '%s' would overwrite the recording itself",
					     options->out_paths.items[i]);
	loop_watch(loop, &playback->watch);
	return loop->is_open ? STATUS_OK : loop_open(loop, false);
}

static int narrow(struct topology *topology, const struct options *options)
{
	struct cpuset recorded = topology->chosen;
	bool has_all = topology->watches_all;
	struct reason why;

	if (options->gpu_list && choose_gpus(topology, options->gpu_list, &why) < 0)
		return say_bad_usage("--gpu %s", why.cause);
	if (options->cpu_list && choose_cpus(topology, options->cpu_list, &why) < 0)
		return say_bad_usage("--cpu %s", why.cause);
	FOR_EACH_IN_CPUSET(number, &topology->chosen)
		if (!has_all && !cpuset_has(&recorded, number))
			return say_bad_usage("--cpu '%.64s': CPU %d is not in the recording",
					     options->cpu_list, number);
	return STATUS_OK;
}

static int adopt_header(struct playback *playback, struct options *options)
{
	struct recording *recording = &playback->reader.recording;
	struct run_info *run = &playback->producer.run_info;
	struct column_request *request = &options->column_request;
	int status = narrow(&recording->machine.topology, options);

	if (status == STATUS_OK)
		status = check_column_names(&recording->counters.columns, options);
	/* What --show narrowed the recording to is shown again, even if it is off by default. */
	if (!request->show.count && recording->show.count) {
		for (EACH(word, recording->show.items, recording->show.count))
			names_add(&request->show, *word);
		for (EACH(word, recording->enable.items, recording->enable.count))
			names_add(&request->enable, *word);
	}
	/* A pipe's mode tells nothing. */
	playback->producer.is_secret &=
		userfile_is_regular(playback->input.fd) || recording->run.has_phases ||
		(recording->run.period_ns && recording->run.period_ns < NS_PER_S);
	for (size_t i = 0; i < options->n_labels; i++)
		recording_set_label(recording, options->labels[i].key, options->labels[i].value);
	*run = recording->run;
	run->column_request = request;
	run->period_ns = MAX(options->period_ns, run->period_ns);
	run->notices = &playback->notices;
	run->stops_early = playback->time_range.to.ns != INT64_MAX || options->duration_ns;
	return status;
}

int playback_give_up_privilege(void)
{
	struct privilege privilege;

	if (privilege_init(&privilege))
		return STATUS_FAILURE;
	privilege_drop(&privilege, false);
	return STATUS_OK;
}

int playback_open(struct playback *playback, struct loop *loop, struct playback_options *options)
{
	playback->producer = (struct producer){ start,        next,
						finish,       .options = &options->shared,
						.loop = loop, .count = options->shared.count };
	playback->input.fd = -1;
	playback->deadline_ns = NO_DEADLINE;
	int status = playback_give_up_privilege();

	if (status || (status = playback_plan_span(&playback->time_range, options)) ||
	    (status = open_input(playback, loop, &options->shared)))
		return status;
	return read_on(playback) ? adopt_header(playback, &options->shared) : end_empty(playback);
}

void playback_close(struct playback *playback)
{
	sample_free(&playback->time_range.sum);
	pwr_reader_free(&playback->reader);
	input_close(&playback->input);
	names_free(&playback->phases_seen);
}
