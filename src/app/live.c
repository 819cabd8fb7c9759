#include "app/live.h"

#include "app/say.h"
#include "base/units.h"
#include "os/clock.h"
#include "text/secrets.h"

#include <sys/param.h>
#include <unistd.h>

/* Below this, RAPL's steps of about a millisecond move a row's watts by more than 5%. */
#define STEADY_POWER_NS (20 * NS_PER_MS)

/* The longest that a row is held back in case a mark follows it. */
#define MAX_HOLD_NS (100 * NS_PER_MS)

/* A kill loses at most a tenth of a run that has no period, within these bounds. */
#define SHORTEST_SAVE_NS (5 * NS_PER_S)
#define LONGEST_SAVE_NS (60 * NS_PER_S)

/* Fewer samples do not repay the start of the threads that wake the CPUs together. */
enum { FEWEST_SAMPLES_TOGETHER = 5 };

static void note_caveats(struct session *session, int64_t period_ns)
{
	struct meter *meter = &session->meter;

	if (!catalogue_find(&meter->catalogue, "pkg_energy", "")->wanted || session->options->quiet)
		return;
	if (period_ns && period_ns < STEADY_POWER_NS)
		notices_add(&meter->notices,
			    "energy counters step about once a millisecond, so at this "
			    "interval each row's power is rough; the totals are exact");
	if (machine_filters_energy(&meter->machine, &meter->root, !session->options->no_msr))
		notices_add(&meter->notices,
			    "this processor adds noise to its energy counts, as it does "
			    "with SGX enabled; long intervals are the more accurate");
}

/* Marks and top's keys can make them as short as they like. */
static bool has_short_steps(const struct live *live)
{
	const struct run_info *run = &live->producer.run_info;

	return (run->period_ns && run->period_ns < NS_PER_S) || run->has_phases ||
	       live->leaves_keys_alone;
}

static int start(struct producer *producer)
{
	struct live *live = (struct live *)producer;
	int status = session_start(live->session, producer->run_info.command);

	if (status == STATUS_OK)
		status = marks_open(&live->marks, live->session, live->samples_on_enter);
	if (status == STATUS_OK)
		note_caveats(live->session, producer->run_info.period_ns);
	session_show_trace(live->session);
	producer->is_secret |= has_short_steps(live) && producer->options->out_paths.count &&
			       session_reads_secrets(live->session);
	return status;
}

static void start_command(struct live *live)
{
	struct launch launch = session_launch(live->session, live->producer.options->command);

	launch.mark_fd = live->marks.child_fd >= 0 ? &live->marks.child_fd : NULL;
	live->start_error = loop_start_child(live->producer.loop, &launch);
	file_close(&live->marks.child_fd);
	if (!live->start_error)
		return;
	say("cannot run '%s': %s", launch.argv[0], strerror(-live->start_error));
	live->producer.is_over = true;
}

static void begin(struct live *live)
{
	const struct producer *producer = &live->producer;
	const struct run_info *run = &producer->run_info;
	int64_t duration_ns = producer->options->duration_ns;

	if (!run->command && producer->count != 1 && live->marks.fd != STDIN_FILENO &&
	    !live->leaves_keys_alone)
		keys_open(&live->keys, producer->loop);
	if (run->has_phases && run->period_ns)
		interval_init(&live->held, run->columns->catalogue);
	int64_t start_ns = meter_begin(&live->session->meter);

	live->has_begun = true;
	live->start_epoch_ns = clock_epoch_ns();
	live->tick_ns = run->period_ns ? start_ns + run->period_ns : NO_DEADLINE;
	live->end_ns = duration_ns ? start_ns + duration_ns : NO_DEADLINE;
	live->save_ns =
		producer->saves && !run->period_ns ? start_ns + SHORTEST_SAVE_NS : NO_DEADLINE;
	live->held_until_ns = NO_DEADLINE;
	if (run->command)
		start_command(live);
}

