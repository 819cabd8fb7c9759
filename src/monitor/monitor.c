#include "monitor/monitor.h"

#include "app/column_check.h"
#include "app/formats.h"
#include "app/help.h"
#include "app/outputs.h"
#include "app/say.h"
#include "info/info.h"
#include "monitor/marks.h"
#include "os/clock.h"
#include "why/hint.h"

#include <unistd.h>

/* Below this, RAPL's steps of about a millisecond move a row's watts by more than 5%. */
#define STEADY_POWER_NS (20 * NS_PER_MS)

struct run {
	struct session *session;
	struct live_policy policy;
	const void *settings;
	struct run_info run_info;
	struct outputs outputs;
	struct marks marks;
	char phase[MAX_PHASE_BYTES + 1];
	uint64_t samples_left; /* 0 once sampling is over */
	int64_t deadline_ns;
	pid_t child;   /* 0 unless a command is running */
	bool may_hint; /* at `pwrstat why`; it is said once */
};

static void stop_sampling(struct run *run)
{
	run->samples_left = 0;
	run->deadline_ns = NO_DEADLINE;
}

/* Only a person who reads the ordinary table is told. */
static bool wants_hint(const struct options *options)
{
	return !options->quiet && !options->out_paths.count &&
	       (options->format ? options->format : options->formats[0]) == interval_formats[0] &&
	       terminal_of(STDERR_FILENO).columns &&
	       (options->command || terminal_of(STDOUT_FILENO).columns);
}

static void give_hint(struct run *run, const struct interval *interval)
{
	const struct session *session = run->session;
	const char *hint =
		run->may_hint ? hint_for(&session->machine, &session->catalogue, interval) : NULL;

	if (hint) {
		say("%s", hint);
		run->may_hint = false;
	}
}

/* A command's totals cover all of it, even once -n or a failed write has ended the rows. */
static void take_sample(struct run *run, bool on_demand)
{
	if (!run->samples_left && !run->child)
		return;
	struct interval *interval = sampler_take(run->session->sampler);

	memcpy(interval->phase, run->phase, strlen(run->phase) + 1);
	interval->on_demand = on_demand;
	if (run->samples_left)
		outputs_sample(&run->outputs, interval);
	else
		totals_add(&run->outputs.totals, interval);
	session_speak(run->session);
	if (!run->run_info.command)
		give_hint(run, interval);
	if (run->samples_left && (--run->samples_left == 0 || run->outputs.have_ended))
		stop_sampling(run);
}

static void take_last_sample(struct run *run)
{
	take_sample(run, false);
	stop_sampling(run);
}

/* Deadlines stay on their grid. After an overrun the next is far enough off to be worth a row. */
static void advance_deadline(struct run *run)
{
	int64_t period_ns = run->run_info.period_ns;
	int64_t late_ns = clock_monotonic_ns() - (run->deadline_ns += period_ns);

	if (late_ns < 0)
		return;
	run->deadline_ns += ((late_ns + period_ns / 2) / period_ns + 1) * period_ns;
	notices_once(
		&run->session->notices,
		"a sample came too late, so its interval is longer; missed deadlines are skipped");
}

static void on_input(struct run *run)
{
	const struct options *options = run->session->options;
	char name[MAX_PHASE_BYTES + 1];

	marks_read(&run->marks, &run->session->notices);
	while (marks_next(&run->marks, name)) {
		if (run->policy.samples_on_enter) {
			take_sample(run, true);
			if (name[0] == 'q')
				stop_sampling(run);
		} else if (name[0]) {
			take_sample(run, false);
			memcpy(run->phase, name, sizeof(name));
		}
	}
	/* With no clock and no command to go by, the marks' end is the run's. */
	if (run->marks.fd < 0 && !run->run_info.period_ns && !options->command)
		take_last_sample(run);
}

static void on_child(struct run *run)
{
	struct totals *totals = &run->outputs.totals;
	bool is_bare = run->child && run->policy.bare_statuses;
	int fatal_signal = is_bare ? child_fatal_signal(run->child) : 0;

	if (!run->child || !child_ended(run->child, false, &totals->status))
		return;
	if (fatal_signal)
		totals->status = fatal_signal;
	totals->has_status = true;
	on_input(run);
	take_last_sample(run);
	run->child = 0;
}

static void on_signal(struct run *run, struct wakeup wakeup)
{
	if (wakeup.signal == SIGCHLD) {
		on_child(run);
	} else if (wakeup.signal == SIGUSR1) {
		take_sample(run, true);
	} else if (run->policy.ends_abruptly && !run->child && wakeup.signal != SIGINT) {
		process_yield_to(wakeup.signal);
	} else if (wakeup.signal == SIGHUP && outputs_have_logs(&run->outputs)) {
		outputs_reopen(&run->outputs);
	} else if (run->child) {
		child_signal(run->child, wakeup.signal, wakeup.from_terminal);
	} else if (wakeup.signal != SIGHUP || !run->session->waiter.hangup_ignored) {
		take_last_sample(run);
	}
}

static void wait_and_act(struct run *run)
{
	int64_t resume_ns = run->marks.resume_ns;
	bool pauses = resume_ns && resume_ns > clock_monotonic_ns();
	int64_t until_ns = pauses && resume_ns < run->deadline_ns ? resume_ns : run->deadline_ns;
	struct wakeup wakeup = session_wait(run->session, until_ns, pauses ? -1 : run->marks.fd);

	if (wakeup.cause == WAKE_SIGNAL) {
		on_signal(run, wakeup);
	} else if (wakeup.cause == WAKE_INPUT) {
		on_input(run);
	} else if (until_ns == run->deadline_ns) {
		take_sample(run, false);
		if (run->samples_left)
			advance_deadline(run);
	}
}

