/* Parsers and printers: the cases that people and kernels produce, and seeded random ones. */
#include "check.h"

#include "base/parse.h"
#include "base/units.h"
#include "source/perf/pmu.h"
#include "source/procfs.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

enum { ROUNDS = 20000 };

static void check_fixed(double value, int decimals, int width, const char *expected)
{
	struct text text = { 0 };

	text_add_fixed(&text, value, decimals, width);
	assert_string_equal(text_string(&text), expected);
	text_free(&text);
}

/* At a tie, to within a double's precision, either neighbour is as good. */
TEST(fixed_point_text_agrees_with_printf)
{
	uint64_t seed = 1;
	char expected[96];

	for (int round = 0; round < ROUNDS; round++) {
		int decimals = (int)random_below(&seed, 10), width = (int)random_below(&seed, 16);
		double value = ldexp((double)random_below(&seed, UINT64_C(1) << 53) - 0x1p52,
				     (int)random_below(&seed, 90) - 75);
		double scaled = fabs(value) * pow(10, decimals);

		if (scaled < 0x1p52 && fabs(scaled - floor(scaled) - 0.5) <= scaled * 0x1p-51)
			continue;
		snprintf(expected, sizeof(expected), "%*.*f", width, decimals,
			 scaled < 0.5 ? 0 : value);
		check_fixed(value, decimals, width, expected);
	}
}

TEST(fixed_point_text_carries_and_has_no_minus_zero)
{
	check_fixed(99.996, 2, 7, " 100.00");
	check_fixed(-0.004, 2, 0, "0.00");
	check_fixed(-0.006, 2, 0, "-0.01");
	check_fixed(0x1p64, 0, 0, "18446744073709551616");
}

TEST(times_are_utc_and_cut_to_the_millisecond)
{
	struct text text = { 0 };

	text_add_time(&text, 1709251199 * NS_PER_S + 999999999);
	assert_string_equal(text_string(&text), "2024-02-29T23:59:59.999Z");
	text_free(&text);
}

TEST(whole_numbers_survive_printing_and_spaces)
{
	uint64_t seed = 2, natural;
	int64_t whole;
	char text[40];

	for (int round = 0; round < ROUNDS; round++) {
		uint64_t value = random_below(&seed, UINT64_MAX) >> random_below(&seed, 64);

		snprintf(text, sizeof(text), round % 2 ? " %" PRIu64 "\r\n" : "0X%" PRIx64, value);
		assert_true(parse_u64(text, &natural) && natural == value);
		snprintf(text, sizeof(text), "\t%" PRId64 " ", (int64_t)value);
		assert_true(parse_i64(text, &whole) && whole == (int64_t)value);
	}
	assert_true(parse_u64("010", &natural) && natural == 10);
}

TEST(what_is_no_number_is_refused)
{
	static const char *const texts[] = { "",   " ",  "<unknown>", "1 2", "1,5",
					     "5x", "0x", "nan",       "inf", "1e999" };
	uint64_t natural;
	int64_t whole;
	double real;

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		if (parse_u64(texts[i], &natural) || parse_i64(texts[i], &whole) ||
		    parse_double(texts[i], &real) || parse_duration(texts[i], &whole))
			fail_msg("'%s' was accepted", texts[i]);
	assert_false(parse_u64("-1", &natural));
	assert_false(parse_u64("18446744073709551616", &natural));
	assert_false(parse_i64("9223372036854775808", &whole));
	assert_false(parse_duration("-1s", &whole));
	assert_false(parse_duration("367d", &whole));
}

TEST(the_kernels_energy_scale_is_read_exactly)
{
	double scale;

	assert_true(parse_double("2.3283064365386962890625e-10\n", &scale) && scale == 0x1p-32);
}

