/* A package that stays awake although its cores sleep. */
#include "why/rules/claim.h"
#include "why/rules/rules.h"

#include <inttypes.h>

enum { CORES_ASLEEP_PCT = 80, PACKAGE_ASLEEP_PCT = 10, MOSTLY_PCT = 50 };

/* A lit screen keeps a healthy laptop from going deeper. */
enum { DEEP_ENOUGH = 8 };

static void report_firmware(const struct evidence *evidence, struct finding *finding, int package,
			    const struct cstate_config *config, bool cores_agree)
{
	finding_fault(finding, cores_agree ? VERDICT_CAUSE : VERDICT_SUSPECT,
		      "the firmware forbids the chip's deep sleep");
	finding_add_evidence(finding,
			     "It lets %s sleep no deeper than PC%" PRId64
			     "%s; the savings start at PC6.",
			     phrase_package(evidence, package).text, config->limit,
			     cores_agree ? "" : " on some cores");
	finding_advise(finding, "raise \"package C-state limit\" in the firmware (BIOS) setup.",
		       "waking takes longer.");
	if (config->locked == 0)
		finding_run(finding, evidence, "pepc cstates config --pkg-cstate-limit PC6");
}

/* Returns the lowest limit among the package's cores, or NULL if none is known. */
static const struct cstate_config *lowest_limit(const struct evidence *evidence, int package,
						int64_t *highest)
{
	const struct cstate_config *lowest = NULL;

	*highest = UNKNOWN;
	FOR_EACH_SEEN_CPU(cpu, evidence) {
		const int *unit = evidence_cpu(evidence, cpu)->unit;
		const struct cstate_config *config =
			&evidence->settings.cores[unit[SCOPE_CORE]].cstates;

		if (unit[SCOPE_PACKAGE] != package || config->limit == UNKNOWN)
			continue;
		if (!lowest || config->limit < lowest->limit)
			lowest = config;
		if (config->limit > *highest)
			*highest = config->limit;
	}
	return lowest;
}

void judge_firmware_limit(const struct evidence *evidence, struct finding *finding)
{
	int64_t highest;
	const struct cstate_config *lowest = lowest_limit(evidence, finding->package, &highest);

	if (lowest && lowest->limit < DEEP_STATE &&
	    !claim_is_refuted(evidence, CLAIM_PACKAGE_STATE, finding->package,
			      (double)lowest->limit))
		report_firmware(evidence, finding, finding->package, lowest, highest < DEEP_STATE);
	else if (lowest)
		finding_ok(finding, "No limit of the firmware's keeps the package out of PC6.");
	else if (evidence_is_guest(evidence))
		finding_absent(finding, GUEST_IS_BLIND, ON_THE_HOST);
	else if (evidence->machine->identity.maker != MAKER_INTEL)
		finding_absent(finding, ONLY_INTEL, "");
	else if (evidence->settings.msr_why.obstacle)
		finding_unknown(finding, &evidence->settings.msr_why);
	else
		finding_absent(finding, "pwrstat does not know what the firmware's code means", "");
}

/* On servers no package sleeps deeply until all are idle, so every core counts. */
static double least_core_sleep_pct(const struct evidence *evidence)
{
	double least_pct = 100;

	for (int cpu = 0; cpu < evidence->settings.n_cpus; cpu++) {
		if (!machine_cpu_online(evidence->machine, cpu))
			continue;
		if (!evidence->settings.cpus[cpu].is_read ||
		    isnan(evidence->cpus[cpu].core_deep_pct))
			return NAN;
		least_pct = fmin(least_pct, evidence->cpus[cpu].core_deep_pct);
	}
	return least_pct;
}

/* The depth that the package should have reached and did not, or 0. */
static int missed_depth(const struct evidence *evidence, int package)
{
	const struct package_figures *figures = &evidence->packages[package];
	int64_t limit = evidence->settings.packages[package].cstates.limit;

	if (package_time_pct(figures, DEEP_STATE) < PACKAGE_ASLEEP_PCT)
		return DEEP_STATE;
	if (limit != UNKNOWN && limit < DEEP_ENOUGH)
		return 0;
	return package_time_pct(figures, DEEP_ENOUGH) < SEEN_PCT ? DEEP_ENOUGH : 0;
}

static void name_devices(const struct evidence *evidence, struct finding *finding)
{
	const struct sleep_blockers *devices = &evidence->devices;
	struct finding first = { 0 };

	if (!devices->count) {
		finding_add_evidence(finding, " No device shows a setting that explains it.");
		finding_advise(finding,
			       "unplug devices one at a time and ask again; update the firmware.",
			       "");
		return;
	}
	judge_sleep_blocker(evidence, &devices->items[0], &first);
	finding_add_evidence(finding, " Likeliest: %s", first.title.bytes);
	if (devices->count > 1)
		finding_add_evidence(finding, "; --devices has %zu more", devices->count - 1);
	finding_add_evidence(finding, ".");
	finding_advise(finding, first.advice.bytes, first.risk.bytes);
	text_add(&finding->command, first.command.bytes);
	finding_withdraw(&first);
}

void judge_package_blocked(const struct evidence *evidence, struct finding *finding)
{
	double cores_pct = least_core_sleep_pct(evidence);
	const struct package_figures *figures = &evidence->packages[finding->package];
	const struct reason *gap = evidence_gap(evidence, INPUT_PACKAGE_SLEEP);
	int depth = missed_depth(evidence, finding->package);

	/* The missing time may have gone to a deeper state that was not read. */
	if (isnan(package_time_pct(figures, DEEP_STATE)) || gap_hides_something(gap)) {
		finding_unknown(finding, gap);
	} else if (finding_needs_quiet(finding, evidence)) {
		return;
	} else if (!depth &&
		   (cores_pct >= CORES_ASLEEP_PCT || package_time_pct(figures, 0) >= MOSTLY_PCT)) {
		finding_ok(finding, "The package spends %.0f%% of the time in PC6 or deeper.",
			   package_time_pct(figures, DEEP_STATE));
	} else if (!(cores_pct >= CORES_ASLEEP_PCT)) {
		finding_absent(finding,
			       "not every core was seen to sleep deeply, and the chip seldom did",
			       "");
	} else {
		finding_fault(finding, VERDICT_SUSPECT, "a device may keep %s awake",
			      phrase_package(evidence, finding->package).text);
		finding_add_evidence(
			finding,
			"Its cores sleep deeply %.0f%% of the time, the whole chip %.0f%% (PC%d).",
			cores_pct, package_time_pct(figures, depth), depth);
		name_devices(evidence, finding);
	}
}
