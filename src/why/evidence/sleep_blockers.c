/* Finds the devices whose power saving is off. */
#include "why/evidence/evidence.h"

#define ASPM_DIR "/sys/module/pcie_aspm/parameters"
#define LTR_FILE "/sys/kernel/debug/pmc_core/ltr_show"

/* The deep package states take some hundreds of microseconds to leave. */
enum { LOW_LTR_NS = 100000 };

enum { GPU_ASLEEP_PCT = 50 };

/* PCI Code and ID Assignment Specification, chapter 1. The first match counts. */
static const struct pci_class {
	uint64_t code, mask;
	const char *noun; /* NULL for the processor's and the chipset's own plumbing */
	enum blocker_kind awake;
} pci_classes[] = {
	{ 0x0100, 0xFF00, "disk controller", BLOCKER_OTHER_PCI_AWAKE },
	{ 0x0200, 0xFF00, "network card", BLOCKER_PCI_AWAKE },
	{ 0x0300, 0xFF00, "graphics", BLOCKER_PCI_AWAKE },
	{ 0x0400, 0xFF00, "sound or video device", BLOCKER_OTHER_PCI_AWAKE },
	{ 0x0805, 0xFFFF, "card reader", BLOCKER_PCI_AWAKE },
	{ 0xFF00, 0xFFFF, "PCI device", BLOCKER_PCI_AWAKE }, /* as Realtek's card readers are */
	{ 0x0C03, 0xFFFF, "USB controller", BLOCKER_OTHER_PCI_AWAKE },
	{ 0x0600, 0xFF00 },
	{ 0x0800, 0xFF00 },
	{ 0x1100, 0xFF00 },
	{ 0x1300, 0xFF00 },
	{ 0, 0, "PCI device", BLOCKER_OTHER_PCI_AWAKE },
};

struct scan {
	struct sleep_blockers *devices;
	const struct root *root;
	struct sleep_blocker at_hand; /* its file is its folder */
};

static struct sleep_blocker named(struct phrase name, const char *file)
{
	name = phrase_foreign(name.text, strlen(name.text));
	return (struct sleep_blocker){ .name = name, .label = name, .file = phrase("%s", file) };
}

static void add(struct sleep_blockers *devices, enum blocker_kind kind, struct sleep_blocker device)
{
	struct sleep_blocker *place = APPEND(devices->items, devices->count);

	for (; place > devices->items && place[-1].kind > kind; place--)
		place[0] = place[-1];
	*place = device;
	place->kind = kind;
}

/* The word may be NULL, if there is no doubt. */
static void add_if(struct scan *scan, const char *file, const char *word, enum blocker_kind kind)
{
	struct sleep_blocker device = scan->at_hand;

	device.file = phrase("%s/%s", device.file.text, file);
	if (!word || file_says(scan->root, scan->at_hand.file.text, file, word))
		add(scan->devices, kind, device);
}

/* PCI Express Base Specification, section 7.5.3. */
static bool has_unused_l1(const uint8_t config[256])
{
	enum { FIRST_CAPABILITY = 0x34, EXPRESS = 0x10, MOST_CAPABILITIES = 48 };
	enum { TYPE = 0x02, LINK_CAPABILITIES = 0x0C, LINK_CONTROL = 0x10, LAST_ENDPOINT = 1 };
	int at = config[FIRST_CAPABILITY] & ~3;

	for (int i = 0; at && i < MOST_CAPABILITIES; i++, at = config[at + 1] & ~3)
		if (config[at] == EXPRESS && at + LINK_CONTROL < 256)
			return config[at + TYPE] >> 4 <= LAST_ENDPOINT &&
			       config[at + LINK_CAPABILITIES + 1] & 1 << 3 &&
			       !(config[at + LINK_CONTROL] & 1 << 1);
	return false;
}

static const struct pci_class *class_of(const struct root *root, const char *folder)
{
	uint64_t code = 0;

	parse_u64(file_line(root, folder, "class").text, &code);
	return FIND_ROW(pci_classes, (code >> 8 & it->mask) == it->code);
}

static void scan_pci(struct scan *scan)
{
	const char *folder = scan->at_hand.file.text;
	const struct pci_class *class = class_of(scan->root, folder);
	uint8_t config[256];
	char link[256];

	if (!class->noun)
		return;
	add_if(scan, "power/control", "on", class->awake);
	add_if(scan, "link/l1_aspm", "0", BLOCKER_LINK_BANNED);
	if (class->code == 0x0300 &&
	    root_read_link(scan->root, link, sizeof(link), "%s/driver", folder) < 0)
		add_if(scan, "driver", NULL, BLOCKER_NO_DRIVER);
	/* Without link/l1_aspm only the device knows. One that is suspended is not woken for it. */
	if (root_exists(scan->root, "%s/link/l1_aspm", folder) ||
	    parse_prefix(file_line(scan->root, folder, "power/runtime_status").text, "suspend"))
		return;
	int fd FREED_BY(file_close) = root_open(scan->root, "%s/config", folder);
	int error = fd < 0 ? fd : file_read_at(fd, config, sizeof(config), 0);

	if (error == -EIO)
		reason_give(&scan->devices->why, OBSTACLE_DENIED, "run pwrstat with sudo",
			    "only root may ask PCIe devices whether their links sleep");
	else if (!error && has_unused_l1(config))
		add_if(scan, "config", NULL, BLOCKER_LINK_FIRMWARE);
}

