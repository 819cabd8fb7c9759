#include "who/output/outputs.h"

#include "app/formats.h"
#include "app/say.h"
#include "app/userfile.h"
#include "who/output/recorded.h"

#include <unistd.h>

extern const struct format pwr_format;

const struct format *const who_formats[] = { &who_table_format,
					     &who_csv_format,
					     &who_jsonl_format,
					     &who_json_format,
					     &who_prom_format,
					     &pwr_format,
					     NULL };

bool who_writes(const struct options *options, const struct format *format)
{
	for (size_t i = 0; i < options->out_paths.count; i++)
		if (format_chosen(options, options->out_paths.items[i]) == format)
			return true;
	return !options->out_paths.count && format_chosen(options, NULL) == format;
}

int who_check_outputs(const struct options *options, const struct who_plan *plan)
{
	for (size_t i = 0; i < options->n_labels; i++)
		if (who_owns_key(options->labels[i].key))
			return say_bad_usage("--label '%s': who's rows have that key already",
					     options->labels[i].key);
	for (size_t i = 0; i < options->out_paths.count; i++) {
		const char *path = options->out_paths.items[i];
		const struct format *other = format_for_path(interval_formats, path);

		if (other && !format_for_path(who_formats, path))
			return say_bad_usage(
				"-o '%s': who's rows cannot be written as %s; to chart the power "
				"of a recording, replay it with --show PkgWatt",
				path, other->name);
	}
	if (plan->by == WHO_BY_PROCESS && who_writes(options, &who_prom_format))
		return say_bad_usage("metrics cannot be by process, since each would be a new "
				     "series; use --by unit or --by container");
	return STATUS_OK;
}

void who_report_init(struct who_report *report)
{
	usage_init(&report->now, report->plan.n_packages, report->plan.n_gpus);
	usage_init(&report->total, report->plan.n_packages, report->plan.n_gpus);
}

void who_report_free(struct who_report *report)
{
	usage_free(&report->now);
	usage_free(&report->total);
}

void who_report_interval(struct who_report *report, struct producer *producer)
{
	struct run_info *run = &producer->run_info;

	report->n_intervals++;
	usage_merge(&report->total, &report->now);
	json_decref(run->who_line);
	run->who_line = who_writes(producer->options, &pwr_format)
				? who_describe_usage(&report->now)
				: NULL;
	for (size_t i = 0; i < report->now.count; i++)
		if (report->now.rows[i]->kind == USAGE_LOST)
			notices_once(
				run->notices,
				"some records were lost, as when pwrstat is held up or a CPU goes "
				"offline; what they would have told is the row " LOST_NAME);
}

/* While the rows go to files, a person still gets the totals. */
static void tell_totals(const struct who_report *report, const struct options *options)
{
	struct terminal terminal = terminal_of(STDERR_FILENO);
	struct text text = { 0 };

	if (!report->n_intervals || !options->out_paths.count || options->quiet ||
	    !(options->command || terminal.columns))
		return;
	who_add_table(&text, &report->plan, &report->total, true, &terminal);
	userfile_write(STDERR_FILENO, &text);
	text_free(&text);
}

int who_show(struct who_report *report, struct producer *producer, struct consumer *first)
{
	struct outputs outputs;
	struct consumer *consumers[] = { first, &outputs.consumer, NULL };
	int status = outputs_plan(&outputs, producer, report);

	if (status == STATUS_OK) {
		status = run_intervals(producer, first ? consumers : consumers + 1);
		tell_totals(report, producer->options);
	}
	outputs_free(&outputs);
	json_decref(producer->run_info.who_line);
	return status;
}
