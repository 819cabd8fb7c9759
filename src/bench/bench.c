/* pwrstat bench: reads its options, and takes a benchmark from its plan to its report. */
#include "app/column_check.h"
#include "app/say.h"
#include "app/subcommand.h"
#include "base/parse.h"
#include "bench/benchmark.h"

#include <fnmatch.h>
#include <unistd.h>

enum { N_SEEDS = 1000000 };

const char *const hook_options[N_HOOKS] = { "--setup", "--prepare", "--conclude", "--cleanup" };

static OPTION_TAKER(take_precision)
{
	double share = *(double *)field = parse_percent(value) / 100;

	return share > 0 && share < 1 ? NULL : "a percentage such as 1% or 0.5%";
}

static OPTION_TAKER(take_output)
{
	const char *earlier = *(const char **)field;

	return earlier && strcmp(earlier, value) != 0
		       ? "one place for the output of all commands: " HYPERFINE_MATCHED
		       : take_text(options, field, value);
}

static OPTION_TAKER(take_unmatched)
{
	return "only older options: " HYPERFINE_MATCHED
	       ", and holds each command against the first";
}

static OPTION_TAKER(take_time_unit)
{
	static const char *const units[] = { "second", "millisecond", "microsecond" };
	const char *const *unit = FIND_ROW(units, !strcasecmp(value, *it));

	*(double *)field = unit ? pow(1e3, (double)(unit - units)) : 0;
	return unit ? NULL : "second, millisecond or microsecond";
}

static OPTION_TAKER(take_style)
{
	*(bool *)field |= strcasecmp(value, "none") == 0;
	return NULL;
}

static bool is_program(const char *word)
{
	struct names folders FREED_BY(names_free) = { 0 };

	names_split(&folders, getenv("PATH") ? getenv("PATH") : "", ":");
	for (EACH(folder, folders.items, folders.count)) {
		char *path FREED = alloc_format("%s/%s", *folder, word);

		if (access(path, X_OK) == 0)
			return true;
	}
	return strchr(word, '/') || name_fits(word, "@(.|:|cd|exit|export|for|if|umask|while)");
}

/* No list of columns or CPUs looks like this, so -s and -c can also have hyperfine's meanings. */
static bool is_command(const char *value)
{
	const char *start = value + strspn(value, ", \t\r\n");
	struct phrase word = phrase("%.*s", (int)strcspn(start, ", \t\r\n"), start);

	return strpbrk(value, ";|&<>${='\"") ||
	       (*start && figure_named(word.text).is_guessed &&
		!FIND(category_names, n_category_names, !strcasecmp(word.text, it->name)) &&
		is_program(word.text));
}

static OPTION_TAKER(take_show_or_setup)
{
	struct bench_options *own = options;

	return is_command(value)
		       ? take_another(options, &own->hooks[SETUP], value)
		       : take_list(options, &own->trial.shared.column_request.show, value);
}

static OPTION_TAKER(take_cpus_or_cleanup)
{
	struct bench_options *own = options;

	return is_command(value) ? take_another(options, &own->hooks[CLEANUP], value)
				 : cpu_option->take(options, field, value);
}

/* Elsewhere in pwrstat, -n is a count and -S takes no value. */
static OPTION_TAKER(take_short_name)
{
	return parse_u64(value, &(uint64_t){ 0 }) ? "a name; for a number of runs write --runs, "
						    "and for such a name --command-name"
						  : take_another(options, field, value);
}

static OPTION_TAKER(take_short_shell)
{
	return fnmatch("@(none|default|?(*/)@(*([a-z])sh|nu|python*([0-9.]))?( *))", value,
		       FNM_EXTMATCH | FNM_CASEFOLD)
		       ? "a shell; bench always sums the machine up, and for another program "
			 "write --shell"
		       : take_text(options, field, value);
}

#define AT(field) offsetof(struct bench_options, field)

