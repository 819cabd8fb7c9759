/* The figures that top shows: those of one interval, of a reference, and their recent history. */
#pragma once

#include "format/format.h"

/* Wider than any window, at a sample for each column. */
enum { HISTORY_SAMPLES = 1024 };

enum trend {
	TREND_BATTERY,
	TREND_POWER,
	TREND_GPUS,
	TREND_CLOCK,
	TREND_HEAT,
	TREND_BUSY,
	N_TRENDS
};

/* The history has a series for each trend, and then for each device's watts. */
enum { MAX_GRAPHED_DEVICES = 16, N_SERIES = N_TRENDS + MAX_GRAPHED_DEVICES };

/* A series at one sample. Either is NAN if there is none. */
struct datum {
	float value, limit;
};

enum map_figure { MAP_BUSY, MAP_CLOCK, MAP_SLEEP, MAP_HEAT, N_MAP_FIGURES };

enum row_set { PACKAGE_ROWS, CPU_ROWS, DEVICE_ROWS, N_ROW_SETS };

/* An interval that is kept, with its rows, each set of which is filled when it is first shown. */
struct moment {
	struct interval interval; /* of length 0 while there is none */
	struct rows rows[N_ROW_SETS];
	bool is_filled[N_ROW_SETS];
};

/* A number, and the same at the reference. Either is NAN if it is missing. */
struct number {
	double value, before;
};

struct figures {
	const struct run_info *run;
	struct selection unhidden, columns[N_ROW_SETS];
	struct selection table; /* the CPUs' columns that their table has */
	struct selection cpu_states, package_states;
	struct selection mapped[N_MAP_FIGURES]; /* each one's are added up */
	struct column *trends[N_TRENDS];        /* NULL for one that the machine lacks */
	struct column *energy, *limit_pct;      /* the second is of the packages' power */
	struct column *battery;                 /* its trend, once the machine has run on it */

	struct moment now, reference;
	struct rows history_rows; /* of the devices, with the trends in their summary */
	struct rows energy_rows;  /* since the start; without a column if there is no energy */
	struct datum history[HISTORY_SAMPLES][N_SERIES];
	uint64_t n_samples, n_shown;
	int64_t run_ns;
};

/* Chooses the columns, and makes their counters wanted. */
void figures_plan(struct figures *figures, const struct run_info *run);

/* Once the catalogue is laid out. */
void figures_open(struct figures *figures);
void figures_free(struct figures *figures);

/* Every interval goes into the history. Only figures_show() makes it the one on the screen. */
void figures_record(struct figures *figures, const struct interval *interval);
void figures_show(struct figures *figures, const struct interval *interval,
		  const struct totals *so_far);

/* Takes the interval on the screen as the reference, or drops the reference if there is one. */
void figures_toggle_reference(struct figures *figures);

static inline bool figures_have_reference(const struct figures *figures)
{
	return figures->reference.interval.length_ns;
}

/* NULL unless the column of that key is measured and is one of that set's. */
struct column *figures_column(const struct figures *figures, enum row_set set, const char *key);

const struct rows *moment_rows(struct moment *moment, enum row_set set);

/* A CPU's row also gives the figures of its core. The column may be NULL. */
struct cell moment_cell(struct moment *moment, enum row_set set, int row,
			const struct column *column);
struct number figures_get(struct figures *figures, enum row_set set, int row,
			  const struct column *column);

/* The counter's value for the whole machine, or NAN. */
double figures_level(const struct figures *figures, const char *name);

/* The datum that many samples before the one on the screen. */
struct datum figures_past(const struct figures *figures, int series, uint64_t age);
