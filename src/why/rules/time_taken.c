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

#define THROTTLED_SHARE 0.05

enum { SMIS_PER_S = 1, FEWEST_SMIS = 2, LONGEST_GROUP_NAME = 40 };

/* The kernel counts only periods in which the group ran, so one burst could be most of them. */
static double periods_of(const struct evidence *evidence, const struct quota *quota)
{
	return fmax((double)quota->rise.periods,
		    floor(evidence->seconds * 1e6 / (double)quota->period_us));
}

static double quota_cpus(const struct quota *quota)
{
	return (double)quota->quota_us / (double)quota->period_us;
}

static int usable_cpus(const struct evidence *evidence)
{
	int allowed = evidence->cgroups.n_allowed_cpus,
	    online = cpuset_count(&evidence->machine->online);

	return allowed && allowed < online ? allowed : online;
}

static enum verdict weigh_quota(const struct evidence *evidence, const struct quota *quota)
{
	double throttled = (double)quota->rise.throttled_periods;

	if (throttled > 1 && throttled >= THROTTLED_SHARE * periods_of(evidence, quota))
		return VERDICT_CAUSE;
	return quota_cpus(quota) < usable_cpus(evidence) ? VERDICT_SUSPECT : VERDICT_OK;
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
		      phrase_process(cgroups).text);
	finding_show(finding, "Control group %s may use %.3g of %d CPUs.",
		     phrase_group(quota->group).text, quota_cpus(quota), usable_cpus(evidence));
	if (quota->rise.throttled_periods > 0)
		finding_show(finding, " It ran out in %" PRId64 " of %.0f periods.",
			     quota->rise.throttled_periods, periods_of(evidence, quota));
	finding_advise(finding, "lift it, or raise the container's limit.",
		       "others get less time.");
	finding_write(finding, cgroups->is_version_1 ? "-1" : "max", path);
	free(path);
}

void judge_cgroup_quota(const struct evidence *evidence, struct finding *finding)
{
	const struct cgroups *cgroups = &evidence->cgroups;
	const struct quota *worst = NULL;
	enum verdict verdict = VERDICT_OK;

	for (size_t i = 0; i < cgroups->count; i++) {
		const struct quota *quota = &cgroups->quotas[i];
		enum verdict found = weigh_quota(evidence, quota);

		if (found > verdict ||
		    (worst && found == verdict && quota_cpus(quota) < quota_cpus(worst))) {
			worst = quota;
			verdict = found;
		}
	}
	if (worst)
		report_quota(evidence, finding, worst);
	else if (cgroups->why.obstacle)
		finding_unknown(finding, &cgroups->why);
	else
		finding_ok(finding, "No CPU quota limits %s; --pid checks another process.",
			   phrase_process(cgroups).text);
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
