#include "bench/bench.h"

#include "app/column_check.h"
#include "app/say.h"
#include "bench/report.h"
#include "bench/rounds.h"
#include "bench/work.h"
#include "info/info.h"
#include "os/clock.h"

#include <unistd.h>

enum { N_SEEDS = 1000000 };

struct bench {
	const struct bench_options *options;
	struct session session;
	struct benchmark benchmark;
	struct run_sampler run_sampler;
	struct reports reports;
	regex_t work;
	bool has_work;
};

static bool exceeds(uint64_t given, uint64_t limit)
{
	return given != NOT_GIVEN && given > limit;
}

static int check_counts(const struct bench_options *options, size_t n_settings)
{
	uint64_t limit = MAX_RUNS / n_settings;

	if (exceeds(options->runs, limit) || exceeds(options->warmup, limit) ||
	    exceeds(options->min_runs, limit))
		return say_bad_usage("--runs and --warmup allow at most %d runs of all commands",
				     MAX_RUNS);
	if (options->runs != NOT_GIVEN && (options->precision || options->min_runs != NOT_GIVEN ||
					   options->max_runs != NOT_GIVEN))
		return say_bad_usage("--runs fixes the number of runs, so it does not go with "
				     "--precision, --min-runs or --max-runs");
	if (exceeds(options->min_runs, options->max_runs))
		return say_bad_usage("--min-runs is above --max-runs");
	if (options->trial.n_gates && n_settings < 2)
		return say_bad_usage("--fail-if needs a second command to hold against the first; "
				     "for saved results, use pwrstat compare");
	return STATUS_OK;
}

static int read_options(struct bench *bench)
{
	const struct bench_options *options = bench->options;
	const char *pattern = options->work ? options->work : options->rate;
	struct reason why;

	if (options->work && options->rate)
		return say_bad_usage("give either --work or --rate; the other follows from it");
	if (settings_list_make(&bench->benchmark.settings, options, &why) < 0 ||
	    (pattern && work_compile(&bench->work, pattern, &why) < 0))
		return say_bad_usage("%s", why.cause);
	bench->has_work = pattern;
	int status = check_counts(options, bench->benchmark.settings.count);

	if (status == STATUS_OK)
		status = publish_plan(&bench->reports, &options->trial);
	for (int i = 0; i < N_EXPORTS; i++)
		if (options->exports[i])
			publish_add(&bench->reports, options->exports[i], &export_formats[i]);
	return status;
}

static int check_labels(const struct bench *bench)
{
	const struct options *options = &bench->options->trial.shared;

	for (size_t i = 0; i < options->n_labels; i++) {
		const char *key = options->labels[i].key;

		if (benchmark_owns_key(&bench->benchmark, key) ||
		    columns_own_key(&bench->session.meter.columns, key) ||
		    trial_find(&bench->benchmark.trial, key) != NO_FIGURE)
			return say_bad_usage("--label: bench has a column '%s' already", key);
	}
	return STATUS_OK;
}

/* A gate that could never be checked is refused before the time is spent. */
static int check_gate(struct bench *bench, const char *word)
{
	struct benchmark *benchmark = &bench->benchmark;
	size_t figure = trial_find(&benchmark->trial, word);
	struct figure named;

	figure_by_word(&named, word);
	if (figure == NO_FIGURE && named.more_is_better && bench->has_work)
		return say_failure("--fail-if: %s cannot be measured without energy figures", word);
	if (figure == NO_FIGURE)
		return say_bad_usage("--fail-if: bench has no figure '%s'; %s", word,
				     named.more_is_better  ? "it needs --work or --rate"
				     : named.is_above_idle ? "it needs --baseline"
							   : "see pwrstat --list");
	const struct column *column = benchmark->measures[figure].column;

	benchmark->trial.figures[figure].is_asked_for = true;
	if (column && column->availability == UNAVAILABLE)
		return say_failure("--fail-if: %s cannot be measured: %s", word,
				   reason_text(column->why).text);
	return STATUS_OK;
}

