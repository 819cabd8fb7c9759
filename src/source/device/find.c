/* Finds the machine's GPUs and meters. Only names and labels are read, so nothing is woken. */
#include "source/device/sensor.h"

#include "base/parse.h"
#include "machine/powercap.h"
#include "os/clock.h"
#include "source/hwmon_list.h"
#include "source/supplies.h"

#include <fnmatch.h>
#include <math.h>
#include <stdio.h>

#define CRAY_DIR "/sys/cray/pm_counters"
#define PCI_DRIVERS "/sys/bus/pci/drivers"

enum { DISPLAY_CLASS = 0x03, ACCELERATOR_CLASS = 0x12 };

/*
 * Cards without an energy counter give the power of the instant, about 50 times a second. Some
 * container runtimes leave only a container's own cards in /proc. WSL shows none anywhere.
 */
static void find_nvidia(struct sensors *sensors, const struct root *root)
{
	struct sensor card = { DRIVER_NVML,
			       ROLE_DISCRETE_GPU,
			       "NVIDIA GPU",
			       .path = NVIDIA_CONTROL,
			       .step_ns = 100 * NS_PER_MS,
			       .power_period_ns = 20 * NS_PER_MS };

	if (root_exists(root, "/dev/dxg") &&
	    (root_exists(root, "/usr/lib/wsl/lib/libnvidia-ml.so.1") ||
	     secure_getenv("PWRSTAT_NVML")))
		PUSH(sensors->items, sensors->count, card);
	FOR_EACH_IN_FOLDER(bus, root, "", "%s",
			   root_exists(root, NVIDIA_PROC_DIR) ? NVIDIA_PROC_DIR : NVIDIA_DIR) {
		if (!strchr(bus, ':') || strlen(bus) >= sizeof(card.bus))
			continue;
		snprintf(card.bus, sizeof(card.bus), "%s", bus);
		snprintf(card.pci_folder, sizeof(card.pci_folder), NVIDIA_DIR "/%s", bus);
		PUSH(sensors->items, sensors->count, card);
	}
}

static const struct card_kind {
	const char *hwmon, *name;
	enum driver_id driver;
	int step_ms;
} card_kinds[] = {
	{ "amdgpu", "AMD GPU", DRIVER_AMDGPU, 100 },
	{ "radeon", "AMD GPU", DRIVER_AMDGPU, 100 },
	{ "nouveau", "NVIDIA GPU", DRIVER_AMDGPU, 100 },
	{ "i915", "Intel GPU", DRIVER_INTEL_GPU, 10 },
	{ "xe", "Intel GPU", DRIVER_INTEL_GPU, 10 },
};

/* An APU has a north bridge's voltage, or power without a limit. */
static bool is_apu(const struct root *root, const char *folder)
{
	return root_exists(root, "%s/in1_input", folder) ||
	       (!root_exists(root, "%s/power1_cap", folder) &&
		(root_exists(root, "%s/power1_input", folder) ||
		 root_exists(root, "%s/power1_average", folder)));
}

static void add_card(struct sensors *sensors, const struct root *root, const struct hwmon *hwmon)
{
	const struct card_kind *kind = FIND_ROW(card_kinds, strcmp(it->hwmon, hwmon->name) == 0);

	if (!kind)
		return;
	struct sensor card = {
		kind->driver,
		kind == card_kinds && is_apu(root, hwmon->folder) ? ROLE_INSIDE : ROLE_DISCRETE_GPU,
		.step_ns = kind->step_ms * NS_PER_MS, .power_period_ns = 50 * NS_PER_MS
	};

	snprintf(card.name, sizeof(card.name), "%s",
		 card.role == ROLE_DISCRETE_GPU ? kind->name : "AMD APU with its CPU");
	snprintf(card.bus, sizeof(card.bus), "%s", hwmon->parent);
	snprintf(card.path, sizeof(card.path), "%s", hwmon->folder);
	snprintf(card.pci_folder, sizeof(card.pci_folder), "%s/device", hwmon->folder);
	PUSH(sensors->items, sensors->count, card);
}

/* The discrete cards by their addresses, and then the integrated ones. */
static int compare_cards(const void *a, const void *b)
{
	const struct sensor *one = a, *other = b;

	return one->role != other->role ? (int)one->role - (int)other->role
					: strcmp(one->bus, other->bus);
}

/*
 * A card may have no hwmon device, as in a guest, or belong to a guest. Intel's graphics at 00:02
 * are part of the package. These come last, so that the other cards keep their numbers.
 */
