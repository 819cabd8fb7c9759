/* The processor's temperatures from hwmon, and AMD's energy where a hwmon driver counts it. */
#include "base/parse.h"
#include "source/files.h"
#include "source/hwmon_list.h"

static void blame_mismatch(struct search *search, const char *driver)
{
	reason_give(search->why, OBSTACLE_FAULT, "",
		    "the %s devices in " HWMON_DIR " cannot be matched to the packages", driver);
}

/* The device belongs to that die. */
static void add_coretemp(struct search *search, const struct hwmon *hwmon, int die)
{
	const struct topology *topology = &search->source->context->machine->topology;
	int first = topology->units[SCOPE_DIE][die].first_cpu;
	size_t count;
	struct hwmon_channel *channels FREED =
		hwmon_channels(search->source->context->root, hwmon, "temp", &count);

	for (EACH(channel, channels, count)) {
		const char *number = parse_prefix(channel->label, "Core ");
		const struct cpu *cpu = NULL;
		int64_t id;

		if (search->scope == SCOPE_PACKAGE &&
		    name_fits(channel->label, "@(Package|Physical) id*"))
			cpu = &topology->cpus[first];
		else if (search->scope == SCOPE_CORE && number && parse_i64(number, &id))
			cpu = FIND(topology->cpus + first, topology->count[SCOPE_CPU] - first,
				   it->unit[SCOPE_DIE] == die &&
					   topology_kernel_id(topology, it, SCOPE_CORE) == id);
		if (cpu)
			search_add(search, cpu->unit[search->scope], "%s_input", channel->stem);
	}
}

/* For a container that is shown some of the CPUs. The first channel's label names the package. */
static void add_by_label(struct search *search, const struct hwmon *hwmon)
{
	const struct topology *topology = &search->source->context->machine->topology;
	char label[32];
	int64_t id;

	root_read_line(search->source->context->root, label, sizeof(label), "%s/temp1_label",
		       hwmon->folder);
	const char *number = parse_prefix(label, "Package id");

	if (!number || !parse_i64(number, &id) ||
	    topology->count[SCOPE_DIE] != topology->count[SCOPE_PACKAGE]) {
		blame_mismatch(search, "coretemp");
		return;
	}
	const struct cpu *cpu = FIND(topology->cpus, topology->count[SCOPE_CPU],
				     topology_kernel_id(topology, it, SCOPE_PACKAGE) == id);

	if (cpu)
		add_coretemp(search, hwmon, cpu->unit[SCOPE_DIE]);
}

/* coretemp has a device for each die that is online, in the order of their ids. */
static void add_by_die(struct search *search, const struct hwmon *hwmons, size_t count)
{
	const struct machine *machine = search->source->context->machine;
	int n_cpus = machine->topology.count[SCOPE_CPU], *dies FREED = NULL;
	int *order FREED = ALLOC(int, n_cpus);
	size_t n_dies = 0;

	if (order)
		topology_order_by(&machine->topology, BY_DIE, order);
	for (EACH(cpu, order, n_cpus)) {
		int die = machine->topology.cpus[*cpu].unit[SCOPE_DIE];

		if (machine_cpu_online(machine, *cpu) && (!n_dies || dies[n_dies - 1] != die))
			PUSH(dies, n_dies, die);
	}
	for (size_t i = 0; i < count; i++)
		if (n_dies == count)
			add_coretemp(search, &hwmons[i], dies[i]);
		else
			add_by_label(search, &hwmons[i]);
}

/*
 * Tctl may carry an offset for the fans; where it does, the driver offers Tdie as well. Before Zen,
 * and on old kernels, there is one sensor without a label.
 */
