/* The words for a description, with registers that no made-up tree can give. */
#include "check.h"

#include "describe/describe.h"

/* The JSON is written with ' for ". */
static json_t *parse(const char *spelt)
{
	char *text = alloc_string(spelt);

	for (char *quote = text; (quote = strchr(quote, '\''));)
		*quote = '"';
	json_t *info = json_loads(text, 0, NULL);

	assert_non_null(info);
	free(text);
	return info;
}

static void assert_words(const char *spelt, enum describe_extent extent, const char *expected)
{
	json_t *info = parse(spelt);
	struct text out = { 0 };
	struct doc doc = doc_begin(&out, &markdown_medium, (struct terminal){ 0 }, "");

	describe_add_settings(&doc, info, extent);
	doc_end(&doc);
	assert_string_equal(text_string(&out), expected);
	text_free(&out);
	json_decref(info);
}

TEST(a_clause_needs_all_its_values_and_a_switch_its_state)
{
	assert_words(
		"{'registers': {'packages': [{'package': 0, 'tdp_w': 28.5, 'tjmax_offset_c': 0,"
		"'power_limit_locked': false, 'cstates': {'limit': null, 'limit_code': 6, "
		"'locked': true},"
		"'hwp': {'enabled': false, 'lowest': 1, 'highest': 42, 'min': 4, 'max': null, "
		"'desired': 0}}]},"
		"'topology': {'packages': 2}}",
		DESCRIBE_ALL,
		"- Topology: 2 packages\n"
		"- HWP: turned off, levels 1 to 42 on package 0\n"
		"- C-state limit: unknown code 6, locked by the firmware on package 0\n"
		"- Rating: TDP 28.5 W on package 0\n");
}

TEST(a_saved_description_may_hold_anything)
{
	assert_words("[1]", DESCRIBE_SETUP, "");
	assert_words("{'kernel': {'release': {'a': 1}, 'parameters': [[], null, 'idle=poll']},"
		     "'frequency': {'policies': 'x', 'turbo': [true]}, 'power_limits': {'zones': "
		     "[3, null]}}",
		     DESCRIBE_SETUP,
		     "- Kernel: booted with idle=poll\n- cpufreq: no driver\n- Clock limits: turbo "
		     "on\n");
}

TEST(compared_values_tell_none_from_unknown)
{
	json_t *info = parse("{'idle': {'driver': null, 'policies': [{'states': [{'name': 'C1', "
			     "'disabled': false},"
			     "{'name': 'C6', 'disabled': true}]}, {'states': [{'name': 'C6', "
			     "'disabled': true}]}]}}");
	json_t *values = describe_compared(info), *nothing = describe_compared(NULL);

	assert_string_equal(describe_string(values, "Disabled idle states"), "C6");
	assert_string_equal(describe_string(values, "Idle driver"), "unknown");
	assert_string_equal(describe_string(values, "Power limits, W"), "none");
	assert_true(json_is_null(json_object_get(nothing, "Idle driver")));
	json_decref(info);
	json_decref(values);
	json_decref(nothing);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_clause_needs_all_its_values_and_a_switch_its_state),
		cmocka_unit_test(a_saved_description_may_hold_anything),
		cmocka_unit_test(compared_values_tell_none_from_unknown),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
