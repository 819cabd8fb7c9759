/* What differs between the machines on which results were saved, and their settings. */
#pragma once

#include "compare/saved.h"

/*
 * A new array with {"name", "values"} for each thing that differs. There is a value for each file:
 * a string, or null if the file does not say.
 */
json_t *differences_find(const struct saved *files, size_t n_files);
