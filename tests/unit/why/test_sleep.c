/* The rules about sleep: each with what must fire it, and the near misses that must not. */
#include "machine/settings.h"
#include "scene.h"

static void drop_states_from(struct scene *scene, size_t first)
{
	EACH_CPU(cpu)
		scene->settings->cpus[cpu].n_states = first;
}

static void keep_package_in(struct scene *scene, int state, double pct)
{
	for (int i = 0; i < N_PACKAGE_STATES; i++)
		scene->package->residency_pct[i] *= 0;
	scene->package->residency_pct[state] = pct;
}

static void set_cstate_register(struct scene *scene, int core, uint64_t value)
{
	struct package_settings package = { .raw.value[CSTATE_CONFIG] = value,
					    .raw.is_read[CSTATE_CONFIG] = true };

	settings_decode(&package, &scene->machine.identity);
	scene->settings->cores[core].cstates = package.cstates;
}

static void a_healthy_machine_passes_every_rule(void **state)
{
	struct scene *scene = *state;

	scene->evidence.battery =
		(struct battery_figures){ true, 2e4, 2e5, 100, 5, .gpu_w = 0, .rest_w = 3 };
	scene->evidence.backlight_pct = 40;
	scene->evidence.gpu.exists = true;
	scene->evidence.suspends = (struct suspends){
		.is_watched = true, .successes = 1, .slept_s = 60, .drained_j = 20, .hardware_s = 58
	};
	for (enum rule_id rule = 0; rule < N_RULES; rule++)
		scene_expect(scene, rule, VERDICT_OK, "", __FILE__, __LINE__);
	expect_health(GOOD);
}

static void a_guest_is_no_fault_until_its_time_is_stolen(void **state)
{
	struct scene *scene = *state;

	scene->machine.identity.features |= FEATURE_GUEST;
	scene->cpus[1].steal_pct = 1.9;
	strcpy(scene->settings->idle_driver, "none");
	drop_states_from(scene, 0);
	expect(GUEST, CAUSE, "this is a virtual machine");
	expect(NO_IDLE_DRIVER, OK, "host");
	expect_health(GOOD);
	scene->cpus[1].steal_pct = 2;
	expect(GUEST, SUSPECT, "CPU 1");
	expect_health(GOOD);
	scene->cpus[1].steal_pct = 10;
	expect(GUEST, CAUSE, "10% of the time");
	expect_health(FAULTY);
}

static void haltpoll_is_a_guest_that_polls_by_design(void **state)
{
	struct scene *scene = *state;

	strcpy(scene->settings->idle_driver, "haltpoll");
	scene_sleep(scene, 0, POLL, 30, 40);
	expect(GUEST, CAUSE, "virtual");
	expect(IDLE_POLL, OK, "");
}

static void work_is_named_but_is_no_fault(void **state)
{
	struct scene *scene = *state;

	EACH_CPU(cpu)
		scene->cpus[cpu].load_pct = 9.9;
	expect(BUSY, OK, "");
	EACH_CPU(cpu)
		scene->cpus[cpu].load_pct = 10;
	expect(BUSY, CAUSE, "10%");
	scene_load(scene, 2, 51, 3000);
	expect(BUSY, CAUSE, "CPU 2");
	expect(WAKEUPS, UNKNOWN, "when it is quiet");
	expect(PACKAGE_BLOCKED, UNKNOWN, "when it is quiet");
	expect_health(GOOD);
	assert_true(is_quiet(2, 50));
	assert_false(is_quiet(2, 51));
}

static void an_unknown_load_is_not_quiet(void **state)
{
	struct scene *scene = *state;

	EACH_CPU(cpu)
		scene->cpus[cpu].load_pct = NAN;
	reason_give(&scene->evidence.gaps[INPUT_LOAD], OBSTACLE_ABSENT, "", "no load");
	expect(BUSY, UNKNOWN, "no load");
	expect(WAKEUPS, UNKNOWN, "no load");
}

