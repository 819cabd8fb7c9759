/* The reader of JSON lines, held against jansson and strtod(). */
#include "check.h"

#include "text/tokens.h"

#include <jansson.h>
#include <stdio.h>

static uint64_t roll(uint64_t *dice)
{
	*dice ^= *dice << 13;
	*dice ^= *dice >> 7;
	return *dice ^= *dice << 17;
}

/* However far the checksum has come, it must be that of the bytes before. */
static const struct token *read_line(struct tokens *tokens, const char *line, size_t length,
				     size_t most)
{
	struct checksum sum = { line, line + length };
	const struct token *root = tokens_read(tokens, line, length, most, &sum);
	uint32_t hash = 0;

	assert_in_range(sum.at - line, 0, length);
	for (const char *at = line; at < sum.at; at++)
		hash = (hash ^ (unsigned char)*at) * 16777619U;
	assert_int_equal(sum.hash, hash);
	return root;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static json_t *tree_of(const struct token *token)
{
	if (token->type < TOKEN_ARRAY)
		return token->type == TOKEN_STRING    ? json_stringn(token->string, token->count)
		       : token->type == TOKEN_REAL    ? json_real(token->real)
		       : token->type == TOKEN_INTEGER ? json_integer(token->integer)
		       : token->type == TOKEN_NULL    ? json_null()
						      : json_boolean(token->type == TOKEN_TRUE);
	json_t *tree = token->type == TOKEN_ARRAY ? json_array() : json_object();
	const struct token *item = token + 1;

	for (size_t i = 0; i < token->count; i++, item = token_next(item))
		if (token->type == TOKEN_ARRAY)
			json_array_append_new(tree, tree_of(item));
		else if (i % 2 == 0)
			json_object_set_new(tree, item->string,
					    tree_of(token_member(token, item->string)));
	assert_ptr_equal(item, token_next(token));
	return tree;
}

/* The copy has no room to spare, so that a sanitizer sees any read beyond it. */
static bool read_as_jansson_does(struct tokens *tokens, const char *line)
{
	char *copy = alloc_string(line);
	const struct token *root = read_line(tokens, copy, strlen(copy), SIZE_MAX);
	json_t *expected = json_loads(line, 0, NULL), *found = root ? tree_of(root) : NULL;

	free(copy);
	if (expected ? !json_equal(expected, found) : found != NULL)
		fail_msg("%s", line);
	json_decref(expected);
	json_decref(found);
	return root;
}

TEST(any_mix_of_pieces_is_read_as_jansson_reads_it)
{
	// clang-format off
	static const char *const pieces[] = {
		"[", "]", "{", "}", ",", ":", " ", "\t\r", "\"", "\\", "-", "+", ".", "e", "E", "0", "1",
		"e-", "e-7", "e+3", "e400", "e-400", "e-18446744073709551617", "00000000000000000000",
		"9223372036854775807", "9223372036854775808", "18446744073709551617", "null", "true",
		"false", "nul", "NaN", "\"a\":", "\"\\u0061\":", "[]", "{}", "\\n", "\\u0000", "\\ud83d",
		"\\ud83d\\udd0c", "\xc3\xa9", "\xc3", "\xed\xa0\x80", "\x01", "\x7f", "\f", "", "",
	};
	// clang-format on
	static const char valid[] = "{\"a\":[1,-20.5,[],{\"b\":null}],\"c\":\"text\",\"d\":0}";
	struct tokens tokens = { 0 };
	uint64_t dice = 1;
	int n_valid = 0;

	for (int i = 0; i < 200000; i++) {
		char line[256], edited[256];

		memcpy(line, valid, sizeof(valid));
		for (int n_edits = 1 + (int)(roll(&dice) % 3); n_edits; n_edits--) {
			size_t at = roll(&dice) % (strlen(line) + 1);
			size_t cut = strnlen(line + at, roll(&dice) % 3);

			snprintf(edited, sizeof(edited), "%.*s%s%s", (int)at, line,
				 pieces[roll(&dice) % ARRAY_SIZE(pieces)], line + at + cut);
			memcpy(line, edited, sizeof(line));
		}
		n_valid += read_as_jansson_does(&tokens, line);
	}
	assert_in_range(n_valid, 10000, 100000);
	assert_true(read_as_jansson_does(&tokens, "[-9223372036854775808]"));
	assert_false(read_as_jansson_does(&tokens, "[-9223372036854775809]"));
	assert_false(read_as_jansson_does(&tokens, "1"));
	tokens_free(&tokens);
}

/* Half of them lie next to the middle between two doubles, where rounding twice goes wrong. */
TEST(a_real_has_every_bit_that_strtod_gives)
{
	struct tokens tokens = { 0 };
	uint64_t dice = 2;

	for (int i = 0; i < 300000; i++) {
		double low = ldexp((double)(roll(&dice) >> 11), (int)(roll(&dice) % 110) - 100);
		long double value = i % 2 ? low : ((long double)low + nextafter(low, INFINITY)) / 2;
		int digits = i % 2 ? 1 + (int)(roll(&dice) % 21) : 17 + (int)(roll(&dice) % 3);
		char line[128];

		snprintf(line, sizeof(line), i % 3 ? "[%.*Lf]" : "[%.*Le]",
			 i % 3 ? (int)fmax(1, digits - ceil(log10(low))) : digits - 1,
			 i % 5 ? value : -value);
		const struct token *list = read_line(&tokens, line, strlen(line), SIZE_MAX);
		double expected = strtod(line + 1, NULL);

		if (!list || list[1].real != expected || signbit(list[1].real) != signbit(expected))
			fail_msg("%s", line);
	}
	tokens_free(&tokens);
}

TEST(a_line_ends_at_its_newline_and_has_a_limit)
{
	struct tokens tokens = { 0 };

	assert_null(read_line(&tokens, "[1,\n2]", 3, 3));
	assert_null(read_line(&tokens, "[\"a\n\"]", 3, 3));
	assert_non_null(read_line(&tokens, "[1,2] \n[", 5, 3));
	assert_false(tokens.are_too_many);
	assert_null(read_line(&tokens, "[1,2,3]", 7, 3));
	assert_true(tokens.are_too_many);
	tokens_free(&tokens);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_mix_of_pieces_is_read_as_jansson_reads_it),
		cmocka_unit_test(a_real_has_every_bit_that_strtod_gives),
		cmocka_unit_test(a_line_ends_at_its_newline_and_has_a_limit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
