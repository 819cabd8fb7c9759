/* Works out what bench runs: each command under each combination of the parameters. */
#include "base/parse.h"
#include "bench/options.h"
#include "text/markup.h"
#include "text/secrets.h"

#include <ctype.h>
#include <inttypes.h>
#include <strings.h>
#include <sys/param.h>

/* Decimals are counted exactly, so that 0.1 + 0.2 is 0.3, and keep the places that were typed. */
enum { MAX_DIGITS = 18 };

struct decimal {
	int64_t units;
	int places, n_digits;
};

static bool parse_decimal(struct decimal *number, const char *text)
{
	bool has_point = false;

	*number = (struct decimal){ 0 };
	text += strspn(text, " \t");
	int sign = *text == '-' ? -1 : 1;

	for (text += *text == '-' || *text == '+'; number->n_digits < MAX_DIGITS; text++) {
		if (*text == '.' && !has_point) {
			has_point = true;
			continue;
		}
		if (!isdigit((unsigned char)*text))
			break;
		number->units = number->units * 10 + (int64_t)sign * (*text - '0');
		number->places += has_point;
		number->n_digits++;
	}
	return number->n_digits && !text[strspn(text, " \t\r\n")];
}

static bool give_places(struct decimal *number, int places)
{
	for (; number->places < places; number->places++, number->units *= 10)
		if (++number->n_digits > MAX_DIGITS)
			return false;
	return true;
}

static void add_decimal(struct names *values, struct decimal number)
{
	struct phrase digits = phrase("%0*" PRId64, number.places + 1, imaxabs(number.units));
	int whole = (int)strlen(digits.text) - number.places;

	names_add(values, phrase("%s%.*s%s%s", number.units < 0 ? "-" : "", whole, digits.text,
				 number.places ? "." : "", digits.text + whole)
				  .text);
}

static struct names *add_parameter(struct sweep *sweep, const char *name, struct reason *why)
{
	const char *at = name;

	while (isalnum((unsigned char)*at) || (*at && strchr("_-.", *at)))
		at++;
	if (*at || at == name) {
		reason_fail(why, "'%.64s' is no name for a parameter; use letters, digits and _",
			    name);
		return NULL;
	}
	if (names_have(&sweep->names, name)) {
		reason_fail(why, "the parameter '%.64s' is given twice", name);
		return NULL;
	}
	names_add(&sweep->names, name);
	return APPEND(sweep->values, sweep->n_parameters);
}

int sweep_add_scan(struct sweep *sweep, const char *name, const char *min, const char *max,
		   const char *step, struct reason *why)
{
	struct names *values = add_parameter(sweep, name, why);
	struct decimal first, last, stride;

	if (!values)
		return -1;
	bool is_valid = parse_decimal(&first, min) && parse_decimal(&last, max) &&
			parse_decimal(&stride, step ? step : "1");
	struct decimal next = is_valid ? first : (struct decimal){ 0 }, shown = next;
	int places = is_valid ? MAX(first.places, stride.places) : 0;

	if (is_valid && !step && (first.places || last.places))
		return reason_fail(
			why, "-P %.64s: numbers with decimals need a step, such as -D 0.1", name);
	if (!is_valid || !give_places(&next, places) || !give_places(&stride, places) ||
	    !give_places(&last, places))
		return reason_fail(why,
				   "-P %.64s: expected numbers such as 1 or 0.25, but got '%.20s'"
				   " and '%.20s'%s%.20s",
				   name, min, max, step ? " with the step " : "", step ? step : "");
	for (; last.places > places; last.places--)
		last.units = (last.units - (last.units < 0 ? 9 : 0)) / 10;
	if (stride.units <= 0 || last.units < next.units)
		return reason_fail(why, "-P %.64s: %s", name,
				   stride.units <= 0 ? "the step must be above 0"
						     : "MAX must not be below MIN");
	while (next.units <= last.units && values->count <= MAX_VARIANTS) {
		add_decimal(values, shown);
		next.units += stride.units;
		shown = next;
	}
	return 0;
}

