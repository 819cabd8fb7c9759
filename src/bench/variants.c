/* Works out what bench runs: each command under each combination of the parameters. */
#include "base/parse.h"
#include "bench/benchmark.h"
#include "text/secrets.h"

#include <ctype.h>
#include <inttypes.h>
#include <sys/param.h>

#define DIGITS "0123456789"
#define BLANKS " \t\r\n"
#define MOST_PLACES "000000000000000000"

struct builder {
	struct variants *list;
	const struct bench_options *options;
	const struct names *commands;
	struct reason *why;
	size_t count;       /* of the variants */
	struct names shell; /* the words that go before a line; none without a shell */
	struct parameter {
		struct names values;
		bool is_secret;
	} * parameters;
	size_t n_parameters;
};

static int count_places(const char *number)
{
	return strchr(number, '.') ? (int)strspn(strchr(number, '.') + 1, DIGITS) : 0;
}

/* Decimals are counted exactly, in units of their last place, so that 0.1 + 0.2 is 0.3. */
static bool parse_units(const char *typed, int places, int64_t *units)
{
	char *copy FREED = alloc_string(typed);
	char *fraction = parse_trim(copy), *whole = strsep(&fraction, ".");
	int own = count_places(typed);

	return strpbrk(typed, DIGITS) && places < (int)sizeof(MOST_PLACES) &&
	       !(fraction && fraction[own]) &&
	       parse_i64(phrase("%s%s%.*s", whole, fraction ? fraction : "", places - own,
				MOST_PLACES)
				 .text,
			 units) &&
	       fabs((double)*units) < 1e18;
}

/* The values keep the places that were typed. */
static int read_scan(struct names *values, char *const scan[3], const char *step,
		     struct reason *why)
{
	const char *name = scan[0], *min = scan[1], *max = scan[2], *by = step ? step : "1";
	int kept = MAX(count_places(min), count_places(by)), places = MAX(kept, count_places(max));
	int64_t next, last, stride;

	if (!parse_units(min, places, &next) || !parse_units(max, places, &last) ||
	    !parse_units(by, places, &stride))
		return reason_fail(why,
				   "-P %.64s: expected numbers such as 1 or 0.25, but got '%.20s'"
				   " and '%.20s'%s%.20s",
				   name, min, max, step ? " with the step " : "", step ? step : "");
	if (places && !step)
		return reason_fail(
			why, "-P %.64s: numbers with decimals need a step, such as -D 0.1", name);
	if (stride <= 0 || last < next)
		return reason_fail(why, "-P %.64s: %s", name,
				   stride <= 0 ? "the step must be above 0"
					       : "MAX must not be below MIN");
	for (; next <= last && values->count <= MAX_VARIANTS; next += stride) {
		struct phrase digits = phrase("%0*" PRId64, places + 1, imaxabs(next));
		int whole = (int)strlen(digits.text) - places,
		    shown = values->count ? kept : count_places(min);

		names_add_format(values, "%s%.*s%s%.*s", next < 0 ? "-" : "", whole, digits.text,
				 shown ? "." : "", shown, digits.text + whole);
	}
	return 0;
}

static void read_list(struct names *values, const char *at)
{
	do {
		struct text value FREED_BY(text_free) = { 0 };

		for (; *at && *at != ','; at++) {
			at += *at == '\\' && (at[1] == ',' || at[1] == '\\');
			text_add_char(&value, *at);
		}
		names_add(values, text_string(&value));
	} while (*at++);
}

static bool masks(char *const *lines, size_t count, const char *mention)
{
	for (EACH(line, lines, count)) {
		char *masked FREED = secrets_mask_line(*line);

		if (strstr(*line, mention) && !strstr(masked, mention))
			return true;
	}
	return false;
}

/* By its name, or by a place such as --token={NAME} in which a command or a hook has it. */
static bool is_secret(const struct builder *builder, const char *name)
{
	char *setting FREED = alloc_format("%s={%s}", name, name);
	const char *mention = strchr(setting, '{');

	return masks(&setting, 1, mention) ||
	       masks(builder->commands->items, builder->commands->count, mention) ||
	       FIND_ROW(builder->options->hooks, masks(it->items, it->count, mention));
}

