/* The part of the evidence that comes from an interval of the sampler. */
#pragma once

#include "column/rows.h"
#include "why/evidence/evidence.h"

struct survey {
	const struct catalogue *catalogue;
	struct sheet sheet;
	const struct interval
		*start; /* an earlier one, for the status bits that were set by then */
	const struct interval *interval;
	bool load_has_ended; /* so cpufreq's last glimpse of the clock says nothing about it */
};

/* Makes the counters wanted, as far as they can be had. */
void survey_plan(struct survey *survey, struct columns *columns);
void survey_free(struct survey *survey);

/* Fills in the figures, their gaps and the load. The evidence must have its settings. */
void survey_fill(struct survey *survey, struct evidence *evidence);