static void idle_poll_is_the_one_cause_of_what_follows(void **state)
{
	struct scene *scene = *state;

	scene_boot_with(scene, "quiet idle=poll splash");
	drop_states_from(scene, 0);
	EACH_CPU(cpu) {
		scene->cpus[cpu].active_pct = 100;
		scene->cpus[cpu].core_deep_pct = 0;
	}
	expect(IDLE_POLL, CAUSE, "idle=poll. CPUs 0-3 ran for up to 99%");
	expect(BUSY, OK, "");
	expect(NO_IDLE_DRIVER, OK, "explained by idle_poll");
	scene_boot_with(scene, "nohlt");
	expect(IDLE_POLL, SUSPECT, "");
	scene->machine.identity.maker = MAKER_OTHER;
	expect(IDLE_POLL, CAUSE, "nohlt");
	scene->machine.identity.maker = MAKER_INTEL;
	scene_boot_with(scene, "idle=\"poll\"");
	expect(IDLE_POLL, CAUSE, "idle=poll");
	scene_boot_with(scene, "quiet");
	expect(IDLE_POLL, SUSPECT, "CPUs 0-3");
}

static void only_the_kernels_own_words_count(void **state)
{
	static const char *const lines[] = { "myidle=poll",
					     "idle=polling",
					     "quiet -- idle=poll",
					     "x=\"a idle=poll b\"",
					     "nohlt",
					     "",
					     " \t " };
	struct scene *scene = *state;

	for (size_t i = 0; i < ARRAY_SIZE(lines); i++) {
		scene_boot_with(scene, lines[i]);
		expect(IDLE_POLL, OK, "");
	}
	scene_boot_with(scene, NULL);
	expect(IDLE_POLL, UNKNOWN, "/proc/cmdline");
}

static void polling_is_suspected_unless_a_limit_explains_it(void **state)
{
	struct scene *scene = *state;

	scene->cpus[3].states[POLL].time_pct = 9.9;
	scene->cpus[2].active_pct = 89;
	expect(IDLE_POLL, OK, "");
	scene->cpus[3].states[POLL].time_pct = 10;
	expect(IDLE_POLL, SUSPECT, "CPU 3");
	scene->settings->latency.us = 0;
	expect(IDLE_POLL, OK, "explained by latency_limit");
}

static void a_missing_driver_names_its_parameter_or_the_firmware(void **state)
{
	struct scene *scene = *state;

	drop_states_from(scene, 0);
	strcpy(scene->settings->idle_driver, "none");
	expect(NO_IDLE_DRIVER, CAUSE, "MWAIT");
	scene_boot_with(scene, "idle=halt");
	expect(NO_IDLE_DRIVER, CAUSE, "idle=halt");
	scene->settings->idle_driver[0] = '\0';
	scene_boot_with(scene, "cpuidle.off=1");
	expect(NO_IDLE_DRIVER, CAUSE, "cpuidle.off=1");
	expect(STATE_DISABLED, UNKNOWN, "no sleep states");
}

static void files_that_a_copy_lacks_prove_nothing(void **state)
{
	struct scene *scene = *state;

	drop_states_from(scene, 0);
	expect(NO_IDLE_DRIVER, CAUSE, "");
	scene->evidence.is_copy = true;
	expect(NO_IDLE_DRIVER, UNKNOWN, "tree");
	scene->settings->idle_driver[0] = '\0';
	expect(NO_IDLE_DRIVER, UNKNOWN, "tree");
}

static void nothing_beyond_c1_is_a_cause(void **state)
{
	struct scene *scene = *state;

	drop_states_from(scene, C6);
	expect(NO_IDLE_DRIVER, CAUSE, "firmware");
	scene_boot_with(scene, "intel-idle.max-cstate=1");
	expect(NO_IDLE_DRIVER, CAUSE, "intel-idle.max-cstate=1");
	strcpy(scene->settings->idle_driver, "acpi_idle");
	scene_boot_with(scene, "intel_idle.max_cstate=0 processor.max_cstate=1");
	expect(NO_IDLE_DRIVER, CAUSE, "intel_idle.max_cstate=0 and processor.max_cstate=1");
	scene->machine.identity.maker = MAKER_OTHER;
	scene_boot_with(scene, "");
	expect(NO_IDLE_DRIVER, SUSPECT, "");
}

static void a_handover_to_acpi_is_only_suspect(void **state)
{
	struct scene *scene = *state;

	scene_boot_with(scene, "processor.max_cstate=1 intel_idle.max_cstate=9");
	expect(NO_IDLE_DRIVER, OK, "");
	strcpy(scene->settings->idle_driver, "acpi_idle");
	scene_boot_with(scene, "idle=nomwait");
	expect(NO_IDLE_DRIVER, SUSPECT, "idle=nomwait");
	scene_boot_with(scene, "intel_idle.max_cstate=0");
	expect(NO_IDLE_DRIVER, SUSPECT, "intel_idle.max_cstate=0");
	scene_make_amd(scene);
	expect(NO_IDLE_DRIVER, OK, "");
}

