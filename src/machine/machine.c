/* Loads a machine, and picks the CPUs through which its units are read safely and disturb least. */
#include "machine/machine.h"

#include "machine/model.h"
#include "os/pinned.h"

/*
 * cpufreq's base frequency is what the processor guarantees just now, which a low power limit or
 * heat may bring far below its rating. Where the CPUs differ in it, nothing else tells theirs.
 */
static void settle_base_clock(struct machine *machine)
{
	struct cpu *cpus = machine->topology.cpus;
	int count = machine->topology.count[SCOPE_CPU], rated_khz = machine->identity.rated_khz;

	if (FIND(cpus, count, !it->base_khz || it->base_khz != cpus[0].base_khz || it->kind))
		return;
	for (int cpu = 0; cpu < count; cpu++)
		if (cpus[cpu].base_khz < rated_khz)
			cpus[cpu].base_khz = rated_khz;
}

/* The kernel names Atoms only on hybrids. These are Elkhart Lake, Jasper Lake and Alder Lake-N. */
void machine_note_model(struct machine *machine)
{
	const struct identity *identity = &machine->identity;

	machine->topology.has_only_atoms =
		identity->maker == MAKER_INTEL && identity->family == 6 &&
		(identity->model == 0x96 || identity->model == 0x9C || identity->model == 0xBE);
}

int machine_load(struct machine *machine, const struct root *root, struct reason *why)
{
	struct cpuset tickless;
	int *packages FREED = NULL;

	*machine = (struct machine){ 0 };
	if (placement_load(&machine->topology, &machine->online, root, why) < 0)
		return -1;
	identity_load(&machine->identity, root);
	machine_note_model(machine);
	settle_base_clock(machine);
	machine->topology.hides_packages |= (int)machine_sockets(machine, root, &packages) >
					    machine->topology.count[SCOPE_PACKAGE];
	root_read_cpus(root, &machine->isolated, CPU_DIR "/isolated");
	root_read_cpus(root, &tickless, CPU_DIR "/nohz_full");
	cpuset_add_all(&machine->isolated, &tickless);
	return 0;
}

#define COUNTED(count) count, (count) == 1 ? "" : "s"

void text_add_machine_summary(struct text *text, const struct machine *machine)
{
	const char *name = machine->identity.name;
	const int *count = machine->topology.count;

	text_add_format(text, "%s%s%d package%s, %d core%s, %d CPU%s", name, *name ? ": " : "",
			COUNTED(count[SCOPE_PACKAGE]), COUNTED(count[SCOPE_CORE]),
			COUNTED(count[SCOPE_CPU]));
}

static int compare_ids(const void *a, const void *b)
{
	return (*(const int *)a > *(const int *)b) - (*(const int *)a < *(const int *)b);
}

/* A CPU that is truly offline has no topology files, while one that is only hidden has. */
size_t machine_sockets(const struct machine *machine, const struct root *root, int **packages)
{
	const struct topology *topology = &machine->topology;
	struct cpuset present;
	size_t count = 0;
	int64_t id;

	*packages = NULL;
	for (EACH(package, topology->units[SCOPE_PACKAGE], topology->count[SCOPE_PACKAGE]))
		PUSH(*packages, count, package->kernel_id);
	root_read_cpus(root, &present, CPU_DIR "/present");
	FOR_EACH_IN_CPUSET(number, &present)
		if (topology->index_of[number] < 0 &&
		    root_read_i64(root, &id, CPU_DIR "/cpu%d/topology/physical_package_id",
				  number) == 0 &&
		    id >= 0 && !FIND(*packages, count, *it == id))
			PUSH(*packages, count, (int)id);
	if (count)
		qsort(*packages, count, sizeof(int), compare_ids);
	for (size_t i = 0; i < count; i++)
		(*packages)[i] = machine_package_by_id(machine, (*packages)[i]);
	return count;
}

int machine_package_by_id(const struct machine *machine, int64_t kernel_id)
{
	for (int unit = 0; unit < machine->topology.count[SCOPE_PACKAGE]; unit++)
		if (machine->topology.units[SCOPE_PACKAGE][unit].kernel_id == kernel_id)
			return unit;
	return -1;
}

/* Intel's advisory INTEL-SA-00389: bit 0 of IA32_MISC_PACKAGE_CTLS, or SGX being enabled. */
bool machine_filters_energy(const struct machine *machine, const struct root *root,
			    bool may_read_msrs)
{
	enum { MSR_MISC_PACKAGE_CTLS = 0xBC };
	uint64_t controls = 0;

	if (machine->identity.maker != MAKER_INTEL)
		return false;
	if (may_read_msrs)
		msr_read_once(root, machine_first_reader(machine, SCOPE_PACKAGE),
			      MSR_MISC_PACKAGE_CTLS, &controls);
	/* The kernel drops the flag from /proc/cpuinfo while SGX is off, but CPUID keeps it. */
	return controls & 1 || (machine_has(machine, FEATURE_SGX) &&
				(root->sysroot || root_exists(root, "/dev/sgx_enclave")));
}

