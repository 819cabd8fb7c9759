#include "why/why.h"

#include "app/reports.h"
#include "app/say.h"
#include "app/session.h"
#include "app/userfile.h"
#include "os/clock.h"
#include "text/progress.h"
#include "why/gather.h"
#include "why/report.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#define DEFAULT_PERIOD_NS (3 * NS_PER_S)

enum { STATUS_CAUSE = 3, STATUS_HIDDEN = 4 };

struct why_options {
	struct options shared;
	bool check, devices;
	struct names ignored_rules;
	uint64_t pid;
};

struct why_run {
	const struct why_options *options;
	struct session session;
	struct gatherer gatherer;
	struct culprits culprits;
	struct rows devices;
	struct reports reports;
	rule_set ignored;
	int cut_short_by; /* the signal that ended the watch early, or 0 */
};

static int parse_ignored(const struct why_options *options, rule_set *ignored)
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
	culprits_begin(&why_run->culprits, session);
	meter_begin(&session->meter);
	gather_begin(&why_run->gatherer, meter_take(&session->meter));
	session->meter.notices.count = 0;
	int status = options->command ? start_command(session) : STATUS_OK;

	if (status != STATUS_OK)
		return status;
	int64_t deadline_ns = period_ns ? clock_monotonic_ns() + period_ns : NO_DEADLINE;
	enum event event = loop_wait(&session->loop, deadline_ns);
	const struct interval *interval = meter_take(&session->meter);

	gather_end(&why_run->gatherer, interval, event == EVENT_CHILD_ENDED);
	why_devices_fill(&why_run->devices, interval);
	culprits_end(&why_run->culprits, interval);
	why_run->cut_short_by = event == EVENT_SAMPLE ? SIGUSR1 : session->loop.stop_signal;
	show_waiting(options, 0);
	return STATUS_OK;
}

static int check(const struct why_run *why_run)
{
	static const int statuses[] = { [HEALTH_GOOD] = STATUS_OK,
					[HEALTH_HIDDEN_BY_PRIVILEGE] = STATUS_HIDDEN,
					[HEALTH_FAULTY] = STATUS_CAUSE };

	if (why_run->session.loop.child_status || !why_run->options->check)
		return why_run->session.loop.child_status;
	int status = statuses[diagnosis_health(&why_run->gatherer.diagnosis)];

	return status == STATUS_OK && why_run->cut_short_by ? 128 + why_run->cut_short_by : status;
}

static int run_why(struct why_run *why_run)
{
	struct session *session = &why_run->session;
	const struct options *options = session->options;
	struct settings_request request = session_settings_request(session);
	struct gatherer *gatherer = &why_run->gatherer;
	struct why_report report = { .evidence = &gatherer->evidence,
				     .diagnosis = &gatherer->diagnosis,
				     .culprits = &why_run->culprits,
				     .lists_devices = why_run->options->devices };

	why_devices_plan(&why_run->devices, &session->meter);
	gather_plan(gatherer, &session->meter.columns, &request);
	int status = session_start(session, options->command);

	if (status == STATUS_OK)
		status = reports_open(&why_run->reports, options, session_user(session));
	if (status != STATUS_OK)
		return status;
	if (gather_prepare(gatherer, why_run->options->pid) == -ESRCH)
		return say_bad_usage("--pid %" PRIu64 ": there is no such process",
				     why_run->options->pid);
	session_speak(session);
	status = watch(why_run);
	if (status != STATUS_OK)
		return status;
	gather_judge(gatherer, why_run->ignored, why_run->options->devices);
	while (session->loop.child)
		loop_wait(&session->loop, NO_DEADLINE);
	session_speak(session);
	report.devices = why_run->devices;
	status = reports_write(&why_run->reports, &report);
	return status == STATUS_OK ? check(why_run) : status;
}

static int why_main(void *options)
{
	rule_set ignored = 0;
	int status = parse_ignored(options, &ignored);

	if (status != STATUS_OK)
		return status;
	struct why_run *why_run = ALLOC(struct why_run, 1);

	why_run->options = options;
	why_run->ignored = ignored;
	status = session_open(&why_run->session, options);
	if (status == STATUS_OK)
		status = run_why(why_run);
	reports_close(&why_run->reports);
	gather_free(&why_run->gatherer);
	rows_free(&why_run->devices);
	culprits_free(&why_run->culprits);
	session_close(&why_run->session);
	free(why_run);
	return status;
}

static void add_text(struct text *out, const void *subject, struct terminal terminal)
{
	struct why_report report = *(const struct why_report *)subject;

	report.terminal = terminal;
	why_add_text(out, &report);
}

static void add_json(struct text *out, const void *report, struct terminal terminal)
{
	(void)terminal;
	why_add_json(out, report);
}

static const struct format *const formats[] = {
	&(const struct format){ "table", "txt", "for people", .report = add_text },
	&(const struct format){ "json", "json", "every rule's verdict", .report = add_json },
	NULL,
};

#define AT(field) offsetof(struct why_options, field)

// clang-format off
static const struct option_row own_options[] = {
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
	.examples = { { "", "watch for 3 s, and give causes" },
		      { "-- ./job", "why a command is held back" },
		      { "--check -q", "a status for monitoring" } },
	.tables = { interval_option, cpu_option, format_option, json_option, out_option,
		    user_option, own_options, machine_options, common_options },
	.formats = formats,
	.takes_command = true,
	.options_size = sizeof(struct why_options),
	.main = why_main,
};
