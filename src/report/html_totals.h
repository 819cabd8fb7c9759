/* A run's totals, as parts of the report. */
#pragma once

#include "format/highlights.h"

/* The main figures, those of each phase, and folded away, every figure of each package. */
void html_add_totals(struct text *out, const struct output_config *config,
		     const struct highlights *highlights, const struct totals *totals);
