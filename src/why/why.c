#include "why/why.h"

#include "app/say.h"
#include "app/session.h"
#include "app/userfile.h"
#include "os/clock.h"
#include "text/progress.h"
#include "why/evidence/counters.h"
#include "why/report.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#define DEFAULT_PERIOD_NS (3 * NS_PER_S)
#define INTERRUPTS "/proc/interrupts"

enum { STATUS_CAUSE = 3, STATUS_HIDDEN = 4 };

struct why_options {
	struct options shared;
	bool json, check, devices;
	struct names ignored_rules;
	uint64_t pid;
};

struct why_run {
	const struct why_options *options;
	struct session session;
	struct why_counters why_counters;
	struct interval start;
	struct evidence evidence;
	struct diagnosis diagnosis;
	struct text interrupts[2]; /* before and after */
	unsigned ignored;
};

static int parse_ignored(const struct why_options *options, unsigned *ignored)
{
	struct reason why;

	for (size_t i = 0; i < options->ignored_rules.count; i++) {
		int rule = rule_by_name(options->ignored_rules.items[i], &why);

		if (rule < 0)
			return say_bad_usage("--ignore: %s", why.cause);
		*ignored |= 1U << rule;
	}
	return STATUS_OK;
}

/* A line that the report replaces. A command has the terminal to itself. */
static void show_waiting(const struct options *options, int64_t period_ns)
{
	struct terminal terminal = terminal_of(STDERR_FILENO);
	struct text line = { 0 };

	if (!terminal.columns || options->quiet || options->command)
		return;
	progress_erase(&line, terminal.columns);
	if (period_ns)
		text_add_format(&line, "Watching for %g s...", to_seconds(period_ns));
	userfile_write(STDERR_FILENO, &line);
	text_free(&line);
}

static int start_command(struct session *session)
{
	struct launch launch = session_launch(session, session->options->command);
	int error = loop_start_child(&session->loop, &launch);

	if (!error)
		return STATUS_OK;
	say("cannot run '%s': %s", launch.argv[0], strerror(-error));
	return child_start_status(error);
}

/* Nothing is read inside the interval. The instant before it shows which log bits were set. */
static int watch(struct why_run *why_run)
{
	struct session *session = &why_run->session;
	const struct options *options = session->options;
	int64_t period_ns =
		options->period_ns || options->command ? options->period_ns : DEFAULT_PERIOD_NS;

	show_waiting(options, period_ns);
	root_read_all(&session->meter.root, &why_run->interrupts[0], INTERRUPTS);
	interval_init(&why_run->start, &session->meter.catalogue);
	meter_begin(&session->meter);
	interval_merge(&why_run->start, meter_take(&session->meter), &session->meter.catalogue);
	session->meter.notices.count = 0;
	cgroups_begin(&why_run->evidence.cgroups, &session->meter.root);
	int status = options->command ? start_command(session) : STATUS_OK;

	if (status != STATUS_OK)
		return status;
	int64_t deadline_ns = period_ns ? clock_monotonic_ns() + period_ns : NO_DEADLINE;

	why_run->why_counters.load_has_ended =
		loop_wait(&session->loop, deadline_ns) == EVENT_CHILD_ENDED;
	cgroups_end(&why_run->evidence.cgroups, &session->meter.root);
	why_run->why_counters.start = &why_run->start;
	why_run->why_counters.interval = meter_take(&session->meter);
	root_read_all(&session->meter.root, &why_run->interrupts[1], INTERRUPTS);
	show_waiting(options, 0);
	return STATUS_OK;
}

static void find_leaders(struct why_run *why_run)
{
	struct interrupt_leader *leaders = ALLOC(struct interrupt_leader, MAX_CPUS);
	struct evidence *evidence = &why_run->evidence;

	interrupts_find_leaders(leaders, text_string(&why_run->interrupts[0]),
				text_string(&why_run->interrupts[1]));
	FOR_EACH_SEEN_CPU(cpu, evidence)
		evidence->cpus[cpu].interrupt = leaders[evidence_cpu(evidence, cpu)->number];
	free(leaders);
}

/* By now lent capabilities are gone, so all this is read with the caller's own authority. */
static void gather(struct why_run *why_run)
{
	struct session *session = &why_run->session;
	struct evidence *evidence = &why_run->evidence;
	struct settings_request request = session_settings_request(session);

	request.every_core = true;
	evidence->machine = &session->meter.machine;
	evidence->is_copy = session->meter.root.sysroot;
	evidence->needs_sudo = !session->privilege.is_root || getenv("SUDO_USER");
	cooling_load(&evidence->cooling, &session->meter.root);
	latency_load(&evidence->latency, &session->meter.root);
	settings_load(&evidence->settings, &request);
	why_counters_fill(&why_run->why_counters, evidence);
	find_leaders(why_run);
}

