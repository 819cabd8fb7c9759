/* The units that CPUs share, as they are added, watched and put in order. No I/O. */
#include "machine/topology.h"

#include <stdio.h>
#include <strings.h>

static const char *const grouping_names[N_GROUPINGS] = {
	[BY_CPU] = "cpu",       [BY_CORE] = "core",       [BY_MODULE] = "module",
	[BY_DIE] = "die",       [BY_PACKAGE] = "package", [BY_SYSTEM] = "system",
	[BY_DEVICE] = "device", [BY_NODE] = "node",       [BY_L3] = "l3",
	[BY_TYPE] = "type",
};

const char *grouping_name(enum grouping by)
{
	return grouping_names[by];
}

enum grouping grouping_by_name(const char *name)
{
	const char *const *found = FIND_ROW(grouping_names, strcasecmp(name, *it) == 0);

	return found ? (enum grouping)(found - grouping_names) : N_GROUPINGS;
}

const char *core_kind_word(unsigned kind)
{
	static const char *const words[N_CORE_KINDS] = { "plain", "P", "E", "LP-E" };

	return words[kind % N_CORE_KINDS];
}

void topology_init(struct topology *topology, int max_cpus)
{
	*topology = (struct topology){ .cpus = ALLOC(struct cpu, max_cpus),
				       .index_of = ALLOC(int, MAX_CPUS),
				       .watches_all = true };
	if (topology->index_of)
		memset(topology->index_of, -1, MAX_CPUS * sizeof(int));
	for (enum grouping by = 0; by < N_GROUPINGS; by++) {
		bool has_unknown = grouping_cuts_across(by);

		topology->capacity[by] = by == BY_SYSTEM   ? 1
					 : by == BY_DEVICE ? 0
							   : max_cpus + has_unknown;
		topology->units[by] = ALLOC(struct unit, topology->capacity[by]);
		if (has_unknown && topology->units[by])
			topology->units[by][topology->count[by]++].id = -1;
	}
}

void topology_free(struct topology *topology)
{
	for (enum grouping by = 0; by < N_GROUPINGS; by++)
		free(topology->units[by]);
	free(topology->cpus);
	free(topology->devices);
	free(topology->index_of);
	*topology = (struct topology){ 0 };
}

static bool fits(const struct topology *topology, const struct cpu *cpu)
{
	if (cpu->number < 0 || cpu->number >= MAX_CPUS || topology->index_of[cpu->number] >= 0 ||
	    cpu->unit[SCOPE_CPU] != topology->count[SCOPE_CPU])
		return false;
	for (enum scope scope = 0; scope < N_CPU_SCOPES; scope++) {
		int unit = cpu->unit[scope];

		if (unit < 0 || unit > topology->count[scope] || unit >= topology->capacity[scope])
			return false;
		if (unit < topology->count[scope] && scope < SCOPE_SYSTEM &&
		    topology_parent(topology, scope, unit, scope + 1) != cpu->unit[scope + 1])
			return false;
	}
	return true;
}

/* A package's figures are made of all its dies'. */
static void watch_units_of(struct topology *topology, const struct cpu *cpu)
{
	if (topology->watches_all || cpuset_has(&topology->chosen, cpu->number))
		for (enum scope scope = 0; scope < N_CPU_SCOPES; scope++)
			topology->units[scope][cpu->unit[scope]].watched = true;
	for (int die = 0; die < topology->count[SCOPE_DIE] && !topology->watches_all; die++)
		topology->units[SCOPE_DIE][die].watched =
			topology->units[SCOPE_PACKAGE]
				       [topology_parent(topology, SCOPE_DIE, die, SCOPE_PACKAGE)]
					       .watched;
}

bool topology_add(struct topology *topology, const struct cpu *cpu, const int kernel_ids[N_SCOPES])
{
	int index = topology->count[SCOPE_CPU];

	if (!fits(topology, cpu))
		return false;
	topology->cpus[index] = *cpu;
	topology->index_of[cpu->number] = index;
	for (enum scope scope = 0; scope < N_CPU_SCOPES; scope++)
		if (cpu->unit[scope] == topology->count[scope])
			topology->units[scope][topology->count[scope]++] = (struct unit){
				.kernel_id = kernel_ids[scope],
				.id = kernel_ids[scope],
				.first_cpu = index,
			};
	if (cpu->kind != CORE_PLAIN)
		topology_set_group(topology, index, BY_TYPE, (int)cpu->kind);
	topology->n_changes++;
	watch_units_of(topology, cpu);
	return true;
}

