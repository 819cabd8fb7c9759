/*
 * The processor's temperature from the thermal zones, which is all that most Arm boards have. The
 * kernel may repeat a zone as a hwmon device of the same name, and a container may show only that.
 * A zone does not say which package it belongs to, so only a machine of one package is served.
 */
#include "source/files.h"
#include "source/hwmon_list.h"

#include <fnmatch.h>

#define THERMAL_DIR "/sys/class/thermal"

/* The first pattern that fits any zone is used. Where several zones fit, the hottest counts. */
static const char *const patterns[] = {
	"x86_pkg_temp",
	"@(soc|package)?([0-9])[-_]therm?(al)",
	"@(*cpu*|*core*|cluster*)[-_]therm?(al)",
};

static bool add_zones(struct search *search, const struct root *root, const char *pattern)
{
	size_t count = 0;
	char type[32];

	FOR_EACH_IN_FOLDER(zone, root, "thermal_zone", THERMAL_DIR) {
		root_read_line(root, type, sizeof(type), THERMAL_DIR "/%s/type", zone);
		if (fnmatch(pattern, type, FNM_EXTMATCH | FNM_CASEFOLD) == 0) {
			search_add(search, 0, THERMAL_DIR "/%s/temp", zone);
			count++;
		}
	}
	struct hwmon *hwmons FREED = count ? NULL : hwmon_list(root, pattern, &count);

	for (EACH(hwmon, hwmons, count))
		search_add(search, 0, "%s/temp1_input", hwmon->folder);
	return count;
}

static void find(struct source *source, struct search *search)
{
	const struct root *root = source->context->root;
	int *packages FREED = NULL;

	search->scope = SCOPE_PACKAGE;
	search->scale = 1e-3;
	if (counter_is(search->counter, "pkg_temp") &&
	    machine_sockets(source->context->machine, root, &packages) == 1)
		for (EACH(pattern, patterns, ARRAY_SIZE(patterns)))
			if (add_zones(search, root, *pattern))
				return;
}

const struct source_ops thermal_source = { .name = "thermal zone", FILE_SOURCE(find) };
