/* An interval's readings in few bytes, without loss, and only for the units that exist. */
#pragma once

#include "base/text.h"
#include "sample/interval.h"

void interval_pack(struct text *out, const struct interval *interval,
		   const struct catalogue *catalogue);

/* Into a cleared interval. The topology may have grown since. */
void interval_unpack(struct interval *interval, const uint8_t *bytes,
		     const struct catalogue *catalogue);
