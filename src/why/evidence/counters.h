/* The part of the evidence that comes from an interval of the sampler. */
#pragma once

#include "column/rows.h"
#include "why/evidence/evidence.h"

struct why_counters {
	const struct catalogue *catalogue;
	struct rows rows;
	const struct interval
		*start; /* an earlier one, for the status bits that were set by then */
	const struct interval *interval;
	bool load_has_ended; /* so cpufreq's last glimpse of the clock says nothing about it */
};

enum counters_wanted {
	COUNTERS_CHEAP, /* those that can be read each second */
	COUNTERS_ALL,
};

/* Makes the counters wanted, as far as they can be had. */
void why_counters_plan(struct why_counters *counters, struct columns *columns,
		       enum counters_wanted wanted);
void why_counters_free(struct why_counters *counters);

/* Fills in the figures, their gaps and the load. The evidence must have its settings. */
void why_counters_fill(struct why_counters *counters, struct evidence *evidence);
