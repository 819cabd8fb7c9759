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

typedef void judge_fn(const struct evidence *evidence, struct finding *finding);

struct rule {
	const char *id;
	const char *topic; /* in plain words, for the list of what was not tested */
	judge_fn *judge;

	/* Bits of other rules. A cause among them explains what this one would only suspect, */
	unsigned explained_by;
	bool always_yields; /* and with this set, even what it would call a cause. */
};

extern const struct rule rules[N_RULES];

/* In any letter case, with '-' for '_'. Returns -1, and the nearest name in `why`, for no rule. */
int rule_by_name(const char *name, struct reason *why);

struct diagnosis {
	struct finding findings[N_RULES];
};

/* `ignored` has a bit for each rule that is excused. */
void diagnose(struct diagnosis *diagnosis, const struct evidence *evidence, unsigned ignored);
void diagnosis_free(struct diagnosis *diagnosis);

enum health { HEALTH_GOOD, HEALTH_HIDDEN_BY_PRIVILEGE, HEALTH_FAULTY };

enum health diagnosis_health(const struct diagnosis *diagnosis);

judge_fn judge_guest, judge_busy;                     /* circumstances.c */
judge_fn judge_idle_poll, judge_no_idle_driver;       /* boot.c */
judge_fn judge_state_disabled, judge_latency_limit;   /* barred.c */
judge_fn judge_wakeups, judge_demotion;               /* cores.c */
judge_fn judge_firmware_limit, judge_package_blocked; /* package.c */
judge_fn judge_thermal_throttle, judge_prochot;       /* heat.c */
judge_fn judge_power_cap;                             /* power.c */
judge_fn judge_frequency_cap;                         /* clock.c */
judge_fn judge_cgroup_quota, judge_smi;               /* lost_time.c */
judge_fn judge_performance_bias;                      /* bias.c */

/* One of the devices that package_blocked lists, as a suspect of its own. */
void judge_sleep_blocker(const struct evidence *evidence, const struct sleep_blocker *device,
			 struct finding *finding);
