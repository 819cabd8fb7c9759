/* What totals open with: the energy, what it is made of, and what it costs. */
#pragma once

#include "column/total.h"
#include "document/document.h"
#include "text/records.h"

#define JOULES_PER_KWH 3.6e6

/* Over less than this, RAPL's steps of a millisecond would pass for a peak. */
#define SHORTEST_PEAK_NS (20 * NS_PER_MS)

/* The best figure for the machine, and the parts that it may hold. */
enum { ENERGY_TOTAL, ENERGY_GPUS, ENERGY_PROCESSORS, ENERGY_MEMORY, N_ENERGIES };

/* NAN is missing. */
struct energy {
	double joules[N_ENERGIES], mean_w;
	bool is_partial; /* the total lacks some of the time */
};

/* The columns of joules; NULL for one that is not measured. */
struct energy_columns {
	struct column *items[N_ENERGIES];
};

/* Chooses them, `among` those unless that is NULL, and makes their counters wanted. */
struct energy_columns energy_want(struct columns *columns, const struct selection *among);

struct energy_rows {
	struct energy_columns columns;
	struct coverage coverage;
	struct rows rows; /* its owner frees them */
};

void energy_rows_init(struct energy_rows *rows, const struct columns *all,
		      struct energy_columns columns);
struct energy energy_of(struct energy_rows *rows, const struct interval *interval);

/* Whether the total is a meter's, of all that the machine draws. */
bool energy_is_from_wall(const struct coverage *coverage);

/* --pue, --co2 and --price. Each gives one figure, which a zeroed one leaves out. */
enum { FACTOR_PUE, FACTOR_CO2, FACTOR_PRICE, N_FACTORS };

struct factors {
	struct factor {
		bool is_given;
		double value;
	} items[N_FACTORS];
};

extern const struct field factor_fields[N_FACTORS];
extern const char *const factor_names[N_FACTORS]; /* in tables; NULL for one that they lack */

#define FOR_EACH_FACTOR(which, factors)                 \
	for (int which = 0; which < N_FACTORS; which++) \
		if ((factors)->items[which].is_given)

static inline bool factors_are_given(const struct factors *factors)
{
	return FIND_ROW(factors->items, it->is_given);
}

double factor_apply(const struct factors *factors, int which, double joules);

/* For a table's cells, in which a star marks a part. */
struct phrase phrase_part(struct phrase words, bool is_part);
struct phrase phrase_factor(const struct factors *factors, int which, struct energy energy);

/* The member that says what was given, and whether the figures are only lower bounds. */
void json_write_factors(struct json_writer *json, const struct factors *factors, bool is_bound);

/* To three or four digits, in the unit that suits the size: "414.4 kWh", "13.8 kW", or "-". */
struct phrase phrase_energy(double joules);
struct phrase phrase_power(double watts);
struct phrase phrase_time(double seconds);

struct answer {
	struct energy energy;
	double seconds, peak_w;
	const char *place; /* such as " on 4 hosts"; may be NULL */
	const struct coverage *coverage;
	bool is_incomplete;
};

/* Adds nothing without a total. */
void answer_add(struct doc *doc, const struct answer *answer, const struct factors *factors);
