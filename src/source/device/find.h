/* Which sensors the machine has. Only names and labels are read, so nothing is woken or asked. */
#pragma once

#include "machine/machine.h"
#include "source/device/sensor.h"
#include "source/hwmon_list.h"

/* All of them, the GPUs first. The caller frees the items. */
struct sensors find_sensors(const struct root *root);

/* The meters, rails and processor sensors in hwmon. */
void find_hwmon_sensors(struct sensors *sensors, const struct root *root,
			const struct hwmons *hwmons);

/* A file of the user's, whose number times `scale` is watts or joules. */
struct sensor sensor_for_added_file(const char *path, const char *name, double scale,
				    bool counts_energy);
