/* Lists the rules, applies them, and holds each verdict to what could be read. */
#include "why/rules/rules.h"

#define BY(rule) RULE_BIT(rule)
#define IN(input) (1U << INPUT_##input)

enum {
	STATE_BARRED = BY(STATE_DISABLED) | BY(LATENCY_LIMIT),
	CPUS_KEPT_AWAKE = BY(IDLE_POLL) | BY(NO_IDLE_DRIVER) | STATE_BARRED | BY(WAKEUPS),
	PACKAGE_KEPT_AWAKE = CPUS_KEPT_AWAKE | BY(DEMOTION) | BY(FIRMWARE_LIMIT),
};

// clang-format off
const struct rule rules[N_RULES] = {
	[RULE_GUEST] = { "guest", "virtualisation", judge_guest },
	[RULE_BUSY] = { "busy", "load", judge_busy },
	[RULE_IDLE_POLL] = { "idle_poll", "idle spinning", judge_idle_poll,
		.also_reads = IN(ACTIVE_TIME), .shows_causes_to_all = true,
		.explained_by = STATE_BARRED },
	[RULE_NO_IDLE_DRIVER] = { "no_idle_driver", "the sleep driver", judge_no_idle_driver,
		.explained_by = BY(IDLE_POLL), .always_yields = true },
	[RULE_STATE_DISABLED] = { "state_disabled", "disabled states", judge_state_disabled,
		HAS_STATES },
	[RULE_LATENCY_LIMIT] = { "latency_limit", "wake-time limits", judge_latency_limit,
		HAS_STATES, .needs = IN(LATENCY), .explained_by = BY(IDLE_POLL) },
	[RULE_WAKEUPS] = { "wakeups", "wake-ups", judge_wakeups, HAS_STATES | IS_QUIET,
		.explained_by = BY(IDLE_POLL) | STATE_BARRED },
	[RULE_DEMOTION] = { "demotion", "core sleep", judge_demotion,
		.needs = IN(CORE_SLEEP), .explained_by = CPUS_KEPT_AWAKE, .always_yields = true },
	[RULE_FIRMWARE_LIMIT] = { "firmware_limit", "the firmware's sleep limit",
		judge_firmware_limit, .per_package = true },
	[RULE_PACKAGE_BLOCKED] = { "package_blocked", "package sleep", judge_package_blocked,
		.per_package = true, .needs = IN(PACKAGE_SLEEP),
		.explained_by = PACKAGE_KEPT_AWAKE },
	[RULE_THERMAL_THROTTLE] = { "thermal_throttle", "overheating", judge_thermal_throttle,
		.per_package = true, .also_reads = IN(STATUS) },
	[RULE_POWER_CAP] = { "power_cap", "power limits", judge_power_cap,
		.per_package = true, .needs = IN(THROTTLED_TIME),
		.also_reads = IN(WATTS) | IN(STATUS) | IN(POWER_LIMITS) },
	[RULE_FREQUENCY_CAP] = { "frequency_cap", "clock limits", judge_frequency_cap,
		.also_reads = IN(ACTIVE_TIME) | IN(REGISTERS) },
	[RULE_PROCHOT] = { "prochot", "forced slowdowns", judge_prochot,
		.per_package = true, .needs = IN(STATUS) | IN(CLOCK),
		.explained_by = BY(THERMAL_THROTTLE) | BY(POWER_CAP) | BY(FREQUENCY_CAP) },
	[RULE_CGROUP_QUOTA] = { "cgroup_quota", "CPU quotas", judge_cgroup_quota },
	[RULE_SMI] = { "smi", "firmware interrupts", judge_smi, .needs = IN(SMI) },
	[RULE_PERFORMANCE_BIAS] = { "performance_bias", "the power profile",
		judge_performance_bias, .needs = IN(CLOCK) },
	[RULE_IDLE_POWER] = { "idle_power", "idle power", judge_idle_power, IS_QUIET,
		.per_package = true, .explained_by = PACKAGE_KEPT_AWAKE },
	[RULE_BACKLIGHT] = { "backlight", "the screen", judge_backlight, ON_BATTERY },
	[RULE_GPU_AWAKE] = { "gpu_awake", "the GPU", judge_gpu_awake, ON_BATTERY },
	[RULE_BATTERY_DRAIN] = { "battery_drain", "the battery's drain", judge_battery_drain,
		ON_BATTERY },
	[RULE_BATTERY_WORN] = { "battery_worn", "battery wear", judge_battery_worn, HAS_BATTERY },
	[RULE_SUSPEND_FAILED] = { "suspend_failed", "failed suspends", judge_suspend_failed },
	[RULE_SUSPEND_SHALLOW] = { "suspend_shallow", "sleep in suspend", judge_suspend_shallow },
	[RULE_SUSPEND_DRAIN] = { "suspend_drain", "drain in suspend", judge_suspend_drain,
		ON_BATTERY },
};
// clang-format on

