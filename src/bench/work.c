/* --work and --rate: finds a number in what a command printed. */
#include "base/parse.h"
#include "bench/options.h"

#include <ctype.h>

#define DIGITS "0123456789"

int work_compile(regex_t *regex, const char *pattern, struct reason *why)
{
	struct text posix = { 0 };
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
	int error = regcomp(regex, text_string(&posix), REG_EXTENDED);

	text_free(&posix);
	if (!error)
		return 0;
	regerror(error, regex, message, sizeof(message));
	return reason_fail(why, "'%.64s' is no extended regular expression: %s", pattern, message);
}

static bool is_digit(char character)
{
	return isdigit((unsigned char)character);
}

/* Commas may only set off thousands. */
static bool parse_amount(const char *from, const char *to, double *number)
{
	struct text plain = { 0 };
	bool is_valid = true, has_point = false;

	for (const char *at = from; at < to; at++) {
		has_point |= *at == '.';
		if (*at != ',')
			text_add_char(&plain, *at);
		else
			is_valid &= !has_point && *from != '0' && strspn(at + 1, DIGITS) == 3;
	}
	is_valid = is_valid && parse_double(text_string(&plain), number) && *number >= 0;
	text_free(&plain);
	return is_valid;
}

static regmatch_t first_number(const char *line, regmatch_t within)
{
	regmatch_t span = within;

	while (span.rm_so < within.rm_eo && !is_digit(line[span.rm_so]))
		span.rm_so++;
	span.rm_eo = span.rm_so;
	while (span.rm_eo < within.rm_eo &&
	       (is_digit(line[span.rm_eo]) || strchr(".,", line[span.rm_eo])))
		span.rm_eo++;
	return span;
}

/* As when "([0-9]+) ops" meets "12.5 ops". A mark that the pattern itself matched is deliberate. */
static bool is_part_of_more(const char *line, regmatch_t number, regmatch_t whole)
{
	const char *start = line + number.rm_so, *end = line + number.rm_eo;

	if ((start > line && is_digit(start[-1])) || is_digit(*end))
		return true;
	if (number.rm_so == whole.rm_so && start > line &&
	    (strchr(".-", start[-1]) ||
	     (start > line + 1 && start[-1] == ',' && is_digit(start[-2]))))
		return true;
	if (number.rm_eo != whole.rm_eo || !*end)
		return false;
	return (strchr(".,", *end) && is_digit(end[1])) ||
	       (strchr("eE", *end) && end[1] && strchr("+-" DIGITS, end[1])) ||
	       (strchr("kKMG", *end) && !isalpha((unsigned char)end[1]));
}

static int read_match(const char *line, const regmatch_t *matches, double *number,
		      struct reason *why)
{
	regmatch_t span = matches[1].rm_so >= 0 ? matches[1] : first_number(line, matches[0]);
	const char *quoted = line + matches[0].rm_so;

	while (span.rm_eo > span.rm_so && strchr(".,", line[span.rm_eo - 1]))
		span.rm_eo--;
	int length = span.rm_eo - span.rm_so < 40 ? span.rm_eo - span.rm_so : 40;

	if (!parse_amount(line + span.rm_so, line + span.rm_eo, number))
		return reason_fail(why, "finds '%.*s' in '%.40s', which is no number from 0 up",
				   length, line + span.rm_so, quoted);
	if (is_part_of_more(line, span, matches[0]))
		return reason_fail(
			why, "finds '%.*s', which is only a part of the number; try ([0-9.,]+)",
			length, line + span.rm_so);
	return 0;
}

int work_find(const regex_t *regex, const char *output, double *number, struct reason *why)
{
	char *copy = alloc_string(output), *line = copy + strlen(copy);
	regmatch_t matches[2];
	bool is_found = false;

	for (char *end = line; !is_found && end > copy; end = line - (line > copy)) {
		*end = '\0';
		for (line = end; line > copy && line[-1] != '\n' && line[-1] != '\r';)
			line--;
		is_found = regexec(regex, line, ARRAY_SIZE(matches), matches, 0) == 0;
	}
	int result = is_found ? read_match(line, matches, number, why)
			      : reason_fail(why, "matches no line");

	free(copy);
	return result;
}
