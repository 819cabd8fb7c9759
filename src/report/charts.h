/* What a report charts, and the values that it gathers for that, sample by sample. */
#pragma once

#include "report/page.h"

enum { WHOLE_MACHINE = -1, MAX_HEAT_ROWS = 256 };

struct series {
	const struct column *column;
	size_t cell;  /* its place in each row */
	size_t track; /* its series in the timeline */
	int package;  /* an index, or WHOLE_MACHINE; for a figure of devices, the device's */
	char name[MAX_COLUMN_NAME + 16];
	bool is_limit; /* of the series before it */
};

struct chart {
	const char *id, *title;
	bool is_stacked;
	const char *remainder; /* what the room above a stack stands for */
	bool needs_nonzero;    /* it is left out if all its values are 0 */
	bool has_own_ends; /* its series are of different runs, so a gap in one is not hatched */
	struct series *series; /* all in one unit */
	size_t n_series;
};

/* Busy% of each CPU. Row N has the CPUs whose number divided by `cpus_per_row` is N. */
struct heat {
	struct rows rows; /* without columns if there is no such figure */
	int cpus_per_row;
	struct timeline timeline; /* its series MAX_HEAT_ROWS is the whole machine */
};

struct charts {
	struct chart *items;
	size_t count;
	struct column limit;       /* in watts, which no column of the user's gives */
	struct rows rows, devices; /* with the same columns */
	struct timeline timeline;
	struct heat heat;
	struct stretches stretches;
};

/* The charts must not move afterwards. */
void charts_open(struct charts *charts, const struct output_config *config);
void charts_add(struct charts *charts, const struct interval *interval);

/* At the end: drops the series that never had a value, and the charts that this leaves empty. */
void charts_prune(struct charts *charts);
void charts_close(struct charts *charts);

/* Adds a <figure> for each. `epoch_s` is the date at which the run's time is 0. */
void charts_draw(struct text *out, const struct charts *charts, double epoch_s);

/* As a page spells it: "" for a plain number. */
const char *chart_unit(const struct column *column);
