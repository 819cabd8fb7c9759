/*
 * Finds out from sysfs which CPUs there are and where they belong, and reads the kernel's other
 * labels for that.
 */
#include "machine/machine.h"

#include "base/parse.h"

#include <errno.h>
#include <limits.h>
#include <sys/param.h>

enum { NO_ID = -1, UNKNOWN_CLUSTER = 65535 };

struct placer {
	struct topology *topology;
	const struct root *root;
	int *core_of; /* by CPU number: the core that names it as a sibling, plus 1 */
	struct cpuset efficient, low_power;
	bool is_hybrid;
};

static int as_id(int64_t number)
{
	return number >= 0 && number < INT_MAX - MAX_CPUS ? (int)number : NO_ID;
}

static int read_id(const struct root *root, int number, const char *file)
{
	int64_t id = NO_ID;

	root_read_i64(root, &id, CPU_DIR "/cpu%d/%s", number, file);
	return as_id(id);
}

/* Old kernels give sibling sets as masks only. */
static bool read_set(const struct root *root, int number, const char *file, const char *mask_ending,
		     struct cpuset *set)
{
	struct text mask FREED_BY(text_free) = { 0 };

	if (root_read_cpus(root, set, CPU_DIR "/cpu%d/%s_list", number, file) == 0)
		return cpuset_has(set, number);
	return root_read_all(root, &mask, CPU_DIR "/cpu%d/%s%s", number, file, mask_ending) == 0 &&
	       cpuset_parse_mask(set, text_string(&mask)) == 0 && cpuset_has(set, number);
}

/* The unit of that id within the CPU's unit of a wider scope, or else a new one. */
static int unit_by_id(const struct topology *topology, enum scope scope, int id,
		      const struct cpu *cpu, enum scope wider)
{
	for (int unit = topology->count[scope]; unit--;)
		if (topology->units[scope][unit].kernel_id == id &&
		    topology_parent(topology, scope, unit, wider) == cpu->unit[wider])
			return unit;
	return topology->count[scope];
}

/* The unit of a known CPU among them, or else a new one. */
static int unit_by_siblings(const struct topology *topology, enum scope scope,
			    const struct cpuset *siblings)
{
	FOR_EACH_IN_CPUSET(number, siblings)
		if (topology->index_of[number] >= 0)
			return topology->cpus[topology->index_of[number]].unit[scope];
	return topology->count[scope];
}

/* Finds the units above a core that is new. */
static void find_ancestors(const struct topology *topology, const struct root *root,
			   struct cpu *cpu, int ids[N_SCOPES])
{
	int cluster = read_id(root, cpu->number, "topology/cluster_id"), *unit = cpu->unit;
	struct cpuset siblings;

	ids[SCOPE_PACKAGE] = read_id(root, cpu->number, "topology/physical_package_id");
	ids[SCOPE_DIE] = read_id(root, cpu->number, "topology/die_id");
	ids[SCOPE_MODULE] = cluster == UNKNOWN_CLUSTER ? NO_ID : cluster;
	if (ids[SCOPE_PACKAGE] == NO_ID &&
	    read_set(root, cpu->number, "topology/core_siblings", "", &siblings))
		unit[SCOPE_PACKAGE] = unit_by_siblings(topology, SCOPE_PACKAGE, &siblings);
	else
		unit[SCOPE_PACKAGE] =
			unit_by_id(topology, SCOPE_PACKAGE, ids[SCOPE_PACKAGE], cpu, SCOPE_SYSTEM);
	unit[SCOPE_DIE] = unit_by_id(topology, SCOPE_DIE, ids[SCOPE_DIE], cpu, SCOPE_PACKAGE);
	unit[SCOPE_MODULE] =
		ids[SCOPE_MODULE] == NO_ID
			? topology->count[SCOPE_MODULE]
			: unit_by_id(topology, SCOPE_MODULE, ids[SCOPE_MODULE], cpu, SCOPE_DIE);
}

