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

struct hwmon_channel {
	char label[48];
	char stem[96]; /* the path of its files, up to the underscore before "input" */
};

/* These give arrays that the caller frees, and their lengths. */

/* Those whose name fits an extended pattern, by their parents, which is the packages' order. */
struct hwmon *hwmon_list(const struct root *root, const char *pattern, size_t *count);

/* The labelled channels of a kind, such as "temp". Their numbers have gaps and follow no rule. */
struct hwmon_channel *hwmon_channels(const struct root *root, const struct hwmon *hwmon,
				     const char *kind, size_t *count);
