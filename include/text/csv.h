/* Cells of CSV, as in RFC 4180. */
#pragma once

#include "base/text.h"

/* Adds a user's text as a cell that a spreadsheet will not run. */
void csv_add_string(struct text *out, const char *string);
