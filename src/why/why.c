/* pwrstat why: gathers the evidence around one interval, judges it, and reports. */
#include "app/reports.h"
#include "app/say.h"
#include "app/session.h"
#include "app/subcommand.h"
#include "why/report.h"

#include <inttypes.h>
#include <unistd.h>

#define DEFAULT_PERIOD_NS (3 * NS_PER_S)
#define INTERRUPTS "/proc/interrupts"

/* The machine counts as asleep below both: of one CPU, and of all together. */
#define AWAKE_CPU_PCT 5.0
#define AWAKE_WAKEUPS_PER_S 100.0

/* The watch itself wakes each CPU a few times, to read its counters. */
enum { OWN_WAKEUPS_PER_CPU = 4 };
enum { N_RANKED = 3 };

struct why_run {
	struct options options;
	bool check;
	struct names ignored_rules;

	struct session session;
	struct text interrupts_before;
	struct suspends suspends_before;
	struct evidence evidence;
	struct diagnosis diagnosis;
	struct why_report report;
	struct reports reports;
};

/* In any letter case, with '-' for '_'. */
static int parse_ignored(const struct names *names, rule_set *ignored)
{
	for (size_t i = 0; i < names->count; i++) {
		struct phrase word = phrase("%s", names->items[i]);
		struct nearest nearest = { .typed = word.text };

		for (char *dash = word.text; (dash = strchr(dash, '-'));)
			*dash = '_';
		const struct rule *rule = FIND_ROW(rules, nearest_offer(&nearest, it->id),
						   strcasecmp(word.text, it->id) == 0);

		if (!rule)
			return say_bad_usage(
				"--ignore: there is no rule '%.64s'; the nearest is '%s'",
				names->items[i], nearest.name);
		*ignored |= 1U << (rule - rules);
	}
	return STATUS_OK;
}

/* The report has the battery already, without a helper that reads it each second. */
static void plan_devices(struct rows *devices, struct meter *meter)
{
	static const char *const keys[] = { "device_w", "device_limit_pct", "device_temp_c",
					    "device_throttle" };
	struct topology *topology = &meter->machine.topology;
	struct selection chosen FREED_BY(selection_free) = { 0 };
	bool has_any = false;

	for (int unit = 0; unit < topology->count[SCOPE_DEVICE]; unit++)
		if (strcmp(topology->devices[unit].source, "power_supply") == 0)
			topology->units[SCOPE_DEVICE][unit].watched = false;
		else
			has_any = true;
	if (!has_any)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		selection_add(&chosen, columns_built_in(&meter->columns, keys[i]));
	selection_want(&chosen, &meter->catalogue);
	rows_init_devices(devices, &meter->columns, &chosen);
}

/* Rows that name somebody come first. */
static void rank(struct ranking *ranking, const struct usage *usage, enum ranking_order order)
{
	ranking_make(ranking, usage, order, N_RANKED);
	while (ranking->count && ranking->rows[ranking->count - 1].kind >= USAGE_OTHERS)
		ranking->count--;
}

static void rank_processes(struct why_run *run, const struct interval *interval)
{
	struct ranking *running = &run->report.running, *waking = &run->report.waking;
	const struct usage *usage = watcher_take(run->session.watcher, interval);
	double awake_wakeups =
		AWAKE_WAKEUPS_PER_S * to_seconds(interval->length_ns) +
		OWN_WAKEUPS_PER_CPU * cpuset_count(&run->session.meter.machine.online);

	run->session.rings.fd = -1;
	rank(running, usage, RANK_BY_CPU);
	rank(waking, usage, RANK_BY_WAKEUPS);
	if (running->total.cpu_pct < AWAKE_CPU_PCT && waking->total.wakeups < awake_wakeups) {
		running->count = waking->count = 0;
	} else if (FIND(waking->rows, waking->count,
			it->kind == USAGE_TIMER || it->kind == USAGE_WORK)) {
		watcher_name_functions(run->session.watcher);
		rank(waking, usage, RANK_BY_WAKEUPS);
	}
}

