#include "bench/bench.h"

#include "app/column_check.h"
#include "app/formats.h"
#include "app/reports.h"
#include "app/say.h"
#include "app/userfile.h"
#include "bench/report.h"
#include "bench/rounds.h"
#include "bench/warnings.h"
#include "info/info.h"
#include "os/clock.h"

#include <unistd.h>

enum { MAX_COMMANDS = 256, MAX_RUNS = 100000, N_SEEDS = 1000000 };

struct bench {
	const struct bench_options *options;
	struct session session;
	struct trial trial;
	struct run_sampler run_sampler;
	struct entry *entries; /* by command */
	struct reports reports;
	json_t *info;
};

static int check_pairing(const char *option, const struct names *values, size_t n_commands)
{
	if (values->count <= 1 || values->count == n_commands)
		return STATUS_OK;
	return say_bad_usage("%s is given %zu times, for %zu command%s; give it once for all, or "
			     "once for each",
			     option, values->count, n_commands, n_commands == 1 ? "" : "s");
}

static const char *paired(const struct names *values, size_t command, const char *otherwise)
{
	return values->count ? values->items[values->count > 1 ? command : 0] : otherwise;
}

static int check_options(const struct bench_options *options)
{
	size_t n_commands = options->shared.operands.count;

	if (!n_commands)
		return say_bad_usage("bench needs commands to run: pwrstat bench 'CMD A' 'CMD B'");
	if (n_commands > MAX_COMMANDS)
		return say_bad_usage("bench takes at most %d commands", MAX_COMMANDS);
	if ((options->runs != NOT_GIVEN && options->runs > MAX_RUNS / n_commands) ||
	    (options->warmup != NOT_GIVEN && options->warmup > MAX_RUNS / n_commands))
		return say_bad_usage("--runs and --warmup allow at most %d runs of all commands",
				     MAX_RUNS);
	for (size_t i = 0; i < options->shared.out_paths.count; i++)
		if (!format_for_path(bench_formats, options->shared.out_paths.items[i]))
			return say_bad_usage("-o '%s': bench writes files that end in %s",
					     options->shared.out_paths.items[i], BENCH_EXTENSIONS);
	int status = check_pairing("--prepare", &options->prepare, n_commands);

	return status == STATUS_OK ? check_pairing("--name", &options->names, n_commands) : status;
}

static int read_job(struct job *job, const char *line, const struct bench_options *options)
{
	if (job_init(job, line, !options->no_shell))
		return STATUS_OK;
	return say_bad_usage("a quote is left open in: %.200s", line);
}

static int read_commands(struct bench *bench)
{
	const struct bench_options *options = bench->options;
	int status = STATUS_OK;

	for (size_t i = 0; i < options->shared.operands.count && status == STATUS_OK; i++) {
		struct entry *entry = &bench->entries[i];

		status = read_job(&entry->command, options->shared.operands.items[i], options);
		if (status == STATUS_OK && !entry->command.argv)
			status = say_bad_usage("command %zu is empty", i + 1);
		if (status == STATUS_OK)
			status = read_job(&entry->prepare, paired(&options->prepare, i, ""),
					  options);
	}
	return status;
}

static int plan(struct bench *bench)
{
	const struct bench_options *options = bench->options;
	struct trial *trial = &bench->trial;
	int status = check_column_availability(&bench->session.meter.columns,
					       &options->shared.column_request);

	for (size_t i = 0; i < options->shared.out_paths.count && !bench->info; i++)
		if (format_for_path(bench_formats, options->shared.out_paths.items[i])->needs_info)
			bench->info = info_document(&bench->session);
	if (status == STATUS_OK)
		status = run_sampler_plan(&bench->run_sampler, &bench->session, trial,
					  options->baseline);
	for (size_t i = 0; i < options->shared.operands.count; i++)
		trial_add_command(trial, options->shared.operands.items[i],
				  paired(&options->names, i, options->shared.operands.items[i]));
	trial->n_rounds = options->runs == NOT_GIVEN ? 0 : options->runs;
	trial->n_warmups = options->warmup == NOT_GIVEN ? 0 : options->warmup;
	trial->seed =
		options->seed == NOT_GIVEN ? (uint64_t)clock_epoch_ns() % N_SEEDS : options->seed;
	return status;
}

