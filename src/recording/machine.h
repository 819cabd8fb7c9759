/* The machine as a recording describes it, in both directions. */
#pragma once

#include "machine/machine.h"

#include <jansson.h>

/* These return a new reference. The CPUs are those from index `first` on. */
json_t *pwr_describe_machine(const struct machine *machine);
json_t *pwr_describe_cpus(const struct topology *topology, int first);

/* These return 0, or -1 with what is wrong. Free the machine either way. */
int pwr_restore_machine(struct machine *machine, json_t *description, struct reason *why);

/* Adds the CPUs of the list that the topology does not have yet. */
int pwr_restore_cpus(struct topology *topology, const json_t *list, struct reason *why);
