/* The live run: the ordinary producer, with the usage taken beside each of its intervals. */
#include "who/who.h"

#include "app/live.h"
#include "app/say.h"
#include "base/units.h"
#include "who/options.h"
#include "who/output/outputs.h"
#include "who/output/recorded.h"

#define ONE_LOOK_NS (5 * NS_PER_S)

/* To learn the idle power, one look or a command is measured in steps, and shown as their sum. */
#define FIRST_STEPS_NS (250 * NS_PER_MS)
#define LATER_STEPS_NS NS_PER_S

/* A steady command has no quiet moment of its own, so the machine is watched before it starts. */
#define LEAD_IN_NS (500 * NS_PER_MS)

struct who_run {
	struct live live;
	const struct interval *(*live_next)(struct producer *producer);
	const struct who_options *options;
	struct session session;
	struct who *who;
	struct watch rings;
	struct who_report report;
	struct interval sum; /* of the steps */
	bool shares_gpus, learns_in_steps, has_begun;
};

struct opener {
	struct consumer consumer;
	struct who_run *run;
};

static enum event drain(void *who)
{
	who_drain(who);
	return EVENT_NONE;
}

static void explain_limits(struct who_run *run)
{
	const struct who_limits *limits = who_limits(run->who);
	struct notices *notices = &run->session.meter.notices;
	bool ranks_wakeups = run->options->wakeups;

	if (limits->tracing.obstacle)
		notices_add(notices, "%s: %s",
			    ranks_wakeups
				    ? "wake-ups cannot be traced, so this shows how often "
				      "each process sleeps, which is the most that it can cause"
				    : "processes that end between two samples cannot be named, "
				      "and wake-ups are missing",
			    reason_text(&limits->tracing).text);
	else if (limits->causes.obstacle)
		notices_add(notices, "the wake-ups by interrupts and timers are missing: %s",
			    reason_text(&limits->causes).text);
}

/* By now the meter has started, and lent capabilities are given up. */
static int open_watch(struct consumer *consumer)
{
	struct who_run *run = ((struct opener *)consumer)->run;
	const struct who_options *options = run->options;
	struct who_plan *plan = &run->report.plan;

	run->who = who_open(&run->session.meter,
			    &(struct who_config){ .by = plan->by,
						  .finds_wakeups = options->wakeups,
						  .has_command = options->shared.command,
						  .shares_gpus = run->shares_gpus,
						  .no_perf = options->shared.no_perf,
						  .privilege = &run->session.privilege,
						  .idle_w = options->idle_w,
						  .n_idle = options->n_idle });
	run->rings = (struct watch){ who_fd(run->who), POLLIN, drain, run->who };
	loop_watch(&run->session.loop, &run->rings);
	explain_limits(run);
	plan->is_polled = who_limits(run->who)->tracing.obstacle;
	plan->n_gpus = who_count_gpus(run->who);
	who_report_init(&run->report);
	run->live.producer.run_info.who = who_describe_plan(plan);
	interval_init(&run->sum, &run->session.meter.catalogue);
	return STATUS_OK;
}

static void lead_in(struct who_run *run)
{
	struct loop *loop = &run->session.loop;

	who_begin(run->who);
	if (loop_wait(loop, meter_begin(&run->session.meter) + LEAD_IN_NS) == EVENT_STOP)
		process_yield_to(loop->stop_signal);
	who_take(run->who, meter_take(&run->session.meter));
}

/* Each look at /proc costs much, and tells the time only to a hundredth of a second. */
static int64_t step_ns(const struct who_run *run)
{
	return run->report.plan.is_polled || run->sum.end_ns >= ONE_LOOK_NS ? LATER_STEPS_NS
									    : FIRST_STEPS_NS;
}

static const struct interval *take(struct who_run *run)
{
	const struct interval *interval = run->live_next(&run->live.producer);

	if (!interval)
		return NULL;
	const struct usage *usage = who_take(run->who, interval);

	who_name_functions(run->who);
	usage_merge(&run->report.now, usage);
	return interval;
}

static const struct interval *take_in_steps(struct who_run *run)
{
	struct producer *producer = &run->live.producer;
	const struct catalogue *catalogue = &run->session.meter.catalogue;
	int64_t period_ns = producer->run_info.period_ns;
	const struct interval *step;

	interval_clear(&run->sum, catalogue);
	do {
		producer->run_info.period_ns = step_ns(run);
		if ((step = take(run)))
			interval_merge(&run->sum, step, catalogue);
	} while (step && !step->on_demand &&
		 (!period_ns || run->sum.length_ns + step_ns(run) / 2 < period_ns));
	producer->run_info.period_ns = period_ns;
	run->sum.on_demand = step && step->on_demand;
	return run->sum.length_ns ? &run->sum : NULL;
}

