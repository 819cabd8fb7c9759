/* A package that stays awake although its cores sleep, and the devices that may be to blame. */
#include "why/rules/rules.h"

enum { PACKAGE_ASLEEP_PCT = 10 };

/* A lit screen keeps a healthy laptop from going deeper. */
enum { DEEP_ENOUGH = 8 };

void judge_firmware_limit(const struct evidence *evidence, struct finding *finding)
{
	const struct package_figures *figures = &evidence->packages[finding->package];
	const struct cstate_config *lowest = NULL;
	int64_t highest = UNKNOWN;

	FOR_EACH_SEEN_CPU(cpu, evidence) {
		const struct cstate_config *config = &evidence->settings.cores[cpu->core].cstates;

		if (cpu->package != finding->package || config->limit == UNKNOWN)
			continue;
		lowest = !lowest || config->limit < lowest->limit ? config : lowest;
		highest = config->limit > highest ? config->limit : highest;
	}
	if (!lowest && evidence->machine->identity.maker != MAKER_INTEL) {
		finding_unseen(finding, NULL, ONLY_INTEL);
	} else if (!lowest) {
		finding_unseen(finding, &evidence->settings.msr_why,
			       "pwrstat does not know what the firmware's code means");
	} else if (lowest->limit >= DEEP_STATE ||
		   package_time_pct(figures, (int)lowest->limit + 1) >= SEEN_PCT) {
		finding_ok(finding, "No limit of the firmware's keeps the package out of PC6.");
	} else {
		finding_fault(finding, highest < DEEP_STATE ? VERDICT_CAUSE : VERDICT_SUSPECT,
			      "the firmware forbids the chip's deep sleep");
		finding_show(finding,
			     "It lets %s sleep no deeper than PC%d%s; the savings start at PC6.",
			     phrase_package(evidence, finding->package).text, (int)lowest->limit,
			     highest < DEEP_STATE ? "" : " on some cores");
		finding_advise(finding,
			       "raise \"package C-state limit\" in the firmware (BIOS) setup.",
			       "waking takes longer.");
		if (lowest->locked == 0)
			finding_run(finding, "pepc cstates config --pkg-cstate-limit PC6");
	}
}

/* On servers no package sleeps deeply until all are idle, so every core counts. */
static double least_core_sleep_pct(const struct evidence *evidence)
{
	double least_pct = 100;
	int n_unseen = cpuset_count(&evidence->machine->online);

	FOR_EACH_SEEN_CPU(cpu, evidence) {
		least_pct = fmin(least_pct, cpu->core_deep_pct);
		n_unseen -= !isnan(cpu->core_deep_pct);
	}
	return n_unseen > 0 ? NAN : least_pct;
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

// clang-format off
static const struct remedy remedies[N_BLOCKER_KINDS] = {
	[BLOCKER_LINK_POLICY] = { "The kernel's policy for links (ASPM) is \"performance\".",
		"let the links sleep.", "some devices hang.", "powersave" },
	[BLOCKER_LINK_BANNED] = { "Its PCIe link may not sleep (ASPM L1 is off). If it stays so, "
		"write \"powersave\" to /sys/module/pcie_aspm/parameters/policy.",
		"let its link sleep.", "some devices hang.", "1" },
	[BLOCKER_LINK_FIRMWARE] = {
		"Its PCIe link could sleep (ASPM L1), but that is off, and Linux has no say in it.",
		"turn on \"native ASPM\" in the firmware setup, or update the firmware.",
		"some devices hang." },
	[BLOCKER_NO_DRIVER] = { "Without a driver, nothing puts it to sleep.",
		"install and load its driver." },
	[BLOCKER_GRAPHICS_AWAKE] = { "Something keeps it drawing.",
		"close what animates, or turn the screen off, and ask again." },
	[BLOCKER_NVME_AWAKE] = {
		"Its own power saving (APST) is off, often by nvme_core.default_ps_max_latency_us=0.",
		"let it sleep.", "a faulty drive may drop out.", "100000" },
	[BLOCKER_SATA_AWAKE] = { "Its link is kept at full power.",
		"let its link sleep.", "hot-plugging stops working.", "med_power_with_dipm" },
	[BLOCKER_SATA_HOTPLUG] = { "Its link is kept at full power, and Linux refuses to change "
		"that, as it does for a hot-plug port.",
		"turn hot-plug off for that port in the firmware (BIOS) setup.",
		"hot-plugging stops working." },
	[BLOCKER_PCI_AWAKE] = { "It is kept on while unused.",
		"let it sleep when unused.", "it may be slow to wake.", "auto" },
	[BLOCKER_USB_AWAKE] = { "It is kept on while unused.",
		"let it sleep when unused.", "a keyboard or mouse may stall.", "auto" },
	[BLOCKER_OTHER_PCI_AWAKE] = { "It is kept on while unused, as many harmless devices are.",
		"let it sleep when unused.", "it may be slow to wake.", "auto" },
	[BLOCKER_LOW_LTR] = { "It demands an answer sooner than a sleeping chip can give one (LTR).",
		"unplug or unload what is attached to it; update the firmware." },
};
// clang-format on

struct finding finding_of_device(const struct evidence *evidence,
				 const struct sleep_blocker *device)
{
	struct finding finding = { .of = evidence };
	struct remedy remedy = remedies[device->kind];

	remedy.file = device->file.text;
	finding_fault(&finding, VERDICT_SUSPECT, "%s", device->label.text);
	finding_remedy(&finding, remedy);
	return finding;
}

void finding_name_devices(struct finding *finding)
{
	const struct sleep_blockers *devices = &finding->of->devices;
	struct remedy remedy = {
		" No device shows a setting that explains it.",
		"unplug devices one at a time and ask again; update the firmware."
	};

	if (devices->count) {
		remedy = remedies[devices->items->kind];
		remedy.evidence = ".";
		remedy.file = devices->items->file.text;
		finding_show(finding, " Likeliest: %s", devices->items->label.text);
	}
	if (devices->count > 1)
		finding_show(finding, "; --devices has %zu more", devices->count - 1);
	finding_remedy(finding, remedy);
}

void judge_package_blocked(const struct evidence *evidence, struct finding *finding)
{
	double cores_pct = least_core_sleep_pct(evidence);
	const struct package_figures *figures = &evidence->packages[finding->package];
	const struct reason *gap = &evidence->gaps[INPUT_PACKAGE_SLEEP];
	int depth = missed_depth(evidence, finding->package);

	/* The missing time may have gone to a deeper state that was not read. */
	if (isnan(package_time_pct(figures, DEEP_STATE)) || gap_hides_something(gap)) {
		finding_unknown(finding, gap);
	} else if (finding_needs_quiet(finding)) {
		return;
	} else if (!depth && (cores_pct >= CORES_ASLEEP_PCT ||
			      package_time_pct(figures, 0) >= PACKAGE_MOSTLY_PCT)) {
		finding_ok(finding, "The package spends %.0f%% of the time in PC6 or deeper.",
			   package_time_pct(figures, DEEP_STATE));
	} else if (!(cores_pct >= CORES_ASLEEP_PCT)) {
		finding_absent(finding,
			       "not every core was seen to sleep deeply, and the chip seldom did",
			       "");
	} else {
		finding_fault(finding, VERDICT_SUSPECT, "a device may keep %s awake",
			      phrase_package(evidence, finding->package).text);
		finding_show(
			finding,
			"Its cores sleep deeply %.0f%% of the time, the whole chip %.0f%% (PC%d).",
			cores_pct, package_time_pct(figures, depth), depth);
		finding_name_devices(finding);
	}
}
