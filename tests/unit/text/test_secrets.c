/* What reports show of a command line. */
#include "check.h"

#include "base/text.h"
#include "text/secrets.h"

TEST(a_line_loses_its_secrets_and_nothing_else)
{
	static const char *const cases[][2] = {
		{ "train --hf-token=abc -n 3", "train --hf-token=*** -n 3" },
		{ "PGPASSWORD='a b' psql; ls", "PGPASSWORD=*** psql; ls" },
		{ "AWS_SECRET_ACCESS_KEY=a\\ b&&run", "AWS_SECRET_ACCESS_KEY=***&&run" },
		{ "run --apiKey \"a b\" c", "run --apiKey *** c" },
		{ "run --no-auth --fast", "run --no-auth --fast" },
		{ "curl -H Authorization: Bearer abc x", "curl -H Authorization: Bearer *** x" },
		{ "git clone https://me:p@ss@host/a@b", "git clone https://***@host/a@b" },
		{ "get http://host/a?access_token=abc&n=1",
		  "get http://host/a?access_token=***&n=1" },
		{ "run model.api_key=abc", "run model.api_key=***" },
		{ "run --max-tokens=9 --tokenizer a --key-size 4096 monkey=1 key", NULL },
		{ "", NULL },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char *masked = secrets_mask_line(cases[i][0]);

		assert_string_equal(masked, cases[i][cases[i][1] != NULL]);
		free(masked);
	}
}

TEST(an_argument_is_masked_to_its_end_unless_a_shell_takes_it)
{
	static const char *const cases[][2] = {
		{ "env|PASSWORD=two words|run", "env|PASSWORD=***|run|" },
		{ "run|--password|two words|x", "run|--password|***|x|" },
		{ "bash|-ec|TOKEN=abc ./run", "bash|-ec|TOKEN=*** ./run|" },
		{ "run|{\"token\": \"abc\"}", "run|{\"token\": ***|" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct names words = { 0 }, masked = { 0 };
		struct text joined = { 0 };

		names_split(&words, cases[i][0], "|");
		*APPEND(words.items, words.count) = NULL;
		for (char *const *word = secrets_mask_words(&masked, words.items); *word; word++)
			text_add_format(&joined, "%s|", *word);
		assert_string_equal(text_string(&joined), cases[i][1]);
		text_free(&joined);
		names_free(&masked);
		names_free(&words);
	}
}

TEST(a_secret_goes_whatever_comes_before_it)
{
	static const char alphabet[] = "ab-=:/@ '\"\\;token";
	unsigned seed = 24;

	for (int round = 0; round < 5000; round++) {
		struct text line = { 0 };

		for (int left = rand_r(&seed) % 24; left; left--)
			text_add_char(&line, alphabet[rand_r(&seed) % (sizeof(alphabet) - 1)]);
		text_add(&line, " x --token=SECRET");
		char *masked = secrets_mask_line(text_string(&line));

		if (strstr(masked, "SECRET"))
			fail_msg("%s became %s", line.bytes, masked);
		free(masked);
		text_free(&line);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_line_loses_its_secrets_and_nothing_else),
		cmocka_unit_test(an_argument_is_masked_to_its_end_unless_a_shell_takes_it),
		cmocka_unit_test(a_secret_goes_whatever_comes_before_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
