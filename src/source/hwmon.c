/*
 * Temperatures and the server's power meter from hwmon. Of a device that is not one of those,
 * nothing but the name is read: any other read may wake a sleeping disk or GPU.
 */
#include "base/parse.h"
#include "source/files.h"

#include <stdio.h>

#define HWMON_DIR "/sys/class/hwmon"

struct device {
	char folder[64];
	char parent[64]; /* "coretemp.1" or a PCI address: it sorts devices in the packages' order
			  */
};

struct devices {
	struct device *items;
	size_t count;
};

struct sensor {
	char label[32];
	char input[112];
};

static int compare_devices(const void *a, const void *b)
{
	const struct device *one = a, *other = b;
	int order = strverscmp(one->parent, other->parent);

	return order ? order : strverscmp(one->folder, other->folder);
}

/* Old drivers keep their files under device/. */
static bool identify(const struct root *root, struct device *device, const char *entry,
		     const char *driver)
{
	char name[32];
	char link[256];

	snprintf(device->folder, sizeof(device->folder), HWMON_DIR "/%s", entry);
	root_read_link(root, link, sizeof(link), "%s/device", device->folder);
	snprintf(device->parent, sizeof(device->parent), "%s", basename(link));
	if (root_read_line(root, name, sizeof(name), "%s/name", device->folder) < 0) {
		snprintf(device->folder, sizeof(device->folder), HWMON_DIR "/%s/device", entry);
		root_read_line(root, name, sizeof(name), "%s/name", device->folder);
	}
	return strcmp(name, driver) == 0;
}

static struct devices find_devices(const struct root *root, const char *driver)
{
	struct devices devices = { 0 };
	struct names entries;

	root_list(root, &entries, "hwmon", HWMON_DIR);
	for (size_t i = 0; i < entries.count; i++) {
		struct device device;

		if (identify(root, &device, entries.items[i], driver))
			PUSH(devices.items, devices.count, device);
	}
	names_free(&entries);
	if (devices.count)
		qsort(devices.items, devices.count, sizeof(struct device), compare_devices);
	return devices;
}

/* File numbers have gaps and follow no fixed rule, so sensors go by their labels. */
static size_t find_sensors(const struct root *root, const struct device *device,
			   struct sensor **sensors)
{
	struct names files;
	size_t count = 0;

	*sensors = NULL;
	root_list(root, &files, "temp", "%s", device->folder);
	for (size_t i = 0; i < files.count; i++) {
		const char *file = files.items[i];
		const char *suffix = strchr(file, '_');

		if (!suffix || strcmp(suffix, "_label") != 0)
			continue;
		struct sensor *sensor = APPEND(*sensors, count);

		if (!sensor)
			break;
		root_read_line(root, sensor->label, sizeof(sensor->label), "%s/%s", device->folder,
			       file);
		snprintf(sensor->input, sizeof(sensor->input), "%s/%.*s_input", device->folder,
			 (int)(suffix - file), file);
	}
	names_free(&files);
	return count;
}

static int compare_by_kernel_ids(const void *a, const void *b, void *context)
{
	const struct topology *topology = context;

	for (enum scope scope = SCOPE_PACKAGE; scope >= SCOPE_DIE; scope--) {
		const struct unit *units = topology->units[scope];
		int one = units[topology->cpus[*(const int *)a].unit[scope]].kernel_id;
		int other = units[topology->cpus[*(const int *)b].unit[scope]].kernel_id;

		if (one != other)
			return one < other ? -1 : 1;
	}
	return 0;
}

/* One CPU of each unit that is online, in the kernel's order of those units. */
static size_t online_units(const struct machine *machine, enum scope scope, int **cpus)
{
	const struct topology *topology = &machine->topology;
	bool *seen = ALLOC(bool, topology->count[scope]);
	size_t count = 0;

	*cpus = ALLOC(int, topology->count[scope]);
	for (int cpu = 0; seen && *cpus && cpu < topology->count[SCOPE_CPU]; cpu++) {
		if (machine_cpu_online(machine, cpu) && !seen[topology->cpus[cpu].unit[scope]]) {
			seen[topology->cpus[cpu].unit[scope]] = true;
			(*cpus)[count++] = cpu;
		}
	}
	if (count)
		qsort_r(*cpus, count, sizeof(int), compare_by_kernel_ids, (void *)topology);
	free(seen);
	return count;
}

/* The core of that die with that id, or -1. `hint` makes a walk in order cost one pass. */
static int find_core(const struct topology *topology, int die, int64_t core_id, int hint)
{
	for (int i = 0; i < topology->count[SCOPE_CORE]; i++) {
		int core = (hint + i) % topology->count[SCOPE_CORE];

		if (topology->units[SCOPE_CORE][core].kernel_id == core_id &&
		    topology_parent(topology, SCOPE_CORE, core, SCOPE_DIE) == die)
			return core;
	}
	return -1;
}

