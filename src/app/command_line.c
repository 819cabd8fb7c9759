/*
 * Reads the command line as getopt_long() would. That function cannot prefer the oldest option
 * that an abbreviation fits, take several values, or look ahead for the subcommand.
 */
#include "app/say.h"
#include "app/subcommand.h"
#include "base/parse.h"

#include <strings.h>

struct scan {
	const struct subcommand *subcommand, *const *all;
	char *const *next;
	const char *letters; /* what is left of a word such as "-qS" */
};

struct typed_option {
	const char *word;
	char letter;      /* 0 for a long option */
	char name[64];    /* of a long option, as far as it was typed */
	const char *tail; /* a value in the same word, or NULL */
	const struct option_row *row, *rival;
	const struct subcommand *owner; /* of the row */
};

static bool is_older(const struct option_row *row, const struct option_row *other)
{
	return row->release && (!other->release || row->release < other->release);
}

/* Sets the row. If another fits just as well, that is the rival. */
static bool match(struct typed_option *typed, const struct subcommand *subcommand)
{
	typed->row = typed->rival = NULL;
	typed->owner = subcommand;
	FOR_EACH_OPTION(row, subcommand) {
		if (typed->letter ? row->letter == typed->letter
				  : !strcmp(row->name, typed->name)) {
			typed->row = row;
			typed->rival = NULL;
			return true;
		}
		if (typed->letter || row->is_exact || !parse_prefix(row->name, typed->name))
			continue;
		if (!typed->row || is_older(row, typed->row)) {
			typed->row = row;
			typed->rival = NULL;
		} else if (!is_older(typed->row, row)) {
			typed->rival = row;
		}
	}
	return typed->row;
}

/* Another subcommand's option is looked up too, for its values and for the message. */
static void match_anywhere(struct typed_option *typed, const struct scan *scan)
{
	if (match(typed, scan->subcommand))
		return;
	for (const struct subcommand *const *other = scan->all; *other; other++)
		if (match(typed, *other) && !typed->rival)
			return;
	typed->row = typed->rival = NULL;
}

static struct typed_option split_long(const char *word)
{
	struct typed_option typed = { word };
	const char *name = word + 1 + (word[1] == '-');
	size_t length = strcspn(name, "=");

	memcpy(typed.name, name, strnlen(name, length < 63 ? length : 63));
	typed.tail = name[length] ? name + length + 1 : NULL;
	return typed;
}

static bool is_long(const struct scan *scan, const char *word)
{
	struct typed_option as_long = split_long(word), as_letter = { .letter = word[1] };

	if (word[1] == '-' || !scan->subcommand->stands_in_for)
		return word[1] == '-';
	return !match(&as_letter, scan->subcommand) ||
	       (word[2] && match(&as_long, scan->subcommand));
}

static bool is_at_option(const struct scan *scan)
{
	const char *word = *scan->next;

	return *scan->letters || (word && word[0] == '-' && word[1] && strcmp(word, "--") != 0);
}

static struct typed_option next_option(struct scan *scan)
{
	struct typed_option typed;

	if (!*scan->letters && is_long(scan, *scan->next)) {
		typed = split_long(*scan->next++);
		match_anywhere(&typed, scan);
		return typed;
	}
	if (!*scan->letters)
		scan->letters = *scan->next++ + 1;
	typed = (struct typed_option){ scan->next[-1], *scan->letters++ };
	match_anywhere(&typed, scan);
	if (typed.row && typed.row->argument && *scan->letters) {
		typed.tail = scan->letters;
		scan->letters = "";
	}
	return typed;
}

static int count_required_values(const struct option_row *row)
{
	int count = row && row->argument && row->argument[0] != '[';

	for (const char *at = count ? row->argument : ""; *at; at++)
		count += *at == ' ';
	return count;
}

static const char *next_value(struct scan *scan, struct typed_option *typed)
{
	const char *tail = typed->tail;

	typed->tail = NULL;
	return tail || !*scan->next ? tail : *scan->next++;
}

static const struct subcommand *named_by(const struct subcommand *const *all, const char *word)
{
	for (all++; *all && word; all++)
		if (strcasecmp(word, (*all)->name) == 0)
			return *all;
	return NULL;
}

/* Where a subcommand's name stands in the command line, if the options before it are its own. */
static char *const *find_name(const struct subcommand *subcommand,
			      const struct subcommand *const *all, char *const *argv)
{
	struct scan scan = { subcommand, all, argv + 1, "" };

	while (is_at_option(&scan) && (*scan.letters || !named_by(all, *scan.next))) {
		struct typed_option typed = next_option(&scan);

		for (int left = count_required_values(typed.row); left > 0; left--)
			next_value(&scan, &typed);
	}
	return named_by(all, *scan.next) == subcommand ? scan.next : NULL;
}

const struct subcommand *subcommand_find(const struct subcommand *const *all, char *const *argv)
{
	for (const struct subcommand *const *each = all + 1; *each; each++)
		if ((*each)->stands_in_for && !strcmp(basename(argv[0]), (*each)->stands_in_for))
			return *each;
	for (const struct subcommand *const *each = all + 1; *each; each++)
		if (find_name(*each, all, argv))
			return *each;
	return all[0];
}

