/* What a meter can tell, and its figures between two readings. */
#include "base/units.h"
#include "column/total.h"
#include "lib/objects.h"

#include <errno.h>
#include <strings.h>

/* Adds the units that have appeared since the last call. */
static void places_update(struct pwrstat_meter *meter)
{
	const struct topology *topology = &meter->core.machine.topology;
	static const enum scope scopes[] = { SCOPE_PACKAGE, SCOPE_DEVICE, SCOPE_CPU };

	for (size_t i = 0; i < ARRAY_SIZE(scopes); i++) {
		enum scope scope = scopes[i];

		for (int *unit = &meter->n_listed[scope]; *unit < topology->count[scope]; ++*unit) {
			char *name = scope == SCOPE_DEVICE
					     ? alloc_string(topology->devices[*unit].id)
					     : alloc_format("%s%d", scope_name(scope),
							    topology->units[scope][*unit].id);

			if (!name ||
			    !PUSH(meter->places, meter->n_places, { name, scope, *unit })) {
				free(name);
				return;
			}
		}
	}
}

/* The place's cell for the column of that index; a missing one if memory ran out. */
static struct cell places_cell(struct pwrstat_meter *meter, const struct place *place, size_t index)
{
	const struct topology *topology = &meter->core.machine.topology;
	const struct selection *columns = &meter->core.wanted;
	enum scope scope = place->scope;
	struct rows *rows = &meter->rows[scope];

	if (!rows->topology)
		rows_init(rows, topology, columns, scope);
	if ((!meter->is_filled[scope] || rows->layout != topology->n_changes) && !alloc_failed())
		rows_fill(rows, &meter->region);
	meter->is_filled[scope] = !alloc_failed();
	if (alloc_failed()) {
		rows_free(rows);
		return (struct cell){ .state = CELL_MISSING };
	}
	if (scope == SCOPE_SYSTEM)
		return rows_at(rows, SUMMARY_ROW)[index];
	/* A core's figure stands on the row of its first CPU. */
	enum scope owner = scope == SCOPE_CPU ? columns->items[index]->scope : scope;
	int unit = scope == SCOPE_CPU ? topology->cpus[place->unit].unit[owner] : place->unit;

	return rows_at(rows, rows->row_of[owner][unit])[index];
}

#define SECONDS_KEY "interval_s"

struct figure {
	const struct column *column; /* NULL for the seconds and the coverage */
	struct cell cell;
	const struct meter *covered; /* set for the coverage */
};

static void merge_region(const struct pwrstat_reading *from, const struct pwrstat_reading *to)
{
	struct pwrstat_meter *meter = from->meter;

	if (meter->region_from == from->serial && meter->region_to == to->serial)
		return;
	meter->region_from = from->serial;
	meter->region_to = to->serial;
	memset(meter->is_filled, 0, sizeof(meter->is_filled));
	interval_clear(&meter->region, &meter->core.catalogue);
	for (; from != to; from = from->next)
		interval_merge(&meter->region, &from->next->interval, &meter->core.catalogue);
}

/* A package's energy is not that of one of its CPUs, but a CPU does sleep when its core does. */
static bool belongs_to(const struct column *column, const struct place *place)
{
	if (column->scope == SCOPE_DEVICE || place->scope == SCOPE_DEVICE)
		return column->scope == place->scope;
	return column->scope <= place->scope || column->scope <= SCOPE_MODULE;
}

/* It quotes the last notice about that counter, or else any, such as that a CPU went offline. */
static int fail_for_gap(const struct meter *core, const struct column *column)
{
	const struct notices *notices = &core->notices;
	const char *cause = notices->count ? notices->items[notices->count - 1]
					   : "its counters were offline or did not move";

	if (column->availability != AVAILABLE)
		return fail_to_measure(column->key, column->why);
	for (int i = 0; i < notices->count && column->inputs[0]; i++)
		if (strstr(notices->items[i], column->inputs[0]->what))
			cause = notices->items[i];
	return fail(ENODATA, "%s was not measured throughout this region: %s", column->key, cause);
}

static int find_cell(struct pwrstat_meter *meter, size_t index, const char *place_name,
		     struct figure *figure)
{
	static const struct place machine = { (char *)"the whole machine", SCOPE_SYSTEM, 0 };
	const struct meter *core = &meter->core;
	const struct column *column = figure->column = core->wanted.items[index];

