#include "trial/publish.h"

#include "app/formats.h"
#include "app/say.h"
#include "app/userfile.h"

#include <sys/param.h>
#include <unistd.h>

static OPTION_TAKER(take_gate)
{
	struct trial_options *own = options;

	if (own->n_gates == MAX_GATES)
		return "at most 32 uses";
	return gate_parse(&own->gates[own->n_gates++], value)
		       ? NULL
		       : "a rule in quotes, such as 'pkg_j>+3%' or 'work_per_j<-5%'";
}

static OPTION_TAKER(take_json)
{
	return format_option->take(options, field, "json");
}

// clang-format off
const struct option_row trial_option_rows[] = {
	{ "fail-if", 0, "RULE", take_gate, 0,
	  "exit with 3 if a figure clearly moves this far from the first's, as in 'pkg_j>+3%', and "
	  "with 4 if that cannot be ruled out" },
	{ "verbose", 'v', NULL, take_flag, offsetof(struct trial_options, verbose),
	  "show every figure, with its range" },
	{ "json", 0, NULL, take_json, 0, "short for --format json" },
	{ 0 }
};
// clang-format on

void publish_add(struct reports *reports, const char *path, const struct format *format)
{
	reports_add(reports, strcmp(path, "-") == 0 ? NULL : path, format);
}

bool publish_has_data_on_stdout(const struct reports *reports)
{
	for (size_t i = 0; i < reports->files.count; i++)
		if (!reports->files.items[i]->path)
			return true;
	return false;
}

/* Once -f has named the format of some file, it is not about standard output. */
static bool format_is_for_stdout(const struct options *options)
{
	for (size_t i = 0; i < options->out_paths.count; i++)
		if (!format_for_path(options->formats, options->out_paths.items[i]))
			return false;
	return options->format || !options->out_paths.count;
}

int publish_plan(struct reports *reports, const struct trial_options *options)
{
	const struct options *shared = &options->shared;

	for (size_t i = 0; i < shared->out_paths.count; i++) {
		const char *path = shared->out_paths.items[i];

		if (!shared->format && !format_for_path(shared->formats, path))
			return say_bad_usage(
				"-o '%s': pwrstat writes these results to files that end "
				"in .csv, .json, .md, .html or .txt; for another name, "
				"give the format with -f",
				path);
		publish_add(reports, path, format_chosen(shared, path));
	}
	if (format_is_for_stdout(shared) && format_chosen(shared, NULL) != &trial_text_format)
		reports_add(reports, NULL, shared->format);
	return STATUS_OK;
}

static int apply_gates(const struct trial_options *options, struct trial_report *report)
{
	static const int statuses[] = { [GATE_UNDECIDED] = STATUS_GATE_UNDECIDED,
					[GATE_FAILED] = STATUS_GATE_FAILED,
					[GATE_UNMEASURED] = STATUS_FAILURE };
	enum gate_outcome worst = GATE_PASSED;

	for (size_t i = 0; i < options->n_gates; i++) {
		*APPEND(report->findings, report->n_findings) =
			gate_apply(&options->gates[i], report->trials, report->n_trials);
		worst = MAX(worst, report->findings[i].outcome);
	}
	return statuses[worst];
}

static int show_part(int fd, const struct trial_report *report, trial_writer *write)
{
	struct text out = { 0 };

	write(&out, report, terminal_of(fd));
	if (fd == STDOUT_FILENO)
		return say_data(&out);
	userfile_write(fd, &out);
	text_free(&out);
	return STATUS_OK;
}

static int show(int fd, const struct trial_report *report, bool quiet)
{
	int status = show_part(fd, report, trial_write_text_body);

	for (size_t i = 0; i < report->warnings.count && !quiet; i++)
		say("warning: %s", report->warnings.items[i]);
	return status == STATUS_OK ? show_part(fd, report, trial_write_text_end) : status;
}

int publish(struct reports *reports, const struct trial_options *options,
	    struct trial_report *report)
{
	const struct options *shared = &options->shared;
	int gate_status = apply_gates(options, report);

	report->is_verbose = options->verbose;
	report->labels = shared->labels;
	report->n_labels = shared->n_labels;
	int status = reports_write(reports, report);

	if (format_is_for_stdout(shared) && !publish_has_data_on_stdout(reports))
		status |= show(STDOUT_FILENO, report, shared->quiet);
	else if (!shared->quiet || status != STATUS_OK)
		show(STDERR_FILENO, report, shared->quiet);
	else
		for (size_t i = 0; i < report->n_findings; i++)
			if (report->findings[i].outcome != GATE_PASSED)
				say("%s", report->findings[i].sentence);
	return status == STATUS_OK ? gate_status : status;
}
