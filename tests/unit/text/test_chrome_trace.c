/* The scanner of others' traces, held against jansson. */
#include "check.h"

#include "text/chrome_trace.h"

#include <jansson.h>

static uint64_t roll(uint64_t *dice)
{
	*dice ^= *dice << 13;
	*dice ^= *dice >> 7;
	return *dice ^= *dice << 17;
}

/* Each would mislead a scanner that took a string for structure. */
static json_t *decoy(uint64_t *dice)
{
	static const char *const words[] = { "]}", "\\", "\"ts\":9", "traceEvents", "ts", "{[\"" };

	return json_pack("{s:s, s:i, s:[{s:i}], s:i}", "name",
			 words[roll(dice) % ARRAY_SIZE(words)], "ts", 999999, "traceEvents", "pid",
			 999999, "baseTimeNanoseconds", 1);
}

/* Event N starts at 1000 + N microseconds, in process N. */
static json_t *make_trace(uint64_t *dice, int n_events, json_int_t base_ns)
{
	json_t *events = json_array();

	for (int i = 0; i < n_events; i++)
		json_array_append_new(events, json_pack("{s:o, s:s, s:f, s:i}", "args", decoy(dice),
							"name", "ts", "ts", 1000.0 + i, "pid", i));
	if (!base_ns)
		return events;
	return json_pack("{s:[o], s:o, s:I, s:[o]}", "a", decoy(dice), "traceEvents", events,
			 "baseTimeNanoseconds", base_ns, "z", decoy(dice));
}

TEST(an_event_can_be_put_behind_the_last_of_any_trace)
{
	uint64_t dice = 7;

	for (int round = 0; round < 500; round++) {
		int n_events = 1 + (int)(roll(&dice) % 9);
		json_int_t base_ns = roll(&dice) % 2 ? 1790000000123456789 : 0;
		json_t *tree = make_trace(&dice, n_events, base_ns);
		char *bytes = json_dumps(tree, JSON_INDENT(roll(&dice) % 3) |
						       (round % 2 ? JSON_SORT_KEYS : 0));
		struct chrome_trace trace;

		assert_null(chrome_trace_scan(&trace, bytes, strlen(bytes)));
		assert_int_equal(trace.base_ns, base_ns);
		assert_int_equal(trace.first_ns, 1000000);
		assert_int_equal(trace.last_ns, 1000 * (999 + n_events));
		assert_int_equal(trace.highest_id, n_events - 1);
		char *longer = alloc_format("%.*s,7%s", (int)trace.events_end, bytes,
					    bytes + trace.events_end);
		json_t *read = json_loads(longer, 0, NULL);

		json_array_append_new(base_ns ? json_object_get(tree, "traceEvents") : tree,
				      json_integer(7));
		assert_true(json_equal(read, tree));
		size_t length = roll(&dice) % strlen(bytes);

		bytes[length] = '\0';
		assert_true(chrome_trace_scan(&trace, bytes, length) ||
			    (!base_ns && trace.is_open));
		json_decref(read);
		json_decref(tree);
		free(longer);
		free(bytes);
	}
}

TEST(any_bytes_are_scanned_within_their_bounds)
{
	static const char *const pieces[] = {
		"{",       "}",        "[", "]", "\"", "\\", ":", ",", "1e999", "\"traceEvents\":",
		"\"ts\":", "\"pid\":", "-5"
	};
	uint64_t dice = 11;

	for (int round = 0; round < 20000; round++) {
		struct text text = { 0 };
		struct chrome_trace trace;

		for (uint64_t left = roll(&dice) % 16; left; left--)
			text_add(&text, pieces[roll(&dice) % ARRAY_SIZE(pieces)]);
		char *exact = alloc_string(text_string(&text));

		if (!chrome_trace_scan(&trace, exact, text.length))
			assert_in_range(trace.events_end, 1, text.length);
		free(exact);
		text_free(&text);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_event_can_be_put_behind_the_last_of_any_trace),
		cmocka_unit_test(any_bytes_are_scanned_within_their_bounds),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
