#include "lib/places.h"

#include <strings.h>

static bool add(struct places *places, const struct topology *topology, enum scope scope, int unit)
{
	char *name = scope == SCOPE_DEVICE ? alloc_string(topology->devices[unit].id)
					   : alloc_format("%s%d", scope_name(scope),
							  topology->units[scope][unit].id);

	if (name && PUSH(places->items, places->count, { name, scope, unit }))
		return true;
	free(name);
	return false;
}

void places_update(struct places *places, const struct topology *topology)
{
	static const enum scope scopes[] = { SCOPE_PACKAGE, SCOPE_DEVICE, SCOPE_CPU };

	for (size_t i = 0; i < ARRAY_SIZE(scopes); i++) {
		int *next = &places->n_listed[scopes[i]];

		while (*next < topology->count[scopes[i]] &&
		       add(places, topology, scopes[i], *next))
			++*next;
	}
}

void places_free(struct places *places)
{
	for (size_t i = 0; i < places->count; i++)
		free(places->items[i].name);
	free(places->items);
	for (int scope = 0; scope < N_SCOPES; scope++)
		rows_free(&places->rows[scope]);
}

const struct place *places_find(const struct places *places, const char *name)
{
	static const struct place machine = { (char *)"the whole machine", SCOPE_SYSTEM, 0 };

	if (!name)
		return &machine;
	for (size_t i = 0; i < places->count; i++)
		if (strcasecmp(places->items[i].name, name) == 0)
			return &places->items[i];
	return NULL;
}

struct cell places_cell(struct places *places, const struct place *place,
			const struct selection *columns, size_t index,
			const struct interval *interval, const struct topology *topology)
{
	enum scope scope = place->scope;
	struct rows *rows = &places->rows[scope];

	if (!rows->topology)
		rows_init(rows, topology, columns, scope);
	if ((!places->is_filled[scope] || rows->layout != topology->n_changes) && !alloc_failed())
		rows_fill(rows, interval);
	places->is_filled[scope] = !alloc_failed();
	if (alloc_failed()) {
		rows_free(rows);
		*rows = (struct rows){ 0 };
		return (struct cell){ .state = CELL_MISSING };
	}
	if (scope == SCOPE_SYSTEM)
		return rows_at(rows, SUMMARY_ROW)[index];
	/* A core's figure stands on the row of its first CPU. */
	enum scope owner = scope == SCOPE_CPU ? columns->items[index]->scope : scope;
	int unit = scope == SCOPE_CPU ? topology->cpus[place->unit].unit[owner] : place->unit;

	return rows_at(rows, rows->row_of[owner][unit])[index];
}
