/* Saved results with seeded damage are either refused with a cause, or compared to the end. */
#include "check.h"

#include "compare/matching.h"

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
};

static bool compare_texts(const char *first, const char *second)
{
	const char *texts[] = { first, second };
	struct matching matching = { 0 };
	struct names asked_for = { 0 };
	struct reason why = { 0 };
	struct text out = { 0 };
	int result = 0;

	for (size_t i = 0; i < ARRAY_SIZE(texts) && !result; i++) {
		struct saved *saved = APPEND(matching.files, matching.n_files);

		saved->path = "file";
		saved->asked_for = &asked_for;
		result = saved_read(saved, texts[i], strlen(texts[i]), &why);
	}
	if (!result && !(result = matching_make(&matching, &why))) {
		struct trial_options options = { 0 };
		struct trial_report report = compare_report_make(&matching, &options);

		for (const struct format *const *format = compare_formats; *format; format++) {
			if ((*format)->report) {
				(*format)->report(&out, &report);
				continue;
			}
			struct doc doc =
				doc_begin(&out, (*format)->medium, (struct terminal){ 40 }, "");

			trial_report_add_blocks(&doc, &report);
			doc_end(&doc);
		}
		names_free(&report.warnings);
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

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(
		damaged_files_are_refused_or_compared) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