static void states_go_by_the_number_in_their_names(void **state)
{
	(void)state;
	assert_int_equal(idle_state_depth("POLL", 0), 0);
	assert_int_equal(idle_state_depth("C1E", 2), 1);
	assert_int_equal(idle_state_depth("C10", 5), 10);
	assert_int_equal(idle_state_depth("C3_ACPI", 3), 3);
	assert_int_equal(idle_state_depth("NHM-C3", 2), 3);
	assert_int_equal(idle_state_depth("WFI", 0), 1);
	assert_int_equal(idle_state_depth("cpu-sleep", 1), 2);
}

static void the_deepest_state_disabled_on_one_cpu_is_a_cause(void **state)
{
	struct scene *scene = *state;
	struct cpu_settings *cpus = scene->settings->cpus;

	cpus[2].states[C1E].disabled = 1;
	expect(STATE_DISABLED, OK, "");
	cpus[2].states[C6].disabled = 1;
	expect(STATE_DISABLED, CAUSE, "echo 0 | sudo tee " CPU_DIR "/cpu2/cpuidle/state3/disable$");
	cpus[0].states[C6].disabled = cpus[3].states[C6].disabled = 1;
	expect(STATE_DISABLED, CAUSE, "/cpu{0,{2..3}}/");
	cpus[1].states[C6].disabled = 1;
	expect(STATE_DISABLED, CAUSE, "/cpu{0..3}/");
	cpus[0].states[C6].disabled_by_default = 1;
	expect(STATE_DISABLED, CAUSE, "firmware (BIOS) setup");
}

static void on_granite_rapids_c6_does_not_stand_in_for_c6p(void **state)
{
	struct scene *scene = *state;
	struct cpu_settings *cpu = &scene->settings->cpus[1];

	*APPEND(cpu->states, cpu->n_states) =
		(struct idle_state){ "C6P", "", 210, 1000, .disabled = 1 };
	expect(STATE_DISABLED, CAUSE, "C6P is disabled on CPU 1");
	expect(STATE_DISABLED, CAUSE, "state4/disable");
}

/* `disable` reads 0 for a state that the driver itself disabled, so the setting is not blamed. */
static void a_state_that_is_never_entered_is_not_called_disabled(void **state)
{
	struct scene *scene = *state;

	scene_deny(scene);
	EACH_CPU(cpu)
		scene_sleep(scene, cpu, C1E, 99, 30);
	expect(STATE_DISABLED, OK, "");
	expect(LATENCY_LIMIT, UNKNOWN, "no CPU entered C6");
	expect_health(HIDDEN_BY_PRIVILEGE);
	scene->cpus[1].states[C6].entries = 1;
	expect(LATENCY_LIMIT, UNKNOWN, "sudo");
}

static void tuned_holding_100_us_keeps_cores_in_c1e(void **state)
{
	struct scene *scene = *state;

	scene_add_holder(scene, 812, "tuned");
	scene->settings->latency.us = 170;
	expect(LATENCY_LIMIT, OK, "");
	scene->settings->latency.us = 100;
	expect(LATENCY_LIMIT, CAUSE,
	       "allows 100 us to wake; C6 needs 170 us. It is held by tuned (pid 812)");
	expect(LATENCY_LIMIT, CAUSE, "sudo tuned-adm profile balanced$");
	EACH_CPU(cpu)
		scene->settings->cpus[cpu].states[C6].disabled = 1;
	expect(LATENCY_LIMIT, OK, "");
}

static void holders_are_stopped_but_never_init(void **state)
{
	struct scene *scene = *state;

	scene->settings->latency.us = 0;
	expect(LATENCY_LIMIT, CAUSE, "driver");
	scene_add_holder(scene, 1234567, "a-very-long-nam");
	expect(LATENCY_LIMIT, CAUSE, "sudo kill 1234567$");
	scene_add_holder(scene, 1234568, "jackd");
	scene_add_holder(scene, 1234569, "sleep");
	expect(LATENCY_LIMIT, CAUSE, "and 1 more");
	scene->evidence.latency_holders.items[0].pid = 1;
	assert_string_equal(text_string(&scene_finding(scene, RULE_LATENCY_LIMIT)->command), "");
}

