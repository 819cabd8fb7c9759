#include "why/why.h"

#include "app/say.h"
#include "app/session.h"
#include "os/clock.h"
#include "text/progress.h"
#include "why/report.h"
#include "why/evidence/counters.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#define DEFAULT_PERIOD_NS (3 * NS_PER_S)
#define INTERRUPTS "/proc/interrupts"

enum { STATUS_CAUSE = 3, STATUS_HIDDEN = 4 };

struct inquiry {
	struct session session;
	struct survey survey;
	struct interval start;
	struct evidence evidence;
	struct diagnosis diagnosis;
	struct text interrupts[2]; /* before and after */
	unsigned ignored;
	pid_t child; /* 0 unless a command is running */
	int child_status;
};

static int parse_ignored(const struct options *options, unsigned *ignored)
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

/* Returns whether the watch goes on. A signal to stop is the command's, while there is one. */
static bool heed_signal(struct inquiry *inquiry, struct wakeup wakeup)
{
	if (wakeup.signal == SIGCHLD) {
		if (!inquiry->child || !child_ended(inquiry->child, false, &inquiry->child_status))
			return true;
		inquiry->child = 0;
		inquiry->survey.load_has_ended = true;
		return false;
	}
	if (wakeup.signal == SIGUSR1)
		return false;
	if (inquiry->child)
		child_signal(inquiry->child, wakeup.signal, wakeup.from_terminal);
	return inquiry->child ||
	       (wakeup.signal == SIGHUP && inquiry->session.waiter.hangup_ignored);
}

static void wait_until(struct inquiry *inquiry, int64_t deadline_ns)
{
	struct wakeup wakeup;

	do
		wakeup = session_wait(&inquiry->session, deadline_ns, -1);
	while (wakeup.cause == WAKE_SIGNAL && heed_signal(inquiry, wakeup));
}

static int start_command(struct inquiry *inquiry)
{
	struct launch launch = session_launch(&inquiry->session, inquiry->session.options->command);
	pid_t child = child_start(&launch);

	if (child < 0) {
		say("cannot run '%s': %s", launch.argv[0], strerror(-child));
		return child_start_status(child);
	}
	inquiry->child = child;
	return STATUS_OK;
}

/* Nothing is read inside the interval. The instant before it shows which log bits were set. */
static int watch(struct inquiry *inquiry)
{
	struct session *session = &inquiry->session;
	const struct options *options = session->options;
	int64_t period_ns =
		options->period_ns || options->command ? options->period_ns : DEFAULT_PERIOD_NS;

	show_waiting(options, period_ns);
	root_read_all(&session->root, &inquiry->interrupts[0], INTERRUPTS);
	interval_init(&inquiry->start, &session->catalogue);
	sampler_begin(session->sampler);
	interval_merge(&inquiry->start, sampler_take(session->sampler), &session->catalogue);
	session->notices.count = 0;
	cgroups_begin(&inquiry->evidence.cgroups, &session->root);
	int status = options->command ? start_command(inquiry) : STATUS_OK;

	if (status != STATUS_OK)
		return status;
	wait_until(inquiry, period_ns ? clock_monotonic_ns() + period_ns : NO_DEADLINE);
	cgroups_end(&inquiry->evidence.cgroups, &session->root);
	inquiry->survey.start = &inquiry->start;
	inquiry->survey.interval = sampler_take(session->sampler);
	root_read_all(&session->root, &inquiry->interrupts[1], INTERRUPTS);
	show_waiting(options, 0);
	return STATUS_OK;
}

static void find_leaders(struct inquiry *inquiry)
{
	struct interrupt_leader *leaders = ALLOC(struct interrupt_leader, MAX_CPUS);
	struct evidence *evidence = &inquiry->evidence;

	interrupts_find_leaders(leaders, text_string(&inquiry->interrupts[0]),
				text_string(&inquiry->interrupts[1]));
	FOR_EACH_SEEN_CPU(cpu, evidence)
	evidence->cpus[cpu].interrupt = leaders[evidence_cpu(evidence, cpu)->number];
	free(leaders);
}

