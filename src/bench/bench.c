/* pwrstat bench: checks its options, and takes a benchmark from its plan to its report. */
#include "bench/bench.h"

#include "app/column_check.h"
#include "app/say.h"
#include "bench/benchmark.h"
#include "os/clock.h"

#include <unistd.h>

enum { N_SEEDS = 1000000 };

static bool exceeds(uint64_t given, uint64_t limit)
{
	return given != NOT_GIVEN && given > limit;
}

static int check_counts(const struct bench_options *options, size_t n_variants)
{
	uint64_t limit = MAX_RUNS / n_variants;

	if (exceeds(options->runs, limit) || exceeds(options->warmup, limit) ||
	    exceeds(options->min_runs, limit))
		return say_bad_usage("--runs and --warmup allow at most %d runs of all commands",
				     MAX_RUNS);
	if (options->runs != NOT_GIVEN && (options->precision || options->min_runs != NOT_GIVEN ||
					   options->max_runs != NOT_GIVEN))
		return say_bad_usage("--runs fixes the number of runs, so it does not go with "
				     "--precision, --min-runs or --max-runs");
	if (options->trial.shared.duration_ns && (options->precision || options->runs != NOT_GIVEN))
		return say_bad_usage("--duration sets the number of runs, so it does not go with "
				     "--runs or --precision; --max-time limits those");
	if (exceeds(options->min_runs, options->max_runs))
		return say_bad_usage("--min-runs is above --max-runs");
	if (options->trial.n_gates && n_variants < 2)
		return say_bad_usage("--fail-if needs a second command to hold against the first; "
				     "for saved results, use pwrstat compare");
	return STATUS_OK;
}

static int read_options(struct benchmark *benchmark, struct reports *reports)
{
	const struct bench_options *options = benchmark->options;
	const char *pattern = options->work ? options->work : options->rate;
	struct reason why;

	if (options->work && options->rate)
		return say_bad_usage("give either --work or --rate; the other follows from it");
	if (variants_make(&benchmark->variants, options, &why) < 0 ||
	    (pattern && work_compile(&benchmark->work, pattern, &why) < 0))
		return say_bad_usage("%s", why.cause);
	benchmark->has_work = pattern;
	int status = check_counts(options, benchmark->variants.count);

	if (status == STATUS_OK)
		status = publish_plan(reports, &options->trial);
	for (int i = 0; i < N_EXPORTS; i++)
		if (options->exports[i])
			publish_add(reports, options->exports[i], &export_formats[i]);
	return status;
}

static int check_labels(const struct benchmark *benchmark)
{
	const struct options *options = &benchmark->options->trial.shared;

	for (size_t i = 0; i < options->n_labels; i++) {
		const char *key = options->labels[i].key;

		if (benchmark_owns_key(benchmark, key) ||
		    columns_own_key(&benchmark->session.meter.columns, key) ||
		    trial_find(&benchmark->trial, key) != NO_FIGURE)
			return say_bad_usage("--label: bench has a column '%s' already", key);
	}
	return STATUS_OK;
}

/* A gate that could never be checked is refused before the time is spent. */
static int check_gate(struct benchmark *benchmark, const char *word)
{
	size_t figure = trial_find(&benchmark->trial, word);
	struct figure named;

	figure_by_word(&named, word);
	if (figure == NO_FIGURE && named.more_is_better && benchmark->has_work)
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

static int plan(struct benchmark *benchmark, const struct reports *reports)
{
	const struct bench_options *options = benchmark->options;
	int status = check_column_availability(&benchmark->session.meter.columns,
					       &options->trial.shared.column_request);

	for (size_t i = 0; i < reports->n_formats && !benchmark->info; i++)
		if (reports->formats[i]->needs_info)
			benchmark->info = session_describe(&benchmark->session);
	if (status == STATUS_OK)
		status = benchmark_plan(benchmark);
	for (size_t i = 0; i < options->trial.n_gates && status == STATUS_OK; i++)
		status = check_gate(benchmark, options->trial.gates[i].word);
	benchmark->n_rounds = options->runs == NOT_GIVEN ? 0 : options->runs;
	benchmark->n_warmups = options->warmup == NOT_GIVEN ? 0 : options->warmup;
	benchmark->seed =
		options->seed == NOT_GIVEN ? (uint64_t)clock_epoch_ns() % N_SEEDS : options->seed;
	return status == STATUS_OK ? check_labels(benchmark) : status;
}

static int run_and_publish(struct benchmark *benchmark, struct reports *reports)
{
	int status = rounds_run(benchmark, publish_has_data_on_stdout(reports) ? STDERR_FILENO
									       : STDOUT_FILENO);

	/* A command that fails at once is a mistake to put right, not a result. */
	if (benchmark->n_runs < (status == STATUS_FAILURE ? benchmark->variants.count : 1)) {
		if (status > STATUS_USAGE)
			say("stopped before any run was complete");
		return status;
	}
	trial_conclude(&benchmark->trial, 1);
	struct trial_report report = bench_report_make(benchmark);
	int published = publish(reports, &report);

	return status == STATUS_OK ? published : status;
}

static int run(struct benchmark *benchmark, struct reports *reports)
{
	struct session *session = &benchmark->session;
	int status = session_open(session, &benchmark->options->trial.shared);

	if (status || (status = plan(benchmark, reports)) ||
	    (status = session_start(session, true)))
		return status;
	reports->files.are_private = session_reads_secrets(session);
	status = reports_claim(reports, session_user(session));
	return status == STATUS_OK ? run_and_publish(benchmark, reports) : status;
}

static int bench_main(void *options)
{
	struct benchmark *benchmark = ALLOC(struct benchmark, 1);
	struct reports reports = { 0 };

	benchmark->options = options;
	int status = read_options(benchmark, &reports);

	if (status == STATUS_OK)
		status = run(benchmark, &reports);
	reports_close(&reports);
	if (benchmark->session.options)
		session_close(&benchmark->session);
	benchmark_free(benchmark);
	free(benchmark);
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
	.tables = { bench_letter_rows, bench_option_rows, trial_option_rows, json_option,
		    format_option, out_option, label_option, cpu_option, column_options, add_option,
		    user_option, machine_options, common_options },
	.formats = bench_formats,
	.takes_operands = true,
	.options_size = sizeof(struct bench_options),
	.defaults = &bench_defaults,
	.main = bench_main,
};
