/* Who takes CPU time: a virtual machine's host, the machine's own work, a quota, the firmware. */
#include "base/parse.h"
#include "why/rules/rules.h"

#include <inttypes.h>

enum { SUSPECT_STEAL_PCT = 2, HARMFUL_STEAL_PCT = 10 };

void judge_guest(const struct evidence *evidence, struct finding *finding)
{
	double steal_pct = 0;
	int number = 0;

	FOR_EACH_SEEN_CPU(cpu, evidence)
		if (cpu->steal_pct > steal_pct) {
			steal_pct = cpu->steal_pct;
			number = cpu->number;
		}
	if (steal_pct >= SUSPECT_STEAL_PCT) {
		finding_fault(finding,
			      steal_pct >= HARMFUL_STEAL_PCT ? VERDICT_CAUSE : VERDICT_SUSPECT,
			      "the host takes CPU time from this virtual machine");
		finding_show(finding,
			     "CPU %d had work to do, but was kept waiting for %.0f%% of the time "
			     "while the host ran something else.",
			     number, steal_pct);
		finding_advise(finding, "ask the host for dedicated CPUs, or use fewer.", "");
	} else if (evidence_is_guest(evidence)) {
		finding_fault(finding, VERDICT_CAUSE, "this is a virtual machine");
		finding->is_harmless = true;
		finding_show(finding, "Its host decides how the real processor sleeps and how fast "
				      "it runs, and hides most of that.");
		finding_advise(finding, "to see the hardware, " ON_THE_HOST ".", "");
	} else if (evidence->machine->identity.maker == MAKER_OTHER) {
		finding_absent(finding, "this processor does not say whether it is virtual", "");
	} else {
		finding_ok(finding, "The processor reports no hypervisor.");
	}
}

void judge_busy(const struct evidence *evidence, struct finding *finding)
{
	const struct load *load = &evidence->load;

	if (isnan(load->mean_pct)) {
		finding_unknown(finding, &evidence->gaps[INPUT_LOAD]);
		return;
	}
	if (load->is_quiet) {
		finding_ok(finding, "The load is %.0f%%, and no CPU is over 50%%.", load->mean_pct);
		return;
	}
	finding_fault(finding, VERDICT_CAUSE, "the machine is at work");
	finding->is_harmless = true;
	finding_show(finding, "The load is %.0f%%", load->mean_pct);
	if (cpuset_count(&load->working))
		finding_show(finding, ", and over 50%% on %s", phrase_cpus(&load->working).text);
	finding_show(finding, ". One busy CPU keeps its whole package awake.");
	finding_advise(finding, "to test sleep, ask again when the machine is quiet.", "");
}

/* Shares of the periods. Among a server's many groups, some are always throttled a little. */
#define THROTTLED_SHARE 0.05
#define STARVED_SHARE 0.5

enum { SMIS_PER_S = 1, FEWEST_SMIS = 2, LONGEST_GROUP_NAME = 40 };

/* The kernel counts only periods in which the group ran, so one burst could be most of them. */
static double periods_of(const struct evidence *evidence, const struct quota *quota)
{
	return fmax(quota->periods, floor(evidence->seconds * 1e6 / (double)quota->period_us));
}

static double quota_cpus(const struct quota *quota)
{
	return (double)quota->quota_us / (double)quota->period_us;
}

static int usable_cpus(const struct evidence *evidence, const struct quota *quota)
{
	int allowed = evidence->cgroups.n_allowed_cpus,
	    online = cpuset_count(&evidence->machine->online);

	return quota->is_own && allowed && allowed < online ? allowed : online;
}

static double throttled_share(const struct evidence *evidence, const struct quota *quota)
{
	return quota->throttled_periods > 1 ? quota->throttled_periods / periods_of(evidence, quota)
					    : 0;
}

static enum verdict weigh_quota(const struct evidence *evidence, const struct quota *quota)
{
	double share = throttled_share(evidence, quota);

