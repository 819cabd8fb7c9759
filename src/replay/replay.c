#include "replay/replay.h"

#include "app/column_check.h"
#include "app/formats.h"
#include "app/help.h"
#include "app/outputs.h"
#include "app/say.h"
#include "replay/playback.h"

static int replay(struct producer *producer)
{
	const struct run_info *run = &producer->run_info;
	struct outputs outputs;
	int status = check_column_availability(run->columns, run->column_request);

	if (status != STATUS_OK)
		return status;
	explain_missing_columns(run->columns, run->machine, run->column_request, run->notices);
	status = outputs_plan(&outputs, producer, NULL);
	if (status == STATUS_OK)
		status = run_intervals(producer, (struct consumer *[]){ &outputs.consumer, NULL });
	outputs_free(&outputs);
	return status;
}

static int replay_main(void *options)
{
	struct playback *playback = ALLOC(struct playback, 1);
	struct producer *producer = &playback->producer;
	int status = playback_open(playback, options);

	if (status == STATUS_OK && !producer->is_over)
		status = producer->options->list ? help_list_columns(producer->run_info.columns)
						 : replay(producer);
	playback_close(playback);
	free(playback);
	return status;
}

const struct subcommand replay_subcommand = {
	.name = "replay",
	.operands = " FILE",
	.help = "Show a recording, made with -o FILE.pwr, as a live run would; - is standard "
		"input.",
	.tables = { interval_option, count_options, row_options, cpu_option, column_options,
		    format_option, out_option, log_options, label_option, playback_option_rows,
		    common_options },
	.formats = interval_formats,
	.takes_operands = true,
	.options_size = sizeof(struct playback_options),
	.main = replay_main,
};