static bool is_by_the_clock(const struct options *options)
{
	return options->period_ns || options->count || (options->duration_ns && !options->command);
}

static const struct interval *next(struct producer *producer)
{
	struct who_run *run = (struct who_run *)producer;

	if (!run->has_begun && run->learns_in_steps && producer->run_info.command)
		lead_in(run);
	if (!run->has_begun)
		who_begin(run->who);
	run->has_begun = true;
	usage_clear(&run->report.now);
	const struct interval *interval =
		run->learns_in_steps && !is_by_the_clock(&run->options->shared) ? take_in_steps(run)
										: take(run);

	if (interval)
		who_report_interval(&run->report, producer);
	return interval;
}

static int plan_energy(struct who_run *run)
{
	const struct who_options *options = run->options;
	struct meter *meter = &run->session.meter;
	int n_packages = run->report.plan.n_packages;

	if (options->wakeups)
		return options->n_idle ? say_bad_usage("--wakeups shows no power, so it takes no "
						       "--idle-watts")
				       : STATUS_OK;
	if (options->n_idle > 1 && options->n_idle != (size_t)n_packages)
		return say_bad_usage("--idle-watts has %zu figures, but this machine has %d %s",
				     options->n_idle, n_packages,
				     n_packages == 1 ? "package" : "packages");
	const struct reason *why_not = who_want_energy(meter);

	if (why_not)
		notices_add(&meter->notices, "there are no watts: %s", reason_text(why_not).text);
	run->shares_gpus =
		(run->session.privilege.is_root || options->shared.sysroot) && who_want_gpus(meter);
	run->learns_in_steps = (!why_not || run->shares_gpus) && !options->n_idle;
	return STATUS_OK;
}

static int run_live(struct who_run *run)
{
	const struct options *options = &run->options->shared;
	struct producer *producer = &run->live.producer;
	struct opener opener = { { .open = open_watch, .has_enough = true }, run };

	run->report.plan.n_packages = run->session.meter.machine.topology.count[SCOPE_PACKAGE];
	int status = plan_energy(run);

	if (status != STATUS_OK)
		return status;
	live_init(&run->live, &run->session);
	if (!is_by_the_clock(options) && !options->command)
		producer->run_info.period_ns = ONE_LOOK_NS;
	producer->is_secret = session_sees_hidden_processes(&run->session);
	run->live_next = producer->next;
	producer->next = next;
	status = who_show(&run->report, producer, &opener.consumer);
	who_close(run->who);
	json_decref(producer->run_info.who);
	interval_free(&run->sum);
	live_free(&run->live);
	who_report_free(&run->report);
	return status;
}

static int who_main(void *parsed)
{
	struct who_options *options = parsed;
	struct who_run *run = ALLOC(struct who_run, 1);
	enum who_by default_by =
		who_writes(&options->shared, &who_prom_format) ? WHO_BY_UNIT : WHO_BY_NAME;

	run->options = options;
	run->report.plan =
		(struct who_plan){ .by = options->by < N_WHO_BY ? options->by : default_by,
				   .ranks_wakeups = options->wakeups,
				   .top = options->top };
	/* A recording then has no counter that would wake a CPU. */
	names_add(&options->shared.column_request.show, options->wakeups ? "package" : "pkg_w");
	options->shared.shows_only_rows = true;
	int status = who_check_outputs(&options->shared, &run->report.plan);

	if (status == STATUS_OK) {
		status = session_open(&run->session, &options->shared);
		if (status == STATUS_OK)
			status = run_live(run);
		session_close(&run->session);
	}
	names_free(&options->shared.column_request.show);
	free(run);
	return status;
}

const struct subcommand who_subcommand = {
	.name = "who",
	.operands = " [-- COMMAND]",
	.help = "Show which processes, services or containers use the power, or wake the CPUs.",
	.examples = { { "", "who uses the power, over 5 s" },
		      { "--by unit -i 10", "each service, every 10 s" },
		      { "--wakeups", "what ends the CPUs' sleep" },
		      { "-- make -j8", "a command's own share" } },
	.tables = { who_option_rows, interval_option, count_options, format_option, out_option,
		    label_option, user_option, machine_options, common_options },
	.formats = who_formats,
	.takes_command = true,
	.options_size = sizeof(struct who_options),
	.defaults = &(const struct who_options){ .by = N_WHO_BY },
	.main = who_main,
};