/* A core is its sibling set. Only where there is none does its id decide. */
static bool place_cpu(const struct placer *placer, int number)
{
	struct topology *topology = placer->topology;
	int new_core = topology->count[SCOPE_CORE], core = placer->core_of[number] - 1;
	int ids[N_SCOPES] = { [SCOPE_CPU] = number };
	struct cpu cpu = { .number = number };
	struct cpuset siblings;

	if (core < 0 && read_set(placer->root, number, "topology/thread_siblings", "", &siblings)) {
		core = unit_by_siblings(topology, SCOPE_CORE, &siblings);
		FOR_EACH_IN_CPUSET(sibling, &siblings)
			placer->core_of[sibling] = core + 1;
	}
	if (core < 0 || core >= new_core) {
		ids[SCOPE_CORE] = read_id(placer->root, number, "topology/core_id");
		find_ancestors(topology, placer->root, &cpu, ids);
	}
	if (core < 0 && ids[SCOPE_CORE] != NO_ID)
		core = unit_by_id(topology, SCOPE_CORE, ids[SCOPE_CORE], &cpu, SCOPE_DIE);
	if (core >= 0 && core < new_core) {
		cpu = topology->cpus[topology->units[SCOPE_CORE][core].first_cpu];
	} else {
		cpu.unit[SCOPE_CORE] = new_core;
		cpu.base_khz = read_id(placer->root, number, "cpufreq/base_frequency");
		cpu.base_khz = MAX(cpu.base_khz, 0);
		cpu.kind = cpuset_has(&placer->low_power, number)   ? CORE_LOW_POWER
			   : cpuset_has(&placer->efficient, number) ? CORE_EFFICIENT
			   : placer->is_hybrid                      ? CORE_PERFORMANCE
								    : CORE_PLAIN;
	}
	cpu.number = number;
	cpu.unit[SCOPE_CPU] = topology->count[SCOPE_CPU];
	return topology_add(topology, &cpu, ids);
}

/*
 * Numbers the units from `first_new` on, unless the kernel's ids tell all apart within the wider
 * scope. Ids that were already shown never change.
 */
static void number_units(struct topology *topology, enum scope scope, enum scope wider,
			 int first_new)
{
	struct unit *units = topology->units[scope];
	bool is_numbered =
		FIND(units, topology->count[scope],
		     it->id == NO_ID || it->id != it->kernel_id ||
			     &units[unit_by_id(topology, scope, it->id,
					       &topology->cpus[it->first_cpu], wider)] != it);
	int *next_id FREED = is_numbered ? ALLOC(int, topology->count[wider]) : NULL;

	for (int unit = 0; next_id && unit < topology->count[scope]; unit++) {
		int *next = &next_id[topology_parent(topology, scope, unit, wider)];

		units[unit].id = unit < first_new ? units[unit].id : *next;
		*next = MAX(*next, units[unit].id + 1);
	}
}

static void extend(struct topology *topology, const struct cpuset *online, const struct root *root,
		   bool need_files)
{
	int *core_of FREED = ALLOC(int, MAX_CPUS);
	struct placer placer = { topology, root, core_of };
	int n_cores = topology->count[SCOPE_CORE], n_packages = topology->count[SCOPE_PACKAGE];

	placer.is_hybrid = root_read_cpus(root, &placer.efficient, PMU_DIR "/cpu_atom/cpus") == 0;
	root_read_cpus(root, &placer.low_power, PMU_DIR "/cpu_lowpower/cpus");
	FOR_EACH_IN_CPUSET(number, online)
		if (!alloc_failed() && topology->index_of[number] < 0 &&
		    (!need_files || root_exists(root, CPU_DIR "/cpu%d/topology/core_id", number)) &&
		    !place_cpu(&placer, number))
			break;
	number_units(topology, SCOPE_PACKAGE, SCOPE_SYSTEM, n_packages);
	number_units(topology, SCOPE_CORE, SCOPE_PACKAGE, n_cores);
}

void placement_extend(struct topology *topology, const struct cpuset *online,
		      const struct root *root)
{
	if (COUNT_IF(topology->cpus, topology->count[SCOPE_CPU], cpuset_has(online, it->number)) <
	    (size_t)cpuset_count(online))
		extend(topology, online, root, true);
}

