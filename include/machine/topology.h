/*
 * CPUs and the units that they share, as plain data. A topology only grows: a CPU that goes offline
 * keeps its place, so indexes and the intervals that rest on them stay valid for the whole run.
 * Kernel ids are labels and never indexes.
 */
#pragma once

#include "base/cpuset.h"
#include "machine/device.h"

/*
 * Where a counter lives. Up to SCOPE_SYSTEM, each unit lies wholly inside one unit of every later
 * scope. A device stands apart: it has no CPU.
 */
enum scope {
	SCOPE_CPU,
	SCOPE_CORE,
	SCOPE_MODULE,
	SCOPE_DIE,
	SCOPE_PACKAGE,
	SCOPE_SYSTEM,
	SCOPE_DEVICE,
	N_SCOPES
};

/* What a row stands for. Every scope is a grouping; the last three cut across the scopes. */
enum grouping {
	BY_CPU = SCOPE_CPU,
	BY_CORE = SCOPE_CORE,
	BY_MODULE = SCOPE_MODULE,
	BY_DIE = SCOPE_DIE,
	BY_PACKAGE = SCOPE_PACKAGE,
	BY_SYSTEM = SCOPE_SYSTEM,
	BY_DEVICE = SCOPE_DEVICE,
	BY_NODE,
	BY_L3,
	BY_TYPE,
	N_GROUPINGS
};

/* For loops over the scopes that hold CPUs. */
#define N_CPU_SCOPES SCOPE_DEVICE

static inline enum grouping grouping_of(enum scope scope)
{
	return (enum grouping)scope;
}

static inline bool grouping_cuts_across(enum grouping by)
{
	return by == BY_NODE || by == BY_L3 || by == BY_TYPE;
}

/* Whether each group is known to lie within one unit of the scope. */
static inline bool grouping_lies_within(enum grouping by, enum scope scope)
{
	if (by == BY_DEVICE || scope == SCOPE_DEVICE)
		return by == grouping_of(scope);
	return scope == SCOPE_SYSTEM || (!grouping_cuts_across(by) && by <= grouping_of(scope));
}

/* All cores are CORE_PLAIN unless the machine is a hybrid. */
enum core_kind { CORE_PLAIN, CORE_PERFORMANCE, CORE_EFFICIENT, CORE_LOW_POWER, N_CORE_KINDS };

struct cpu {
	int number;
	int unit[N_GROUPINGS]; /* the index of its unit in each scope, and of its groups */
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
	int first_cpu; /* an index into `cpus`; 0 for a device */
	bool watched;  /* it is chosen, or is needed for a CPU that is */
};

struct topology {
	struct cpu *cpus;       /* parallel to units[SCOPE_CPU] */
	struct device *devices; /* parallel to units[SCOPE_DEVICE] */
	struct unit *units[N_GROUPINGS];
	int count[N_GROUPINGS];
	int capacity[N_GROUPINGS]; /* what `count` can reach if every possible CPU appears */
	int *index_of;             /* by CPU number, up to MAX_CPUS; -1 for one never seen */
	unsigned n_changes;        /* rises whenever rows would have to be laid out anew */
	bool has_only_atoms;       /* its cores are like a hybrid's efficient ones */
	bool hides_packages; /* more were offline at the start, or are hidden from a container */
	bool watches_all;
	struct cpuset chosen;
};

const char *grouping_name(enum grouping by);
#define scope_name(scope) grouping_name(grouping_of(scope))

/* The grouping of that name, letter case aside, or N_GROUPINGS. */
enum grouping grouping_by_name(const char *name);

/* "P", "E" or "LP-E" */
const char *core_kind_word(unsigned kind);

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

/* Puts a CPU into the node or L3 cache of that id. Until then it is in a group whose id is -1. */
void topology_set_group(struct topology *topology, int cpu, enum grouping by, int id);

static inline int topology_kernel_id(const struct topology *topology, const struct cpu *cpu,
				     enum scope scope)
{
	return topology->units[scope][cpu->unit[scope]].kernel_id;
}

static inline int topology_group_id(const struct topology *topology, int cpu, enum grouping by)
{
	return topology->units[by][topology->cpus[cpu].unit[by]].id;
}

/*
 * Adds a watched device and gives it its id; before the catalogue is laid out. The pointer lasts
 * until the next call, and is NULL if there is no room.
 */
struct device *topology_add_device(struct topology *topology, enum device_kind kind);

/* Only watched devices are in any set. */
bool topology_device_is_in(const struct topology *topology, int unit, enum device_set set);
bool topology_has_devices(const struct topology *topology, enum device_set set);

/* The index of the unit of scope `wider` that holds the given one. */
static inline int topology_parent(const struct topology *topology, enum scope scope, int unit,
				  enum scope wider)
{
	return topology->cpus[topology->units[scope][unit].first_cpu].unit[wider];
}

/*
 * Fills `order` with the indexes of all CPUs, sorted by package, core and number as shown, but with
 * the CPUs of each group together, and the groups in the order of their ids.
 */
void topology_order_by(const struct topology *topology, enum grouping by, int *order);

/* The first group of each grouping that cuts across is that of the CPUs without one. */
static inline bool topology_is_hybrid(const struct topology *topology)
{
	return topology->count[BY_TYPE] > 1;
}