int sweep_add_list(struct sweep *sweep, const char *name, const char *list, struct reason *why)
{
	struct names *values = add_parameter(sweep, name, why);
	struct text value = { 0 };

	for (const char *at = list; values; at++) {
		if (*at && *at != ',') {
			at += *at == '\\' && (at[1] == ',' || at[1] == '\\');
			text_add_char(&value, *at);
			continue;
		}
		names_add(values, text_string(&value));
		text_clear(&value);
		if (!*at)
			break;
	}
	text_free(&value);
	return values ? 0 : -1;
}

void sweep_free(struct sweep *sweep)
{
	for (size_t i = 0; i < sweep->n_parameters; i++)
		names_free(&sweep->values[i]);
	free(sweep->values);
	names_free(&sweep->names);
}

size_t sweep_count(const struct sweep *sweep)
{
	size_t count = 1;

	for (size_t i = 0; i < sweep->n_parameters && count <= MAX_VARIANTS; i++)
		count *= sweep->values[i].count;
	return count;
}

const char *sweep_value(const struct sweep *sweep, size_t combination, size_t parameter)
{
	for (size_t i = 0; i < parameter; i++)
		combination /= sweep->values[i].count;
	return sweep->values[parameter].items[combination % sweep->values[parameter].count];
}

char *sweep_substitute(const struct sweep *sweep, size_t combination, const char *pattern)
{
	struct text out = { 0 };

	while (*pattern) {
		const char *end = NULL;

		for (size_t i = 0; *pattern == '{' && !end && i < sweep->n_parameters; i++) {
			end = parse_prefix(pattern + 1, sweep->names.items[i]);
			end = end && *end == '}' ? end : NULL;
			if (end)
				text_add(&out, sweep_value(sweep, combination, i));
		}
		if (!end)
			text_add_char(&out, *pattern);
		pattern = (end ? end : pattern) + 1;
	}
	text_add_char(&out, '\0');
	return out.bytes;
}

#define BLANKS " \t\r\n"

/* Returns where the word ends, or NULL if it ends inside quotes. */
static const char *take_word(struct text *word, const char *at)
{
	char quote = 0;

	for (; *at && (quote || !strchr(BLANKS, *at)); at++) {
		bool escapes = *at == '\\' && at[1] && quote != '\'' &&
			       (!quote || strchr("\"\\$`\n", at[1]));

		if (escapes && *++at == '\n')
			continue;
		if (!escapes && *at == quote)
			quote = 0;
		else if (!escapes && !quote && strchr("'\"", *at))
			quote = *at;
		else
			text_add_char(word, *at);
	}
	return quote ? NULL : at;
}

bool shell_words_split(struct names *words, const char *line)
{
	struct text word = { 0 };

	while (line && *line) {
		if (strchr(BLANKS, *line) || (line[0] == '\\' && line[1] == '\n')) {
			line++;
			continue;
		}
		text_clear(&word);
		line = take_word(&word, line);
		names_add(words, text_string(&word));
	}
	text_free(&word);
	return line;
}

struct variants_maker {
	struct variants *list;
	const struct bench_options *options;
	const struct names *commands;
	size_t count;       /* of the variants */
	struct names shell; /* the words that go before a line; none without a shell */
	struct reason *why;
};

static int read_sweep(struct sweep *sweep, const struct bench_options *options, struct reason *why)
{
	char *const *scans = options->scans.items, *const *lists = options->lists.items;

	if (options->step && !options->scans.count)
		return reason_fail(why, "-D is the step of -P NAME MIN MAX, which is not given");
	for (size_t i = 0; i < options->scans.count; i += 3)
		if (sweep_add_scan(sweep, scans[i], scans[i + 1], scans[i + 2], options->step, why))
			return -1;
	for (size_t i = 0; i < options->lists.count; i += 2)
		if (sweep_add_list(sweep, lists[i], lists[i + 1], why))
			return -1;
	return 0;
}