/* Devices are left undisturbed unless they are asked for or under suspicion. */
static void conclude(struct why_run *why_run)
{
	struct evidence *evidence = &why_run->evidence;
	struct diagnosis *diagnosis = &why_run->diagnosis;

	diagnose(diagnosis, evidence, why_run->ignored);
	if (!why_run->options->devices &&
	    diagnosis->findings[RULE_PACKAGE_BLOCKED].verdict != VERDICT_SUSPECT)
		return;
	sleep_blockers_load(&evidence->devices, &why_run->session.meter.root,
			    evidence->gpu_idle_pct);
	diagnosis_free(diagnosis);
	diagnose(diagnosis, evidence, why_run->ignored);
}

static int report(const struct why_run *why_run)
{
	const struct options *options = why_run->session.options;
	int fd = options->command ? STDERR_FILENO : STDOUT_FILENO;
	struct why_report report = { &why_run->evidence, &why_run->diagnosis,
				     why_run->options->devices, terminal_of(fd) };
	struct text out = { 0 };

	(why_run->options->json ? why_add_json : why_add_text)(&out, &report);
	if (!options->command)
		return say_data(&out);
	userfile_write(fd, &out);
	text_free(&out);
	return STATUS_OK;
}

static int check(const struct why_run *why_run)
{
	static const int statuses[] = { [HEALTH_GOOD] = STATUS_OK,
					[HEALTH_HIDDEN_BY_PRIVILEGE] = STATUS_HIDDEN,
					[HEALTH_FAULTY] = STATUS_CAUSE };

	if (why_run->session.loop.child_status || !why_run->options->check)
		return why_run->session.loop.child_status;
	return statuses[diagnosis_health(&why_run->diagnosis)];
}

static int run_why(struct why_run *why_run)
{
	struct session *session = &why_run->session;
	const struct options *options = session->options;

	why_counters_plan(&why_run->why_counters, &session->meter.columns);
	int status = session_start(session, options->command);

	if (status != STATUS_OK)
		return status;
	if (cgroups_load(&why_run->evidence.cgroups, &session->meter.root, why_run->options->pid) ==
	    -ESRCH)
		return say_bad_usage("--pid %" PRIu64 ": there is no such process",
				     why_run->options->pid);
	session_speak(session);
	status = watch(why_run);
	if (status != STATUS_OK)
		return status;
	gather(why_run);
	conclude(why_run);
	while (session->loop.child)
		loop_wait(&session->loop, NO_DEADLINE);
	session_speak(session);
	status = report(why_run);
	return status == STATUS_OK ? check(why_run) : status;
}

static int why_main(void *options)
{
	unsigned ignored = 0;
	int status = parse_ignored(options, &ignored);

	if (status != STATUS_OK)
		return status;
	struct why_run *why_run = ALLOC(struct why_run, 1);

	why_run->options = options;
	why_run->ignored = ignored;
	status = session_open(&why_run->session, options);
	if (status == STATUS_OK)
		status = run_why(why_run);
	diagnosis_free(&why_run->diagnosis);
	evidence_free(&why_run->evidence);
	interval_free(&why_run->start);
	why_counters_free(&why_run->why_counters);
	text_free(&why_run->interrupts[0]);
	text_free(&why_run->interrupts[1]);
	session_close(&why_run->session);
	free(why_run);
	return status;
}

#define AT(field) offsetof(struct why_options, field)

// clang-format off
static const struct option_row own_options[] = {
	{ "json", 0, NULL, take_flag, AT(json), "all of it, as JSON", SINCE_0_1 },
	{ "check", 0, NULL, take_flag, AT(check),
	  "exit with 3 if there is a cause, or 4 if privilege hides one", SINCE_0_1 },
	{ "ignore", 0, "RULES", take_list, AT(ignored_rules), "excuse these rules", SINCE_0_1 },
	{ "pid", 0, "PID", take_positive, AT(pid), "look at this process's cgroup", SINCE_0_1 },
	{ "devices", 0, NULL, take_flag, AT(devices),
	  "list the devices that may keep a package awake", SINCE_0_1 },
	{ 0 }
};
// clang-format on

const struct subcommand why_subcommand = {
	.name = "why",
	.operands = " [-- COMMAND]",
	.help = "Say why the machine does not sleep, is throttled or draws too much.",
	.tables = { interval_option, cpu_option, user_option, own_options, machine_options,
		    common_options },
	.takes_command = true,
	.options_size = sizeof(struct why_options),
	.main = why_main,
};
