/* What the machine is, as plain data. */
#pragma once

#include "machine/identity.h"
#include "machine/topology.h"

struct machine {
	struct identity identity;
	struct topology topology;
	struct cpuset online;
	struct cpuset isolated; /* by isolcpus or nohz_full */
};

/* Returns 0, or -1 with the reason. Free its topology either way. */
int machine_load(struct machine *machine, const struct root *root, struct reason *why);

/* Completes the topology from the identity. machine_load() does it. */
void machine_note_model(struct machine *machine);

/* "Intel Xeon Gold 6148: 2 packages, 4 cores, 8 CPUs" */
void text_add_machine_summary(struct text *text, const struct machine *machine);

/*
 * The host's packages in the order of their ids, each as its index or -1. A container may be shown
 * only some of the CPUs, but all of the host's sensors. The caller frees the array.
 */
size_t machine_sockets(const struct machine *machine, const struct root *root, int **packages);

/* The package's index, or -1. */
int machine_package_by_id(const struct machine *machine, int64_t kernel_id);

/* Whether the processor is seen to add noise to its energy counts, against side channels. */
bool machine_filters_energy(const struct machine *machine, const struct root *root,
			    bool may_read_msrs);

static inline bool machine_has(const struct machine *machine, enum feature feature)
{
	return machine->identity.features & feature;
}

static inline bool machine_cpu_online(const struct machine *machine, int cpu)
{
	return cpuset_has(&machine->online, machine->topology.cpus[cpu].number);
}

/*
 * Picks, for each unit of a scope, the online CPU through which reading it disturbs least, as an
 * index; -1 for a unit that is offline or not watched. On a tie a CPU in `favoured` wins, which may
 * be NULL. The caller frees the array, which is NULL if memory ran out.
 */
int *machine_readers(const struct machine *machine, enum scope scope,
		     const struct cpuset *favoured);

/* The number of the first of those CPUs, or -1. */
int machine_first_reader(const struct machine *machine, enum scope scope);

/*
 * The kernel removes a die's powercap and uncore files when its last CPU goes offline. It waits for
 * their readers while it holds a lock that they need, so a read at that moment hangs both for ever.
 * A guard says when such a file may be read. A zeroed one always allows it.
 */
struct die_guard {
	const struct machine *machine; /* NULL if the die cannot go offline */
	const struct root *root;
	int package_id, die_id; /* the kernel's; a negative die stands for the whole package */
	int first_cpu;          /* no CPU of the die has a lower index */
};

enum die_state { DIE_STAYS, DIE_HAS_ONE_CPU, DIE_IS_GONE };

#define LAST_CPU_HAZARD "a read as a package's last CPU goes offline would hang the kernel"

struct die_guard die_guard_for(const struct machine *machine, const struct root *root,
			       int package_id, int die_id);

/* Ask just before each read, from the thread that makes it, and read only if the die stays. */
enum die_state die_guard_check(const struct die_guard *guard);

/* Makes the topology of the online CPUs, with room for all possible ones. Returns 0 or -1. */
int placement_load(struct topology *topology, struct cpuset *online, const struct root *root,
		   struct reason *why);

/* Adds the online CPUs that are new. One that is still coming up is left for a later call. */
void placement_extend(struct topology *topology, const struct cpuset *online,
		      const struct root *root);

enum id_kind { ID_DIE, ID_L3, ID_NODE, ID_MODULE, ID_APIC, ID_X2APIC, ID_CORE_KIND };

/* Tells the topology the nodes or the L3 caches of its CPUs. */
void ids_group(struct machine *machine, const struct root *root, enum grouping by);

/* By CPU index; -1 for a CPU that has no such id. The caller frees the array. */
int *ids_read(const struct machine *machine, const struct root *root, enum id_kind kind);

/*
 * These narrow what is watched to a list as the user typed it. They return 0, or -1 with a reason
 * that starts with the list in quotes.
 *
 * A list of CPUs holds numbers and ranges, the types P, E and LP-E, and names such as node1 and
 * package0. For nodes, the topology must know them.
 */
int choose_cpus(struct topology *topology, const char *list, struct reason *why);

/* A list of GPUs holds indexes, ranges, ids such as gpu1, and PCI addresses. Meters stay. */
int choose_gpus(struct topology *topology, const char *list, struct reason *why);
