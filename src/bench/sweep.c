#include "bench/sweep.h"

#include "base/parse.h"
#include "base/text.h"

#include <ctype.h>
#include <inttypes.h>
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
	char *digits = alloc_format("%0*" PRId64, number.places + 1, imaxabs(number.units));
	int whole = (int)strlen(digits) - number.places;
	char *text = alloc_format("%s%.*s%s%s", number.units < 0 ? "-" : "", whole, digits,
				  number.places ? "." : "", digits + whole);

	names_add(values, text);
	free(digits);
	free(text);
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
	while (next.units <= last.units && values->count <= MAX_SETTINGS) {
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

	for (size_t i = 0; i < sweep->n_parameters && count <= MAX_SETTINGS; i++)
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
	return text_string(&out);
}
