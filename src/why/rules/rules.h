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

typedef void judge_fn(const struct evidence *evidence, struct finding *finding);

struct rule {
	const char *id;
	const char *topic; /* in plain words, for the list of what was not tested */
	judge_fn *judge;

	rule_set explained_by; /* a cause among these rules clears what this one suspects */
	bool always_yields;    /* it also clears what this one would call a cause */
};

extern const struct rule rules[N_RULES];

/* In any letter case, with '-' for '_'. Returns -1, and the nearest name in `why`, for no rule. */
int rule_by_name(const char *name, struct reason *why);

struct diagnosis {
	struct finding findings[N_RULES];
};

/* Rules in `ignored` are judged, but count neither in the report nor for the health. */
void diagnose(struct diagnosis *diagnosis, const struct evidence *evidence, rule_set ignored);
void diagnosis_free(struct diagnosis *diagnosis);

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