	if (share >= (quota->is_own ? THROTTLED_SHARE : STARVED_SHARE))
		return VERDICT_CAUSE;
	if (share >= THROTTLED_SHARE ||
	    (quota->is_own && quota_cpus(quota) < usable_cpus(evidence, quota)))
		return VERDICT_SUSPECT;
	return VERDICT_OK;
}

/* By the verdict, then the own group first, then the more throttled, and then the smaller. */
static bool is_worse(const struct evidence *evidence, const struct quota *quota,
		     const struct quota *other)
{
	int step = (int)weigh_quota(evidence, quota) - (int)weigh_quota(evidence, other);
	double more = throttled_share(evidence, quota) - throttled_share(evidence, other);

	if (step || quota->is_own != other->is_own)
		return step ? step > 0 : quota->is_own;
	return more != 0 ? more > 0 : quota_cpus(quota) < quota_cpus(other);
}

/* The end of a long name is the part that tells it apart. */
static struct phrase phrase_group(const char *group)
{
	size_t length = strlen(group),
	       cut = length > LONGEST_GROUP_NAME ? length - LONGEST_GROUP_NAME : 0;
	struct phrase end;

	parse_one_line(end.text, sizeof(end.text), group + cut, length - cut);
	return phrase("%s%s", cut ? "..." : "", end.text);
}

static struct phrase phrase_process(const struct cgroups *cgroups)
{
	return cgroups->pid ? phrase("process %" PRIu64, cgroups->pid)
			    : phrase("programs run from here");
}

static void report_quota(const struct evidence *evidence, struct finding *finding,
			 const struct quota *quota)
{
	const struct cgroups *cgroups = &evidence->cgroups;
	enum verdict verdict = weigh_quota(evidence, quota);
	char *path = alloc_format("%s/%s", quota->folder,
				  cgroups->is_version_1 ? "cpu.cfs_quota_us" : "cpu.max");

	finding_fault(finding, verdict,
		      verdict == VERDICT_CAUSE ? "a CPU quota stalls %s"
					       : "a CPU quota may stall %s",
		      (quota->is_own ? phrase_process(cgroups) : phrase_group(quota->group)).text);
	finding_show(finding, "Control group %s may use %.3g of %d CPUs.",
		     phrase_group(quota->group).text, quota_cpus(quota),
		     usable_cpus(evidence, quota));
	if (quota->throttled_periods > 0)
		finding_show(finding, " It ran out in %.0f of %.0f periods.",
			     quota->throttled_periods, periods_of(evidence, quota));
	finding_advise(finding, "lift it, or raise the container's limit.",
		       "others get less time.");
	finding_write(finding, cgroups->is_version_1 ? "-1" : "max", path);
	free(path);
}

void judge_cgroup_quota(const struct evidence *evidence, struct finding *finding)
{
	const struct cgroups *cgroups = &evidence->cgroups;
	const struct quota *worst = NULL;
	size_t n_throttled = 0;

	for (size_t i = 0; i < cgroups->count; i++) {
		const struct quota *quota = &cgroups->quotas[i];

		n_throttled += throttled_share(evidence, quota) >= THROTTLED_SHARE;
		if (worst ? is_worse(evidence, quota, worst) : weigh_quota(evidence, quota))
			worst = quota;
	}
	if (worst)
		report_quota(evidence, finding, worst);
	else if (cgroups->why.obstacle)
		finding_unknown(finding, &cgroups->why);
	else
		finding_ok(finding, "No CPU quota limits %s%s.", phrase_process(cgroups).text,
			   cgroups->pid ? "" : ", and no other group in sight ran out of its own");
	if (n_throttled > 1)
		finding_show(finding, " In all, %zu groups ran out.", n_throttled);
	if (finding->verdict == VERDICT_SUSPECT && cgroups->why.obstacle == OBSTACLE_DENIED)
		finding_doubt(finding, &cgroups->why);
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
			"its legacy USB support and power monitoring.",
			"");
		finding_run(finding, "perf stat --smi-cost -a sleep 10");
	}
}