/* By now lent capabilities are gone, so all this is read with the caller's own authority. */
static void gather(struct inquiry *inquiry)
{
	struct session *session = &inquiry->session;
	struct evidence *evidence = &inquiry->evidence;
	struct settings_request request = session_settings_request(session);

	request.every_core = true;
	evidence->machine = &session->machine;
	evidence->is_copy = session->root.sysroot;
	evidence->needs_sudo = !session->privilege.is_root || getenv("SUDO_USER");
	cooling_load(&evidence->cooling, &session->root);
	latency_load(&evidence->latency, &session->root);
	settings_load(&evidence->settings, &request);
	survey_fill(&inquiry->survey, evidence);
	find_leaders(inquiry);
}

/* Devices are left undisturbed unless they are asked for or under suspicion. */
static void conclude(struct inquiry *inquiry)
{
	struct evidence *evidence = &inquiry->evidence;
	struct diagnosis *diagnosis = &inquiry->diagnosis;

	diagnose(diagnosis, evidence, inquiry->ignored);
	if (!inquiry->session.options->devices &&
	    diagnosis->findings[RULE_PACKAGE_BLOCKED].verdict != VERDICT_SUSPECT)
		return;
	devices_load(&evidence->devices, &inquiry->session.root, evidence->gpu_idle_pct);
	diagnosis_free(diagnosis);
	diagnose(diagnosis, evidence, inquiry->ignored);
}

static int report(const struct inquiry *inquiry)
{
	const struct options *options = inquiry->session.options;
	int fd = options->command ? STDERR_FILENO : STDOUT_FILENO;
	struct why_report report = { &inquiry->evidence, &inquiry->diagnosis, options->devices,
				     terminal_of(fd) };
	struct text out = { 0 };

	(options->json ? why_add_json : why_add_text)(&out, &report);
	if (!options->command)
		return say_data(&out);
	userfile_write(fd, &out);
	text_free(&out);
	return STATUS_OK;
}

static int check(const struct inquiry *inquiry)
{
	static const int statuses[] = { [HEALTH_GOOD] = STATUS_OK,
					[HEALTH_HIDDEN_BY_PRIVILEGE] = STATUS_HIDDEN,
					[HEALTH_FAULTY] = STATUS_CAUSE };

	if (inquiry->child_status || !inquiry->session.options->check)
		return inquiry->child_status;
	return statuses[diagnosis_health(&inquiry->diagnosis)];
}

static int inquire(struct inquiry *inquiry)
{
	struct session *session = &inquiry->session;
	const struct options *options = session->options;

	survey_plan(&inquiry->survey, &session->columns);
	int status = session_start(session, options->command);

	if (status != STATUS_OK)
		return status;
	if (cgroups_load(&inquiry->evidence.cgroups, &session->root, options->pid) == -ESRCH)
		return say_bad_usage("--pid %" PRIu64 ": there is no such process", options->pid);
	session_speak(session);
	status = watch(inquiry);
	if (status != STATUS_OK)
		return status;
	gather(inquiry);
	conclude(inquiry);
	while (inquiry->child)
		wait_until(inquiry, NO_DEADLINE);
	session_speak(session);
	status = report(inquiry);
	return status == STATUS_OK ? check(inquiry) : status;
}

int why_main(struct options *options)
{
	unsigned ignored = 0;
	int status = parse_ignored(options, &ignored);

	if (status != STATUS_OK)
		return status;
	struct inquiry *inquiry = ALLOC(struct inquiry, 1);

	inquiry->ignored = ignored;
	status = session_open(&inquiry->session, options);
	if (status == STATUS_OK)
		status = inquire(inquiry);
	diagnosis_free(&inquiry->diagnosis);
	evidence_free(&inquiry->evidence);
	interval_free(&inquiry->start);
	survey_free(&inquiry->survey);
	text_free(&inquiry->interrupts[0]);
	text_free(&inquiry->interrupts[1]);
	session_close(&inquiry->session);
	free(inquiry);
	return status;
}
