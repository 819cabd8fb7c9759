/* What explains much, yet is no fault: being a virtual machine, and being at work. */
#include "why/rules/rules.h"

enum { SUSPECT_STEAL_PCT = 2, HARMFUL_STEAL_PCT = 10 };

void judge_guest(const struct evidence *evidence, struct finding *finding)
{
	double steal_pct = 0;
	int number = 0;

	FOR_EACH_SEEN_CPU(cpu, evidence)
		if (evidence->cpus[cpu].steal_pct > steal_pct) {
			steal_pct = evidence->cpus[cpu].steal_pct;
			number = evidence_cpu(evidence, cpu)->number;
		}
	if (steal_pct >= SUSPECT_STEAL_PCT) {
		finding_fault(finding,
			      steal_pct >= HARMFUL_STEAL_PCT ? VERDICT_CAUSE : VERDICT_SUSPECT,
			      "the host takes CPU time from this virtual machine");
		finding_add_evidence(
			finding,
			"CPU %d had work to do, but was kept waiting for %.0f%% of the time "
			"while the host ran something else.",
			number, steal_pct);
		finding_advise(finding, "ask the host for dedicated CPUs, or use fewer.", "");
	} else if (evidence_is_guest(evidence)) {
		finding_fault(finding, VERDICT_CAUSE, "this is a virtual machine");
		finding->is_harmless = true;
		finding_add_evidence(finding,
				     "Its host decides how the real processor sleeps and how fast "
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
	finding_add_evidence(finding, "The load is %.0f%%", load->mean_pct);
	if (cpuset_count(&load->working))
		finding_add_evidence(finding, ", and over 50%% on %s",
				     phrase_cpus(&load->working).text);
	finding_add_evidence(finding, ". One busy CPU keeps its whole package awake.");
	finding_advise(finding, "to test sleep, ask again when the machine is quiet.", "");
}
