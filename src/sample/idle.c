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
