/* What holds for every rule: nothing refuted is accused, and nothing unread is cleared. */
#include "scene.h"

static void limit_and_draw(struct scene *scene, double limit_w, double watts)
{
	scene->settings->zones[0].limits[0].limit_uw = llround(limit_w * 1e6);
	scene->package->watts = scene->evidence.zone_watts[0] = watts;
}

static void turbo_is_not_off_while_it_is_measured(void **state)
{
	struct scene *scene = *state;

	EACH_CPU(cpu)
		scene->settings->cpus[cpu].policy.boost = 0;
	scene_load(scene, 0, 100, 2100);
	expect(FREQUENCY_CAP, CAUSE, "Turbo");
	scene_load(scene, 0, 100, 2101);
	expect(FREQUENCY_CAP, OK, "");
}

static void a_zone_that_reads_disabled_is_settled_by_its_lock_or_its_draw(void **state)
{
	struct scene *scene = *state;

	scene_load(scene, 0, 100, 2500);
	limit_and_draw(scene, 10, 10);
	scene->settings->zones[0].enabled = 0;
	expect(POWER_CAP, OK, "");
	scene->settings->zones[0].enabled = 1;
	limit_and_draw(scene, 28, 28);
	scene_add_zone(scene, "intel-rapl-mmio:0", DOMAIN_PACKAGE, 10, 0, 28)->enabled = 0;
	expect(POWER_CAP, CAUSE, "28 W (intel-rapl:0), as designed");
	scene->evidence.zone_watts[0] = scene->evidence.zone_watts[1] = 10;
	expect(POWER_CAP, CAUSE, "10 W (intel-rapl-mmio:0)");
}

static void a_limit_exceeded_for_twice_its_window_holds_nothing_back(void **state)
{
	struct scene *scene = *state;

	scene_load(scene, 0, 100, 3900);
	limit_and_draw(scene, 15, 55);
	scene->settings->zones[0].limits[0].window_us = 28000000;
	expect(POWER_CAP, SUSPECT, "");
	scene->settings->zones[0].limits[0].window_us = 1000000;
	expect(POWER_CAP, OK, "");
}

static void a_state_that_cpus_keep_entering_is_not_called_barred(void **state)
{
	struct scene *scene = *state;

	scene_boot_with(scene, "idle=poll");
	scene->settings->latency.us = 100;
	EACH_CPU(cpu) {
		scene_sleep(scene, cpu, C6, 99, 90);
	}
	expect(IDLE_POLL, OK, "");
	expect(LATENCY_LIMIT, UNKNOWN, "ask again");
	scene->settings->cpus[0].states[C6].disabled = 1;
	expect(STATE_DISABLED, UNKNOWN, "ask again");
}

static void a_base_clock_that_sank_with_the_cpu_does_not_hide_it(void **state)
{
	struct scene *scene = *state;

	scene->settings->cpus[0].policy.base_khz = 400000;
	scene_load(scene, 0, 100, 400);
	expect(PROCHOT, SUSPECT, "400 MHz");
}

static void unread_throttled_time_clears_no_limit(void **state)
{
	struct scene *scene = *state;

	expect(POWER_CAP, OK, "");
	reason_give(&scene->evidence.gaps[INPUT_THROTTLED_TIME], OBSTACLE_FAULT, "modprobe msr",
		    "no device");
	expect(POWER_CAP, UNKNOWN, "modprobe msr");
	expect_health(GOOD);
	scene_allow_only_perf(scene);
	expect(POWER_CAP, UNKNOWN, "sudo");
	expect_health(HIDDEN_BY_PRIVILEGE);
}

static void a_harmless_note_hides_no_suspect(void **state)
{
	struct scene *scene = *state;

	scene->package->signs.limited_share = 0.25;
	scene_add_zone(scene, "intel-rapl:0:2", DOMAIN_RAM, 1, 10, 0.5);
	expect(POWER_CAP, SUSPECT, "the memory");
}

enum { N_FAULTS = 23 };

