/* The processor's temperatures from hwmon, and AMD's energy where a hwmon driver counts it. */
#include "base/parse.h"
#include "source/files.h"
#include "source/hwmon_list.h"

/* One CPU of each die that is online, in the order of the packages' and the dies' ids. */
static size_t online_dies(const struct machine *machine, int *cpus)
{
	const struct topology *topology = &machine->topology;
	size_t count = 0;

	topology_order_by(topology, BY_DIE, cpus);
	for (int i = 0; i < topology->count[SCOPE_CPU]; i++)
		if (machine_cpu_online(machine, cpus[i]) &&
		    (!count || topology->cpus[cpus[i]].unit[SCOPE_DIE] !=
				       topology->cpus[cpus[count - 1]].unit[SCOPE_DIE]))
			cpus[count++] = cpus[i];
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

static void add_coretemp(struct search *search, const struct hwmon *hwmon, const struct cpu *cpu)
{
	const struct source_context *context = search->source->context;
	struct hwmon_channel *channels;
	size_t count = hwmon_channels(context->root, hwmon, "temp", &channels);
	int core = cpu->unit[SCOPE_CORE];

	for (size_t i = 0; i < count; i++) {
		const char *label = channels[i].label;
		const char *number = parse_prefix(label, "Core ");
		int64_t core_id;

		if (search->scope == SCOPE_CORE && number && parse_i64(number, &core_id)) {
			core = find_core(&context->machine->topology, cpu->unit[SCOPE_DIE], core_id,
					 core < 0 ? 0 : core);
			search_add(search, core, "%s_input", channels[i].stem);
		} else if (search->scope == SCOPE_PACKAGE && (parse_prefix(label, "Package id") ||
							      parse_prefix(label, "Physical id"))) {
			search_add(search, cpu->unit[SCOPE_PACKAGE], "%s_input", channels[i].stem);
		}
	}
	free(channels);
}

static void blame_mismatch(struct search *search, const char *driver)
{
	reason_give(search->why, OBSTACLE_FAULT, "",
		    "the %s devices in " HWMON_DIR " cannot be matched to the packages", driver);
}

/* For a container that is shown some of the CPUs. The first channel's label names the package. */
static void add_by_label(struct search *search, const struct hwmon *hwmon)
{
	const struct source_context *context = search->source->context;
	const struct topology *topology = &context->machine->topology;
	char label[32];
	int64_t id;

	root_read_line(context->root, label, sizeof(label), "%s/temp1_label", hwmon->folder);
	const char *number = parse_prefix(label, "Package id");

	if (!number || !parse_i64(number, &id) ||
	    topology->count[SCOPE_DIE] != topology->count[SCOPE_PACKAGE]) {
		blame_mismatch(search, "coretemp");
		return;
	}
	int package = machine_package_by_id(context->machine, id);

	if (package >= 0)
		add_coretemp(search, hwmon,
			     &topology->cpus[topology->units[SCOPE_PACKAGE][package].first_cpu]);
}

/* coretemp has a device for each die that is online. */
static void add_by_die(struct search *search, const struct hwmons *hwmons)
{
	const struct machine *machine = search->source->context->machine;
	size_t n_devices = hwmon_count(hwmons, "coretemp"), next = 0;
	int *cpus = n_devices ? ALLOC(int, machine->topology.count[SCOPE_CPU]) : NULL;

	if (!cpus)
		return;
	bool matches = online_dies(machine, cpus) == n_devices;

	for (size_t i = 0; i < hwmons->count; i++) {
		if (strcmp(hwmons->items[i].name, "coretemp") != 0)
			continue;
		if (matches)
			add_coretemp(search, &hwmons->items[i],
				     &machine->topology.cpus[cpus[next++]]);
		else
			add_by_label(search, &hwmons->items[i]);
	}
	free(cpus);
}

/*
 * Tctl may carry an offset for the fans; where it does, the driver offers Tdie as well. Before Zen,
 * and on old kernels, there is one sensor without a label.
 */
static void add_main_sensor(struct search *search, const struct hwmon *hwmon, int package)
{
	struct hwmon_channel *channels;
	size_t count = hwmon_channels(search->source->context->root, hwmon, "temp", &channels);
	const struct hwmon_channel *best = NULL;

	for (size_t i = 0; i < count; i++)
		if (strcmp(channels[i].label, "Tdie") == 0 ||
		    strcmp(channels[i].label, "SoC Temperature") == 0 ||
		    (!best && strcmp(channels[i].label, "Tctl") == 0))
			best = &channels[i];
	if (best)
		search_add(search, package, "%s_input", best->stem);
	else if (!count)
		search_add(search, package, "%s/temp1_input", hwmon->folder);
	free(channels);
}

/* From Zen 2 on a package is one node. Before that it may be several, each with a device. */
static bool may_have_several_nodes(const struct identity *identity)
{
	return identity->maker == MAKER_AMD && identity->family < 0x19 &&
	       !(identity->family == 0x17 && identity->model >= 0x30);
}

static void add_by_package(struct search *search, const struct hwmons *hwmons, const char *driver)
{
	const struct source_context *context = search->source->context;
	size_t n_devices = hwmon_count(hwmons, driver), next = 0;
	int *packages;

	if (!n_devices)
		return;
	size_t n_packages = machine_sockets(context->machine, context->root, &packages);
	size_t each = n_packages ? n_devices / n_packages : 0;
	bool matches = each * n_packages == n_devices &&
		       (each == 1 || may_have_several_nodes(&context->machine->identity));

	for (size_t i = 0; each && matches && i < hwmons->count; i++)
		if (strcmp(hwmons->items[i].name, driver) == 0)
			add_main_sensor(search, &hwmons->items[i], packages[next++ / each]);
	if (!matches)
		blame_mismatch(search, driver);
	free(packages);
}

static void find_temperature(struct search *search, const struct hwmons *hwmons, enum scope scope)
{
	static const char *const package_drivers[] = { "k10temp", "zenpower", "apm_xgene" };
	enum maker maker = search->source->context->machine->identity.maker;
	size_t n_devices = hwmon_count(hwmons, "coretemp");

	add_by_die(search, hwmons);
	for (size_t i = 0; scope == SCOPE_PACKAGE && i < ARRAY_SIZE(package_drivers); i++) {
		add_by_package(search, hwmons, package_drivers[i]);
		n_devices += hwmon_count(hwmons, package_drivers[i]);
	}
	if (source_blame_guest(search->source, search->why) || n_devices)
		return;
	if (maker == MAKER_INTEL || (maker == MAKER_AMD && scope == SCOPE_PACKAGE))
		source_advise_module(search->source, search->why, "run",
				     maker == MAKER_AMD ? "k10temp" : "coretemp",
				     "no temperature driver is loaded");
}

/* "Esocket1" is the second package, and "Ecore003" the core of CPU 3. */
static void add_amd_energy(struct search *search, const struct hwmon *hwmon)
{
	const struct source_context *context = search->source->context;
	const struct topology *topology = &context->machine->topology;
	struct hwmon_channel *channels;
	size_t count = hwmon_channels(context->root, hwmon, "energy", &channels);
	int *packages;
	size_t n_packages = machine_sockets(context->machine, context->root, &packages);

	for (size_t i = 0; i < count; i++) {
		const char *socket = parse_prefix(channels[i].label, "Esocket");
		const char *core = parse_prefix(channels[i].label, "Ecore");
		size_t number = strtoul(socket ? socket : core ? core : "", NULL, 10);
		int cpu = core && number < MAX_CPUS ? topology->index_of[number] : -1;

		if (search->scope == SCOPE_PACKAGE && socket && number < n_packages)
			search_add(search, packages[number], "%s_input", channels[i].stem);
		else if (search->scope == SCOPE_CORE && cpu >= 0)
			search_add(search, topology->cpus[cpu].unit[SCOPE_CORE], "%s_input",
				   channels[i].stem);
	}
	free(packages);
	free(channels);
}

static void find(struct source *source, struct search *search)
{
	const struct counter *counter = search->counter;
	bool is_of_core = counter_is(counter, "core_temp") || counter_is(counter, "cores_energy");

	if (!is_of_core && !counter_is(counter, "pkg_temp") && !counter_is(counter, "pkg_energy"))
		return;
	struct hwmons hwmons = hwmon_list(source->context->root);
	const struct hwmon *energy =
		FIND(hwmons.items, hwmons.count,
		     strcmp(it->name, "amd_energy") == 0 || strcmp(it->name, "zenergy") == 0);

	search->scope = is_of_core ? SCOPE_CORE : SCOPE_PACKAGE;
	search->scale = counter->kind == KIND_PEAK ? 1e-3 : 1e-6;
	if (counter->kind == KIND_PEAK)
		find_temperature(search, &hwmons, search->scope);
	else if (energy)
		add_amd_energy(search, energy);
	free(hwmons.items);
}

const struct source_ops hwmon_source = { .name = "hwmon",
					 .list_reads = files_list_reads,
					 FILE_SOURCE(find) };