static void gather(struct why_run *run, const struct interval *interval)
{
	struct interrupt_tally *tally FREED = ALLOC(struct interrupt_tally, 1);
	struct settings_request request = session_settings_request(&run->session);
	struct text interrupts FREED_BY(text_free) = { 0 };
	struct evidence *evidence = &run->evidence;

	cgroups_end(&evidence->cgroups, request.root);
	root_read_all(request.root, &interrupts, INTERRUPTS);
	evidence_load_settings(evidence, request);
	evidence_fill(evidence, interval);
	evidence_load_laptop(evidence, request.root);
	suspends_load(&evidence->suspends, request.root);
	suspends_narrow(&evidence->suspends, &run->suspends_before, interval);
	tally->leaders = ALLOC(struct interrupt_leader, MAX_CPUS);
	interrupts_add_rise(tally, text_string(&run->interrupts_before), text_string(&interrupts));
	FOR_EACH_SEEN_CPU(cpu, evidence)
		cpu->interrupt = tally->leaders[cpu->number];
	free(tally->leaders);
	if (run->report.devices.n_rows)
		rows_fill(&run->report.devices, interval);
	if (run->session.watcher)
		rank_processes(run, interval);
	evidence_find_holders(evidence, &run->session.meter);
}

/* A line that the report replaces. A command has the terminal to itself. */
static void show_waiting(const struct options *options, int64_t period_ns)
{
	struct terminal terminal = terminal_of(STDERR_FILENO);
	struct text line FREED_BY(text_free) = { 0 };

	if (!terminal.columns || options->quiet || options->command)
		return;
	progress_erase(&line, terminal.columns);
	if (period_ns)
		text_add_format(&line, "Watching for %g s...", to_seconds(period_ns));
	say_text(STDERR_FILENO, &line);
}

/* A battery gives only its present draw, so a long watch reads it on the way, for a true mean. */
static enum event await_end(struct session *session, int64_t deadline_ns)
{
	const struct counter *draw = catalogue_find(&session->meter.catalogue, "battery_power", "");
	int64_t due_ns = clock_monotonic_ns();

	while (draw->availability == AVAILABLE && (due_ns += DEFAULT_PERIOD_NS) < deadline_ns) {
		enum event event = loop_wait(&session->loop, due_ns);

		if (event != EVENT_DEADLINE)
			return event;
		meter_poll(&session->meter);
	}
	return loop_wait(&session->loop, deadline_ns);
}

/* No file is opened inside the interval. The instant before it shows which log bits were set. */
static int watch(struct why_run *run)
{
	struct session *session = &run->session;
	const struct options *options = session->options;
	struct usage_plan plan = { .ranks_wakeups = true };
	int64_t period_ns =
		options->period_ns || options->command ? options->period_ns : DEFAULT_PERIOD_NS;

	show_waiting(options, period_ns);
	/* A copy of a machine, or some CPUs alone, have no processes to blame. */
	if (!options->sysroot && !options->cpu_list) {
		session_watch(session, (struct watcher_config){ &plan, .leaves_self_out = true });
		run->report.counts_sleeps = plan.is_polled;
		watcher_begin(session->watcher);
	}
	meter_begin(&session->meter);
	evidence_start(&run->evidence, meter_take(&session->meter));
	session->meter.notices.count = 0;
	struct launch launch = session_launch(session, options->command);
	int error = options->command ? loop_start_child(&session->loop, &launch) : 0;

	if (error) {
		say("cannot run '%s': %s", launch.argv[0], strerror(-error));
		return child_start_status(error);
	}
	int64_t deadline_ns = period_ns ? clock_monotonic_ns() + period_ns : NO_DEADLINE;
	enum event event = await_end(session, deadline_ns);

	run->evidence.load_has_ended = event == EVENT_CHILD_ENDED;
	gather(run, meter_take(&session->meter));
	run->report.cut_short_by = event == EVENT_SAMPLE ? SIGUSR1 : session->loop.stop_signal;
	show_waiting(options, 0);
	return STATUS_OK;
}

