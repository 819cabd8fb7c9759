/* turbostat's options. Long ones take one dash or two, and may be cut to any unique prefix. */
#include "app/say.h"
#include "base/parse.h"
#include "base/units.h"
#include "turbostat/turbostat.h"

#include <getopt.h>
#include <strings.h>

enum { FIRST_LONG = 256, MAX_STEPS = 1024, MAX_ADDED = 256, MAX_TJMAX_C = 255 };

#define DEFAULT_PERIOD_NS (5 * NS_PER_S)

/* Each returns NULL, or what the value should have been. */
#define TAKER(name)                                                                  \
	static const char *name(struct turbostat *turbostat __attribute__((unused)), \
				void *field __attribute__((unused)),                 \
				const char *value __attribute__((unused)))

static const char *add_steps(struct turbostat *turbostat, enum step_action action, const char *list)
{
	struct names words = { 0 };

	names_split(&words, list, ", \t\r\n");
	for (size_t i = 0; i < words.count; i++)
		*APPEND(turbostat->steps, turbostat->n_steps) =
			(struct turbostat_step){ action, alloc_string(words.items[i]) };
	bool is_empty = !words.count;

	names_free(&words);
	return is_empty || turbostat->n_steps > MAX_STEPS ? "from 1 to 1024 names" : NULL;
}

TAKER(take_nothing)
{
	return NULL;
}

TAKER(take_flag)
{
	*(bool *)field = true;
	return NULL;
}

TAKER(take_text)
{
	*(const char **)field = value;
	return *value ? NULL : "a value that is not empty";
}

TAKER(take_enable)
{
	return add_steps(turbostat, STEP_ADD, value);
}

TAKER(take_hide)
{
	return add_steps(turbostat, STEP_REMOVE, value);
}

TAKER(take_show)
{
	if (!turbostat->has_shown)
		add_steps(turbostat, STEP_CLEAR, "all");
	turbostat->has_shown = true;
	return add_steps(turbostat, STEP_ADD, value);
}

TAKER(take_debug)
{
	turbostat->options.debug = turbostat->has_debugged;
	turbostat->has_debugged = true;
	add_steps(turbostat, STEP_ADD, "all");
	return NULL;
}

TAKER(take_list)
{
	turbostat->options.list = true;
	add_steps(turbostat, STEP_ADD, "all");
	return NULL;
}

TAKER(take_dump)
{
	turbostat->dump = turbostat->options.no_perf = true;
	return NULL;
}

TAKER(take_add)
{
	names_add(&turbostat->options.added, value);
	return turbostat->options.added.count > MAX_ADDED ? "at most 256 uses" : NULL;
}

TAKER(take_out)
{
	names_free(&turbostat->options.out_paths);
	names_add(&turbostat->options.out_paths, value);
	return *value ? NULL : "a file's name";
}

TAKER(take_cpus)
{
	struct options *options = &turbostat->options;
	enum turbostat_block *shortest = &turbostat->settings.shortest_row;

	if (strcasecmp(value, "package") == 0)
		*shortest = BLOCK_OF_PACKAGE;
	else if (strcasecmp(value, "core") == 0)
		*shortest = *shortest == BLOCK_OF_PACKAGE ? BLOCK_OF_PACKAGE : BLOCK_OF_CORE;
	else if (cpuset_parse_list(&options->cpus, value) < 0 || cpuset_next(&options->cpus, 0) < 0)
		return "core, package, or a list of CPUs such as 0-3,8";
	else
		options->cpu_list = value;
	return options->cpu_list && *shortest != BLOCK_OF_CPU ? "a list or a level, not both"
							      : NULL;
}

TAKER(take_interval)
{
	int64_t *period_ns = &turbostat->options.period_ns;

	return parse_duration(value, period_ns) && *period_ns >= NS_PER_MS
		       ? NULL
		       : "a number of seconds from 0.001 up";
}

/* As in C, and so in turbostat, a leading 0 makes it octal. */
TAKER(take_count)
{
	char *end;
	long long count = strtoll(value, &end, 0);

	*(uint64_t *)field = count;
	return count > 0 && !end[strspn(end, " \t\r\n")] ? NULL : "a whole number from 1 up";
}

