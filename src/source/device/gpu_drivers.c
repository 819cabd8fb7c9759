/* AMD's and Intel's cards, through hwmon and their drivers' own files. Any read wakes the card. */
#include "base/parse.h"
#include "os/clock.h"
#include "source/device/sensor.h"

#include <endian.h>
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>

static double in_hwmon(const struct link *link, const char *file)
{
	return sensor_read_number(link, link->sensor->path, file, NULL);
}

static double either(double first, double second)
{
	return isnan(first) ? second : first;
}

/* A limit of 0 is one that is turned off. */
static double limit_w(double microwatts)
{
	return microwatts > 0 ? microwatts / 1e6 : NAN;
}

/* Of two files the one that exists. Its error explains a failure. */
static double main_figure(const struct link *link, const char *first, const char *second,
			  struct reason *why)
{
	const char *folder = link->sensor->path;
	const char *file = root_exists(link->root, "%s/%s", folder, first) ? first : second;
	int error;
	double value = sensor_read_number(link, folder, file, &error);

	if (error == -ENOENT && root_exists(link->root, "%s", folder))
		reason_give(why, OBSTACLE_ABSENT, "", NO_POWER_SENSOR);
	else if (error)
		/* That is amdgpu's answer during a reset, and no lack of privilege. */
		file_explain(why, file, error == -EPERM ? -EBUSY : error, false);
	return value;
}

static uint64_t take_u64(const uint8_t *bytes)
{
	uint64_t value;

	memcpy(&value, bytes, sizeof(value));
	return le64toh(value);
}

/*
 * See struct gpu_metrics_v1_4 to _v1_9 in the kernel's kgd_pp_interface.h. Earlier revisions have
 * the count too, but state no unit for it. A field that is not set is all ones. Revision 9 is a
 * packed list, in which each value follows a word with its type, its id and its number of elements.
 */
double amd_parse_metrics(const uint8_t *table, size_t size)
{
	enum { LISTED = 9, ENERGY_ID = 7, TYPE_U64 = 6 };
	static const uint8_t places[] = {
		[4] = 24, [5] = 88, [6] = 16, [7] = 24, [8] = 24, [LISTED] = 8
	};
	size_t at = size >= 4 && table[2] == 1 && table[3] <= LISTED ? places[table[3]] : 0;

	while (at && table[3] == LISTED && at + 8 <= size) {
		uint64_t word = take_u64(table + at), type = word >> 20 & 0xf;

		at += 8;
		if ((word >> 10 & 0x3ff) == ENERGY_ID && type == TYPE_U64)
			break;
		at += (word & 0x3ff) << type / 2;
	}
	if (!at || at + 8 > size || take_u64(table + at) == UINT64_MAX)
		return NAN;
	return (double)take_u64(table + at) * 0x1p-16;
}

enum { FIRST_MI200 = 0x7408, LAST_MI200 = 0x7410, MI300A = 0x74a0 };

struct amd_card {
	bool is_known, has_counter;
	double id; /* on the PCI bus; NAN if it is not known */
};

static int read_amd(const struct link *link, struct measurement *measurement, struct reason *why)
{
	const char *pci_folder = link->sensor->pci_folder;
	struct amd_card *card = link->state;
	char name[sizeof(link->found->name)];
	uint8_t table[256];
	bool may_count = !card->is_known || card->has_counter;
	int fd FREED_BY(file_close) =
		may_count ? root_open(link->root, "%s/gpu_metrics", pci_folder) : -1;
	ssize_t size = fd < 0 ? 0 : read(fd, table, sizeof(table));

	measurement->joules = amd_parse_metrics(table, size < 0 ? 0 : size);
	measurement->watts = main_figure(link, "power1_average", "power1_input", why) / 1e6;
	bool has_energy = !isnan(measurement->watts) || !isnan(measurement->joules);
	double cap_uw = in_hwmon(link, "power1_cap");

	if (!card->is_known) {
		*card = (struct amd_card){ has_energy, !isnan(measurement->joules) };
		card->id = sensor_read_number(link, pci_folder, "device", NULL);
		root_read_line(link->root, name, sizeof(name), "%s/product_name", pci_folder);
		COPY_LINE(link->found->name, name);
	}
	measurement->levels[LEVEL_LIMIT_W] = limit_w(cap_uw);
	measurement->levels[LEVEL_HZ] = in_hwmon(link, "freq1_input");
	/* Cards without an edge sensor begin with the junction's. */
	measurement->levels[LEVEL_CELSIUS] =
		either(in_hwmon(link, "temp1_input"), in_hwmon(link, "temp2_input")) / 1e3;
	measurement->levels[LEVEL_BUSY_SHARE] =
		sensor_read_number(link, pci_folder, "gpu_busy_percent", NULL) / 100;
	/* MI300A is an APU, but has the files of a card. */
	link->found->role = card->id == MI300A ? ROLE_MODULE : 0;
	/* The second die of an MI250 has a limit of 0, and either no power or 0 W. */
	if (card->id < FIRST_MI200 || card->id > LAST_MI200 || cap_uw != 0 ||
	    (measurement->watts != 0 && why->obstacle != OBSTACLE_ABSENT))
		return has_energy ? 0 : -1;
	link->found->role = ROLE_INSIDE;
	return reason_fail(why, "a card's first die reports the power of both");
}

