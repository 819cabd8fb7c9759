#include "scene.h"

#include <stdio.h>

static void add_cpu(struct scene *scene, int number)
{
	static const struct idle_state states[N_STATES] = { { "POLL", "", 0, 0 },
							    { "C1", "", 2, 2 },
							    { "C1E", "", 10, 20 },
							    { "C6", "", 170, 600 } };
	struct cpu cpu = { number, { [SCOPE_CPU] = number, number / 2, number / 2 } };
	struct cpu_settings *settings = &scene->settings->cpus[number];

	topology_add(&scene->machine.topology, &cpu, cpu.unit);
	cpuset_add(&scene->machine.online, number);
	*settings = (struct cpu_settings){
		.is_read = true,
		.policy = { "intel_pstate", "powersave", "balance_performance", .min_khz = 400000,
			    .max_khz = 4000000, .hardware_min_khz = 400000,
			    .hardware_max_khz = 4000000, .base_khz = 2000000,
			    .bios_limit_khz = UNKNOWN, .table_max_khz = UNKNOWN, .boost = UNKNOWN,
			    .bias = 6 },
		.latency_limit_us = UNLIMITED
	};
	for (int state = 0; state < N_STATES; state++)
		*APPEND(settings->states, settings->n_states) = states[state];
	scene->cpus[number] = (struct seen_cpu){
		.load_pct = 1, .active_pct = 1, .mhz = 900, .tsc_mhz = 2000, .core_deep_pct = 96
	};
	scene_sleep(scene, number, C6, 99, 9);
	scene->settings->cores[number / 2].cstates =
		(struct cstate_config){ 8, UNLIMITED, "unlimited", .locked = 1 };
}

static void add_package(struct scene *scene)
{
	scene->settings->packages[0] =
		(struct package_settings){ .tjmax_c = 100, .cstates.limit = UNLIMITED };
	*scene->package = (struct package_figures){ .watts = 2,
						    .residency_pct = { 10, 5, 5, NAN, 60, NAN, 10 },
						    .temp_c = 45,
						    .has_status = true };
	scene_add_zone(scene, "intel-rapl:0", DOMAIN_PACKAGE, 28, 28, 2);
}

static struct reason because(enum obstacle obstacle, const char *cause, const char *cure)
{
	struct reason why = { 0 };

	reason_give(&why, obstacle, cure, "%s", cause);
	return why;
}

int scene_setup(void **state)
{
	struct scene *scene = *state = ALLOC(struct scene, 1);

	scene->machine.identity =
		(struct identity){ MAKER_INTEL, "GenuineIntel", "Intel Core",
				   6,           0x8E,           .features = FEATURE_TURBO };
	topology_init(&scene->machine.topology, N_CPUS);
	scene->evidence = (struct evidence){
		.machine = &scene->machine,
		.sudo = "sudo ",
		.battery = { false, NAN, NAN, NAN, NAN, .gpu_w = NAN, .rest_w = NAN },
		.suspends = { .slept_s = 0, .drained_j = NAN, .hardware_s = NAN },
		.seconds = 3,
		.settings = { .machine = &scene->machine,
			      .boost = UNKNOWN,
			      .min_perf_pct = 10,
			      .max_perf_pct = 100,
			      .idle_driver = "intel_idle",
			      .c1_demotion = UNKNOWN,
			      .latency = { .us = UNLIMITED, .device = LATENCY_DEVICE },
			      .cpus = ALLOC(struct cpu_settings, N_CPUS),
			      .n_cpus = N_CPUS,
			      .packages = ALLOC(struct package_settings, 1),
			      .n_packages = 1,
			      .cores = ALLOC(struct core_settings, N_CPUS / 2) },
		.cpus = ALLOC(struct seen_cpu, N_CPUS),
		.packages = ALLOC(struct package_figures, 1),
	};
	scene->settings = &scene->evidence.settings;
	scene->cpus = scene->evidence.cpus;
	scene->package = scene->evidence.packages;
	scene_boot_with(scene, "root=/dev/sda1 quiet");
	EACH_CPU(cpu)
		add_cpu(scene, cpu);
	add_package(scene);
	return 0;
}