static void judge(struct diagnosis *diagnosis, const struct evidence *evidence, enum rule_id rule,
		  int package)
{
	struct finding finding = { rule, evidence, package };
	unsigned only_if = rules[rule].only_if;

	FOR_EACH_SEEN_CPU(cpu, evidence)
		if (cpu->package == package)
			cpuset_add(&finding.cpus, cpu->number);
	if (package != NO_PACKAGE && !cpuset_count(&finding.cpus))
		return;
	if (rules[rule].per_package && package == NO_PACKAGE)
		finding_absent(&finding, "none of the chosen CPUs is online", "");
	else if (evidence->suspends.fills_watch && (int)rule < FIRST_HISTORY_RULE)
		finding_moot(&finding, "the machine was suspended for most of the watch");
	else if (only_if & HAS_BATTERY && !evidence->battery.exists)
		finding_moot(&finding, "this machine has no battery");
	else if (only_if == ON_BATTERY && isnan(evidence->battery.watts))
		finding_unknown(&finding, &evidence->battery.why);
	else if (!(only_if & HAS_STATES && finding_needs_states(&finding)) &&
		 !(only_if & IS_QUIET && finding_needs_quiet(&finding)))
		rules[rule].judge(evidence, &finding);
	finding.was_cause = finding.verdict == VERDICT_CAUSE;
	*APPEND(diagnosis->findings, diagnosis->count) = finding;
}

static bool share_cpus(const struct finding *finding, const struct finding *other)
{
	FOR_EACH_IN_CPUSET(cpu, &finding->cpus)
		if (cpuset_has(&other->cpus, cpu))
			return true;
	return !cpuset_count(&finding->cpus) || !cpuset_count(&other->cpus);
}

/* Whether `other` would explain the finding, if it were a cause. */
static bool could_explain(const struct finding *other, const struct finding *finding)
{
	const struct rule *rule = &rules[finding->rule];

	return rule->explained_by >> other->rule & 1 &&
	       (finding->verdict == VERDICT_SUSPECT ||
		(finding->verdict == VERDICT_CAUSE && rule->always_yields)) &&
	       share_cpus(finding, other);
}

/* Only a fault that is proven stands whatever else was missed. */
static void heed_gaps(struct finding *finding)
{
	const struct rule *rule = &rules[finding->rule];

	if (finding->verdict == VERDICT_UNKNOWN ||
	    (finding->verdict == VERDICT_CAUSE && !finding->is_harmless))
		return;
	bool clears = finding->verdict == VERDICT_OK;

	for (enum rule_input input = 0; input < N_INPUTS; input++) {
		const struct reason *gap = &finding->of->gaps[input];

		if (gap->obstacle == OBSTACLE_DENIED
			    ? (rule->needs | rule->also_reads) >> input & 1
			    : clears && gap_hides_something(gap) && rule->needs >> input & 1)
			finding_unknown(finding, gap);
	}
}

