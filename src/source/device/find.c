/* Finds the machine's GPUs and meters. Only names and labels are read, so nothing is woken. */
#include "source/device/sensor.h"

#include "base/parse.h"
#include "machine/powercap.h"
#include "source/hwmon_list.h"
#include "source/supplies.h"

#include <stdio.h>

#define PCI_DIR "/sys/bus/pci/devices"
#define CRAY_DIR "/sys/cray/pm_counters"

/* Power is read twice in a step, so that few steps are missed. A slow sensor is read once. */
PRINTF_LIKE(5)
static struct sensor *add(struct sensors *found, enum role role, const char *name, int step_ms,
			  const char *path, ...)
{
	struct sensor *sensor = APPEND(found->items, found->count);
	va_list args;

	sensor = sensor ? sensor : &found->dropped;
	*sensor = (struct sensor){ .role = role,
				   .scale = 1e-6,
				   .may_be_zero = role == ROLE_INSIDE || role == ROLE_SUPPLY,
				   .step_ns = step_ms * NS_PER_MS,
				   .power_period_ns =
					   step_ms * NS_PER_MS / (step_ms < 1000 ? 2 : 1) };
	COPY_LINE(sensor->name, name);
	va_start(args, path);
	vsnprintf(sensor->path, sizeof(sensor->path), path, args);
	va_end(args);
	return sensor;
}

/* NVIDIA's cards without a counter give the power of the instant, about 50 times a second. */
static const struct card_kind {
	const char *module, *maker, *name;
	enum driver_id driver;
	int step_ms, power_period_ms;
} nvidia = { "nvidia", "0x10de", "NVIDIA GPU", DRIVER_NVML, 100, 20 }, card_kinds[] = {
	{ "amdgpu", "0x1002", "AMD GPU", DRIVER_AMDGPU, 100, 50 },
	{ "radeon", "0x1002", "AMD GPU", DRIVER_AMDGPU, 100, 50 },
	{ "nouveau", "0x10de", "NVIDIA GPU", DRIVER_AMDGPU, 100, 50 },
	{ "i915", "0x8086", "Intel GPU", DRIVER_INTEL_GPU, 10, 50 },
	{ "xe", "0x8086", "Intel GPU", DRIVER_INTEL_GPU, 10, 50 },
};

static struct sensor *add_card(struct sensors *found, const struct card_kind *kind, const char *bus,
			       const char *path)
{
	struct sensor *card = add(found, ROLE_DISCRETE_GPU, kind->name, kind->step_ms, "%s", path);

	card->driver = kind->driver;
	card->power_period_ns = kind->power_period_ms * NS_PER_MS;
	COPY_LINE(card->bus, bus);
	return card;
}

/* Some container runtimes leave only a container's own cards in /proc. WSL shows none anywhere. */
static void add_nvidia_cards(struct sensors *found, const struct root *root)
{
	if (root_exists(root, "/dev/dxg") &&
	    (root_exists(root, "/usr/lib/wsl/lib/libnvidia-ml.so.1") ||
	     secure_getenv("PWRSTAT_NVML")))
		add_card(found, &nvidia, "", NVIDIA_CONTROL);
	FOR_EACH_IN_FOLDER(bus, root, "", "%s",
			   root_exists(root, NVIDIA_PROC_DIR) ? NVIDIA_PROC_DIR : NVIDIA_DIR)
		if (strchr(bus, ':') && strlen(bus) < sizeof(found->items->bus))
			snprintf(add_card(found, &nvidia, bus, NVIDIA_CONTROL)->pci_folder,
				 SENSOR_PATH_BYTES, NVIDIA_DIR "/%s", bus);
}

/* An APU has a north bridge's voltage, or power without a limit. */
static void add_hwmon_card(struct sensors *found, const struct root *root,
			   const struct hwmon *hwmon)
{
	const struct card_kind *kind = FIND_ROW(card_kinds, strcmp(it->module, hwmon->name) == 0);
	const char *folder = hwmon->folder;

	if (!kind)
		return;
	struct sensor *card = add_card(found, kind, hwmon->parent, folder);

	snprintf(card->pci_folder, sizeof(card->pci_folder), "%s/device", folder);
	if (kind == card_kinds && (root_exists(root, "%s/in1_input", folder) ||
				   (!root_exists(root, "%s/power1_cap", folder) &&
				    (root_exists(root, "%s/power1_input", folder) ||
				     root_exists(root, "%s/power1_average", folder))))) {
		card->role = ROLE_INSIDE;
		COPY_LINE(card->name, "AMD APU with its CPU");
	}
}

