#include "compare/compare.h"

#include "app/say.h"
#include "compare/load.h"
#include "compare/report.h"
#include "trial/publish.h"

enum { MAX_FILES = 256 };

struct compare_options {
	struct trial_options trial;
	const char *device;
};

static int load_all(struct matching *matching, const struct compare_options *own,
		    const struct names *asked_for)
{
	const struct options *options = &own->trial.shared;
	struct privilege privilege;
	int error = privilege_init(&privilege), status = STATUS_OK;

	if (error)
		return say_failure("cannot give up the set-user-ID or set-group-ID: %s",
				   strerror(-error));
	privilege_drop(&privilege, false);
	for (size_t i = 0; i < options->operands.count && status == STATUS_OK; i++) {
		struct saved *saved = APPEND(matching->files, matching->n_files);

		saved->path = options->operands.items[i];
		saved->device = own->device;
		saved->asked_for = asked_for;
		status = load_saved(saved, options);
	}
	return status;
}

static int check_shown(const struct trial *trial, const struct names *shown)
{
	for (size_t i = 0; i < shown->count; i++)
		if (trial_find(trial, shown->items[i]) == NO_FIGURE)
			return say_failure(
				"--show: none of the files has a figure '%.64s' to compare",
				shown->items[i]);
	return STATUS_OK;
}

static int compare_files(struct matching *matching, struct reports *reports,
			 const struct compare_options *own, const struct names *asked_for)
{
	const struct trial_options *options = &own->trial;
	struct reason why;
	int status = load_all(matching, own, asked_for);

	if (status != STATUS_OK)
		return status;
	if (matching_make(matching, &why) < 0)
		return say_failure("%s", why.cause);
	if ((status = check_shown(matching->trials, &options->shared.column_request.show)) ||
	    (status = reports_claim(reports, NULL)))
		return status;
	struct trial_report report = compare_report_make(matching);

	status = publish(reports, options, &report);
	trial_report_free(&report);
	return status;
}

static int compare_main(void *parsed)
{
	const struct trial_options *options = parsed;
	const struct names *shown = &options->shared.column_request.show;
	struct matching matching = { 0 };
	struct reports reports = { 0 };
	struct names asked_for = { 0 };

	if (!options->shared.operands.count || options->shared.operands.count > MAX_FILES)
		return say_bad_usage(
			"compare takes up to %d saved results: pwrstat compare old.json "
			"new.json",
			MAX_FILES);
	for (size_t i = 0; i < shown->count; i++)
		names_add(&asked_for, shown->items[i]);
	for (size_t i = 0; i < options->n_gates; i++)
		names_add(&asked_for, options->gates[i].word);
	int status = publish_plan(&reports, options);

	if (status == STATUS_OK)
		status = compare_files(&matching, &reports, parsed, &asked_for);
	reports_close(&reports);
	matching_free(&matching);
	names_free(&asked_for);
	return status;
}

static const struct option_row own_options[] = {
	{ "show", 's', "LIST", take_list, offsetof(struct options, column_request.show),
	  "compare these columns too, by name or key" },
	{ "device", 0, "NAME", take_text, offsetof(struct compare_options, device),
	  "of logs by device, compare this one, such as gpu0" },
	{ 0 },
};

const struct subcommand compare_subcommand = {
	.name = "compare",
	.operands = " FILE...",
	.help = "Say how saved benchmarks, totals, logs or recordings differ from the first.",
	.examples = { { "old.json new.json", "two saved benchmarks" },
		      { "a.pwr b.pwr -o both.html", "two runs' curves over each other" },
		      { "a.csv b.csv --fail-if 'pkg_w>+3%'", "exit with 3 if b draws more" } },
	.tables = { own_options, trial_option_rows, format_option, out_option, common_options },
	.formats = compare_formats,
	.takes_operands = true,
	.options_size = sizeof(struct compare_options),
	.main = compare_main,
};
