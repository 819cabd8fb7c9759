#include "text/tokens.h"

#include "base/parse.h"

#include <float.h>
#include <jansson.h>
#include <sys/param.h>

/* That many fit into 64 bits. */
enum { MOST_DIGITS = 19 };

static const char *skip_space(const char *at)
{
	while (*at <= ' ' && (*at == ' ' || *at == '\t' || *at == '\r'))
		at++;
	return at;
}

/* Each of these readers returns what follows, or NULL for bytes that are not JSON. */
static const char *read_digits(const char *at, uint64_t *number)
{
	const char *start = at;

	for (unsigned digit; (digit = (unsigned char)*at - '0') < 10; at++)
		*number = *number * 10 + digit;
	return at > start ? at : NULL;
}

/*
 * Where long double holds both operands, their quotient is off by less than its last bit, and so
 * gives the nearest double unless that bit decides. strtod() does the rest, ten times as slowly.
 */
static const char *read_real(struct token *token, const char *start, const char *at,
			     uint64_t digits)
{
	static const long double tens[] = { 1e0L,  1e1L,  1e2L,  1e3L,  1e4L,  1e5L,  1e6L,
					    1e7L,  1e8L,  1e9L,  1e10L, 1e11L, 1e12L, 1e13L,
					    1e14L, 1e15L, 1e16L, 1e17L, 1e18L, 1e19L, 1e20L,
					    1e21L, 1e22L, 1e23L, 1e24L, 1e25L, 1e26L, 1e27L };
	const char *point = at, *leading = start;

	if (*at == '.' && !(at = read_digits(at + 1, &digits)))
		return NULL;
	while (*leading == '-' || *leading == '0' || *leading == '.')
		leading++;
	uint64_t decimals = at - point - (at > point), exponent = 0;
	bool is_short = at - leading <= MOST_DIGITS;

	if (at[0] == 'e' && at[1] == '-') {
		const char *end = read_digits(at + 2, &exponent);

		is_short &= end && end - at < 6;
		at = end ? end : at;
	}
	token->type = TOKEN_REAL;
	if (is_short && *at != 'e' && *at != 'E' && decimals + exponent < ARRAY_SIZE(tens)) {
		long double size = digits / tens[decimals + exponent], slack = size * LDBL_EPSILON;

		token->real = (double)(*start == '-' ? -size : size);
		if ((double)(size - slack) == (double)(size + slack))
			return at;
	}
	token->real = c_strtod(start, (char **)&at);
	return isfinite(token->real) ? at : NULL;
}

static inline const char *read_number(struct token *token, const char *start)
{
	bool is_negative = *start == '-';
	uint64_t size = 0;
	const char *first = start + is_negative, *at = read_digits(first, &size);

	if (!at || (at - first > 1 && *first == '0'))
		return NULL;
	if (*at == '.' || *at == 'e' || *at == 'E')
		return read_real(token, start, at, size);
	*token = (struct token){ TOKEN_INTEGER, .integer = (int64_t)(is_negative ? -size : size) };
	return at - first <= MOST_DIGITS && size <= (uint64_t)INT64_MAX + is_negative ? at : NULL;
}

/* No string is longer than its spelling, so there is room. jansson decodes all but plain ASCII. */
static const char *read_string(struct token *token, const char *start, const char *end,
			       struct text *strings)
{
	char *copy = strings->bytes + strings->length, *to = copy;
	const char *at = start + 1;

	while ((signed char)*at >= ' ' && *at != '"' && *at != '\\')
		*to++ = *at++;
	if (*at++ != '"') {
		json_error_t error;
		json_t *string = json_loadb(start, end - start,
					    JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, &error);

		to = stpcpy(copy, string ? json_string_value(string) : "");
		at = string ? start + error.position : NULL;
		json_decref(string);
	}
	*to = '\0';
	*token = (struct token){ TOKEN_STRING, to - copy, .string = copy };
	strings->length += token->count + 1;
	return at;
}

static const char *read_scalar(struct token *token, const char *at, const char *end,
			       struct text *strings)
{
	if (*at == '"')
		return read_string(token, at, end, strings);
	if (*at <= '9')
		return read_number(token, at);
	token->type = *at == 'n' ? TOKEN_NULL : *at == 't' ? TOKEN_TRUE : TOKEN_FALSE;
	return parse_prefix(at, *at == 'n' ? "null" : *at == 't' ? "true" : "false");
}

static bool grow(struct tokens *tokens, size_t most)
{
	tokens->are_too_many = tokens->capacity >= most;
	if (tokens->are_too_many)
		return false;
	tokens->capacity = MIN(tokens->capacity + tokens->capacity / 2 + 64, most);
	tokens->items = alloc_resize(tokens->items, tokens->capacity * sizeof(struct token));
	return true;
}

/* While an array or an object is open, its span holds the index of the one around it. */
const struct token *tokens_read(struct tokens *tokens, const char *line, size_t length, size_t most,
				struct checksum *checksum)
{
	const char *at = skip_space(line), *end = line + length;
	size_t count = 0, open = 0, n_held = 0;
	struct checksum sum = *checksum;
	bool in_object = false;

	tokens->are_too_many = false;
	tokens->n_lists = 0;
	text_clear(&tokens->strings);
	text_room(&tokens->strings, length);
	if (*at != '{' && *at != '[')
		return NULL;
	while (count < tokens->capacity || grow(tokens, most)) {
		struct token *items = tokens->items, *token = &items[count++];
		bool is_key = in_object && n_held % 2 == 0;

		n_held++;
		while (sum.at < at && sum.end - sum.at >= 8)
			checksum_advance(&sum, 8);
		at = skip_space(at);
		if (is_key && *at != '"')
			return NULL;
		if (*at == '[' || *at == '{') {
			in_object = *at == '{';
			items[open].count = n_held;
			*token = (struct token){ in_object ? TOKEN_OBJECT : TOKEN_ARRAY,
						 .span = open };
			tokens->n_lists++;
			open = count - 1;
			n_held = 0;
			at = skip_space(at + 1);
			if (*at != ']' && *at != '}')
				continue;
		} else if (!(at = read_scalar(token, at, end, &tokens->strings))) {
			return NULL;
		}
		/* Nearly all of a recording is lists of numbers, of about five bytes each. */
		for (size_t room = in_object ? 0 : tokens->capacity;
		     count < room && *at == ',' && at[1] >= '-' && at[1] <= '9'; n_held++) {
			checksum_advance(&sum, 5);
			if (!(at = read_number(&items[count++], at + 1)))
				return NULL;
		}
		while (*at != (is_key ? ':' : ',')) {
			if (skip_space(at) > at) {
				at = skip_space(at);
				continue;
			}
			if (is_key || *at++ != (in_object ? '}' : ']'))
				return NULL;
			size_t outer = items[open].span;

			items[open].count = n_held;
			items[open].span = count - open;
			*checksum = sum;
			if (!open)
				return skip_space(at) >= end ? items : NULL;
			open = outer;
			n_held = items[open].count;
			in_object = items[open].type == TOKEN_OBJECT;
		}
		at++;
	}
	return NULL;
}

void tokens_free(struct tokens *tokens)
{
	free(tokens->items);
	text_free(&tokens->strings);
	*tokens = (struct tokens){ 0 };
}
