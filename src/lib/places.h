/* The packages, CPUs and devices that a caller can ask about, by names such as "package0". */
#pragma once

#include "column/rows.h"

struct place {
	char *name;
	enum scope scope;
	int unit;
};

struct places {
	struct place *items;
	size_t count;
	int n_listed[N_SCOPES];
	struct rows rows[N_SCOPES]; /* each is made when it is first needed */
	bool is_filled[N_SCOPES];   /* from the meter's present region */
};

/* Adds the units that have appeared since the last call. */
void places_update(struct places *places, const struct topology *topology);
void places_free(struct places *places);

/* In any letter case. NULL is the whole machine. Returns NULL if there is no such place. */
const struct place *places_find(const struct places *places, const char *name);

/* The place's cell for the column of that index; a missing one if memory ran out. */
struct cell places_cell(struct places *places, const struct place *place,
			const struct selection *columns, size_t index,
			const struct interval *interval, const struct topology *topology);
