/* Reads the command line with getopt_long(), from the subcommands' tables of options. */
#include "app/say.h"
#include "app/subcommand.h"
#include "base/parse.h"

#include <getopt.h>
#include <stdio.h>
#include <strings.h>

enum { MAX_OPTIONS = 128, OPERAND = 1, FIRST_LONG = 256 };

/* getopt_long() keeps its place in globals, so there is one scan at a time. */
struct scan {
	const struct subcommand *subcommand;
	char *const *argv;
	int argc;
	char letters[3 * MAX_OPTIONS];
	const struct option_row *rows[MAX_OPTIONS];
	int n_rows;

	/* Of the last option. */
	const char *word;
	const struct option_row *row; /* NULL if the word fits none, or several */
};

static void scan_begin(struct scan *scan, const struct subcommand *subcommand, char *const *argv)
{
	*scan = (struct scan){ subcommand, argv };
	char *end = stpcpy(scan->letters, subcommand->stands_in_for ? "+:" : "-:");

	while (argv[scan->argc])
		scan->argc++;
	FOR_EACH_OPTION(row, subcommand) {
		scan->rows[scan->n_rows++] = row;
		if (row->letter)
			end = stpcpy(end, (char[]){ row->letter, row->argument ? ':' : 0, 0 });
	}
	optind = 0;
}

/* Whether a word such as "--sho=a" holds the start of the row's name, or all of it. */
static bool abbreviates(const char *word, const struct option_row *row, bool wholly)
{
	const char *name = word + strspn(word, "-");
	size_t length = strcspn(name, "=");

	return length && strncmp(row->name, name, length) == 0 &&
	       !((wholly || row->is_exact) && row->name[length]);
}

/* Returns what getopt_long() does. */
static int scan_next(struct scan *scan)
{
	struct option longs[MAX_OPTIONS + 1] = { 0 }, *end = longs;

	scan->word = scan->argv[optind ? optind : 1];
	scan->row = NULL;
	for (int i = 0; scan->word && i < scan->n_rows; i++) {
		const char *argument = scan->rows[i]->argument;

		if (abbreviates(scan->word, scan->rows[i], false))
			*end++ = (struct option){ scan->rows[i]->name,
						  !argument          ? no_argument
						  : *argument == '[' ? optional_argument
								     : required_argument,
						  NULL, FIRST_LONG + i };
	}
	int result = (scan->subcommand->stands_in_for ? getopt_long_only : getopt_long)(
		scan->argc, scan->argv, scan->letters, longs, NULL);
	int code = result == '?' || result == ':' ? optopt : result;

	for (int i = scan->n_rows - 1; i >= 0 && code > 0; i--)
		if (code == FIRST_LONG + i || code == scan->rows[i]->letter)
			scan->row = scan->rows[i];
	return result;
}

static size_t count_further_values(const struct option_row *row)
{
	return row && row->argument ? COUNT_IF(row->argument, strlen(row->argument), *it == ' ')
				    : 0;
}

/* The name comes before any other operand, and only the subcommand's own options before it. */
static bool is_named(const struct subcommand *subcommand, char *const *argv)
{
	struct scan scan;

	scan_begin(&scan, subcommand, argv);
	for (int result = 0; result != -1 && result != OPERAND;) {
		result = scan_next(&scan);
		if (scan.word && strcasecmp(scan.word, subcommand->name) == 0)
			return true;
		for (size_t left = count_further_values(scan.row); left && argv[optind]; left--)
			optind++;
	}
	return false;
}

static bool asks_for_help(char *const *argv)
{
	return argv[1] && strcasecmp(argv[1], "help") == 0;
}

const struct subcommand *subcommand_find(const struct subcommand *const *all, char *const *argv)
{
	for (const struct subcommand *const *each = all + 1; *each; each++)
		if ((*each)->stands_in_for && !strcmp(basename(argv[0]), (*each)->stands_in_for))
			return *each;
	for (const struct subcommand *const *each = all + 1; *each; each++)
		if (is_named(*each, argv + asks_for_help(argv)))
			return *each;
	return all[0];
}

static int refuse_option(const struct scan *scan, const struct subcommand *const *all,
			 struct reason *why)
{
	const char *name = scan->subcommand->name, *word = scan->word;
	struct text meant FREED_BY(text_free) = { 0 };
	char typed[64] = "";
	struct nearest nearest = { typed };

