/* Evidence for the rules of `pwrstat why`: a healthy, quiet machine, which each test then spoils.
 */
#pragma once

#include "why/report.h"
#include "why/rules/rules.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

/* CPUs 0 and 1 share a core, as do 2 and 3. States: POLL, C1, C1E and C6. */
enum { N_CPUS = 4, POLL = 0, C1, C1E, C6, N_STATES };
enum { PC2, PC3, PC6, PC7, PC8, PC9, PC10 };

/* Base 2000 MHz, 400 to 4000; rated and limited at 28 W; TjMax 100; watched for 3 s. */
struct scene {
	struct machine machine;
	struct evidence evidence;
	struct settings *settings;
	struct seen_cpu *cpus;
	struct package_figures *package;
	struct diagnosis diagnosis;
	unsigned ignored;
};

int scene_setup(void **state);
int scene_teardown(void **state);

#define SCENE_TEST(test) cmocka_unit_test_setup_teardown(test, scene_setup, scene_teardown)
#define EACH_CPU(cpu) for (int cpu = 0; (cpu) < N_CPUS; (cpu)++)

void scene_boot_with(struct scene *scene, const char *command_line);
void scene_load(struct scene *scene, int cpu, double load_pct, double mhz);

/* The CPU spends that share of the time in that state, and enters no other. */
void scene_sleep(struct scene *scene, int cpu, int state, double time_pct, double entries);

/* As with CAP_PERFMON; as for a user who may read no counter; and as on AMD, which has few. */
void scene_allow_only_perf(struct scene *scene);
void scene_deny(struct scene *scene);
void scene_make_amd(struct scene *scene);

struct zone_settings *scene_add_zone(struct scene *scene, const char *folder, enum domain domain,
				     double limit_w, double rated_w, double watts);
void scene_add_holder(struct scene *scene, int pid, const char *name);
void scene_add_device(struct scene *scene, enum blocker_kind kind, const char *name,
		      const char *file);
struct quota *scene_add_quota(struct scene *scene, const char *group, int64_t quota_us,
			      int64_t periods, int64_t throttled_periods);

/* Diagnoses the scene as it is now. */
struct finding *scene_finding(struct scene *scene, enum rule_id rule);

/*
 * The finding's words, or its command, must hold `part`. A cause or a suspect must also fit
 * seven lines of 80 columns.
 */
#define expect(rule, verdict, part) \
	scene_expect(scene, RULE_##rule, VERDICT_##verdict, part, __FILE__, __LINE__)
void scene_expect(struct scene *scene, enum rule_id rule, enum verdict verdict, const char *part,
		  const char *file, int line);

#define expect_health(status)             \
	(scene_finding(scene, RULE_BUSY), \
	 assert_int_equal(scene->diagnosis.health, HEALTH_##status))

/* Returns the number of lines, and gives the width of the longest. */
int measure_text(const char *text, int *width);
