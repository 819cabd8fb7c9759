/* Notices what happens to the machine between samples: CPUs that come and go, and suspends. */
#pragma once

#include "machine/machine.h"

struct instant {
	int64_t monotonic_ns, boot_ns;
};

struct hotplug {
	struct machine *machine;
	const struct root *root;
	int online_fd, uevent_fd;
	int last_cpu_fd; /* a file of a CPU that must go down for the machine to sleep deeply */
	uint8_t *presence[N_SCOPES]; /* enum presence by unit, during the last interval */
	bool all_online;             /* every known CPU was online throughout */
	bool settled;                /* nothing came or went in it */
	int64_t checked_boot_ns;
};

void hotplug_open(struct hotplug *hotplug, struct machine *machine, const struct root *root);
void hotplug_close(struct hotplug *hotplug);

/*
 * Brings the machine's online set and topology, and `presence`, up to date. Returns whether any CPU
 * came or went since the last call, and if so puts those in `disturbed`. Unless the caller
 * `suspects` a change, only a uevent makes it look.
 */
bool hotplug_check_cpus(struct hotplug *hotplug, int64_t boot_ns, bool suspects,
			struct cpuset *disturbed, struct notices *notices);

/* `earlier` is any instant that this has given, or zeros. */
struct instant hotplug_now(struct instant earlier);

/* The time spent suspended between two instants; 0 if there was none. */
int64_t hotplug_slept_ns(struct instant earlier, struct instant later);

/* After a suspend: whether the CPUs lost power, and with it perhaps their counts. */
bool hotplug_slept_deeply(struct hotplug *hotplug);
