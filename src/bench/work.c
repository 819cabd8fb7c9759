/* --work and --rate: finds a number in what a command printed. */
#include "base/parse.h"
#include "bench/benchmark.h"

#include <ctype.h>
#include <sys/param.h>

#define DIGITS "0123456789"

enum { WINDOW_BYTES = 1 << 10 };

int work_compile(struct work_pattern *compiled, const char *pattern, struct reason *why)
{
	struct text posix FREED_BY(text_free) = { 0 };
	bool in_brackets = false;
	char message[128];

	for (const char *at = pattern; *at; at++) {
		if (at[0] == '\\' && at[1] == 'd') {
			text_add(&posix, in_brackets ? "0-9" : "[0-9]");
			at++;
			continue;
		}
		if (at[0] == '\\' && at[1] && !in_brackets)
			text_add_char(&posix, *at++);
		else if (*at == '[' || (*at == ']' && at > pattern && at[-1] != ':'))
			in_brackets = *at == '[';
		text_add_char(&posix, *at);
	}
	char *anywhere FREED = alloc_format("^.*(%s)", text_string(&posix));
	int error = regcomp(&compiled->exact, text_string(&posix), REG_EXTENDED);

	if (!error && (error = regcomp(&compiled->anywhere, anywhere, REG_EXTENDED | REG_NOSUB)))
		regfree(&compiled->exact);
	compiled->text = error ? NULL : pattern;
	if (!error)
		return 0;
	regerror(error, &compiled->exact, message, sizeof(message));
	return reason_fail(why, "'%.64s' is no extended regular expression: %s", pattern, message);
}

void work_free(struct work_pattern *compiled)
{
	regfree(&compiled->exact);
	regfree(&compiled->anywhere);
}

static bool is_digit(char character)
{
	return isdigit((unsigned char)character);
}

/* Where the three digits start, if a mark for thousands stands here before them; or else NULL. */
static const char *skip_group_mark(const char *at)
{
	static const char *const marks[] = { ",",      "_",      "'",      " ",
					     "\u2019", "\u00a0", "\u2009", "\u202f" };
	const char *const *mark = FIND_ROW(marks, parse_prefix(at, *it));

	return mark && strspn(at + strlen(*mark), DIGITS) == 3 ? at + strlen(*mark) : NULL;
}

/* Where the next digit stands, if a number that has come this far goes on; or else NULL. */
static const char *skip_joint(const char *at)
{
	static const char *const joints[] = { "",  ".",  ",",  "_", "'",  "^", "^-",
					      "e", "e+", "e-", "E", "E+", "E-" };
	const char *const *joint =
		FIND_ROW(joints, parse_prefix(at, *it) && is_digit(at[strlen(*it)]));

	return joint ? at + strlen(*joint) : skip_group_mark(at);
}

static bool parse_amount(const char *from, const char *to, double *number)
{
	struct text plain FREED_BY(text_free) = { 0 };
	bool may_group = *from != '0' && strspn(from, DIGITS) <= 3;

	for (const char *at = from; at < to; at++) {
		may_group &= *at != '.';
		if (may_group && at > from && skip_group_mark(at))
			at = skip_group_mark(at);
		text_add_char(&plain, *at);
	}
	return parse_double(text_string(&plain), number) && *number >= 0;
}

static regmatch_t first_number(const char *line, regmatch_t within)
{
	const char *start = line + within.rm_so, *limit = line + within.rm_eo, *next;

	while (start < limit && !is_digit(*start))
		start++;
	const char *end = MIN(start + 1, limit);

	while (end < limit && (next = skip_joint(end)) && next < limit)
		end = next + 1;
	return (regmatch_t){ (regoff_t)(start - line), (regoff_t)(end - line) };
}

static bool has_multiplier(const char *end)
{
	static const char *const words[] = { "k", "K", "M", "G", "thousand", "million", "billion" };

	end += *end == ' ';
	return FIND_ROW(words, parse_prefix(end, *it) && !isalpha((unsigned char)end[strlen(*it)]));
}