static int run_why(struct why_run *run, rule_set ignored)
{
	struct session *session = &run->session;
	const struct root *root = &session->meter.root;
	struct evidence *evidence = &run->evidence;

	plan_devices(&run->report.devices, &session->meter);
	evidence_plan(evidence, &session->meter.columns, true);
	int status = session_start(session, run->options.command);

	run->reports.files.are_private = session_sees_hidden_processes(session);
	if (status ||
	    (status = reports_open(&run->reports, session->options, session_user(session))))
		return status;
	if (cgroups_load(&evidence->cgroups, root) < 0)
		return say_bad_usage("--pid %" PRIu64 ": there is no such process",
				     evidence->cgroups.pid);
	root_read_all(root, &run->interrupts_before, INTERRUPTS);
	suspends_load(&run->suspends_before, root);
	session_speak(session);
	if ((status = watch(run)))
		return status;
	diagnose(&run->diagnosis, evidence, ALL_RULES, ignored);
	if (run->report.lists_devices || !isnan(evidence->battery.watts) ||
	    run->diagnosis.worst[RULE_PACKAGE_BLOCKED]->title.length) {
		sleep_blockers_load(&evidence->devices, root, evidence->gpu_idle_pct);
		diagnose(&run->diagnosis, evidence, ALL_RULES, ignored);
	}
	while (session->loop.child)
		loop_wait(&session->loop, NO_DEADLINE);
	session_speak(session);
	bool is_for_monitor = run->check && run->options.quiet && !run->options.out_paths.count &&
			      run->reports.formats[0]->medium == &text_medium;

	status = reports_write(&run->reports, "pwrstat why",
			       is_for_monitor ? why_add_line : why_add_blocks, &run->report);
	if (status || (status = session->loop.child_status) || !run->check)
		return status;
	status = run->diagnosis.health;
	return !status && run->report.cut_short_by ? 128 + run->report.cut_short_by : status;
}

static int why_main(void *options)
{
	struct why_run *run = options;
	rule_set ignored = 0;
	int status = parse_ignored(&run->ignored_rules, &ignored);

	run->report.evidence = &run->evidence;
	run->report.diagnosis = &run->diagnosis;
	if (status == STATUS_OK)
		status = session_open(&run->session, options);
	if (status == STATUS_OK)
		status = run_why(run, ignored);
	reports_close(&run->reports);
	rows_free(&run->report.devices);
	ranking_free(&run->report.running);
	ranking_free(&run->report.waking);
	diagnosis_free(&run->diagnosis);
	evidence_free(&run->evidence);
	text_free(&run->interrupts_before);
	session_close(&run->session);
	return status;
}

static const struct format *const formats[] = REPORT_FORMATS(
	&(const struct format){ "json", "json", "every rule's verdict", .report = why_write_json });

#define AT(field) offsetof(struct why_run, field)

// clang-format off
static const struct option_row own_options[] = {
	{ "duration", 0, "T", take_interval, AT(options.period_ns), "watch for this long, as -i does" },
	{ "check", 0, NULL, take_flag, AT(check),
	  "exit with 3 if there is a cause, or 4 if privilege hides one" },
	{ "ignore", 0, "RULES", take_list, AT(ignored_rules), "leave these rules out" },
	{ "pid", 0, "PID", take_positive, AT(evidence.cgroups.pid), "look at this process's cgroup alone" },
	{ "devices", 0, NULL, take_flag, AT(report.lists_devices),
	  "list the devices that may keep a package awake" },
	{ 0 }
};
// clang-format on

const struct subcommand why_subcommand = {
	.name = "why",
	.operands = " [-- COMMAND]",
	.help = "Say why the machine stays awake, is throttled or draws too much.",
	.examples = { { "", "watch for 3 s, and give causes" },
		      { "-- ./job", "why a command is held back" },
		      { "-- rtcwake -m freeze -s 60", "judge one suspend" },
		      { "--check -q", "one line, for a monitor" } },
	.tables = { interval_option, cpu_option, output_options, user_option, own_options,
		    machine_options, common_options },
	.formats = formats,
	.takes_command = true,
	.options_size = sizeof(struct why_run),
	.main = why_main,
};
