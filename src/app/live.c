/* Waits for whatever ends an interval (the clock, a mark, a signal or a command), and takes it. */
#include "app/live.h"

#include "app/say.h"
#include "sample/steps.h"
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

/* A job that has none is sampled each hundredth of its time so far, within these. */
#define SHORTEST_JOB_STEP_NS NS_PER_S
#define LONGEST_JOB_STEP_NS (10 * NS_PER_S)

/* To learn the idle power a run is measured in steps, which are summed. The first are short. */
#define FIRST_STEPS_END_NS (5 * NS_PER_S)
#define LATER_STEPS_NS NS_PER_S
#define SLIVER_STEP_NS (60 * NS_PER_MS)

/* A steady command has no quiet moment of its own, so the machine is watched before it starts. */
#define LEAD_IN_STEP_NS (125 * NS_PER_MS)
#define LEAD_IN_STEPS 4

/* Fewer samples do not repay the start of the threads that wake the CPUs together. */
enum { FEWEST_SAMPLES_TOGETHER = 5 };

static void note_caveats(struct session *session, int64_t period_ns)
{
	struct meter *meter = &session->meter;
	int64_t step_ns = catalogue_step_ns(&meter->catalogue);

	if (!catalogue_find(&meter->catalogue, "pkg_energy", "")->wanted || session->options->quiet)
		return;
	if (step_ns && period_ns)
		notices_add(
			&meter->notices,
			period_ns < FEWEST_STEPS * step_ns
				? "power is the service's, in steps of %g s: tables show the "
				  "last step, and logs need -i %g"
				: "power is the service's, in steps of %g s: each row ends with "
				  "a step, and one of under %g s has none",
			to_seconds(step_ns), FEWEST_STEPS * to_seconds(step_ns));
	else if (period_ns && period_ns < STEADY_POWER_NS)
		notices_add(&meter->notices,
			    "energy counters step about once a millisecond, so at this "
			    "interval each row's power is rough; the totals are exact");
	if (machine_filters_energy(&meter->machine, &meter->root, !session->options->no_msr))
		notices_add(&meter->notices,
			    "this processor adds noise to its energy counts, as it does "
			    "with SGX enabled; long intervals are the more accurate");
}

static int start(struct producer *producer)
{
	struct live *live = (struct live *)producer;
	struct session *session = live->session;
	struct run_info *run = &producer->run_info;
	const struct usage_plan *plan = live->watching.plan;

	if (producer->needs_info)
		run->info = session_describe(session);
	int status = session_start(session, run->command);

	if (status || (status = marks_open(&live->marks, session, live->samples_on_enter)))
		return status;
	int n_told = run->notices->count; /* of missing columns, which a replay explains itself */

	note_caveats(session, run->period_ns);
	if (plan)
		session_watch(session, live->watching);
	while (n_told < run->notices->count)
		run_add_note(run, run->notices->items[n_told++]);
	if (plan && plan->ranks_wakeups && plan->is_polled && producer->options->cpu_list) {
		session_speak(session);
		return say_failure("--cpu: without tracing, nothing tells which CPU was woken");
	}
	session_show_trace(session);
	/* Marks and top's keys can make the steps as short as they like. */
	bool is_fine = (run->period_ns && run->period_ns < NS_PER_S) || run->has_phases ||
		       live->leaves_keys_alone;

	producer->is_secret |=
		run->usage && !live->watching.is_for_all && session_sees_hidden_processes(session);
	producer->is_secret |=
		is_fine && producer->options->out_paths.count && session_reads_secrets(session);
	return STATUS_OK;
}

static void start_command(struct live *live)
{
	struct launch launch = session_launch(live->session, live->producer.options->command);

	launch.mark_fd = live->marks.child_fd >= 0 ? &live->marks.child_fd : NULL;
	launch.mark_fifo = live->marks.fifo;
	live->start_error = loop_start_child(live->producer.loop, &launch);
	live->producer.is_over = live->start_error;
	file_close(&live->marks.child_fd);
	if (live->start_error)
		say("cannot run '%s': %s", launch.argv[0], strerror(-live->start_error));
}

