/* What the whole machine's figure, total_w, is made of. That is settled when it is probed. */
#pragma once

#include "base/names.h"
#include "column/column.h"

/* Adds "pkg", "ram", "psys" and the ids of devices; nothing unless the column can be measured. */
void total_parts(struct names *parts, const struct columns *columns);

/* Whether it comes from the machine's own meters. */
bool total_is_metered(const struct columns *columns);

/* "the sum of the packages, the memory and gpu0", or "the reading of meter0" */
void text_add_total_parts(struct text *text, const struct columns *columns);

/* "gpu1 and meter0": the watched devices whose energy is integrated from their power. */
void text_add_integrated_devices(struct text *text, const struct topology *topology);