static void add_mute_cards(struct sensors *sensors, const struct root *root)
{
	static const char *const modules[] = { "amdgpu", "radeon", "nouveau",
					       "i915",   "xe",     "vfio-pci" };

	for (size_t i = 0; i < ARRAY_SIZE(modules); i++) {
		FOR_EACH_IN_FOLDER(bus, root, "", PCI_DRIVERS "/%s", modules[i]) {
			struct sensor card = { DRIVER_AMDGPU, ROLE_DISCRETE_GPU, "GPU" };

			if (!strchr(bus, ':') || parse_prefix(bus, "0000:00:02.") ||
			    FIND(sensors->items, sensors->count, strcmp(it->bus, bus) == 0))
				continue;
			snprintf(card.bus, sizeof(card.bus), "%s", bus);
			snprintf(card.path, sizeof(card.path), PCI_DRIVERS "/%s/%s", modules[i],
				 bus);
			double class = floor(sensor_read_number(root, NULL, "%s/class", card.path) /
					     0x10000);

			if (class == DISPLAY_CLASS || class == ACCELERATOR_CLASS)
				PUSH(sensors->items, sensors->count, card);
		}
	}
}

#define NUMBER "+([0-9])"

/* What a label means; the first row that fits decides. A sensor that no row fits is left out. */
static const struct meaning {
	const char *driver, *label; /* the label is a pattern */
	enum role role;
	unsigned feeds;
	int step_ms;
} meanings[] = {
	/* Grace: a module holds a Grace and its GPUs, and a Grace holds its CPU and SysIO rails. */
	{ "power_meter", "Module Power Socket " NUMBER, ROLE_MODULE, 0, 50 },
	{ "power_meter", "Grace Power Socket " NUMBER, ROLE_PROCESSOR, FEEDS_PKG, 50 },
	{ "power_meter", "CPU Power Socket " NUMBER, ROLE_PROCESSOR, FEEDS_CORES, 50 },
	{ "power_meter", "* Socket " NUMBER, ROLE_INSIDE, 0, 50 },
	{ "power_meter", "*", ROLE_ACPI_METER, 0, 1000 },
	/* Altra */
	{ "apm_xgene", "CPU power", ROLE_PROCESSOR, FEEDS_PKG | FEEDS_CORES, 100 },
	{ "apm_xgene", "IO power", ROLE_PROCESSOR, FEEDS_PKG, 100 },
	/* POWER9 and later */
	{ "ibmpowernv", "Chip " NUMBER, ROLE_PROCESSOR, FEEDS_PKG, 100 },
	{ "ibmpowernv", "Chip " NUMBER " Vdd", ROLE_PROCESSOR, FEEDS_CORES, 100 },
	{ "ibmpowernv", "Chip " NUMBER " Memory", ROLE_PROCESSOR, FEEDS_RAM, 100 },
	{ "ibmpowernv", "System", ROLE_FIRMWARE_METER, 0, 100 },
	/* Jetson: `boards` says which rails make up the module. */
	{ "ina238", "VIN", ROLE_INSIDE, 0, 100 },
	{ "ina3221", "@(VDD_CPU|VDD_SYS_CPU|POM_5V_CPU)", ROLE_PROCESSOR, FEEDS_CORES, 100 },
	{ "ina3221", "!(sum of *|NC)", ROLE_INSIDE, 0, 100 },
	/* SCMI's labels are the firmware's own, and say nothing certain. */
	{ "scmi_sensors", "*", ROLE_INSIDE, 0, 100 },
};

/*
 * The rails that make up a Jetson's module and do not overlap. The first board that has them all,
 * and its sign if it needs one, decides. Some of a board's rails are never taken for the whole.
 */
static const struct board {
	const char *rails[7], *sign;
} boards[] = {
	{ { "VDD_IN" } },                                    /* TX2, Xavier NX, Orin NX and Nano */
	{ { "POM_5V_IN" } },                                 /* Nano */
	{ { "GPU", "CPU", "SOC", "CV", "VDDRQ", "SYS5V" } }, /* AGX Xavier */
	{ { "VDD_GPU_SOC", "VDD_CPU_CV", "VIN_SYS_5V0" } },  /* AGX Orin */
	{ { "VIN" }, "VDD_CPU_SOC_MSS" },                    /* Thor */
	{ { "VDD_GPU", "VDD_CPU_SOC_MSS", "VIN_SYS_5V0" } }, /* Thor on another carrier */
};

