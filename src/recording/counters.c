#include "recording/counters.h"

#include "base/parse.h"
#include "column/addition.h"
#include "recording/syntax.h"
#include "text/json.h"

/* A machine of 8192 CPUs with 10 idle states has about 100 counters, and 500,000 readings. */
enum { MAX_COUNTERS = 1024, MAX_READINGS = 2 << 20 };

#define LEAST_SCALE 1e-30
#define MOST_SCALE 1e30

static json_t *describe_counter(const struct counter *counter)
{
	json_t *object =
		json_pack("{s:o, s:o, s:b}", "name", document_string(counter->name), "variant",
			  document_string(counter->variant), "recorded", counter->wanted);

	if (counter->wanted)
		json_object_update_new(object,
				       json_pack("{s:s, s:s, s:f, s:s}", "kind",
						 pwr_counter_kinds.items[counter->kind], "scope",
						 pwr_scopes.items[counter->scope], "scale",
						 counter->scale, "source", counter->source));
	if (counter->availability == UNAVAILABLE || counter->availability == FAILING)
		json_object_set_new(object, "why", pwr_describe_reason(&counter->why));
	return object;
}

/* A replay that found a foreign counter would put its column elsewhere than the live run did. */
json_t *pwr_describe_counters(const struct columns *columns)
{
	const struct catalogue *catalogue = columns->catalogue;
	json_t *list = json_array();

	for (size_t i = 0; i < catalogue->count; i++)
		if (!catalogue->counters[i]->is_foreign || catalogue->counters[i]->wanted)
			json_array_append_new(list, describe_counter(catalogue->counters[i]));
	return list;
}

/* NULL if it has no name, or has been described before. */
static struct counter *restore_counter(struct catalogue *catalogue, json_t *description,
				       enum availability if_troubled)
{
	const json_t *why = json_object_get(description, "why");
	const char *raw_name, *raw_variant;

	if (json_unpack(description, "{s:s, s:s}", "name", &raw_name, "variant", &raw_variant) < 0)
		return NULL;
	char *name = pwr_clean(raw_name), *variant = pwr_clean(raw_variant);
	struct counter *counter = catalogue_add(
		catalogue, name, !*variant && counter_has_variants(name) ? "unnamed" : variant);

	free(name);
	free(variant);
	if (counter->availability != NOT_PROBED)
		return NULL;
	counter->availability = why ? if_troubled : AVAILABLE;
	if (why)
		pwr_restore_reason(&counter->why, why);
	return counter;
}

static bool suits_scope(const struct topology *topology, const struct counter *counter,
			enum scope scope)
{
	return topology->count[scope] &&
	       (scope == SCOPE_DEVICE) == !!parse_prefix(counter->name, "device_");
}

/* One of a kind or scope that this release does not know is passed over, with its values. */
static bool restore_recorded(struct pwr_counters *counters, json_t *description)
{
	struct counter *counter = restore_counter(&counters->catalogue, description, FAILING);
	const char *kind_word, *scope_word, *raw_source;

	if (!counter ||
	    json_unpack(description, "{s:s, s:s, s:F, s:s}", "kind", &kind_word, "scope",
			&scope_word, "scale", &counter->scale, "source", &raw_source) < 0)
		return false;
	int kind = pwr_word_value(&pwr_counter_kinds, kind_word);
	int scope = pwr_word_value(&pwr_scopes, scope_word);

	if (kind < 0 || scope < 0 || !suits_scope(counters->catalogue.topology, counter, scope)) {
		counter->availability = UNAVAILABLE;
		reason_give(&counter->why, OBSTACLE_FAULT, "use a newer pwrstat",
			    "%s was recorded in a way that this one does not know", counter->what);
		return PUSH(counters->recorded, counters->n_recorded, NULL);
	}
	char *source = pwr_clean(raw_source);

	counter->source = catalogue_keep(&counters->catalogue, source);
	counter->kind = kind;
	counter->scope = scope;
	free(source);
	PUSH(counters->recorded, counters->n_recorded, counter);
	return counter->scale >= LEAST_SCALE && counter->scale <= MOST_SCALE;
}

/*
 * A counter that the machine had is offered even if it was not recorded. Columns then choose the
 * methods that they would have chosen live, and none is worked out as if the hardware lacked it.
 */
static bool restore_unrecorded(struct catalogue *catalogue, json_t *description)
{
	struct counter *counter = restore_counter(catalogue, description, UNAVAILABLE);

	if (counter && parse_prefix(counter->name, "device_"))
		counter->scope = SCOPE_DEVICE;
	if (counter && counter->availability == AVAILABLE)
		reason_give(&counter->why, OBSTACLE_LEFT_OUT, "", "%s was not recorded",
			    counter->what);
	return counter;
}

static int restore_catalogue(struct pwr_counters *counters, const json_t *list, struct reason *why)
{
	int n_readings = 0;

	if (!json_is_array(list))
		return reason_fail(why, "it has no list of counters");
	if (json_array_size(list) > MAX_COUNTERS)
		return reason_fail(why, "it has more than %d counters", MAX_COUNTERS);
	for (size_t i = 0; i < json_array_size(list); i++) {
		json_t *description = json_array_get(list, i);

		if (json_is_true(json_object_get(description, "recorded"))
			    ? !restore_recorded(counters, description)
			    : !restore_unrecorded(&counters->catalogue, description))
			return reason_fail(why, "entry %zu of its counters is not valid", i + 1);
	}
	for (size_t i = 0; i < counters->n_recorded; i++)
		if (counters->recorded[i])
			n_readings += counters->catalogue.topology
					      ->capacity[counters->recorded[i]->scope];
	if (n_readings > MAX_READINGS)
		return reason_fail(why, "an interval would hold more than %d readings",
				   MAX_READINGS);
	return 0;
}

/* Only dies and wider units can add up a counter that is finer than they are. */
static const struct reason *obstacle_to(const struct column *column, const struct counter *input)
{
	static const struct reason misfit = { OBSTACLE_FAULT,
					      "its recorded counters do not fit together" };

	if (!input->source)
		return &input->why;
	return input->scope < column->input_scope && column->input_scope < SCOPE_DIE ? &misfit
										     : NULL;
}

static void probe_if_recorded(struct column *column, struct catalogue *catalogue)
{
	const struct reason *why = NULL;

	if (column_probe(column, catalogue) == UNAVAILABLE)
		return;
	for (int i = 0; i < MAX_INPUTS && !why; i++)
		if (column->inputs[i])
			why = obstacle_to(column, column->inputs[i]);
	if (!why)
		return;
	column->availability = UNAVAILABLE;
	column->why = why;
	column->scope = column->input_scope = column->def->scope;
}

int pwr_restore_counters(struct pwr_counters *counters, const struct topology *topology,
			 const json_t *list, struct reason *why)
{
	catalogue_init(&counters->catalogue, topology);
	if (restore_catalogue(counters, list, why) < 0)
		return -1;
	columns_init(&counters->columns, &counters->catalogue);
	counters->columns.predate_devices =
		catalogue_find(&counters->catalogue, "device_energy", "")->availability ==
		NOT_PROBED;
	additions_make_columns(&counters->columns);
	for (size_t i = 0; i < counters->columns.count; i++)
		probe_if_recorded(counters->columns.items[i], &counters->catalogue);
	return 0;
}

void pwr_free_counters(struct pwr_counters *counters)
{
	columns_free(&counters->columns);
	catalogue_free(&counters->catalogue);
	free(counters->recorded);
}
