/* What who's formats show, and get as their settings. They take their rows from here. */
#pragma once

#include "format/format.h"
#include "who/model/usage.h"
#include "who/watch.h"

extern const char *const who_by_names[N_WHO_BY];

/* What holds for a whole run, and is in its recording's header. */
struct who_plan {
	enum who_by by;
	bool ranks_wakeups;
	bool is_polled; /* so that sleeps stand in for wake-ups */
	int n_packages, n_gpus;
	uint64_t top; /* 0 if it was not given */
};

struct who_report {
	struct who_plan plan;
	struct usage now, total;
	uint64_t n_intervals;
};

extern const struct format who_table_format, who_csv_format, who_jsonl_format, who_json_format,
	who_prom_format;

/* `default_top` stands unless the user gave one. */
void who_rank(struct ranking *ranking, const struct who_plan *plan, const struct usage *usage,
	      size_t default_top);

/* Rounds one figure of all rows to those decimals, so that they still add up to the total's. */
void who_round(struct ranking *ranking, size_t offset, int decimals);

static inline double *figure_at(struct ranked *row, size_t offset)
{
	return (double *)((char *)row + offset);
}

/* Whether a label of that name would clash with a key of the logs or a label of the metrics. */
bool who_owns_key(const char *key);

/* The table for people. */
void who_add_table(struct text *out, const struct who_plan *plan, const struct usage *usage,
		   bool is_total, const struct terminal *terminal);

#define IDLE_UNKNOWN_TEXT                                                                   \
	"idle power is not known yet, so the other rows include it; let the load vary, or " \
	"give --idle-watts"
#define GPU_IDLE_UNKNOWN_TEXT "GPU's idle power is not known yet, so its users' rows include it"
