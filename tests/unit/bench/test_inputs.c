/* A sweep's values, and the number in a command's output. */
#include "check.h"

#include "base/text.h"
#include "bench/benchmark.h"

#include <math.h>

/* NULL stands for a refusal. */
static void assert_lines(struct bench_options options, const char *pattern, const char *expected)
{
	struct variants variants FREED_BY(variants_free) = { 0 };
	struct text found FREED_BY(text_free) = { 0 };
	struct reason why;

	options.trial.shared.operands = (struct names){ (char **)&pattern, 1 };
	assert_int_equal(variants_make(&variants, &options, &why), expected ? 0 : -1);
	for (EACH(variant, variants.items, variants.count))
		text_add_format(&found, "[%s]", variant->command.argv.items[3]);
	assert_string_equal(text_string(&found), expected ? expected : "");
}

static void assert_scan(const char *min, const char *max, const char *step, const char *expected)
{
	const char *words[] = { "n", min, max };

	assert_lines((struct bench_options){ .scans = { (char **)words, 3 }, .step = step }, "{n}",
		     expected);
}

TEST(a_scan_counts_decimals_exactly)
{
	assert_scan("-1", " 1 ", NULL, "[-1][0][1]");
	assert_scan("0.1", "0.3", "0.1", "[0.1][0.2][0.3]");
	assert_scan("1", "2.09", "0.5", "[1][1.5][2.0]");
	assert_scan("-0.3", "-0.15", "0.1", "[-0.3][-0.2]");
	assert_scan("2", "1", NULL, NULL);
	assert_scan(".-5", "1", "0.1", NULL);
	assert_scan("1", "2", "0", NULL);
	assert_scan("1", "1e3", NULL, NULL);
	assert_scan("1", "99999999999999999999", NULL, NULL);
	assert_scan("0.000000001", "999999999999", "1", NULL);
}

TEST(values_are_put_in_once_and_other_braces_stay)
{
	const char *words[] = { "a", "{ab},x\\,y", "ab", ",\\\\" };

	assert_lines((struct bench_options){ .lists = { (char **)words, 4 } }, "{a}|{{ab}}{c}{a",
		     "[{ab}|{}{c}{a][x,y|{}{c}{a][{ab}|{\\}{c}{a][x,y|{\\}{c}{a]");
}

/* -1 stands for a refusal. */
static void assert_work(const char *pattern, const char *output, double expected)
{
	struct reason why = { 0 };
	struct work_pattern regex;
	double found;

	assert_int_equal(work_compile(&regex, pattern, &why), 0);
	if (work_find(&regex, output, &found, &why) < 0)
		found = -1;
	if (found != expected)
		fail_msg("%s in '%.80s' gives %g: %s", pattern, output, found, why.cause);
	work_free(&regex);
}

TEST(the_last_matching_line_gives_the_number)
{
	assert_work("(\\d+) ops$", "1 ops\r2 ops\r\n3 ops\r\nbye\n\n", 3);
	assert_work("^(\\d+)$", "7\nx", 7);
	assert_work("[\\d.]+ ops", "did 12.5 ops", 12.5);
	assert_work("total: [0-9,]+", "total: 1,234,567, or so", 1234567);
	assert_work("rate ([^ ]+)", "rate 1.5e3 x", 1500);
	assert_work("^\\d+,(\\d+),", "3,500,7", 500);
	assert_work("(\\d+)", "Did 12.", 12);
}

TEST(a_part_of_a_number_is_not_taken_for_the_whole)
{
	assert_work("(\\d+) ops", "12.5 ops", -1);
	assert_work("(\\d+) ops", "1,234 ops", -1);
	assert_work("(\\d+) ops", "-5 ops", -1);
	assert_work(".*(\\d+) ops", "123 ops", -1);
	assert_work("ops: (\\d+)", "ops: 12.5", -1);
	assert_work("ops: ([0-9.]+)", "ops: 1.2k", -1);
	assert_work("ops: ([0-9.]+)", "ops: 1.2e+06", -1);
	assert_work("ops: ([0-9,]+)", "ops: 12,5", -1);
	assert_work("ops", "ops", -1);
	assert_work("(\\d+)", "", -1);
}

