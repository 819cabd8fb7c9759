/* When the ordinary table points to `pwrstat why`: one CPU, with rates given by counter. */
#include "scene.h"
#include "why/verdict.h"

struct rate {
	const char *counter;
	double value;
	const char *variant;
};

#define HINT(features, length_ms, ...) \
	hint_from(features, length_ms, (const struct rate[]){ __VA_ARGS__, { 0 } })
#define TSC                          \
	{ "tsc", 100 },              \
	{                            \
		"reference_tsc", 100 \
	}
#define QUIET                     \
	TSC,                      \
	{                         \
		"busy_time", 0.02 \
	}

static const char *hint_from(unsigned features, int64_t length_ms, const struct rate *rates)
{
	struct machine machine = { .identity.features = features };
	struct catalogue catalogue;
	struct interval interval;

	topology_init(&machine.topology, 1);
	topology_add(&machine.topology, &(struct cpu){ 0 }, (int[N_SCOPES]){ 0 });
	catalogue_init(&catalogue, &machine.topology);
	for (const struct rate *rate = rates; rate->counter; rate++) {
		struct counter *counter = catalogue_add(&catalogue, rate->counter,
							rate->variant ? rate->variant : "");

		counter->wanted = true;
		counter->scale = 1;
	}
	catalogue_lay_out(&catalogue);
	interval_init(&interval, &catalogue);
	interval.length_ns = length_ms * NS_PER_MS;
	for (const struct rate *rate = rates; rate->counter; rate++)
		interval.readings[catalogue_find(&catalogue, rate->counter,
						 rate->variant ? rate->variant : "")
					  ->slot] =
			(struct reading){ { rate->value }, NS_PER_S, READING_WHOLE };
	const char *hint = hint_for(&machine, &interval);

	interval_free(&interval);
	catalogue_free(&catalogue);
	topology_free(&machine.topology);
	return hint ? hint : "";
}

static void throttling_is_pointed_out(void **state)
{
	(void)state;
	assert_non_null(strstr(HINT(0, 1000, { "pkg_throttles", 1 }), "throttled"));
	assert_non_null(strstr(HINT(0, 1000, { "pkg_throttled", 0.01 }), "throttled"));
	assert_string_equal(HINT(0, 1000, { "pkg_throttles", 0 }, { "pkg_throttled", 0.009 }), "");
}

static void so_is_a_power_limit_that_binds(void **state)
{
	(void)state;
	assert_non_null(strstr(HINT(0, 1000, { "pkg_energy", 96 }, { "pkg_limit", 100 }), "limit"));
	assert_string_equal(HINT(0, 1000, { "pkg_energy", 94 }, { "pkg_limit", 100 }), "");
	assert_string_equal(HINT(0, 1000, { "pkg_energy", 200 }, { "pkg_limit", 100 }), "");
	assert_string_equal(HINT(0, 1000, { "pkg_energy", 96 }), "");
}

static void a_quiet_machine_that_never_sleeps_is_pointed_out(void **state)
{
	(void)state;
	assert_non_null(strstr(HINT(0, 1000, QUIET, { "core_c6", 0 }), "deep sleep"));
	assert_non_null(
		strstr(HINT(0, 1000, QUIET, { "core_c6", 95 }, { "pkg_c6", 0 }), "deep sleep"));
	assert_non_null(strstr(HINT(0, 1000, QUIET, { "mperf", 100 }), "deep sleep"));
	assert_non_null(strstr(HINT(0, 1000, QUIET, { "state_time", 0.97, "C1" }), "deep sleep"));
}

static void sleep_work_guests_and_missing_figures_are_not(void **state)
{
	(void)state;
	assert_string_equal(HINT(0, 1000, QUIET, { "core_c6", 0 }, { "core_c7", 95 },
				 { "pkg_c6", 0 }, { "pkg_c8", 40 }),
			    "");
	assert_string_equal(
		HINT(0, 1000, QUIET, { "state_time", 0, "C1" }, { "state_time", 0, "C2" }), "");
	assert_string_equal(HINT(0, 1000, TSC, { "busy_time", 0.6 }, { "core_c6", 0 }), "");
	assert_string_equal(HINT(0, 1000, TSC, { "core_c6", 0 }), "");
	assert_string_equal(HINT(0, 1000, QUIET), "");
	assert_string_equal(HINT(0, 50, QUIET, { "core_c6", 0 }), "");
	assert_string_equal(HINT(FEATURE_GUEST, 1000, QUIET, { "core_c6", 0 }), "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(throttling_is_pointed_out),
		cmocka_unit_test(so_is_a_power_limit_that_binds),
		cmocka_unit_test(a_quiet_machine_that_never_sleeps_is_pointed_out),
		cmocka_unit_test(sleep_work_guests_and_missing_figures_are_not),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
