/* Saved results with seeded damage are either refused with a cause, or compared to the end. */
#include "check.h"

#include "compare/saved.h"

#include <unistd.h>

static const char *const samples[] = {
	"time,elapsed_s,interval_s,package,phase,pkg_w,pkg_j\n"
	"1,1.0,1.0,0,\"a,b\",5.5,5.5\n1,1.0,1.0,1,\"a,b\",2,2\n3,3.0,2.0,0,c,5,10\n3,3.0,2.0,1,c,,"
	"\n",
	"name;number;elapsed_s;pkg_j\r\na;1;1,5;3\r\nb;2;2,5;4\r\na;1;1,25;5\r\nb;2;2;6\r\n",
	"{\"elapsed_s\":1,\"interval_s\":1,\"phase\":\"a\",\"pkg_w\":3}\n"
	"{\"elapsed_s\":1,\"interval_s\":1,\"phase\":null,\"pkg_w\":4}\n",
	"{\"results\":[{\"name\":\"a\",\"mean\":{\"pkg_j\":1},\"runs\":[{\"elapsed_s\":1,\"pkg_j\":"
	"2},"
	"{\"elapsed_s\":2,\"pkg_j\":0}]},{\"command\":\"b\",\"times\":[1,2]}],\"labels\":{\"a\":"
	"\"1\"}}",
	"{\"elapsed_s\":2,\"totals\":{\"pkg_j\":4},\"info\":{\"kernel\":{\"release\":\"6\"}},"
	"\"phases\":[{\"name\":\"a\",\"elapsed_s\":1,\"totals\":{\"pkg_j\":1}}]}",
	"elapsed_s,interval_s,phase,total_w,covers,exit_status,cpu_s\n"
	"1,1,,5,pkg,,\n2,1,a,6,pkg,,\n3,1,a,4,pkg,0,1.5\n1,1,a,4,pkg cpus=1,1,2.5\n",
	"{\"covers\":\"pkg\",\"results\":[{\"command\":\"b\",\"times\":[1,2],\"exit_codes\":[0,1],"
	"\"figures\":{\"pkg_j\":{\"mean\":2,\"values\":[1,3]}}}],\"x\":[[{}],{\"y\":[]}]}",
};

static int read_text(struct saved *saved, const char *text, struct reason *why)
{
	int ends[2];

	assert_int_equal(pipe(ends), 0);
	assert_int_equal(write(ends[1], text, strlen(text)), strlen(text));
	close(ends[1]);
	struct lookahead ahead = { saved, SIZE_MAX, { ends[0] } };

	lookahead_fill(&ahead);
	saved_read(&ahead);
	text_free(&ahead.bytes);
	input_close(&ahead.input);
	*why = saved->why;
	return saved_is_refused(saved) ? -1 : 0;
}

static bool compare_texts(const char *first, const char *second)
{
	const char *texts[] = { first, second };
	struct trial_options options = { .gates = { { "pkg_j", 3, 1 }, { "pkg_w", 3, 1 } }, 2 };
	struct matching matching = { .report.options = &options, .drift = 0.02 };
	struct reason why = { 0 };
	struct text out = { 0 };
	int result = 0;

	for (size_t i = 0; i < ARRAY_SIZE(texts) && !result; i++) {
		struct saved *saved = APPEND(matching.files, matching.n_files);

		saved->path = "file";
		saved->matching = &matching;
		result = read_text(saved, texts[i], &why);
	}
	if (!result && !(result = matching_make(&matching, &why))) {
		compare_report_make(&matching);

		trial_report_conclude(&matching.report);
		for (const struct format *const *format = compare_formats; *format; format++) {
			if ((*format)->report) {
				(*format)->report(&out, &matching.report);
				continue;
			}
			struct doc doc =
				doc_begin(&out, (*format)->medium, (struct terminal){ 40 }, "");

			trial_report_add_blocks(&doc, &matching.report);
			doc_end(&doc);
		}
		trial_report_free(&matching.report);
	}
	assert_true(result ? why.cause[0] : !strstr(text_string(&out), "nan%"));
	text_free(&out);
	matching_free(&matching);
	return !result;
}

TEST(damaged_files_are_refused_or_compared)
{
	static const char alphabet[] = "0019e-.,;\"\n{}[]a ";
	uint64_t seed = 5;

	for (size_t i = 0; i < ARRAY_SIZE(samples); i++) {
		assert_true(compare_texts(samples[i], samples[i]));
		for (int left = 300; left; left--) {
			char *copy = alloc_string(samples[i]);

			for (uint64_t edits = 1 + random_below(&seed, 2); edits; edits--)
				copy[random_below(&seed, strlen(samples[i]))] =
					alphabet[random_below(&seed, sizeof(alphabet))];
			compare_texts(copy, left % 2 ? copy : samples[left % ARRAY_SIZE(samples)]);
			free(copy);
		}
	}
}

/* The walker must accept just what jansson does, wherever it passes a member over. */
TEST(a_document_is_refused_unless_it_is_json)
{
	static const char extra[] = "[{\"a\":[1,-2.5e3,[]],\"b\":{}},\"x\\\"]\",true,null]";
	static const char alphabet[] = "01,:\"{}[] \n";
	uint64_t seed = 6;

	for (int left = 3000; left; left--) {
		char *text = alloc_format("{\"elapsed_s\":1,\"totals\":{},\"z\":%s}", extra);
		char *member = strchr(text, '[');

		for (uint64_t edits = random_below(&seed, 3); edits; edits--)
			member[random_below(&seed, sizeof(extra))] =
				alphabet[random_below(&seed, sizeof(alphabet) - 1)];
		json_t *whole = json_loads(text, 0, NULL);

		if (compare_texts(text, text) != (whole != NULL))
			fail_msg("%s", text);
		json_decref(whole);
		free(text);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(damaged_files_are_refused_or_compared),
		cmocka_unit_test(a_document_is_refused_unless_it_is_json),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