/* Housekeeping CPUs come first, then those that are woken for their own counters anyway. */
static int fitness(const struct machine *machine, int cpu, const struct cpuset *favoured)
{
	int number = machine->topology.cpus[cpu].number;

	return 4 * !cpuset_has(&machine->isolated, number) +
	       2 * machine->topology.units[SCOPE_CPU][cpu].watched +
	       (favoured && cpuset_has(favoured, number));
}

int *machine_readers(const struct machine *machine, enum scope scope, const struct cpuset *favoured)
{
	const struct topology *topology = &machine->topology;
	int *readers = ALLOC(int, topology->count[scope]);

	for (EACH(reader, readers, topology->count[scope]))
		*reader = -1;
	for (int cpu = 0; readers && cpu < topology->count[SCOPE_CPU]; cpu++) {
		int unit = topology->cpus[cpu].unit[scope];

		if (!topology->units[scope][unit].watched || !machine_cpu_online(machine, cpu))
			continue;
		/* The platform's counters run on its first package only. */
		if (scope == SCOPE_SYSTEM && topology->cpus[cpu].unit[SCOPE_DIE] != 0)
			continue;
		if (readers[unit] < 0 ||
		    fitness(machine, cpu, favoured) > fitness(machine, readers[unit], favoured))
			readers[unit] = cpu;
	}
	return readers;
}

int machine_first_reader(const struct machine *machine, enum scope scope)
{
	int *readers FREED = machine_readers(machine, scope, NULL);
	const int *cpu = FIND(readers, readers ? machine->topology.count[scope] : 0, *it >= 0);

	return cpu ? machine->topology.cpus[*cpu].number : -1;
}

#define TARGET_FILE CPU_DIR "/cpu%d/hotplug/target"

static bool is_guarded(const struct die_guard *guard, const struct cpu *cpu)
{
	const struct topology *topology = &guard->machine->topology;

	return topology_kernel_id(topology, cpu, SCOPE_PACKAGE) == guard->package_id &&
	       (guard->die_id < 0 || topology_kernel_id(topology, cpu, SCOPE_DIE) == guard->die_id);
}

/* The next CPU of the guard's die that was online when last seen, from this index on; or NULL. */
static const struct cpu *next_guarded_cpu(const struct die_guard *guard, int from)
{
	const struct topology *topology = &guard->machine->topology;

	return FIND(topology->cpus + from, topology->count[SCOPE_CPU] - from,
		    cpuset_has(&guard->machine->online, it->number) && is_guarded(guard, it));
}

/* A CPU without an `online` file, as CPU 0 is on most kernels, keeps its die for good. */
struct die_guard die_guard_for(const struct machine *machine, const struct root *root,
			       int package_id, int die_id)
{
	struct die_guard guard = { machine, root, package_id, die_id };
	const struct cpu *first = next_guarded_cpu(&guard, 0);
	int number = first ? first->number : machine->topology.cpus[0].number;

	while (guard.first_cpu < machine->topology.count[SCOPE_CPU] &&
	       !is_guarded(&guard, &machine->topology.cpus[guard.first_cpu]))
		guard.first_cpu++;
	if (!root_exists(root, TARGET_FILE, number) ||
	    (first && !root_exists(root, CPU_DIR "/cpu%d/online", number)))
		guard.machine = NULL;
	return guard;
}

/*
 * Nothing that a process can hold keeps hotplug back. But CPUs leave one at a time, and a reader
 * that waits for the hotplug lock gets it between two of them. So with two CPUs that have not begun
 * to leave, one must go through all its removal before the read could meet the last one's.
 *
 * The first steps of a removal set the CPU's target to 0 and take it out of every affinity, while
 * it still shows as online. See _cpu_down() and sched_cpu_deactivate() in the kernel.
 */
enum die_state die_guard_check(const struct die_guard *guard)
{
	if (!guard->machine)
		return DIE_STAYS;
	struct cpuset active = { 0 };
	int n_staying = 0;

	if (!guard->root->sysroot)
		pinned_allowed_cpus(&active);
	for (const struct cpu *cpu = next_guarded_cpu(guard, guard->first_cpu); cpu;
	     cpu = next_guarded_cpu(guard, cpu->unit[SCOPE_CPU] + 1)) {
		int64_t target = cpuset_has(&active, cpu->number);

		if (!target)
			root_read_i64(guard->root, &target, TARGET_FILE, cpu->number);
		if (target > 0 && ++n_staying == 2)
			return DIE_STAYS;
	}
	return n_staying ? DIE_HAS_ONE_CPU : DIE_IS_GONE;
}