int scene_teardown(void **state)
{
	struct scene *scene = *state;

	diagnosis_free(&scene->diagnosis);
	evidence_free(&scene->evidence);
	topology_free(&scene->machine.topology);
	free(scene);
	return 0;
}

void scene_boot_with(struct scene *scene, const char *command_line)
{
	free(scene->settings->command_line);
	scene->settings->command_line = command_line ? alloc_string(command_line) : NULL;
}

void scene_load(struct scene *scene, int cpu, double load_pct, double mhz)
{
	scene->cpus[cpu].load_pct = scene->cpus[cpu].active_pct = load_pct;
	scene->cpus[cpu].mhz = mhz;
	scene_sleep(scene, cpu, C6, 100 - load_pct, 10);
}

void scene_sleep(struct scene *scene, int cpu, int state, double time_pct, double entries)
{
	memset(scene->cpus[cpu].states, 0, sizeof(scene->cpus[cpu].states));
	scene->cpus[cpu].states[state] = (struct state_figures){ time_pct, entries };
}

static void hide_registers(struct scene *scene, struct reason why)
{
	struct reason *gaps = scene->evidence.gaps;

	gaps[INPUT_STATUS] = gaps[INPUT_THROTTLED_TIME] = why;
	scene->settings->msr_why = why;
	scene->settings->packages[0].tjmax_c = UNKNOWN;
	scene->settings->packages[0].cstates.limit =
		scene->settings->packages[0].power_limit_locked = UNKNOWN;
	scene->package->signs.limited_share = scene->package->signs.ram_limited_share = NAN;
	scene->package->has_status = false;
	scene->package->signs.status = scene->package->signs.reasons = 0;
	EACH_CPU(cpu) {
		scene->settings->cores[cpu / 2] =
			(struct core_settings){ .cstates.limit = UNKNOWN,
						.modulates_clock = UNKNOWN };
	}
}

static void hide_intel_counters(struct scene *scene, struct reason why)
{
	struct reason *gaps = scene->evidence.gaps;

	gaps[INPUT_CORE_SLEEP] = gaps[INPUT_PACKAGE_SLEEP] = gaps[INPUT_SMI] = why;
	for (int i = 0; i < N_PACKAGE_STATES; i++)
		scene->package->residency_pct[i] = NAN;
	EACH_CPU(cpu)
		scene->cpus[cpu].core_deep_pct = scene->cpus[cpu].smis = NAN;
}

void scene_allow_only_perf(struct scene *scene)
{
	struct reason why =
		because(OBSTACLE_DENIED, "only root may read it", "run pwrstat with sudo");

	hide_registers(scene, why);
	scene->settings->latency.why = why;
	scene->settings->latency.us = UNKNOWN;
}

void scene_deny(struct scene *scene)
{
	struct reason *gaps = scene->evidence.gaps;

	scene_allow_only_perf(scene);
	hide_intel_counters(scene, gaps[INPUT_STATUS]);
	gaps[INPUT_WATTS] = gaps[INPUT_ACTIVE_TIME] = gaps[INPUT_STATUS];
	scene->package->watts = scene->evidence.zone_watts[0] = scene->evidence.battery.rest_w =
		NAN;
	EACH_CPU(cpu) {
		scene->cpus[cpu].active_pct = scene->cpus[cpu].mhz = NAN;
		if (scene->cpus[cpu].load_pct > 80)
			gaps[INPUT_CLOCK] = gaps[INPUT_STATUS];
	}
}

void scene_make_amd(struct scene *scene)
{
	hide_registers(scene, because(OBSTACLE_ABSENT, ONLY_INTEL, ""));
	hide_intel_counters(scene, because(OBSTACLE_ABSENT, ONLY_INTEL, ""));
	scene->machine.identity.maker = MAKER_AMD;
	scene->package->signs.events = NAN;
	scene->settings->zones[0].n_limits = 0;
	scene->settings->no_turbo = UNKNOWN;
	strcpy(scene->settings->idle_driver, "acpi_idle");
	EACH_CPU(cpu) {
		strcpy(scene->settings->cpus[cpu].policy.driver, "amd-pstate-epp");
		strcpy(scene->settings->cpus[cpu].states[C6].name, "C2");
		scene->settings->cpus[cpu].policy.base_khz = UNKNOWN;
	}
}