static struct sensor *find_rail(const struct sensors *sensors, const char *name)
{
	return FIND(sensors->items, sensors->count,
		    it->role == ROLE_INSIDE && !strcmp(it->name, name));
}

static bool has_rails(const struct sensors *sensors, const struct board *board)
{
	return !FIND_ROW(board->rails, *it && !find_rail(sensors, *it));
}

/* One rail of several may draw less than a step of its sensor. */
static void form_module(struct sensors *sensors)
{
	const struct board *board = FIND_ROW(boards, (!it->sign || find_rail(sensors, it->sign)) &&
							     has_rails(sensors, it));

	for (size_t i = 0; board && board->rails[i]; i++) {
		struct sensor *rail = find_rail(sensors, board->rails[i]);

		rail->role = ROLE_MODULE;
		rail->may_be_zero = board->rails[1];
	}
}

/*
 * Beside a Grace, NVML's counter is that of the whole module. The modules are the total only if
 * every socket has one. A Thor's own GPU is NVML's first, and other boards' are unknown to it.
 */
static void place_cards(struct sensors *sensors)
{
	struct sensor *all = sensors->items,
		      *first = FIND(all, sensors->count, it->driver == DRIVER_NVML);
	bool has_grace = FIND(all, sensors->count, it->role == ROLE_MODULE), is_whole = true;

	for (size_t i = 0; i < sensors->count; i++) {
		all[i].is_in_module = has_grace;
		all[i].counts_more = has_grace && all[i].driver == DRIVER_NVML;
		is_whole &= !all[i].feeds ||
			    FIND(all, sensors->count,
				 it->role == ROLE_MODULE && it->socket == all[i].socket);
	}
	for (size_t i = 0; i < sensors->count; i++)
		if (all[i].role == ROLE_MODULE && !is_whole)
			all[i].role = ROLE_INSIDE;
	if (first && find_rail(sensors, "VDD_CPU_SOC_MSS"))
		first->is_in_module = true;
}

/* Power is read twice in a step, so that few steps are missed. A slow sensor is read once. */
static struct sensor file_sensor(enum role role, const char *name, int step_ms)
{
	struct sensor sensor = { .role = role,
				 .scale = 1e-6,
				 .may_be_zero = role == ROLE_INSIDE || role == ROLE_SUPPLY,
				 .step_ns = step_ms * NS_PER_MS,
				 .power_period_ns =
					 step_ms * NS_PER_MS / (step_ms < 1000 ? 2 : 1) };

	parse_one_line(sensor.name, sizeof(sensor.name), name, strlen(name));
	return sensor;
}

/* A socket's number is the first in its label. Otherwise each socket has a device of its own. */
static bool describe(struct sensor *sensor, const struct hwmon *hwmon, const char *label,
		     int device_number)
{
	const struct meaning *row =
		FIND_ROW(meanings, strcmp(it->driver, hwmon->name) == 0 &&
					   fnmatch(it->label, label, FNM_EXTMATCH) == 0);

	if (!row)
		return false;
	*sensor = file_sensor(row->role, row->role == ROLE_ACPI_METER ? "ACPI power meter" : label,
			      row->step_ms);
	sensor->feeds = row->feeds;
	sensor->may_be_zero |= row->feeds && !(row->feeds & FEEDS_PKG);
	sensor->socket = strstr(row->label, NUMBER)
				 ? (int)strtol(strpbrk(label, "0123456789"), NULL, 10)
				 : device_number;
	return true;
}

/* For a device that has one sensor. In some kernels the ACPI meter's files lie under device/. */
static void add_single(struct sensors *sensors, const struct root *root, const struct hwmon *hwmon,
		       const char *label_file, const char *file)
{
	const char *below = root_exists(root, "%s/%s", hwmon->folder, file) ? "" : "device/";
	struct sensor sensor;
	char label[64];

	root_read_line(root, label, sizeof(label), "%s/%s%s", hwmon->folder, below, label_file);
	if (!root_exists(root, "%s/%s%s", hwmon->folder, below, file) ||
	    !describe(&sensor, hwmon, label, 0))
		return;
	snprintf(sensor.path, sizeof(sensor.path), "%s/%s%s", hwmon->folder, below, file);
	PUSH(sensors->items, sensors->count, sensor);
}

