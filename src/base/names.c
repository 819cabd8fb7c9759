#include "base/names.h"

#include "base/alloc.h"
#include "base/parse.h"

#include <string.h>

char *names_add(struct names *names, const char *name)
{
	char *copy = alloc_string(name);

	if (copy && PUSH(names->items, names->count, copy))
		return copy;
	free(copy);
	return NULL;
}

void names_split(struct names *names, const char *list, const char *separators)
{
	char *copy = alloc_string(list);

	for (char *rest = copy; rest;) {
		const char *name = parse_trim(strsep(&rest, separators));

		if (*name)
			names_add(names, name);
	}
	free(copy);
}

bool names_have(const struct names *names, const char *name)
{
	return FIND(names->items, names->count, strcmp(*it, name) == 0);
}

static int compare_names(const void *a, const void *b)
{
	return strverscmp(*(char *const *)a, *(char *const *)b);
}

void names_sort(struct names *names)
{
	if (names->count)
		qsort(names->items, names->count, sizeof(char *), compare_names);
}

void names_free(struct names *names)
{
	for (size_t i = 0; i < names->count; i++)
		free(names->items[i]);
	free(names->items);
	*names = (struct names){ 0 };
}
