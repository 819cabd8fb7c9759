/* The rules about speed and power: each with what must fire it, and the near misses that must not.
 */
#include "scene.h"

#define EACH_POLICY(policy, statement)                                      \
	EACH_CPU(cpu) {                                                     \
		struct policy *policy = &scene->settings->cpus[cpu].policy; \
		statement;                                                  \
	}

static void limit_and_draw(struct scene *scene, double limit_w, double watts)
{
	scene->settings->zones[0].limits[0].limit_uw = llround(limit_w * 1e6);
	scene->package->watts = scene->evidence.zone_watts[0] = watts;
}

static void heat_is_a_cause_only_while_it_throttles(void **state)
{
	struct scene *scene = *state;

	scene->package->temp_c = 94;
	expect(THERMAL_THROTTLE, OK, "");
	scene->package->temp_c = 95;
	expect(THERMAL_THROTTLE, SUSPECT, "95 C; its limit is 100 C");
	scene->package->signs.status = 1;
	expect(THERMAL_THROTTLE, CAUSE, "fans");
	scene->package->signs.status = 0;
	scene->package->signs.events = 12;
	cpuset_add(&scene->package->throttled_cpus, 2);
	expect(THERMAL_THROTTLE, CAUSE, "CPU 2 overheated 12 times");
}

static void the_offset_lowers_the_limit(void **state)
{
	struct scene *scene = *state;

	scene->package->temp_c = 78;
	scene->settings->packages[0].tjmax_offset_c = 20;
	expect(THERMAL_THROTTLE, SUSPECT, "its limit is 80 C, lowered by 20");
	scene_deny(scene);
	scene->settings->packages[0].tjmax_offset_c = UNKNOWN;
	scene->evidence.cooling = (struct cooling){ .tjmax_c = 100, .tcc_offset_c = 18 };
	expect(THERMAL_THROTTLE, UNKNOWN, "its limit is 82 C");
}

static void a_cooling_device_is_a_cause_on_any_processor(void **state)
{
	struct scene *scene = *state;

	scene_make_amd(scene);
	expect(THERMAL_THROTTLE, UNKNOWN, "only Intel");
	scene->evidence.cooling = (struct cooling){ { "cooling_device4 (intel_powerclamp)" }, 25 };
	expect(THERMAL_THROTTLE, CAUSE, "cooling_device4 (intel_powerclamp) is at step 25");
}

static void later_models_limit_reasons_need_the_temperature_to_agree(void **state)
{
	struct scene *scene = *state;

	scene->package->signs.reasons = 1 << 5;
	expect(THERMAL_THROTTLE, CAUSE, "");
	scene->machine.identity.model = 0xCC;
	expect(THERMAL_THROTTLE, SUSPECT, "");
	scene->package->temp_c = 85;
	expect(THERMAL_THROTTLE, CAUSE, "");
	scene->package->signs.reasons = 1;
	expect(PROCHOT, CAUSE, "");
}

static void a_lowered_limit_is_a_cause_when_it_is_reached_under_load(void **state)
{
	struct scene *scene = *state;

	limit_and_draw(scene, 20, 19);
	expect(POWER_CAP, SUSPECT, "");
	scene_load(scene, 0, 100, 2500);
	expect(POWER_CAP, CAUSE, "19.0 W. The limit is 20 W (intel-rapl:0); it is rated for 28 W");
	expect(POWER_CAP, CAUSE,
	       "echo 28000000 | sudo tee " POWERCAP_DIR
	       "/intel-rapl:0/constraint_0_power_limit_uw$");
	expect_health(FAULTY);
	limit_and_draw(scene, 20, 18.9);
	expect(POWER_CAP, OK, "");
	limit_and_draw(scene, 14, 5);
	expect(POWER_CAP, OK, "");
	limit_and_draw(scene, 13.9, 5);
	expect(POWER_CAP, SUSPECT, "");
}

