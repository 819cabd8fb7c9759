#include "why/rules/rules.h"

#include "base/parse.h"

#include <strings.h>

#define BY(rule) (1U << RULE_##rule)

enum {
	STATE_BARRED = BY(STATE_DISABLED) | BY(LATENCY_LIMIT),
	CPUS_KEPT_AWAKE = BY(IDLE_POLL) | BY(NO_IDLE_DRIVER) | STATE_BARRED | BY(WAKEUPS),
};

const struct rule rules[N_RULES] = {
	[RULE_GUEST] = { .id = "guest", .topic = "virtualisation", .judge = judge_guest },
	[RULE_BUSY] = { .id = "busy", .topic = "load", .judge = judge_busy },
	[RULE_IDLE_POLL] = { .id = "idle_poll",
			     .topic = "idle spinning",
			     .judge = judge_idle_poll,
			     .explained_by = STATE_BARRED },
	[RULE_NO_IDLE_DRIVER] = { .id = "no_idle_driver",
				  .topic = "the sleep driver",
				  .judge = judge_no_idle_driver,
				  .explained_by = BY(IDLE_POLL),
				  .always_yields = true },
	[RULE_STATE_DISABLED] = { .id = "state_disabled",
				  .topic = "disabled states",
				  .judge = judge_state_disabled },
	[RULE_LATENCY_LIMIT] = { .id = "latency_limit",
				 .topic = "wake-time limits",
				 .judge = judge_latency_limit,
				 .explained_by = BY(IDLE_POLL) },
	[RULE_WAKEUPS] = { .id = "wakeups",
			   .topic = "wake-ups",
			   .judge = judge_wakeups,
			   .explained_by = BY(IDLE_POLL) | STATE_BARRED },
	[RULE_DEMOTION] = { .id = "demotion",
			    .topic = "core sleep",
			    .judge = judge_demotion,
			    .explained_by = CPUS_KEPT_AWAKE,
			    .always_yields = true },
	[RULE_FIRMWARE_LIMIT] = { .id = "firmware_limit",
				  .topic = "the firmware's sleep limit",
				  .judge = judge_firmware_limit },
	[RULE_PACKAGE_BLOCKED] = { .id = "package_blocked",
				   .topic = "package sleep",
				   .judge = judge_package_blocked,
				   .explained_by =
					   CPUS_KEPT_AWAKE | BY(DEMOTION) | BY(FIRMWARE_LIMIT) },
	[RULE_THERMAL_THROTTLE] = { .id = "thermal_throttle",
				    .topic = "overheating",
				    .judge = judge_thermal_throttle },
	[RULE_POWER_CAP] = { .id = "power_cap", .topic = "power limits", .judge = judge_power_cap },
	[RULE_FREQUENCY_CAP] = { .id = "frequency_cap",
				 .topic = "clock limits",
				 .judge = judge_frequency_cap },
	[RULE_PROCHOT] = { .id = "prochot",
			   .topic = "forced slowdowns",
			   .judge = judge_prochot,
			   .explained_by =
				   BY(THERMAL_THROTTLE) | BY(POWER_CAP) | BY(FREQUENCY_CAP) },
	[RULE_CGROUP_QUOTA] = { .id = "cgroup_quota",
				.topic = "CPU quotas",
				.judge = judge_cgroup_quota },
	[RULE_SMI] = { .id = "smi", .topic = "firmware interrupts", .judge = judge_smi },
	[RULE_PERFORMANCE_BIAS] = { .id = "performance_bias",
				    .topic = "the power profile",
				    .judge = judge_performance_bias },
};

int rule_by_name(const char *name, struct reason *why)
{
	char *word = alloc_string(name);
	struct nearest nearest = { .typed = word };
	int found = -1;

	for (char *dash = word; (dash = strchr(dash, '-'));)
		*dash = '_';
	for (int rule = 0; rule < N_RULES; rule++) {
		nearest_offer(&nearest, rules[rule].id);
		found = strcasecmp(word, rules[rule].id) == 0 ? rule : found;
	}
	free(word);
	return found >= 0 ? found
			  : reason_fail(why, "there is no rule '%.64s'; the nearest is '%s'", name,
					nearest.name);
}

static void yield_to_causes(struct finding *finding, const struct rule *rule, rule_set causes)
{
	rule_set explanations = causes & rule->explained_by;

	if (!explanations || finding->verdict < VERDICT_SUSPECT ||
	    (finding->verdict == VERDICT_CAUSE && !rule->always_yields))
		return;
	finding_free(finding);
	finding_ok(finding, "What was seen is explained by %s.",
		   rules[__builtin_ctz(explanations)].id);
}

void diagnose(struct diagnosis *diagnosis, const struct evidence *evidence, rule_set ignored)
{
	rule_set causes = 0;

	*diagnosis = (struct diagnosis){ 0 };
	for (int rule = 0; rule < N_RULES; rule++) {
		rules[rule].judge(evidence, &diagnosis->findings[rule]);
		causes |= (rule_set)(diagnosis->findings[rule].verdict == VERDICT_CAUSE) << rule;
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
