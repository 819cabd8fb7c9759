/*
 * Finds out from sysfs which CPUs there are and where they belong, and reads the kernel's other
 * labels for that.
 */
#include "machine/machine.h"

#include "base/parse.h"

#include <errno.h>
#include <limits.h>
#include <search.h>
#include <sys/param.h>

#define TOPOLOGY_FILE CPU_DIR "/cpu%d/topology/%s"

enum { NO_ID = -1, UNKNOWN_CLUSTER = 65535 };

/* A unit as found again by its id within the unit above it. */
struct key {
	int scope, parent, id;
	int unit;
};

struct placer {
	struct topology *topology;
	const struct root *root;
	void *keys;      /* a tsearch() tree of struct key */
	int *core_of;    /* by CPU number: the core that names it as a sibling, plus 1 */
	int *package_of; /* the same for packages without an id */
	struct cpuset efficient, low_power;
	bool hybrid;
};

static int as_id(int64_t number)
{
	return number >= 0 && number < INT_MAX - MAX_CPUS ? (int)number : NO_ID;
}

static int compare_keys(const void *a, const void *b)
{
	return memcmp(a, b, offsetof(struct key, unit));
}

/* The unit known by this id, or else `unit`, which is known by it from now on. */
static int unit_by_id(void **keys, enum scope scope, int parent, int id, int unit)
{
	struct key *key = ALLOC(struct key, 1);

	if (!key)
		return unit;
	*key = (struct key){ .scope = (int)scope, .parent = parent, .id = id, .unit = unit };
	struct key **found = tsearch(key, keys, compare_keys);

	if (!found)
		alloc_on_failure();
	if (!found || *found != key)
		free(key);
	return found ? (*found)->unit : unit;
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
	struct text mask = { 0 };

	if (root_read_cpus(root, set, CPU_DIR "/cpu%d/%s_list", number, file) == 0)
		return cpuset_has(set, number);
	bool found =
		root_read_all(root, &mask, CPU_DIR "/cpu%d/%s%s", number, file, mask_ending) == 0 &&
		cpuset_parse_mask(set, text_string(&mask)) == 0 && cpuset_has(set, number);

	text_free(&mask);
	return found;
}

/* The unit of a known CPU in `siblings`, or else a new one. All of them are noted in `unit_of`. */
static int unit_by_siblings(const struct placer *placer, enum scope scope,
			    const struct cpuset *siblings, int *unit_of)
{
	const struct topology *topology = placer->topology;
	int unit = topology->count[scope];

	FOR_EACH_IN_CPUSET(number, siblings)
		if (topology->index_of[number] >= 0)
			unit = topology->cpus[topology->index_of[number]].unit[scope];
	FOR_EACH_IN_CPUSET(number, siblings)
		unit_of[number] = unit + 1;
	return unit;
}

/* Finds the units above a core that is new. */
static void find_ancestors(struct placer *placer, struct cpu *cpu, int ids[N_SCOPES])
{
	const int *count = placer->topology->count;
	int *unit = cpu->unit;
	struct cpuset siblings;

	ids[SCOPE_PACKAGE] = read_id(placer->root, cpu->number, "topology/physical_package_id");
	ids[SCOPE_DIE] = read_id(placer->root, cpu->number, "topology/die_id");
	ids[SCOPE_MODULE] = read_id(placer->root, cpu->number, "topology/cluster_id");
	if (ids[SCOPE_MODULE] == UNKNOWN_CLUSTER)
		ids[SCOPE_MODULE] = NO_ID;
	if (ids[SCOPE_PACKAGE] == NO_ID && placer->package_of[cpu->number])
		unit[SCOPE_PACKAGE] = placer->package_of[cpu->number] - 1;
	else if (ids[SCOPE_PACKAGE] == NO_ID &&
		 read_set(placer->root, cpu->number, "topology/core_siblings", "", &siblings))
		unit[SCOPE_PACKAGE] =
			unit_by_siblings(placer, SCOPE_PACKAGE, &siblings, placer->package_of);
	else
		unit[SCOPE_PACKAGE] = unit_by_id(&placer->keys, SCOPE_PACKAGE, 0,
						 ids[SCOPE_PACKAGE], count[SCOPE_PACKAGE]);
	unit[SCOPE_DIE] = unit_by_id(&placer->keys, SCOPE_DIE, unit[SCOPE_PACKAGE], ids[SCOPE_DIE],
				     count[SCOPE_DIE]);
	unit[SCOPE_MODULE] = ids[SCOPE_MODULE] == NO_ID
				     ? count[SCOPE_MODULE]
				     : unit_by_id(&placer->keys, SCOPE_MODULE, unit[SCOPE_DIE],
						  ids[SCOPE_MODULE], count[SCOPE_MODULE]);
}