void topology_settle(struct topology *topology)
{
	int unseen = topology->capacity[SCOPE_CPU] - topology->count[SCOPE_CPU];

	for (enum scope scope = 0; scope < SCOPE_SYSTEM; scope++)
		topology->capacity[scope] = topology->count[scope] + unseen;
}

void topology_watch(struct topology *topology, const struct cpuset *chosen)
{
	topology->watches_all = false;
	topology->chosen = *chosen;
	for (enum scope scope = 0; scope < N_CPU_SCOPES; scope++)
		for (int unit = 0; unit < topology->count[scope]; unit++)
			topology->units[scope][unit].watched = false;
	for (int cpu = 0; cpu < topology->count[SCOPE_CPU]; cpu++)
		watch_units_of(topology, &topology->cpus[cpu]);
}

void topology_set_group(struct topology *topology, int cpu, enum grouping by, int id)
{
	int unit = 0;

	if (id < 0 || topology->cpus[cpu].unit[by])
		return;
	while (unit < topology->count[by] && topology->units[by][unit].id != id)
		unit++;
	if (unit == topology->count[by])
		topology->units[by][topology->count[by]++] =
			(struct unit){ .kernel_id = id, .id = id, .first_cpu = cpu };
	topology->cpus[cpu].unit[by] = unit;
	topology->n_changes++;
}

struct device *topology_add_device(struct topology *topology, enum device_kind kind)
{
	int count = topology->count[SCOPE_DEVICE];
	int number = (int)COUNT_IF(topology->devices, count, it->kind == kind);
	size_t n_units = count, n_devices = count;

	if (count == MAX_DEVICES ||
	    !PUSH(topology->units[SCOPE_DEVICE], n_units, { .id = number, .watched = true }) ||
	    !PUSH(topology->devices, n_devices, { .kind = kind }))
		return NULL;
	struct device *device = &topology->devices[count];

	snprintf(device->id, sizeof(device->id), "%s%d", kind == DEVICE_GPU ? "gpu" : "meter",
		 number);
	topology->capacity[SCOPE_DEVICE] = ++topology->count[SCOPE_DEVICE];
	topology->n_changes++;
	return device;
}

const char *const role_names[N_ROLES] = {
	[ROLE_ADDED_METER] = "added",       [ROLE_ACPI_METER] = "acpi",
	[ROLE_FIRMWARE_METER] = "firmware", [ROLE_BMC] = "bmc",
	[ROLE_SUPPLY] = "supply",           [ROLE_BATTERY] = "battery",
	[ROLE_MODULE] = "module",           [ROLE_DISCRETE_GPU] = "card",
	[ROLE_INSIDE] = "inside",
};

bool topology_device_is_in(const struct topology *topology, int unit, enum device_set set)
{
	const struct device *device = &topology->devices[unit];

	return topology->units[SCOPE_DEVICE][unit].watched &&
	       (set == DEVICES_DISCRETE_GPUS ? device->is_dgpu
		: set == DEVICES_METERS      ? device->in_meter
					     : device->in_total);
}

bool topology_has_devices(const struct topology *topology, enum device_set set)
{
	return FIND(topology->devices, topology->count[SCOPE_DEVICE],
		    topology_device_is_in(topology, (int)(it - topology->devices), set) &&
			    (set != DEVICES_WHOLE || it->covers_cpus));
}

struct ordering {
	const struct topology *topology;
	enum grouping keys[4];
};

static int compare_cpus(const void *a, const void *b, void *context)
{
	const struct ordering *ordering = context;

	for (EACH(by, ordering->keys, ARRAY_SIZE(ordering->keys))) {
		int one_id = topology_group_id(ordering->topology, *(const int *)a, *by);
		int other_id = topology_group_id(ordering->topology, *(const int *)b, *by);

		if (one_id != other_id)
			return one_id < other_id ? -1 : 1;
	}
	return 0;
}

void topology_order_by(const struct topology *topology, enum grouping by, int *order)
{
	struct ordering ordering = { topology,
				     { grouping_cuts_across(by) ? by : BY_PACKAGE,
				       by == BY_DIE ? by : BY_PACKAGE, BY_CORE, BY_CPU } };

	for (int cpu = 0; cpu < topology->count[SCOPE_CPU]; cpu++)
		order[cpu] = cpu;
	qsort_r(order, topology->count[SCOPE_CPU], sizeof(int), compare_cpus, &ordering);
}