static void the_rated_power_is_by_design(void **state)
{
	struct scene *scene = *state;

	scene_load(scene, 0, 100, 2500);
	limit_and_draw(scene, 28, 28);
	expect(POWER_CAP, CAUSE, "as designed");
	expect_health(GOOD);
	limit_and_draw(scene, 28, 24);
	scene->package->signs.limited_share = 0.009;
	expect(POWER_CAP, OK, "");
	scene->package->signs.limited_share = 0.25;
	expect(POWER_CAP, CAUSE, "held back 25% of the time");
	expect_health(GOOD);
}

static void throttling_far_below_the_rated_power_is_not_by_design(void **state)
{
	struct scene *scene = *state;

	scene_load(scene, 0, 100, 800);
	limit_and_draw(scene, 28, 9);
	scene->package->signs.limited_share = 0.9;
	expect(POWER_CAP, CAUSE, "management controller");
	expect_health(FAULTY);
}

static void a_limit_that_is_far_exceeded_holds_only_a_slow_cpu(void **state)
{
	struct scene *scene = *state;

	scene_load(scene, 0, 100, 3900);
	limit_and_draw(scene, 28, 55);
	expect(POWER_CAP, OK, "");
	limit_and_draw(scene, 15, 55);
	expect(POWER_CAP, SUSPECT, "");
	scene_load(scene, 0, 100, 400);
	limit_and_draw(scene, 1, 4);
	expect(POWER_CAP, CAUSE, "");
	expect(PROCHOT, OK, "explained by power_cap");
}

static void a_locked_limit_reads_as_disabled_and_binds_while_zero_is_unset(void **state)
{
	struct scene *scene = *state;

	scene_load(scene, 0, 100, 1500);
	limit_and_draw(scene, 15, 15);
	scene->settings->zones[0].enabled = 0;
	scene->settings->packages[0].power_limit_locked = 1;
	expect(POWER_CAP, CAUSE, "locked");
	limit_and_draw(scene, 0, 15);
	expect(POWER_CAP, OK, "");
	limit_and_draw(scene, 4090, 15);
	expect(POWER_CAP, OK, "");
}

static void thermald_leaves_400_mhz_through_the_mmio_zone(void **state)
{
	struct scene *scene = *state;

	scene_load(scene, 0, 100, 400);
	limit_and_draw(scene, 28, 5);
	scene_add_zone(scene, "intel-rapl-mmio:0", DOMAIN_PACKAGE, 5, 0, 5);
	expect(POWER_CAP, CAUSE, "5 W (intel-rapl-mmio:0); it is rated for 28 W");
	expect(POWER_CAP, CAUSE,
	       "28000000 | sudo tee " POWERCAP_DIR
	       "/intel-rapl-mmio:0/constraint_0_power_limit_uw$");
	limit_and_draw(scene, 10, 5);
	expect(POWER_CAP, CAUSE, "/intel-rapl{:0,-mmio:0}/constraint_0_power_limit_uw$");
}

static void thermald_leaves_400_mhz_through_the_dram_zone(void **state)
{
	struct scene *scene = *state;

	scene_load(scene, 0, 100, 400);
	scene->package->signs.ram_limited_share = 0.4;
	expect(POWER_CAP, CAUSE, "holds the memory back");
	scene->package->signs.ram_limited_share = 0;
	scene_add_zone(scene, "intel-rapl:0:2", DOMAIN_RAM, 1, 0, 1);
	expect(POWER_CAP, CAUSE, "(intel-rapl:0:2)");
}

static void the_platforms_and_the_short_term_limit_bind_too(void **state)
{
	struct scene *scene = *state;
	struct zone_settings *zone = &scene->settings->zones[0];

	scene_load(scene, 0, 100, 1500);
	limit_and_draw(scene, 28, 10);
	zone->limits[zone->n_limits++] = (struct power_limit){ 1, "short_term", 10000000 };
	expect(POWER_CAP, CAUSE, "constraint_1_power_limit_uw");
	zone->limits[1].limit_uw = 64000000;
	scene_add_zone(scene, "intel-rapl:1", DOMAIN_PSYS, 30, 0, 29);
	expect(POWER_CAP, CAUSE, "holds the machine back");
}

static void unread_watts_leave_the_limit_unknown(void **state)
{
	struct scene *scene = *state;

	scene_deny(scene);
	expect(POWER_CAP, UNKNOWN, "sudo");
	limit_and_draw(scene, 5, NAN);
	expect(POWER_CAP, UNKNOWN, "The limit is 5 W");
}