/* An ina3221 has no power file, but millivolts and milliamperes for each of its three rails. */
static bool choose_files(struct sensor *sensor, const struct root *root, const char *kind,
			 const char *stem)
{
	const char *file = strrchr(stem, '/');

	snprintf(sensor->path, sizeof(sensor->path), "%s_input", stem);
	sensor->counts_energy = strcmp(kind, "energy") == 0;
	if (strcmp(kind, "in") != 0)
		return true;
	long channel = strtol(file + strlen("/in"), NULL, 10);

	snprintf(sensor->factor_path, sizeof(sensor->factor_path), "%.*s/curr%ld_input",
		 (int)(file - stem), stem, channel);
	return channel <= 3 && root_exists(root, "%s", sensor->factor_path);
}

/* Where a label has both energy and power, the energy is found first and stays. */
static void add_channels(struct sensors *sensors, const struct root *root,
			 const struct hwmon *hwmon, int device_number)
{
	static const char *const power_kinds[] = { "energy", "power", NULL };
	static const char *const rail_kinds[] = { "in", NULL };
	size_t first = sensors->count;

	for (const char *const *kind = strcmp(hwmon->name, "ina3221") == 0 ? rail_kinds
									   : power_kinds;
	     *kind; kind++) {
		struct hwmon_channel *channels;
		size_t count = hwmon_channels(root, hwmon, *kind, &channels);
		struct sensor sensor;

		for (size_t i = 0; i < count; i++)
			if (describe(&sensor, hwmon, channels[i].label, device_number) &&
			    !FIND(sensors->items, sensors->count,
				  it >= sensors->items + first &&
					  strcmp(it->name, sensor.name) == 0) &&
			    choose_files(&sensor, root, *kind, channels[i].stem))
				PUSH(sensors->items, sensors->count, sensor);
		free(channels);
	}
}

/*
 * A PMBus device sits at an I2C address such as "7-0058". Regulators on the board have an input
 * too, but it lies inside a supply's output, and they have no fan.
 */
static void add_supply(struct sensors *sensors, const struct root *root, const struct hwmon *hwmon)
{
	struct hwmon_channel *channels;

	if ((strcmp(hwmon->name, "pmbus") != 0 &&
	     fnmatch(NUMBER "-????", hwmon->parent, FNM_EXTMATCH)) ||
	    !root_exists(root, "%s/fan1_input", hwmon->folder))
		return;
	size_t count = hwmon_channels(root, hwmon, "power", &channels);

	struct sensor sensor = file_sensor(ROLE_SUPPLY, "PMBus supply", 500);
	const struct hwmon_channel *input = FIND(channels, count, strcmp(it->label, "pin") == 0);

	if (input)
		snprintf(sensor.path, sizeof(sensor.path), "%s_input", input->stem);
	/* One without an input has no path, and keeps the others from passing for the whole. */
	if (input || FIND(channels, count, parse_prefix(it->label, "pout")))
		PUSH(sensors->items, sensors->count, sensor);
	free(channels);
}

static void add_scmi_zones(struct sensors *sensors, const struct root *root)
{
	char name[64];

	FOR_EACH_IN_FOLDER(zone, root, "arm-scmi:", POWERCAP_DIR) {
		root_read_line(root, name, sizeof(name), POWERCAP_DIR "/%s/name", zone);
		struct sensor sensor = file_sensor(ROLE_INSIDE, name, 100);

		snprintf(sensor.path, sizeof(sensor.path), POWERCAP_DIR "/%s/power_uw", zone);
		if (root_exists(root, "%s", sensor.path))
			PUSH(sensors->items, sensors->count, sensor);
	}
}

/* The node, and parts such as cpu and accel0, each have a file of joules and one of watts. */
static void add_cray_counters(struct sensors *sensors, const struct root *root)
{
	FOR_EACH_IN_FOLDER(file, root, "", CRAY_DIR) {
		int stem = (int)(strlen(file) - strlen("power"));
		char name[64];

		if (fnmatch("?(*_)power", file, FNM_EXTMATCH))
			continue;
		snprintf(name, sizeof(name), "Cray %.*s", stem ? stem - 1 : 4,
			 stem ? file : "node");
		struct sensor sensor =
			file_sensor(stem ? ROLE_INSIDE : ROLE_FIRMWARE_METER, name, 100);

		sensor.scale = 1;
		sensor.counts_energy = root_exists(root, CRAY_DIR "/%.*senergy", stem, file);
		snprintf(sensor.path, sizeof(sensor.path), CRAY_DIR "/%.*s%s", stem, file,
			 sensor.counts_energy ? "energy" : "power");
		PUSH(sensors->items, sensors->count, sensor);
	}
}