/* By its name, or by a place such as --token={NAME} in which a command or a hook has it. */
static bool is_secret(const struct bench_options *options, const char *name)
{
	char *setting = alloc_format("%s={%s}", name, name), *mention = strchr(setting, '{');
	bool is = false;

	for (int hook = -2; hook < N_HOOKS; hook++) {
		const struct names *lines = hook >= 0    ? &options->hooks[hook]
					    : hook == -1 ? &options->trial.shared.operands
							 : &(struct names){ &setting, 1 };

		for (size_t i = 0; i < lines->count; i++) {
			char *masked = secrets_mask_line(lines->items[i]);

			is |= strstr(lines->items[i], mention) && !strstr(masked, mention);
			free(masked);
		}
	}
	free(setting);
	return is;
}

static void mask_sweep(struct variants *list, const struct bench_options *options)
{
	for (size_t i = 0; i < list->sweep.n_parameters; i++) {
		const char *name = list->sweep.names.items[i];
		struct names *shown = add_parameter(&list->shown, name, NULL);
		bool hides = i >= options->scans.count / 3 && is_secret(options, name);

		for (size_t j = 0; j < list->sweep.values[i].count; j++)
			*APPEND(shown->items, shown->count) =
				secrets_mask_line(hides ? "***" : list->sweep.values[i].items[j]);
	}
}

static int read_shell(struct variants_maker *maker)
{
	const char *shell = maker->options->shell;

	if (maker->options->no_shell || (shell && strcasecmp(shell, "none") == 0))
		return 0;
	if (!shell || strcasecmp(shell, "default") == 0) {
		names_split(&maker->shell, "/bin/sh -c --", " ");
		return 0;
	}
	if (!shell_words_split(&maker->shell, shell) || !maker->shell.count)
		return reason_fail(maker->why, "--shell '%.64s': expected a program", shell);
	names_add(&maker->shell, "-c");
	return 0;
}

static int check_pairing(const struct variants_maker *maker, const char *option,
			 const struct names *values)
{
	size_t n_commands = maker->commands->count;

	if (values->count <= 1 || values->count == n_commands || values->count == maker->count)
		return 0;
	return reason_fail(
		maker->why,
		"%s is given %zu times, for %zu command%s; give it once for all, or once "
		"for each",
		option, values->count, n_commands, n_commands == 1 ? "" : "s");
}

/* Without parameters, hyperfine's names go to the first commands and leave the rest unnamed. */
static bool names_in_turn(const struct variants_maker *maker)
{
	return !maker->list->sweep.n_parameters &&
	       maker->options->command_names.count < maker->count;
}

/* There is one value for all, for each command or for each variant, and commands change fastest. */
static const char *paired(const struct names *values, size_t index)
{
	return values->count ? values->items[index % values->count] : "";
}

static int make_invocation(const struct variants_maker *maker, struct invocation *call,
			   const char *pattern, size_t combination)
{
	char *line = sweep_substitute(&maker->list->sweep, combination, pattern);
	bool is_whole = shell_words_split(&call->argv, line);

	if (call->argv.count && maker->shell.count) {
		names_free(&call->argv);
		for (size_t i = 0; i < maker->shell.count; i++)
			names_add(&call->argv, maker->shell.items[i]);
		names_add(&call->argv, line);
	}
	if (call->argv.count)
		*APPEND(call->argv.items, call->argv.count) = NULL;
	free(line);
	line = sweep_substitute(&maker->list->shown, combination, pattern);
	call->line = secrets_mask_line(line);
	free(line);
	if (strstr(pattern, "HYPERFINE_ITERATION"))
		return reason_fail(maker->why,
				   "HYPERFINE_ITERATION is not set: " HYPERFINE_MATCHED);
	if (!is_whole && !maker->shell.count)
		return reason_fail(maker->why, "a quote is left open in: %.200s", call->line);
	return 0;
}

