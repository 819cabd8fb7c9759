/* The devices as a recording describes them, in both directions. */
#pragma once

#include "machine/topology.h"

#include <jansson.h>

/* Returns a new reference. */
json_t *pwr_describe_devices(const struct topology *topology);

/* The list may be NULL. Returns 0, or -1 with what is wrong. */
int pwr_restore_devices(struct topology *topology, const json_t *list, struct reason *why);
