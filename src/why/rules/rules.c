/* Applies the rules, and holds each verdict to what could be read. */
#include "why/rules/rules.h"

#define BY(rule) RULE_BIT(rule)
#define IN(input) (1U << INPUT_##input)

enum {
	STATE_BARRED = BY(STATE_DISABLED) | BY(LATENCY_LIMIT),
	CPUS_KEPT_AWAKE = BY(IDLE_POLL) | BY(NO_IDLE_DRIVER) | STATE_BARRED | BY(WAKEUPS),
	PACKAGE_KEPT_AWAKE = CPUS_KEPT_AWAKE | BY(DEMOTION) | BY(FIRMWARE_LIMIT),
};

#define RULE_ROW(constant, id, ...) { #id, judge_##id, __VA_ARGS__ },
const struct rule rules[N_RULES] = { RULES(RULE_ROW) };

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

/* Causes first. On a machine at work, what slows it comes before what keeps it awake. */
static void list_shown(struct diagnosis *diagnosis, bool is_busy)
{
	diagnosis->shown = ALLOC(struct finding *, diagnosis->count);
	for (enum rank rank = 0; rank < RANK_UNSHOWN; rank++) {
		diagnosis->n_faults = diagnosis->n_shown; /* as the notes come last */
		for (int turn = 0; turn < 2; turn++)
			FOR_EACH_FINDING(one, diagnosis)
				if (((one->rule >= FIRST_SPEED_RULE) != is_busy) == turn &&
				    finding_rank(one) == rank && !one->is_ignored &&
				    one->rule != RULE_BUSY)
					diagnosis->shown[diagnosis->n_shown++] = one;
	}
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

/* Adds a finding whose verdict is final to what the diagnosis says as a whole. */
static void sum_up(struct diagnosis *diagnosis, struct finding *finding)
{
	struct finding **worst = &diagnosis->worst[finding->rule];

	if (!*worst || weight_of(finding) > weight_of(*worst))
		*worst = finding;
	if (!finding->is_ignored && finding_rank(finding) == RANK_CAUSE)
		diagnosis->health = HEALTH_FAULTY;
	else if (!finding->is_ignored && finding_wants_privilege(finding) && !diagnosis->health)
		diagnosis->health = HEALTH_HIDDEN_BY_PRIVILEGE;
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
	FOR_EACH_FINDING(finding, diagnosis) {
		FOR_EACH_FINDING(other, diagnosis)
			if (other->was_cause && could_explain(other, finding)) {
				finding_withdraw(finding);
				finding_ok(finding, "What was seen is explained by %s.",
					   rules[other->rule].id);
			}
		heed_gaps(finding);
	}
	FOR_EACH_FINDING(finding, diagnosis) {
		/* With more privilege another rule might have found the cause that clears this. */
		FOR_EACH_FINDING(other, diagnosis)
			if (finding_wants_privilege(other) &&
			    !rules[other->rule].shows_causes_to_all &&
			    could_explain(other, finding))
				finding_unknown(finding, &other->gap);
		finding->is_ignored = ignored >> finding->rule & 1;
		sum_up(diagnosis, finding);
	}
	list_shown(diagnosis, evidence->load.is_busy);
}

void diagnosis_free(struct diagnosis *diagnosis)
{
	FOR_EACH_FINDING(finding, diagnosis)
		finding_withdraw(finding);
	free(diagnosis->findings);
	free(diagnosis->shown);
	*diagnosis = (struct diagnosis){ 0 };
}