/* Lists the parameters that `pattern` does not mention. */
static char *list_parameters(const struct sweep *sweep, size_t combination, const char *pattern)
{
	struct text out = { 0 };

	for (size_t i = 0; i < sweep->n_parameters; i++) {
		char *mention = alloc_format("{%s}", sweep->names.items[i]);

		if (!strstr(pattern, mention))
			text_add_item(&out, " ", "%s=%s", sweep->names.items[i],
				      sweep_value(sweep, combination, i));
		free(mention);
	}
	text_add_char(&out, '\0');
	return out.bytes;
}

static void name_variant(const struct variants_maker *maker, struct variant *variant, size_t index)
{
	const struct sweep *sweep = &maker->list->shown;
	const struct names *by_hyperfine = &maker->options->command_names;
	const char *given = paired(&maker->options->names, index);

	if (index < by_hyperfine->count || (by_hyperfine->count && !names_in_turn(maker)))
		given = paired(by_hyperfine, index);
	char *unshown = list_parameters(sweep, variant->combination,
					*given ? given : paired(maker->commands, index));

	if (*given)
		variant->given_name = sweep_substitute(sweep, variant->combination, given);
	variant->full_name =
		alloc_format(*unshown ? "%s (%s)" : "%s%s",
			     *given ? variant->given_name : variant->command.line, unshown);
	variant->name = !*given && sweep->n_parameters && maker->commands->count == 1
				? list_parameters(sweep, variant->combination, "")
				: alloc_string(variant->full_name);
	free(unshown);
}

static int add_variant(const struct variants_maker *maker, size_t index)
{
	struct variant *variant = APPEND(maker->list->items, maker->list->count);
	size_t combination = variant->combination = index / maker->commands->count;

	if (make_invocation(maker, &variant->command, paired(maker->commands, index), combination))
		return -1;
	if (!variant->command.argv.count)
		return reason_fail(maker->why, "command %zu is empty", index + 1);
	for (int hook = 0; hook < N_HOOKS; hook++)
		if (make_invocation(maker, &variant->hooks[hook],
				    paired(&maker->options->hooks[hook], index), combination))
			return -1;
	name_variant(maker, variant, index);
	return 0;
}

int variants_make(struct variants *list, const struct bench_options *options, struct reason *why)
{
	struct variants_maker maker = { list, options, &options->trial.shared.operands,
					.why = why };

	if (!maker.commands->count)
		return reason_fail(why,
				   "bench needs commands to run: pwrstat bench 'CMD A' 'CMD B'");
	if (read_sweep(&list->sweep, options, why))
		return -1;
	maker.count = maker.commands->count * sweep_count(&list->sweep);
	if (maker.count > MAX_VARIANTS)
		return reason_fail(why,
				   "bench takes at most %d commands, counting each value of the "
				   "parameters",
				   MAX_VARIANTS);
	int result = 0;

	mask_sweep(list, options);
	for (int hook = 0; hook < N_HOOKS && !result; hook++)
		result = check_pairing(&maker, hook_options[hook], &options->hooks[hook]);
	if (result ||
	    (!names_in_turn(&maker) &&
	     check_pairing(&maker, "--command-name", &options->command_names)) ||
	    check_pairing(&maker, "--name", &options->names) || read_shell(&maker))
		result = -1;
	for (size_t i = 0; i < maker.count && !result; i++)
		result = add_variant(&maker, i);
	names_free(&maker.shell);
	return result;
}

static void free_invocation(struct invocation *call)
{
	free(call->line);
	names_free(&call->argv);
}

void variants_free(struct variants *list)
{
	for (size_t i = 0; i < list->count; i++) {
		struct variant *variant = &list->items[i];

		free_invocation(&variant->command);
		for (int hook = 0; hook < N_HOOKS; hook++)
			free_invocation(&variant->hooks[hook]);
		free(variant->given_name);
		free(variant->full_name);
		free(variant->name);
	}
	free(list->items);
	sweep_free(&list->sweep);
	sweep_free(&list->shown);
}
