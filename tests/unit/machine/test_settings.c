/* Register values are built from the fields in Intel's manual, or are those of real machines. */
#include "machine/settings.h"

#include <setjmp.h>

#include <cmocka.h>

struct reading {
	enum setting_msr msr;
	uint64_t value;
};

static struct package_settings decode(int model, const struct reading *readings, size_t count)
{
	struct identity identity = { .maker = MAKER_INTEL, .family = 6, .model = model };
	struct package_settings package = { 0 };

	for (size_t i = 0; i < count; i++) {
		package.raw.value[readings[i].msr] = readings[i].value;
		package.raw.is_read[readings[i].msr] = true;
	}
	settings_decode(&package, &identity);
	return package;
}

#define DECODE(model, ...)                               \
	decode(model, (struct reading[]){ __VA_ARGS__ }, \
	       ARRAY_SIZE(((struct reading[]){ __VA_ARGS__ })))

static void assert_step(const struct turbo_steps *steps, size_t index, int cores, int ratio)
{
	assert_true(index < steps->count);
	assert_int_equal(steps->items[index].cores, cores);
	assert_int_equal(steps->items[index].ratio, ratio);
}

static void unread_registers_give_nothing(void **state)
{
	struct package_settings package = decode(0x55, NULL, 0);

	(void)state;
	assert_int_equal(package.base_ratio, UNKNOWN);
	assert_int_equal(package.turbo.count, 0);
	assert_int_equal(package.cstates.limit, UNKNOWN);
	assert_int_equal(package.cstates.locked, UNKNOWN);
	assert_int_equal(package.tjmax_c, UNKNOWN);
	assert_int_equal(package.tdp_uw, UNKNOWN);
	assert_int_equal(package.limits[0].limit_uw, UNKNOWN);
}

static void ratios_count_in_the_models_bus_clock(void **state)
{
	struct package_settings package = DECODE(0x55, { PLATFORM_INFO, 0x0A0000001800 });

	(void)state;
	assert_int_equal(package.base_ratio * package.bus_khz, 2400000);
	assert_int_equal(package.efficient_ratio, 10);
	assert_int_equal(decode(0x1A, NULL, 0).bus_khz, 133333);
	assert_int_equal(DECODE(0x37, { BUS_FREQUENCY, 0 }).bus_khz, 83300);
	assert_int_equal(decode(0x37, NULL, 0).bus_khz, UNKNOWN);
}

static void turbo_steps_follow_the_models_layout(void **state)
{
	struct package_settings client = DECODE(0x8E, { TURBO_RATIOS, 0x27272A2A });
	struct package_settings server =
		DECODE(0x55, { TURBO_RATIOS, 0x1F2325 }, { TURBO_RATIOS_1, 0x140402 });
	struct package_settings haswell = DECODE(0x3F, { TURBO_RATIOS, 0x2121212121212424 },
						 { TURBO_RATIOS_1, 0x1D1D1D1D1D1D1D1E },
						 { TURBO_RATIOS_2, 1ULL << 63 | 0x1B1C });
	struct package_settings phi =
		DECODE(0x57, { TURBO_RATIOS, (1 << 5 | 30) << 16 | 16 << 8 | 2 << 1 });

	(void)state;
	assert_int_equal(client.turbo.count, 4);
	assert_step(&client.turbo, 2, 3, 39);
	assert_int_equal(server.turbo.count, 3);
	assert_step(&server.turbo, 0, 2, 37);
	assert_step(&server.turbo, 2, 20, 31);
	assert_step(&haswell.turbo, 8, 9, 30);
	assert_step(&haswell.turbo, 17, 18, 27);
	assert_int_equal(phi.turbo.count, 2);
	assert_step(&phi.turbo, 1, 32, 15);
	assert_int_equal(DECODE(0x2E, { TURBO_RATIOS, 0x1212 }).turbo.count, 0);
	assert_int_equal(DECODE(0x55, { TURBO_RATIOS, 0x2525 }).turbo.count, 0);
}

static void a_limit_code_means_what_the_model_says(void **state)
{
	(void)state;
	assert_int_equal(DECODE(0x55, { CSTATE_CONFIG, 2 }).cstates.limit, 6);
	assert_int_equal(DECODE(0x8E, { CSTATE_CONFIG, 2 }).cstates.limit, 3);
	assert_int_equal(DECODE(0x8C, { CSTATE_CONFIG, 0x74008008 }).cstates.limit, UNLIMITED);
	assert_int_equal(DECODE(0x5C, { CSTATE_CONFIG, 8 }).cstates.limit, 10);
	assert_int_equal(DECODE(0x55, { CSTATE_CONFIG, 5 }).cstates.limit, UNKNOWN);
	assert_int_equal(DECODE(0xFE, { CSTATE_CONFIG, 0 }).cstates.limit, UNKNOWN);
}

static void power_limits_are_in_the_packages_units(void **state)
{
	/* 1/8 W and 1/1024 s. 150 W over 2^14 * 1.75 units, locked; 180 W, turned off. */
	uint64_t limits = 1ULL << 63 | 1440ULL << 32 | 3 << 22 | 14 << 17 | 1 << 15 | 1200;
	struct package_settings package =
		DECODE(0x55, { RAPL_UNITS, 0xA0E03 }, { PKG_POWER_LIMIT, limits },
		       { PKG_POWER_INFO, 1321 });

	(void)state;
	assert_int_equal(package.limits[0].limit_uw, 150000000);
	assert_int_equal(package.limits[0].window_us, 28000000);
	assert_int_equal(package.limits[1].limit_uw, 0);
	assert_int_equal(package.power_limit_locked, 1);
	assert_int_equal(package.tdp_uw, 165125000);
}

static void the_tjmax_offset_counts_only_where_it_is_programmable(void **state)
{
	struct reading target = { TEMPERATURE_TARGET, 20 << 24 | 100 << 16 };

	(void)state;
	assert_int_equal(DECODE(0x8E, target, { PLATFORM_INFO, 1 << 30 }).tjmax_offset_c, 20);
	assert_int_equal(DECODE(0x8E, target, { PLATFORM_INFO, 0 }).tjmax_offset_c, UNKNOWN);
	assert_int_equal(DECODE(0x8E, target).tjmax_c, 100);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(unread_registers_give_nothing),
		cmocka_unit_test(ratios_count_in_the_models_bus_clock),
		cmocka_unit_test(turbo_steps_follow_the_models_layout),
		cmocka_unit_test(a_limit_code_means_what_the_model_says),
		cmocka_unit_test(power_limits_are_in_the_packages_units),
		cmocka_unit_test(the_tjmax_offset_counts_only_where_it_is_programmable),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
