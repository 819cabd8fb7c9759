/* The table of the whole machine: one line for each sample, under a header that comes back. */
#pragma once

#include "format/grid.h"
#include "format/throttling.h"

struct lines {
	const struct output_config *config;
	struct rows rows;
	struct grid grid;
	bool shows_seconds, shows_throttling;
	struct text header, scratch;
	int n_since_header;
};

void lines_init(struct lines *lines, const struct output_config *config,
		const struct selection *columns);
void lines_free(struct lines *lines);

/* `throttling` is NULL unless this sample was throttled. */
void lines_add(struct text *out, struct lines *lines, const struct interval *interval,
	       const char *time, const struct throttling *throttling);

/* The next line gets a header. */
static inline void lines_restart(struct lines *lines)
{
	text_clear(&lines->header);
}
