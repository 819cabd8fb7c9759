/*
 * --append: whether a file can be continued, and in which columns.
 * Both functions say what stands in the way, and return the exit status.
 */
#pragma once

#include "app/outfile.h"

/* Adapts the config to the file, which it does not change. */
int append_plan(struct outfiles *files, const struct outfile *file, const struct format *format,
		struct output_config *config);

/* What is to be done to a log before its first new row. A zeroed one empties it. */
struct log_start {
	off_t n_kept;     /* of its bytes */
	struct text text; /* follows them */
	char *news;       /* for the user; may be NULL */
};

/* Once the file is claimed: a last line that is whole gets its end, and one that may be torn goes.
 */
int append_find_start(struct outfiles *files, const struct outfile *file,
		      const struct format *format, const struct output_config *config,
		      struct log_start *start);
