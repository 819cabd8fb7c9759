/* The core through its door. */
#include "column/rows.h"
#include "fake_alloc.h"
#include "meter/meter.h"
#include "rig.h"

static enum meter_status measure(struct meter *meter, struct rows *rows)
{
	static const char *const keys[] = { "pkg_w", "bzy_mhz", "core_c6_pct", "die", "Ins" };
	char *spec = (char *)"perf/cpu/instructions,Ins";
	struct meter_config config = { .added = &(struct names){ &spec, 1 }, .traces = true };
	struct reason why;
	enum meter_status status = meter_open(meter, &config, &why);

	for (size_t i = 0; !status && i < ARRAY_SIZE(keys); i++)
		status = meter_want(meter, keys[i], &why);
	if (status || (status = meter_start(meter)))
		return status;
	meter_begin(meter);
	fake_pass_ns(NS_PER_S);
	const struct interval *interval = meter_take(meter);

	if (!interval)
		return METER_NO_MEMORY;
	rows_init(rows, &meter->machine.topology, &meter->wanted, SCOPE_CPU);
	rows_fill(rows, interval);
	return alloc_failed() ? METER_NO_MEMORY : METER_OK;
}

TEST(each_failed_allocation_gives_an_error)
{
	enum meter_status status = METER_NO_MEMORY;
	long nth = 0;

	rig_xeon(1);
	while (status != METER_OK) {
		struct meter meter;
		struct rows rows = { 0 };

		text_clear(&fake.paths_read);
		text_room(&fake.paths_read, 1 << 16);
		fake_fail_allocation(++nth);
		status = measure(&meter, &rows);
		assert_int_equal(status, fake_allocation_has_failed() ? METER_NO_MEMORY : METER_OK);
		fake_fail_allocation(0);
		if (status == METER_OK)
			assert_float_equal(rows_cell(&rows, SUMMARY_ROW, "pkg_w").value, 80 + 140,
					   0.01);
		rows_free(&rows);
		meter_close(&meter);
	}
	assert_true(nth > 100);
}

TEST(a_fault_names_the_setting_and_no_option)
{
	struct meter meter;
	struct reason why;

	rig_xeon(1);
	assert_int_equal(meter_open(&meter, &(struct meter_config){ .cpus = "9" }, &why),
			 METER_BAD_CPUS);
	meter_close(&meter);
	assert_int_equal(meter_open(&meter, &(struct meter_config){ .left_out = USE_PERF }, &why),
			 METER_OK);
	assert_int_equal(meter_want(&meter, "pkg_ww", &why), METER_NO_SUCH_COLUMN);
	assert_non_null(strstr(why.cause, "'pkg_w'"));
	assert_int_equal(meter_want(&meter, "pkg_w", &why), METER_UNAVAILABLE);
	assert_null(strstr(why.cause, "--"));
	meter_close(&meter);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(each_failed_allocation_gives_an_error),
		RIG_TEST(a_fault_names_the_setting_and_no_option),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
