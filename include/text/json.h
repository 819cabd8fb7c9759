/* Pieces of JSON documents. Those that return a value return a new reference. */
#pragma once

#include "base/text.h"

#include <jansson.h>

/* Any bytes as a string, and a NULL-terminated list of them as an array; null for NULL. */
json_t *document_string(const char *bytes);
json_t *document_strings(char *const *list);

/* null for a value that is not finite. */
json_t *document_number(double value);

/* Adds the value as json_dumps() gives it, with no character that a terminal would act on. */
void text_add_json(struct text *out, const json_t *value, size_t flags);

/* Adds the document, indented and with a final newline, and releases it. */
void text_add_document(struct text *out, json_t *document);

/* Adds any bytes as a JSON string, with its quotes. */
void json_add_string(struct text *out, const char *string);