static void add_main_sensor(struct search *search, const struct hwmon *hwmon, int package)
{
	size_t count;
	struct hwmon_channel *channels FREED =
		hwmon_channels(search->source->context->root, hwmon, "temp", &count);
	const struct hwmon_channel *best =
		FIND(channels, count, name_fits(it->label, "@(Tdie|SoC Temperature)"));

	best = best ? best : FIND(channels, count, name_fits(it->label, "Tctl"));
	if (best)
		search_add(search, package, "%s_input", best->stem);
	else if (!count)
		search_add(search, package, "%s/temp1_input", hwmon->folder);
}

/* From Zen 2 on a package is one node. Before that it may be several, each with a device. */
static void add_by_package(struct search *search, const struct hwmon *hwmons, size_t count)
{
	const struct source_context *context = search->source->context;
	const struct identity *identity = &context->machine->identity;
	bool may_have_nodes = identity->maker == MAKER_AMD && identity->family < 0x19 &&
			      !(identity->family == 0x17 && identity->model >= 0x30);
	int *packages FREED;
	size_t n_packages = machine_sockets(context->machine, context->root, &packages);

	if (n_packages && count % n_packages == 0 && (count == n_packages || may_have_nodes))
		for (size_t i = 0; i < count; i++)
			add_main_sensor(search, &hwmons[i], packages[i * n_packages / count]);
	else
		blame_mismatch(search, hwmons->name);
}

/* A processor has at most one of these drivers. */
static void find_temperature(struct search *search, bool is_of_core)
{
	enum maker maker = search->source->context->machine->identity.maker;
	size_t count;
	struct hwmon *hwmons FREED = hwmon_list(
		search->source->context->root,
		is_of_core ? "coretemp" : "@(coretemp|k10temp|zenpower|apm_xgene)", &count);

	if (count)
		(strcmp(hwmons->name, "coretemp") ? add_by_package : add_by_die)(search, hwmons,
										 count);
	if (source_blame_guest(search->source, search->why) || count)
		return;
	if (maker == MAKER_INTEL || (maker == MAKER_AMD && !is_of_core))
		source_advise_module(search->source, search->why, "run",
				     maker == MAKER_AMD ? "k10temp" : "coretemp",
				     "no temperature driver is loaded");
}

/* "Esocket1" is the second package, and "Ecore003" the core of CPU 3. */
static void find_energy(struct search *search, bool is_of_core)
{
	const struct source_context *context = search->source->context;
	const struct topology *topology = &context->machine->topology;
	size_t count;
	struct hwmon *hwmon FREED = hwmon_list(context->root, "@(amd_energy|zenergy)", &count);

	if (!hwmon)
		return;
	struct hwmon_channel *channels FREED =
		hwmon_channels(context->root, hwmon, "energy", &count);
	int *packages FREED;
	size_t n_packages = machine_sockets(context->machine, context->root, &packages);

	for (EACH(channel, channels, count)) {
		const char *digits = parse_prefix(channel->label, is_of_core ? "Ecore" : "Esocket");
		size_t number = digits ? strtoul(digits, NULL, 10) : MAX_CPUS;

		if (!is_of_core && number < n_packages)
			search_add(search, packages[number], "%s_input", channel->stem);
		else if (is_of_core && number < MAX_CPUS && topology->index_of[number] >= 0)
			search_add(search,
				   topology->cpus[topology->index_of[number]].unit[SCOPE_CORE],
				   "%s_input", channel->stem);
	}
}

static void find(struct source *source, struct search *search)
{
	const struct counter *counter = search->counter;
	bool is_of_core = counter_is(counter, "core_temp") || counter_is(counter, "cores_energy");

	(void)source;
	if (!is_of_core && !counter_is(counter, "pkg_temp") && !counter_is(counter, "pkg_energy"))
		return;
	search->scope = is_of_core ? SCOPE_CORE : SCOPE_PACKAGE;
	search->scale = counter->kind == KIND_PEAK ? 1e-3 : 1e-6;
	(counter->kind == KIND_PEAK ? find_temperature : find_energy)(search, is_of_core);
}

const struct source_ops hwmon_source = { .name = "hwmon",
					 .list_reads = files_list_reads,
					 FILE_SOURCE(find) };
