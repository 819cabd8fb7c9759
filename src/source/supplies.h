/* The machine's batteries and chargers, in /sys/class/power_supply. */
#pragma once

#include "os/root.h"

struct battery;

struct supplies {
	struct battery *batteries;
	size_t n_batteries;
	int *charger_fds;
	size_t n_chargers;
};

/* Whether there is a battery, and no charger is plugged in. It asks nothing of the battery. */
bool supplies_are_batteries_alone(const struct root *root);

/* Both take one that is zeroed or open. */
void supplies_open(struct supplies *supplies, const struct root *root);
void supplies_close(struct supplies *supplies);

/* What the whole machine draws from its batteries; 0 unless it runs on them alone; or -errno. */
int64_t supplies_draw_uw(const struct supplies *supplies);

enum battery_level { BATTERY_NOW, BATTERY_FULL, BATTERY_NEW, N_BATTERY_LEVELS };

/* What all the batteries hold now, when full, or by their design; or a negative errno. */
int64_t supplies_energy_uwh(const struct supplies *supplies, enum battery_level level);
