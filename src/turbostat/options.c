/* turbostat's options. Long ones take one dash or two, and may be cut to any unique prefix. */
#include "base/parse.h"
#include "turbostat/front_end.h"

#include <strings.h>

enum { MAX_STEPS = 1024, MAX_TJMAX_C = 255 };

static const char *add_steps(struct turbostat *turbostat, char sign, const char *list)
{
	struct names words FREED_BY(names_free) = { 0 };

	names_split(&words, list, ", \t\r\n");
	for (size_t i = 0; i < words.count; i++)
		names_add_format(&turbostat->steps, "%c%s", sign, words.items[i]);
	return !words.count || turbostat->steps.count > MAX_STEPS ? "from 1 to 1024 names" : NULL;
}

static OPTION_TAKER(take_enable)
{
	return add_steps(options, '+', value);
}

static OPTION_TAKER(take_hide)
{
	return add_steps(options, '-', value);
}

static OPTION_TAKER(take_show)
{
	struct turbostat *turbostat = options;

	if (!turbostat->has_shown)
		add_steps(turbostat, '-', "all");
	turbostat->has_shown = true;
	return add_steps(turbostat, '+', value);
}

static OPTION_TAKER(take_debug)
{
	struct turbostat *turbostat = options;

	turbostat->options.debug = turbostat->has_debugged;
	turbostat->has_debugged = true;
	return add_steps(turbostat, '+', "all");
}

static OPTION_TAKER(take_listing)
{
	*(bool *)field = true;
	return add_steps(options, '+', "all");
}

static OPTION_TAKER(take_out)
{
	names_free(field);
	names_add(field, value);
	return *value ? NULL : "a file's name";
}

static OPTION_TAKER(take_cpus)
{
	struct cpuset cpus;
	enum turbostat_block *shortest = &((struct turbostat *)options)->shortest_row;
	const char **list = field;

	if (strcasecmp(value, "package") == 0)
		*shortest = BLOCK_OF_PACKAGE;
	else if (strcasecmp(value, "core") == 0)
		*shortest = *shortest == BLOCK_OF_PACKAGE ? BLOCK_OF_PACKAGE : BLOCK_OF_CORE;
	else if (cpuset_parse_list(&cpus, value) < 0 || cpuset_next(&cpus, 0) < 0)
		return "core, package, or a list of CPUs such as 0-3,8";
	else
		*list = value;
	return *list && *shortest != BLOCK_OF_CPU ? "a list or a level, not both" : NULL;
}

static OPTION_TAKER(take_period)
{
	int64_t *period_ns = field;

	return parse_duration(value, period_ns) && *period_ns >= NS_PER_MS
		       ? NULL
		       : "a number of seconds from 0.001 up";
}

/* As in C, and so in turbostat, a leading 0 makes it octal. */
static OPTION_TAKER(take_count)
{
	char *end;
	long long count = strtoll(value, &end, 0);

	*(uint64_t *)field = count;
	return count > 0 && !end[strspn(end, " \t\r\n")] ? NULL : "a whole number from 1 up";
}

static OPTION_TAKER(take_tjmax)
{
	uint64_t tjmax_c;

	if (!parse_u64(value, &tjmax_c) || tjmax_c > MAX_TJMAX_C)
		return "degrees Celsius, up to 255";
	*(int *)field = (int)tjmax_c;
	return NULL;
}

#define AT(field) offsetof(struct turbostat, field)

// clang-format off
const struct option_row turbostat_option_rows[] = {
	{ "add", 0, "SPEC", take_another, AT(options.added),
	  "one more column, from an MSR, a file or a perf event" },
	{ "cpu", 'c', "SET", take_cpus, AT(options.cpu_list),
	  "only these CPUs; or each core's or package's first row", .refusal = TURBOSTAT_BAD_NUMBER },
	{ "debug", 'd', NULL, take_debug, 0, "every column; twice: each perf event too" },
	{ "Dump", 'D', NULL, take_flag, AT(dump), "print the raw counts once" },
	{ "enable", 'e', "LIST", take_enable, 0, "these columns or categories too",
	  .refusal = TURBOSTAT_BAD_COLUMN },
	{ "force", 0, NULL, take_flag, AT(ignored), "has no effect: no processor is refused" },
	{ "header_iterations", 'N', "N", take_count, AT(header_period),
	  "with --Summary, repeat the header every N rows", .refusal = TURBOSTAT_BAD_NUMBER },
	{ "help", 'h', NULL, take_flag, AT(options.help), "show this help" },
	{ "hide", 0, "LIST", take_hide, 0, "leave these columns out", .refusal = TURBOSTAT_BAD_COLUMN },
	{ "interval", 'i', "SEC", take_period, AT(options.period_ns),
	  "the time between tables; 5 by default",
	  .refusal = TURBOSTAT_BAD_INTERVAL },
	{ "Joules", 'J', NULL, take_flag, AT(options.column_request.joules), "energy in place of power" },
	{ "list", 0, NULL, take_listing, AT(options.list), "list this machine's columns" },
	{ "no-msr", 'M', NULL, take_flag, AT(options.no_msr), "read no MSR through /dev/cpu" },
	{ "no-perf", 'P', NULL, take_flag, AT(options.no_perf), "open no perf event" },
	{ "num_iterations", 'n', "N", take_count, AT(options.count), "stop after N tables",
	  .refusal = TURBOSTAT_BAD_NUMBER },
	{ "out", 'o', "FILE", take_out, AT(options.out_paths), "write to FILE" },
	{ "quiet", 'q', NULL, take_flag, AT(options.quiet), "no description of the machine" },
	{ "show", 0, "LIST", take_show, 0, "only these columns", .refusal = TURBOSTAT_BAD_COLUMN },
	{ "Summary", 'S', NULL, take_flag, AT(summary_only), "only the summary row" },
	{ "TCC", 'T', "DEG", take_tjmax, AT(options.tjmax_c),
	  "the temperature that sensors count down from" },
	{ "version", 'v', NULL, take_flag, AT(options.version), "show the version" },

	/* These are pwrstat's own, and leave turbostat's abbreviations as they are. */
	{ "no-powercap", 0, NULL, take_flag, AT(options.no_powercap), "read nothing from powercap",
	  .is_exact = true },
	{ "sysroot", 0, "DIR", take_text, AT(options.sysroot), "read sys, proc and dev under DIR",
	  .is_exact = true },
	{ "help-all", 0, NULL, take_flag, AT(options.help), .is_exact = true },
	{ "turbostat", 0, NULL, take_flag, AT(ignored), .is_exact = true },
	{ 0 }
};
// clang-format on

void turbostat_add_help(struct text *out)
{
	text_add(out,
		 "Usage: turbostat [OPTION]... [COMMAND [ARG]...]\n"
		 "Prints a table at each interval, or one when COMMAND ends.\n\nExamples:\n"
		 "  pwrstat --turbostat -q -i 1                  every CPU, each second\n"
		 "  pwrstat --turbostat -q -S -s PkgWatt,Busy%   two columns, for the machine\n"
		 "  pwrstat --turbostat -q -J make               the joules of a command\n"
		 "\nOptions:\n");
	for (const struct option_row *row = turbostat_option_rows; row->help; row++)
		text_add_format(
			out, "  %-3s %-21s %s\n",
			row->letter ? phrase("-%c,", row->letter).text : "",
			phrase("--%s %s", row->name, row->argument ? row->argument : "").text,
			row->help);
	text_add(out, "\nThis is pwrstat, standing in for turbostat: see pwrstat-turbostat(7).\n");
}