/* The words are those of one -P, or of one -L. */
static int add_parameter(struct builder *builder, char *const *words, bool is_scan)
{
	struct parameter *parameter = APPEND(builder->parameters, builder->n_parameters);
	struct names *names = &builder->list->parameters, *values = &parameter->values;
	const char *name = words[0];

	if (!*name || FIND(name, strlen(name), !isalnum((unsigned char)*it) && !strchr("_-.", *it)))
		return reason_fail(builder->why,
				   "'%.64s' is no name for a parameter; use letters, digits and _",
				   name);
	if (names_have(names, name))
		return reason_fail(builder->why, "the parameter '%.64s' is given twice", name);
	parameter->is_secret = !is_scan && is_secret(builder, name);
	names_add(names, name);
	if (!is_scan)
		read_list(values, words[1]);
	else if (read_scan(values, words, builder->options->step, builder->why) < 0)
		return -1;
	builder->count = MIN(builder->count * values->count, MAX_VARIANTS + 1);
	return 0;
}

/* Returns a copy to free, with values in place of {NAME}. They are not searched in their turn. */
static char *substitute(const struct names *names, const struct names *values, const char *pattern)
{
	struct text out = { 0 };

	for (const char *at = pattern; *at; at++) {
		char **name =
			*at != '{' ? NULL
				   : FIND(names->items, names->count,
					  parse_prefix(at + 1, *it) && at[1 + strlen(*it)] == '}');

		text_add(&out, name ? values->items[name - names->items] : (char[]){ *at, '\0' });
		at += name ? strlen(*name) + 1 : 0;
	}
	return text_string(&out);
}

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
	struct text word FREED_BY(text_free) = { 0 };

	while (line && *line) {
		if (strchr(BLANKS, *line) || (line[0] == '\\' && line[1] == '\n')) {
			line++;
			continue;
		}
		text_clear(&word);
		line = take_word(&word, line);
		names_add(words, text_string(&word));
	}
	return line;
}

static int check_pairing(const struct builder *builder, const char *option,
			 const struct names *values)
{
	size_t n_commands = builder->commands->count;

	if (values->count <= 1 || values->count == n_commands || values->count == builder->count)
		return 0;
	return reason_fail(
		builder->why,
		"%s is given %zu times, for %zu command%s; give it once for all, or once for each",
		option, values->count, n_commands, n_commands == 1 ? "" : "s");
}

/* Without parameters, hyperfine's names go to the first commands and leave the rest unnamed. */
static bool names_in_turn(const struct builder *builder)
{
	return !builder->list->parameters.count &&
	       builder->options->command_names.count < builder->count;
}

/* There is one value for all, for each command or for each variant, and commands change fastest. */
static const char *paired(const struct names *values, size_t index)
{
	return values->count ? values->items[index % values->count] : "";
}

static int make_invocation(const struct builder *builder, struct invocation *call,
			   const char *pattern, const struct names *values,
			   const struct names *shown_values)
{
	char *line FREED = substitute(&builder->list->parameters, values, pattern);
	char *shown FREED = substitute(&builder->list->parameters, shown_values, pattern);
	bool is_whole = shell_words_split(&call->argv, line);

	call->line = secrets_mask_line(shown);
	if (call->argv.count && builder->shell.count) {
		names_free(&call->argv);
		for (EACH(word, builder->shell.items, builder->shell.count))
			names_add(&call->argv, *word);
		names_add(&call->argv, line);
	}
	if (call->argv.count)
		*APPEND(call->argv.items, call->argv.count) = NULL;
	if (strstr(pattern, "HYPERFINE_ITERATION"))
		return reason_fail(builder->why,
				   "HYPERFINE_ITERATION is not set: " HYPERFINE_MATCHED);
	if (!is_whole && !builder->shell.count)
		return reason_fail(builder->why, "a quote is left open in: %.200s", call->line);
	return 0;
}

static void name_variant(const struct builder *builder, struct variant *variant, size_t index)
{
	const struct names *names = &builder->list->parameters,
			   *by_hyperfine = &builder->options->command_names;
	const char *given = paired(&builder->options->names, index);
	struct text all FREED_BY(text_free) = { 0 }, unshown FREED_BY(text_free) = { 0 };

	if (index < by_hyperfine->count || (by_hyperfine->count && !names_in_turn(builder)))
		given = paired(by_hyperfine, index);
	for (size_t i = 0; i < names->count; i++) {
		text_add_item(&all, " ", "%s=%s", names->items[i], variant->values.items[i]);
		if (!strstr(*given ? given : paired(builder->commands, index),
			    phrase("{%s}", names->items[i]).text))
			text_add_item(&unshown, " ", "%s=%s", names->items[i],
				      variant->values.items[i]);
	}
	variant->export_name = *given ? substitute(names, &variant->values, given)
				      : alloc_string(variant->command.line);
	variant->full_name = alloc_format(unshown.length ? "%s (%s)" : "%s", variant->export_name,
					  text_string(&unshown));
	variant->name = alloc_string(!*given && all.length && builder->commands->count == 1
					     ? text_string(&all)
					     : variant->full_name);
}