// clang-format off
/* These go before the shared tables, since they take over some of their letters. */
static const struct option_row letter_options[] = {
	{ "show or --setup", 's', "VALUE", take_show_or_setup, .is_exact = true },
	{ "cpu or --cleanup", 'c', "VALUE", take_cpus_or_cleanup, .is_exact = true },
	{ "command-name (-n)", 'n', "NAME", take_short_name, AT(command_names), .is_exact = true },
	{ "shell (-S)", 'S', "SHELL", take_short_shell, AT(shell), .is_exact = true },
	{ "sort", 0, "METHOD", take_unmatched, .is_exact = true },
	{ "reference", 0, "CMD", take_unmatched, .is_exact = true },
	{ "reference-name", 0, "NAME", take_unmatched, .is_exact = true },
	{ 0 }
};

static const struct option_row own_options[] = {
	{ "runs", 'r', "N", take_positive, AT(runs), "measure each command N times" },
	{ "min-runs", 'm', "N", take_positive, AT(min_runs), "at least N times" },
	{ "max-runs", 'M', "N", take_positive, AT(max_runs), "at most N times" },
	{ "precision", 0, "PERCENT", take_precision, AT(precision),
	  "go on until each ratio is known this well, such as 1%" },
	{ "max-time", 0, "T", take_interval, AT(max_time_ns),
	  "begin no new round after this long; 10m with --precision" },
	{ "duration", 0, "T", take_interval, AT(trial.shared.duration_ns),
	  "go on with new rounds for this long" },
	{ "warmup", 'w', "N", take_number, AT(warmup), "first run each N times unmeasured" },
	{ "seed", 0, "N", take_number, AT(seed), "repeat the same shuffled order" },
	{ "settle", 0, "T", take_duration, AT(settle_ns), "wait this long before each run" },
	{ "baseline", 0, NULL, take_flag, AT(baseline),
	  "measure idle power first, and also give the energy above it" },

	{ "parameter-scan", 'P', "NAME MIN MAX", take_another, AT(scans),
	  "put each number from MIN to MAX in place of {NAME}" },
	{ "parameter-step-size", 'D', "STEP", take_text, AT(step), "the step of -P, if it is not 1" },
	{ "parameter-list", 'L', "NAME VALUES", take_another_or_empty, AT(lists),
	  "put each of the values, with commas between them, in place of {NAME}" },
	{ "work", 0, "REGEX", take_text, AT(work),
	  "take the amount of work from each run's output, and give work per joule" },
	{ "rate", 0, "REGEX", take_text, AT(rate), "the same for a number that is per second" },

	{ "setup", 0, "CMD", take_another_or_empty, AT(hooks[SETUP]),
	  "run CMD whenever a command's turn comes" },
	{ "prepare", 'p', "CMD", take_another_or_empty, AT(hooks[PREPARE]),
	  "run CMD before each run; once for all commands, or once for each" },
	{ "conclude", 'C', "CMD", take_another_or_empty, AT(hooks[CONCLUDE]),
	  "run CMD after each run" },
	{ "cleanup", 0, "CMD", take_another_or_empty, AT(hooks[CLEANUP]),
	  "run CMD when a command's turn ends, even after Ctrl-C" },

	{ "name", 0, "NAME", take_another, AT(names),
	  "what to call a command; once for all, or once for each" },
	{ "command-name", 'n', "NAME", take_another, AT(command_names),
	  "what to call the next command, as in hyperfine" },
	{ "shell", 'S', "SHELL", take_text, AT(shell), "run the commands with this in place of sh" },
	{ "no-shell", 'N', NULL, take_flag, AT(no_shell), "run the commands without sh" },
	{ "ignore-failure", 'i', NULL, take_flag, AT(ignore_failure), "go on when a command fails" },
	{ "show-output", 0, NULL, take_output, AT(output), "show what the commands print",
	  .implies = "inherit" },
	{ "output", 0, "FILE", take_output, AT(output),
	  "where their output goes: null, pipe, inherit or a file" },
	{ "input", 0, "FILE", take_text, AT(input), "what they read: null or a file" },

	{ "export-json", 0, "FILE", take_text, AT(exports[EXPORT_JSON]),
	  "write hyperfine's JSON, with the energy added" },
	{ "export-csv", 0, "FILE", take_text, AT(exports[EXPORT_CSV]), "likewise its CSV" },
	{ "export-markdown", 0, "FILE", take_text, AT(exports[EXPORT_MARKDOWN]),
	  "likewise its Markdown table" },
	{ "export-asciidoc", 0, "FILE", take_text, AT(exports[EXPORT_ASCIIDOC]) },
	{ "export-orgmode", 0, "FILE", take_text, AT(exports[EXPORT_ORG]) },
	{ "time-unit", 'u', "UNIT", take_time_unit, AT(units_per_s) },
	{ "style", 0, "TYPE", take_style, AT(trial.shared.quiet) },
	{ 0 }
};
// clang-format on