static const char *nearest_option(const struct subcommand *subcommand, const char *name)
{
	struct nearest nearest = { name };

	FOR_EACH_OPTION(row, subcommand)
		nearest_offer(&nearest, row->name);
	return nearest_if_near(&nearest);
}

static int refuse_option(const struct scan *scan, const struct typed_option *typed,
			 struct reason *why)
{
	const char *name = scan->subcommand->name;
	const char *nearest = typed->letter ? NULL : nearest_option(scan->subcommand, typed->name);

	if (scan->subcommand->stands_in_for)
		return reason_fail(why,
				   "'%.64s' is not an option, or the start of just one; see --help",
				   typed->word);
	if (typed->rival)
		return reason_fail(why, "'%.64s' may be '--%s' or '--%s'; type more of it",
				   typed->word, typed->row->name, typed->rival->name);
	if (typed->row && !typed->owner->stands_in_for)
		return reason_fail(why, "'--%s' does not go with %s; see pwrstat %s%s--help",
				   typed->row->name, *name ? name : "a plain run", name,
				   *name ? " " : "");
	if (typed->letter)
		return reason_fail(why, "there is no option '-%c'; see --help", typed->letter);
	if (typed->row)
		return reason_fail(why, "'%.64s' is an option of %s's, which go after pwrstat %s",
				   typed->word, typed->owner->stands_in_for, typed->owner->name);
	if (nearest)
		return reason_fail(why, "there is no option '%.64s'; the nearest is '--%s'",
				   typed->word, nearest);
	return reason_fail(why, "there is no option '%.64s'; see --help", typed->word);
}

/* Returns 0, -1, or the row's own status for a bad value. */
static int take_option(struct scan *scan, struct options *options, struct reason *why)
{
	struct typed_option typed = next_option(scan);
	const struct option_row *row = typed.row;
	int left = count_required_values(row);

	if (!row || typed.rival || typed.owner != scan->subcommand)
		return refuse_option(scan, &typed, why);
	if (typed.tail && !row->argument)
		return reason_fail(why, "--%s takes no value, but got '%.64s'", row->name,
				   typed.word);
	do {
		const char *value = left ? next_value(scan, &typed) : typed.tail;

		if (left && !value)
			return reason_fail(why, "'%.64s' needs %s: --%s %s", typed.word,
					   strchr(row->argument, ' ') ? "more values" : "a value",
					   row->name, row->argument);
		const char *wanted = row->take(options, (char *)options + row->field_offset, value);

		if (wanted) {
			reason_fail(why, "--%s '%.64s': expected %s", row->name, value, wanted);
			return row->refusal ? row->refusal : -1;
		}
	} while (--left > 0);
	return 0;
}

static int take_operand(struct scan *scan, struct options *options, struct reason *why)
{
	const char *word = *scan->next++;

	if (scan->subcommand->takes_operands) {
		names_add(&options->operands, word);
		return 0;
	}
	if (options->marks && !options->marks_path)
		return reason_fail(why,
				   "'%.64s' is not expected here; a FIFO goes in --marks=FIFO, and "
				   "a command after --",
				   word);
	if (!scan->subcommand->takes_command)
		return reason_fail(why, "'%.64s' is not expected here", word);
	return reason_fail(
		why,
		"'%.64s' is no option or subcommand; to measure it as a command, put -- before it",
		word);
}

static int take_rest(struct scan *scan, struct options *options, struct reason *why)
{
	if (scan->subcommand->takes_command) {
		options->command = *scan->next ? scan->next : NULL;
		return options->command || scan->subcommand->stands_in_for
			       ? 0
			       : reason_fail(why, "'--' must be followed by a command");
	}
	while (*scan->next)
		if (take_operand(scan, options, why) < 0)
			return -1;
	return 0;
}

static int take_words(struct scan *scan, struct options *options, struct reason *why)
{
	char *const *name = find_name(scan->subcommand, scan->all, options->argv);
	bool stands_in = scan->subcommand->stands_in_for;
	int result = 0;

	while (!result && (*scan->next || *scan->letters) &&
	       !(stands_in && (options->help || options->version))) {
		if (scan->next == name && !*scan->letters) {
			scan->next++;
		} else if (is_at_option(scan)) {
			result = take_option(scan, options, why);
		} else if (stands_in || strcmp(*scan->next, "--") == 0) {
			scan->next += strcmp(*scan->next, "--") == 0;
			return take_rest(scan, options, why);
		} else {
			result = take_operand(scan, options, why);
		}
	}
	return result;
}

int options_parse(struct options *options, const struct subcommand *subcommand,
		  const struct subcommand *const *all, struct reason *why)
{
	int result =
		take_words(&(struct scan){ subcommand, all, options->argv + 1, "" }, options, why);

	if (!result && options->append && !options->out_paths.count)
		result = reason_fail(why, "'--append' needs a log to continue: -o FILE");
	return result >= 0 ? result : subcommand->stands_in_for ? STATUS_FAILURE : STATUS_USAGE;
}
