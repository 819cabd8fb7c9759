/* A run's totals, as parts of the report. */
#pragma once

#include "format/format.h"

/* The main figures, those of each phase, and folded away, every figure of each package. */
void html_add_totals(struct text *out, const struct output_config *config,
		     const struct totals *totals);
