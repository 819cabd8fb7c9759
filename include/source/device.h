/* The machine's GPUs and meters. None is touched until one of their counters is probed. */
#pragma once

#include "source/source.h"

extern const struct source_ops device_source;

/* Both add units to the topology. `source` is the run's instance of device_source. */
void devices_find(struct source *source, struct topology *topology);
void devices_add_file(struct source *source, struct topology *topology, const char *path,
		      const char *name, double scale, bool holds_joules);
