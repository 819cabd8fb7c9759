/* Narrows what is watched to a list as the user typed it. */
#pragma once

#include "machine/topology.h"

/*
 * These return 0, or -1 with a reason that starts with the list in quotes.
 *
 * A list of CPUs holds numbers and ranges, the types P, E and LP-E, and names such as node1 and
 * package0. For nodes, the topology must know them.
 */
int choose_cpus(struct topology *topology, const char *list, struct reason *why);

/* A list of GPUs holds indexes, ranges, ids such as gpu1, and PCI addresses. Meters stay watched.
 */
int choose_gpus(struct topology *topology, const char *list, struct reason *why);
