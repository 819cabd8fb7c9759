#include "app/options.h"

#include "base/parse.h"

#include <getopt.h>
#include <limits.h>
#include <strings.h>

/* getopt_long() returns this plus its row for a long option, and 1 for an operand. */
enum { FIRST_LONG = 256, OPERAND = 1 };

void options_init(struct options *options, char *const *argv)
{
	*options = (struct options){ .argv = argv,
				     .by = N_SCOPES,
				     .runs = UINT64_MAX,
				     .warmup = UINT64_MAX,
				     .seed = UINT64_MAX };
}

void options_free(struct options *options)
{
	struct names *lists[] = { &options->operands,
				  &options->column_request.show,
				  &options->column_request.hide,
				  &options->column_request.enable,
				  &options->column_request.require,
				  &options->added,
				  &options->out_paths,
				  &options->ignored_rules,
				  &options->prepare,
				  &options->names };

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		names_free(lists[i]);
	for (size_t i = 0; i < options->n_labels; i++) {
		free(options->labels[i].key);
		free(options->labels[i].value);
	}
	free(options->labels);
}

static struct option *describe_to_getopt(struct text *letters)
{
	struct option *longs = ALLOC(struct option, n_option_rows + 1);

	text_add(letters, "-:");
	for (size_t i = 0; i < n_option_rows; i++) {
		const struct option_row *row = &option_rows[i];
		int has_arg = !row->argument            ? no_argument
			      : row->argument[0] == '[' ? optional_argument
							: required_argument;

		longs[i] = (struct option){ row->name, has_arg, NULL, FIRST_LONG + (int)i };
		if (row->letter)
			text_add_format(letters, "%c%s", row->letter, has_arg ? ":" : "");
	}
	return longs;
}

static const struct option_row *row_for(int code)
{
	if (code >= FIRST_LONG)
		return &option_rows[code - FIRST_LONG];
	for (size_t i = 0; code && i < n_option_rows; i++)
		if (option_rows[i].letter == code)
			return &option_rows[i];
	return NULL;
}

static int refuse_option(const char *typed, int code, struct reason *why)
{
	const struct option_row *row = row_for(optopt);
	const char *nearest = "";
	int least = INT_MAX;

	if (row && code == ':')
		return reason_fail(why, "'%s' needs a value: --%s %s", typed, row->name,
				   row->argument);
	if (row)
		return reason_fail(why, "--%s takes no value, but got '%.64s'", row->name, typed);
	if (optopt)
		return reason_fail(why, "there is no option '-%c'; see --help", optopt);
	char *name = alloc_format("%.*s", (int)strcspn(typed + 2, "="), typed + 2);

	for (size_t i = 0; i < n_option_rows; i++) {
		int distance = parse_prefix(option_rows[i].name, name)
				       ? 0
				       : parse_distance(name, option_rows[i].name);

		if (distance < least) {
			least = distance;
			nearest = option_rows[i].name;
		}
	}
	free(name);
	return reason_fail(why, "there is no option '%.64s'; the nearest is '--%s'", typed,
			   nearest);
}

static int take_operand(struct options *options, const char *word, struct reason *why)
{
	if (subcommand_rows[options->subcommand].takes_operands) {
		names_add(&options->operands, word);
		return 0;
	}
	for (enum subcommand which = RUN + 1; options->subcommand == RUN && which < N_SUBCOMMANDS;
	     which++) {
		if (subcommand_rows[which].name &&
		    strcasecmp(word, subcommand_rows[which].name) == 0) {
			options->subcommand = which;
			return 0;
		}
	}
	if (options->marks && !options->marks_path)
		return reason_fail(
			why,
			"'%.64s' is not expected here; a FIFO goes in --marks=FIFO, and a "
			"command after --",
			word);
	if (!subcommand_rows[options->subcommand].takes_command)
		return reason_fail(why, "'%.64s' is not expected here", word);
	return reason_fail(
		why,
		"'%.64s' is no option or subcommand; to measure it as a command, put -- before it",
		word);
}

static int take_option(struct options *options, const struct option_row *row, struct reason *why)
{
	const char *expected = row->take(options, (char *)options + row->field_offset, optarg);

	return expected ? reason_fail(why, "--%s '%.64s': expected %s", row->name, optarg, expected)
			: 0;
}

static int take_rest(struct options *options, char *const *rest, bool after_dashes,
		     struct reason *why)
{
	if (after_dashes && subcommand_rows[options->subcommand].takes_command) {
		options->command = rest;
		return *rest ? 0 : reason_fail(why, "'--' must be followed by a command");
	}
	for (; *rest; rest++)
		if (take_operand(options, *rest, why) < 0)
			return -1;
	return 0;
}

static int check_fit(const struct options *options, const bool *was_used, struct reason *why)
{
	const char *name = subcommand_rows[options->subcommand].name;

	for (size_t i = 0; i < n_option_rows; i++)
		if (was_used[i] && !(option_rows[i].subcommands >> options->subcommand & 1))
			return reason_fail(why,
					   "'--%s' does not go with %s; see pwrstat %s%s--help",
					   option_rows[i].name, *name ? name : "a plain run", name,
					   *name ? " " : "");
	if (options->append && !options->out_paths.count)
		return reason_fail(why, "'--append' needs a log to continue: -o FILE");
	return 0;
}

int options_parse(struct options *options, int argc, char *const *argv, struct reason *why)
{
	struct text letters = { 0 };
	struct option *longs = describe_to_getopt(&letters);
	bool *was_used = ALLOC(bool, n_option_rows);
	int result = 0, next = 1;

	options_init(options, argv);
	optind = 0;
	for (int code;
	     !result && (code = getopt_long(argc, argv, text_string(&letters), longs, NULL)) >= 0;
	     next = optind) {
		const struct option_row *row = row_for(code);

		if (row)
			was_used[row - option_rows] = true;
		result = row               ? take_option(options, row, why)
			 : code == OPERAND ? take_operand(options, optarg, why)
					   : refuse_option(argv[next], code, why);
	}
	if (!result)
		result = take_rest(options, argv + optind, optind > next, why);
	if (!result)
		result = check_fit(options, was_used, why);
	text_free(&letters);
	free(longs);
	free(was_used);
	return result;
}
