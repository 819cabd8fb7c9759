#include "machine/topology.h"

#include <strings.h>

static const char *const scope_names[N_SCOPES] = { "cpu", "core",    "module",
						   "die", "package", "system" };

const char *scope_name(enum scope scope)
{
	return scope_names[scope];
}

enum scope scope_by_name(const char *name)
{
	enum scope scope = SCOPE_CPU;

	while (scope < N_SCOPES && strcasecmp(name, scope_names[scope]) != 0)
		scope++;
	return scope;
}

void topology_init(struct topology *topology, int max_cpus)
{
	*topology = (struct topology){ .cpus = ALLOC(struct cpu, max_cpus),
				       .index_of = ALLOC(int, MAX_CPUS),
				       .watches_all = true };
	if (topology->index_of)
		memset(topology->index_of, -1, MAX_CPUS * sizeof(int));
	for (enum scope scope = 0; scope < N_SCOPES; scope++) {
		topology->capacity[scope] = scope == SCOPE_SYSTEM ? 1 : max_cpus;
		topology->units[scope] = ALLOC(struct unit, topology->capacity[scope]);
	}
}

void topology_free(struct topology *topology)
{
	for (enum scope scope = 0; scope < N_SCOPES; scope++)
		free(topology->units[scope]);
	free(topology->cpus);
	free(topology->index_of);
	*topology = (struct topology){ 0 };
}

static bool fits(const struct topology *topology, const struct cpu *cpu)
{
	if (cpu->number < 0 || cpu->number >= MAX_CPUS || topology->index_of[cpu->number] >= 0 ||
	    cpu->unit[SCOPE_CPU] != topology->count[SCOPE_CPU])
		return false;
	for (enum scope scope = 0; scope < N_SCOPES; scope++) {
		int unit = cpu->unit[scope];

		if (unit < 0 || unit > topology->count[scope] || unit >= topology->capacity[scope])
			return false;
		if (unit < topology->count[scope] && scope < SCOPE_SYSTEM &&
		    topology_parent(topology, scope, unit, scope + 1) != cpu->unit[scope + 1])
			return false;
	}
	return true;
}

static void watch_units_of(struct topology *topology, const struct cpu *cpu)
{
	if (topology->watches_all || cpuset_has(&topology->chosen, cpu->number))
		for (enum scope scope = 0; scope < N_SCOPES; scope++)
			topology->units[scope][cpu->unit[scope]].watched = true;
}

/* A package's figures are made of all its dies'. */
static void watch_whole_packages(struct topology *topology)
{
	for (int die = 0; die < topology->count[SCOPE_DIE] && !topology->watches_all; die++) {
		int package = topology_parent(topology, SCOPE_DIE, die, SCOPE_PACKAGE);

		topology->units[SCOPE_DIE][die].watched =
			topology->units[SCOPE_PACKAGE][package].watched;
	}
}

bool topology_add(struct topology *topology, const struct cpu *cpu, const int kernel_ids[N_SCOPES])
{
	int index = topology->count[SCOPE_CPU];

	if (!fits(topology, cpu))
		return false;
	topology->cpus[index] = *cpu;
	topology->index_of[cpu->number] = index;
	for (enum scope scope = 0; scope < N_SCOPES; scope++)
		if (cpu->unit[scope] == topology->count[scope])
			topology->units[scope][topology->count[scope]++] = (struct unit){
				.kernel_id = kernel_ids[scope],
				.id = kernel_ids[scope],
				.first_cpu = index,
			};
	watch_units_of(topology, cpu);
	watch_whole_packages(topology);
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
	for (enum scope scope = 0; scope < N_SCOPES; scope++)
		for (int unit = 0; unit < topology->count[scope]; unit++)
			topology->units[scope][unit].watched = false;
	for (int cpu = 0; cpu < topology->count[SCOPE_CPU]; cpu++)
		watch_units_of(topology, &topology->cpus[cpu]);
	watch_whole_packages(topology);
}

int topology_choose(struct topology *topology, const char *list, struct reason *why)
{
	struct cpuset chosen;

	if (cpuset_parse_list(&chosen, list) < 0 || cpuset_next(&chosen, 0) < 0)
		return reason_fail(why, "'%.64s': expected a list of CPUs such as 0-3,8", list);
	FOR_EACH_IN_CPUSET(number, &chosen)
		if (topology->index_of[number] < 0)
			return reason_fail(why, "'%.64s': CPU %d does not exist or is offline",
					   list, number);
	topology_watch(topology, &chosen);
	return 0;
}

static int compare_cpus(const void *a, const void *b, void *context)
{
	static const enum scope keys[] = { SCOPE_PACKAGE, SCOPE_CORE, SCOPE_CPU };
	const struct topology *topology = context;
	const struct cpu *one = &topology->cpus[*(const int *)a];
	const struct cpu *other = &topology->cpus[*(const int *)b];

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		int one_id = topology->units[keys[i]][one->unit[keys[i]]].id;
		int other_id = topology->units[keys[i]][other->unit[keys[i]]].id;

		if (one_id != other_id)
			return one_id < other_id ? -1 : 1;
	}
	return 0;
}

void topology_order(const struct topology *topology, int *order)
{
	for (int cpu = 0; cpu < topology->count[SCOPE_CPU]; cpu++)
		order[cpu] = cpu;
	qsort_r(order, topology->count[SCOPE_CPU], sizeof(int), compare_cpus, (void *)topology);
}

bool topology_is_hybrid(const struct topology *topology)
{
	for (int cpu = 0; cpu < topology->count[SCOPE_CPU]; cpu++)
		if (topology->cpus[cpu].kind != CORE_PLAIN)
			return true;
	return false;
}
