/* The order and number of bench's runs, and the words of its commands. */
#include "base/text.h"
#include "base/units.h"
#include "bench/benchmark.h"

#include <setjmp.h>

#include <cmocka.h>

static void every_order_is_equally_likely(void **state)
{
	enum { SHUFFLES = 6000 };
	int seen[3][3][3] = { 0 };
	uint64_t seed = 0;
	size_t order[3];

	(void)state;
	for (int i = 0; i < SHUFFLES; i++) {
		schedule_shuffle(order, 3, &seed);
		seen[order[0]][order[1]][order[2]]++;
	}
	for (int first = 0; first < 3; first++)
		for (int second = 0; second < 3; second++)
			if (first != second)
				assert_in_range(seen[first][second][3 - first - second], 900, 1100);
}

static void default_rounds_fill_three_seconds_within_bounds(void **state)
{
	(void)state;
	assert_int_equal(schedule_default_rounds(200 * NS_PER_MS, 2, 10), 30);
	assert_int_equal(schedule_default_rounds(600 * NS_PER_S, 2, 10), 10);
	assert_int_equal(schedule_default_rounds(0, 1, 10), 500);
}

static void assert_words(const char *line, const char *expected)
{
	struct names words = { 0 };
	struct text found = { 0 };

	assert_true(shell_words_split(&words, line));
	for (size_t i = 0; i < words.count; i++)
		text_add_format(&found, "[%s]", words.items[i]);
	assert_string_equal(text_string(&found), expected);
	text_free(&found);
	names_free(&words);
}

static void words_are_split_as_by_sh_but_not_expanded(void **state)
{
	(void)state;
	assert_words(" \t\r\n", "");
	assert_words("  a  b\r\n", "[a][b]");
	assert_words("'a b'\"c d\"e '' f\\ g", "[a bc de][][f g]");
	assert_words("'\\' \"\\\"\\n\" \"'\"", "[\\][\"\\n][']");
	assert_words("a \\\n b\\\nc d\\", "[a][bc][d\\]");
	assert_words("$HOME * ~ `id` ; >x", "[$HOME][*][~][`id`][;][>x]");
}

static void an_open_quote_is_refused(void **state)
{
	struct names words = { 0 };

	(void)state;
	assert_false(shell_words_split(&words, "a 'b"));
	assert_false(shell_words_split(&words, "\"a\\\""));
	names_free(&words);
}

static void any_word_survives_being_escaped(void **state)
{
	static const char alphabet[] = "a '\"\\$\t";
	unsigned short seed[3] = { 4, 5, 6 };

	(void)state;
	for (int i = 0; i < 500; i++) {
		struct text line = { 0 }, word = { 0 };

		text_add(&line, "''");
		text_add_char(&word, '[');
		for (long left = nrand48(seed) % 8; left; left--) {
			char letter = alphabet[nrand48(seed) % (long)strlen(alphabet)];

			text_add_format(&line, letter == '\'' || left % 2 ? "\\%c" : "'%c'",
					letter);
			text_add_char(&word, letter);
		}
		text_add_char(&word, ']');
		assert_words(text_string(&line), text_string(&word));
		text_free(&line);
		text_free(&word);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_order_is_equally_likely),
		cmocka_unit_test(default_rounds_fill_three_seconds_within_bounds),
		cmocka_unit_test(words_are_split_as_by_sh_but_not_expanded),
		cmocka_unit_test(an_open_quote_is_refused),
		cmocka_unit_test(any_word_survives_being_escaped),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