static int plan(struct bench *bench)
{
	const struct bench_options *options = bench->options;
	struct benchmark *benchmark = &bench->benchmark;
	int status = check_column_availability(&bench->session.meter.columns,
					       &options->trial.shared.column_request);

	for (size_t i = 0; i < bench->reports.n_formats && !benchmark->info; i++)
		if (bench->reports.formats[i]->needs_info)
			benchmark->info = info_document(&bench->session);
	if (status == STATUS_OK)
		status = run_sampler_plan(&bench->run_sampler, &bench->session, benchmark);
	benchmark_add_candidates(benchmark);
	for (size_t i = 0; i < options->trial.n_gates && status == STATUS_OK; i++)
		status = check_gate(bench, options->trial.gates[i].word);
	benchmark->n_rounds = options->runs == NOT_GIVEN ? 0 : options->runs;
	benchmark->n_warmups = options->warmup == NOT_GIVEN ? 0 : options->warmup;
	benchmark->seed =
		options->seed == NOT_GIVEN ? (uint64_t)clock_epoch_ns() % N_SEEDS : options->seed;
	return status == STATUS_OK ? check_labels(bench) : status;
}

static int run_and_publish(struct bench *bench)
{
	struct benchmark *benchmark = &bench->benchmark;
	int status = rounds_run(
		benchmark, &bench->run_sampler, bench->has_work ? &bench->work : NULL,
		publish_has_data_on_stdout(&bench->reports) ? STDERR_FILENO : STDOUT_FILENO);

	/* A command that fails at once is a mistake to put right, not a result. */
	if (benchmark->n_runs < (status == STATUS_FAILURE ? benchmark->settings.count : 1)) {
		if (status > STATUS_USAGE)
			say("stopped before any run was complete");
		return status;
	}
	trial_conclude(&benchmark->trial, 1);
	struct trial_report report = bench_report_make(benchmark, &bench->session.meter.machine);
	int published = publish(&bench->reports, &bench->options->trial, &report);

	trial_report_free(&report);
	return status == STATUS_OK ? published : status;
}

static int open_and_run(struct bench *bench)
{
	int status = session_open(&bench->session, &bench->options->trial.shared);

	if (status == STATUS_OK)
		status = plan(bench);
	if (status == STATUS_OK)
		status = session_start(&bench->session, true);
	if (status == STATUS_OK)
		status = reports_claim(&bench->reports, session_user(&bench->session));
	if (status == STATUS_OK)
		status = run_and_publish(bench);
	reports_close(&bench->reports);
	run_sampler_free(&bench->run_sampler);
	session_close(&bench->session);
	return status;
}

static int bench_main(void *options)
{
	struct bench *bench = ALLOC(struct bench, 1);

	bench->options = options;
	benchmark_init(&bench->benchmark, options);
	int status = read_options(bench);

	if (status == STATUS_OK)
		status = open_and_run(bench);
	else
		reports_close(&bench->reports);
	if (bench->has_work)
		regfree(&bench->work);
	benchmark_free(&bench->benchmark);
	free(bench);
	return status;
}

const struct subcommand bench_subcommand = {
	.name = "bench",
	.operands = " 'COMMAND'...",
	.help = "Run commands many times, and say how they differ in time, energy and power.",
	.examples = { { "'gzip -c big' 'zstd -c big'", "which uses less energy?" },
		      { "-P n 1 8 'make -B -j{n}'", "the best number of jobs" },
		      { "--work '([0-9]+) ops' ./a ./b", "work per joule" },
		      { "--fail-if 'pkg_j>+3%' ./old ./new", "exit with 3 if new is worse" } },
	.tables = { bench_letter_rows, bench_option_rows, trial_option_rows, format_option,
		    out_option, label_option, cpu_option, column_options, add_option, user_option,
		    machine_options, common_options },
	.formats = bench_formats,
	.takes_operands = true,
	.options_size = sizeof(struct bench_options),
	.defaults = &bench_defaults,
	.main = bench_main,
};