/* As when "([0-9]+) ops" meets "12.5 ops". A mark that the pattern itself matched is deliberate. */
static bool is_part_of_more(const char *line, regmatch_t number, regmatch_t whole)
{
	const char *start = line + number.rm_so, *end = line + number.rm_eo, *word = start;
	const char *matched = line + whole.rm_so, *first_digit = start + strspn(start, "+-");

	for (const char *digit = start - MIN(start - line, 4); digit < start; digit++)
		if (is_digit(*digit) && skip_joint(digit + 1) == first_digit &&
		    (digit + 1 == start || digit + 1 < matched || strchr(".eE^", digit[1])))
			return true;
	while (word > line && isalnum((unsigned char)word[-1]))
		word--;
	if (is_digit(*end) || (parse_prefix(word, "0x") && (word < start || end == word + 1)) ||
	    (start > line && strchr(".-", start[-1]) &&
	     (start == matched || start == line + 1 || start[-2] == ' ')))
		return true;
	return number.rm_eo == whole.rm_eo && (skip_joint(end) || has_multiplier(end));
}

static int read_match(const char *line, const regmatch_t *matches, double *number,
		      struct reason *why)
{
	regmatch_t span = matches[1].rm_so >= 0 ? matches[1] : first_number(line, matches[0]);
	const char *quoted = line + matches[0].rm_so;

	while (span.rm_eo > span.rm_so && strchr("., ", line[span.rm_eo - 1]))
		span.rm_eo--;
	while (span.rm_eo > span.rm_so && line[span.rm_so] == ' ')
		span.rm_so++;
	int length = span.rm_eo - span.rm_so < 40 ? span.rm_eo - span.rm_so : 40;

	if (!parse_amount(line + span.rm_so, line + span.rm_eo, number))
		return reason_fail(why, "finds '%.*s' in '%.40s', which is no number from 0 up",
				   length, line + span.rm_so, quoted);
	if (is_part_of_more(line, span, matches[0]))
		return reason_fail(
			why,
			"finds '%.*s', which is only a part of the number; catch all of "
			"it, as ([^ ]+) or ([0-9 ]+) may, or also match what stands before it",
			length, line + span.rm_so);
	return 0;
}

/*
 * regexec() tries each start in turn, which takes the square of a line's length. So it is asked
 * only from the first window on in which one pass has found a match, or else for the whole line.
 */
static bool match(const struct work_pattern *pattern, const char *line, regmatch_t matches[2])
{
	regoff_t length = (regoff_t)strlen(line), from = 0;

	if (regexec(&pattern->anywhere, line, 0, NULL, 0) != 0)
		return false;
	for (; from < length; from += WINDOW_BYTES / 2) {
		matches[0] = (regmatch_t){ 0, MIN(length - from, WINDOW_BYTES) };
		if (!regexec(&pattern->anywhere, line + from, 1, matches,
			     REG_STARTEND | (from + WINDOW_BYTES < length ? REG_NOTEOL : 0)))
			break;
	}
	matches[0] = (regmatch_t){ from, length };
	return (from < length && !regexec(&pattern->exact, line, 2, matches, REG_STARTEND)) ||
	       !regexec(&pattern->exact, line, 2, matches, 0);
}

int work_find(const struct work_pattern *pattern, const char *output, double *number,
	      struct reason *why)
{
	char *copy FREED = alloc_string(output);
	regmatch_t matches[2];

	for (char *end = copy + strlen(copy), *line; end > copy; end = line - (line > copy)) {
		*end = '\0';
		for (line = end; line > copy && line[-1] != '\n' && line[-1] != '\r';)
			line--;
		if (match(pattern, line, matches))
			return read_match(line, matches, number, why);
	}
	return reason_fail(why, "matches no line");
}
