/* What a run's page charts, and the values that it gathers for that, sample by sample. */
#pragma once

#include "report/page.h"

struct charts *charts_open(const struct output_config *config);
void charts_add(struct charts *charts, const struct interval *interval);

/* At the end: adds a <figure> for each. `epoch_s` is the date at which the run's time is 0. */
void charts_draw(struct text *out, struct charts *charts, double epoch_s);

/* Says how far a long run's were thinned. */
void charts_add_notes(struct doc *doc, const struct charts *charts);
void charts_close(struct charts *charts);
