/* The same blocks in each medium. */
#include "check.h"

#include "document/document.h"

static void assert_written(const struct medium *medium, struct terminal terminal, const char *part)
{
	struct text out = { 0 };
	struct doc doc = doc_begin(&out, medium, terminal, "<name>");

	doc.is_prose = true;
	doc_gap(&doc);
	doc_say(&doc, DOC_ALERT, "one two three four five <b>\033[2J");
	doc_flush(&doc, DOC_DETAIL);
	doc_table(&doc, &(struct table){ 0 }, NULL);
	doc_say(&doc, DOC_COMMAND, "tee 'a b c d e' /some/file");
	text_add(&doc.words, "<svg/>");
	doc_flush(&doc, DOC_CHART);
	doc_gap(&doc);
	doc_add(&doc, (struct doc_block){ DOC_ROW, "*a*", "Label" });
	doc_add(&doc, (struct doc_block){ DOC_ROW, "b", "Label" });
	doc_add(&doc, (struct doc_block){ DOC_SERIES, "C1 5%, C6 95%", "CPUs" });
	doc_gap(&doc);
	doc_end(&doc);
	if (medium->is_page)
		assert_non_null(strstr(text_string(&out), part));
	else
		assert_string_equal(text_string(&out), part);
	text_free(&out);
}

TEST(text_wraps_without_counting_styles_and_keeps_pieces_whole)
{
	assert_written(&text_medium, (struct terminal){ 23, .colour = true },
		       "\033[1;31mone two three four five\n"
		       "  <b> [2J\033[0m\n"
		       "\033[36m    tee 'a b c d e' \\\n"
		       "    /some/file\033[0m\n"
		       "\n"
		       "Label           *a*\n"
		       "                b\n"
		       "  CPUs       C1 5%,\n"
		       "             C6 95%\n");
}

TEST(markdown_quotes_words_but_not_a_command)
{
	assert_written(&markdown_medium, (struct terminal){ 23 },
		       "**one two three four five &lt;b&gt; \\[2J**\n\n"
		       "```sh\ntee 'a b c d e' /some/file\n```\n\n"
		       "- Label: \\*a\\*\n"
		       "  - b\n\n"
		       "- CPUs: C1 5%, C6 95%\n");
}

TEST(a_page_quotes_all_but_its_charts_and_closes_its_lists)
{
	assert_written(&html_medium, (struct terminal){ 0 }, "<title>&#60;name&#62;</title>");
	assert_written(&html_medium, (struct terminal){ 0 },
		       "five &#60;b&#62; [2J</p>\n"
		       "<pre>tee &#39;a b c d e&#39; /some/file</pre>\n"
		       "<svg/><ul class=\"labelled\"><li><span>Label</span> <b>*a*</b></li>\n"
		       "<li><span></span> <b>b</b></li>\n</ul>\n");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(text_wraps_without_counting_styles_and_keeps_pieces_whole),
		cmocka_unit_test(markdown_quotes_words_but_not_a_command),
		cmocka_unit_test(a_page_quotes_all_but_its_charts_and_closes_its_lists),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