/* The discrete cards by their addresses, and then the integrated ones. */
static int compare_cards(const void *a, const void *b)
{
	const struct sensor *one = a, *other = b;

	return one->role != other->role ? (int)one->role - (int)other->role
					: strcmp(one->bus, other->bus);
}

/*
 * The displays and accelerators on the bus that have no sensor. Those of other makers are servers'
 * consoles, Intel's at 00:02 and 00:0b lie in the package, and a virtual function is part of a
 * card. They come last, so that the other cards keep their numbers.
 */
static void add_mute_card(struct sensors *found, const struct root *root, const char *bus)
{
	char class[16], maker[16], link[256];

	root_read_line(root, class, sizeof(class), PCI_DIR "/%s/class", bus);
	if (!name_fits(class, "0x@(03|12)*") || root_exists(root, PCI_DIR "/%s/physfn", bus) ||
	    FIND(found->items, found->count, strcasecmp(it->bus, bus) == 0))
		return;
	root_read_line(root, maker, sizeof(maker), PCI_DIR "/%s/vendor", bus);
	root_read_link(root, link, sizeof(link), PCI_DIR "/%s/driver", bus);
	const struct card_kind *kind = FIND_ROW(card_kinds, strcmp(it->maker, maker) == 0);
	const char *module = basename(link);

	if (!kind || (kind->driver == DRIVER_INTEL_GPU && name_fits(bus, "0000:00:0[2b].*")))
		return;
	reason_give(&add_card(found, kind, bus, "")->lack, OBSTACLE_ABSENT,
		    *module ? "" : "load one before pwrstat starts, if the card is to be used",
		    !*module ? "the card has no driver"
		    : FIND_ROW(card_kinds, strcmp(it->module, module) == 0)
			    ? NO_POWER_SENSOR
			    : "the card's driver, %s, shows this process no power",
		    module);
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

static struct sensor *find_rail(const struct sensors *found, const char *name)
{
	return FIND(found->items, found->count, it->role == ROLE_INSIDE && !strcmp(it->name, name));
}

static bool is_board(const struct sensors *found, const struct board *board)
{
	return (!board->sign || find_rail(found, board->sign)) &&
	       !FIND_ROW(board->rails, *it && !find_rail(found, *it));
}

/*
 * One rail of several may draw less than a step of its sensor. A Thor's own GPU is NVML's first,
 * and those of other boards are unknown to it.
 */
static void form_jetson(struct sensors *found)
{
	const struct board *board = FIND_ROW(boards, is_board(found, it));
	struct sensor *own = FIND(found->items, found->count, it->driver == DRIVER_NVML);

	if (own && find_rail(found, "VDD_CPU_SOC_MSS"))
		own->is_in_module = true;
	for (size_t i = 0; board && board->rails[i]; i++) {
		struct sensor *rail = find_rail(found, board->rails[i]);

		rail->role = ROLE_MODULE;
		rail->may_be_zero = board->rails[1];
	}
}

/*
 * Beside a Grace, NVML's counter is that of the whole module. The modules are the total only if
 * every socket has one.
 */
static void form_grace(struct sensors *found)
{
	bool has_grace = FIND(found->items, found->count, it->role == ROLE_MODULE), is_whole = true;

	for (EACH(sensor, found->items, found->count)) {
		sensor->is_in_module = has_grace;
		sensor->counts_more = has_grace && sensor->driver == DRIVER_NVML;
		is_whole &= !sensor->feeds ||
			    FIND(found->items, found->count,
				 it->role == ROLE_MODULE && it->socket == sensor->socket);
	}
	for (EACH(sensor, found->items, found->count))
		if (sensor->role == ROLE_MODULE && !is_whole)
			sensor->role = ROLE_INSIDE;
}

/* A socket's number is the first in its label. Otherwise each socket repeats the label. */
static struct sensor *add_labelled(struct sensors *found, const struct hwmon *hwmon,
				   const char *label, const char *stem, const char *ending)
{
	const struct meaning *row =
		FIND_ROW(meanings, !strcmp(it->driver, hwmon->name) && name_fits(label, it->label));

	if (!row)
		return &found->dropped;
	struct sensor *sensor =
		add(found, row->role, row->role == ROLE_ACPI_METER ? "ACPI power meter" : label,
		    row->step_ms, "%s%s", stem, ending);

	sensor->feeds = row->feeds;
	sensor->may_be_zero |= row->feeds && !(row->feeds & FEEDS_PKG);
	sensor->socket = strstr(row->label, NUMBER)
				 ? (int)strtol(strpbrk(label, "0123456789"), NULL, 10)
				 : (int)COUNT_IF(found->items, found->count,
						 it != sensor && !strcmp(it->name, label));
	return sensor;
}

/* For a device that has one sensor. In some kernels the ACPI meter's files lie under device/. */
static void add_single(struct sensors *found, const struct root *root, const struct hwmon *hwmon,
		       const char *label_file, const char *file)
{
	char folder[sizeof(hwmon->folder) + 8], label[64];

	snprintf(folder, sizeof(folder), "%s/%s", hwmon->folder,
		 root_exists(root, "%s/%s", hwmon->folder, file) ? "" : "device/");
	root_read_line(root, label, sizeof(label), "%s%s", folder, label_file);
	if (root_exists(root, "%s%s", folder, file))
		add_labelled(found, hwmon, label, folder, file);
}

/* An ina3221 has no power file, but millivolts and milliamperes for each of its three rails. */
static void add_rails(struct sensors *found, const struct root *root, const struct hwmon *hwmon)
{
	size_t count;
	struct hwmon_channel *channels FREED = hwmon_channels(root, hwmon, "in", &count);

	for (EACH(rail, channels, count)) {
		const char *number = strrchr(rail->stem, '/') + strlen("/in");

		if (name_fits(number, "[1-3]") &&
		    root_exists(root, "%s/curr%s_input", hwmon->folder, number))
			snprintf(add_labelled(found, hwmon, rail->label, rail->stem, "_input")
					 ->factor_path,
				 SENSOR_PATH_BYTES, "%s/curr%s_input", hwmon->folder, number);
	}
}

/* Where a label has both energy and power, the energy is found first and stays. */
static void add_channels(struct sensors *found, const struct root *root, const struct hwmon *hwmon)
{
	size_t first = found->count, count;

	for (int is_power = false; is_power <= true; is_power++) {
		struct hwmon_channel *channels FREED =
			hwmon_channels(root, hwmon, is_power ? "power" : "energy", &count);

		for (EACH(channel, channels, count))
			if (!FIND(found->items, found->items ? found->count : 0,
				  it >= found->items + first && !strcmp(it->name, channel->label)))
				add_labelled(found, hwmon, channel->label, channel->stem, "_input")
					->counts_energy = !is_power;
	}
}

/*
 * A PMBus device sits at an I2C address such as "7-0058". Regulators on the board have an input
 * too, but it lies inside a supply's output, and they have no fan. A supply without an input
 * keeps the others from passing for the whole.
 */
static void add_supply(struct sensors *found, const struct root *root, const struct hwmon *hwmon)
{
	if ((strcmp(hwmon->name, "pmbus") != 0 && !name_fits(hwmon->parent, NUMBER "-????")) ||
	    !root_exists(root, "%s/fan1_input", hwmon->folder))
		return;
	size_t count;
	struct hwmon_channel *channels FREED = hwmon_channels(root, hwmon, "power", &count);
	const struct hwmon_channel *input = FIND(channels, count, name_fits(it->label, "pin"));

	if (input)
		add(found, ROLE_SUPPLY, "PMBus supply", 500, "%s_input", input->stem);
	else if (FIND(channels, count, parse_prefix(it->label, "pout")))
		reason_give(&add(found, ROLE_SUPPLY, "PMBus supply", 500, "%s", "")->lack,
			    OBSTACLE_ABSENT, "",
			    "a power supply reports its output, but not its input");
}

/* The node, and parts such as cpu and accel0, each have a file of joules and one of watts. */
static void add_cray_counter(struct sensors *found, const struct root *root, const char *file)
{
	int stem = (int)(strlen(file) - strlen("power"));
	bool counts = root_exists(root, CRAY_DIR "/%.*senergy", stem, file);
	char name[64];

	snprintf(name, sizeof(name), "Cray %.*s", stem ? stem - 1 : 4, stem ? file : "node");
	struct sensor *sensor = add(found, stem ? ROLE_INSIDE : ROLE_FIRMWARE_METER, name, 100,
				    CRAY_DIR "/%.*s%s", stem, file, counts ? "energy" : "power");

	sensor->scale = 1;
	sensor->counts_energy = counts;
}

void find_sensors(struct sensors *found, const struct root *root)
{
	size_t count;
	struct hwmon *hwmons FREED = hwmon_list(root, "*", &count);
	char name[64];

	add_nvidia_cards(found, root);
	for (EACH(hwmon, hwmons, count))
		add_hwmon_card(found, root, hwmon);
	if (found->count)
		qsort(found->items, found->count, sizeof(struct sensor), compare_cards);
	FOR_EACH_IN_FOLDER(bus, root, "", PCI_DIR)
		add_mute_card(found, root, bus);
	for (EACH(hwmon, hwmons, count)) {
		if (strcmp(hwmon->name, "power_meter") == 0)
			add_single(found, root, hwmon, "power1_oem_info", "power1_average");
		else if (strcmp(hwmon->name, "ina238") == 0)
			add_single(found, root, hwmon, "label", "power1_input");
		else if (strcmp(hwmon->name, "ina3221") == 0)
			add_rails(found, root, hwmon);
		else if (FIND_ROW(meanings, strcmp(it->driver, hwmon->name) == 0))
			add_channels(found, root, hwmon);
		else
			add_supply(found, root, hwmon);
	}
	form_grace(found);
	form_jetson(found);
	FOR_EACH_IN_FOLDER(file, root, "", CRAY_DIR)
		if (name_fits(file, "?(*_)power"))
			add_cray_counter(found, root, file);
	if (root_exists(root, "/dev/ipmi0"))
		add(found, ROLE_BMC, "BMC", 1000, "/dev/ipmi0")->driver = DRIVER_IPMI;
	if (supplies_are_batteries_alone(root))
		add(found, ROLE_BATTERY, "Battery", 1000, "%s", "")->driver = DRIVER_BATTERY;
	FOR_EACH_IN_FOLDER(zone, root, "arm-scmi:", POWERCAP_DIR) {
		root_read_line(root, name, sizeof(name), POWERCAP_DIR "/%s/name", zone);
		if (root_exists(root, POWERCAP_DIR "/%s/power_uw", zone))
			add(found, ROLE_INSIDE, name, 100, POWERCAP_DIR "/%s/power_uw", zone);
	}
}

/* hwmon's files hold microwatts and microjoules. A supply's or a battery's device is known. */
void find_unknown_sensor(const struct root *root, const char *add_option, struct reason *why)
{
	size_t count;
	struct hwmon *hwmons FREED =
		hwmon_list(root, "!(power_meter|apm_xgene|amd_energy|zen*|fam15h_power)", &count);
	char cure[sizeof(why->cure)] = "";

	for (EACH(hwmon, hwmons, count)) {
		if (FIND_ROW(card_kinds, parse_prefix(hwmon->name, it->module)) ||
		    (hwmon->parent[0] &&
		     root_exists(root, "/sys/class/power_supply/%s", hwmon->parent)))
			continue;
		FOR_EACH_IN_FOLDER(file, root, "", "%s", hwmon->folder) {
			if (!name_fits(file, "@(power|energy)" NUMBER "_@(input|average)"))
				continue;
			if (add_option)
				snprintf(cure, sizeof(cure),
					 "if it is the whole machine, use %s %s/%s,%s,scale=1e-6",
					 add_option, hwmon->folder, file,
					 *file == 'p' ? "watts" : "joules");
			if (reason_give(
				    why, OBSTACLE_LEFT_OUT, cure,
				    "pwrstat does not know what the power sensor of %s measures",
				    hwmon->name))
				why->code = REASON_UNKNOWN_SENSOR;
		}
	}
}