static void a_cpus_own_limit_needs_no_privilege(void **state)
{
	struct scene *scene = *state;

	scene_deny(scene);
	scene->settings->cpus[2].latency_limit_us = 170;
	expect(LATENCY_LIMIT, UNKNOWN, "");
	scene->settings->cpus[2].latency_limit_us = 169;
	expect(LATENCY_LIMIT, CAUSE, "cpu2/power/pm_qos_resume_latency_us");
}

/* 99% idle over 3 s: 5000 entries leave 594 us each, and 4900 leave 606, against C6's 600. */
static void sleeps_shorter_than_the_deepest_state_needs_are_a_cause(void **state)
{
	struct scene *scene = *state;

	scene->cpus[1].interrupt = (struct interrupt_leader){ 4800, "131", "xhci_hcd" };
	scene_sleep(scene, 1, C1E, 98, 5000);
	expect(WAKEUPS, CAUSE, "CPU 1 wakes 1667 times a second, every 594 us");
	expect(WAKEUPS, CAUSE, "xhci_hcd (IRQ 131), 1600 a second");
	scene->cpus[1].interrupt =
		(struct interrupt_leader){ 4800, "LOC", "Local timer interrupts" };
	expect(WAKEUPS, CAUSE, "pwrstat who --wakeups");
	scene_sleep(scene, 1, C1E, 98, 4900);
	expect(WAKEUPS, SUSPECT, "Local timer");
	scene_sleep(scene, 1, C1E, 98, 2999);
	expect(WAKEUPS, OK, "");
}

/* The scene's package is rated at 28 W, and a third of that is 9.33. */
static void an_idle_processor_is_suspected_on_two_signs_of_three(void **state)
{
	struct scene *scene = *state;

	scene->package->watts = 9.4;
	expect(IDLE_POWER, OK, "");
	scene->package->temp_c = 65;
	expect(IDLE_POWER, SUSPECT, "draws a lot although it is idle");
	scene->package->watts = 9.3;
	expect(IDLE_POWER, OK, "");
	keep_package_in(scene, PC8, 49);
	expect(IDLE_POWER, SUSPECT, "the heat 65 C, and the chip is awake 51% of the time");
	scene->package->temp_c = 64;
	expect(IDLE_POWER, OK, "");
	scene->evidence.battery.exists = true;
	expect(IDLE_POWER, SUSPECT, "the power 9.3 W");
	scene->settings->cpus[0].states[C6].disabled = 1;
	expect(IDLE_POWER, OK, "explained by state_disabled");
}

static void signs_of_waste_that_cannot_be_read_are_not_passed(void **state)
{
	struct scene *scene = *state;

	scene_make_amd(scene);
	expect(IDLE_POWER, UNKNOWN, "");
	assert_int_equal(finding_rank(scene_finding(scene, RULE_IDLE_POWER)), RANK_UNSHOWN);
	scene->package->temp_c = 80;
	assert_int_equal(finding_rank(scene_finding(scene, RULE_IDLE_POWER)), RANK_UNCONFIRMED);
}

static void a_burst_before_a_long_uncredited_sleep_is_no_cause(void **state)
{
	struct scene *scene = *state;

	scene->cpus[1].interrupt = (struct interrupt_leader){ 3, "9", "acpi" };
	scene_sleep(scene, 1, C1E, 8, 6000);
	expect(WAKEUPS, SUSPECT, "2000 times a second. That was not seen to cost much sleep.\n");
}

static void demotion_takes_both_the_gap_and_the_setting(void **state)
{
	struct scene *scene = *state;

	set_cstate_register(scene, 1, 1 << 26 | 8);
	expect(DEMOTION, OK, "");
	scene->cpus[2].core_deep_pct = scene->cpus[3].core_deep_pct = 49;
	expect(DEMOTION, OK, "");
	scene->cpus[2].core_deep_pct = scene->cpus[3].core_deep_pct = 48;
	expect(DEMOTION, CAUSE, "CPUs 2-3 for 98% of the time, and got 48%");
	expect(DEMOTION, CAUSE, "--c1-demotion off");
	set_cstate_register(scene, 1, 1 << 25 | 8);
	expect(DEMOTION, CAUSE, "firmware");
	set_cstate_register(scene, 1, 8);
	expect(DEMOTION, SUSPECT, "");
	scene->settings->c1_demotion = 1;
	expect(DEMOTION, CAUSE, "cpuidle/intel_c1_demotion");
	scene->settings->cpus[0].states[C6].disabled = 1;
	expect(DEMOTION, OK, "explained by state_disabled");
}