static void add_slow_meter(struct sensors *sensors, enum driver_id driver, enum role role,
			   const char *name, const char *path)
{
	struct sensor sensor = file_sensor(role, name, 1000);

	sensor.driver = driver;
	snprintf(sensor.path, sizeof(sensor.path), "%s", path);
	PUSH(sensors->items, sensors->count, sensor);
}

struct sensors find_sensors(const struct root *root)
{
	struct hwmons hwmons = hwmon_list(root);
	struct sensors sensors = { 0 };

	find_nvidia(&sensors, root);
	for (size_t i = 0; i < hwmons.count; i++)
		add_card(&sensors, root, &hwmons.items[i]);
	if (sensors.count)
		qsort(sensors.items, sensors.count, sizeof(struct sensor), compare_cards);
	add_mute_cards(&sensors, root);
	for (size_t i = 0; i < hwmons.count; i++) {
		const struct hwmon *hwmon = &hwmons.items[i];
		struct hwmons earlier = { hwmons.items, i };

		if (strcmp(hwmon->name, "power_meter") == 0)
			add_single(&sensors, root, hwmon, "power1_oem_info", "power1_average");
		else if (strcmp(hwmon->name, "ina238") == 0)
			add_single(&sensors, root, hwmon, "label", "power1_input");
		else if (FIND_ROW(meanings, strcmp(it->driver, hwmon->name) == 0))
			add_channels(&sensors, root, hwmon,
				     (int)hwmon_count(&earlier, hwmon->name));
		else
			add_supply(&sensors, root, hwmon);
	}
	place_cards(&sensors);
	form_module(&sensors);
	add_cray_counters(&sensors, root);
	if (root_exists(root, "/dev/ipmi0"))
		add_slow_meter(&sensors, DRIVER_IPMI, ROLE_BMC, "BMC", "/dev/ipmi0");
	if (supplies_are_batteries_alone(root))
		add_slow_meter(&sensors, DRIVER_BATTERY, ROLE_BATTERY, "Battery", "");
	add_scmi_zones(&sensors, root);
	free(hwmons.items);
	return sensors;
}

/* hwmon's files hold microwatts and microjoules. A supply's or a battery's device is known. */
void find_unknown_sensor(const struct root *root, const char *add, struct reason *why)
{
	struct hwmons hwmons = hwmon_list(root);
	char cure[sizeof(why->cure)] = "";

	for (const struct hwmon *hwmon = hwmons.items; hwmon < hwmons.items + hwmons.count;
	     hwmon++) {
		if (FIND_ROW(card_kinds, parse_prefix(hwmon->name, it->hwmon)) ||
		    fnmatch("@(power_meter|apm_xgene|amd_energy|zen*|fam15h_power)", hwmon->name,
			    FNM_EXTMATCH) == 0 ||
		    root_exists(root, "/sys/class/power_supply/%s",
				hwmon->parent[0] ? hwmon->parent : "-"))
			continue;
		FOR_EACH_IN_FOLDER(file, root, "", "%s", hwmon->folder) {
			if (fnmatch("@(power|energy)" NUMBER "_@(input|average)", file,
				    FNM_EXTMATCH))
				continue;
			if (add)
				snprintf(cure, sizeof(cure),
					 "if it is the whole machine, use %s %s/%s,%s,scale=1e-6",
					 add, hwmon->folder, file,
					 *file == 'p' ? "watts" : "joules");
			if (reason_give(
				    why, OBSTACLE_LEFT_OUT, cure,
				    "pwrstat does not know what the power sensor of %s measures",
				    hwmon->name))
				why->code = REASON_UNKNOWN_SENSOR;
		}
	}
	free(hwmons.items);
}

/* Nothing says how often the file is written, so it is read often and never called coarse. */
struct sensor sensor_for_added_file(const char *path, const char *name, double scale,
				    bool counts_energy)
{
	struct sensor sensor = file_sensor(ROLE_ADDED_METER, name, 0);

	sensor.driver = DRIVER_ADDED_FILE;
	sensor.scale = scale;
	sensor.counts_energy = counts_energy;
	sensor.may_be_zero = true;
	sensor.found_epoch_ns = clock_epoch_ns();
	sensor.power_period_ns = 50 * NS_PER_MS;
	snprintf(sensor.path, sizeof(sensor.path), "%s", path);
	return sensor;
}
