/* One set of rows in every syntax, and the writer of JSON documents. */
#include "fake_alloc.h"
#include "rig.h"
#include "text/records.h"

static void add_row(struct records *records, const char *name, double joules, double ratio)
{
	records_add_text(records, (struct field){ "name", .shown = { "Name" }, .label = "name" },
			 name);
	records_add_number(records, (struct field){ "secret", .is_left_out = true }, 1);
	records_add_number(records,
			   (struct field){ "pkg_j", 3, .shown = { "Joules" },
					   .metric = "joules_total", .help = "Energy" },
			   joules);
	records_add_number(records, (struct field){ "ratio", .digits = 4 }, ratio);
	records_end_row(records);
}

static struct records two_rows(void)
{
	struct records records = { 0 };

	records_add_shared(&records, (struct field){ "time", .is_date = true },
			   (struct cell){ .bits = 86400500000000, .state = CELL_VALUE });
	add_row(&records, "=a,\"b\\\"", 1.5, 2.0 / 3);
	add_row(&records, "c\033\xff", NAN, 1e-9);
	return records;
}

static void check(struct text *out, const char *expected)
{
	assert_string_equal(text_string(out), expected);
	text_free(out);
}

TEST(lines_quote_text_and_leave_missing_cells_empty)
{
	struct records records = two_rows();
	struct text out = { 0 };

	records_write_heading(&out, &records, RECORDS_CSV_CRLF);
	records_write(&out, &records, RECORDS_CSV_CRLF);
	check(&out, "time,name,pkg_j,ratio\r\n"
		    "1970-01-02T00:00:00.500Z,\"'=a,\"\"b\\\"\"\",1.500,0.6667\r\n"
		    "1970-01-02T00:00:00.500Z,c ?,,1e-09\r\n");
	records_share(&records, 0, (struct cell){ .state = CELL_MISSING });
	records_write_heading(&out, &records, RECORDS_JSON_LINES);
	records_write(&out, &records, RECORDS_JSON_LINES);
	check(&out,
	      "{\"time\":null,\"name\":\"=a,\\\"b\\\\\\\"\",\"pkg_j\":1.500,\"ratio\":0.6667}\n"
	      "{\"time\":null,\"name\":\"c ?\",\"pkg_j\":null,\"ratio\":1e-09}\n");
	records_free(&records);
}

TEST(tables_and_metrics_have_only_their_own_fields)
{
	struct records records = two_rows();
	struct metrics_page page = { 0 };
	struct table table = { 0 };
	struct text out = { 0 };

	records_fill_table(&table, &records);
	table_write_text(&out, &table, &(struct terminal){ 0 });
	check(&out, "   Name  Joules\n=a,\"b\\\"   1.500\n    c ?       -\n");
	metrics_page_add_label(&page, "rack", "a\nb");
	records_write_metrics(&out, &page, &records);
	check(&out, "# HELP pwrstat_joules_total Energy.\n# TYPE pwrstat_joules_total counter\n"
		    "pwrstat_joules_total{name=\"=a,\\\"b\\\\\\\"\",rack=\"a b\"} 1.5\n");
	text_free(&page.labels);
	table_free(&table);
	records_free(&records);
}

TEST(a_document_sent_in_parts_is_the_one_that_jansson_writes)
{
	struct records records = { 0 };
	struct text out = { 0 }, whole = { 0 };
	struct json_writer json = { &out };

	add_row(&records, "tab\t", 1.5, NAN);
	json_open_object(&json, NULL);
	json_write_members(&json, json_pack("{s:[i, {s:s}]}", "a \"key\"", 1, "b", "c"));
	json_open_array(&json, "none");
	text_add(&whole, text_string(&out));
	text_clear(&out);
	json_close(&json);
	json_write_records(&json, "rows", &records);
	json_close(&json);
	text_add(&whole, text_string(&out));
	json_t *due = json_pack("{s:[i, {s:s}], s:[], s:[{s:s, s:f, s:n}]}", "a \"key\"", 1, "b",
				"c", "none", "rows", "name", "tab\t", "pkg_j", 1.5, "ratio");
	char *dumped = json_dumps(due, JSON_INDENT(2));

	text_clear(&out);
	text_add_format(&out, "%s\n", dumped);
	check(&whole, text_string(&out));
	free(dumped);
	json_decref(due);
	text_free(&out);
	records_free(&records);
}

TEST(rows_of_the_same_size_allocate_nothing)
{
	struct records records = { 0 };
	struct text out = { 0 };

	for (int round = 0; round < 2; round++) {
		fake_fail_allocation(round);
		text_clear(&out);
		records_clear(&records);
		add_row(&records, "caf\xc3\xa9, \"x\"", 1, 2);
		records_write(&out, &records, RECORDS_CSV);
		records_write(&out, &records, RECORDS_JSON_LINES);
	}
	assert_false(fake_allocation_has_failed());
	fake_fail_allocation(0);
	text_free(&out);
	records_free(&records);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(lines_quote_text_and_leave_missing_cells_empty),
		cmocka_unit_test(tables_and_metrics_have_only_their_own_fields),
		cmocka_unit_test(a_document_sent_in_parts_is_the_one_that_jansson_writes),
		cmocka_unit_test(rows_of_the_same_size_allocate_nothing),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
