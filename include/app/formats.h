/* Which formats there are. A list of them ends with NULL, and its first is the default. */
#pragma once

#include "app/options.h"

/* Those for the intervals of a run, live or replayed; and those that can show its usage. */
extern const struct format *const interval_formats[], *const usage_formats[];

/* By name, or by the path's extension before any .zst, in any letter case; NULL if there is none.
 */
const struct format *format_by_name(const struct format *const *formats, const char *name);
const struct format *format_for_path(const struct format *const *formats, const char *path);

/* That of the path's extension, or else of -f, or else the default. The path may be NULL. */
const struct format *format_chosen(const struct options *options, const char *path);

/* Whether -f or -o asks for a format of that kind, or of that name. */
bool format_is_chosen(const struct options *options, enum format_kind kind);
bool format_is_named(const struct options *options, const char *name);

/* Warns if the path, which may be NULL, ends as files of another format do. */
void format_check_path(const struct format *format, const char *path);
