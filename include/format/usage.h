/* Who used the power, as rows for the logs, the table and the metrics. */
#pragma once

#include "format/format.h"

/* Adds the log's fields, and a row for each name. With NULL for the interval it adds no rows. */
void usage_add_rows(struct records *records, const struct run_info *run,
		    const struct interval *interval);

/* Whether a label of that name would clash with a key of the logs, or a label of the metrics. */
bool usage_owns_key(const struct usage_plan *plan, const char *key);
bool usage_has_label(const struct usage_plan *plan, const char *key);

/* A sentence and a table, for people. */
void usage_add_table(struct doc *doc, const struct output_config *config,
		     const struct interval *interval, bool is_total);

/* The running counters of each name. A zeroed one has none. */
struct usage_series {
	struct named_series *items;
	size_t count;
	bool has_energy;
	enum idle_source idle;
};

void usage_series_add(struct usage_series *series, const struct run_info *run,
		      const struct interval *interval);
void usage_series_write(struct text *out, struct metrics_page *page,
			const struct usage_series *series, const struct usage_plan *plan,
			const struct interval *so_far, bool is_last);
