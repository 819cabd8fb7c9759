/* A progress bar: one line of a terminal, which each call's text overwrites. */
#pragma once

#include "base/text.h"

struct progress {
	const char *activity;
	uint64_t done, total; /* the total is 0 until it is known */
	double left_s;        /* likewise */
};

void text_add_progress(struct text *out, const struct progress *progress, int width);

/* Leaves the line empty, with the cursor at its start. */
void progress_erase(struct text *out, int width);