struct zone_settings *scene_add_zone(struct scene *scene, const char *folder, enum domain domain,
				     double limit_w, double rated_w, double watts)
{
	struct zone_settings *zone = APPEND(scene->settings->zones, scene->settings->n_zones);
	size_t count = scene->settings->n_zones - 1;

	*APPEND(scene->evidence.zone_watts, count) = watts;
	zone->zone =
		(struct zone){ .domain = domain, .die_id = -1, .mmio = strstr(folder, "mmio") };
	snprintf(zone->zone.folder, sizeof(zone->zone.folder), "%s", folder);
	zone->enabled = 1;
	zone->limits[zone->n_limits++] =
		(struct power_limit){ 0, "long_term", .limit_uw = llround(limit_w * 1e6),
				      .max_uw = llround(rated_w * 1e6) };
	return zone;
}

void scene_add_holder(struct scene *scene, int pid, const char *name)
{
	struct holder *holder = APPEND(scene->evidence.latency_holders.items,
				       scene->evidence.latency_holders.count);

	holder->pid = pid;
	holder->name = phrase("%s", name);
}

void scene_add_device(struct scene *scene, enum blocker_kind kind, const char *name,
		      const char *file)
{
	struct sleep_blocker *device =
		APPEND(scene->evidence.devices.items, scene->evidence.devices.count);

	device->kind = kind;
	device->name = device->label = phrase("%s", name);
	device->file = phrase("%s", file);
}

struct quota *scene_add_quota(struct scene *scene, const char *group, int64_t quota_us,
			      int64_t periods, int64_t throttled_periods)
{
	struct quota *quota = APPEND(scene->evidence.cgroups.quotas, scene->evidence.cgroups.count);

	*quota = (struct quota){ alloc_format("/sys/fs/cgroup%s", group),
				 group,
				 true,
				 quota_us,
				 100000,
				 (double)periods,
				 (double)throttled_periods };
	return quota;
}

struct finding *scene_finding(struct scene *scene, enum rule_id rule)
{
	diagnosis_free(&scene->diagnosis);
	evidence_weigh_load(&scene->evidence);
	diagnose(&scene->diagnosis, &scene->evidence, ALL_RULES, scene->ignored);
	return scene->diagnosis.worst[rule];
}

int measure_text(const char *text, int *width)
{
	int lines = 0;

	*width = 0;
	for (const char *end; (end = strchr(text, '\n')); text = end + 1, lines++)
		if (end - text > *width)
			*width = (int)(end - text);
	return lines;
}

void scene_expect(struct scene *scene, enum rule_id rule, enum verdict verdict, const char *part,
		  const char *file, int line)
{
	struct finding *finding = scene_finding(scene, rule);
	char *words = alloc_format("%s %s\n%s\n%s\n%s\n%s\n%s$", finding->gap.cause,
				   finding->gap.cure, text_string(&finding->title),
				   text_string(&finding->evidence), text_string(&finding->advice),
				   text_string(&finding->risk), text_string(&finding->command));
	struct text shown = { 0 };
	struct doc doc = doc_begin(&shown, &text_medium, (struct terminal){ 0 }, "");
	int width;

	doc.is_prose = true;
	if (finding_rank(finding) != RANK_UNSHOWN && !finding->is_ignored) {
		why_add_claim(&doc, finding);
		why_add_cure(&doc, finding);
	}
	doc_end(&doc);
	bool holds = finding->verdict == verdict && strstr(words, part) &&
		     (finding->evidence.length || finding->gap.cause[0]) && !strstr(words, "nan") &&
		     measure_text(text_string(&shown), &width) <= 7 && width <= 80;

	if (!holds)
		print_error("%s: expected verdict %d with '%s', found %d:\n%s\n", rules[rule].id,
			    verdict, part, finding->verdict,
			    shown.length ? text_string(&shown) : words);
	free(words);
	text_free(&shown);
	if (!holds)
		_fail(file, line);
}
