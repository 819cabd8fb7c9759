/*
 * --append: whether a file can be continued, and in which columns.
 * Both functions say what stands in the way, and return the exit status.
 */
#pragma once

#include "app/outfile.h"

/* Adapts the config to the file, which it does not change. */
int append_plan(struct outfiles *files, const struct outfile *file, const struct format *format,
		struct output_config *config);

/* Once the file is claimed: ends a last line that is whole, and removes one that is torn. */
int append_start(struct outfiles *files, struct outfile *file, const struct format *format,
		 const struct output_config *config);
