#include "sample/hotplug.h"

#include "os/clock.h"
#include "os/uevent.h"
#include "sample/interval.h"

#define SHORTEST_SUSPEND_NS (2 * NS_PER_MS)

static void open_last_cpu(struct hotplug *hotplug)
{
	int last = -1;

	FOR_EACH_IN_CPUSET(number, &hotplug->machine->online)
		last = number;
	file_close(&hotplug->last_cpu_fd);
	hotplug->last_cpu_fd = root_open(hotplug->root, CPU_DIR "/cpu%d/topology/core_id", last);
}

/* A unit is online throughout if any one of its CPUs is. */
static void update_presence(struct hotplug *hotplug, const struct cpuset *disturbed)
{
	const struct topology *topology = &hotplug->machine->topology;

	for (enum scope scope = 0; scope < N_SCOPES; scope++)
		memset(hotplug->presence[scope], scope == SCOPE_DEVICE ? CPU_ONLINE : CPU_OFFLINE,
		       topology->count[scope]);
	for (const struct cpu *cpu = topology->cpus;
	     cpu < topology->cpus + topology->count[SCOPE_CPU]; cpu++) {
		bool moved = disturbed && cpuset_has(disturbed, cpu->number);

		if (!moved && !cpuset_has(&hotplug->machine->online, cpu->number))
			continue;
		for (enum scope scope = 0; scope < N_CPU_SCOPES; scope++)
			if (hotplug->presence[scope][cpu->unit[scope]] != CPU_ONLINE)
				hotplug->presence[scope][cpu->unit[scope]] =
					moved ? CPU_CAME_OR_WENT : CPU_ONLINE;
	}
	hotplug->settled = !disturbed;
	hotplug->all_online = !disturbed && !memchr(hotplug->presence[SCOPE_CPU], CPU_OFFLINE,
						    topology->count[SCOPE_CPU]);
}

void hotplug_open(struct hotplug *hotplug, struct machine *machine, const struct root *root)
{
	*hotplug = (struct hotplug){ .machine = machine,
				     .root = root,
				     .online_fd = root_open(root, CPU_DIR "/online"),
				     .uevent_fd = root->sysroot ? -1 : uevent_open(),
				     .last_cpu_fd = -1 };
	for (enum scope scope = 0; scope < N_SCOPES; scope++)
		hotplug->presence[scope] = ALLOC(uint8_t, machine->topology.capacity[scope]);
	open_last_cpu(hotplug);
	if (!alloc_failed())
		update_presence(hotplug, NULL);
}

void hotplug_close(struct hotplug *hotplug)
{
	file_close(&hotplug->online_fd);
	file_close(&hotplug->uevent_fd);
	file_close(&hotplug->last_cpu_fd);
	for (enum scope scope = 0; scope < N_SCOPES; scope++)
		free(hotplug->presence[scope]);
}

/* Returns whether the list differs from the machine's. */
static bool reread_online(struct hotplug *hotplug, struct cpuset *online)
{
	char list[4 * MAX_CPUS]; /* the longest names two CPUs of every three */

	return file_read_line(hotplug->online_fd, list, sizeof(list)) == 0 && list[0] &&
	       cpuset_parse_list(online, list) == 0 &&
	       memcmp(online, &hotplug->machine->online, sizeof(*online)) != 0;
}

static void announce(struct hotplug *hotplug, const struct cpuset *disturbed, bool online,
		     struct notices *notices)
{
	struct cpuset cpus = { 0 };
	struct text list FREED_BY(text_free) = { 0 };

	FOR_EACH_IN_CPUSET(number, disturbed)
		if (cpuset_has(&hotplug->machine->online, number) == online)
			cpuset_add(&cpus, number);
	text_add_cpu_list(&list, &cpus);
	if (list.length)
		notices_add(notices, "CPU%s %s %s", cpuset_count(&cpus) > 1 ? "s" : "",
			    text_string(&list), online ? "came online" : "went offline");
}

static bool gather_changes(struct hotplug *hotplug, bool suspects, struct cpuset *disturbed)
{
	struct machine *machine = hotplug->machine;
	struct cpuset online;
	int cpu = hotplug->uevent_fd < 0 ? UEVENT_NONE : uevent_next_cpu(hotplug->uevent_fd);
	bool list_changed = (suspects || cpu != UEVENT_NONE) && reread_online(hotplug, &online);

	if (cpu == UEVENT_NONE && !list_changed)
		return false;
	*disturbed = (struct cpuset){ 0 };
	for (; cpu != UEVENT_NONE; cpu = uevent_next_cpu(hotplug->uevent_fd)) {
		if (cpu == UEVENT_OVERFLOW)
			memcpy(disturbed, &machine->online, sizeof(*disturbed));
		else
			cpuset_add(disturbed, cpu);
	}
	for (size_t i = 0; list_changed && i < ARRAY_SIZE(online.words); i++)
		disturbed->words[i] |= online.words[i] ^ machine->online.words[i];
	if (list_changed)
		machine->online = online;
	return cpuset_next(disturbed, 0) >= 0;
}

bool hotplug_check_cpus(struct hotplug *hotplug, int64_t boot_ns, bool suspects,
			struct cpuset *disturbed, struct notices *notices)
{
	/* A uevent comes only when a CPU's change is over, many milliseconds after it began. */
	if (!suspects && hotplug->settled && boot_ns - hotplug->checked_boot_ns < NS_PER_MS)
		return false;
	/* A CPU may have gone between loading the machine and listening. */
	bool changed = gather_changes(hotplug, suspects || !hotplug->checked_boot_ns, disturbed);

	hotplug->checked_boot_ns = boot_ns;
	if (changed || !hotplug->settled) {
		placement_extend(&hotplug->machine->topology, &hotplug->machine->online,
				 hotplug->root);
		update_presence(hotplug, changed ? disturbed : NULL);
		open_last_cpu(hotplug);
	}
	if (changed) {
		announce(hotplug, disturbed, false, notices);
		announce(hotplug, disturbed, true, notices);
	}
	return changed;
}

/*
 * The clocks run alike but for suspends, so one is enough after too short a time for that. Being
 * preempted between the two would look like a suspend.
 */
struct instant hotplug_now(struct instant earlier)
{
	int64_t boot_ns = clock_boot_ns(), passed_ns = boot_ns - earlier.boot_ns;
	struct instant now = { earlier.monotonic_ns + passed_ns, boot_ns };
	int tries = 3;

	if (passed_ns <= SHORTEST_SUSPEND_NS ||
	    llabs(clock_monotonic_ns() - now.monotonic_ns) < 50 * NS_PER_US)
		return now;
	do {
		now.monotonic_ns = clock_monotonic_ns();
		now.boot_ns = clock_boot_ns();
	} while (clock_monotonic_ns() - now.monotonic_ns > NS_PER_MS && --tries);
	return now;
}

int64_t hotplug_slept_ns(struct instant earlier, struct instant later)
{
	int64_t slept_ns =
		(later.boot_ns - earlier.boot_ns) - (later.monotonic_ns - earlier.monotonic_ns);

	return slept_ns > SHORTEST_SUSPEND_NS ? slept_ns : 0;
}

/* The CPUs come back under the same numbers and without a word, but their files are new. */
bool hotplug_slept_deeply(struct hotplug *hotplug)
{
	char line[16];

	if (hotplug->last_cpu_fd < 0 ||
	    file_read_line(hotplug->last_cpu_fd, line, sizeof(line)) == 0)
		return false;
	open_last_cpu(hotplug);
	return true;
}
