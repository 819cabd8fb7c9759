/* The lab's caches count nothing, and a tree has no perf events; so the arithmetic is tested here.
 */
#include "column/formulas.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

static bool work_out(double references, double misses, struct fraction *value)
{
	const double seconds = 2;
	struct operands operands = {
		.in = { { .amount = references, .per_s = references / seconds },
			{ .amount = misses, .per_s = misses / seconds } },
	};

	*value = formula_hit_pct(&operands);
	return value->bottom > 0;
}

static void hits_are_weighted_by_references(void **state)
{
	struct fraction busy, quiet;

	(void)state;
	assert_true(work_out(900, 90, &busy));
	assert_true(work_out(100, 100, &quiet));
	assert_float_equal(busy.top / busy.bottom, 90, 1e-4);
	assert_float_equal((busy.top + quiet.top) / (busy.bottom + quiet.bottom), 81, 1e-4);
}

static void there_is_no_share_without_references_or_with_more_misses(void **state)
{
	struct fraction value;

	(void)state;
	assert_false(work_out(0, 0, &value));
	assert_false(work_out(100, 101, &value));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(hits_are_weighted_by_references),
		cmocka_unit_test(there_is_no_share_without_references_or_with_more_misses),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