static void threads_that_take_turns_are_not_demoted(void **state)
{
	struct scene *scene = *state;

	scene->cpus[0].core_deep_pct = scene->cpus[1].core_deep_pct = 20;
	scene_sleep(scene, 0, C6, 60, 90);
	scene_sleep(scene, 1, C6, 60, 90);
	expect(DEMOTION, OK, "");
}

static void acpis_c3_counts_as_deep_but_intels_does_not(void **state)
{
	struct scene *scene = *state;

	EACH_CPU(cpu) {
		scene->cpus[cpu].core_deep_pct = 0;
		strcpy(scene->settings->cpus[cpu].states[C6].name, "C3");
	}
	expect(DEMOTION, OK, "");
	EACH_CPU(cpu)
		strcpy(scene->settings->cpus[cpu].states[C6].name, "C3_ACPI");
	expect(DEMOTION, SUSPECT, "");
}

static void a_firmware_limit_below_pc6_is_a_cause_unless_disproved(void **state)
{
	struct scene *scene = *state;

	set_cstate_register(scene, 0, 0x8002);
	set_cstate_register(scene, 1, 0x8002);
	expect(FIRMWARE_LIMIT, OK, "");
	keep_package_in(scene, PC3, 90);
	expect(FIRMWARE_LIMIT, CAUSE, "no deeper than PC3");
	expect(FIRMWARE_LIMIT, CAUSE, "\n$");
	expect(PACKAGE_BLOCKED, OK, "explained by firmware_limit");
	set_cstate_register(scene, 0, 2);
	expect(FIRMWARE_LIMIT, CAUSE, "--pkg-cstate-limit PC6");
	set_cstate_register(scene, 1, 8);
	expect(FIRMWARE_LIMIT, SUSPECT, "some cores");
	set_cstate_register(scene, 0, 3);
	expect(FIRMWARE_LIMIT, OK, "");
	set_cstate_register(scene, 0, 15);
	set_cstate_register(scene, 1, 15);
	expect(FIRMWARE_LIMIT, UNKNOWN, "code");
}

static void a_register_locked_at_unlimited_leaves_the_devices_to_blame(void **state)
{
	struct scene *scene = *state;

	set_cstate_register(scene, 0, 0x74008008);
	set_cstate_register(scene, 1, 0x74008008);
	keep_package_in(scene, PC2, 90);
	expect(FIRMWARE_LIMIT, OK, "");
	expect(DEMOTION, OK, "");
	expect(PACKAGE_BLOCKED, SUSPECT, "one at a time");
	expect_health(GOOD);
}

static void a_network_card_that_is_kept_on_holds_the_package_in_pc3(void **state)
{
	struct scene *scene = *state;

	keep_package_in(scene, PC3, 85);
	scene_add_device(scene, BLOCKER_PCI_AWAKE, "network card 0000:02:00.0 (r8169)",
			 "/sys/bus/pci/devices/0000:02:00.0/power/control");
	expect(PACKAGE_BLOCKED, SUSPECT, "network card 0000:02:00.0 (r8169)");
	expect(PACKAGE_BLOCKED, SUSPECT,
	       "echo auto | sudo tee /sys/bus/pci/devices/0000:02:00.0/power/control");
}

static void old_firmware_that_keeps_a_drives_link_awake_is_suspected(void **state)
{
	struct scene *scene = *state;

	keep_package_in(scene, PC3, 85);
	scene_add_device(scene, BLOCKER_LINK_FIRMWARE, "disk controller 0000:3a:00.0 (nvme)",
			 "config");
	expect(PACKAGE_BLOCKED, SUSPECT, "update the firmware");
}