	if (scan->row)
		return reason_fail(why, "--%s takes no value, but got '%.64s'", scan->row->name,
				   word);
	if (scan->subcommand->stands_in_for)
		return reason_fail(why,
				   "'%.64s' is not an option, or the start of just one; see --help",
				   word);
	sscanf(word, "--%63[^=]", typed);
	FOR_EACH_OPTION(row, scan->subcommand) {
		nearest_offer(&nearest, row->name);
		if (!optopt && abbreviates(word, row, false))
			text_add_item(&meant, " or ", "'--%s'", row->name);
	}
	if (strstr(text_string(&meant), "' or '"))
		return reason_fail(why, "'%.64s' may be %s; type more of it", word, meant.bytes);
	for (; *all; all++) {
		FOR_EACH_OPTION(row, *all) {
			if (word[1] == '-' ? !abbreviates(word, row, true) : row->letter != optopt)
				continue;
			if (!(*all)->stands_in_for)
				return reason_fail(
					why, "'--%s' does not go with %s; see pwrstat %s%s--help",
					row->name, *name ? name : "a plain run", name,
					*name ? " " : "");
			if (!optopt)
				return reason_fail(
					why,
					"'%.64s' is an option of %s's, which go after pwrstat %s",
					word, (*all)->stands_in_for, (*all)->name);
		}
	}
	if (optopt)
		return reason_fail(why, "there is no option '-%c'; see --help", optopt);
	if (nearest_if_near(&nearest))
		return reason_fail(why, "there is no option '%.64s'; the nearest is '--%s'", word,
				   nearest_if_near(&nearest));
	return reason_fail(why, "there is no option '%.64s'; see --help", word);
}

/* Returns 0, -1, or the row's own status for a bad value. */
static int take_option(const struct scan *scan, bool lacks_value, struct options *options,
		       struct reason *why)
{
	const struct option_row *row = scan->row;
	const char *value = row->implies ? row->implies : optarg;

	for (size_t left = count_further_values(row); !lacks_value; left--) {
		const char *wanted = row->take(options, (char *)options + row->field_offset, value);

		if (wanted)
			reason_fail(why, "--%s '%.64s': expected %s", row->name, value, wanted);
		if (wanted || !left)
			return !wanted ? 0 : row->refusal ? row->refusal : -1;
		lacks_value = !(value = scan->argv[optind++]);
	}
	return reason_fail(why, "'%.64s' needs %s: --%s %s", scan->word,
			   count_further_values(row) ? "more values" : "a value", row->name,
			   row->argument);
}

static int take_operand(const struct subcommand *subcommand, const char *word,
			struct options *options, struct reason *why)
{
	if (subcommand->takes_operands) {
		names_add(&options->operands, word);
		return 0;
	}
	if (options->marks && !options->marks_path)
		return reason_fail(why,
				   "'%.64s' is not expected here; a FIFO goes in --marks=FIFO, and "
				   "a command after --",
				   word);
	if (!subcommand->takes_command)
		return reason_fail(why, "'%.64s' is not expected here", word);
	return reason_fail(
		why,
		"'%.64s' is no option or subcommand; to measure it as a command, put -- before it",
		word);
}

int options_parse(struct options *options, const struct subcommand *subcommand,
		  const struct subcommand *const *all, struct reason *why)
{
	bool has_passed_name = subcommand == all[0], imitates = subcommand->stands_in_for;
	struct scan scan;
	int result = 0, found = 0;

	options->help = !imitates && asks_for_help(options->argv);
	scan_begin(&scan, subcommand, options->argv + options->help);
	while (!result && !(imitates && (options->help || options->version)) &&
	       (found = scan_next(&scan)) != -1) {
		if (found == OPERAND)
			result = has_passed_name ? take_operand(subcommand, optarg, options, why)
						 : 0;
		else if (found == '?' || !scan.row)
			result = refuse_option(&scan, all, why);
		else
			result = take_option(&scan, found == ':', options, why);
		has_passed_name |= found == OPERAND;
	}
	if (found == -1 && subcommand->takes_command && scan.argv[optind])
		options->command = scan.argv + optind;
	else if (found == -1 && subcommand->takes_command && scan.word && !imitates)
		result = reason_fail(why, "'--' must be followed by a command");
	while (found == -1 && !result && !options->command && scan.argv[optind])
		result = take_operand(subcommand, scan.argv[optind++], options, why);
	if (!result && options->append && !options->out_paths.count)
		result = reason_fail(why, "'--append' needs a log to continue: -o FILE");
	return result >= 0 ? result : imitates ? STATUS_FAILURE : STATUS_USAGE;
}