/*
 * After a row or a step that was due then. Beyond its first seconds, a run by the clock begins each
 * interval with one short step, and only while the idle power needs that.
 */
static void plan_step(struct live *live, int64_t due_ns, bool follows_tick)
{
	const struct options *options = live->producer.options;
	const struct watcher *watcher = live->session->watcher;
	bool is_by_the_clock =
		options->period_ns || options->count || (options->duration_ns && !options->command);
	bool is_early =
		due_ns - live->producer.run_info.provenance.monotonic_ns < FIRST_STEPS_END_NS;

	live->step_ns = NO_DEADLINE;
	if (!live->learns_idle_power ||
	    (is_by_the_clock && !((is_early || follows_tick) && watcher_wants_steps(watcher))))
		return;
	int64_t length_ns = is_early || is_by_the_clock ? watcher_step_ns(watcher) : LATER_STEPS_NS;

	live->step_ns = MAX(due_ns + length_ns, clock_monotonic_ns() + length_ns / 2);
}

static void plan_save(struct live *live, int64_t elapsed_ns)
{
	live->save_ns =
		clock_monotonic_ns() +
		(live->producer.run_info.job
			 ? MIN(MAX(elapsed_ns / 100, SHORTEST_JOB_STEP_NS), LONGEST_JOB_STEP_NS)
			 : MIN(MAX(elapsed_ns / 10, SHORTEST_SAVE_NS), LONGEST_SAVE_NS));
}

static void begin(struct live *live)
{
	struct producer *producer = &live->producer;
	struct run_info *run = &producer->run_info;
	const struct options *options = producer->options;
	struct session *session = live->session;

	if (live->learns_idle_power && run->command) {
		watcher_begin(session->watcher);
		int64_t from_ns = meter_begin(&session->meter);

		for (int step = 1; step <= LEAD_IN_STEPS; step++) {
			if (loop_wait(&session->loop, from_ns + step * LEAD_IN_STEP_NS) ==
			    EVENT_STOP)
				process_yield_to(session->loop.stop_signal);
			watcher_take(session->watcher, meter_take(&session->meter));
		}
	}
	if (!run->command && producer->count != 1 && live->marks.fd != STDIN_FILENO &&
	    !live->leaves_keys_alone)
		loop_take_keys(producer->loop);
	if (live->watching.plan)
		watcher_begin(live->session->watcher);
	if (run->command && !run->job && !live->bare_statuses && !run_shows_usage(run))
		descendants_want_instructions(&producer->loop->descendants, options,
					      &live->session->privilege, &(struct reason){ 0 });
	if (run->command && !run->job)
		descendants_begin(&producer->loop->descendants, &live->session->meter);
	int64_t start_ns = meter_begin(&live->session->meter);

	live->has_begun = true;
	run->provenance.monotonic_ns = start_ns;
	run->provenance.boot_ns = start_ns + (clock_boot_ns() - clock_monotonic_ns());
	run->provenance.epoch_ns = start_ns + (clock_epoch_ns() - clock_monotonic_ns());
	plan_step(live, start_ns, true);
	live->tick_ns = run->period_ns
				? meter_next_due_ns(&live->session->meter, start_ns, run->period_ns)
				: NO_DEADLINE;
	live->end_ns = options->duration_ns ? start_ns + options->duration_ns : NO_DEADLINE;
	live->save_ns = live->held_until_ns = NO_DEADLINE;
	if (producer->saves && !run->period_ns)
		plan_save(live, 0);
	if (live->in_place_of_command.call)
		live->in_place_of_command.call(live->in_place_of_command.context);
	else if (run->command)
		start_command(live);
}