TAKER(take_tjmax)
{
	uint64_t tjmax_c;

	if (!parse_u64(value, &tjmax_c) || tjmax_c > MAX_TJMAX_C)
		return "degrees Celsius, up to 255";
	turbostat->options.tjmax_c = (int)tjmax_c;
	return NULL;
}

#define AT(field) offsetof(struct turbostat, field)

// clang-format off
static const struct row {
	const char *name;
	int letter;
	const char *argument;
	const char *(*take)(struct turbostat *turbostat, void *field, const char *value);
	size_t field_offset;
	const char *help;
	int refusal;       /* the status after a bad value, if it is not 1 */
	bool is_pwrstats; /* it must be spelt out, so that turbostat's prefixes stay unique */
} rows[] = {
	{ "add", 0, "SPEC", take_add, 0, "one more column, from an MSR, a file or a perf event" },
	{ "cpu", 'c', "SET", take_cpus, 0, "only these CPUs; or each core's or package's first row",
	  TURBOSTAT_BAD_NUMBER },
	{ "debug", 'd', NULL, take_debug, 0, "every column; twice: each perf event too" },
	{ "Dump", 'D', NULL, take_dump, 0, "print the raw counts once" },
	{ "enable", 'e', "LIST", take_enable, 0, "these columns or categories too",
	  TURBOSTAT_BAD_COLUMN },
	{ "force", 0, NULL, take_nothing, 0, "has no effect: no processor is refused" },
	{ "header_iterations", 'N', "N", take_count, AT(settings.header_period),
	  "with --Summary, repeat the header every N rows", TURBOSTAT_BAD_NUMBER },
	{ "help", 'h', NULL, take_flag, AT(options.help), "show this help" },
	{ "hide", 0, "LIST", take_hide, 0, "leave these columns out", TURBOSTAT_BAD_COLUMN },
	{ "interval", 'i', "SEC", take_interval, 0, "the time between tables; 5 by default",
	  TURBOSTAT_BAD_INTERVAL },
	{ "Joules", 'J', NULL, take_flag, AT(options.column_request.joules), "energy in place of power" },
	{ "list", 0, NULL, take_list, 0, "list this machine's columns" },
	{ "no-msr", 'M', NULL, take_flag, AT(options.no_msr), "read no MSR through /dev/cpu" },
	{ "no-perf", 'P', NULL, take_flag, AT(options.no_perf), "open no perf event" },
	{ "num_iterations", 'n', "N", take_count, AT(options.count), "stop after N tables",
	  TURBOSTAT_BAD_NUMBER },
	{ "out", 'o', "FILE", take_out, 0, "write to FILE" },
	{ "quiet", 'q', NULL, take_flag, AT(options.quiet), "no description of the machine" },
	{ "show", 0, "LIST", take_show, 0, "only these columns", TURBOSTAT_BAD_COLUMN },
	{ "Summary", 'S', NULL, take_flag, AT(summary_only), "only the summary row" },
	{ "TCC", 'T', "DEG", take_tjmax, 0, "the temperature that sensors count down from" },
	{ "version", 'v', NULL, take_flag, AT(options.version), "show the version" },

	{ "no-powercap", 0, NULL, take_flag, AT(options.no_powercap), "read nothing from powercap",
	  .is_pwrstats = true },
	{ "sysroot", 0, "DIR", take_text, AT(options.sysroot), "read sys, proc and dev under DIR",
	  .is_pwrstats = true },
	{ "turbostat", 0, NULL, take_nothing, .is_pwrstats = true },
};
// clang-format on

void turbostat_add_help(struct text *out)
{
	text_add(out, "Usage: turbostat [OPTION]... [COMMAND [ARG]...]\n"
		      "Prints a table at each interval, or one when COMMAND ends.\n\nOptions:\n");
	for (const struct row *row = rows; row < rows + ARRAY_SIZE(rows); row++) {
		char *term = alloc_format("--%s %s", row->name, row->argument ? row->argument : "");

		if (row->help && row->letter)
			text_add_format(out, "  -%c, %-21s %s\n", row->letter, term, row->help);
		else if (row->help)
			text_add_format(out, "      %-21s %s\n", term, row->help);
		free(term);
	}
	text_add(out, "\nThis is pwrstat, standing in for turbostat: see pwrstat-turbostat(7).\n");
}

