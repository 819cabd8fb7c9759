/* Pieces of JSON documents. Each returns a new reference. */
#pragma once

#include "column/rows.h"

#include <jansson.h>

/* A number with the decimals that logs give it, a string, or null. */
json_t *document_cell(const struct column *column, struct cell cell);

/* An object of the row's cells by key. Ids that do not apply to the row are left out. */
json_t *document_row(const struct rows *rows, int row);

/* Any bytes as a string, and a NULL-terminated list of them as an array; null for NULL. */
json_t *document_string(const char *bytes);
json_t *document_strings(char *const *list);

/* Adds the document, indented and with a final newline, and releases it. */
void text_add_document(struct text *out, json_t *document);
