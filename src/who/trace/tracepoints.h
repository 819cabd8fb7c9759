/* The tracepoints that tell of wake-ups, as this kernel has them. */
#pragma once

#include "base/reason.h"
#include "os/root.h"
#include "who/trace/event.h"

/*
 * Finds the one of entering and leaving sleep, which comes first, and with `all` the others that
 * there are. Returns their number, which is 0 with a reason. The caller frees the list.
 */
size_t tracepoints_find(struct tracepoint **list, const struct root *root, bool all,
			struct reason *why);
