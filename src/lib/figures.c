/* What a meter can tell, and its figures between two readings. */
#include "column/total.h"
#include "lib/objects.h"
#include "sample/steps.h"

#include <stdio.h>
#include <strings.h>
#include <unistd.h>

/* The keys that are no columns. The last is there only where counts come from the service. */
enum { FACT_SECONDS, FACT_COVERS, FACT_STEP, N_FACTS };
static const char *const fact_keys[N_FACTS] = { "interval_s", "covers", "service_step_s" };

/* The processor's energy steps about this often, so a shorter region gets none or far too much. */
#define SHORTEST_ENERGY_NS NS_PER_MS

static const struct place machine = { "", SCOPE_SYSTEM };

/* Adds the units that have appeared since the last call. */
static void places_update(struct pwrstat_meter *meter)
{
	const struct topology *topology = &meter->core.machine.topology;
	static const enum scope scopes[] = { SCOPE_PACKAGE, SCOPE_DEVICE, SCOPE_CPU };

	for (size_t i = 0; i < ARRAY_SIZE(scopes); i++) {
		enum scope scope = scopes[i];

		for (int *unit = &meter->n_listed[scope]; *unit < topology->count[scope]; ++*unit) {
			struct place *place = &meter->places[meter->n_places++];

			*place = (struct place){ "", scope, *unit };
			snprintf(place->name, sizeof(place->name), "%s%d", scope_name(scope),
				 topology->units[scope][*unit].id);
			if (scope == SCOPE_DEVICE)
				memcpy(place->name, topology->devices[*unit].id,
				       sizeof(topology->devices->id));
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

static void merge(const struct pwrstat_reading *from, const struct pwrstat_reading *to)
{
	struct pwrstat_meter *meter = from->meter;

	interval_clear(&meter->region, &meter->core.catalogue);
	for (; from != to; from = from->next)
		interval_merge(&meter->region, &from->next->interval, &meter->core.catalogue);
}

/* Gives the reading the service's step in which it fell. Other threads go on meanwhile. */
static void await_step(const struct pwrstat_reading *reading, int64_t wait_ns)
{
	struct pwrstat_meter *meter = reading->meter;
	int64_t left_ns = meter->begun_ns + reading->interval.end_ns + wait_ns - clock_boot_ns();
	struct timespec left = to_timespec(left_ns);

	if (left_ns > 0) {
		meter->region_to = 0;
		pthread_mutex_unlock(&meter->lock);
		TEMP_FAILURE_RETRY(nanosleep(&left, &left));
		pthread_mutex_lock(&meter->lock);
	}
	meter_catch_up(meter);
	merge(reading, &meter->present);
	steps_close(&reading->previous->next->interval, &meter->region);
}

/* Locks the meter and merges the region, or fails without the lock. */
static int lock_region(const struct pwrstat_reading *from, const struct pwrstat_reading *to)
{
	struct pwrstat_meter *meter = from->meter;

	if (meter_lock(meter) < 0)
		return -1;
	if (to->meter != meter || !from->serial || to->serial <= from->serial)
		return meter_unlock(meter, fail(EINVAL, "a region needs two readings of one "
							"meter, taken in that order"));
	if (meter->region_from != from->serial || meter->region_to != to->serial) {
		merge(from, to);
		int64_t wait_ns = steps_wait_ns(&meter->region);

		if (wait_ns) {
			await_step(to, wait_ns);
			merge(from, to);
		}
		meter->region_from = from->serial;
		meter->region_to = to->serial;
		memset(meter->is_filled, 0, sizeof(meter->is_filled));
	}
	places_update(meter);
	text_clear(&meter->text);
	return 0;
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

/* Whether the cell is of the processor's energy, which has had no time to step. */
static bool is_too_short(const struct column *column, struct cell cell, int64_t length_ns)
{
	unsigned traits = column->paired ? column->inputs[0]->traits : 0;

	return traits & COUNTER_OF_RAPL &&
	       (length_ns < SHORTEST_ENERGY_NS ||
		(traits & COUNTER_RESTLESS && cell.state == CELL_VALUE && cell.value == 0 &&
		 column->scope != SCOPE_CORE));
}

static int find_cell(struct pwrstat_meter *meter, size_t index, const struct place *place,
		     struct cell *cell)
{
	const struct meter *core = &meter->core;
	const struct column *column = core->wanted.items[index];

	if (column->availability == UNAVAILABLE)
		return fail_for_gap(core, column);
	if (!belongs_to(column, place))
		return fail(EINVAL, "%s is a figure of a %s, and not of %s", column->key,
			    scope_name(column->scope),
			    *place->name ? place->name : "the whole machine");
	*cell = places_cell(meter, place, index);
	const struct steps *steps = interval_any_steps(&meter->region);

	if (cell->state != CELL_VALUE && steps && steps_are_only_few(steps) &&
	    FIND_ROW(column->inputs, *it && (*it)->step_ns))
		return fail(
			ENODATA,
			"%s needs a region of %g s: it comes from the service, in steps of %g s",
			column->key, FEWEST_STEPS * steps->period_s, steps->period_s);
	if (is_too_short(column, *cell, meter->region.length_ns))
		return fail(ENODATA, "%s needs a longer region: its counter steps each millisecond",
			    column->key);
	if (cell->state == CELL_VALUE)
		return 0;
	if (steps_lack_end(&meter->region))
		return fail(ENODATA, "%s is not known: " STEPS_LACK_END, column->key);
	if (column->method->holds_parts)
		total_explain(&core->columns, &meter->region, &meter->core.notices);
	return fail_for_gap(core, column);
}

static void add_cell(struct text *text, const struct column *column, struct cell cell)
{
	text_add_cell(text, column, cell, column_style(column)->log_decimals, 0);
}

static int count_facts(const struct pwrstat_meter *meter)
{
	return meter->core.catalogue.n_steps_slots ? N_FACTS : FACT_STEP;
}

/* Adds it to the meter's text. Returns its number, or NAN if it is words. */
static double add_fact(struct pwrstat_meter *meter, ptrdiff_t fact)
{
	double seconds = to_seconds(fact == FACT_STEP ? catalogue_step_ns(&meter->core.catalogue)
						      : meter->region.length_ns);

	if (fact != FACT_COVERS) {
		text_add_fixed(&meter->text, seconds, 6, 0);
		return seconds;
	}
	struct coverage coverage = coverage_of(&meter->core.columns, &meter->core.wanted);

	text_add_coverage(&meter->text, &coverage);
	return NAN;
}

/* The same for any figure. */
static int find_figure(struct pwrstat_meter *meter, const char *key, const char *place_name,
		       double *number)
{
	const struct selection *wanted = &meter->core.wanted;
	const char *const *fact = FIND(fact_keys, count_facts(meter), !strcasecmp(key, *it));
	struct cell cell = { 0 };

	*number = fact ? add_fact(meter, fact - fact_keys) : NAN;
	if (fact)
		return 0;
	struct column **column =
		FIND(wanted->items, wanted->count,
		     !strcasecmp(key, (*it)->key) || !strcasecmp(key, (*it)->name));
	const struct place *place =
		place_name ? FIND(meter->places, meter->n_places, !strcasecmp(it->name, place_name))
			   : &machine;

	if (!column)
		return fail(EINVAL,
			    "'%.64s' is not among the columns that the meter was opened for", key);
	if (!place)
		return fail(
			EINVAL,
			"there is no place '%.64s'; they are named like package0, cpu3 and gpu0",
			place_name);
	if (find_cell(meter, column - wanted->items, place, &cell) < 0)
		return -1;
	add_cell(&meter->text, *column, cell);
	*number = column_is_text(*column) ? NAN : cell.value;
	return 0;
}

int pwrstat_get(const struct pwrstat_reading *from, const struct pwrstat_reading *to,
		const char *key, const char *place, double *value)
{
	double number;

	if (lock_region(from, to) < 0 ||
	    meter_unlock(from->meter, find_figure(from->meter, key, place, &number)) < 0)
		return -1;
	if (isnan(number))
		return fail(EINVAL, "%.64s is text and not a number", key);
	*value = number;
	return 0;
}

/* Unlocks the meter. */
static int hand_over(struct pwrstat_meter *meter, int result, char *text, size_t size)
{
	const char *written = text_string(&meter->text);

	if (!result && meter->text.length >= size)
		result = fail(ERANGE, "the text needs %zu bytes", meter->text.length + 1);
	if (!result && !alloc_failed())
		memcpy(text, written, meter->text.length + 1);
	return meter_unlock(meter, result);
}

int pwrstat_get_text(const struct pwrstat_reading *from, const struct pwrstat_reading *to,
		     const char *key, const char *place, char *text, size_t size)
{
	if (lock_region(from, to) < 0)
		return -1;
	return hand_over(from->meter, find_figure(from->meter, key, place, &(double){ 0 }), text,
			 size);
}

static void add_line(struct pwrstat_meter *meter, size_t index, const struct place *place)
{
	const struct column *column = meter->core.wanted.items[index];
	struct text *text = &meter->text;
	struct cell cell = { 0 };

	if (column->availability == UNAVAILABLE ? place != &machine : !belongs_to(column, place))
		return;
	text_add_format(text, "%s\t%s\t%s\t", column->key, column->name, place->name);
	if (find_cell(meter, index, place, &cell) < 0) {
		text_add_format(text, "\t\t%d\t%s\t%s\n", errno, pwrstat_cause(), pwrstat_cure());
		return;
	}
	add_cell(text, column, cell);
	text_add_char(text, '\t');
	if (!column_is_text(column))
		text_add_fixed(text, cell.value, 9, 0);
	text_add_char(text, '\n');
}

int pwrstat_get_all(const struct pwrstat_reading *from, const struct pwrstat_reading *to,
		    char *text, size_t size)
{
	struct pwrstat_meter *meter = from->meter;

	if (lock_region(from, to) < 0)
		return -1;
	for (int fact = 0; fact < count_facts(meter); fact++) {
		text_add_format(&meter->text, "%s\t\t\t", fact_keys[fact]);
		double number = add_fact(meter, fact);

		text_add_format(&meter->text, isnan(number) ? "\t\n" : "\t%.9f\n", number);
	}
	for (size_t i = 0; i < meter->core.wanted.count; i++) {
		add_line(meter, i, &machine);
		for (size_t place = 0; place < meter->n_places; place++)
			add_line(meter, i, &meter->places[place]);
	}
	return hand_over(meter, 0, text, size);
}

/* The columns are settled when the meter is opened, so this needs no lock. */
const char *pwrstat_meter_key(struct pwrstat_meter *meter, size_t index)
{
	for (EACH_COLUMN(column, &meter->core.wanted))
		if (column->availability != UNAVAILABLE && index-- == 0)
			return column->key;
	return NULL;
}

const char *pwrstat_meter_place(struct pwrstat_meter *meter, size_t index)
{
	if (meter_lock(meter) < 0)
		return NULL;
	places_update(meter);
	const char *name = index < meter->n_places ? meter->places[index].name : NULL;

	return meter_unlock(meter, 0) < 0 ? NULL : name;
}
