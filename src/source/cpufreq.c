/* The frequency that cpufreq last saw: a glimpse, not a mean over the interval. */
#include "source/files.h"

/* An isolated CPU may show 0. */
static bool is_known(int64_t khz)
{
	return khz > 0;
}

static void find(struct source *source, struct search *search)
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

const struct source_ops cpufreq_source = { .name = "cpufreq", FILE_SOURCE(find) };
