/* Which formats there are. A list of them ends with NULL, and its first is the default. */
#pragma once

#include "format/format.h"

/* Those for the intervals of a run, live or replayed. */
extern const struct format *const interval_formats[];

/* By name or by the path's extension, in any letter case; NULL if there is none. */
const struct format *format_by_name(const struct format *const *formats, const char *name);
const struct format *format_for_path(const struct format *const *formats, const char *path);
