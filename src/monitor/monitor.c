#include "monitor/monitor.h"

#include "app/column_check.h"
#include "app/formats.h"
#include "app/live.h"
#include "app/outputs.h"
#include "app/say.h"
#include "base/units.h"
#include "job/record.h"
#include "monitor/hinter.h"

/* One sample for a whole command would make a trace of one step. */
#define TRACE_PERIOD_NS (100 * NS_PER_MS)

static int monitor(struct session *session)
{
	struct live live;
	struct hinter hinter;

	live_init(&live, session);
	hinter_plan(&hinter, &live.producer);
	int status = outputs_run(&live.producer, &hinter.consumer);

	live_free(&live);
	return status;
}

static int monitor_main(void *parsed)
{
	struct options *options = parsed;

	if (job_is_asked_for(options))
		return job_run_rank(options);
	if (options->command && !options->period_ns && !options->count &&
	    format_is_named(options, "trace"))
		options->period_ns = TRACE_PERIOD_NS;
	struct session *session = ALLOC(struct session, 1);
	struct meter *meter = &session->meter;

	options->shows_only_rows = !options->list && !options->append;
	int status = session_open(session, options);

	if (status == STATUS_OK && options->list) {
		status = list_available_columns(&meter->columns);
	} else if (status == STATUS_OK) {
		status = check_column_availability(&meter->columns, &options->column_request);
		explain_missing_columns(&meter->columns, &meter->machine, &options->column_request,
					&meter->notices);
		if (status == STATUS_OK)
			status = job_check_files(options, session_user(session));
		if (status == STATUS_OK)
			status = monitor(session);
	}
	session_close(session);
	free(session);
	return status;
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
		    add_option, output_options, log_options, label_option, factor_options,
		    trace_option, marks_option, user_option, machine_options, common_options },
	.formats = interval_formats,
	.takes_command = true,
	.options_size = sizeof(struct options),
	.main = monitor_main,
};