static void start_command(struct run *run)
{
	struct launch launch = session_launch(run->session, run->run_info.command);

	launch.mark_fd = run->marks.child_fd >= 0 ? &run->marks.child_fd : NULL;
	pid_t child = child_start(&launch);

	file_close(&run->marks.child_fd);
	if (child > 0) {
		run->child = child;
		return;
	}
	say("cannot run '%s': %s", launch.argv[0], strerror(-child));
	run->outputs.totals.has_status = true;
	run->outputs.totals.status = run->policy.bare_statuses ? -child : child_start_status(child);
	if (outputs_have_files(&run->outputs))
		take_sample(run, false);
	stop_sampling(run);
}

static int sample_until_done(struct run *run)
{
	struct totals *totals = &run->outputs.totals;
	int64_t start_ns = sampler_begin(run->session->sampler);

	run->deadline_ns =
		run->run_info.period_ns ? start_ns + run->run_info.period_ns : NO_DEADLINE;
	if (run->outputs.have_ended)
		stop_sampling(run);
	if (run->run_info.command)
		start_command(run);
	while (run->samples_left || run->child)
		wait_and_act(run);
	totals->own_cpu_ns = clock_own_cpu_ns();
	int status = totals->n_intervals ? outputs_end(&run->outputs) : run->outputs.status;

	if (run->run_info.command && totals->n_intervals)
		give_hint(run, &totals->all);
	return totals->has_status && (totals->status || status == STATUS_OK) ? totals->status
									     : status;
}

static void note_caveats(struct run *run)
{
	struct session *session = run->session;
	const struct counter *energy = catalogue_find(&session->catalogue, "pkg_energy", "");

	if (!energy->wanted || session->options->quiet)
		return;
	if (run->run_info.period_ns && run->run_info.period_ns < STEADY_POWER_NS)
		notices_add(&session->notices,
			    "energy counters step about once a millisecond, so at this "
			    "interval each row's power is rough; the totals are exact");
	if (machine_filters_energy(&session->machine, &session->root, !session->options->no_msr))
		notices_add(&session->notices,
			    "this processor adds noise to its energy counts, as it does "
			    "with SGX enabled; long intervals are the more accurate");
}

/* One look, unless something says how long to go on. */
static void plan_schedule(struct run *run, const struct options *options)
{
	bool is_open_ended = options->period_ns || options->command || options->marks;

	run->samples_left = options->count ? options->count : is_open_ended ? UINT64_MAX : 1;
	run->run_info.period_ns = options->period_ns;
	if (!options->period_ns && (options->count || !is_open_ended))
		run->run_info.period_ns = NS_PER_S;
}

static int start(struct run *run)
{
	struct session *session = run->session;
	int status = outputs_plan(&run->outputs, session->options, &run->run_info, run->settings,
				  session_user(session));

	if (status != STATUS_OK)
		return status;
	if (outputs_need_info(&run->outputs))
		run->run_info.info = info_document(session);
	run->may_hint = wants_hint(session->options);
	if (run->may_hint)
		hint_want(&session->catalogue);
	status = session_start(session, run->run_info.command);
	if (status == STATUS_OK)
		status = marks_open(&run->marks, session, run->policy.samples_on_enter);
	if (status != STATUS_OK)
		return status;
	note_caveats(run);
	status = outputs_open(&run->outputs);
	session_speak(session);
	return status;
}

int monitor_run(struct session *session, struct live_policy policy, const void *settings)
{
	const struct options *options = session->options;
	struct run run = { .session = session,
			   .policy = policy,
			   .settings = settings,
			   .run_info = { .machine = &session->machine,
					 .columns = &session->columns,
					 .column_request = &options->column_request,
					 .labels = options->labels,
					 .n_labels = options->n_labels,
					 .has_phases = options->marks,
					 .argv = options->argv,
					 .command = options->command,
					 .notices = &session->notices },
			   .marks = { .fd = -1, .child_fd = -1 } };

	plan_schedule(&run, options);
	int status = start(&run);

	if (status == STATUS_OK)
		status = sample_until_done(&run);
	marks_close(&run.marks);
	outputs_free(&run.outputs);
	json_decref(run.run_info.info);
	return status;
}

static int monitor_main(void *parsed)
{
	struct options *options = parsed;
	struct session *session = ALLOC(struct session, 1);

	options->shows_only_rows = !options->list && !options->append;
	int status = session_open(session, options);

	if (status == STATUS_OK && options->list) {
		status = help_list_columns(&session->columns);
	} else if (status == STATUS_OK) {
		status = check_column_availability(&session->columns, &options->column_request);
		explain_missing_columns(&session->columns, &session->machine,
					&options->column_request, &session->notices);
		if (status == STATUS_OK)
			status = monitor_run(session, (struct live_policy){ 0 }, NULL);
	}
	session_close(session);
	free(session);
	return status;
}

const struct subcommand monitor_subcommand = {
	.name = "",
	.operands = " [-- COMMAND]",
	.help = "Show power, C-states and frequency: once, at intervals, or while COMMAND runs.",
	.tables = { interval_option, count_options, row_options, cpu_option, column_options,
		    add_option, format_option, out_option, log_options, label_option, marks_option,
		    user_option, machine_options, common_options },
	.formats = interval_formats,
	.takes_command = true,
	.options_size = sizeof(struct options),
	.main = monitor_main,
};
