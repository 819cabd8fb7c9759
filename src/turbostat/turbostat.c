#include "turbostat/turbostat.h"

#include "app/column_check.h"
#include "app/live.h"
#include "app/outputs.h"
#include "app/reports.h"
#include "app/say.h"
#include "app/userfile.h"
#include "base/units.h"
#include "column/addition.h"
#include "turbostat/front_end.h"

#include <unistd.h>

/* Writes the text to the file of --out, or else to standard output, and frees it. */
static int put(struct session *session, struct text *text)
{
	struct options options = *session->options;
	struct reports reports = { 0 };

	options.command = NULL;
	privilege_drop(&session->privilege, false);
	int status = reports_open(&reports, &options, NULL);

	if (status == STATUS_OK)
		status = reports_write(&reports, NULL, NULL, text_string(text));
	reports_close(&reports);
	text_free(text);
	return status;
}

static int list_columns(const struct selection *columns, struct session *session)
{
	struct text out = { 0 };

	for (size_t i = 0; i < columns->count; i++)
		text_add_format(&out, "%s%s", i ? "," : "", columns->items[i]->name);
	text_add_char(&out, '\n');
	return put(session, &out);
}

static int dump_counts(struct turbostat_settings *settings, struct session *session)
{
	selection_want(&settings->columns, &session->meter.catalogue);
	int status = session_start(session, false);

	if (status != STATUS_OK)
		return status;
	turbostat_add_counts(&settings->preamble, session);
	return put(session, &settings->preamble);
}

/* turbostat gives up on an added file that it cannot read, and on an added MSR under --no-msr. */
static bool is_fatal(const struct column *column, const struct session *session)
{
	const struct origin *origin = addition_origin(&session->meter.columns, column);

	return origin->kind == ORIGIN_FILE ||
	       (origin->kind == ORIGIN_MSR && session->options->no_msr);
}

/*
 * Scripts name columns that only some machines have, and some take any message for an error. So
 * --quiet passes over what the machine simply lacks, as long as there is something to print.
 */
static int explain_named(const struct turbostat *turbostat, const struct session *session)
{
	int status = STATUS_OK;

	for (size_t i = 0; i < turbostat->named.count; i++) {
		const struct column *column = turbostat->named.items[i];
		bool is_added = column_has(column, COLUMN_ADDED);

		if (column->availability == AVAILABLE ||
		    (turbostat->options.quiet && turbostat->settings.columns.count && !is_added &&
		     column->why->obstacle != OBSTACLE_DENIED))
			continue;
		say("%s cannot be measured: %s%s%s", column->name, column->why->cause,
		    column->why->cure[0] ? "; " : "", column->why->cure);
		if (is_added && is_fatal(column, session))
			status = STATUS_FAILURE;
	}
	return status;
}

static void introduce(struct turbostat *turbostat, struct session *session)
{
	struct text *preamble = &turbostat->settings.preamble;

	turbostat_add_preamble(preamble, session);
	if (!turbostat->options.out_paths.count) {
		userfile_write(STDERR_FILENO, preamble);
		text_clear(preamble);
	}
	if (!turbostat->has_shown)
		explain_missing_columns(&session->meter.columns, &session->meter.machine,
					&turbostat->options.column_request,
					&session->meter.notices);
}

static int print_tables(struct turbostat *turbostat, struct session *session)
{
	struct live live;
	struct outputs outputs;

	live_init(&live, session);
	live.samples_on_enter = !turbostat->options.command;
	live.bare_statuses = session->loop.dies_by_signal = true;
	int status = outputs_plan(&outputs, &live.producer, &turbostat->settings);

	if (status == STATUS_OK)
		status = run_intervals(&live.producer,
				       (struct consumer *[]){ &outputs.consumer, NULL });
	outputs_free(&outputs);
	live_free(&live);
	return status;
}

static int measure(struct turbostat *turbostat, struct session *session)
{
	if (session_open(session, &turbostat->options) != STATUS_OK)
		return STATUS_FAILURE;
	int status = turbostat_choose(turbostat, session);

	if (status != STATUS_OK)
		return status;
	if (turbostat->options.list)
		return list_columns(&turbostat->settings.columns, session);
	if (!turbostat->options.quiet)
		introduce(turbostat, session);
	if (explain_named(turbostat, session) != STATUS_OK)
		return STATUS_FAILURE;
	if (!turbostat->settings.columns.count && !turbostat->options.command && !turbostat->dump)
		return say_failure("nothing that was asked for can be measured");
	if (turbostat->dump)
		return dump_counts(&turbostat->settings, session);
	return print_tables(turbostat, session);
}

static int describe_self(bool in_full)
{
	struct text out = { 0 };

	if (in_full)
		turbostat_add_help(&out);
	else
		text_add(&out, TURBOSTAT_VERSION_LINE);
	userfile_write(STDERR_FILENO, &out);
	text_free(&out);
	return in_full ? STATUS_FAILURE : STATUS_OK;
}

static int turbostat_main(void *parsed)
{
	struct turbostat *turbostat = parsed;
	struct options *options = &turbostat->options;

	if (options->help || options->version)
		return describe_self(options->help);
	if (turbostat->summary_only)
		turbostat->settings.shortest_row = BLOCK_OF_SUMMARY;
	if (options->command) {
		options->period_ns = 0;
		options->count = 0;
	}
	struct session *session = ALLOC(struct session, 1);
	int status = measure(turbostat, session);

	session_close(session);
	free(session);
	return status;
}

const struct subcommand turbostat_subcommand = {
	.name = "--turbostat",
	.help = "Take turbostat's options, and print what it prints.",
	.tables = { turbostat_option_rows },
	.formats = (const struct format *const[]){ &turbostat_format, NULL },
	.takes_command = true,
	.stands_in_for = "turbostat",
	.options_size = sizeof(struct turbostat),
	.defaults = &(const struct turbostat){ .options.period_ns = 5 * NS_PER_S },
	.free_options = turbostat_free,
	.main = turbostat_main,
};
