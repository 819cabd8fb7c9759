#include "source/hwmon_list.h"

#include "base/parse.h"

#include <fnmatch.h>
#include <stdio.h>

/* PCI addresses are hexadecimal and of one length; other names have decimal numbers. */
static int compare_hwmons(const void *a, const void *b)
{
	const struct hwmon *one = a, *other = b;
	bool is_pci = strchr(one->parent, ':'), other_is_pci = strchr(other->parent, ':');

	if (is_pci != other_is_pci)
		return is_pci - other_is_pci;
	int order = (is_pci ? strcmp : strverscmp)(one->parent, other->parent);

	return order ? order : strverscmp(one->folder, other->folder);
}

struct hwmon *hwmon_list(const struct root *root, const char *pattern, size_t *count)
{
	struct hwmon *hwmons = NULL, hwmon = { 0 };
	char link[256];

	*count = 0;
	FOR_EACH_IN_FOLDER(entry, root, "hwmon", HWMON_DIR) {
		snprintf(hwmon.folder, sizeof(hwmon.folder), HWMON_DIR "/%s", entry);
		/* Old drivers keep their files under device/. */
		if (root_read_line(root, hwmon.name, sizeof(hwmon.name), "%s/name", hwmon.folder) <
		    0) {
			snprintf(hwmon.folder, sizeof(hwmon.folder), HWMON_DIR "/%s/device", entry);
			root_read_line(root, hwmon.name, sizeof(hwmon.name), "%s/name",
				       hwmon.folder);
		}
		if (fnmatch(pattern, hwmon.name, FNM_EXTMATCH | FNM_CASEFOLD) != 0)
			continue;
		root_read_link(root, link, sizeof(link), HWMON_DIR "/%s/device", entry);
		COPY_LINE(hwmon.parent, basename(link));
		PUSH(hwmons, *count, hwmon);
	}
	if (hwmons)
		qsort(hwmons, *count, sizeof(hwmon), compare_hwmons);
	return hwmons;
}

struct hwmon_channel *hwmon_channels(const struct root *root, const struct hwmon *hwmon,
				     const char *kind, size_t *count)
{
	struct hwmon_channel *channels = NULL, channel;
	char line[sizeof(channel.label)];

	*count = 0;
	FOR_EACH_IN_FOLDER(file, root, kind, "%s", hwmon->folder) {
		const char *suffix = strchrnul(file, '_');

		if (strcmp(suffix, "_label") != 0)
			continue;
		root_read_line(root, line, sizeof(line), "%s/%s", hwmon->folder, file);
		COPY_LINE(channel.label, line);
		snprintf(channel.stem, sizeof(channel.stem), "%s/%.*s", hwmon->folder,
			 (int)(suffix - file), file);
		PUSH(channels, *count, channel);
	}
	return channels;
}