/* For kernels without the `online` list. A CPU that cannot go offline has no file of that name. */
static int scan_online(const struct root *root, struct cpuset *online)
{
	struct names folders FREED_BY(names_free);
	int error = root_list(root, &folders, "cpu", CPU_DIR);
	uint64_t number;

	for (EACH(name, folders.items, folders.count)) {
		if (!parse_u64(*name + strlen("cpu"), &number))
			continue;
		if (number >= MAX_CPUS)
			return -ERANGE;
		if (read_id(root, (int)number, "online"))
			cpuset_add(online, (int)number);
	}
	return error;
}

#define NODE_DIR "/sys/devices/system/node"

/* Firmware puts the nodes of one package nearer to each other than this. */
enum { REMOTE_DISTANCE = 20 };

/* A CPU that is offline has no package, but its node keeps a link to it. */
static bool has_offline_package(const struct root *root)
{
	struct cpuset nodes, running;
	char distances[4096];

	root_read_cpus(root, &nodes, NODE_DIR "/online");
	root_read_cpus(root, &running, NODE_DIR "/has_cpu");
	FOR_EACH_IN_CPUSET(node, &nodes) {
		char *at = distances;
		bool is_apart = cpuset_count(&running) && !cpuset_has(&running, node) &&
				!root_read_line(root, at, sizeof(distances),
						NODE_DIR "/node%d/distance", node);

		FOR_EACH_IN_CPUSET(other, &nodes)
			is_apart = is_apart && (strtol(at, &at, 10) >= REMOTE_DISTANCE ||
						!cpuset_has(&running, other));
		if (is_apart)
			FOR_EACH_IN_FOLDER(link, root, "cpu", NODE_DIR "/node%d", node)
				if (name_fits(link, "cpu[0-9]*"))
					return true;
	}
	return false;
}

int placement_load(struct topology *topology, struct cpuset *online, const struct root *root,
		   struct reason *why)
{
	const char *prefix = root->sysroot ? root->sysroot : "";
	int error = root_read_cpus(root, online, CPU_DIR "/online");
	struct cpuset possible;

	if (error == -ENOENT)
		error = scan_online(root, online);
	if (error == -ERANGE)
		return reason_fail(why,
				   "this machine has more CPUs than the %d that pwrstat handles",
				   MAX_CPUS);
	if (error == -EINVAL)
		return reason_fail(why, "%s" CPU_DIR "/online is not a list of CPUs", prefix);
	if (error || cpuset_next(online, 0) < 0)
		return reason_fail(why, "found no CPUs in %s" CPU_DIR ": %s", prefix,
				   error ? strerror(-error) : "none is online");
	if (root_read_cpus(root, &possible, CPU_DIR "/possible") == -ENOENT &&
	    root_read_cpus(root, &possible, CPU_DIR "/present") == -ENOENT)
		root_read_cpus(root, &possible, CPU_DIR "/offline");
	cpuset_add_all(&possible, online);
	topology_init(topology, cpuset_count(&possible));
	if (!alloc_failed())
		extend(topology, online, root, false);
	if (alloc_failed())
		return reason_fail(why, "out of memory");
	topology_settle(topology);
	topology->hides_packages = has_offline_package(root);
	return 0;
}

/* Neighbours mostly share a node, so trying the last one saves listing each CPU's folder. */
static int read_node(const struct root *root, int number, int likely)
{
	int64_t id;

	if (likely >= 0 && root_exists(root, CPU_DIR "/cpu%d/node%d", number, likely))
		return likely;
	FOR_EACH_IN_FOLDER(link, root, "node", CPU_DIR "/cpu%d", number)
		if (parse_i64(link + strlen("node"), &id))
			return as_id(id);
	return NO_ID;
}

static void give_id(int *ids, const struct topology *topology, const struct cpuset *cpus, int id)
{
	FOR_EACH_IN_CPUSET(number, cpus)
		if (topology->index_of[number] >= 0)
			ids[topology->index_of[number]] = id;
}