/* Deadlines stay on their grid. After an overrun the next is far enough off to be worth a row. */
static void advance_deadline(struct live *live)
{
	int64_t period_ns = live->producer.run_info.period_ns;

	live->tick_ns = meter_next_due_ns(&live->session->meter, live->tick_ns, period_ns);
	int64_t late_ns = clock_monotonic_ns() - live->tick_ns;

	if (late_ns < 0)
		return;
	live->tick_ns += ((late_ns + period_ns / 2) / period_ns + 1) * period_ns;
	notices_once(
		&live->session->meter.notices,
		"a sample came too late, so its interval is longer; missed deadlines are skipped");
}

enum cause { AT_TICK, ON_DEMAND, TO_SAVE, AT_OTHER_TIME };

/* A row that was held back takes in the little that has followed it. */
static struct interval *take(struct live *live, enum cause cause)
{
	struct watcher *watcher = live->session->watcher;
	struct meter *meter = &live->session->meter;
	uint64_t count = live->producer.count;
	struct interval *interval =
		cause == AT_TICK && (!count || count >= FEWEST_SAMPLES_TOGETHER)
			? meter_take_due(meter, live->tick_ns, live->producer.run_info.period_ns)
			: meter_take(meter);

	memcpy(interval->phase, live->phase, strlen(live->phase) + 1);
	interval->usage = watcher ? watcher_take(watcher, interval) : NULL;
	if (watcher)
		watcher_name_functions(watcher);
	if (live->is_holding) {
		sample_merge(&live->held, interval);
		interval = &live->held.interval;
	}
	live->is_holding = false;
	live->held_until_ns = NO_DEADLINE;
	interval->on_demand = cause == ON_DEMAND;
	interval->is_interim = cause == TO_SAVE && !live->producer.run_info.job;
	if (cause == TO_SAVE)
		plan_save(live, interval->end_ns);
	return interval;
}

static void hold_back(struct live *live, const struct interval *interval)
{
	if (interval != &live->held.interval) {
		sample_clear(&live->held);
		sample_merge(&live->held, interval);
	}
	live->is_holding = true;
}

/* No row is to be a sliver: a tick just after a mark or just before the end is left out. */
static const struct interval *take_at_tick(struct live *live)
{
	int64_t sliver_ns = live->producer.run_info.period_ns / 4;

	if (live->tick_ns - live->marked_ns < sliver_ns ||
	    live->end_ns - live->tick_ns < sliver_ns) {
		advance_deadline(live);
		return NULL;
	}
	const struct interval *interval = take(live, AT_TICK);

	plan_step(live, live->tick_ns, true);
	live->has_ticked = !live->producer.run_info.has_phases;
	if (live->has_ticked)
		return interval;
	hold_back(live, interval);
	live->held_until_ns = clock_monotonic_ns() + MIN(sliver_ns, MAX_HOLD_NS);
	advance_deadline(live);
	return NULL;
}

