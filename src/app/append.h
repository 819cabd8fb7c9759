/* --append: whether a file can be continued, and in which columns. */
#pragma once

#include "app/outfile.h"

/* Adapts the config to the file. Says what stands in the way, and returns the exit status. */
int append_plan(struct outfiles *files, const struct outfile *file, const struct format *format,
		struct output_config *config);
