/* The sources that need no more than the name of a file. */
#include "source/files.h"

/* A file that the user added. It is one file whatever scope was asked for, so it counts once. */
static void find_added(struct source *source, struct search *search)
{
	const struct origin *origin = &search->counter->origin;

	if (origin->kind != ORIGIN_FILE)
		return;
	search->scope = SCOPE_SYSTEM;
	search->range = origin->range;
	search_add(search, 0, "%s", origin->path);
	if (!root_exists(source->context->root, "%s", origin->path))
		reason_give(search->why, OBSTACLE_FAULT, "", "there is no file %s", origin->path);
}

const struct source_ops added_file_source = { .name = "file", FILE_SOURCE(find_added) };

/* An isolated CPU may show 0. */
static bool is_known(int64_t khz)
{
	return khz > 0;
}

/* The frequency that cpufreq last saw: a glimpse, not a mean over the interval. */
static void find_frequency(struct source *source, struct search *search)
{
	(void)source;
	if (!counter_is(search->counter, "frequency"))
		return;
	search->scope = SCOPE_CPU;
	search->scale = 1e3;
	search->is_set = is_known;
	search_add_under_cpus(search, "cpufreq/scaling_cur_freq");
	reason_give(search->why, OBSTACLE_ABSENT, "", "no cpufreq driver reports a frequency");
}

const struct source_ops cpufreq_source = { .name = "cpufreq", FILE_SOURCE(find_frequency) };

#define CPU_FILE CPU_DIR "/cpuidle/low_power_idle_cpu_residency_us"
#define SYSTEM_FILE CPU_DIR "/cpuidle/low_power_idle_system_residency_us"
#define PMC_FILE "/sys/kernel/debug/pmc_core/slp_s0_residency_usec"

/* Time in the platform's low-power idle, as ACPI's LPIT table has the firmware count it. */
static void find_lpi(struct source *source, struct search *search)
{
	const struct root *root = source->context->root;
	bool of_cpu = counter_is(search->counter, "cpu_lpi");

	if (!of_cpu && !counter_is(search->counter, "system_lpi"))
		return;
	search->scope = SCOPE_SYSTEM;
	search->scale = 1e-6;
	search_add(search, 0, of_cpu ? CPU_FILE : SYSTEM_FILE);
	if (!of_cpu && !root_exists(root, SYSTEM_FILE) && root_exists(root, PMC_FILE))
		search_add(search, 0, PMC_FILE);
}

const struct source_ops lpi_source = { .name = "LPIT", FILE_SOURCE(find_lpi) };

/* The kernel's counts of thermal throttling. Every CPU repeats its core's and its package's. */
static void find_throttles(struct source *source, struct search *search)
{
	bool of_core = counter_is(search->counter, "core_throttles");

	if (!of_core && !counter_is(search->counter, "pkg_throttles"))
		return;
	search->scope = of_core ? SCOPE_CORE : SCOPE_DIE;
	search_add_under_cpus(search, of_core ? "thermal_throttle/core_throttle_count"
					      : "thermal_throttle/package_throttle_count");
	source_blame_guest(source, search->why);
}

const struct source_ops throttle_source = { .name = "thermal_throttle",
					    FILE_SOURCE(find_throttles) };