static void powertop_left_some_cpus_at_their_minimum(void **state)
{
	struct scene *scene = *state;

	scene->settings->cpus[2].policy.max_khz = 3800000;
	expect(FREQUENCY_CAP, OK, "");
	scene->settings->cpus[2].policy.max_khz = scene->settings->cpus[3].policy.max_khz = 400000;
	scene->cpus[2].mhz = scene->cpus[3].mhz = 400;
	expect(FREQUENCY_CAP, SUSPECT, "CPUs 2-3");
	scene_load(scene, 2, 80, 400);
	expect(FREQUENCY_CAP, SUSPECT, "");
	scene_load(scene, 2, 81, 400);
	expect(FREQUENCY_CAP, CAUSE,
	       "echo 4000000 | sudo tee " CPU_DIR "/cpu{2..3}/cpufreq/scaling_max_freq");
	expect(PROCHOT, OK, "explained by frequency_cap");
}

static void a_cap_that_the_clock_is_far_from_is_only_suspect(void **state)
{
	struct scene *scene = *state;

	EACH_POLICY(policy, policy->max_khz = 3000000);
	scene_load(scene, 0, 100, 2851);
	expect(FREQUENCY_CAP, CAUSE, "3000 MHz");
	scene_load(scene, 0, 100, 2849);
	expect(FREQUENCY_CAP, SUSPECT, "");
	scene_load(scene, 0, 100, 3900);
	expect(FREQUENCY_CAP, SUSPECT, "binds CPUs 1-3.");
}

static void the_request_behind_the_maximum_is_blamed(void **state)
{
	struct scene *scene = *state;

	EACH_POLICY(policy, policy->max_khz = 1900000);
	scene_load(scene, 0, 100, 1900);
	scene->settings->max_perf_pct = 49;
	expect(FREQUENCY_CAP, CAUSE, "echo 100 | sudo tee " CPU_DIR "/intel_pstate/max_perf_pct");
	scene->settings->max_perf_pct = 100;
	EACH_POLICY(policy, policy->bios_limit_khz = 1900000);
	expect(FREQUENCY_CAP, CAUSE, "bios_limit");
}

static void no_turbo_lowers_both_maxima_and_is_still_found(void **state)
{
	struct scene *scene = *state;

	EACH_POLICY(policy, policy->max_khz = policy->hardware_max_khz = 2000000);
	scene_load(scene, 0, 100, 2000);
	expect(FREQUENCY_CAP, OK, "");
	scene->settings->no_turbo = 1;
	expect(FREQUENCY_CAP, CAUSE, "echo 0 | sudo tee " CPU_DIR "/intel_pstate/no_turbo");
	scene->machine.identity.features = 0;
	expect(FREQUENCY_CAP, SUSPECT, "firmware");
	scene->settings->packages[0].turbo_disabled = 1;
	expect(FREQUENCY_CAP, CAUSE, "firmware");
	scene->settings->packages[0].turbo_disabled = 0;
	scene->machine.identity.base_mhz = scene->machine.identity.max_mhz = 2000;
	expect(FREQUENCY_CAP, OK, "");
}

static void boost_runs_above_the_top_of_a_drivers_table(void **state)
{
	struct scene *scene = *state;

	scene_make_amd(scene);
	EACH_POLICY(policy,
		    policy->max_khz = policy->bios_limit_khz = policy->table_max_khz = 3250000);
	scene->settings->boost = 1;
	scene_load(scene, 0, 100, 3250);
	expect(FREQUENCY_CAP, OK, "");
	scene->settings->cpus[0].policy.boost = 0;
	expect(FREQUENCY_CAP, CAUSE, "cpu0/cpufreq/boost");
	scene->settings->boost = 0;
	expect(FREQUENCY_CAP, CAUSE, "echo 1 | sudo tee " CPU_DIR "/cpufreq/boost");
}