static bool has_low_ltr(const char *line, const char *label)
{
	const char *number = strstr(line, label);
	uint64_t wait_ns = number ? strtoull(number + strlen(label), NULL, 10) : 0;

	return wait_ns && wait_ns < LOW_LTR_NS;
}

/* A line is "[INDEX] NAME LTR: RAW: 0x0 Non-Snoop(ns): 0 Snoop(ns): 0", where 0 is no demand.
 * Newer kernels add "LTR_IGNORE: 1" if the chipset has been told to disregard the block. */
static void scan_chipset(struct sleep_blockers *devices, const struct root *root)
{
	struct text text FREED_BY(text_free) = { 0 };

	root_read_all(root, &text, LTR_FILE);
	for (char *rest = text_string(&text), *line; (line = strsep(&rest, "\n"));) {
		const char *name = line + strspn(line, "0123456789 \t");
		struct phrase block = phrase("chipset block %.*s", (int)strcspn(name, " \t"), name);

		if (!strstr(line, "CURRENT_PLATFORM") && !strstr(line, "AGGREGATED_SYSTEM") &&
		    !strstr(line, "LTR_IGNORE: 1") &&
		    (has_low_ltr(line, "Non-Snoop(ns):") || has_low_ltr(line, "\tSnoop(ns):")))
			add(devices, BLOCKER_LOW_LTR, named(block, LTR_FILE));
	}
}

/* But for PCI's, a device is named by one file, and kept awake if another says a word. */
static const struct bus {
	const char *folder, *prefix, *noun, *name_file, *file, *word;
	enum blocker_kind kind;
} buses[] = {
	{ PCI_DIR, "" },
	{ "/sys/bus/usb/devices", "", "USB device", "product", "power/control", "on",
	  BLOCKER_USB_AWAKE },
	{ "/sys/class/scsi_host", "host", "SATA port", "proc_name", "link_power_management_policy",
	  "max_performance", BLOCKER_SATA_AWAKE },
	{ "/sys/class/nvme", "nvme", "drive", "model", "power/pm_qos_latency_tolerance_us", "0",
	  BLOCKER_NVME_AWAKE },
};

/* udev has looked the device's ids up in its hardware database. */
static struct sleep_blocker describe_pci(const struct root *root, const char *folder)
{
	static const char key[] = "E:ID_MODEL_FROM_DATABASE=";
	const char *noun = class_of(root, folder)->noun, *address = basename(folder);
	struct text record FREED_BY(text_free) = { 0 };
	char link[256];

	root_read_link(root, link, sizeof(link), "%s/driver", folder);
	root_read_all(root, &record, "/run/udev/data/+pci:%s", address);
	const char *model = strstr(text_string(&record), key),
		   *driver = *link ? basename(link) : "no driver";
	struct sleep_blocker device = named(
		phrase("%s %s (%s)", noun ? noun : "chipset device", address, driver), folder);

	if (model) {
		device.model =
			phrase_foreign(model + strlen(key), strcspn(model, "\n") - strlen(key));
		device.label = phrase("%s: %s", device.name.text, device.model.text);
	}
	return device;
}

static struct sleep_blocker describe(const struct root *root, const struct bus *bus,
				     const char *entry)
{
	struct phrase folder = phrase("%s/%s", bus->folder, entry);

	if (!bus->noun)
		return describe_pci(root, folder.text);
	struct phrase name = file_line(root, folder.text, bus->name_file);

	return named(phrase(*name.text ? "%s %s (%s)" : "%s %s", bus->noun, entry, name.text),
		     folder.text);
}

struct sleep_blocker device_describe(const struct root *root, const char *entry)
{
	const struct bus *bus = FIND_ROW(buses, root_exists(root, "%s/%s", it->folder, entry));

	return bus ? describe(root, bus, entry) : named(phrase("%s", entry), "");
}

void sleep_blockers_load(struct sleep_blockers *devices, const struct root *root,
			 double gpu_idle_pct)
{
	struct scan scan = { devices, root };

	if (gpu_idle_pct < GPU_ASLEEP_PCT)
		add(devices, BLOCKER_GRAPHICS_AWAKE,
		    named(phrase("graphics (asleep %.0f%% of the time)", gpu_idle_pct), ""));
	if (!root_exists(root, PCI_DIR))
		reason_give(&devices->why, OBSTACLE_ABSENT, "", "there is no " PCI_DIR);
	for (EACH(bus, buses, ARRAY_SIZE(buses)))
		FOR_EACH_IN_FOLDER(entry, root, bus->prefix, "%s", bus->folder) {
			scan.at_hand = describe(root, bus, entry);
			if (!bus->noun)
				scan_pci(&scan);
			else if (bus->kind == BLOCKER_SATA_AWAKE &&
				 file_says(root, scan.at_hand.file.text,
					   "link_power_management_supported", "0"))
				add_if(&scan, bus->file, bus->word, BLOCKER_SATA_HOTPLUG);
			else
				add_if(&scan, bus->file, bus->word, bus->kind);
		}
	if (strstr(file_line(root, ASPM_DIR, "policy").text, "[performance]"))
		add(devices, BLOCKER_LINK_POLICY,
		    named(phrase("every PCIe link"), ASPM_DIR "/policy"));
	scan_chipset(devices, root);
}