/* A core is its sibling set. Only where there is none does its id decide. */
static struct cpu find_place(struct placer *placer, int number, int ids[N_SCOPES])
{
	const struct topology *topology = placer->topology;
	int new_core = topology->count[SCOPE_CORE];
	struct cpu cpu = { .number = number, .unit[SCOPE_CORE] = placer->core_of[number] - 1 };
	int *core = &cpu.unit[SCOPE_CORE];
	struct cpuset siblings;

	if (*core < 0 && read_set(placer->root, number, "topology/thread_siblings", "", &siblings))
		*core = unit_by_siblings(placer, SCOPE_CORE, &siblings, placer->core_of);
	if (*core < 0 || *core >= new_core) {
		ids[SCOPE_CORE] = read_id(placer->root, number, "topology/core_id");
		find_ancestors(placer, &cpu, ids);
		if (*core < 0 && ids[SCOPE_CORE] != NO_ID)
			*core = unit_by_id(&placer->keys, SCOPE_CORE, cpu.unit[SCOPE_DIE],
					   ids[SCOPE_CORE], new_core);
	}
	if (*core >= 0 && *core < new_core) {
		cpu = topology->cpus[topology->units[SCOPE_CORE][*core].first_cpu];
	} else {
		*core = new_core;
		cpu.base_khz = MAX(read_id(placer->root, cpu.number, "cpufreq/base_frequency"), 0);
		if (cpuset_has(&placer->low_power, cpu.number))
			cpu.kind = CORE_LOW_POWER;
		else if (cpuset_has(&placer->efficient, cpu.number))
			cpu.kind = CORE_EFFICIENT;
		else if (placer->hybrid)
			cpu.kind = CORE_PERFORMANCE;
	}
	cpu.number = ids[SCOPE_CPU] = number;
	cpu.unit[SCOPE_CPU] = topology->count[SCOPE_CPU];
	return cpu;
}

static int shown_parent(const struct topology *topology, enum scope scope, int unit)
{
	return scope == SCOPE_CORE ? topology_parent(topology, scope, unit, SCOPE_PACKAGE) : 0;
}

static bool kernel_ids_tell_apart(const struct topology *topology, enum scope scope)
{
	void *keys = NULL;
	bool distinct = true;

	for (int unit = 0; distinct && unit < topology->count[scope]; unit++) {
		const struct unit *known = &topology->units[scope][unit];

		distinct = known->id != NO_ID && known->id == known->kernel_id &&
			   unit_by_id(&keys, scope, shown_parent(topology, scope, unit), known->id,
				      unit) == unit;
	}
	tdestroy(keys, free);
	return distinct;
}

/* If it must, numbers the units from `first_new` on. Ids that were already shown never change. */
static void number_units(struct topology *topology, enum scope scope, int first_new)
{
	if (kernel_ids_tell_apart(topology, scope))
		return;
	int *next_id = ALLOC(int, topology->count[SCOPE_PACKAGE]);

	for (int unit = 0; next_id && unit < topology->count[scope]; unit++) {
		int *id = &topology->units[scope][unit].id;
		int *next = &next_id[shown_parent(topology, scope, unit)];

		if (unit >= first_new)
			*id = *next;
		if (*id >= *next)
			*next = *id + 1;
	}
	free(next_id);
}

static void extend(struct topology *topology, const struct cpuset *online, const struct root *root,
		   bool need_files)
{
	struct placer placer = { .topology = topology,
				 .root = root,
				 .core_of = ALLOC(int, MAX_CPUS),
				 .package_of = ALLOC(int, MAX_CPUS) };
	int n_cores = topology->count[SCOPE_CORE], n_packages = topology->count[SCOPE_PACKAGE];

	placer.hybrid = root_read_cpus(root, &placer.efficient, PMU_DIR "/cpu_atom/cpus") == 0;
	root_read_cpus(root, &placer.low_power, PMU_DIR "/cpu_lowpower/cpus");
	for (enum scope scope = SCOPE_MODULE; scope < SCOPE_SYSTEM; scope++)
		for (int unit = 0; unit < topology->count[scope]; unit++)
			unit_by_id(&placer.keys, scope,
				   topology_parent(topology, scope, unit, scope + 1),
				   topology->units[scope][unit].kernel_id, unit);
	FOR_EACH_IN_CPUSET(number, online) {
		int ids[N_SCOPES] = { 0 };

		if (alloc_failed() || topology->index_of[number] >= 0 ||
		    (need_files && !root_exists(root, TOPOLOGY_FILE, number, "core_id")))
			continue;
		struct cpu cpu = find_place(&placer, number, ids);

		if (!topology_add(topology, &cpu, ids))
			break;
	}
	tdestroy(placer.keys, free);
	free(placer.core_of);
	free(placer.package_of);
	number_units(topology, SCOPE_PACKAGE, n_packages);
	number_units(topology, SCOPE_CORE, n_cores);
}

