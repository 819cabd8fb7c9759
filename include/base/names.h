/* A list of strings that it owns. A zeroed one is empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct names {
	char **items;
	size_t count;
};

/* Returns the copy, or NULL. */
char *names_add(struct names *names, const char *name);

/* Adds the trimmed, non-empty parts of a list such as "a, b,c". */
void names_split(struct names *names, const char *list, const char *separators);

bool names_have(const struct names *names, const char *name);

/* Sorts numbers by value, so that "hwmon2" comes before "hwmon10". */
void names_sort(struct names *names);

void names_free(struct names *names);