static void list_shown(struct diagnosis *diagnosis, enum rank rank, bool about_speed)
{
	FOR_EACH_FINDING(finding, diagnosis)
		if ((finding->rule >= FIRST_SPEED_RULE) == about_speed &&
		    finding_rank(finding) == rank && !finding->is_ignored &&
		    finding->rule != RULE_BUSY)
			diagnosis->shown[diagnosis->n_shown++] = finding;
}

void diagnose(struct diagnosis *diagnosis, const struct evidence *evidence, rule_set judged,
	      rule_set ignored)
{
	diagnosis_free(diagnosis);
	for (enum rule_id rule = 0; rule < N_RULES; rule++) {
		if (!(judged >> rule & 1))
			continue;
		size_t before = diagnosis->count;

		for (int i = 0; rules[rule].per_package && i < evidence->settings.n_packages; i++)
			judge(diagnosis, evidence, rule, i);
		if (diagnosis->count == before)
			judge(diagnosis, evidence, rule, NO_PACKAGE);
	}
	for (size_t i = 0; i < diagnosis->count; i++) {
		struct finding *finding = &diagnosis->findings[i];

		FOR_EACH_FINDING(other, diagnosis)
			if (other->was_cause && could_explain(other, finding)) {
				finding_withdraw(finding);
				finding_ok(finding, "What was seen is explained by %s.",
					   rules[other->rule].id);
			}
		heed_gaps(finding);
	}
	for (size_t i = 0; i < diagnosis->count; i++) {
		struct finding *finding = &diagnosis->findings[i];

		/* With more privilege another rule might have found the cause that clears this. */
		FOR_EACH_FINDING(other, diagnosis)
			if (finding_wants_privilege(other) &&
			    !rules[other->rule].shows_causes_to_all &&
			    could_explain(other, finding))
				finding_unknown(finding, &other->gap);
		finding_seal(finding);
		diagnosis->suspects_devices |=
			finding->rule == RULE_PACKAGE_BLOCKED && finding->title.length;
		finding->is_ignored = ignored >> finding->rule & 1;
	}
	/* Causes first. On a machine at work, what slows it comes before what keeps it awake. */
	diagnosis->shown = ALLOC(const struct finding *, diagnosis->count);
	for (enum rank rank = 0; rank < RANK_UNSHOWN; rank++) {
		diagnosis->n_faults = diagnosis->n_shown; /* as the notes come last */
		list_shown(diagnosis, rank, evidence->load.is_busy);
		list_shown(diagnosis, rank, !evidence->load.is_busy);
	}
}

void diagnosis_free(struct diagnosis *diagnosis)
{
	for (size_t i = 0; i < diagnosis->count; i++)
		finding_withdraw(&diagnosis->findings[i]);
	free(diagnosis->findings);
	free(diagnosis->shown);
	*diagnosis = (struct diagnosis){ 0 };
}

/* A harmless note must hide neither a suspect nor what privilege would show. */
static int weight_of(const struct finding *finding)
{
	enum rank rank = finding_rank(finding);

	if (rank < RANK_NOTE)
		return 4 + RANK_NOTE - (int)rank;
	if (finding_wants_privilege(finding))
		return rank == RANK_NOTE ? 4 : 3;
	return rank == RANK_NOTE ? 2 : finding->verdict == VERDICT_UNKNOWN;
}

const struct finding *diagnosis_worst(const struct diagnosis *diagnosis, enum rule_id rule)
{
	const struct finding *worst = NULL;

	FOR_EACH_FINDING(finding, diagnosis)
		if (finding->rule == (int)rule && (!worst || weight_of(finding) > weight_of(worst)))
			worst = finding;
	return worst;
}

enum health diagnosis_health(const struct diagnosis *diagnosis)
{
	enum health health = HEALTH_GOOD;

	FOR_EACH_FINDING(finding, diagnosis) {
		if (!finding->is_ignored && finding_rank(finding) == RANK_CAUSE)
			return HEALTH_FAULTY;
		if (!finding->is_ignored && finding_wants_privilege(finding))
			health = HEALTH_HIDDEN_BY_PRIVILEGE;
	}
	return health;
}