/* Deadlines stay on their grid. After an overrun the next is far enough off to be worth a row. */
static void advance_deadline(struct live *live)
{
	int64_t period_ns = live->producer.run_info.period_ns;
	int64_t late_ns = clock_monotonic_ns() - (live->tick_ns += period_ns);

	if (late_ns < 0)
		return;
	live->tick_ns += ((late_ns + period_ns / 2) / period_ns + 1) * period_ns;
	notices_once(
		&live->session->meter.notices,
		"a sample came too late, so its interval is longer; missed deadlines are skipped");
}

/* A row that was held back takes in the little that has followed it. */
static struct interval *complete(struct live *live, struct interval *interval, bool on_demand)
{
	memcpy(interval->phase, live->phase, strlen(live->phase) + 1);
	if (live->held_until_ns != NO_DEADLINE) {
		interval_merge(&live->held, interval, &live->session->meter.catalogue);
		interval = &live->held;
	}
	live->held_until_ns = NO_DEADLINE;
	interval->on_demand = on_demand;
	interval->is_interim = false;
	return interval;
}

static const struct interval *take(struct live *live, bool on_demand)
{
	return complete(live, meter_take(&live->session->meter), on_demand);
}

static const struct interval *take_due(struct live *live)
{
	const struct producer *producer = &live->producer;

	if (producer->count && producer->count < FEWEST_SAMPLES_TOGETHER)
		return take(live, false);
	return complete(
		live,
		meter_take_due(&live->session->meter, live->tick_ns, producer->run_info.period_ns),
		false);
}

/* No row is to be a sliver: a tick just after a mark or just before the end is left out. */
static const struct interval *take_at_tick(struct live *live)
{
	const struct catalogue *catalogue = &live->session->meter.catalogue;
	int64_t sliver_ns = live->producer.run_info.period_ns / 4;

	if (live->tick_ns - live->marked_ns < sliver_ns ||
	    live->end_ns - live->tick_ns < sliver_ns) {
		advance_deadline(live);
		return NULL;
	}
	const struct interval *interval = take_due(live);

	live->has_ticked = !live->held.readings;
	if (live->has_ticked)
		return interval;
	if (interval != &live->held) {
		interval_clear(&live->held, catalogue);
		interval_merge(&live->held, interval, catalogue);
	}
	live->held_until_ns = clock_monotonic_ns() + MIN(sliver_ns, MAX_HOLD_NS);
	advance_deadline(live);
	return NULL;
}

static const struct interval *take_interim(struct live *live)
{
	struct interval *interval = complete(live, meter_take(&live->session->meter), false);

	interval->is_interim = true;
	live->save_ns = clock_monotonic_ns() +
			MIN(MAX(interval->end_ns / 10, SHORTEST_SAVE_NS), LONGEST_SAVE_NS);
	return interval;
}

/* A command is asked to end, and is measured until it has. */
static void end_by_clock(struct live *live)
{
	pid_t child = live->producer.loop->child;

	live->end_ns = NO_DEADLINE;
	live->is_ending = !child;
	if (child)
		child_signal(child, SIGTERM, false);
}

static const struct interval *on_deadline(struct live *live, int64_t deadline_ns)
{
	if (deadline_ns == live->end_ns) {
		end_by_clock(live);
	} else if (deadline_ns == live->held_until_ns) {
		live->held_until_ns = NO_DEADLINE;
		return &live->held;
	} else if (deadline_ns == live->tick_ns) {
		return take_at_tick(live);
	} else if (deadline_ns == live->save_ns) {
		return take_interim(live);
	}
	return NULL;
}

/* NULL unless a line that was read ends the interval. */
static const struct interval *take_at_mark(struct live *live)
{
	char name[MAX_PHASE_BYTES + 1];

	while (marks_next(&live->marks, name)) {
		if (live->samples_on_enter) {
			live->producer.is_over = name[0] == 'q';
			return take(live, true);
		}
		if (name[0]) {
			const struct interval *interval = take(live, false);

			memcpy(live->phase, name, sizeof(name));
			live->marked_ns = clock_monotonic_ns();
			return interval;
		}
	}
	return NULL;
}

