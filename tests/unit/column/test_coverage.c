/* Which differences between two results bear on a figure. */
#include "check.h"

#include "column/total.h"

TEST(a_figure_differs_only_by_what_it_is_made_of)
{
	static const char *const keys[] = { "total_j", "meter_w", "dgpu_j", "pkg_j" };
	static const struct {
		const char *one, *other;
		bool agrees[4]; /* by key */
	} cases[] = {
		{ "pkg+ram", "pkg+ram", { true, true, true, true } },
		{ "bmc", "pkg+ram", { false, false, true, true } },
		{ "bmc", "bmc cpus=1", { false, true, true, false } },
		{ "bmc cpus=1", "bmc cpus=1+3", { false, true, true, false } },
		{ "bmc cpus=1", "bmc cpus=1 without=gpu1", { false, true, false, true } },
		{ "pkg+gpu0 without=gpu1", "gpu0 without=pkg+gpu1", { false, false, true, true } },
		{ "no-total without=gpu1", "no-total without=gpu10", { false, true, false, true } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		for (size_t key = 0; key < ARRAY_SIZE(keys); key++) {
			assert_int_equal(coverage_agrees(cases[i].one, cases[i].other, keys[key]),
					 cases[i].agrees[key]);
			assert_int_equal(coverage_agrees(cases[i].other, cases[i].one, keys[key]),
					 cases[i].agrees[key]);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_figure_differs_only_by_what_it_is_made_of),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
