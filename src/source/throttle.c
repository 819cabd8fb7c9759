/* The kernel's counts of thermal throttling. Every CPU repeats its core's and its package's. */
#include "source/files.h"

static void find(struct source *source, struct search *search)
{
	bool of_core = counter_is(search->counter, "core_throttles");

	if (!of_core && !counter_is(search->counter, "pkg_throttles"))
		return;
	search->scope = of_core ? SCOPE_CORE : SCOPE_DIE;
	search_add_under_cpus(search, of_core ? "thermal_throttle/core_throttle_count"
					      : "thermal_throttle/package_throttle_count");
	source_blame_guest(source, search->why);
}

const struct source_ops throttle_source = { .name = "thermal_throttle", FILE_SOURCE(find) };
