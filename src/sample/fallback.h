/*
 * A source that stands still or fails gives way to the next one. That is read beside it, and fills
 * in only the readings that are lost, until the first works again or the next fails too.
 */
#pragma once

#include "sample/delta.h"
#include "sample/hotplug.h"
#include "sample/source_set.h"

struct fallback;

/* It starts zeroed but for the set, and costs nothing while every source works. */
struct fallbacks {
	struct source_set *source_set;
	struct fallback **items;
	size_t count;
};

/* Notes that the counter stood still or could not be read in this step. */
void fallbacks_call_for(struct fallbacks *fallbacks, const struct counter *counter);

/* Mends a step that has just been filled in. `span` is NULL if no count lived through it. */
void fallbacks_fill(struct fallbacks *fallbacks, struct interval *step, const struct span *span,
		    const struct hotplug *hotplug);

void fallbacks_close(struct fallbacks *fallbacks);
