/* Time in the platform's low-power idle, as ACPI's LPIT table has the firmware count it. */
#include "source/files.h"

#define CPU_FILE CPU_DIR "/cpuidle/low_power_idle_cpu_residency_us"
#define SYSTEM_FILE CPU_DIR "/cpuidle/low_power_idle_system_residency_us"
#define PMC_FILE "/sys/kernel/debug/pmc_core/slp_s0_residency_usec"

static void find(struct source *source, struct search *search)
{
	const struct root *root = source->context->root;
	bool of_cpu = counter_is(search->counter, "cpu_lpi");

	if (!of_cpu && !counter_is(search->counter, "system_lpi"))
		return;
	search->scope = SCOPE_SYSTEM;
	search->scale = 1e-6;
	if (of_cpu)
		search_add(search, 0, CPU_FILE);
	else if (!root_exists(root, SYSTEM_FILE) && root_exists(root, PMC_FILE))
		search_add(search, 0, PMC_FILE);
	else
		search_add(search, 0, SYSTEM_FILE);
}

const struct source_ops lpi_source = { .name = "LPIT", FILE_SOURCE(find) };