static void powersave_caps_only_under_a_passive_driver(void **state)
{
	struct scene *scene = *state;

	scene_load(scene, 0, 100, 400);
	expect(FREQUENCY_CAP, OK, "");
	EACH_POLICY(policy, strcpy(policy->driver, "amd-pstate-epp"));
	expect(FREQUENCY_CAP, OK, "");
	EACH_POLICY(policy, strcpy(policy->driver, "intel_cpufreq"));
	expect(FREQUENCY_CAP, CAUSE, "schedutil");
}

static void clock_modulation_is_a_cause_and_may_be_hidden(void **state)
{
	struct scene *scene = *state;

	scene->settings->cores[1].modulates_clock = 1;
	expect(FREQUENCY_CAP, CAUSE, "CPUs 2-3");
	scene_deny(scene);
	expect(FREQUENCY_CAP, UNKNOWN, "sudo");
}

static void prochot_is_read_from_both_registers(void **state)
{
	struct scene *scene = *state;

	scene_load(scene, 1, 100, 400);
	scene->package->signs.reasons = 0x10001;
	expect(PROCHOT, CAUSE, "CPU 1 runs at 400 MHz under load. It is at 45 C");
	expect(THERMAL_THROTTLE, OK, "");
}

static void a_third_party_battery_raises_prochot(void **state)
{
	struct scene *scene = *state;

	scene_load(scene, 1, 100, 800);
	scene->package->signs.status = 1 << 2;
	expect(PROCHOT, CAUSE, "battery");
	expect(PROCHOT, CAUSE, "\n$");
	expect(THERMAL_THROTTLE, OK, "");
}

static void a_hot_processor_pulls_the_line_itself(void **state)
{
	struct scene *scene = *state;

	scene->package->signs.status = 1 << 2 | 1;
	scene->package->signs.reasons = 1;
	expect(PROCHOT, OK, "");
	expect(THERMAL_THROTTLE, CAUSE, "");
	scene->package->signs.status = 0;
	scene->package->temp_c = 98;
	expect(PROCHOT, OK, "");
	expect(THERMAL_THROTTLE, CAUSE, "98 C");
	scene->package->temp_c = 45;
	scene->package->signs.reasons = 0;
	expect(PROCHOT, OK, "");
}

static void amds_firmware_clamp_is_suspected(void **state)
{
	struct scene *scene = *state;

	scene_make_amd(scene);
	scene->package->watts = 8;
	scene->cpus[0].mhz = 400;
	expect(PROCHOT, UNKNOWN, "");
	scene_load(scene, 0, 100, 545);
	expect(PROCHOT, SUSPECT, "545 MHz");
	expect(FREQUENCY_CAP, OK, "");
	scene_load(scene, 0, 100, 1000);
	expect(PROCHOT, SUSPECT, "power off fully");
	scene->package->temp_c = 76;
	expect(PROCHOT, UNKNOWN, "");
	scene->package->temp_c = 45;
	scene_load(scene, 0, 100, 1500);
	expect(PROCHOT, UNKNOWN, "");
}

static void a_small_core_is_held_to_its_own_base_frequency(void **state)
{
	struct scene *scene = *state;

	scene->settings->cpus[3].policy.base_khz = 900000;
	scene_load(scene, 3, 100, 811);
	expect(PROCHOT, OK, "");
	scene_load(scene, 3, 100, 809);
	expect(PROCHOT, SUSPECT, "CPU 3");
}

static void electrical_limits_matter_only_to_a_slow_cpu(void **state)
{
	struct scene *scene = *state;

	scene->package->signs.reasons = 1 << 8;
	scene_load(scene, 0, 100, 3800);
	expect(PROCHOT, OK, "");
	scene_load(scene, 0, 100, 1500);
	expect(PROCHOT, SUSPECT, "power supply");
}

