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

static bool fits(const char *pattern, const char *name)
{
	return fnmatch(pattern, name, FNM_EXTMATCH | FNM_CASEFOLD) == 0;
}

static bool add_zones(struct search *search, const struct root *root, const char *pattern)
{
	bool found = false;
	char type[32];

	FOR_EACH_IN_FOLDER(zone, root, "thermal_zone", THERMAL_DIR) {
		root_read_line(root, type, sizeof(type), THERMAL_DIR "/%s/type", zone);
		if (fits(pattern, type)) {
			search_add(search, 0, THERMAL_DIR "/%s/temp", zone);
			found = true;
		}
	}
	return found;
}

static bool add_hwmons(struct search *search, const struct root *root, const char *pattern)
{
	struct hwmons hwmons = hwmon_list(root);
	bool found = false;

	for (size_t i = 0; i < hwmons.count; i++) {
		if (fits(pattern, hwmons.items[i].name)) {
			search_add(search, 0, "%s/temp1_input", hwmons.items[i].folder);
			found = true;
		}
	}
	free(hwmons.items);
	return found;
}

static void find(struct source *source, struct search *search)
{
	const struct root *root = source->context->root;
	int *packages;

	if (!counter_is(search->counter, "pkg_temp"))
		return;
	bool done = machine_sockets(source->context->machine, root, &packages) != 1;

	free(packages);
	search->scope = SCOPE_PACKAGE;
	search->scale = 1e-3;
	for (size_t i = 0; i < ARRAY_SIZE(patterns) && !done; i++)
		done = add_zones(search, root, patterns[i]) ||
		       add_hwmons(search, root, patterns[i]);
}

const struct source_ops thermal_source = { .name = "thermal zone", FILE_SOURCE(find) };
