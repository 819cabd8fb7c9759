/*
 * CPUs and the units that they share, as plain data. A topology only grows: a CPU that goes offline
 * keeps its place, so indexes and the intervals that rest on them stay valid for the whole run.
 * Kernel ids are labels and never indexes.
 */
#pragma once

#include "base/cpuset.h"
#include "base/reason.h"

/* Narrowest first; each unit lies wholly inside one unit of every wider scope. */
enum scope {
	SCOPE_CPU,
	SCOPE_CORE,
	SCOPE_MODULE,
	SCOPE_DIE,
	SCOPE_PACKAGE,
	SCOPE_SYSTEM,
	N_SCOPES
};

/* All cores are CORE_PLAIN unless the machine is a hybrid. */
enum core_kind { CORE_PLAIN, CORE_PERFORMANCE, CORE_EFFICIENT, CORE_LOW_POWER };

struct cpu {
	int number;
	int unit[N_SCOPES]; /* the index of its unit in each scope */
	enum core_kind kind;
	int base_khz; /* 0 if cpufreq does not say */
};

static inline bool cpu_is_small(const struct cpu *cpu)
{
	return cpu->kind == CORE_EFFICIENT || cpu->kind == CORE_LOW_POWER;
}

struct unit {
	int kernel_id;
	int id;        /* as shown: the kernel's, unless that would not tell units apart */
	int first_cpu; /* an index into `cpus` */
	bool watched;  /* it is chosen by --cpu, or is needed for a CPU that is */
};

struct topology {
	struct cpu *cpus; /* parallel to units[SCOPE_CPU] */
	struct unit *units[N_SCOPES];
	int count[N_SCOPES];
	int capacity[N_SCOPES]; /* what `count` can reach if every possible CPU appears */
	int *index_of;          /* by CPU number, up to MAX_CPUS; -1 for one never seen */
	bool watches_all;
	struct cpuset chosen;
};

const char *scope_name(enum scope scope);

/* The scope of that name, letter case aside, or N_SCOPES. */
enum scope scope_by_name(const char *name);

void topology_init(struct topology *topology, int max_cpus);
void topology_free(struct topology *topology);

/*
 * Adds a CPU. Where cpu->unit[scope] equals count[scope], a new unit is made with kernel_ids[scope]
 * as both its ids. Returns false, changing nothing, if the CPU is known, there is no room for it,
 * or its units do not nest.
 */
bool topology_add(struct topology *topology, const struct cpu *cpu, const int kernel_ids[N_SCOPES]);

/* Lowers `capacity` to what the CPUs not yet seen could add. Call it before sizing anything. */
void topology_settle(struct topology *topology);

/* Narrows the watched units to these CPUs, their cores and modules, and their whole packages. */
void topology_watch(struct topology *topology, const struct cpuset *chosen);

/* The same for a list as the user typed it. Returns 0, or -1 with a reason that quotes it. */
int topology_choose(struct topology *topology, const char *list, struct reason *why);

/* The index of the unit of scope `wider` that holds the given one. */
static inline int topology_parent(const struct topology *topology, enum scope scope, int unit,
				  enum scope wider)
{
	return topology->cpus[topology->units[scope][unit].first_cpu].unit[wider];
}

/* Fills `order` with the indexes of all CPUs, sorted by package, core and number as shown. */
void topology_order(const struct topology *topology, int *order);

bool topology_is_hybrid(const struct topology *topology);
