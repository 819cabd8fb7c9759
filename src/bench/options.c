#include "bench/options.h"

#include "base/parse.h"

#include <strings.h>
#include <unistd.h>

const char *const hook_options[N_HOOKS] = { "--setup", "--prepare", "--conclude", "--cleanup" };

const struct bench_options bench_defaults = { .runs = NOT_GIVEN,
					      .warmup = NOT_GIVEN,
					      .seed = NOT_GIVEN,
					      .min_runs = NOT_GIVEN,
					      .max_runs = NOT_GIVEN };

static OPTION_TAKER(take_precision)
{
	char *number = alloc_string(value), *unit = strchr(number, '%');
	double *share = field;
	bool is_valid = unit && !*parse_trim(unit + 1);

	number[strcspn(number, "%")] = '\0';
	is_valid = is_valid && parse_double(number, share) && *share > 0 && *share < 100;
	*share /= 100;
	free(number);
	return is_valid ? NULL : "a percentage such as 1% or 0.5%";
}

static OPTION_TAKER(take_show_output)
{
	*(const char **)field = "inherit";
	return NULL;
}

static OPTION_TAKER(take_time_unit)
{
	static const char *const units[] = { "second", "millisecond", "microsecond" };
	static const double per_s[] = { 1, 1e3, 1e6 };

	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		*(double *)field = per_s[i];
		if (strcasecmp(value, units[i]) == 0)
			return NULL;
	}
	return "second, millisecond or microsecond";
}

static OPTION_TAKER(take_style)
{
	*(bool *)field |= strcasecmp(value, "none") == 0;
	return NULL;
}

static bool is_column_or_category(const char *word)
{
	struct figure figure;

	for (size_t i = 0; i < n_category_names; i++)
		if (strcasecmp(word, category_names[i].name) == 0)
			return true;
	return figure_by_word(&figure, word);
}

static bool is_program(const char *word)
{
	struct names folders = { 0 }, builtins = { 0 };

	names_split(&builtins, ". : cd exit export for if umask while", " ");
	names_split(&folders, getenv("PATH") ? getenv("PATH") : "", ":");
	bool is_found = strchr(word, '/') || names_have(&builtins, word);

	for (size_t i = 0; i < folders.count && !is_found; i++) {
		char *path = alloc_format("%s/%s", folders.items[i], word);

		is_found = access(path, X_OK) == 0;
		free(path);
	}
	names_free(&folders);
	names_free(&builtins);
	return is_found;
}

/* No list of columns or CPUs looks like this, so -s and -c can also have hyperfine's meanings. */
static bool is_command(const char *value)
{
	struct names words = { 0 };

	names_split(&words, value, ", \t\r\n");
	bool is = strpbrk(value, ";|&<>${='\"") ||
		  (words.count && !is_column_or_category(words.items[0]) &&
		   is_program(words.items[0]));

	names_free(&words);
	return is;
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

#define AT(field) offsetof(struct bench_options, field)

// clang-format off
const struct option_row bench_letter_rows[] = {
	{ "show or --setup", 's', "VALUE", take_show_or_setup, .is_exact = true },
	{ "cpu or --cleanup", 'c', "VALUE", take_cpus_or_cleanup, .is_exact = true },
	{ 0 }
};

const struct option_row bench_option_rows[] = {
	{ "runs", 'r', "N", take_positive, AT(runs), "measure each command N times", SINCE_0_1 },
	{ "min-runs", 'm', "N", take_positive, AT(min_runs), "at least N times" },
	{ "max-runs", 'M', "N", take_positive, AT(max_runs), "at most N times" },
	{ "precision", 0, "PERCENT", take_precision, AT(precision),
	  "go on until each ratio is known this well, such as 1%" },
	{ "max-time", 0, "T", take_interval, AT(max_time_ns),
	  "begin no new round after this long; 10m with --precision" },
	{ "duration", 0, "T", take_interval, AT(trial.shared.duration_ns),
	  "go on with new rounds for this long" },
	{ "warmup", 'w', "N", take_number, AT(warmup), "first run each N times unmeasured", SINCE_0_1 },
	{ "seed", 0, "N", take_number, AT(seed), "repeat the same shuffled order", SINCE_0_1 },
	{ "settle", 0, "T", take_duration, AT(settle_ns), "wait this long before each run", SINCE_0_1 },
	{ "baseline", 0, NULL, take_flag, AT(baseline),
	  "measure idle power first, and also give the energy above it", SINCE_0_1 },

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
	  "run CMD before each run; once for all commands, or once for each", SINCE_0_1 },
	{ "conclude", 'C', "CMD", take_another_or_empty, AT(hooks[CONCLUDE]),
	  "run CMD after each run" },
	{ "cleanup", 0, "CMD", take_another_or_empty, AT(hooks[CLEANUP]),
	  "run CMD when a command's turn ends, even after Ctrl-C" },

	{ "name", 0, "NAME", take_another, AT(names),
	  "what to call a command; once for all, or once for each", SINCE_0_1 },
	{ "command-name", 'n', "NAME", take_another, AT(command_names),
	  "what to call the next command, as in hyperfine" },
	{ "shell", 'S', "SHELL", take_text, AT(shell), "run the commands with this in place of sh" },
	{ "no-shell", 'N', NULL, take_flag, AT(no_shell), "run the commands without sh", SINCE_0_1 },
	{ "ignore-failure", 'i', NULL, take_flag, AT(ignore_failure), "go on when a command fails",
	  SINCE_0_1 },
	{ "show-output", 0, NULL, take_show_output, AT(output), "show what the commands print" },
	{ "output", 0, "FILE", take_text, AT(output),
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