static void add_coretemp(struct search *search, const struct device *device, const struct cpu *cpu)
{
	const struct source_context *context = search->source->context;
	struct sensor *sensors;
	size_t count = find_sensors(context->root, device, &sensors);
	int core = cpu->unit[SCOPE_CORE];

	for (size_t i = 0; i < count; i++) {
		const char *label = sensors[i].label;
		const char *number = parse_prefix(label, "Core ");
		int64_t core_id;

		if (search->scope == SCOPE_CORE && number && parse_i64(number, &core_id)) {
			core = find_core(&context->machine->topology, cpu->unit[SCOPE_DIE], core_id,
					 core < 0 ? 0 : core);
			search_add(search, core, "%s", sensors[i].input);
		} else if (search->scope == SCOPE_PACKAGE && (parse_prefix(label, "Package id") ||
							      parse_prefix(label, "Physical id"))) {
			search_add(search, cpu->unit[SCOPE_PACKAGE], "%s", sensors[i].input);
		}
	}
	free(sensors);
}

/* Tctl may carry an offset for the fans. Where it does, the driver offers Tdie as well. */
static void add_k10temp(struct search *search, const struct device *device, const struct cpu *cpu)
{
	struct sensor *sensors;
	size_t count = find_sensors(search->source->context->root, device, &sensors);
	const struct sensor *best = NULL;

	for (size_t i = 0; i < count; i++)
		if (strcmp(sensors[i].label, "Tdie") == 0 ||
		    (!best && strcmp(sensors[i].label, "Tctl") == 0))
			best = &sensors[i];
	if (best)
		search_add(search, cpu->unit[SCOPE_PACKAGE], "%s", best->input);
	free(sensors);
}

/* coretemp has a device for each online die; k10temp one or several for each package. */
static const struct driver {
	const char *name;
	enum scope scope;
	bool several_to_a_unit;
	void (*add)(struct search *search, const struct device *device, const struct cpu *cpu);
} coretemp = { "coretemp", SCOPE_DIE, false, add_coretemp },
  k10temp = { "k10temp", SCOPE_PACKAGE, true, add_k10temp };

static void add_temperatures(struct search *search, const struct driver *driver)
{
	const struct machine *machine = search->source->context->machine;
	struct devices devices = find_devices(search->source->context->root, driver->name);
	int *cpus;
	size_t n_units = online_units(machine, driver->scope, &cpus);
	size_t each = n_units ? devices.count / n_units : 0;

	if (each * n_units == devices.count && (each <= 1 || driver->several_to_a_unit))
		for (size_t i = 0; i < devices.count; i++)
			driver->add(search, &devices.items[i],
				    &machine->topology.cpus[cpus[i / each]]);
	else
		reason_give(search->why, OBSTACLE_FAULT, "",
			    "the %s devices in " HWMON_DIR " cannot be matched to the packages",
			    driver->name);
	free(cpus);
	free(devices.items);
}

static void find_temperature(struct source *source, struct search *search, enum scope scope)
{
	enum maker maker = source->context->machine->identity.maker;

	search->scope = scope;
	search->scale = 1e-3;
	add_temperatures(search, &coretemp);
	if (scope == SCOPE_PACKAGE)
		add_temperatures(search, &k10temp);
	if (source_blame_guest(source, search->why))
		return;
	if (maker == MAKER_INTEL || (maker == MAKER_AMD && scope == SCOPE_PACKAGE))
		reason_give(search->why, OBSTACLE_ABSENT,
			    maker == MAKER_AMD ? "run: sudo modprobe k10temp"
					       : "run: sudo modprobe coretemp",
			    "no temperature driver is loaded");
}

/* A second meter may repeat the first or add to it; nothing says which, so only one is used. */
static void find_meter(struct source *source, struct search *search)
{
	struct devices devices = find_devices(source->context->root, "power_meter");

	search->scope = SCOPE_SYSTEM;
	search->scale = 1e-6;
	if (devices.count) {
		const char *folder = devices.items[0].folder;
		bool beside = root_exists(source->context->root, "%s/power1_average", folder);

		search_add(search, 0, "%s/%spower1_average", folder, beside ? "" : "device/");
	}
	reason_give(search->why, OBSTACLE_ABSENT, "", "this machine has no ACPI power meter");
	free(devices.items);
}

static void find(struct source *source, struct search *search)
{
	if (counter_is(search->counter, "core_temp"))
		find_temperature(source, search, SCOPE_CORE);
	else if (counter_is(search->counter, "pkg_temp"))
		find_temperature(source, search, SCOPE_PACKAGE);
	else if (counter_is(search->counter, "meter_power"))
		find_meter(source, search);
}

const struct source_ops hwmon_source = { .name = "hwmon", FILE_SOURCE(find) };