static void a_quota_is_a_cause_from_one_period_in_twenty(void **state)
{
	struct scene *scene = *state;
	struct quota *quota = scene_add_quota(scene, "/a", 400000, 100, 4);

	expect(CGROUP_QUOTA, OK, "programs run from here");
	quota->quota_us = 399000;
	expect(CGROUP_QUOTA, SUSPECT, "3.99 of 4 CPUs");
	scene->evidence.cgroups.n_allowed_cpus = 3;
	expect(CGROUP_QUOTA, OK, "");
	quota->throttled_periods = 5;
	expect(CGROUP_QUOTA, CAUSE, "5 of 100 periods");
	expect(CGROUP_QUOTA, CAUSE, "echo max | sudo tee /sys/fs/cgroup/a/cpu.max");
	scene->evidence.cgroups.is_version_1 = true;
	expect(CGROUP_QUOTA, CAUSE, "echo -1 | sudo tee /sys/fs/cgroup/a/cpu.cfs_quota_us");
}

static void one_burst_in_an_idle_group_is_no_cause(void **state)
{
	struct scene *scene = *state;

	scene->evidence.seconds = 10;
	scene_add_quota(scene, "/a", 5000, 4, 3);
	expect(CGROUP_QUOTA, SUSPECT, "3 of 100 periods");
}

static void a_groups_name_cannot_add_to_the_command(void **state)
{
	struct scene *scene = *state;

	scene_add_quota(scene, "/a b'; reboot\\x2d", 5000, 30, 30);
	expect(CGROUP_QUOTA, CAUSE, "tee '/sys/fs/cgroup/a b'\\''; reboot\\x2d/cpu.max'$");
}

static void smis_are_never_more_than_suspect(void **state)
{
	struct scene *scene = *state;

	EACH_CPU(cpu)
		scene->cpus[cpu].smis = 2;
	expect(SMI, OK, "");
	scene->cpus[2].smis = 3;
	expect(SMI, SUSPECT, "1.0 times a second");
	scene->cpus[2].smis = 3000;
	expect(SMI, SUSPECT, "--smi-cost");
}

static void a_bias_to_speed_matters_only_when_quiet(void **state)
{
	struct scene *scene = *state;

	scene->settings->cpus[1].policy.bias = 0;
	expect(PERFORMANCE_BIAS, SUSPECT,
	       "echo 6 | sudo tee " CPU_DIR "/cpu1/power/energy_perf_bias");
	EACH_POLICY(policy, policy->min_khz = policy->max_khz);
	expect(PERFORMANCE_BIAS, SUSPECT, "scaling_min_freq");
	scene->settings->min_perf_pct = 100;
	expect(PERFORMANCE_BIAS, SUSPECT, "min_perf_pct");
	EACH_POLICY(policy, strcpy(policy->preference, "performance"));
	expect(PERFORMANCE_BIAS, SUSPECT, "energy_performance_preference");
	EACH_POLICY(policy, strcpy(policy->governor, "performance"));
	expect(PERFORMANCE_BIAS, SUSPECT,
	       "cpu{0..3}/cpufreq/scaling_governor && echo balance_performance");
	EACH_POLICY(policy, strcpy(policy->driver, "acpi-cpufreq"));
	expect(PERFORMANCE_BIAS, SUSPECT, "echo schedutil");
	scene_load(scene, 0, 100, 4000);
	expect(PERFORMANCE_BIAS, OK, "");
}

static void a_bias_to_thrift_matters_only_when_slow(void **state)
{
	struct scene *scene = *state;

	EACH_POLICY(policy, policy->bias = 15);
	expect(PERFORMANCE_BIAS, OK, "");
	scene_load(scene, 0, 100, 1800);
	expect(PERFORMANCE_BIAS, OK, "");
	scene_load(scene, 0, 100, 1799);
	expect(PERFORMANCE_BIAS, SUSPECT, "bias is 15");
	EACH_POLICY(policy, strcpy(policy->preference, "power"));
	expect(PERFORMANCE_BIAS, SUSPECT, "preference is \"power\"");
	strcpy(scene->settings->platform_profile, "low-power");
	expect(PERFORMANCE_BIAS, SUSPECT, "platform_profile");
}

static void ignoring_a_rule_excuses_it_but_keeps_its_verdict(void **state)
{
	struct scene *scene = *state;

	scene->settings->cpus[0].states[C6].disabled = 1;
	scene_deny(scene);
	expect_health(FAULTY);
	scene->ignored = 1 << RULE_STATE_DISABLED;
	expect(STATE_DISABLED, CAUSE, "");
	expect_health(HIDDEN_BY_PRIVILEGE);
	scene->ignored = ~0U;
	expect_health(GOOD);
}

