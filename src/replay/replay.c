#include "replay/replay.h"

#include "app/column_check.h"
#include "app/formats.h"
#include "app/help.h"
#include "app/outputs.h"
#include "app/say.h"
#include "replay/playback.h"
#include "who/who.h"

static const struct option_row own_options[] = { { "totals", 0, NULL, take_flag,
						   offsetof(struct options, totals_only),
						   "only the totals, with a row for each phase" },
						 { 0 } };

static int replay(struct producer *producer)
{
	const struct run_info *run = &producer->run_info;
	struct outputs outputs;
	int status = check_column_availability(run->columns, run->column_request);

	producer->run_info.who = NULL; /* its lines are not passed on to a new recording */
	if (status != STATUS_OK)
		return status;
	explain_missing_columns(run->columns, run->machine, run->column_request, run->notices);
	status = outputs_plan(&outputs, producer, NULL);
	if (status == STATUS_OK)
		status = run_intervals(producer, (struct consumer *[]){ &outputs.consumer, NULL });
	outputs_free(&outputs);
	return status;
}

static int replay_main(void *parsed)
{
	struct playback_options *own = parsed;
	struct options *options = &own->shared;
	struct playback *playback = ALLOC(struct playback, 1);
	struct producer *producer = &playback->producer;
	bool names_columns = options->column_request.show.count;
	int status = playback_open(playback, own);

	if (status == STATUS_OK && !producer->is_over) {
		if (options->list)
			status = help_list_columns(producer->run_info.columns);
		else if (producer->run_info.who && !names_columns)
			status = who_replay(producer, options, options->column_request.top);
		else
			status = replay(producer);
	}
	playback_close(playback);
	free(playback);
	return status;
}

const struct subcommand replay_subcommand = {
	.name = "replay",
	.operands = " FILE",
	.help = "Show a recording, made with -o FILE.pwr, as a live run would; - is standard "
		"input.",
	.examples = { { "run.pwr --totals", "the totals of each phase" },
		      { "run.pwr --phase build --csv", "the rows of one phase" },
		      { "run.pwr -i 1m -S", "a line for each minute" },
		      { "run.pwr -o run.html", "a report with charts" } },
	.tables = { interval_option, count_options, row_options, cpu_option, column_options,
		    format_option, out_option, log_options, label_option, playback_option_rows,
		    own_options, common_options },
	.formats = interval_formats,
	.takes_operands = true,
	.options_size = sizeof(struct playback_options),
	.main = replay_main,
};