/* The first parameter changes fastest, as in hyperfine. */
static int add_variant(const struct builder *builder, size_t index)
{
	struct variant *variant = APPEND(builder->list->items, builder->list->count);
	struct names values FREED_BY(names_free) = { 0 }, *shown = &variant->values;
	size_t rest = index / builder->commands->count;

	for (size_t i = 0; i < builder->list->parameters.count; i++) {
		const struct parameter *parameter = &builder->parameters[i];
		const char *value = names_add(&values, paired(&parameter->values, rest));

		*APPEND(shown->items, shown->count) =
			secrets_mask_line(parameter->is_secret ? "***" : value);
		rest /= parameter->values.count;
	}
	if (make_invocation(builder, &variant->command, paired(builder->commands, index), &values,
			    shown))
		return -1;
	if (!variant->command.argv.count)
		return reason_fail(builder->why, "command %zu is empty", index + 1);
	for (int hook = 0; hook < N_HOOKS; hook++)
		if (make_invocation(builder, &variant->hooks[hook],
				    paired(&builder->options->hooks[hook], index), &values, shown))
			return -1;
	name_variant(builder, variant, index);
	return 0;
}

static void free_builder(struct builder *builder)
{
	for (EACH(parameter, builder->parameters, builder->n_parameters))
		names_free(&parameter->values);
	free(builder->parameters);
	names_free(&builder->shell);
}

int variants_make(struct variants *list, const struct bench_options *options, struct reason *why)
{
	const struct names *commands = &options->trial.shared.operands;
	struct builder builder FREED_BY(free_builder) = { list, options, commands, why,
							  commands->count };
	const char *shell = options->no_shell ? "none"
			    : options->shell  ? options->shell
					      : "default";
	int result = 0;

	if (!builder.count)
		return reason_fail(why,
				   "bench needs commands to run: pwrstat bench 'CMD A' 'CMD B'");
	if (options->step && !options->scans.count)
		return reason_fail(why, "-D is the step of -P NAME MIN MAX, which is not given");
	for (size_t i = 0; i < options->scans.count && !result; i += 3)
		result = add_parameter(&builder, &options->scans.items[i], true);
	for (size_t i = 0; i < options->lists.count && !result; i += 2)
		result = add_parameter(&builder, &options->lists.items[i], false);
	if (!result && builder.count > MAX_VARIANTS)
		return reason_fail(
			why,
			"bench takes at most %d commands, counting each value of the parameters",
			MAX_VARIANTS);
	for (int hook = 0; hook < N_HOOKS && !result; hook++)
		result = check_pairing(&builder, hook_options[hook], &options->hooks[hook]);
	if (result ||
	    (!names_in_turn(&builder) &&
	     check_pairing(&builder, "--command-name", &options->command_names)) ||
	    check_pairing(&builder, "--name", &options->names))
		return -1;
	if (strcasecmp(shell, "default") == 0) {
		names_split(&builder.shell, "/bin/sh -c --", " ");
	} else if (strcasecmp(shell, "none") != 0) {
		if (!shell_words_split(&builder.shell, shell) || !builder.shell.count)
			return reason_fail(why, "--shell '%.64s': expected a program", shell);
		names_add(&builder.shell, "-c");
	}
	for (size_t i = 0; i < builder.count && !result; i++)
		result = add_variant(&builder, i);
	return result;
}

static void free_invocation(struct invocation *call)
{
	free(call->line);
	names_free(&call->argv);
}

void variants_free(struct variants *list)
{
	for (EACH(variant, list->items, list->count)) {
		free_invocation(&variant->command);
		for (EACH(hook, variant->hooks, N_HOOKS))
			free_invocation(hook);
		names_free(&variant->values);
		free(variant->export_name);
		free(variant->full_name);
		free(variant->name);
	}
	free(list->items);
	names_free(&list->parameters);
}
