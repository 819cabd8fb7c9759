/* The parser of the command line, over the program's own subcommands and a made-up one. */
#include "check.h"

#include "app/subcommand.h"
#include "base/parse.h"

extern const struct subcommand *const subcommands[];

struct parsed {
	struct names words;
	const struct subcommand *subcommand;
	struct options *options;
	struct reason why;
	int status;
};

static struct parsed parse(const struct subcommand *const *all, const char *line)
{
	struct parsed parsed = { 0 };

	names_split(&parsed.words, line, " ");
	*APPEND(parsed.words.items, parsed.words.count) = NULL;
	parsed.subcommand = subcommand_find(all, parsed.words.items);
	parsed.options = options_new(parsed.subcommand, parsed.words.items);
	parsed.status = options_parse(parsed.options, parsed.subcommand, all, &parsed.why);
	return parsed;
}

static void forget(struct parsed *parsed)
{
	options_free(parsed->options, parsed->subcommand);
	names_free(&parsed->words);
}

TEST(an_abbreviation_is_taken_if_it_fits_one_option_and_else_gets_its_candidates)
{
	struct parsed parsed = parse(subcommands, "pwrstat --int 2 --dur=3 --cou 4");

	assert_int_equal(parsed.status, 0);
	assert_true(parsed.options->period_ns == 2000000000 && parsed.options->count == 4);
	forget(&parsed);
	parsed = parse(subcommands, "pwrstat --d");
	assert_int_equal(parsed.status, 2);
	assert_string_equal(parsed.why.cause,
			    "'--d' may be '--duration' or '--debug'; type more of it");
	forget(&parsed);
}

/* A row such as "show or --setup" takes a letter over on purpose, to give it a second meaning. */
static int count_namesakes(const struct subcommand *subcommand, const struct option_row *option)
{
	int count = 0;

	FOR_EACH_OPTION(row, subcommand)
		count += !strcmp(row->name, option->name) ||
			 (row->letter && row->letter == option->letter &&
			  !strchr(row->name, ' ') == !strchr(option->name, ' '));
	return count;
}

TEST(no_subcommand_has_a_name_or_letter_twice)
{
	for (const struct subcommand *const *each = subcommands; *each; each++)
		FOR_EACH_OPTION(row, *each)
			if (count_namesakes(*each, row) != 1)
				fail_msg("--%s of '%s'", row->name, (*each)->name);
}

TEST(the_subcommand_is_found_past_options_and_their_values)
{
	static const char *const cases[][2] = {
		{ "pwrstat --sysroot why INFO", "info" },
		{ "pwrstat -qr 3 --name=why Bench true", "bench" },
		{ "pwrstat -o info", "" },
		{ "pwrstat help", "" },
		{ "pwrstat help top", "top" },
		{ "pwrstat -- info", "" },
		{ "pwrstat bench --name --turbostat true", "bench" },
		{ "pwrstat --out --turbostat", "" },
		{ "pwrstat -num 1 --turbostat info", "--turbostat" },
		{ "/usr/bin/turbostat -S info", "--turbostat" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct parsed parsed = parse(subcommands, cases[i][0]);

		assert_string_equal(parsed.subcommand->name, cases[i][1]);
		assert_int_equal(parsed.status, 0);
		forget(&parsed);
	}
}

struct sweep_options {
	struct options shared;
	struct names scans;
	bool to, top, totals;
};

#define AT(field) offsetof(struct sweep_options, field)

static const struct option_row sweep_rows[] = { { "top", 0, NULL, take_flag, AT(top) },
						{ "to", 0, NULL, take_flag, AT(to) },
						{ "totals", 0, NULL, take_flag, AT(totals) },
						{ "scan", 'P', "NAME MIN MAX", take_another,
						  AT(scans) },
						{ "scale", 0, NULL, take_flag, AT(top) },
						{ 0 } };

static const struct subcommand plain = { "", .options_size = sizeof(struct options) };
static const struct subcommand sweep = { "sweep", .tables = { sweep_rows }, .takes_operands = true,
					 .options_size = sizeof(struct sweep_options) };
static const struct subcommand *const made_up[] = { &plain, &sweep, NULL };

TEST(an_option_takes_several_values)
{
	struct parsed parsed = parse(made_up, "pwrstat -Pa -1 sweep sweep x --scan=b 2 3 --to y");
	const struct sweep_options *options = (void *)parsed.options;

	assert_int_equal(parsed.status, 0);
	assert_int_equal(options->scans.count, 6);
	assert_string_equal(options->scans.items[1], "-1");
	assert_string_equal(options->scans.items[3], "b");
	assert_int_equal(options->shared.operands.count, 2);
	assert_true(options->to && !options->top && !options->totals);
	forget(&parsed);
}

TEST(a_refusal_gives_advice_that_works)
{
	static const char *const cases[][2] = {
		{ "pwrstat sweep -P a 1", "'-P' needs more values: --scan NAME MIN MAX" },
		{ "pwrstat sweep --sca", "'--sca' may be '--scan' or '--scale'; type more of it" },
		{ "pwrstat sweep --totls",
		  "there is no option '--totls'; the nearest is '--totals'" },
		{ "pwrstat sweep --banana", "there is no option '--banana'; see --help" },
		{ "pwrstat --totls", "there is no option '--totls'; see --help" },
		{ "pwrstat --totals",
		  "'--totals' does not go with a plain run; see pwrstat --help" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct parsed parsed = parse(made_up, cases[i][0]);

		assert_int_equal(parsed.status, 2);
		assert_string_equal(parsed.why.cause, cases[i][1]);
		forget(&parsed);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(
			an_abbreviation_is_taken_if_it_fits_one_option_and_else_gets_its_candidates),
		cmocka_unit_test(no_subcommand_has_a_name_or_letter_twice),
		cmocka_unit_test(the_subcommand_is_found_past_options_and_their_values),
		cmocka_unit_test(an_option_takes_several_values),
		cmocka_unit_test(a_refusal_gives_advice_that_works),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
