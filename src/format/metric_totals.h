/* The running value of each metric's series. Unless CPUs appear, adding to it does not allocate. */
#pragma once

#include "format/metrics.h"

struct metric_series {
	double value;    /* in base units */
	double measured; /* the other half of a pair: it rises exactly when the value could */
	bool is_current; /* the last interval measured it */
};

struct metric_total {
	struct metric_column source;
	enum grouping by;             /* what one series stands for */
	struct metric_series *series; /* by unit */
	struct rows rows;
};

struct metric_totals {
	struct metric_columns sources;
	struct metric_total *totals; /* parallel to the sources */
};

void metric_totals_init(struct metric_totals *metric_totals, const struct output_config *config);
void metric_totals_add(struct metric_totals *metric_totals, const struct interval *interval);
void metric_totals_free(struct metric_totals *metric_totals);
