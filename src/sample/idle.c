#include "sample/idle.h"

/* The scheduler counts hundredths of a second, and also takes the way into a state for idle. */
#define SLACK_S 0.03
#define SLACK_SHARE 0.25

bool idle_is_unaccounted(const struct interval *interval, int cpu, double idle_s)
{
	const struct catalogue *catalogue = interval->catalogue;
	double left_s = idle_s - SLACK_S - SLACK_SHARE * to_seconds(interval->length_ns);

	for (size_t i = 0; i < catalogue->count && left_s > 0; i++) {
		const struct counter *counter = catalogue->counters[i];

		if (!(counter->traits & COUNTER_CREDITED_LATE) || counter->is_foreign)
			continue;
		if (!counter->wanted || counter->scope != SCOPE_CPU)
			return false;
		left_s -= reading_scaled(interval_reading(interval, counter, cpu), counter);
	}
	return left_s > 0;
}

const struct counter *idle_time_if_unwoken(const struct catalogue *catalogue)
{
	const struct counter *idle = catalogue_find(catalogue, "idle_time", "");
	const struct counter *tsc = catalogue_find(catalogue, "tsc", "");
	bool has_states =
		FIND(catalogue->wanted, catalogue->n_wanted, (*it)->traits & COUNTER_CREDITED_LATE);

	return has_states && idle && tsc && idle->wanted && !tsc->wanted ? idle : NULL;
}

bool idle_explain(const struct interval *interval, const struct counter *idle,
		  struct notices *notices)
{
	const struct topology *topology = interval->catalogue->topology;

	for (int cpu = 0; cpu < topology->count[SCOPE_CPU]; cpu++) {
		if (!idle_is_unaccounted(
			    interval, cpu,
			    reading_amount(interval_reading(interval, idle, cpu), idle)))
			continue;
		notices_add(notices, "idle states are missing where a CPU slept on, since the "
				     "kernel counts a sleep only when it ends; with access to perf "
				     "or the MSRs, as under sudo, pwrstat can wake it");
		return true;
	}
	return false;
}
