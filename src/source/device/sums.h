/* Which devices add up to the GPUs', the meters' and the whole machine's power. No I/O. */
#pragma once

#include "source/device/reader.h"

/* Decides by the readers' first readings. A reader's unit is its index in `devices`. */
void sums_choose_members(struct device *devices, const struct readers *readers);
