/*
 * What a laptop shows of its screen, its second GPU and its suspends. The kernel answers each of
 * these files from memory, so no device is woken.
 */
#include "why/evidence/evidence.h"

#define BACKLIGHT_DIR "/sys/class/backlight"
#define STATS_DIR "/sys/power/suspend_stats"

/* intel_pmc_core reports a suspend's microseconds in 32 bits, whatever its max_hw_sleep says. */
#define INTEL_LONGEST_US 0x1p32

/* A second driver's entry for the same panel stays at its maximum, so the dimmest one counts. */
static double read_backlight_pct(const struct root *root)
{
	double least_pct = NAN;

	FOR_EACH_IN_FOLDER(name, root, "", BACKLIGHT_DIR) {
		struct phrase folder = phrase(BACKLIGHT_DIR "/%s", name);
		double share = file_number(root, folder.text, "brightness") /
			       file_number(root, folder.text, "max_brightness");

		if (file_says(root, folder.text, "bl_power", "4") ||
		    file_says(root, folder.text, "device/enabled", "disabled"))
			share = 0;
		if (share <= 1)
			least_pct = fmin(least_pct, 100 * share);
	}
	return least_pct;
}

/* Returns false for the GPU that lights the built-in screen. Connectors are named "card1-DP-2". */
static bool find_nodes(struct second_gpu *gpu, const struct root *root)
{
	FOR_EACH_IN_FOLDER(node, root, "", "%s/drm", gpu->device.file.text) {
		struct phrase folder = phrase("%s/drm/%s", gpu->device.file.text, node);

		if (parse_prefix(node, "renderD"))
			gpu->render_node = phrase("%s", node);
		FOR_EACH_IN_FOLDER(connector, root, phrase("%s-", node).text, "%s", folder.text) {
			const char *port = connector + strlen(node) + 1;

			if (!file_says(root, folder.text, phrase("%s/enabled", connector).text,
				       "enabled"))
				continue;
			if (parse_prefix(port, "eDP") || parse_prefix(port, "LVDS"))
				return false;
			gpu->port = phrase_foreign(port, strlen(port));
		}
	}
	return true;
}

/* Intel's is on bus 0. AMD's has a bus of its own, and need not be the one that boots. */
static bool is_integrated(const struct topology *topology, const char *address)
{
	return strstr(address, ":00:") ||
	       FIND(topology->devices, topology->count[SCOPE_DEVICE],
		    it->role == ROLE_INSIDE && strcmp(it->bus, address) == 0);
}

static struct second_gpu find_second_gpu(const struct topology *topology, const struct root *root)
{
	struct second_gpu found = { 0 };
	bool has_integrated = false;

	FOR_EACH_IN_FOLDER(address, root, "", PCI_DIR) {
		struct phrase folder = phrase(PCI_DIR "/%s", address);

		if (!parse_prefix(file_line(root, folder.text, "class").text, "0x03"))
			continue;
		struct second_gpu gpu = { device_describe(root, address), .exists = true };

		gpu.is_awake = file_says(root, folder.text, "power/runtime_status", "active") ||
			       file_says(root, folder.text, "power/runtime_status", "unsupported");
		gpu.is_kept_on = file_says(root, folder.text, "power/control", "on");
		gpu.is_nvidias = file_says(root, folder.text, "vendor", "0x10de");
		if (is_integrated(topology, address))
			has_integrated = true;
		else if (!found.is_awake && find_nodes(&gpu, root))
			found = gpu;
	}
	return has_integrated ? found : (struct second_gpu){ 0 };
}

void evidence_load_laptop(struct evidence *evidence, const struct root *root)
{
	evidence->backlight_pct = evidence->battery.exists ? read_backlight_pct(root) : NAN;
	evidence->gpu = evidence->battery.exists
				? find_second_gpu(&evidence->machine->topology, root)
				: (struct second_gpu){ 0 };
}

static struct phrase read_waker(const struct root *root)
{
	static const struct {
		const char *handler, *words;
	} wakers[] = { { "rtc", "the alarm clock" },
		       { "i8042", "the keyboard or touchpad" },
		       { "acpi", "the lid, a button, the charger or an alarm" },
		       { "pinctrl", "the lid, a button or the touchpad" },
		       { "", "a device" } };
	double irq = file_number(root, "/sys/power", "pm_wakeup_irq");
	struct phrase name = file_line(root, "/sys/kernel/irq", phrase("%.0f/actions", irq).text);
	const char *words = FIND_ROW(wakers, parse_prefix(name.text, it->handler))->words;

	if (isnan(irq))
		return phrase("%s", "");
	return phrase("%s (%.63s%sIRQ %.0f)", words, name.text, *name.text ? ", " : "", irq);
}

/* The clocks stop only once all CPUs rest together, so they miss a suspend that never got there. */
static double length_s(int64_t slept_ns)
{
	return slept_ns > NS_PER_MS ? to_seconds(slept_ns) : NAN;
}

void suspends_load(struct suspends *suspends, const struct root *root)
{
	struct phrase modes = file_line(root, "/sys/power", "mem_sleep");
	struct phrase device = file_line(root, STATS_DIR, "last_failed_dev");
	struct phrase step = file_line(root, STATS_DIR, "last_failed_step");
	double longest_us = file_number(root, STATS_DIR, "max_hw_sleep");

	*suspends = (struct suspends){
		.successes = file_number(root, STATS_DIR, "success"),
		.failures = file_number(root, STATS_DIR, "fail"),
		.slept_s = root->sysroot ? NAN : length_s(clock_boot_ns() - clock_monotonic_ns()),
		.hardware_s = file_number(root, STATS_DIR, "total_hw_sleep") / 1e6,
		.last_hardware_s = file_number(root, STATS_DIR, "last_hw_sleep") / 1e6,
		.longest_s = longest_us > 0 ? fmin(longest_us, INTEL_LONGEST_US) / 1e6 : INFINITY,
		.drained_j = NAN,
		.is_by_firmware = *modes.text && !strstr(modes.text, "[s2idle]"),
		.may_hibernate = root_exists(root, "/sys/power/resume") &&
				 !file_says(root, "/sys/power", "resume", "0:0"),
	};
	/* A driver that counts sets this, to all ones if it has no limit. */
	if (longest_us == 0)
		suspends->hardware_s = suspends->last_hardware_s = NAN;
	/* That name outlasts a failure to freeze the programs, and a failed waking replaces it. */
	if (*device.text && !parse_prefix(step.text, "freeze") &&
	    !parse_prefix(step.text, "resume"))
		suspends->failed_device = device_describe(root, device.text);
	if (suspends->successes > 0)
		suspends->waker = read_waker(root);
}

void suspends_narrow(struct suspends *suspends, const struct suspends *before,
		     const struct interval *interval)
{
	if (!interval->slept_ns &&
	    !(suspends->successes + suspends->failures > before->successes + before->failures))
		return;
	suspends->is_watched = true;
	suspends->fills_watch = 2 * interval->slept_ns > interval->length_ns;
	suspends->successes -= before->successes;
	suspends->failures -= before->failures;
	suspends->hardware_s -= before->hardware_s;
	suspends->slept_s = length_s(interval->slept_ns);
	suspends->drained_j = interval->slept_battery_j > 0 ? interval->slept_battery_j : NAN;
	suspends->is_by_firmware = interval->slept_deeply;
	suspends->may_hibernate = false;
}
