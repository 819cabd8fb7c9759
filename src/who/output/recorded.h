/* What who adds to a recording, in both directions. man/pwrstat.5 describes it. */
#pragma once

#include "who/output/report.h"

/* Both return a new reference. */
json_t *who_describe_plan(const struct who_plan *plan);
json_t *who_describe_usage(const struct usage *usage);

/* Both trust nothing, and return false for what is not valid. */
bool who_restore_plan(struct who_plan *plan, const json_t *object);

/* The usage is empty, and has its interval's times, which the line must match. */
bool who_restore_usage(struct usage *usage, const json_t *line);
