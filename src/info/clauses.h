/* Reads the description of a machine, and makes clauses of its values. */
#pragma once

#include "base/text.h"

#include <jansson.h>

/* Paths are keys joined by dots. What is null or absent gives NULL, "" or a negative number. */
const json_t *info_at(const json_t *object, const char *path);
const char *info_string_at(const json_t *object, const char *path);
double info_number_at(const json_t *object, const char *path);

/* Adds to a list of clauses, after a comma if it is not the first. */
void clause_add(struct text *out, const char *format, ...) PRINTF_LIKE(2);

/* These add a clause about a value, if it is known; a flag only if it is true. */
void clause_number(struct text *out, const json_t *entry, const char *path, const char *before,
		   const char *after);
void clause_string(struct text *out, const json_t *entry, const char *path, const char *before);
void clause_switch(struct text *out, const json_t *entry, const char *path, const char *name);
void clause_flag(struct text *out, const json_t *entry, const char *path, const char *words);
void clause_range(struct text *out, const json_t *entry, const char *before, const char *min,
		  const char *max, const char *after);
void clause_count(struct text *out, const json_t *entry, const char *path, const char *thing);

#define FOR_EACH_ENTRY(entry, array)                                                     \
	for (size_t entry##_index = 0; ((entry) = json_array_get(array, entry##_index)); \
	     entry##_index++)
