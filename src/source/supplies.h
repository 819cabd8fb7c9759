/* The machine's batteries and chargers, in /sys/class/power_supply. */
#pragma once

#include "os/root.h"

struct battery;

struct supplies {
	struct battery *batteries;
	size_t n_batteries;
	int *charger_fds;
	size_t n_chargers;
	DIR *folder;
	uint64_t listing; /* a hash of its entries */
};

/* Whether there is a battery, and no charger is plugged in. It asks nothing of the battery. */
bool supplies_are_batteries_alone(const struct root *root);

/* Both take one that is zeroed or open. Open it before each reading, since they come and go. */
void supplies_open(struct supplies *supplies, const struct root *root);
void supplies_close(struct supplies *supplies);

/*
 * A counter's value, or -errno. battery_power is the microwatts that the machine draws from its
 * batteries, and 0 unless it runs on them alone. The others are microwatt-hours.
 */
int64_t supplies_read(const struct supplies *supplies, const char *counter);