/* The files of the first engine group, under the PCI folder for xe and the card's for i915. */
struct intel_card {
	bool is_i915;
	char gt_folder[2 * SENSOR_PATH_BYTES];
	double idle_ms, busy_share;
	int64_t idle_at_ns;
};

static void find_gt(const struct link *link, struct intel_card *card)
{
	const char *pci_folder = link->sensor->pci_folder;

	snprintf(card->gt_folder, sizeof(card->gt_folder), "%s/tile0/gt0", pci_folder);
	FOR_EACH_IN_FOLDER(name, link->root, "card", "%s/drm", pci_folder) {
		if (root_exists(link->root, "%s", card->gt_folder))
			return;
		card->is_i915 = true;
		snprintf(card->gt_folder, sizeof(card->gt_folder), "%s/drm/%s/gt/gt0", pci_folder,
			 name);
	}
}

static double in_gt(const struct link *link, const char *xe_file, const char *i915_file)
{
	const struct intel_card *card = link->state;

	return sensor_read_number(link, card->gt_folder, card->is_i915 ? i915_file : xe_file, NULL);
}

/* The time out of RC6. It is counted in whole milliseconds, so it takes many to make a share. */
static double intel_busy_share(const struct link *link, struct intel_card *card)
{
	double idle_ms = in_gt(link, "gtidle/idle_residency_ms", "rc6_residency_ms");
	int64_t now_ns = clock_raw_ns();
	double passed_ms = (double)(now_ns - card->idle_at_ns) / 1e6;

	if (passed_ms < 90)
		return card->busy_share;
	card->busy_share = card->idle_at_ns && idle_ms >= card->idle_ms
				   ? fmax(1 - (idle_ms - card->idle_ms) / passed_ms, 0)
				   : NAN;
	card->idle_ms = idle_ms;
	card->idle_at_ns = now_ns;
	return card->busy_share;
}

#define REASON(name) "freq0/throttle/reason_" name, "throttle_reason_" name

static double intel_throttle(const struct link *link)
{
	static const struct {
		const char *xe_file, *i915_file;
		unsigned bit;
	} reasons[] = {
		{ REASON("pl1"), THROTTLE_POWER },
		{ REASON("pl2"), THROTTLE_POWER },
		{ REASON("thermal"), THROTTLE_THERMAL },
		{ REASON("prochot"), THROTTLE_PROCHOT },
		/* Crescent Island has these in place of "thermal". */
		{ REASON("soc_thermal"), THROTTLE_THERMAL },
		{ REASON("soc_avg_thermal"), THROTTLE_THERMAL },
		{ REASON("mem_thermal"), THROTTLE_THERMAL },
		{ REASON("vr_thermal"), THROTTLE_THERMAL },
	};
	double bits = NAN;

	for (EACH(reason, reasons, ARRAY_SIZE(reasons))) {
		double is_set = in_gt(link, reason->xe_file, reason->i915_file);

		if (!isnan(is_set))
			bits = (unsigned)fmax(bits, 0) | (is_set > 0 ? reason->bit : 0);
	}
	return bits;
}

/* With xe, channel 1 is the card and channel 2 the chip on it; a card may have only one. */
static int read_intel(const struct link *link, struct measurement *measurement, struct reason *why)
{
	struct intel_card *card = link->state;
	bool is_chip = !root_exists(link->root, "%s/energy1_input", link->sensor->path);

	measurement->joules = main_figure(link, "energy1_input", "energy2_input", why) / 1e6;
	if (!card->gt_folder[0])
		find_gt(link, card);
	measurement->levels[LEVEL_LIMIT_W] =
		either(limit_w(in_hwmon(link, is_chip ? "power2_max" : "power1_max")),
		       limit_w(in_hwmon(link, is_chip ? "power2_cap" : "power1_cap")));
	measurement->levels[LEVEL_CELSIUS] =
		either(in_hwmon(link, "temp1_input"), in_hwmon(link, "temp2_input")) / 1e3;
	measurement->levels[LEVEL_HZ] = in_gt(link, "freq0/act_freq", "rps_act_freq_mhz") * 1e6;
	measurement->levels[LEVEL_BUSY_SHARE] = intel_busy_share(link, card);
	measurement->levels[LEVEL_THROTTLE] = intel_throttle(link);
	measurement->critical_w = limit_w(in_hwmon(link, "power1_crit"));
	return isnan(measurement->joules) ? -1 : 0;
}

/* On Hawaii and its kin, a reading of power takes over half a second. */
const struct driver amdgpu_driver = { "hwmon", sizeof(struct amd_card), 2 * NS_PER_S, read_amd };
const struct driver intel_gpu_driver = { "hwmon", sizeof(struct intel_card), USUAL_PATIENCE_NS,
					 read_intel };