TEST(exponents_and_marks_for_thousands_belong_to_the_number)
{
	static const char *const spellings[] = { "1.5e+06",
						 "15E5",
						 "1.5e6",
						 "1 500 000",
						 "1_500_000",
						 "1,500,000",
						 "1'500'000",
						 "1\u2019500\u2019000",
						 "1\u00a0500\u00a0000",
						 "1\u202f500\u202f000" };

	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++) {
		char *line = alloc_format("did %s ops", spellings[i]);

		assert_work("(\\d+) ops", line, -1);
		assert_work("did (\\d+)", line, -1);
		assert_work("\\d+ ops", line, -1);
		assert_work("did (.+) ops", line, 1.5e6);
		assert_work("did .* ops", line, 1.5e6);
		free(line);
	}
	assert_work("([0-9.,]+) ops", "1.5e+06 ops", -1);
	assert_work("(\\d+) ops", "0x1F4 ops", -1);
	assert_work("(\\d+) ops", "2^20 ops", -1);
	assert_work("did .* ops", "did .5 ops", -1);
	assert_work("did (.+) ops", "did 2^20 ops", -1);
	assert_work("did (.+) ops", "did 2024 500 ops", -1);
	assert_work("did ([0-9.]+)", "did 1.5 million", -1);
}

TEST(a_neighbour_is_not_taken_for_a_part_of_the_number)
{
	assert_work("(\\d+) ops", "thread 1 5000 ops", 5000);
	assert_work("(\\d+) ops", "worker1:500 ops", 500);
	assert_work("thread \\d+ (\\d+) ops", "thread 1 500 ops", 500);
	assert_work("run-(\\d+)", "run-12", 12);
	assert_work("ops: (\\d+)", "ops: 12 MB", 12);
	assert_work("did([0-9 ]+)ops", "did 1 500 ops", 1500);
}

/* Whatever the pattern catches of a number as programs print it, it is all of it or an error. */
TEST(a_printed_number_is_read_whole_or_not_at_all)
{
	static const char *const patterns[] = { "(\\d+) ops",   "([0-9.]+) ops", "([0-9.,]+) ops",
						"n (\\d+)",     "n ([0-9.e]+)",  "\\d+ ops",
						".*(\\d+) ops", "([0-9+]+) ops" };
	uint64_t seed = 7;

	for (size_t round = 0; round < 4000; round++) {
		double value = (double)random_below(&seed, 100000) *
			       pow(10, (double)random_below(&seed, 12) - 6);
		char *line = alloc_format(round % 3 == 0   ? "n %g ops"
					  : round % 3 == 1 ? "n %e ops"
							   : "n %.2f ops",
					  value);
		struct work_pattern pattern;
		struct reason why;
		double found;

		work_compile(&pattern, patterns[round % ARRAY_SIZE(patterns)], &why);
		if (work_find(&pattern, line, &found, &why) == 0 && found != strtod(line + 2, NULL))
			fail_msg("%s in '%s' gives %g", patterns[round % ARRAY_SIZE(patterns)],
				 line, found);
		work_free(&pattern);
		free(line);
	}
}

/* Each of these took many minutes when every start was tried to the line's end. */
TEST(a_megabyte_on_one_line_is_searched_in_passing)
{
	enum { LENGTH = 1 << 20 };
	char *digits = memset(ALLOC(char, LENGTH + 1), '7', LENGTH);
	char *before = alloc_format("5 ops\n%s", digits),
	     *after = alloc_format("a %s, 6 ops", digits);

	assert_work("(\\d+) ops", before, 5);
	assert_work("(\\d+) ops$", after, 6);
	assert_work("^a.* (\\d+) ops", after, 6);
	free(digits);
	free(before);
	free(after);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_scan_counts_decimals_exactly),
		cmocka_unit_test(values_are_put_in_once_and_other_braces_stay),
		cmocka_unit_test(the_last_matching_line_gives_the_number),
		cmocka_unit_test(a_part_of_a_number_is_not_taken_for_the_whole),
		cmocka_unit_test(exponents_and_marks_for_thousands_belong_to_the_number),
		cmocka_unit_test(a_neighbour_is_not_taken_for_a_part_of_the_number),
		cmocka_unit_test(a_printed_number_is_read_whole_or_not_at_all),
		cmocka_unit_test(a_megabyte_on_one_line_is_searched_in_passing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