static void under_load_what_slows_comes_first(void **state)
{
	struct scene *scene = *state;
	struct why_report report = { &scene->evidence, &scene->diagnosis };
	struct text out = { 0 };
	int width;

	scene_load(scene, 0, 100, 800);
	scene->settings->latency.us = 0;
	scene_add_holder(scene, 1234567, "a-very-long-nam");
	scene_add_holder(scene, 1234568, "another-long-na");
	scene->package->signs.limited_share = 0.5;
	limit_and_draw(scene, 10, 10);
	EACH_POLICY(policy, policy->max_khz = 800000);
	scene_finding(scene, RULE_BUSY);
	struct doc doc = doc_begin(&out, &text_medium, (struct terminal){ 0 }, "");

	why_add_blocks(&doc, &report);
	doc_end(&doc);
	measure_text(text_string(&out), &width);
	assert_in_range(width, 70, 80);
	const char *power = strstr(out.bytes, "(power_cap)"),
		   *clock = strstr(out.bytes, "(frequency_cap)");

	assert_true(power && power < clock && clock < strstr(out.bytes, "(latency_limit)"));
	assert_non_null(strstr(out.bytes, "Not tested"));
	text_free(&out);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE_TEST(heat_is_a_cause_only_while_it_throttles),
		SCENE_TEST(the_offset_lowers_the_limit),
		SCENE_TEST(a_cooling_device_is_a_cause_on_any_processor),
		SCENE_TEST(later_models_limit_reasons_need_the_temperature_to_agree),
		SCENE_TEST(a_lowered_limit_is_a_cause_when_it_is_reached_under_load),
		SCENE_TEST(the_rated_power_is_by_design),
		SCENE_TEST(throttling_far_below_the_rated_power_is_not_by_design),
		SCENE_TEST(a_limit_that_is_far_exceeded_holds_only_a_slow_cpu),
		SCENE_TEST(a_locked_limit_reads_as_disabled_and_binds_while_zero_is_unset),
		SCENE_TEST(thermald_leaves_400_mhz_through_the_mmio_zone),
		SCENE_TEST(thermald_leaves_400_mhz_through_the_dram_zone),
		SCENE_TEST(the_platforms_and_the_short_term_limit_bind_too),
		SCENE_TEST(unread_watts_leave_the_limit_unknown),
		SCENE_TEST(powertop_left_some_cpus_at_their_minimum),
		SCENE_TEST(a_cap_that_the_clock_is_far_from_is_only_suspect),
		SCENE_TEST(the_request_behind_the_maximum_is_blamed),
		SCENE_TEST(no_turbo_lowers_both_maxima_and_is_still_found),
		SCENE_TEST(boost_runs_above_the_top_of_a_drivers_table),
		SCENE_TEST(powersave_caps_only_under_a_passive_driver),
		SCENE_TEST(clock_modulation_is_a_cause_and_may_be_hidden),
		SCENE_TEST(prochot_is_read_from_both_registers),
		SCENE_TEST(a_third_party_battery_raises_prochot),
		SCENE_TEST(a_hot_processor_pulls_the_line_itself),
		SCENE_TEST(amds_firmware_clamp_is_suspected),
		SCENE_TEST(a_small_core_is_held_to_its_own_base_frequency),
		SCENE_TEST(electrical_limits_matter_only_to_a_slow_cpu),
		SCENE_TEST(a_quota_is_a_cause_from_one_period_in_twenty),
		SCENE_TEST(one_burst_in_an_idle_group_is_no_cause),
		SCENE_TEST(a_groups_name_cannot_add_to_the_command),
		SCENE_TEST(smis_are_never_more_than_suspect),
		SCENE_TEST(a_bias_to_speed_matters_only_when_quiet),
		SCENE_TEST(a_bias_to_thrift_matters_only_when_slow),
		SCENE_TEST(ignoring_a_rule_excuses_it_but_keeps_its_verdict),
		SCENE_TEST(under_load_what_slows_comes_first),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
