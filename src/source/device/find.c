/* Finds the machine's GPUs and meters. Only names and labels are read, so nothing is woken. */
#include "source/device/sensor.h"

#include "base/parse.h"
#include "machine/powercap.h"
#include "source/hwmon_list.h"
#include "source/supplies.h"

#include <fnmatch.h>
#include <stdio.h>

/* The container runtime leaves only a container's own cards in this folder. */
#define NVIDIA_PROC_DIR "/proc/driver/nvidia/gpus"

/* Cards without an energy counter give the power of the instant, about 50 times a second. */
static void find_nvidia(struct sensors *sensors, const struct root *root)
{
	struct names cards;

	if (root_list(root, &cards, "", NVIDIA_PROC_DIR) < 0)
		root_list(root, &cards, "", NVIDIA_DIR);
	for (size_t i = 0; i < cards.count; i++) {
		struct sensor card = { .driver = &nvml_driver,
				       .role = ROLE_DISCRETE_GPU,
				       .name = "NVIDIA GPU",
				       .step_ns = 100 * NS_PER_MS,
				       .power_period_ns = 20 * NS_PER_MS };

		if (!strchr(cards.items[i], ':') || strlen(cards.items[i]) >= sizeof(card.bus))
			continue;
		snprintf(card.bus, sizeof(card.bus), "%s", cards.items[i]);
		snprintf(card.pci_folder, sizeof(card.pci_folder), NVIDIA_DIR "/%s", card.bus);
		PUSH(sensors->items, sensors->count, card);
	}
	names_free(&cards);
}

/* Only an APU has a north bridge's voltage, and every discrete card has a power limit. */
static bool is_apu(const struct root *root, const struct hwmon *hwmon)
{
	return root_exists(root, "%s/in1_input", hwmon->folder) ||
	       !root_exists(root, "%s/power1_cap", hwmon->folder);
}

static bool describe_card(struct sensor *card, const struct root *root, const struct hwmon *hwmon)
{
	*card = (struct sensor){ .role = ROLE_DISCRETE_GPU, .power_period_ns = 50 * NS_PER_MS };
	if (strcmp(hwmon->name, "amdgpu") == 0) {
		card->driver = &amdgpu_driver;
		card->step_ns = 100 * NS_PER_MS;
		card->role = is_apu(root, hwmon) ? ROLE_INSIDE : ROLE_DISCRETE_GPU;
		snprintf(card->name, sizeof(card->name), "%s",
			 card->role == ROLE_INSIDE ? "AMD APU with its CPU" : "AMD GPU");
	} else if (strcmp(hwmon->name, "i915") == 0 || strcmp(hwmon->name, "xe") == 0) {
		card->driver = &intel_gpu_driver;
		card->step_ns = 10 * NS_PER_MS;
		snprintf(card->name, sizeof(card->name), "Intel GPU");
	}
	snprintf(card->bus, sizeof(card->bus), "%s", hwmon->parent);
	snprintf(card->path, sizeof(card->path), "%s", hwmon->folder);
	snprintf(card->pci_folder, sizeof(card->pci_folder), "%s/device", hwmon->folder);
	return card->driver;
}

/* The discrete cards by their addresses, and then the integrated ones. */
static int compare_cards(const void *a, const void *b)
{
	const struct sensor *one = a, *other = b;

	return one->role != other->role ? (int)one->role - (int)other->role
					: strcmp(one->bus, other->bus);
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
	/* Jetson: the module's input; AGX Orin has none, but three rails that do not overlap. */
	{ "ina3221", "@(VDD_IN|POM_5V_IN)", ROLE_MODULE, 0, 100 },
	{ "ina3221", "@(VDD_GPU_SOC|VDD_CPU_CV|VIN_SYS_5V0)", ROLE_MODULE, 0, 100 },
	{ "ina3221", "@(VDD_CPU|VDD_SYS_CPU|POM_5V_CPU)", ROLE_PROCESSOR, FEEDS_CORES, 100 },
	{ "ina3221", "!(sum of *|NC)", ROLE_INSIDE, 0, 100 },
	/* SCMI's labels are the firmware's own, and say nothing certain. */
	{ "scmi_sensors", "*", ROLE_INSIDE, 0, 100 },
};

/* Power is read twice in a step, so that few steps are missed. A slow sensor is read once. */
static struct sensor file_sensor(enum role role, const char *name, int step_ms)
{
	struct sensor sensor = { .driver = &hwmon_file_driver,
				 .role = role,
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
	sensor->socket = strstr(row->label, NUMBER)
				 ? (int)strtol(strpbrk(label, "0123456789"), NULL, 10)
				 : device_number;
	return true;
}

static void add_acpi_meter(struct sensors *sensors, const struct root *root,
			   const struct hwmon *hwmon)
{
	const char *below = root_exists(root, "%s/power1_average", hwmon->folder) ? "" : "device/";
	struct sensor sensor;
	char label[64];

	root_read_line(root, label, sizeof(label), "%s/%spower1_oem_info", hwmon->folder, below);
	if (!root_exists(root, "%s/%spower1_average", hwmon->folder, below) ||
	    !describe(&sensor, hwmon, label, 0))
		return;
	snprintf(sensor.path, sizeof(sensor.path), "%s/%spower1_average", hwmon->folder, below);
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

	for (size_t i = 0; i < count; i++) {
		struct sensor sensor = file_sensor(ROLE_SUPPLY, "PMBus supply", 500);

		snprintf(sensor.path, sizeof(sensor.path), "%s_input", channels[i].stem);
		if (strcmp(channels[i].label, "pin") == 0)
			PUSH(sensors->items, sensors->count, sensor);
	}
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

static void add_slow_meter(struct sensors *sensors, const struct driver *driver, enum role role,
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
	struct sensor card;

	find_nvidia(&sensors, root);
	for (size_t i = 0; i < hwmons.count; i++)
		if (describe_card(&card, root, &hwmons.items[i]))
			PUSH(sensors.items, sensors.count, card);
	if (sensors.count)
		qsort(sensors.items, sensors.count, sizeof(card), compare_cards);
	for (size_t i = 0; i < hwmons.count; i++) {
		const struct hwmon *hwmon = &hwmons.items[i];
		struct hwmons earlier = { hwmons.items, i };

		if (strcmp(hwmon->name, "power_meter") == 0)
			add_acpi_meter(&sensors, root, hwmon);
		else if (FIND_ROW(meanings, strcmp(it->driver, hwmon->name) == 0))
			add_channels(&sensors, root, hwmon,
				     (int)hwmon_count(&earlier, hwmon->name));
		else
			add_supply(&sensors, root, hwmon);
	}
	if (root_exists(root, "/dev/ipmi0"))
		add_slow_meter(&sensors, &ipmi_driver, ROLE_BMC, "BMC", "/dev/ipmi0");
	if (supplies_are_batteries_alone(root))
		add_slow_meter(&sensors, &battery_driver, ROLE_BATTERY, "Battery", "");
	add_scmi_zones(&sensors, root);
	free(hwmons.items);
	return sensors;
}

/* Nothing says how often the file is written, so it is read often and never called coarse. */
struct sensor sensor_for_added_file(const char *path, const char *name, double scale,
				    bool counts_energy)
{
	struct sensor sensor = file_sensor(ROLE_ADDED_METER, name, 0);

	sensor.driver = &added_file_driver;
	sensor.scale = scale;
	sensor.counts_energy = counts_energy;
	sensor.may_be_zero = true;
	sensor.power_period_ns = 50 * NS_PER_MS;
	snprintf(sensor.path, sizeof(sensor.path), "%s", path);
	return sensor;
}
