/* Slurm's short forms of its lists. */
#include "check.h"

#include "base/text.h"
#include "job/launcher.h"

static uint64_t roll(uint64_t *dice)
{
	*dice ^= *dice << 13;
	*dice ^= *dice >> 7;
	return *dice ^= *dice << 17;
}

static void check_hosts(const char *list, const char *expected)
{
	struct names hosts = { 0 };
	struct text all = { 0 };

	assert_int_equal(slurm_expand_hosts(&hosts, list), expected != NULL);
	for (size_t i = 0; i < hosts.count && expected; i++)
		text_add_format(&all, "%s ", hosts.items[i]);
	assert_string_equal(text_string(&all), expected ? expected : "");
	names_free(&hosts);
	text_free(&all);
}

TEST(a_list_of_hosts_keeps_its_zeros_and_may_have_several_ranges_in_a_name)
{
	check_hosts("a[08-10,12],b,c[9-10]", "a08 a09 a10 a12 b c9 c10 ");
	check_hosts("r[1-2]n[01,03]-ib", "r1n01-ib r1n03-ib r2n01-ib r2n03-ib ");
	check_hosts("n[1-2", NULL);
	check_hosts("n[2-1]", NULL);
	check_hosts("n[0-999999999]", NULL);
	check_hosts("", NULL);
}

TEST(short_forms_give_back_the_lists_that_they_were_made_of)
{
	uint64_t dice = 3;

	for (int round = 0; round < 500; round++) {
		struct text counts = { 0 }, hosts = { 0 }, expected = { 0 };
		int tasks[64], n_nodes = 0;

		for (uint64_t left = 1 + roll(&dice) % 8; left; left--) {
			int count = 1 + (int)(roll(&dice) % 200),
			    repeats = 1 + (int)(roll(&dice) % 8);
			int first = (int)(roll(&dice) % 120), width = 1 + (int)(roll(&dice) % 4);

			text_add_format(&counts, repeats > 1 ? "%d(x%d)," : "%d,", count, repeats);
			text_add_format(&hosts, "n[%0*d-%0*d],", width, first, width,
					first + repeats - 1);
			for (int i = 0; i < repeats; i++) {
				tasks[n_nodes++] = count;
				text_add_format(&expected, "n%0*d ", width, first + i);
			}
		}
		counts.length--;
		hosts.length--;
		for (int node = 0; node <= n_nodes; node++)
			assert_int_equal(slurm_count_at(text_string(&counts), node),
					 node < n_nodes ? tasks[node] : 0);
		check_hosts(text_string(&hosts), text_string(&expected));
		text_free(&counts);
		text_free(&hosts);
		text_free(&expected);
	}
}

TEST(no_list_gives_a_negative_count_or_an_empty_name)
{
	static const char letters[] = "[],-(x)n0129";
	uint64_t dice = 5;

	for (int round = 0; round < 20000; round++) {
		size_t length = roll(&dice) % 12;
		char *list = ALLOC(char, length + 1);
		struct names hosts = { 0 };

		for (size_t i = 0; i < length; i++)
			list[i] = letters[roll(&dice) % strlen(letters)];
		assert_true(slurm_count_at(list, round % 3) >= 0);
		slurm_expand_hosts(&hosts, list);
		assert_false(names_have(&hosts, ""));
		names_free(&hosts);
		free(list);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			a_list_of_hosts_keeps_its_zeros_and_may_have_several_ranges_in_a_name),
		cmocka_unit_test(short_forms_give_back_the_lists_that_they_were_made_of),
		cmocka_unit_test(no_list_gives_a_negative_count_or_an_empty_name),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
