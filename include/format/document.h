/* Cells and rows as JSON. Each function returns a new reference. */
#pragma once

#include "column/rows.h"
#include "text/json.h"

/* A number with the decimals that logs give it, a string, or null. */
json_t *document_cell(const struct column *column, struct cell cell);

/* An object of the row's cells by key. Ids that do not apply to the row are left out. */
json_t *document_row(const struct rows *rows, int row);
