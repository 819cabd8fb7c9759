/* The Prometheus metrics, and the columns that they come from. Their names never change. */
#pragma once

#include "format/format.h"

#define METRIC_PREFIX "pwrstat_"

/*
 * A gauge is its column's latest value. The other kinds are pairs of counters: STEM_UNIT_total, and
 * what it was measured over, STEM_measured_seconds_total or STEM_measured_cycles_total.
 */
enum metric_kind {
	METRIC_GAUGE,
	METRIC_WORD,          /* a gauge of 1, with the column's word in a label */
	METRIC_AMOUNT,        /* the column's amounts added up, over the time that passed */
	METRIC_PER_TIME,      /* the column's rate or share, over each member's time */
	METRIC_PER_BUSY_TIME, /* its inputs 1 and 2 are MPERF and the TSC */
	METRIC_PER_CYCLE,     /* its input 1 counts cycles */
};

enum metric_flag {
	METRIC_ON_REQUEST = 1 << 0, /* only if --show or --enable asks for it */
	METRIC_BY_STATE = 1 << 1,   /* a label names each column's idle state */
	METRIC_BY_COLUMN = 1 << 2,  /* a label gives each column's key */
	METRIC_OF_SYSTEM = 1 << 3,  /* one series, whatever --by says */
};

struct metric {
	const char *keys; /* a shell pattern for the keys of its columns' definitions */
	const char *stem, *unit, *help;
	double scale; /* from the column's unit to the base unit */
	enum metric_kind kind;
	unsigned flags;

	/* If given, the figures are this one's, and `keys` only serves --show and --hide. */
	const struct column_def *own;
};

/* A metric with one of its columns. */
struct metric_column {
	const struct metric *metric;
	struct column *column;
};

struct metric_columns {
	struct metric_column *items; /* those of one metric are together */
	size_t count;
};

/* The output's selection gives the columns; those that no metric takes by default are left out. */
void metric_columns_init(struct metric_columns *sources, const struct output_config *config);
void metric_columns_free(struct metric_columns *sources);

static inline bool metric_is_pair(const struct metric *metric)
{
	return metric->kind != METRIC_GAUGE && metric->kind != METRIC_WORD;
}
