/* pwrstat replay plays a recording into the outputs of a live run. */
#include "app/column_check.h"
#include "app/say.h"
#include "app/subcommand.h"
#include "job/sum.h"

// clang-format off
static const struct option_row own_options[] = {
	{ "totals", 0, NULL, take_flag, offsetof(struct options, totals_only),
	  "only the totals, with a row for each phase" },
	{ "who", 0, NULL, take_flag, offsetof(struct options, asks_who),
	  "only the shares of a run with --who, as pwrstat who gives them", .is_exact = true },
	{ 0 }
};
// clang-format on

static int choose_usage(struct usage_plan *plan, struct options *options)
{
	options->formats = usage_formats;
	if (options->column_request.top)
		plan->top = options->column_request.top;
	if ((options->format && !format_by_name(usage_formats, options->format->name)) ||
	    options->append || options->cpu_list || options->by != N_GROUPINGS ||
	    options->column_request.sort || factors_are_given(&options->factors))
		return say_bad_usage(
			"this is a recording of who, by %s, which takes no --by, --cpu, "
			"--sort, --append, --co2, --price, --pue or format that who lacks; --show "
			"PkgWatt gives its power as for any other",
			usage_by_names[plan->by]);
	return STATUS_OK;
}

static int replay(struct producer *producer, struct options *options)
{
	const struct run_info *run = &producer->run_info;
	int status = run_shows_usage(run)
			     ? choose_usage(run->usage, options)
			     : check_column_availability(run->columns, run->column_request);

	if (status == STATUS_OK && !run_shows_usage(run))
		explain_missing_columns(run->columns, run->machine, run->column_request,
					run->notices);
	return status ? status : outputs_run(producer, NULL);
}

static int replay_main(void *parsed)
{
	struct playback_options *own = parsed;
	struct options *options = &own->shared;

	if (job_is_named(options))
		return job_replay(own);
	struct loop loop FREED_BY(loop_close) = { 0 };
	struct playback playback FREED_BY(playback_close) = { 0 };
	struct producer *producer = &playback.producer;
	bool names_columns = options->column_request.show.count;
	int status = playback_open(&playback, &loop, own);

	if (names_columns && run_shows_usage(&producer->run_info))
		producer->run_info.usage = NULL;
	if (options->asks_who && run_has_usage(&producer->run_info))
		producer->run_info.usage->place = USAGE_ALONE;
	else if (options->asks_who && status == STATUS_OK)
		status = say_bad_usage("--who needs a recording that was made with --who");
	if (status == STATUS_OK && !producer->is_over)
		status = options->list ? list_available_columns(producer->run_info.columns)
				       : replay(producer, options);
	return status;
}

const struct subcommand replay_subcommand = {
	.name = "replay",
	.operands = " FILE... | DIR/",
	.help = "Show a recording, made with -o FILE.pwr, as a live run would; - is standard "
		"input.",
	.examples = { { "run.pwr --totals", "the totals of each phase" },
		      { "run.pwr --phase build --csv", "the rows of one phase" },
		      { "run.pwr -i 1m -S", "a line for each minute" },
		      { "job/ --co2 350", "the sum of a job's hosts" },
		      { "run.pwr -o run.html", "a report with charts" } },
	.tables = { interval_option, count_options, row_options, cpu_option, column_options,
		    output_options, log_options, label_option, factor_options, playback_option_rows,
		    own_options, common_options },
	.formats = interval_formats,
	.takes_operands = true,
	.options_size = sizeof(struct playback_options),
	.main = replay_main,
};
