/* The rules of `pwrstat why`: rows in a table, each of which judges the evidence by itself. */
#pragma once

#include "why/rules/finding.h"

enum rule_id {
	RULE_GUEST,
	RULE_BUSY,
	RULE_IDLE_POLL,
	RULE_NO_IDLE_DRIVER,
	RULE_STATE_DISABLED,
	RULE_LATENCY_LIMIT,
	RULE_WAKEUPS,
	RULE_DEMOTION,
	RULE_FIRMWARE_LIMIT,
	RULE_PACKAGE_BLOCKED,
	RULE_THERMAL_THROTTLE,
	RULE_POWER_CAP,
	RULE_FREQUENCY_CAP,
	RULE_PROCHOT,
	RULE_CGROUP_QUOTA,
	RULE_SMI,
	RULE_PERFORMANCE_BIAS,
	N_RULES
};

/* The rules from here on are about speed and power; those before, about sleep. */
enum { FIRST_SPEED_RULE = RULE_THERMAL_THROTTLE };

/* A bit for each rule, by its id. */
typedef unsigned rule_set;
_Static_assert(N_RULES < 8 * sizeof(rule_set), "a rule_set has a bit for each rule");

#define RULE_BIT(name) (1U << RULE_##name)
#define ALL_RULES ((1U << N_RULES) - 1)

/* The finding comes empty, but for its `package` and that package's `cpus`. */
typedef void judge_fn(const struct evidence *evidence, struct finding *finding);

struct rule {
	const char *id;
	const char *topic; /* in plain words, for the list of what was not tested */
	judge_fn *judge;
	bool per_package; /* it is asked once for each watched package */

	/*
	 * Bits of enum rule_input. Nothing is cleared unless what the rule `needs` was read. If
	 * privilege hides any of either set, only a proven fault stands, and any other verdict is
	 * unknown.
	 */
	unsigned needs, also_reads;
	bool shows_causes_to_all; /* privilege would add no more than a suspect */

	rule_set explained_by; /* a cause among these rules clears what this one suspects */
	bool always_yields;    /* it also clears what this one would call a cause */
};

extern const struct rule rules[N_RULES];

/* In any letter case, with '-' for '_'. Returns -1, and the nearest name in `why`, for no rule. */
int rule_by_name(const char *name, struct reason *why);

struct diagnosis {
	struct finding *findings; /* in the order of the rules, and of the packages */
	size_t count;
	const struct finding **shown; /* those that have something to report, the worst first */
	size_t n_shown;
};

#define FOR_EACH_FINDING(one, diagnosis)                          \
	for (const struct finding *(one) = (diagnosis)->findings; \
	     (one) < (diagnosis)->findings + (diagnosis)->count; (one)++)

/* Rules in `ignored` are judged, but count neither in the report nor for the health. */
void diagnose(struct diagnosis *diagnosis, const struct evidence *evidence, rule_set judged,
	      rule_set ignored);

/* The finding that stands for the rule as a whole; NULL if it was not judged. */
const struct finding *diagnosis_worst(const struct diagnosis *diagnosis, enum rule_id rule);

void diagnosis_free(struct diagnosis *diagnosis);

static inline bool diagnosis_suspects_devices(const struct diagnosis *diagnosis)
{
	return finding_rank(diagnosis_worst(diagnosis, RULE_PACKAGE_BLOCKED)) != RANK_UNSHOWN;
}

enum health { HEALTH_GOOD, HEALTH_HIDDEN_BY_PRIVILEGE, HEALTH_FAULTY };

enum health diagnosis_health(const struct diagnosis *diagnosis);

judge_fn judge_guest, judge_busy;                     /* guest_and_load.c */
judge_fn judge_idle_poll, judge_no_idle_driver;       /* idle_driver.c */
judge_fn judge_state_disabled, judge_latency_limit;   /* idle_limits.c */
judge_fn judge_wakeups, judge_demotion;               /* core_sleep.c */
judge_fn judge_firmware_limit, judge_package_blocked; /* package_sleep.c */
judge_fn judge_thermal_throttle, judge_prochot;       /* heat.c */
judge_fn judge_power_cap;                             /* power_limit.c */
judge_fn judge_frequency_cap;                         /* frequency.c */
judge_fn judge_cgroup_quota, judge_smi;               /* quota_and_smi.c */
judge_fn judge_performance_bias;                      /* power_profile.c */

/* One of the devices that package_blocked lists, as a suspect of its own. */
void judge_sleep_blocker(const struct evidence *evidence, const struct sleep_blocker *device,
			 struct finding *finding);