static int check_options(const struct bench_options *options, size_t n_variants)
{
	const struct names *commands = &options->trial.shared.operands;
	char **number = FIND(commands->items, commands->count,
			     parse_duration(*it, &(int64_t){ 0 }) && !is_program(*it));
	uint64_t limit = MAX_RUNS / n_variants;

	/* As in `bench -i 1 CMD` and `bench -- sleep 1`, which elsewhere mean what they seem to. */
	if (number)
		return say_bad_usage(
			"'%s' would be run as a command; %s", *number,
			options->ignore_failure
				? "in bench, -i is --ignore-failure and takes no value, and each "
				  "run is one sample"
				: "put each command in quotes with its arguments, even after --");
	if (options->runs > limit || options->warmup > limit || options->min_runs > limit)
		return say_bad_usage("--runs and --warmup allow at most %d runs of all commands",
				     MAX_RUNS);
	if (options->runs && (options->precision || options->min_runs || options->max_runs))
		return say_bad_usage("--runs fixes the number of runs, so it does not go with "
				     "--precision, --min-runs or --max-runs");
	if (options->trial.shared.duration_ns && (options->precision || options->runs))
		return say_bad_usage("--duration sets the number of runs, so it does not go with "
				     "--runs or --precision; --max-time limits those");
	if (options->max_runs && options->min_runs > options->max_runs)
		return say_bad_usage("--min-runs is above --max-runs");
	if (options->trial.n_gates && n_variants < 2)
		return say_bad_usage("--fail-if needs a second command to hold against the first; "
				     "for saved results, use pwrstat compare");
	return STATUS_OK;
}

/* A gate that could never be checked is refused before the time is spent. */
static int check_gate(struct benchmark *benchmark, const char *word)
{
	size_t figure = trial_find(&benchmark->trial, word);
	struct figure named = figure_named(word);

	if (figure == NO_FIGURE && named.is_of_command)
		return say_failure("--fail-if: %s cannot be measured: %s; gate on cpu_s, the "
				   "command's CPU time",
				   word, benchmark->no_instructions.cause);
	if (figure == NO_FIGURE && named.more_is_better && benchmark->work.text)
		return say_failure("--fail-if: %s cannot be measured without energy figures", word);
	if (figure == NO_FIGURE)
		return say_bad_usage("--fail-if: bench has no figure '%s'; %s", word,
				     named.more_is_better  ? "it needs --work or --rate"
				     : named.is_above_idle ? "it needs --baseline"
							   : "see pwrstat --list");
	const struct column *column = benchmark->measures[figure].column;

	benchmark->trial.figures[figure].is_asked_for = true;
	if (column && column->availability == UNAVAILABLE)
		return say_failure(
			"--fail-if: %s cannot be measured: %s. %s", word,
			reason_text(column->why).text,
			trial_find(&benchmark->trial, "instructions") == NO_FIGURE
				? GATE_STAND_IN
				: "The command's own cpu_s and instructions can stand in");
	return STATUS_OK;
}

