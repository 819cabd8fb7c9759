/*
 * The devices in /sys/class/hwmon. Listing them reads only their names: any other read may wake a
 * sleeping disk or GPU.
 */
#pragma once

#include "os/root.h"

#define HWMON_DIR "/sys/class/hwmon"

struct hwmon {
	char name[32];
	char folder[64];
	char parent[64]; /* such as "coretemp.1" or a PCI address; may be empty */
};

struct hwmons {
	struct hwmon *items;
	size_t count;
};

/* Sorted by parent, which is the order of the packages. The caller frees the items. */
struct hwmons hwmon_list(const struct root *root);

size_t hwmon_count(const struct hwmons *hwmons, const char *name);

struct hwmon_channel {
	char label[48];
	char stem[96]; /* the path of its files, up to the underscore before "input" */
};

/*
 * The labelled channels of a kind, such as "temp". Their numbers have gaps and follow no fixed
 * rule. The caller frees the array.
 */
size_t hwmon_channels(const struct root *root, const struct hwmon *hwmon, const char *kind,
		      struct hwmon_channel **channels);
