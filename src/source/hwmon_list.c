#include "source/hwmon_list.h"

#include "base/parse.h"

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

/* Old drivers keep their files under device/. */
static struct hwmon identify(const struct root *root, const char *entry)
{
	struct hwmon hwmon;
	char link[256];

	snprintf(hwmon.folder, sizeof(hwmon.folder), HWMON_DIR "/%s", entry);
	root_read_link(root, link, sizeof(link), "%s/device", hwmon.folder);
	parse_one_line(hwmon.parent, sizeof(hwmon.parent), basename(link), strlen(basename(link)));
	if (root_read_line(root, hwmon.name, sizeof(hwmon.name), "%s/name", hwmon.folder) < 0) {
		snprintf(hwmon.folder, sizeof(hwmon.folder), HWMON_DIR "/%s/device", entry);
		root_read_line(root, hwmon.name, sizeof(hwmon.name), "%s/name", hwmon.folder);
	}
	return hwmon;
}

struct hwmons hwmon_list(const struct root *root)
{
	struct hwmons hwmons = { 0 };

	FOR_EACH_IN_FOLDER(entry, root, "hwmon", HWMON_DIR)
		PUSH(hwmons.items, hwmons.count, identify(root, entry));
	if (hwmons.count)
		qsort(hwmons.items, hwmons.count, sizeof(struct hwmon), compare_hwmons);
	return hwmons;
}

size_t hwmon_count(const struct hwmons *hwmons, const char *name)
{
	size_t count = 0;

	for (size_t i = 0; i < hwmons->count; i++)
		count += strcmp(hwmons->items[i].name, name) == 0;
	return count;
}

size_t hwmon_channels(const struct root *root, const struct hwmon *hwmon, const char *kind,
		      struct hwmon_channel **channels)
{
	size_t count = 0;

	*channels = NULL;
	FOR_EACH_IN_FOLDER(file, root, kind, "%s", hwmon->folder) {
		const char *suffix = strchr(file, '_');
		struct hwmon_channel channel;
		char line[sizeof(channel.label)];

		if (!suffix || strcmp(suffix, "_label") != 0)
			continue;
		root_read_line(root, line, sizeof(line), "%s/%s", hwmon->folder, file);
		parse_one_line(channel.label, sizeof(channel.label), line, strlen(line));
		snprintf(channel.stem, sizeof(channel.stem), "%s/%.*s", hwmon->folder,
			 (int)(suffix - file), file);
		PUSH(*channels, count, channel);
	}
	return count;
}
