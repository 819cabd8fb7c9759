/* Notices what befalls the machine between samples: CPUs that come and go, and suspends. */
#pragma once

#include "base/notices.h"
#include "machine/machine.h"

struct instant {
	int64_t monotonic_ns, boot_ns;
};

struct vigil {
	struct machine *machine;
	const struct root *root;
	int online_fd, uevent_fd;
	int canary_fd; /* a file of a CPU that must go down for the machine to sleep deeply */
	struct text online_list, scratch;
	uint8_t *presence[N_SCOPES]; /* enum presence by unit, during the last interval */
	bool is_full_house;          /* every known CPU was online throughout */
	bool settled;                /* nothing came or went in it */
};

void vigil_open(struct vigil *vigil, struct machine *machine, const struct root *root);
void vigil_close(struct vigil *vigil);

/*
 * Brings the machine's online set and topology, and `presence`, up to date. Returns whether any CPU
 * came or went since the last call, and if so puts those in `disturbed`. Unless the caller
 * `suspects` a change, only a uevent makes it look.
 */
bool vigil_check_cpus(struct vigil *vigil, bool suspects, struct cpuset *disturbed,
		      struct notices *notices);

struct instant vigil_now(void);

/* The time spent suspended between two instants; 0 if there was none. */
int64_t vigil_slept_ns(struct instant earlier, struct instant later);

/* After a suspend: whether the CPUs lost power, and with it perhaps their counts. */
bool vigil_slept_deeply(struct vigil *vigil);
