/* Which sensors the machine has. Only names and labels are read, so nothing is woken or asked. */
#pragma once

#include "machine/machine.h"
#include "source/device/sensor.h"
#include "source/hwmon_list.h"

/* The discrete cards by their addresses, and then the integrated ones. */
void find_gpus(struct sensors *sensors, const struct root *root, const struct hwmons *hwmons);

/* The meters, rails and processor sensors in hwmon. */
void find_hwmon_sensors(struct sensors *sensors, const struct root *root,
			const struct hwmons *hwmons);

/* The BMC, the batteries, and SCMI's zones in powercap. */
void find_other_meters(struct sensors *sensors, const struct root *root);

/* A file of the user's, whose number times `scale` is watts or joules. */
struct sensor sensor_for_added_file(const char *path, const char *name, double scale,
				    bool counts_energy);
