#include "why/rules/rules.h"

#include "base/parse.h"

#include <limits.h>

#define BY(rule) (1U << RULE_##rule)

enum {
	STATE_BARRED = BY(STATE_DISABLED) | BY(LATENCY_LIMIT),
	CPUS_KEPT_AWAKE = BY(IDLE_POLL) | BY(NO_IDLE_DRIVER) | STATE_BARRED | BY(WAKEUPS),
};

const struct rule rules[N_RULES] = {
	[RULE_GUEST] = { "guest", "virtualisation", judge_guest },
	[RULE_BUSY] = { "busy", "load", judge_busy },
	[RULE_IDLE_POLL] = { "idle_poll", "idle spinning", judge_idle_poll, STATE_BARRED },
	[RULE_NO_IDLE_DRIVER] = { "no_idle_driver", "the sleep driver", judge_no_idle_driver,
				  BY(IDLE_POLL), true },
	[RULE_STATE_DISABLED] = { "state_disabled", "disabled states", judge_state_disabled },
	[RULE_LATENCY_LIMIT] = { "latency_limit", "wake-time limits", judge_latency_limit,
				 BY(IDLE_POLL) },
	[RULE_WAKEUPS] = { "wakeups", "wake-ups", judge_wakeups, BY(IDLE_POLL) | STATE_BARRED },
	[RULE_DEMOTION] = { "demotion", "core sleep", judge_demotion, CPUS_KEPT_AWAKE, true },
	[RULE_FIRMWARE_LIMIT] = { "firmware_limit", "the firmware's sleep limit",
				  judge_firmware_limit },
	[RULE_PACKAGE_BLOCKED] = { "package_blocked", "package sleep", judge_package_blocked,
				   CPUS_KEPT_AWAKE | BY(DEMOTION) | BY(FIRMWARE_LIMIT) },
	[RULE_THERMAL_THROTTLE] = { "thermal_throttle", "overheating", judge_thermal_throttle },
	[RULE_POWER_CAP] = { "power_cap", "power limits", judge_power_cap },
	[RULE_FREQUENCY_CAP] = { "frequency_cap", "clock limits", judge_frequency_cap },
	[RULE_PROCHOT] = { "prochot", "forced slowdowns", judge_prochot,
			   BY(THERMAL_THROTTLE) | BY(POWER_CAP) | BY(FREQUENCY_CAP) },
	[RULE_CGROUP_QUOTA] = { "cgroup_quota", "CPU quotas", judge_cgroup_quota },
	[RULE_SMI] = { "smi", "firmware interrupts", judge_smi },
	[RULE_PERFORMANCE_BIAS] = { "performance_bias", "the power profile",
				    judge_performance_bias },
};

int rule_by_name(const char *name, struct reason *why)
{
	char *word = alloc_string(name);
	int nearest = 0, least = INT_MAX;

	for (char *dash = word; (dash = strchr(dash, '-'));)
		*dash = '_';
	for (int rule = 0; rule < N_RULES; rule++) {
		int distance = parse_distance(word, rules[rule].id);

		if (distance < least) {
			least = distance;
			nearest = rule;
		}
	}
	free(word);
	return least ? reason_fail(why, "there is no rule '%.64s'; the nearest is '%s'", name,
				   rules[nearest].id)
		     : nearest;
}

static void yield_to_causes(struct finding *finding, const struct rule *rule, unsigned causes)
{
	unsigned explanations = causes & rule->explained_by;

	if (!explanations || finding->verdict < VERDICT_SUSPECT ||
	    (finding->verdict == VERDICT_CAUSE && !rule->always_yields))
		return;
	finding_free(finding);
	finding_ok(finding, "What was seen is explained by %s.",
		   rules[__builtin_ctz(explanations)].id);
}

void diagnose(struct diagnosis *diagnosis, const struct evidence *evidence, unsigned ignored)
{
	unsigned causes = 0;

	*diagnosis = (struct diagnosis){ 0 };
	for (int rule = 0; rule < N_RULES; rule++) {
		rules[rule].judge(evidence, &diagnosis->findings[rule]);
		causes |= (unsigned)(diagnosis->findings[rule].verdict == VERDICT_CAUSE) << rule;
	}
	for (int rule = 0; rule < N_RULES; rule++) {
		struct finding *finding = &diagnosis->findings[rule];

		yield_to_causes(finding, &rules[rule], causes);
		finding_seal(finding);
		finding->is_ignored = ignored >> rule & 1;
	}
}

void diagnosis_free(struct diagnosis *diagnosis)
{
	for (int rule = 0; rule < N_RULES; rule++)
		finding_free(&diagnosis->findings[rule]);
}

enum health diagnosis_health(const struct diagnosis *diagnosis)
{
	enum health health = HEALTH_GOOD;

	for (int rule = 0; rule < N_RULES; rule++) {
		const struct finding *finding = &diagnosis->findings[rule];

		if (finding->is_ignored)
			continue;
		if (finding->verdict == VERDICT_CAUSE && !finding->is_harmless)
			return HEALTH_FAULTY;
		if (finding->wants_privilege)
			health = HEALTH_HIDDEN_BY_PRIVILEGE;
	}
	return health;
}
