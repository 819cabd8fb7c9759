/* Finds out from sysfs which CPUs there are and where they belong. */
#pragma once

#include "base/reason.h"
#include "machine/topology.h"
#include "os/root.h"

/* Makes the topology of the online CPUs, with room for all possible ones. Returns 0 or -1. */
int placement_load(struct topology *topology, struct cpuset *online, const struct root *root,
		   struct reason *why);

/* Adds the online CPUs that are new. One that is still coming up is left for a later call. */
void placement_extend(struct topology *topology, const struct cpuset *online,
		      const struct root *root);
