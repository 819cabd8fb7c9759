/* A run's totals, for people. */
#pragma once

#include "format/format.h"

#define ENERGY_CAVEAT \
	"Energy is that of the hardware, whichever process used it, and is not wall power."

/* A format's select(): a command's totals also give the derived ratios. */
void summary_select(struct output_config *config);

/* Whether the column is in the selection only for the sake of the totals. */
bool summary_owns(const struct output_config *config, const struct column *column);

void summary_add(struct text *out, const struct output_config *config, const struct totals *totals);