void placement_extend(struct topology *topology, const struct cpuset *online,
		      const struct root *root)
{
	FOR_EACH_IN_CPUSET(number, online) {
		if (topology->index_of[number] < 0) {
			extend(topology, online, root, true);
			return;
		}
	}
}

/* For kernels without the `online` list. A CPU that cannot go offline has no file of that name. */
static int scan_online(const struct root *root, struct cpuset *online)
{
	struct names folders;
	int error = root_list(root, &folders, "cpu", CPU_DIR);

	for (size_t i = 0; i < folders.count; i++) {
		uint64_t number;
		int64_t is_online = 1;

		if (!parse_u64(folders.items[i] + strlen("cpu"), &number))
			continue;
		root_read_i64(root, &is_online, CPU_DIR "/%s/online", folders.items[i]);
		if (number >= MAX_CPUS)
			error = -ERANGE;
		else if (is_online)
			cpuset_add(online, (int)number);
	}
	names_free(&folders);
	return error;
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
	return 0;
}

#define NODE_DIR "/sys/devices/system/node"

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

/* Some kernels and copies of /sys have no link from a CPU to its node. */
static void read_node_maps(int *ids, const struct topology *topology, const struct root *root)
{
	struct text mask = { 0 };

	FOR_EACH_IN_FOLDER(node, root, "node", NODE_DIR) {
		struct cpuset cpus;
		int64_t id;

		if (!parse_i64(node + strlen("node"), &id) ||
		    root_read_all(root, &mask, NODE_DIR "/%s/cpumap", node) < 0 ||
		    cpuset_parse_mask(&cpus, text_string(&mask)) < 0)
			continue;
		FOR_EACH_IN_CPUSET(number, &cpus)
			if (topology->index_of[number] >= 0)
				ids[topology->index_of[number]] = as_id(id);
	}
	text_free(&mask);
}

/* CPUID would have to run on each CPU; the kernel kept its answers. */
static void read_apics(int *ids, const struct topology *topology, const struct root *root, int mask)
{
	struct text cpuinfo = { 0 };
	int cpu = -1;

	root_read_all(root, &cpuinfo, "/proc/cpuinfo");
	for (char *rest = text_string(&cpuinfo); rest;) {
		char *value = strsep(&rest, "\n");
		const char *field = parse_trim(strsep(&value, ":"));
		uint64_t number;

		if (!value || !parse_u64(value, &number))
			continue;
		if (strcmp(field, "processor") == 0)
			cpu = number < MAX_CPUS ? topology->index_of[number] : -1;
		else if (strcmp(field, "apicid") == 0 && cpu >= 0)
			ids[cpu] = (int)(number & mask);
	}
	text_free(&cpuinfo);
}

/*
 * Arm's and older kernels give a cache no id, but the CPUs that share it. Such caches are numbered
 * in their order, and keep their numbers.
 */
static void number_caches(int *ids, const struct topology *topology, const struct root *root)
{
	int next = 0;

	for (int group = 0; group < topology->count[BY_L3]; group++)
		next = MAX(next, topology->units[BY_L3][group].id + 1);
	for (int i = 0; i < topology->count[SCOPE_CPU]; i++) {
		struct cpuset sharers;
		int id = NO_ID;

		if (ids[i] >= 0 || !read_set(root, topology->cpus[i].number,
					     "cache/index3/shared_cpu", "_map", &sharers))
			continue;
		FOR_EACH_IN_CPUSET(number, &sharers)
			if (topology->index_of[number] >= 0)
				id = MAX(id, topology_group_id(topology, topology->index_of[number],
							       BY_L3));
		id = id < 0 ? next++ : id;
		FOR_EACH_IN_CPUSET(number, &sharers)
			if (topology->index_of[number] >= 0)
				ids[topology->index_of[number]] = id;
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
		else if (kind == ID_CORE_KIND && cpu->kind != CORE_PLAIN)
			ids[i] = (int)cpu->kind;
		else
			ids[i] = -1;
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
	int *ids = ids_read(machine, root, by == BY_NODE ? ID_NODE : ID_L3);

	for (int cpu = 0; ids && cpu < machine->topology.count[SCOPE_CPU]; cpu++)
		topology_set_group(&machine->topology, cpu, by, ids[cpu]);
	free(ids);
}
