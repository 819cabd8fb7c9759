/* The formats of a comparison. Their subject is a struct trial_report made here. */
#pragma once

#include "compare/matching.h"
#include "trial/report.h"

extern const struct format *const compare_formats[];

struct trial_report compare_report_make(const struct matching *matching);