TEST(durations_are_exact_in_every_unit_and_letter_case)
{
	static const struct {
		const char *name;
		int64_t thousandth_ns;
	} units[] = { { "", 1000000 },   { "us", 1 },         { " MS", 1000 },    { "s ", 1000000 },
		      { "m", 60000000 }, { "Min", 60000000 }, { "h", 3600000000 } };
	uint64_t seed = 3;
	int64_t duration_ns;
	char text[40];

	for (int round = 0; round < ROUNDS; round++) {
		size_t unit = random_below(&seed, ARRAY_SIZE(units));
		int count = (int)random_below(&seed, 100000);

		snprintf(text, sizeof(text), "%d.%03d%s", count / 1000, count % 1000,
			 units[unit].name);
		assert_true(parse_duration(text, &duration_ns));
		assert_int_equal(duration_ns, count * units[unit].thousandth_ns);
	}
}

static void add_mask(struct text *mask, const bool *members)
{
	for (int word = MAX_CPUS / 32 - 1; word >= 0; word--) {
		unsigned bits = 0;

		for (int bit = 0; bit < 32; bit++)
			bits |= (unsigned)members[32 * word + bit] << bit;
		text_add_format(mask, word ? "%08x," : "%08x\n", bits);
	}
}

static void check_members(const struct cpuset *set, const bool *members)
{
	int count = 0, walked = 0;

	for (int cpu = 0; cpu < MAX_CPUS; cpu++)
		count += members[cpu];
	FOR_EACH_IN_CPUSET(cpu, set)
		walked += members[cpu];
	assert_int_equal(walked, count);
	assert_int_equal(cpuset_count(set), count);
}

TEST(cpu_lists_and_masks_name_the_same_cpus_as_a_plain_array)
{
	uint64_t seed = 4;

	for (int round = 0; round < 200; round++) {
		bool members[MAX_CPUS] = { 0 };
		struct text list = { 0 }, mask = { 0 };
		struct cpuset set;

		for (uint64_t left = random_below(&seed, 8); left; left--) {
			int last = MAX_CPUS - 1 - (int)random_below(&seed, round % 2 ? 130 : 8000);
			int first = last - (int)random_below(&seed, 130);

			memset(members + first, true, last - first + 1);
			text_add_format(&list, "%d-%d%s", first, last, left > 1 ? ", " : "\n");
		}
		assert_int_equal(cpuset_parse_list(&set, text_string(&list)), 0);
		check_members(&set, members);
		text_clear(&list);
		text_add_cpu_list(&list, &set);
		assert_int_equal(cpuset_parse_list(&set, text_string(&list)), 0);
		check_members(&set, members);
		add_mask(&mask, members);
		assert_int_equal(cpuset_parse_mask(&set, text_string(&mask)), 0);
		check_members(&set, members);
		text_free(&list);
		text_free(&mask);
	}
}

TEST(bad_cpu_lists_are_told_from_those_that_are_too_long)
{
	static const char *const lists[] = { "3-1", "-1", "1-", "a", "1,,2", "0.5", "1-2-3" };
	struct cpuset set;

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++)
		assert_int_equal(cpuset_parse_list(&set, lists[i]), -EINVAL);
	assert_int_equal(cpuset_parse_list(&set, "0-8192"), -ERANGE);
	assert_int_equal(cpuset_parse_list(&set, "99999999999999999999"), -ERANGE);
}

static void check_one_line(const char *bytes, size_t size, const char *expected)
{
	char clean[32];

	parse_one_line(clean, size, bytes, strlen(bytes));
	assert_string_equal(clean, expected);
}

TEST(foreign_text_becomes_one_line_of_whole_characters)
{
	check_one_line("a\tb\r\n\033[m\xC2\x9B", 32, "a b   [m ");
	check_one_line("\xC0\xAF\xED\xA0\x80\xE2\x82", 32, "???????");
	check_one_line("5 \xE2\x82\xAC", 6, "5 \xE2\x82\xAC");
	check_one_line("5 \xE2\x82\xAC", 5, "5 ");
}