	places_update(meter);
	const struct place *place = place_name ? FIND(meter->places, meter->n_places,
						      strcasecmp(it->name, place_name) == 0)
					       : &machine;

	if (!place)
		return fail(EINVAL,
			    "there is no place '%.64s'; they are named like package0, cpu3 "
			    "and gpu0",
			    place_name);
	if (column->availability == UNAVAILABLE)
		return fail_for_gap(core, column);
	if (!belongs_to(column, place))
		return fail(EINVAL, "%s is a figure of a %s, and not of %s", column->key,
			    scope_name(column->scope), place->name);
	figure->cell = places_cell(meter, place, index);
	if (figure->cell.state == CELL_VALUE)
		return 0;
	if (column->method->holds_parts)
		total_explain(&core->columns, &meter->region, &meter->core.notices);
	return fail_for_gap(core, column);
}

static int find_figure(const struct pwrstat_reading *from, const struct pwrstat_reading *to,
		       const char *key, const char *place, struct figure *figure)
{
	struct pwrstat_meter *meter = from->meter;
	const struct selection *wanted = &meter->core.wanted;

	if (to->meter != meter || !from->serial || to->serial <= from->serial)
		return fail(EINVAL,
			    "a region needs two readings of one meter, taken in that order");
	merge_region(from, to);
	if (strcasecmp(key, SECONDS_KEY) == 0) {
		figure->cell.value = to_seconds(meter->region.length_ns);
		return 0;
	}
	if (strcasecmp(key, fixed_keys[KEY_COVERS]) == 0) {
		figure->covered = &meter->core;
		return 0;
	}
	for (size_t i = 0; i < wanted->count; i++)
		if (strcasecmp(key, wanted->items[i]->key) == 0 ||
		    strcasecmp(key, wanted->items[i]->name) == 0)
			return find_cell(meter, i, place, figure);
	return fail(EINVAL, "'%.64s' is not among the columns that the meter was opened for", key);
}

int pwrstat_get(const struct pwrstat_reading *from, const struct pwrstat_reading *to,
		const char *key, const char *place, double *value)
{
	struct figure figure = { 0 };

	if (meter_lock(from->meter) < 0 ||
	    meter_unlock(from->meter, find_figure(from, to, key, place, &figure)) < 0)
		return -1;
	if (figure.covered || (figure.column && column_is_text(figure.column)))
		return fail(EINVAL, "%.64s is text and not a number", key);
	*value = figure.cell.value;
	return 0;
}

static int write_figure(struct figure figure, char *text, size_t size)
{
	struct text written = { 0 };

	if (figure.covered) {
		struct coverage coverage =
			coverage_of(&figure.covered->columns, &figure.covered->wanted);

		text_add_coverage(&written, &coverage);
	} else if (figure.column) {
		text_add_cell(&written, figure.column, figure.cell,
			      column_style(figure.column)->log_decimals, 0);
	} else {
		text_add_fixed(&written, figure.cell.value, 6, 0);
	}
	size_t needed = strlen(text_string(&written)) + 1;

	if (needed <= size && !alloc_failed())
		memcpy(text, text_string(&written), needed);
	text_free(&written);
	return needed <= size ? 0 : fail(ERANGE, "the text needs %zu bytes", needed);
}

int pwrstat_get_text(const struct pwrstat_reading *from, const struct pwrstat_reading *to,
		     const char *key, const char *place, char *text, size_t size)
{
	struct figure figure = { 0 };

	if (meter_lock(from->meter) < 0)
		return -1;
	int result = find_figure(from, to, key, place, &figure);

	return meter_unlock(from->meter, result < 0 ? result : write_figure(figure, text, size));
}

const char *pwrstat_meter_key(struct pwrstat_meter *meter, size_t index)
{
	const struct selection *wanted = &meter->core.wanted;
	const char *key = NULL;

	if (meter_lock(meter) < 0)
		return NULL;
	for (size_t i = 0; i < wanted->count && !key; i++)
		if (wanted->items[i]->availability != UNAVAILABLE && index-- == 0)
			key = wanted->items[i]->key;
	return meter_unlock(meter, 0) < 0 ? NULL : key;
}

const char *pwrstat_meter_place(struct pwrstat_meter *meter, size_t index)
{
	if (meter_lock(meter) < 0)
		return NULL;
	places_update(meter);
	const char *name = index < meter->n_places ? meter->places[index].name : NULL;

	return meter_unlock(meter, 0) < 0 ? NULL : name;
}