static int plan(struct benchmark *benchmark, const struct reports *reports)
{
	const struct trial_options *options = &benchmark->options->trial;
	struct session *session = &benchmark->session;
	int status = session_open(session, &options->shared);

	if (status || (status = check_column_availability(&session->meter.columns,
							  &options->shared.column_request)))
		return status;
	if (FIND(reports->formats, reports->n_formats, (*it)->needs_info))
		benchmark->info = session_describe(session);
	status = benchmark_plan(benchmark);
	for (size_t i = 0; i < options->n_gates && status == STATUS_OK; i++)
		status = check_gate(benchmark, options->gates[i].word);
	const struct label *label =
		FIND(options->shared.labels, options->shared.n_labels,
		     benchmark_owns_key(benchmark, it->key) ||
			     columns_own_key(&session->meter.columns, it->key) ||
			     trial_find(&benchmark->trial, it->key) != NO_FIGURE);

	if (!status && label)
		return say_bad_usage("--label: bench has a column '%s' already", label->key);
	return status ? status : session_start(session, true);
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
	benchmark->has_failed = status == STATUS_FAILURE;
	for (size_t i = 0; benchmark->options->trial.n_gates && i < benchmark->variants.count; i++)
		if (benchmark->variants.items[i].tally.n_failed || benchmark->has_failed)
			trial_add_flaw(&benchmark->trial, i, FLAW_FAILED_RUNS);
		else if (tally_leaves_work(&benchmark->variants.items[i].tally))
			trial_add_flaw(&benchmark->trial, i, "it leaves a process running");
	trial_conclude(&benchmark->trial, 1);
	bench_report_make(benchmark);
	int published = publish(reports, &benchmark->report);

	return status == STATUS_OK ? published : status;
}

static int bench_main(void *parsed)
{
	const struct bench_options *options = parsed;
	const char *pattern = options->work ? options->work : options->rate;
	struct benchmark benchmark FREED_BY(benchmark_free) = {
		.options = options,
		.n_rounds = options->runs,
		.seed = options->seed == NO_SEED ? (uint64_t)clock_epoch_ns() % N_SEEDS
						 : options->seed
	};
	struct reports reports FREED_BY(reports_close) = { 0 };
	struct reason why;

	if (options->work && options->rate)
		return say_bad_usage("give either --work or --rate; the other follows from it");
	if (variants_make(&benchmark.variants, options, &why) < 0 ||
	    (pattern && work_compile(&benchmark.work, pattern, &why) < 0))
		return say_bad_usage("%s", why.cause);
	int status = check_options(options, benchmark.variants.count);

	if (status || (status = publish_plan(&reports, &options->trial)))
		return status;
	for (int i = 0; i < N_EXPORTS; i++)
		if (options->exports[i])
			reports_add(&reports, options->exports[i], &export_formats[i]);
	if ((status = plan(&benchmark, &reports)))
		return status;
	reports.files.are_private = session_reads_secrets(&benchmark.session);
	reports.files.user = session_user(&benchmark.session);
	status = outfiles_claim(&reports.files);
	return status ? status : run_and_publish(&benchmark, &reports);
}

const struct subcommand bench_subcommand = {
	.name = "bench",
	.operands = " 'COMMAND'...",
	.help = "Say how commands differ in time, energy and power.",
	.examples = { { "'gzip -c big' 'zstd -c big'", "which uses less energy?" },
		      { "-P n 1 8 'make -B -j{n}'", "the best number of jobs" },
		      { "--work '([0-9]+) ops' ./a ./b", "work per joule" },
		      { "--fail-if 'pkg_j>+3%' ./old ./new", "exit with 3 if new is worse" } },
	.tables = { letter_options, own_options, trial_option_rows, output_options, label_option,
		    cpu_option, column_options, add_option, user_option, machine_options,
		    common_options },
	.formats = bench_formats,
	.takes_operands = true,
	.options_size = sizeof(struct bench_options),
	.defaults = &(const struct bench_options){ .seed = NO_SEED },
	.main = bench_main,
};