static void describe_to_getopt(struct text *letters, struct option *longs)
{
	text_add(letters, "+:");
	for (const struct row *row = rows; row < rows + ARRAY_SIZE(rows); row++) {
		if (!row->is_pwrstats)
			*longs++ = (struct option){ row->name, row->argument != NULL, NULL,
						    FIRST_LONG + (int)(row - rows) };
		if (row->letter)
			text_add_format(letters, "%c%s", row->letter, row->argument ? ":" : "");
	}
}

static const struct row *row_for(int code)
{
	for (const struct row *row = rows; row < rows + ARRAY_SIZE(rows); row++)
		if (code == FIRST_LONG + row - rows || (code && code == row->letter))
			return row;
	return NULL;
}

/* If the next word is one of pwrstat's own options, consumes it as getopt would. */
static const struct row *take_own_option(char *const *argv)
{
	const char *word = argv[optind] ? parse_prefix(argv[optind], "--") : NULL;

	for (const struct row *row = rows; word && row < rows + ARRAY_SIZE(rows); row++) {
		const char *rest = row->is_pwrstats ? parse_prefix(word, row->name) : NULL;

		if (!rest || (*rest && (*rest != '=' || !row->argument)))
			continue;
		optind++;
		if (row->argument)
			optarg = (char *)(*rest ? rest + 1 : argv[optind] ? argv[optind++] : "");
		return row;
	}
	return NULL;
}

static int take(struct turbostat *turbostat, const struct row *row)
{
	const char *expected = row->take(turbostat, (char *)turbostat + row->field_offset, optarg);

	if (!expected)
		return STATUS_OK;
	say("--%s '%.64s': expected %s", row->name, optarg, expected);
	return row->refusal ? row->refusal : STATUS_FAILURE;
}

static int take_options(struct turbostat *turbostat, int argc, char *const *argv)
{
	struct option longs[ARRAY_SIZE(rows) + 1] = { 0 };
	struct text letters = { 0 };
	int status = STATUS_OK;

	describe_to_getopt(&letters, longs);
	while (status == STATUS_OK && !turbostat->options.help && !turbostat->options.version) {
		const char *typed = argv[optind];
		const struct row *row = take_own_option(argv);
		int code =
			row ? 0 : getopt_long_only(argc, argv, text_string(&letters), longs, NULL);

		if (code < 0)
			break;
		row = row ? row : row_for(code);
		if (row)
			status = take(turbostat, row);
		else if (code == ':')
			status = say_failure("'%.64s' needs a value; see --help", typed);
		else
			status = say_failure("'%.64s' is not an option, or the start of just one; "
					     "see --help",
					     typed);
	}
	text_free(&letters);
	return status;
}

int turbostat_parse(struct turbostat *turbostat, int argc, char *const *argv)
{
	struct options *options = &turbostat->options;

	*turbostat = (struct turbostat){ 0 };
	options_init(options, argv);
	options->format = &turbostat_format;
	options->format_settings = &turbostat->settings;
	options->period_ns = DEFAULT_PERIOD_NS;
	options->ends_abruptly = options->bare_statuses = true;
	int status = take_options(turbostat, argc, argv);

	if (turbostat->summary_only)
		turbostat->settings.shortest_row = BLOCK_OF_SUMMARY;
	if (optind < argc) {
		options->command = argv + optind;
		options->period_ns = 0;
		options->count = 0;
	}
	options->samples_on_enter = !options->command;
	return status;
}

void turbostat_free(struct turbostat *turbostat)
{
	for (size_t i = 0; i < turbostat->n_steps; i++)
		free(turbostat->steps[i].word);
	free(turbostat->steps);
	selection_free(&turbostat->named);
	selection_free(&turbostat->settings.columns);
	text_free(&turbostat->settings.preamble);
	options_free(&turbostat->options);
}
