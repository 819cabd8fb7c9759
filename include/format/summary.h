/* A run's totals, for people. */
#pragma once

#include "format/grid.h"
#include "format/highlights.h"

#define ENERGY_IS_SHARED "Energy is that of the hardware, whichever process used it"
#define ENERGY_CAVEAT ENERGY_IS_SHARED ", and is not wall power."

/* That caveat, what the total is made of if it is shown, and whose energy is integrated. */
void summary_add_energy_note(struct text *out, const struct columns *columns,
			     const struct selection *shown);

/* The sentences that say how the totals are incomplete, if they are. */
void summary_add_doubts(struct text *out, const struct totals *totals);

/* Returns the run's joules, or NAN. */
double summary_add_answer(struct doc *doc, const struct highlights *highlights,
			  const struct totals *totals);

void summary_add_highlights(struct doc *doc, const struct highlights *highlights,
			    const struct totals *totals);

/* A format's select(): a hybrid's core types, what the highlights need, and a command's ratios. */
void summary_select(struct output_config *config);

/* Whether the column is in the selection only for the sake of the totals. */
bool summary_owns(const struct output_config *config, const struct column *column);

/* Whether a column is one of the few that stand for a run at a glance. */
bool column_is_main(const struct run_info *run, const struct column *column);

/* Fills a zeroed grid with the main ones of the columns. Returns false if there were no phases. */
bool phases_fill(struct grid *grid, const struct selection *columns,
		 const struct highlights *highlights, const struct totals *totals);

void summary_add(struct text *out, const struct output_config *config,
		 const struct highlights *highlights, const struct totals *totals);