/* With -o, standard output stays empty. */
static int show_report(const struct bench_options *options, struct bench_report report,
		       bool is_needed)
{
	bool has_files = options->shared.out_paths.count;
	struct text out = { 0 };
	int status = STATUS_OK;

	if (has_files && options->shared.quiet && !is_needed)
		return STATUS_OK;
	report.terminal = terminal_of(has_files ? STDERR_FILENO : STDOUT_FILENO);
	bench_add_text(&out, &report);
	if (has_files)
		userfile_write(STDERR_FILENO, &out);
	else
		status = say_data(&out);
	for (size_t i = 0; i < report.trial->warnings.count && !options->shared.quiet; i++)
		say("warning: %s", report.trial->warnings.items[i]);
	text_free(&out);
	return status;
}

static int publish(struct bench *bench)
{
	struct text machine = { 0 };

	trial_conclude(&bench->trial);
	warnings_find(&bench->trial);
	text_add_machine_summary(&machine, &bench->session.meter.machine);
	struct bench_report report = { &bench->trial, text_string(&machine), bench->info };
	int status = bench->options->shared.out_paths.count
			     ? reports_write(&bench->reports, &report)
			     : STATUS_OK;

	if (show_report(bench->options, report, status != STATUS_OK) != STATUS_OK)
		status = STATUS_FAILURE;
	text_free(&machine);
	return status;
}

static int run_trial(struct bench *bench)
{
	const struct trial *trial = &bench->trial;
	int status = reports_open(&bench->reports, &bench->options->shared,
				  session_user(&bench->session));

	if (status == STATUS_OK)
		status = rounds_run(&bench->trial, &bench->run_sampler, bench->entries,
				    bench->options);
	/* A command that fails at once is a mistake to put right, not a result. */
	if (trial->n_runs < (status == STATUS_FAILURE ? trial->n_commands : 1)) {
		if (status > STATUS_USAGE)
			say("stopped before any run was complete");
		return status;
	}
	int published = publish(bench);

	return status == STATUS_OK ? published : status;
}

static int open_and_run(struct bench *bench)
{
	int status = session_open(&bench->session, &bench->options->shared);

	if (status == STATUS_OK)
		status = plan(bench);
	if (status == STATUS_OK)
		status = session_start(&bench->session, true);
	if (status == STATUS_OK)
		status = run_trial(bench);
	reports_close(&bench->reports);
	run_sampler_free(&bench->run_sampler);
	session_close(&bench->session);
	return status;
}

static int bench_main(void *parsed)
{
	const struct bench_options *options = parsed;
	struct bench *bench = ALLOC(struct bench, 1);
	int status = check_options(options);

	bench->options = options;
	bench->entries = ALLOC(struct entry, options->shared.operands.count);
	trial_init(&bench->trial);
	if (status == STATUS_OK)
		status = read_commands(bench);
	if (status == STATUS_OK)
		status = open_and_run(bench);
	for (size_t i = 0; i < options->shared.operands.count; i++) {
		job_free(&bench->entries[i].prepare);
		job_free(&bench->entries[i].command);
	}
	trial_free(&bench->trial);
	json_decref(bench->info);
	free(bench->entries);
	free(bench);
	return status;
}

const struct subcommand bench_subcommand = {
	.name = "bench",
	.operands = " 'COMMAND'...",
	.help = "Run commands many times, and say how they differ in time, energy and power.",
	.tables = { cpu_option, column_options, add_option, out_option, user_option,
		    bench_option_rows, machine_options, common_options },
	.formats = bench_formats,
	.takes_operands = true,
	.options_size = sizeof(struct bench_options),
	.defaults = &bench_defaults,
	.main = bench_main,
};
