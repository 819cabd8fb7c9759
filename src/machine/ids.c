#include "machine/ids.h"

#include "base/parse.h"

#include <limits.h>

#define NODE_DIR "/sys/devices/system/node"

static int as_id(int64_t number)
{
	return number >= 0 && number <= INT_MAX ? (int)number : -1;
}

static int read_l3(const struct root *root, int number)
{
	int64_t id = -1;

	root_read_i64(root, &id, CPU_DIR "/cpu%d/cache/index3/id", number);
	return as_id(id);
}

/* Neighbours mostly share a node, so trying the last one saves listing each CPU's folder. */
static int read_node(const struct root *root, int number, int likely)
{
	struct names links;
	int64_t id = -1;

	if (likely >= 0 && root_exists(root, CPU_DIR "/cpu%d/node%d", number, likely))
		return likely;
	root_list(root, &links, "node", CPU_DIR "/cpu%d", number);
	if (links.count && !parse_i64(links.items[0] + strlen("node"), &id))
		id = -1;
	names_free(&links);
	return as_id(id);
}

/* Some kernels and copies of /sys have no link from a CPU to its node. */
static void read_node_maps(int *ids, const struct topology *topology, const struct root *root)
{
	struct names nodes;
	struct text mask = { 0 };

	root_list(root, &nodes, "node", NODE_DIR);
	for (size_t i = 0; i < nodes.count; i++) {
		struct cpuset cpus;
		int64_t id;

		if (!parse_i64(nodes.items[i] + strlen("node"), &id) ||
		    root_read_all(root, &mask, NODE_DIR "/%s/cpumap", nodes.items[i]) < 0 ||
		    cpuset_parse_mask(&cpus, text_string(&mask)) < 0)
			continue;
		FOR_EACH_IN_CPUSET(number, &cpus)
			if (topology->index_of[number] >= 0)
				ids[topology->index_of[number]] = as_id(id);
	}
	text_free(&mask);
	names_free(&nodes);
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
			ids[i] = read_l3(root, cpu->number);
		else if (kind == ID_NODE)
			ids[i] = read_node(root, cpu->number, i ? ids[i - 1] : 0);
		else if (kind == ID_CORE_KIND && cpu->kind != CORE_PLAIN)
			ids[i] = (int)cpu->kind;
		else
			ids[i] = -1;
	}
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
