#include "sample/hotplug.h"

#include "base/units.h"
#include "machine/placement.h"
#include "os/clock.h"
#include "os/uevent.h"
#include "sample/interval.h"

static void hang_canary(struct vigil *vigil)
{
	int last = -1;

	FOR_EACH_IN_CPUSET(number, &vigil->machine->online)
		last = number;
	file_close(&vigil->canary_fd);
	vigil->canary_fd = root_open(vigil->root, CPU_DIR "/cpu%d/topology/core_id", last);
}

/* A unit is online throughout if any one of its CPUs is. */
static void take_roll(struct vigil *vigil, const struct cpuset *disturbed)
{
	const struct topology *topology = &vigil->machine->topology;

	for (enum scope scope = 0; scope < N_SCOPES; scope++)
		memset(vigil->presence[scope], CPU_OFFLINE, topology->count[scope]);
	for (const struct cpu *cpu = topology->cpus;
	     cpu < topology->cpus + topology->count[SCOPE_CPU]; cpu++) {
		bool moved = disturbed && cpuset_has(disturbed, cpu->number);

		if (!moved && !cpuset_has(&vigil->machine->online, cpu->number))
			continue;
		for (enum scope scope = 0; scope < N_SCOPES; scope++)
			if (vigil->presence[scope][cpu->unit[scope]] != CPU_ONLINE)
				vigil->presence[scope][cpu->unit[scope]] =
					moved ? CPU_CAME_OR_WENT : CPU_ONLINE;
	}
	vigil->settled = !disturbed;
	vigil->is_full_house = !disturbed && !memchr(vigil->presence[SCOPE_CPU], CPU_OFFLINE,
						     topology->count[SCOPE_CPU]);
}

void vigil_open(struct vigil *vigil, struct machine *machine, const struct root *root)
{
	*vigil = (struct vigil){ .machine = machine,
				 .root = root,
				 .online_fd = root_open(root, CPU_DIR "/online"),
				 .uevent_fd = root->sysroot ? -1 : uevent_open(),
				 .canary_fd = -1 };
	for (enum scope scope = 0; scope < N_SCOPES; scope++)
		vigil->presence[scope] = ALLOC(uint8_t, machine->topology.capacity[scope]);
	/* The longest list names every other CPU. */
	text_room(&vigil->online_list, 3 * (size_t)machine->topology.capacity[SCOPE_CPU] + 16);
	text_room(&vigil->scratch, 3 * (size_t)machine->topology.capacity[SCOPE_CPU] + 16);
	hang_canary(vigil);
	take_roll(vigil, NULL);
}

void vigil_close(struct vigil *vigil)
{
	file_close(&vigil->online_fd);
	file_close(&vigil->uevent_fd);
	file_close(&vigil->canary_fd);
	text_free(&vigil->online_list);
	text_free(&vigil->scratch);
	for (enum scope scope = 0; scope < N_SCOPES; scope++)
		free(vigil->presence[scope]);
}

/* Returns whether the list reads differently from last time, and if so parses it. */
static bool reread_online(struct vigil *vigil, struct cpuset *online)
{
	struct text list = vigil->scratch;

	if (file_read_line(vigil->online_fd, list.bytes, list.capacity) < 0)
		return false;
	list.length = strlen(list.bytes);
	if (!list.length || strcmp(list.bytes, text_string(&vigil->online_list)) == 0)
		return false;
	vigil->scratch = vigil->online_list;
	vigil->online_list = list;
	return cpuset_parse_list(online, list.bytes) == 0;
}

static void announce(struct vigil *vigil, const struct cpuset *disturbed, bool online,
		     struct notices *notices)
{
	struct cpuset cpus = { 0 };
	struct text list = { 0 };

	FOR_EACH_IN_CPUSET(number, disturbed)
		if (cpuset_has(&vigil->machine->online, number) == online)
			cpuset_add(&cpus, number);
	cpuset_add_list_to(&cpus, &list);
	if (list.length)
		notices_add(notices, "CPU%s %s %s", cpuset_count(&cpus) > 1 ? "s" : "",
			    text_string(&list), online ? "came online" : "went offline");
	text_free(&list);
}

static bool gather_changes(struct vigil *vigil, bool suspects, struct cpuset *disturbed)
{
	struct machine *machine = vigil->machine;
	struct cpuset online;
	int cpu = vigil->uevent_fd < 0 ? UEVENT_NONE : uevent_next_cpu(vigil->uevent_fd);
	bool list_changed = (suspects || cpu != UEVENT_NONE) && reread_online(vigil, &online);

	if (cpu == UEVENT_NONE && !list_changed)
		return false;
	*disturbed = (struct cpuset){ 0 };
	for (; cpu != UEVENT_NONE; cpu = uevent_next_cpu(vigil->uevent_fd)) {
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

bool vigil_check_cpus(struct vigil *vigil, bool suspects, struct cpuset *disturbed,
		      struct notices *notices)
{
	/* A CPU may have gone between loading the machine and listening. */
	bool changed = gather_changes(vigil, suspects || !vigil->online_list.length, disturbed);

	if (changed || !vigil->settled) {
		placement_extend(&vigil->machine->topology, &vigil->machine->online, vigil->root);
		take_roll(vigil, changed ? disturbed : NULL);
		hang_canary(vigil);
	}
	if (changed) {
		announce(vigil, disturbed, false, notices);
		announce(vigil, disturbed, true, notices);
	}
	return changed;
}

/* Being preempted between the two clocks would look like a suspend. */
struct instant vigil_now(void)
{
	struct instant now;
	int tries = 3;

	do {
		now.monotonic_ns = clock_monotonic_ns();
		now.boot_ns = clock_boot_ns();
	} while (clock_monotonic_ns() - now.monotonic_ns > NS_PER_MS && --tries);
	return now;
}

int64_t vigil_slept_ns(struct instant earlier, struct instant later)
{
	int64_t slept_ns =
		(later.boot_ns - earlier.boot_ns) - (later.monotonic_ns - earlier.monotonic_ns);

	return slept_ns > 2 * NS_PER_MS ? slept_ns : 0;
}

/* The CPUs come back under the same numbers and without a word, but their files are new. */
bool vigil_slept_deeply(struct vigil *vigil)
{
	char line[16];

	if (vigil->canary_fd < 0 || file_read_line(vigil->canary_fd, line, sizeof(line)) == 0)
		return false;
	hang_canary(vigil);
	return true;
}
