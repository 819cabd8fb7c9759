#include "sample/totals.h"

#include <stdio.h>

void totals_init(struct totals *totals, const struct catalogue *catalogue, bool keeps_phases)
{
	*totals = (struct totals){ .catalogue = catalogue, .keeps_phases = keeps_phases };
	interval_init(&totals->all, catalogue);
}

static struct interval *find_phase(struct totals *totals, const char *name)
{
	struct interval phase;

	for (size_t i = totals->n_phases; i-- > 0;)
		if (strcmp(totals->phases[i].phase, name) == 0)
			return &totals->phases[i];
	if (totals->n_phases <= MAX_PHASES) {
		interval_init(&phase, totals->catalogue);
		if (alloc_failed() || !PUSH(totals->phases, totals->n_phases, phase)) {
			interval_free(&phase);
			return NULL;
		}
	}
	return &totals->phases[totals->n_phases - 1];
}

void totals_add(struct totals *totals, const struct interval *interval)
{
	interval_merge(&totals->all, interval, totals->catalogue);
	totals->n_intervals++;
	totals->n_incomplete += !interval_is_complete(interval, totals->catalogue);
	if (!totals->keeps_phases)
		return;
	struct interval *phase = find_phase(totals, interval->phase);

	if (!phase)
		return;
	interval_merge(phase, interval, totals->catalogue);
	if (phase - totals->phases == MAX_PHASES)
		snprintf(phase->phase, sizeof(phase->phase), POOLED_PHASES);
}

void totals_free(struct totals *totals)
{
	for (size_t i = 0; i < totals->n_phases; i++)
		interval_free(&totals->phases[i]);
	free(totals->phases);
	interval_free(&totals->all);
}