/* NULL unless the event ends the interval at once. */
static const struct interval *wait_and_take(struct live *live)
{
	const struct run_info *run = &live->producer.run_info;
	int64_t until_ns =
		marks_pause_if_flooded(&live->marks, MIN(MIN(live->end_ns, live->save_ns),
							 MIN(live->tick_ns, live->held_until_ns)));
	enum event event = loop_wait(live->producer.loop, until_ns);

	if (event == EVENT_DEADLINE)
		return on_deadline(live, until_ns);
	if (event == EVENT_SAMPLE)
		return take(live, true);
	if (event == EVENT_INPUT || event == EVENT_CHILD_ENDED)
		marks_read(&live->marks, run->notices);
	/* With no clock and no command to go by, the marks' end is the run's. */
	live->is_ending = event == EVENT_STOP || event == EVENT_CHILD_ENDED ||
			  (live->marks.fd < 0 && !run->period_ns && !run->command);
	return NULL;
}

static const struct interval *next(struct producer *producer)
{
	struct live *live = (struct live *)producer;
	const struct interval *interval = NULL;

	session_show_trace(live->session);
	if (!live->has_begun)
		begin(live);
	if (producer->has_given_enough) {
		live->tick_ns = NO_DEADLINE;
		producer->is_over |= !producer->run_info.command;
	} else if (live->has_ticked) {
		advance_deadline(live);
	}
	live->has_ticked = false;
	while (!producer->is_over && !interval) {
		interval = take_at_mark(live);
		if (!interval && live->is_ending)
			producer->is_over = true;
		if (!interval)
			interval = live->is_ending ? take(live, false) : wait_and_take(live);
	}
	return interval;
}

static int finish(struct producer *producer, struct totals *totals)
{
	struct live *live = (struct live *)producer;
	const struct loop *loop = producer->loop;

	keys_close(&live->keys);
	if (loop->missed_child_end) {
		totals->caveat =
			"pwrstat was stopped when the command ended, and measured on past that";
		notices_add(producer->run_info.notices, "%s", totals->caveat);
	}
	totals->start_epoch_ns = live->start_epoch_ns;
	totals->own_cpu_ns = clock_own_cpu_ns();
	totals->has_status = producer->run_info.command;
	if (live->start_error)
		totals->status = live->bare_statuses ? -live->start_error
						     : child_start_status(live->start_error);
	else
		totals->status = live->bare_statuses && loop->child_signal ? loop->child_signal
									   : loop->child_status;
	return totals->status;
}

void live_init(struct live *live, struct session *session)
{
	const struct options *options = session->options;
	bool is_open_ended =
		options->period_ns || options->duration_ns || options->command || options->marks;

	*live = (struct live){ .session = session, .marks = { .fd = -1, .child_fd = -1 } };
	live->producer = (struct producer){
		.start = start,
		.next = next,
		.finish = finish,
		.run_info = { .machine = &session->meter.machine,
			      .columns = &session->meter.columns,
			      .column_request = &options->column_request,
			      .labels = options->labels,
			      .n_labels = options->n_labels,
			      .has_phases = options->marks,
			      .period_ns = options->period_ns,
			      .argv = secrets_mask_words(&live->shown_argv, options->argv),
			      .command = secrets_mask_words(&live->shown_command, options->command),
			      .notices = &session->meter.notices },
		.options = options,
		.user = session_user(session),
		.loop = &session->loop,
		/* One look, unless something says how long to go on. */
		.count = options->count ? options->count : !is_open_ended,
	};
	if (!options->period_ns && (live->producer.count ||
				    (options->duration_ns && !options->command && !options->marks)))
		live->producer.run_info.period_ns = NS_PER_S;
}

void live_free(struct live *live)
{
	interval_free(&live->held);
	marks_close(&live->marks);
	names_free(&live->shown_argv);
	names_free(&live->shown_command);
	json_decref(live->producer.run_info.info);
}
