/* Says why Limit% is missing where the draw refutes a limit that is either off or locked. */
#pragma once

#include "base/reason.h"
#include "column/rows.h"

/* A zeroed one does nothing, as on a machine that has no such limit. */
struct limit_check {
	const struct column *limit;
	struct rows rows;
};

/* Once the catalogue is laid out. */
void limit_check_init(struct limit_check *check, struct columns *columns);
void limit_check_free(struct limit_check *check);

void limit_check_sample(struct limit_check *check, const struct interval *interval,
			struct notices *notices);