static const struct interval *on_deadline(struct live *live, int64_t deadline_ns)
{
	if (deadline_ns == live->end_ns) {
		/* A command is asked to end, and is measured until it has. */
		live->end_ns = NO_DEADLINE;
		live->is_ending = !live->producer.loop->child;
		if (!live->is_ending)
			child_signal(live->producer.loop->child, SIGTERM, false);
	} else if (deadline_ns == live->held_until_ns) {
		live->held_until_ns = NO_DEADLINE;
		live->is_holding = false;
		return &live->held.interval;
	} else if (deadline_ns == live->tick_ns) {
		return take_at_tick(live);
	} else if (deadline_ns == live->save_ns) {
		return take(live, TO_SAVE);
	} else if (deadline_ns == live->step_ns) {
		/* Not just before the tick or the end, nor while a row waits for a mark. */
		if (MIN(live->tick_ns, live->end_ns) - live->step_ns > SLIVER_STEP_NS &&
		    live->held_until_ns == NO_DEADLINE)
			hold_back(live, take(live, AT_OTHER_TIME));
		plan_step(live, live->step_ns, false);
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
			return take(live, ON_DEMAND);
		}
		/* Each rank of a job may make the same mark. */
		if (name[0] && !(live->producer.run_info.job && !strcmp(name, live->phase))) {
			const struct interval *interval = take(live, AT_OTHER_TIME);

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
	int64_t row_ns = MIN(live->end_ns, MIN(live->tick_ns, live->held_until_ns));
	int64_t until_ns = marks_pause_if_flooded(&live->marks,
						  MIN(row_ns, MIN(live->save_ns, live->step_ns)));
	enum event event = loop_wait(live->producer.loop, until_ns);

	if (event == EVENT_DEADLINE)
		return on_deadline(live, until_ns);
	if (event == EVENT_SAMPLE && run->period_ns)
		live->step_ns = NO_DEADLINE; /* whoever asks for samples chooses the steps */
	/* SIGKILL may follow. */
	if (event == EVENT_SAMPLE || (event == EVENT_STOP && live->in_place_of_command.call))
		return take(live, ON_DEMAND);
	if (event == EVENT_INPUT || event == EVENT_CHILD_ENDED)
		marks_read(&live->marks, run->notices);
	live->was_stopped = event == EVENT_STOP;
	/* With no clock and no command to go by, the marks' end is the run's. */
	live->is_ending = event == EVENT_STOP || event == EVENT_CHILD_ENDED ||
			  (live->marks.fd < 0 && !run->period_ns && !run->command);
	return NULL;
}

static int64_t wait_for_sum(const struct interval *so_far, const struct interval *last)
{
	struct sample sum FREED_BY(sample_free) = { 0 };

	sample_merge(&sum, so_far);
	sample_merge(&sum, last);
	return steps_wait_ns(&sum.interval);
}

/* For a run's last interval. Whoever stops the run is not made to wait. */
static const struct interval *await_step(struct live *live, const struct interval *last)
{
	const struct totals *totals = live->producer.totals;
	struct loop *loop = live->producer.loop;
	int64_t wait_ns = wait_for_sum(&totals->all, last);

	if (!wait_ns && totals->n_phases && !strcmp(totals->current.phase, last->phase))
		wait_ns = wait_for_sum(&totals->current, last);
	if (!wait_ns || loop->stop_signal || live->was_stopped || live->leaves_keys_alone)
		return last;
	if (!live->producer.options->quiet)
		say("the load changed at the end; waiting %.0f s for the service's next step",
		    ceil(to_seconds(wait_ns)));
	hold_back(live, last);
	wait_ns += clock_monotonic_ns();
	while (loop_wait_for(loop, loop->keys.on_ready ? loop->keys : (struct watch){ -1 },
			     wait_ns) == EVENT_SAMPLE)
		continue;
	steps_close(&live->held.interval, meter_take(&live->session->meter));
	return &live->held.interval;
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
		if ((interval = take_at_mark(live)))
			break;
		producer->is_over = live->is_ending;
		interval = live->is_ending ? take(live, AT_OTHER_TIME) : wait_and_take(live);
	}
	if (interval && producer->is_over && producer->run_info.command && !producer->run_info.job)
		descendants_end(&producer->loop->descendants);
	for (int i = 0; i < producer->run_info.notices->count; i++)
		run_add_note(&producer->run_info, producer->run_info.notices->items[i]);
	bool is_last = producer->is_over || (!producer->run_info.command &&
					     producer->totals->n_intervals + 1 == producer->count);

	return interval && is_last && interval->catalogue->n_steps_slots
		       ? await_step(live, interval)
		       : interval;
}

