/* What the totals say beyond their figures, gathered sample by sample. */
#pragma once

#include "format/throttling.h"

struct phase_highlights {
	size_t n_times; /* that the run entered it */
	double peak_w;  /* of one sample; NAN if none measured the power */
};

struct highlights {
	const struct run_info *run;
	const struct factors *factors;
	struct energy_rows *energy;
	double peak_w; /* of the answer's power, in one sample; or NAN */
	struct throttling throttling;
	struct rows power; /* its one column, if it has any, is the one whose peaks are kept */
	char peak_name[MAX_COLUMN_NAME + 4];
	struct phase_highlights *phases; /* parallel to those of the totals, but may be fewer */
	size_t n_phases, current_phase;
};

/* For a format's select(). */
void highlights_want(struct output_config *config);

void highlights_init(struct highlights *highlights, const struct output_config *config);
void highlights_free(struct highlights *highlights);

/* Returns whether anything was throttled in this sample. */
bool highlights_add(struct highlights *highlights, const struct interval *interval,
		    const struct totals *so_far);

/* Each adds a sentence, or nothing if there is nothing to say. */
void highlights_add_throttling(struct text *out, const struct highlights *highlights,
			       const struct totals *totals);
void highlights_add_battery(struct text *out, const struct highlights *highlights,
			    const struct totals *totals);
void highlights_add_suspend(struct text *out, const struct totals *totals);
