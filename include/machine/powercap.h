/* The RAPL zones under /sys/class/powercap. A zone's identity is its name and its parent's. */
#pragma once

#include "machine/machine.h"

#define POWERCAP_DIR "/sys/class/powercap"

enum { MAX_CONSTRAINTS = 4 };

enum domain { DOMAIN_PACKAGE, DOMAIN_CORES, DOMAIN_GPU, DOMAIN_RAM, DOMAIN_PSYS, N_DOMAINS };

struct zone {
	char folder[48]; /* such as "intel-rapl:0:1" */
	char name[32];
	enum domain domain;
	int package_id, die_id; /* the kernel's; -1 where the name gives none */
	bool mmio;              /* it repeats another zone's energy, but has limits of its own */
	struct die_guard guard; /* for its energy, `enabled` and the numbers of its constraints */
};

struct zones {
	struct zone *items; /* the caller frees them */
	size_t count;
	bool masked; /* links to zones are there but lead nowhere, as in a container */
};

void zones_load(struct zones *zones, const struct machine *machine, const struct root *root);

/* The K of the zone's constraint_K_* files for "long_term", "short_term" and so on; or -1. */
int zone_constraint(const struct zone *zone, const struct root *root, const char *name);

/* Firmware says "no limit" with 0, or with a value near the most that the register holds. */
static inline bool zone_limit_is_set(int64_t limit_uw)
{
	return limit_uw > 0 && limit_uw < INT64_C(4090000000);
}
