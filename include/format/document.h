/* A row as JSON, for documents that are built whole. */
#pragma once

#include "column/rows.h"
#include "text/json.h"

/*
 * A new object of the row's cells by key: numbers with the decimals that logs give them, strings
 * or null. Ids that do not apply to the row are left out.
 */
json_t *document_row(const struct rows *rows, int row);
