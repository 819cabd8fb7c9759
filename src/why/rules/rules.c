#include "why/rules/rules.h"

#include "base/parse.h"

#include <strings.h>

#define BY(rule) RULE_BIT(rule)
#define IN(input) (1U << INPUT_##input)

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
			     .also_reads = IN(ACTIVE_TIME),
			     .shows_causes_to_all = true,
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
				 .needs = IN(LATENCY),
				 .explained_by = BY(IDLE_POLL) },
	[RULE_WAKEUPS] = { .id = "wakeups",
			   .topic = "wake-ups",
			   .judge = judge_wakeups,
			   .explained_by = BY(IDLE_POLL) | STATE_BARRED },
	[RULE_DEMOTION] = { .id = "demotion",
			    .topic = "core sleep",
			    .judge = judge_demotion,
			    .needs = IN(CORE_SLEEP),
			    .explained_by = CPUS_KEPT_AWAKE,
			    .always_yields = true },
	[RULE_FIRMWARE_LIMIT] = { .id = "firmware_limit",
				  .topic = "the firmware's sleep limit",
				  .judge = judge_firmware_limit,
				  .per_package = true },
	[RULE_PACKAGE_BLOCKED] = { .id = "package_blocked",
				   .topic = "package sleep",
				   .judge = judge_package_blocked,
				   .per_package = true,
				   .needs = IN(PACKAGE_SLEEP),
				   .explained_by =
					   CPUS_KEPT_AWAKE | BY(DEMOTION) | BY(FIRMWARE_LIMIT) },
	[RULE_THERMAL_THROTTLE] = { .id = "thermal_throttle",
				    .topic = "overheating",
				    .judge = judge_thermal_throttle,
				    .per_package = true,
				    .also_reads = IN(STATUS) },
	[RULE_POWER_CAP] = { .id = "power_cap",
			     .topic = "power limits",
			     .judge = judge_power_cap,
			     .per_package = true,
			     .needs = IN(THROTTLED_TIME),
			     .also_reads = IN(WATTS) | IN(STATUS) | IN(POWER_LIMITS) },
	[RULE_FREQUENCY_CAP] = { .id = "frequency_cap",
				 .topic = "clock limits",
				 .judge = judge_frequency_cap,
				 .also_reads = IN(ACTIVE_TIME) | IN(REGISTERS) },
	[RULE_PROCHOT] = { .id = "prochot",
			   .topic = "forced slowdowns",
			   .judge = judge_prochot,
			   .per_package = true,
			   .needs = IN(STATUS) | IN(CLOCK),
			   .explained_by =
				   BY(THERMAL_THROTTLE) | BY(POWER_CAP) | BY(FREQUENCY_CAP) },
	[RULE_CGROUP_QUOTA] = { .id = "cgroup_quota",
				.topic = "CPU quotas",
				.judge = judge_cgroup_quota },
	[RULE_SMI] = { .id = "smi",
		       .topic = "firmware interrupts",
		       .judge = judge_smi,
		       .needs = IN(SMI) },
	[RULE_PERFORMANCE_BIAS] = { .id = "performance_bias",
				    .topic = "the power profile",
				    .judge = judge_performance_bias,
				    .needs = IN(CLOCK) },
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