/* Causes come with their symptoms, which other rules see. */
static void add_fault(struct scene *scene, int fault)
{
	struct settings *settings = scene->settings;

	// clang-format off
	switch (fault) {
	case 0: scene_load(scene, 0, 100, 3000); break;
	case 1: scene_load(scene, 1, 100, 400); break;
	case 2: settings->cpus[2].states[C6].disabled = 1; break;
	case 3: scene->settings->latency.us = 0; break;
	case 4: EACH_CPU(cpu) scene_sleep(scene, cpu, POLL, 99, 9000); break;
	case 5: scene->cpus[2].core_deep_pct = scene->cpus[3].core_deep_pct = 5; break;
	case 6: settings->cores[1].cstates.demotes_c1 = 1; break;
	case 7: settings->cores[0].cstates.limit = settings->cores[1].cstates.limit = 2; break;
	case 8: memset(scene->package->residency_pct, 0, sizeof(scene->package->residency_pct)); break;
	case 9: scene->package->temp_c = 97; break;
	case 10: scene->package->signs.status |= 1; break;
	case 11: scene->package->signs.status |= 4; break;
	case 12: scene->package->signs.limited_share = 0.25; break;
	case 13: limit_and_draw(scene, 10, 10); break;
	case 14: settings->no_turbo = 1; break;
	case 15: settings->cores[0].modulates_clock = 1; break;
	case 16: settings->cpus[1].policy.bias = 15; break;
	case 17: scene->evidence.battery = (struct battery_figures){ true, .watts = 14, .gpu_w = NAN, .rest_w = 9 }; break;
	case 18: scene->evidence.battery = (struct battery_figures){ true, .watts = 14, .gpu_w = NAN, .rest_w = 4 }; break;
	case 19: scene->evidence.backlight_pct = 100; break;
	case 20: scene->evidence.gpu.exists = scene->evidence.gpu.is_awake = true; break;
	case 21: scene_sleep(scene, 1, C1E, 40, 9000); scene_sleep(scene, 2, C1E, 40, 9000); break;
	default: scene->cpus[3].smis = 30;
	}
	// clang-format on
}

static void check_faults(int first, int second, int third)
{
	void (*const lessen[])(struct scene *) = { scene_allow_only_perf, scene_deny };
	enum verdict as_root[N_RULES];
	void *state;

	scene_setup(&state);
	struct scene *scene = state;

	scene->evidence.cooling.tjmax_c = 100;
	add_fault(scene, first);
	add_fault(scene, second);
	add_fault(scene, third);
	scene_finding(scene, RULE_BUSY);
	for (enum rule_id rule = 0; rule < N_RULES; rule++)
		as_root[rule] = scene->diagnosis.worst[rule]->verdict;
	for (size_t step = 0; step < ARRAY_SIZE(lessen); step++) {
		lessen[step](scene);
		scene_finding(scene, RULE_BUSY);
		for (enum rule_id rule = 0; rule < N_RULES; rule++) {
			enum verdict verdict = scene->diagnosis.worst[rule]->verdict;

			if (verdict != as_root[rule] && verdict != VERDICT_UNKNOWN)
				fail_msg("faults %d, %d and %d, step %zu: %s went from %d to %d",
					 first, second, third, step, rules[rule].id, as_root[rule],
					 verdict);
		}
	}
	scene_teardown(&state);
}

static void with_any_three_faults_less_privilege_gives_only_unknown(void **state)
{
	(void)state;
	for (int first = 0; first < N_FAULTS; first++)
		for (int second = first; second < N_FAULTS; second++)
			for (int third = second; third < N_FAULTS; third++)
				check_faults(first, second, third);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE_TEST(turbo_is_not_off_while_it_is_measured),
		SCENE_TEST(a_zone_that_reads_disabled_is_settled_by_its_lock_or_its_draw),
		SCENE_TEST(a_limit_exceeded_for_twice_its_window_holds_nothing_back),
		SCENE_TEST(a_state_that_cpus_keep_entering_is_not_called_barred),
		SCENE_TEST(a_base_clock_that_sank_with_the_cpu_does_not_hide_it),
		SCENE_TEST(unread_throttled_time_clears_no_limit),
		SCENE_TEST(a_harmless_note_hides_no_suspect),
		cmocka_unit_test(with_any_three_faults_less_privilege_gives_only_unknown),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
