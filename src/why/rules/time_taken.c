/* Who takes CPU time: a virtual machine's host, the machine's own work, a quota, the firmware. */
#include "why/rules/rules.h"

#include <inttypes.h>

enum { SUSPECT_STEAL_PCT = 2, HARMFUL_STEAL_PCT = 10 };

void judge_guest(const struct evidence *evidence, struct finding *finding)
{
	const struct seen_cpu *worst = NULL;

	FOR_EACH_SEEN_CPU(cpu, evidence)
		if (worst ? cpu->steal_pct > worst->steal_pct : cpu->steal_pct >= SUSPECT_STEAL_PCT)
			worst = cpu;
	if (worst) {
		finding_fault(finding,
			      worst->steal_pct >= HARMFUL_STEAL_PCT ? VERDICT_CAUSE
								    : VERDICT_SUSPECT,
			      "the host takes CPU time from this virtual machine");
		finding_show(finding,
			     "CPU %d had work to do, but was kept waiting for %.0f%% of the time "
			     "while the host ran something else.",
			     worst->number, worst->steal_pct);
		finding_advise(finding, "ask the host for dedicated CPUs, or use fewer.");
	} else if (evidence->is_guest) {
		finding_fault(finding, VERDICT_CAUSE, "this is a virtual machine");
		finding->is_harmless = true;
		finding_show(finding, "Its host decides how the real processor sleeps and how fast "
				      "it runs, and hides most of that.");
		finding_advise(finding, "to see the hardware, " ON_THE_HOST ".");
	} else if (evidence->machine->identity.maker == MAKER_OTHER) {
		finding_absent(finding, "this processor does not say whether it is virtual", "");
	} else {
		finding_ok(finding, "The processor reports no hypervisor.");
	}
}

void judge_busy(const struct evidence *evidence, struct finding *finding)
{
	const struct load *load = &evidence->load;

	if (isnan(load->mean_pct))
		return finding_unknown(finding, &evidence->gaps[INPUT_LOAD]);
	if (load->is_quiet)
		return finding_ok(finding, "The load is %.0f%%, and no CPU is over 50%%.",
				  load->mean_pct);
	finding_fault(finding, VERDICT_CAUSE, "the machine is at work");
	finding->is_harmless = true;
	finding_show(finding, "The load is %.0f%%", load->mean_pct);
	if (cpuset_count(&load->working))
		finding_show(finding, ", and over 50%% on %s", phrase_cpus(&load->working).text);
	finding_show(finding, ". One busy CPU keeps its whole package awake.");
	finding_advise(finding, "to test sleep, ask again when the machine is quiet.");
}

/* Shares of the periods. Among a server's many groups, some are always throttled a little. */
#define THROTTLED_SHARE 0.05
#define STARVED_SHARE 0.5

enum { SMIS_PER_S = 1, FEWEST_SMIS = 2, LONGEST_GROUP_NAME = 40 };

struct weighed_quota {
	const struct quota *quota;
	double cpus, periods, throttled_share;
	int usable_cpus;
	enum verdict verdict;
};

/* The kernel counts only periods in which the group ran, so one burst could be most of them. */
static struct weighed_quota weigh_quota(const struct evidence *evidence, const struct quota *quota)
{
	int allowed = evidence->cgroups.n_allowed_cpus,
	    online = cpuset_count(&evidence->machine->online);
	double period_us = (double)quota->period_us, cpus = (double)quota->quota_us / period_us;
	double periods = fmax(quota->periods, floor(evidence->seconds * 1e6 / period_us));
	double share = quota->throttled_periods > 1 ? quota->throttled_periods / periods : 0;
	int usable = quota->is_own && allowed && allowed < online ? allowed : online;
	enum verdict verdict = VERDICT_OK;

	if (share >= (quota->is_own ? THROTTLED_SHARE : STARVED_SHARE))
		verdict = VERDICT_CAUSE;
	else if (share >= THROTTLED_SHARE || (quota->is_own && cpus < usable))
		verdict = VERDICT_SUSPECT;
	return (struct weighed_quota){ quota, cpus, periods, share, usable, verdict };
}