/* Some kernels and copies of /sys have no link from a CPU to its node. */
static void read_node_maps(int *ids, const struct topology *topology, const struct root *root)
{
	struct text mask FREED_BY(text_free) = { 0 };
	struct cpuset cpus;
	int64_t id;

	FOR_EACH_IN_FOLDER(node, root, "node", NODE_DIR)
		if (parse_i64(node + strlen("node"), &id) &&
		    root_read_all(root, &mask, NODE_DIR "/%s/cpumap", node) == 0 &&
		    cpuset_parse_mask(&cpus, text_string(&mask)) == 0)
			give_id(ids, topology, &cpus, as_id(id));
}

/* CPUID would have to run on each CPU; the kernel kept its answers. */
static void read_apics(int *ids, const struct topology *topology, const struct root *root, int mask)
{
	struct text cpuinfo FREED_BY(text_free) = { 0 };
	int cpu = -1;
	uint64_t number;

	root_read_all(root, &cpuinfo, "/proc/cpuinfo");
	for (char *rest = text_string(&cpuinfo), *field, *value;
	     cpuinfo_next(&rest, &field, &value);)
		if (strcmp(field, "processor") == 0 && parse_u64(value, &number))
			cpu = number < MAX_CPUS ? topology->index_of[number] : -1;
		else if (strcmp(field, "apicid") == 0 && cpu >= 0 && parse_u64(value, &number))
			ids[cpu] = (int)(number & mask);
}

/*
 * Arm's and older kernels give a cache no id, but the CPUs that share it. Such caches are numbered
 * in their order, and keep their numbers.
 */
static void number_caches(int *ids, const struct topology *topology, const struct root *root)
{
	struct cpuset sharers;
	int next = 0;

	for (EACH(group, topology->units[BY_L3], topology->count[BY_L3]))
		next = MAX(next, group->id + 1);
	for (int i = 0; i < topology->count[SCOPE_CPU]; i++) {
		int id = NO_ID;

		if (ids[i] >= 0 || !read_set(root, topology->cpus[i].number,
					     "cache/index3/shared_cpu", "_map", &sharers))
			continue;
		FOR_EACH_IN_CPUSET(number, &sharers)
			if (topology->index_of[number] >= 0)
				id = MAX(id, topology_group_id(topology, topology->index_of[number],
							       BY_L3));
		give_id(ids, topology, &sharers, id < 0 ? next++ : id);
	}
}

int *ids_read(const struct machine *machine, const struct root *root, enum id_kind kind)
{
	const struct topology *topology = &machine->topology;
	int *ids = ALLOC(int, topology->count[SCOPE_CPU]);

	if (!ids)
		return NULL;
	for (int i = 0; i < topology->count[SCOPE_CPU]; i++) {
		const struct cpu *cpu = &topology->cpus[i];

		if (kind == ID_DIE || kind == ID_MODULE)
			ids[i] = topology_kernel_id(topology, cpu,
						    kind == ID_DIE ? SCOPE_DIE : SCOPE_MODULE);
		else if (kind == ID_L3)
			ids[i] = read_id(root, cpu->number, "cache/index3/id");
		else if (kind == ID_NODE)
			ids[i] = read_node(root, cpu->number, i ? ids[i - 1] : 0);
		else
			ids[i] = kind == ID_CORE_KIND && cpu->kind != CORE_PLAIN ? (int)cpu->kind
										 : NO_ID;
	}
	if (kind == ID_L3 && !FIND(ids, topology->count[SCOPE_CPU], *it >= 0))
		number_caches(ids, topology, root);
	if (kind == ID_NODE && ids[0] < 0)
		read_node_maps(ids, topology, root);
	if (kind == ID_APIC || kind == ID_X2APIC)
		read_apics(ids, topology, root, kind == ID_APIC ? 0xFF : INT_MAX);
	return ids;
}

void ids_group(struct machine *machine, const struct root *root, enum grouping by)
{
	int *ids FREED = ids_read(machine, root, by == BY_NODE ? ID_NODE : ID_L3);

	for (int cpu = 0; ids && cpu < machine->topology.count[SCOPE_CPU]; cpu++)
		topology_set_group(&machine->topology, cpu, by, ids[cpu]);
}
