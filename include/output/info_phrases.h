/* The topics that `pwrstat info` puts into words, and how it reads its document. */
#pragma once

#include "base/text.h"

#include <jansson.h>

struct topic {
	const char *label;

	/* An array, each of whose entries gets a phrase; or NULL for one about the document. */
	const char *entries_path;

	/* It adds nothing where there is nothing to say. */
	void (*phrase)(struct text *out, const json_t *entry);

	bool is_detail; /* for --verbose only */
};

extern const struct topic info_topics[];
extern const size_t n_info_topics;

/* Paths are keys joined by dots. What is null or absent gives NULL, "" or a negative number. */
const json_t *info_at(const json_t *object, const char *path);
const char *info_string_at(const json_t *object, const char *path);
double info_number_at(const json_t *object, const char *path);

/* Adds to a list of clauses, after a comma if it is not the first. */
void info_add_clause(struct text *out, const char *format, ...) PRINTF_LIKE(2);

#define FOR_EACH_ENTRY(entry, array)                                                     \
	for (size_t entry##_index = 0; ((entry) = json_array_get(array, entry##_index)); \
	     entry##_index++)
