/* What to say of each device that may keep a package awake. */
#include "why/rules/rules.h"

static const struct remedy {
	const char *evidence, *advice, *risk;
	const char *value; /* for the device's file; NULL if writing it is no cure */
} remedies[N_BLOCKER_KINDS] = {
	[BLOCKER_LINK_POLICY] = { "The kernel's policy for links (ASPM) is \"performance\".",
				  "let the links sleep.", "some devices hang.", "powersave" },
	[BLOCKER_LINK_BANNED] = { "Its PCIe link may not sleep (ASPM L1 is off). If it stays so, "
				  "write \"powersave\" to /sys/module/pcie_aspm/parameters/policy.",
				  "let its link sleep.", "some devices hang.", "1" },
	[BLOCKER_LINK_FIRMWARE] = { "Its PCIe link could sleep (ASPM L1), but that is off, and "
				    "Linux "
				    "has no say in it.",
				    "turn on \"native ASPM\" in the firmware setup, or update the "
				    "firmware.",
				    "some devices hang." },
	[BLOCKER_NO_DRIVER] = { "Without a driver, nothing puts it to sleep.",
				"install and load its driver.", "" },
	[BLOCKER_GRAPHICS_AWAKE] = { "Something keeps it drawing.",
				     "close what animates, or turn the screen off, and ask again.",
				     "" },
	[BLOCKER_NVME_AWAKE] = { "Its own power saving (APST) is off, often by "
				 "nvme_core.default_ps_max_latency_us=0.",
				 "let it sleep.", "a faulty drive may drop out.", "100000" },
	[BLOCKER_SATA_AWAKE] = { "Its link is kept at full power.", "let its link sleep.",
				 "hot-plugging stops working.", "med_power_with_dipm" },
	[BLOCKER_PCI_AWAKE] = { "It is kept on while unused.", "let it sleep when unused.",
				"it may be slow to wake.", "auto" },
	[BLOCKER_USB_AWAKE] = { "It is kept on while unused.", "let it sleep when unused.",
				"a keyboard or mouse may stall.", "auto" },
	[BLOCKER_OTHER_PCI_AWAKE] = { "It is kept on while unused, as many harmless devices are.",
				      "let it sleep when unused.", "it may be slow to wake.",
				      "auto" },
	[BLOCKER_IMPATIENT] = { "It demands an answer sooner than a sleeping chip can give one "
				"(LTR).",
				"unplug or unload what is attached to it; update the firmware.",
				"" },
};

void judge_sleep_blocker(const struct evidence *evidence, const struct sleep_blocker *device,
			 struct finding *finding)
{
	const struct remedy *remedy = &remedies[device->fault];

	finding_fault(finding, VERDICT_SUSPECT, "%s", device->name);
	finding_add_evidence(finding, "%s", remedy->evidence);
	finding_advise(finding, remedy->advice, remedy->risk);
	if (remedy->value)
		finding_write(finding, evidence, remedy->value, device->file);
	finding_seal(finding);
}
