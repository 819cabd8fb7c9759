/* The parameters of a sweep, and their combinations. */
#pragma once

#include "base/names.h"
#include "base/reason.h"

enum { MAX_SETTINGS = 1000 };

/* A zeroed one has one combination, of no values. */
struct sweep {
	struct names names;
	struct names *values; /* by parameter */
	size_t n_parameters;
};

/* Both return 0, or -1 with what is wrong. The step is NULL if none was given. */
int sweep_add_scan(struct sweep *sweep, const char *name, const char *min, const char *max,
		   const char *step, struct reason *why);
int sweep_add_list(struct sweep *sweep, const char *name, const char *list, struct reason *why);
void sweep_free(struct sweep *sweep);

/* Any number above MAX_SETTINGS stands for too many. */
size_t sweep_count(const struct sweep *sweep);

/* The first parameter changes fastest, as in hyperfine. */
const char *sweep_value(const struct sweep *sweep, size_t combination, size_t parameter);

/* Returns a copy to free, with values in place of {NAME}. They are not searched in their turn. */
char *sweep_substitute(const struct sweep *sweep, size_t combination, const char *pattern);
