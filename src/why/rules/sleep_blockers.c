/* What to say of each device that may keep a package awake. */
#include "why/rules/rules.h"

static const struct remedy {
	const char *evidence, *advice, *risk;
	const char *value; /* for the device's file; NULL if writing it is no cure */
} remedies[N_BLOCKER_KINDS] = {
	[BLOCKER_LINK_POLICY] = { .evidence = "The kernel's policy for links (ASPM) is "
					      "\"performance\".",
				  .advice = "let the links sleep.",
				  .risk = "some devices hang.",
				  .value = "powersave" },
	[BLOCKER_LINK_BANNED] = { .evidence = "Its PCIe link may not sleep (ASPM L1 is off). If it "
					      "stays so, write \"powersave\" to "
					      "/sys/module/pcie_aspm/parameters/policy.",
				  .advice = "let its link sleep.",
				  .risk = "some devices hang.",
				  .value = "1" },
	[BLOCKER_LINK_FIRMWARE] = { .evidence = "Its PCIe link could sleep (ASPM L1), but that is "
						"off, and Linux has no say in it.",
				    .advice = "turn on \"native ASPM\" in the firmware setup, or "
					      "update the firmware.",
				    .risk = "some devices hang." },
	[BLOCKER_NO_DRIVER] = { .evidence = "Without a driver, nothing puts it to sleep.",
				.advice = "install and load its driver.",
				.risk = "" },
	[BLOCKER_GRAPHICS_AWAKE] = { .evidence = "Something keeps it drawing.",
				     .advice = "close what animates, or turn the screen off, and "
					       "ask again.",
				     .risk = "" },
	[BLOCKER_NVME_AWAKE] = { .evidence = "Its own power saving (APST) is off, often by "
					     "nvme_core.default_ps_max_latency_us=0.",
				 .advice = "let it sleep.",
				 .risk = "a faulty drive may drop out.",
				 .value = "100000" },
	[BLOCKER_SATA_AWAKE] = { .evidence = "Its link is kept at full power.",
				 .advice = "let its link sleep.",
				 .risk = "hot-plugging stops working.",
				 .value = "med_power_with_dipm" },
	[BLOCKER_SATA_HOTPLUG] = { .evidence = "Its link is kept at full power, and Linux refuses "
					       "to change that, as it does for a hot-plug port.",
				   .advice = "turn hot-plug off for that port in the firmware "
					     "(BIOS) setup.",
				   .risk = "hot-plugging stops working." },
	[BLOCKER_PCI_AWAKE] = { .evidence = "It is kept on while unused.",
				.advice = "let it sleep when unused.",
				.risk = "it may be slow to wake.",
				.value = "auto" },
	[BLOCKER_USB_AWAKE] = { .evidence = "It is kept on while unused.",
				.advice = "let it sleep when unused.",
				.risk = "a keyboard or mouse may stall.",
				.value = "auto" },
	[BLOCKER_OTHER_PCI_AWAKE] = { .evidence = "It is kept on while unused, as many harmless "
						  "devices are.",
				      .advice = "let it sleep when unused.",
				      .risk = "it may be slow to wake.",
				      .value = "auto" },
	[BLOCKER_LOW_LTR] = { .evidence = "It demands an answer sooner than a sleeping chip can "
					  "give one (LTR).",
			      .advice = "unplug or unload what is attached to it; update the "
					"firmware.",
			      .risk = "" },
};

void judge_sleep_blocker(const struct evidence *evidence, const struct sleep_blocker *device,
			 struct finding *finding)
{
	const struct remedy *remedy = &remedies[device->kind];

	finding_fault(finding, VERDICT_SUSPECT, "%s%s%s", device->name,
		      device->model[0] ? ": " : "", device->model);
	finding_add_evidence(finding, "%s", remedy->evidence);
	finding_advise(finding, remedy->advice, remedy->risk);
	if (remedy->value)
		finding_write(finding, evidence, remedy->value, device->file);
	finding_seal(finding);
}