TEST(a_pmu_format_scatters_a_value_over_its_ranges)
{
	uint64_t seed = 5;

	for (int round = 0; round < 1000; round++) {
		uint64_t value = random_below(&seed, 1 << 13),
			 config[N_CONFIG_WORDS] = { 0, 0xAB00 };

		assert_int_equal(pmu_apply_format(config, "config1:0-7,32-35", value),
				 value < 1 << 12);
		if (value < 1 << 12)
			assert_true(config[1] == (0xAB00 | (value & 0xFF) | value >> 8 << 32));
		assert_true(!config[0] && !config[2]);
	}
	assert_false(pmu_apply_format((uint64_t[N_CONFIG_WORDS]){ 0 }, "config:0-64", 1));
	assert_false(pmu_apply_format((uint64_t[N_CONFIG_WORDS]){ 0 }, "config9:0", 1));
}

enum { N_LINES = 12, N_CPUS = 6 };

struct interrupts {
	uint32_t counts[N_LINES][N_CPUS];
	uint32_t lines, cpus; /* a bit for each that is listed */
	struct text text;
};

static void print_interrupts(struct interrupts *table)
{
	text_clear(&table->text);
	for (int line = -1; line < N_LINES; line++) {
		if (line >= 0 && !(table->lines >> line & 1))
			continue;
		if (line >= 0)
			text_add_format(&table->text, line < 8 ? "%4d:" : "LO%d:", 3 * line);
		for (int cpu = 0; cpu < N_CPUS; cpu++)
			if (table->cpus >> cpu & 1)
				text_add_format(&table->text, line < 0 ? " CPU%u" : " %u",
						line < 0 ? (unsigned)cpu
							 : table->counts[line][cpu]);
		text_add(&table->text, line < 0 ? "\n" : "  IR-PCI-MSI 524288-edge eth0\n");
	}
	text_add_format(&table->text, "ERR: %u\n", table->counts[0][0]);
}

TEST(interrupts_rise_by_the_cells_that_both_texts_have_across_wraps)
{
	struct interrupt_tally *tally = ALLOC(struct interrupt_tally, 1);
	struct interrupts tables[2] = { { .cpus = 3 } };
	uint64_t seed = 6, expected[N_CPUS] = { 0 };

	print_interrupts(&tables[0]);
	for (int round = 0; round < 500; round++) {
		struct interrupts *earlier = &tables[round % 2], *later = &tables[1 - round % 2];

		later->lines = random_bits(&seed) | 1U << random_below(&seed, N_LINES);
		later->cpus = random_bits(&seed) | 3U << random_below(&seed, N_CPUS - 1);
		for (int cell = 0; cell < N_LINES * N_CPUS; cell++) {
			int line = cell / N_CPUS, cpu = cell % N_CPUS;
			uint32_t rise = random_bits(&seed) >> 3;

			later->counts[line][cpu] = earlier->counts[line][cpu] + rise;
			if ((earlier->lines & later->lines) >> line &
			    (earlier->cpus & later->cpus) >> cpu & 1)
				expected[cpu] += rise;
		}
		print_interrupts(later);
		interrupts_add_rise(tally, text_string(&earlier->text), text_string(&later->text));
		assert_memory_equal(tally->all, expected, sizeof(expected));
	}
	text_free(&tables[0].text);
	text_free(&tables[1].text);
	free(tally);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(fixed_point_text_agrees_with_printf),
		cmocka_unit_test(fixed_point_text_carries_and_has_no_minus_zero),
		cmocka_unit_test(times_are_utc_and_cut_to_the_millisecond),
		cmocka_unit_test(whole_numbers_survive_printing_and_spaces),
		cmocka_unit_test(what_is_no_number_is_refused),
		cmocka_unit_test(the_kernels_energy_scale_is_read_exactly),
		cmocka_unit_test(durations_are_exact_in_every_unit_and_letter_case),
		cmocka_unit_test(cpu_lists_and_masks_name_the_same_cpus_as_a_plain_array),
		cmocka_unit_test(bad_cpu_lists_are_told_from_those_that_are_too_long),
		cmocka_unit_test(foreign_text_becomes_one_line_of_whole_characters),
		cmocka_unit_test(a_pmu_format_scatters_a_value_over_its_ranges),
		cmocka_unit_test(interrupts_rise_by_the_cells_that_both_texts_have_across_wraps),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
