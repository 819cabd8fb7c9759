#pragma once

#include "source/source.h"

/* The cause of a refused perf_event_open(), and its cure. It uses the root and the privilege. */
void perf_explain_refusal(struct reason *why, int error, const char *label,
			  const struct source_context *context);
