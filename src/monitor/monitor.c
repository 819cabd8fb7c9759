/* pwrstat without a subcommand: shows or logs this machine's intervals. */
#include "app/column_check.h"
#include "app/live.h"
#include "app/say.h"
#include "app/subcommand.h"
#include "job/record.h"
#include "why/verdict.h"

#include <unistd.h>

/* One sample for a whole command would make a trace of one step. */
#define TRACE_PERIOD_NS (100 * NS_PER_MS)

// clang-format off
static const struct option_row share_options[] = {
	{ "who", 0, "WHAT", take_who, 0, "add the shares of each unit, container or pod", .is_exact = true },
	{ "idle-watts", 0, "W", take_idle_watts, 0, "for --who: what the idle packages draw, as in 80,140",
	  .is_exact = true, .is_rare = true },
	{ 0 }
};
// clang-format on

static int add_shares(struct live *live, struct options *options)
{
	options->plan.place = USAGE_BESIDE;
	if (format_is_chosen(options, FORMAT_LOG) && !format_is_chosen(options, FORMAT_METRICS) &&
	    !format_is_chosen(options, FORMAT_RECORDING))
		notices_add(&live->session->meter.notices,
			    "a log of columns has no room for the shares; add -o run.pwr, or use "
			    "pwrstat who");
	return live_add_usage(live, &options->plan);
}

/* Points a person who reads the ordinary table to `pwrstat why`, once. */
struct hinter {
	struct consumer consumer;
	const struct run_info *run; /* NULL if there is nobody to tell, or they have been told */
};

static void hint(struct hinter *hinter, const struct interval *interval, bool is_whole_run)
{
	const struct run_info *run = hinter->run;
	const char *words;

	/* A command is judged as a whole. */
	if (run && is_whole_run == (run->command != NULL) &&
	    (words = hint_for(run->machine, interval))) {
		notices_add(run->notices, "%s", words);
		hinter->run = NULL;
	}
}

static void hint_at_sample(struct consumer *consumer, const struct interval *interval,
			   const struct totals *so_far)
{
	(void)so_far;
	hint((struct hinter *)consumer, interval, false);
}

static int hint_at_end(struct consumer *consumer, const struct totals *totals)
{
	if (totals->n_intervals)
		hint((struct hinter *)consumer, &totals->all, true);
	return STATUS_OK;
}

static int monitor(struct session *session, struct options *options)
{
	struct meter *meter = &session->meter;
	struct live live FREED_BY(live_free);
	struct hinter hinter = { { NULL, hint_at_sample, hint_at_end, .has_enough = true } };

	live_init(&live, session);
	int status = options->asks_who ? add_shares(&live, options) : STATUS_OK;

	if (status == STATUS_OK)
		status = check_column_availability(&meter->columns, &options->column_request);
	explain_missing_columns(&meter->columns, &meter->machine, &options->column_request,
				&meter->notices);
	if (status == STATUS_OK)
		status = job_check_files(options, session_user(session));
	if (status != STATUS_OK)
		return status;
	if (!options->quiet && !options->out_paths.count &&
	    format_chosen(options, NULL) == options->formats[0] &&
	    terminal_of(STDERR_FILENO).columns &&
	    (options->command || terminal_of(STDOUT_FILENO).columns)) {
		hinter.run = &live.producer.run_info;
		hint_want(&meter->catalogue);
	}
	return outputs_run(&live.producer, &hinter.consumer);
}

static int monitor_main(void *parsed)
{
	struct options *options = parsed;

	if (options->n_idle && !options->asks_who)
		return say_bad_usage("--idle-watts needs --who");
	if (options->asks_who && (options->cpu_list || job_is_asked_for(options)))
		return say_bad_usage(
			"--who shares out one whole machine, so it takes no --cpu, and no "
			"folder for -o");
	if (job_is_asked_for(options))
		return job_run_rank(options);
	if (options->command && !options->period_ns && !options->count &&
	    format_is_named(options, "trace"))
		options->period_ns = TRACE_PERIOD_NS;
	struct session session FREED_BY(session_close);

	options->shows_only_rows = !options->list && !options->append;
	int status = session_open(&session, options);

	if (status != STATUS_OK)
		return status;
	if (!options->asks_who)
		meter_accept_steps(&session.meter);
	return options->list ? list_available_columns(&session.meter.columns)
			     : monitor(&session, options);
}

const struct subcommand monitor_subcommand = {
	.name = "",
	.operands = " [-- COMMAND]",
	.help = "Show power, C-states and frequency: once, at intervals, or while COMMAND runs.",
	.examples = { { "", "look for a second" },
		      { "-S -i 1", "a line each second, until q" },
		      { "-- make -j8", "the energy of a command" },
		      { "-i 1 --duration 8h -o night.csv", "log a night" },
		      { "-i 0.1 -o run.html -- ./job", "a report with charts" } },
	.tables = { interval_option, count_options, row_options, cpu_option, column_options,
		    add_option, share_options, output_options, log_options, label_option,
		    factor_options, marks_option, user_option, machine_options, common_options },
	.formats = interval_formats,
	.takes_command = true,
	.options_size = sizeof(struct options),
	.main = monitor_main,
};
