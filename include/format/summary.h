/* A run's totals for people, and what they say beyond their figures. */
#pragma once

#include "format/grid.h"
#include "format/throttling.h"

#define ENERGY_IS_SHARED "Energy is that of the hardware, whichever process used it"
#define ENERGY_CAVEAT ENERGY_IS_SHARED ", and is not wall power."

/* What is gathered sample by sample. */
struct summary {
	const struct output_config *config;
	struct energy_rows energy;
	size_t n_samples; /* the totals also count those that were taken only to be saved */
	double peak_w;    /* of the answer's power, in one sample; NAN with the service's steps */
	struct throttling throttling;
	struct rows power; /* its one column, if it has any, is the one whose peaks phases keep */
	struct phrase peak_name;
	struct phase_summary {
		size_t n_times; /* that the run entered it */
		double peak_w;  /* of one sample; NAN if none measured the power */
	} * phases;             /* parallel to those of the totals, but may be fewer */
	size_t n_phases, current_phase;
};

/* A format's select(). A table's also adds a hybrid's core types, and a command's ratios. */
void summary_want(struct output_config *config);
void summary_select(struct output_config *config);

/* Whether the column is in a table's selection only for the sake of the totals. */
bool summary_owns(const struct output_config *config, const struct column *column);

void summary_init(struct summary *summary, const struct output_config *config);
void summary_free(struct summary *summary);

/* Returns what throttled this sample, or NULL. */
const struct throttling *summary_take(struct summary *summary, const struct interval *interval,
				      const struct totals *so_far);

/* A table's totals; and those parts of them that a report has too. The answer gives the joules. */
void summary_add(struct text *out, struct summary *summary, const struct totals *totals);
double summary_add_answer(struct doc *doc, struct summary *summary, const struct totals *totals);
void summary_add_highlights(struct doc *doc, struct summary *summary, const struct totals *totals);

/* Adds a row for each phase, if there were any, with the main ones of the columns. */
void summary_fill_phases(struct grid *grid, struct summary *summary,
			 const struct selection *columns, const struct totals *totals);

/* The sentences that say how the totals are incomplete, if they are. */
void summary_add_doubts(struct text *out, const struct totals *totals);

/* The caveat, what the total is made of if it is shown, and whose energy is integrated. */
void summary_add_energy_note(struct text *out, const struct output_config *config);

/* Whether a column is one of the few that stand for a run at a glance. */
bool column_is_main(const struct run_info *run, const struct column *column);
