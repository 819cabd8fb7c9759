#include "who/output/report.h"

#include <math.h>

const char *const who_by_names[N_WHO_BY] = {
	[WHO_BY_NAME] = "name",           [WHO_BY_PROCESS] = "process", [WHO_BY_UNIT] = "unit",
	[WHO_BY_CONTAINER] = "container", [WHO_BY_CGROUP] = "cgroup",   [WHO_BY_USER] = "user",
};

void who_rank(struct ranking *ranking, const struct who_plan *plan, const struct usage *usage,
	      size_t default_top)
{
	ranking_make(ranking, usage, plan->ranks_wakeups ? RANK_BY_WAKEUPS : RANK_BY_POWER,
		     plan->top ? plan->top : default_top);
}

/* The largest row takes up the difference, since it matters least there. */
void who_round(struct ranking *ranking, size_t offset, int decimals)
{
	double scale = pow(10, decimals), *total = figure_at(&ranking->total, offset);
	double left = round(*total * scale), *largest = NULL;

	*total = left / scale;
	for (size_t i = 0; i < ranking->count; i++) {
		double *figure = figure_at(&ranking->rows[i], offset);

		if (isnan(*figure))
			continue;
		left -= round(*figure * scale);
		*figure = round(*figure * scale) / scale;
		if (!largest || *figure > *largest)
			largest = figure;
	}
	if (largest)
		*largest = fmax(*largest + left / scale, 0);
}