static void two_links_without_l1_hold_the_package_in_pc2(void **state)
{
	struct scene *scene = *state;

	keep_package_in(scene, PC2, 92);
	EACH_CPU(cpu)
		scene->cpus[cpu].core_deep_pct = 97;
	scene_add_device(scene, BLOCKER_LINK_BANNED, "graphics 0000:01:00.0 (nvidia)",
			 "/sys/bus/pci/devices/0000:01:00.0/link/l1_aspm");
	scene_add_device(scene, BLOCKER_LINK_BANNED, "disk controller 0000:04:00.0 (nvme)", "");
	expect(PACKAGE_BLOCKED, SUSPECT, "97% of the time");
	expect(PACKAGE_BLOCKED, SUSPECT, "(nvidia); --devices has 1 more");
}

static void devices_are_not_blamed_without_sleeping_cores_and_a_waking_package(void **state)
{
	struct scene *scene = *state;

	keep_package_in(scene, PC8, 10);
	expect(PACKAGE_BLOCKED, OK, "");
	keep_package_in(scene, PC8, 9.9);
	expect(PACKAGE_BLOCKED, SUSPECT, "(PC6)");
	keep_package_in(scene, PC6, 80);
	expect(PACKAGE_BLOCKED, SUSPECT, "(PC8)");
	scene->settings->packages[0].cstates.limit = 6;
	expect(PACKAGE_BLOCKED, OK, "");
	keep_package_in(scene, PC2, 50);
	scene->cpus[0].core_deep_pct = 79;
	expect(PACKAGE_BLOCKED, UNKNOWN, "not every core");
	keep_package_in(scene, PC8, 49);
	expect(PACKAGE_BLOCKED, UNKNOWN, "the chip seldom did");
	keep_package_in(scene, PC8, 50);
	expect(PACKAGE_BLOCKED, OK, "50% of the time");
	scene_make_amd(scene);
	expect(PACKAGE_BLOCKED, UNKNOWN, "only Intel");
	expect_health(GOOD);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENE_TEST(a_healthy_machine_passes_every_rule),
		SCENE_TEST(a_guest_is_no_fault_until_its_time_is_stolen),
		SCENE_TEST(haltpoll_is_a_guest_that_polls_by_design),
		SCENE_TEST(work_is_named_but_is_no_fault),
		SCENE_TEST(an_unknown_load_is_not_quiet),
		SCENE_TEST(idle_poll_is_the_one_cause_of_what_follows),
		SCENE_TEST(only_the_kernels_own_words_count),
		SCENE_TEST(polling_is_suspected_unless_a_limit_explains_it),
		SCENE_TEST(a_missing_driver_names_its_parameter_or_the_firmware),
		SCENE_TEST(files_that_a_copy_lacks_prove_nothing),
		SCENE_TEST(nothing_beyond_c1_is_a_cause),
		SCENE_TEST(a_handover_to_acpi_is_only_suspect),
		SCENE_TEST(states_go_by_the_number_in_their_names),
		SCENE_TEST(the_deepest_state_disabled_on_one_cpu_is_a_cause),
		SCENE_TEST(on_granite_rapids_c6_does_not_stand_in_for_c6p),
		SCENE_TEST(a_state_that_is_never_entered_is_not_called_disabled),
		SCENE_TEST(tuned_holding_100_us_keeps_cores_in_c1e),
		SCENE_TEST(holders_are_stopped_but_never_init),
		SCENE_TEST(a_cpus_own_limit_needs_no_privilege),
		SCENE_TEST(sleeps_shorter_than_the_deepest_state_needs_are_a_cause),
		SCENE_TEST(an_idle_processor_is_suspected_on_two_signs_of_three),
		SCENE_TEST(signs_of_waste_that_cannot_be_read_are_not_passed),
		SCENE_TEST(a_burst_before_a_long_uncredited_sleep_is_no_cause),
		SCENE_TEST(demotion_takes_both_the_gap_and_the_setting),
		SCENE_TEST(threads_that_take_turns_are_not_demoted),
		SCENE_TEST(acpis_c3_counts_as_deep_but_intels_does_not),
		SCENE_TEST(a_firmware_limit_below_pc6_is_a_cause_unless_disproved),
		SCENE_TEST(a_register_locked_at_unlimited_leaves_the_devices_to_blame),
		SCENE_TEST(a_network_card_that_is_kept_on_holds_the_package_in_pc3),
		SCENE_TEST(old_firmware_that_keeps_a_drives_link_awake_is_suspected),
		SCENE_TEST(two_links_without_l1_hold_the_package_in_pc2),
		SCENE_TEST(devices_are_not_blamed_without_sleeping_cores_and_a_waking_package),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
