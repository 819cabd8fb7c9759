/* The list of sources, and what several of them have to say or do alike. */
#include "source/source.h"

#include "machine/model.h"
#include "source/files.h"

#include <stdio.h>

extern const struct source_ops sweep_start_source, perf_source, tsc_source, powercap_source,
	msr_source, hwmon_source, thermal_source, cppc_source, battery_source, cpufreq_source,
	throttle_source, graphics_source, uncore_source, lpi_source, added_file_source, ids_source,
	stat_source, interrupts_source, cpuidle_source, service_source, sweep_end_source;

/*
 * cpuidle comes late: a CPU adds to its figures only after one of the others has woken it. The
 * sources that may wait for a helper process come after all that read a CPU, and the battery after
 * its own helper.
 */
const struct source_ops *const all_sources[] = {
	&sweep_start_source, &perf_source,       &tsc_source,       &powercap_source,
	&msr_source,         &hwmon_source,      &thermal_source,   &cppc_source,
	&cpufreq_source,     &throttle_source,   &graphics_source,  &uncore_source,
	&lpi_source,         &added_file_source, &ids_source,       &stat_source,
	&interrupts_source,  &cpuidle_source,    &processor_source, &device_source,
	&battery_source,     &service_source,    &sweep_end_source,
};

const size_t n_sources = ARRAY_SIZE(all_sources);

bool source_init(struct source *source, const struct source_ops *ops,
		 const struct source_context *context)
{
	*source = (struct source){ ops, context, .state = alloc_zeroed(ops->state_size, 1) };
	return source->state;
}

void source_close(struct source *source)
{
	if (source->state && source->ops->close)
		source->ops->close(source);
	files_close(source);
	free((void *)source->counters);
	free(source->state);
	*source = (struct source){ 0 };
}

int source_keep_fd(const struct source *source, int fd)
{
	if (fd <= source->context->max_fd)
		return fd;
	file_close(&fd);
	return -EMFILE;
}

bool *source_slot_flags(const struct source *source)
{
	const struct counter *last = source->counters[source->n_counters - 1];

	return ALLOC(bool, last->slot + source->context->machine->topology.capacity[last->scope]);
}

void source_complain(const struct source *source, const struct counter *counter, int error,
		     const struct reason *why)
{
	struct notices *notices = source->context->notices;
	const char *fewer = source->context->wording.fewer;

	/* The CPU has just gone offline, which gets its own notice. */
	if (error == -ENODEV || error == -ENOENT || error == -ENXIO)
		return;
	if (error == -EMFILE)
		notices_once(notices,
			     "some figures are missing: the limit of %lu open files is too low "
			     "and cannot be raised; raise it with ulimit -Hn%s%s",
			     process_open_file_limit(), fewer ? ", or " : "", fewer ? fewer : "");
	else
		notices_once(notices, "%s is missing in places: %s",
			     why->obstacle == OBSTACLE_DENIED ? "some of the data" : counter->what,
			     reason_text(why).text);
}

bool source_blame_guest(const struct source *source, struct reason *why)
{
	if (!machine_has(source->context->machine, FEATURE_GUEST))
		return false;
	reason_give(why, OBSTACLE_ABSENT, "run pwrstat on the host",
		    "this virtual machine hides those counters");
	return true;
}

void source_advise_module(const struct source *source, struct reason *why, const char *verb,
			  const char *module, const char *cause)
{
	char cure[64];

	snprintf(cure, sizeof(cure), "%s: sudo modprobe %s", verb, module);
	if (root_exists(source->context->root, "/sys/module/%s", module))
		reason_give(why, OBSTACLE_ABSENT, "",
			    "the driver %s is loaded, but finds nothing to read on this processor",
			    module);
	else
		reason_give(why, OBSTACLE_ABSENT, cure, "%s", cause);
}

double source_cycle_scale(const struct counter *counter, const struct identity *identity)
{
	bool counts_cycles = counter_is(counter, "aperf") || counter_is(counter, "mperf");

	return counts_cycles && model_of(identity).traits & QUIRK_PHI ? 1024 : 1;
}