/* By the verdict, then the own group first, then the more throttled, and then the smaller. */
static bool is_worse(const struct weighed_quota *one, const struct weighed_quota *other)
{
	if (one->verdict != other->verdict || !other->quota)
		return one->verdict > other->verdict;
	if (one->quota->is_own != other->quota->is_own)
		return one->quota->is_own;
	return one->throttled_share != other->throttled_share
		       ? one->throttled_share > other->throttled_share
		       : one->cpus < other->cpus;
}

/* The end of a long name is the part that tells it apart. */
static void report_quota(struct finding *finding, const struct weighed_quota *worst,
			 const char *own)
{
	const struct quota *quota = worst->quota;
	bool is_version_1 = finding->of->cgroups.is_version_1;
	size_t length = strlen(quota->group),
	       cut = length > LONGEST_GROUP_NAME ? length - LONGEST_GROUP_NAME : 0;
	struct phrase group = phrase("%s%s", cut ? "..." : "",
				     phrase_foreign(quota->group + cut, length - cut).text);
	char *path FREED_BY(string_free) =
		alloc_format("%s/%s", quota->folder, is_version_1 ? "cpu.cfs_quota_us" : "cpu.max");

	finding_fault(finding, worst->verdict, "a CPU quota %s %s",
		      worst->verdict == VERDICT_CAUSE ? "stalls" : "may stall",
		      quota->is_own ? own : group.text);
	finding_show(finding, "Control group %s may use %.3g of %d CPUs.", group.text, worst->cpus,
		     worst->usable_cpus);
	if (quota->throttled_periods > 0)
		finding_show(finding, " It ran out in %.0f of %.0f periods.",
			     quota->throttled_periods, worst->periods);
	finding_advise(finding, "lift it, or raise the container's limit.", "others get less time.",
		       is_version_1 ? "-1" : "max", path);
}

void judge_cgroup_quota(const struct evidence *evidence, struct finding *finding)
{
	const struct cgroups *cgroups = &evidence->cgroups;
	struct phrase own =
		phrase(cgroups->pid ? "process %" PRIu64 : "programs run from here", cgroups->pid);
	struct weighed_quota worst = { 0 };
	size_t n_throttled = 0;

	for (size_t i = 0; i < cgroups->count; i++) {
		struct weighed_quota one = weigh_quota(evidence, &cgroups->quotas[i]);

		n_throttled += one.throttled_share >= THROTTLED_SHARE;
		worst = is_worse(&one, &worst) ? one : worst;
	}
	if (worst.quota)
		report_quota(finding, &worst, own.text);
	else if (cgroups->why.obstacle)
		finding_unknown(finding, &cgroups->why);
	else
		finding_ok(finding, "No CPU quota limits %s%s.", own.text,
			   cgroups->pid ? "" : ", and no other group in sight ran out of its own");
	if (n_throttled > 1)
		finding_show(finding, " In all, %zu groups ran out.", n_throttled);
	if (finding->verdict == VERDICT_SUSPECT && cgroups->why.obstacle == OBSTACLE_DENIED)
		finding_unknown(finding, &cgroups->why);
}

void judge_smi(const struct evidence *evidence, struct finding *finding)
{
	double smis = NAN;

	FOR_EACH_SEEN_CPU(cpu, evidence)
		smis = fmax(smis, cpu->smis);
	if (isnan(smis)) {
		finding_unknown(finding, &evidence->gaps[INPUT_SMI]);
	} else if (smis < fmax(FEWEST_SMIS, round(SMIS_PER_S * evidence->seconds))) {
		finding_ok(finding, "The firmware made %.0f interrupts in %.1f s.", smis,
			   evidence->seconds);
	} else {
		finding_fault(finding, VERDICT_SUSPECT, "the firmware keeps interrupting all CPUs");
		finding_show(finding,
			     "It did so %.1f times a second (SMIs). The count does not tell for "
			     "how long.",
			     smis / evidence->seconds);
		finding_advise(
			finding,
			"measure the cost. If it is high, update the firmware, and try without "
			"its legacy USB support and power monitoring.");
		finding_run(finding, "perf stat --smi-cost -a sleep 10");
	}
}
