/* The table of strings in its three spellings, and the widths that it rests on. */
#include "rig.h"
#include "text/table.h"

#include <math.h>

static struct table two_rows(void)
{
	struct table table = { 0 };

	table_add_column(&table,
			 (struct table_column){ "Name", .align = TABLE_LEFT, .is_id = true });
	table_add_column(&table, (struct table_column){ "Watts", "<power>" });
	table_add_column(&table, (struct table_column){ "Joules", .drop_rank = 1 });
	table_add_column(&table, (struct table_column){ "Count" });
	table_add(&table, "cafe\xCC\x81");
	table_add_number(&table, 1.5, 2);
	table_add_number(&table, NAN, 2);
	table_add(&table, "7");
	table_add(&table, "日本|\033<");
	table_add_number(&table, 1234.5, 1);
	table_add_number(&table, 3, 0);
	table_add(&table, "");
	return table;
}

static void check_text(struct table table, int width, const char *expected)
{
	struct text out = { 0 };

	table_write_text(&out, &table, &(struct terminal){ width });
	assert_string_equal(text_string(&out), expected);
	text_free(&out);
	table_free(&table);
}

static void widths_are_the_terminals_in_the_c_locale(void **state)
{
	struct text out = { 0 };

	(void)state;
	assert_int_equal(text_width("Tiếng Việt"), 10);
	assert_int_equal(text_width("cafe\xCC\x81"), 4);
	assert_int_equal(text_width("日本🔥"), 6);
	assert_int_equal(text_width("a\xFF\xE3"), 3);
	text_add_cut(&out, "日本語です", 8);
	text_add_wrapped(&out, " éé éé éé", 13, 1);
	assert_string_equal(text_string(&out), "日本... éé éé\n éé\n");
	text_free(&out);
}

static void cells_line_up_and_no_line_ends_in_spaces(void **state)
{
	(void)state;
	check_text(two_rows(), 0,
		   "Name      Watts  Joules  Count\n"
		   "cafe\xCC\x81       1.50       -      7\n"
		   "日本| <  1234.5       3\n");
}

static void a_narrow_terminal_drops_what_it_may_and_then_repeats_the_ids(void **state)
{
	(void)state;
	check_text(two_rows(), 22,
		   "Name      Watts  Count\ncafe\xCC\x81       1.50      7\n日本| <  1234.5\n");
	check_text(two_rows(), 21,
		   "Name      Watts\ncafe\xCC\x81       1.50\n日本| <  1234.5\n\n"
		   "Name     Count\ncafe\xCC\x81         7\n日本| <\n");
}

static struct table with_words(enum table_align align)
{
	struct table table = { 0 };

	table_add_column(&table,
			 (struct table_column){ "Id", .align = TABLE_LEFT, .max_width = 5 });
	table_add_column(&table, (struct table_column){ "Words", .align = align });
	table_add(&table, "abcdefg");
	table_add(&table, "one two three four five six seven");
	return table;
}

static void the_last_column_wraps_or_is_cut_at_the_edge(void **state)
{
	(void)state;
	check_text(with_words(TABLE_WRAP), 35,
		   "Id     Words\nab...  one two three four five six\n       seven\n");
	check_text(with_words(TABLE_WRAP), 26,
		   "Id     Words\nab...\n    one two three four\n    five six seven\n");
	check_text(with_words(TABLE_CUT), 17, "Id     Words\nab...  one two...\n");
	check_text(with_words(TABLE_CUT), 0,
		   "Id       Words\nabcdefg  one two three four five six seven\n");
}

static void markdown_and_html_keep_text_as_text(void **state)
{
	struct table table = two_rows();
	struct text out = { 0 };

	(void)state;
	table_write_markdown(&out, &table);
	assert_string_equal(text_string(&out), "| Name | Watts | Joules | Count |\n"
					       "|:--|--:|--:|--:|\n"
					       "| cafe\xCC\x81 | 1.50 | - | 7 |\n"
					       "| 日本\\| &lt; | 1234.5 | 3 |  |\n");
	table_write_html(&out, &table);
	assert_non_null(strstr(text_string(&out), "<th title=\"&#60;power&#62;\">Watts</th>"));
	assert_non_null(strstr(out.bytes, ">日本| &#60;</th><td>1234.5</td>"));
	text_free(&out);
	table_free(&table);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(widths_are_the_terminals_in_the_c_locale),
		cmocka_unit_test(cells_line_up_and_no_line_ends_in_spaces),
		cmocka_unit_test(a_narrow_terminal_drops_what_it_may_and_then_repeats_the_ids),
		cmocka_unit_test(the_last_column_wraps_or_is_cut_at_the_edge),
		cmocka_unit_test(markdown_and_html_keep_text_as_text),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