static int finish(struct producer *producer, struct totals *totals)
{
	struct live *live = (struct live *)producer;
	struct loop *loop = producer->loop;
	struct descendants *command = &loop->descendants;
	struct notices *notices = producer->run_info.notices;

	loop_release_keys(loop);
	if (loop->missed_child_end) {
		totals->caveat =
			"pwrstat was stopped when the command ended, and measured on past that";
		notices_add(notices, "%s", totals->caveat);
	}
	const struct steps *steps = interval_any_steps(&totals->all);

	if (steps && steps_are_too_few(steps) && !producer->run_info.period_ns)
		notices_add(notices,
			    "no energy from the service: with its steps of %g s, a run needs %g s",
			    steps->period_s, FEWEST_STEPS * steps->period_s);
	if (steps_lack_end(&totals->all))
		notices_add(notices, "the energy is only a part: " STEPS_LACK_END);
	totals->start_epoch_ns = producer->run_info.provenance.epoch_ns;
	totals->own_cpu_ns = clock_own_cpu_ns();
	totals->has_status = producer->run_info.command;
	if (live->start_error)
		return totals->status = live->bare_statuses ? -live->start_error
							    : child_start_status(live->start_error);
	if (producer->options->marks && !live->marks.has_marked)
		notices_add(notices,
			    "no mark came, so there are no phases; see PHASES in pwrstat(8)");
	totals->status =
		live->bare_statuses && loop->child_signal ? loop->child_signal : loop->child_status;
	if (!totals->has_status || producer->run_info.job)
		return totals->status;
	totals->command_cpu_ns = llround(fmax(command->user_s + command->system_s, 0) * NS_PER_S);
	totals->instructions = llround(fmax(command->instructions, 0));
	if (!totals->command_cpu_ns)
		notices_add(
			notices,
			"no CPU time: /proc does not tell of a process that outlives the command");
	else if (command->n_events && !totals->instructions)
		notices_add(notices, INSTRUCTIONS_LOST);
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
			      .root = &session->meter.root,
			      .columns = &session->meter.columns,
			      .column_request = &options->column_request,
			      .labels = options->labels,
			      .n_labels = options->n_labels,
			      .has_phases = options->marks,
			      .period_ns = options->period_ns,
			      .argv = secrets_mask_words(&live->shown_argv, options->argv),
			      .command = secrets_mask_words(&live->shown_command, options->command),
			      .notices = &session->meter.notices,
			      .measuring_notes = &live->notes,
			      .provenance = session_provenance(session) },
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

int live_add_usage(struct live *live, struct usage_plan *plan)
{
	struct session *session = live->session;
	struct meter *meter = &session->meter;
	const struct options *options = session->options;
	const struct topology *topology = &meter->machine.topology;
	int n_packages = topology->count[SCOPE_PACKAGE];
	size_t n_idle = options->n_idle;
	bool is_root = session->privilege.is_root, is_beside = plan->place == USAGE_BESIDE;

	live->producer.run_info.usage = plan;
	live->watching = (struct watcher_config){ plan, .has_command = options->command,
						  .tells_limits = true, .idle_w = options->idle_w,
						  .n_idle = n_idle };
	live->watching.is_for_all = is_beside && !is_root && plan->by == USAGE_BY_UNIT &&
				    !options->command && format_is_chosen(options, FORMAT_METRICS);
	if (plan->ranks_wakeups)
		return n_idle ? say_bad_usage("--wakeups shows no power, so it takes no "
					      "--idle-watts")
			      : STATUS_OK;
	if (n_idle > 1 && n_idle != (size_t)n_packages)
		return say_bad_usage("--idle-watts has %zu figures, but this machine has %d %s",
				     n_idle, n_packages, n_packages == 1 ? "package" : "packages");
	const struct reason *why_not = watcher_want_energy(meter);

	if (why_not)
		notices_add(&meter->notices, "there are no watts: %s", reason_text(why_not).text);
	/* NVML tells every user of every process. */
	live->watching.shares_gpus =
		(is_root || options->sysroot ||
		 (is_beside && FIND(topology->devices, topology->count[SCOPE_DEVICE],
				    !strcmp(it->source, "NVML")))) &&
		watcher_want_gpus(meter);
	watcher_want_load(meter, &live->watching);
	live->learns_idle_power =
		(!why_not || live->watching.shares_gpus) && !n_idle && !live->watching.is_for_all;
	return STATUS_OK;
}

void live_free(struct live *live)
{
	sample_free(&live->held);
	marks_close(&live->marks);
	names_free(&live->notes);
	names_free(&live->shown_argv);
	names_free(&live->shown_command);
	json_decref(live->producer.run_info.info);
}
