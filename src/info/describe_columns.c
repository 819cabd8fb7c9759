/* Where each family of columns comes from, or why it has no source. */
#include "info/describe_parts.h"

static json_t *column_entry(const struct column *column, const struct reason *why)
{
	return info_explained(json_pack("{so so so}", "name", info_words(column->name), "key",
					info_words(column->key), "source",
					info_words(why ? NULL : column->inputs[0]->source)),
			      why);
}

/* Whether it is nearer to being measured, or else has more to explain. */
static bool outranks(const struct column *column, const struct column *other)
{
	if (!other || other->availability == AVAILABLE)
		return !other;
	return column->availability == AVAILABLE || column->why->obstacle > other->why->obstacle;
}

/* A run that shows no device is described without them. */
static bool would_touch_devices(const struct column *column, const struct catalogue *catalogue)
{
	return column->def->methods[0].devices && catalogue->topology->count[SCOPE_DEVICE] &&
	       catalogue_find(catalogue, "device_energy", "")->availability == NOT_PROBED;
}

static json_t *family_entry(enum family family, struct columns *columns)
{
	static const struct reason no_states = { OBSTACLE_ABSENT,
						 "the kernel lists no idle states" };
	static const struct reason untouched = { OBSTACLE_LEFT_OUT,
						 "this run did not ask for the devices" };
	const struct column *chief = NULL, *measured = NULL;
	const struct reason *why = NULL;
	json_t *members = json_array();

	for (size_t i = 0; i < columns->count; i++) {
		struct column *column = columns->items[i];

		if (column->def->family != family)
			continue;
		if (would_touch_devices(column, columns->catalogue)) {
			json_array_append_new(members, column_entry(column, &untouched));
			continue;
		}
		bool is_ready = column_probe(column, columns->catalogue) == AVAILABLE;

		json_array_append_new(members, column_entry(column, is_ready ? NULL : column->why));
		if (column_has(column, COLUMN_CHIEF) && outranks(column, chief))
			chief = column;
		if (is_ready && (!measured || column == chief))
			measured = column;
		/* No machine has every column, so only an obstacle that can be lifted is news. */
		if (!is_ready && column->why->obstacle > (why ? why->obstacle : OBSTACLE_LEFT_OUT))
			why = column->why;
	}
	if (!chief || chief->availability != AVAILABLE)
		why = chief ? chief->why : json_array_size(members) ? &untouched : &no_states;
	json_t *entry = json_pack("{ss so}", "name", family_names[family], "source",
				  info_words(measured ? measured->inputs[0]->source : NULL));

	json_object_set_new(info_explained(entry, why), "is_unreported",
			    json_boolean(why && why->code == REASON_NOT_REPORTED));
	json_object_set_new(entry, "columns", members);
	return entry;
}

json_t *info_families(struct columns *columns)
{
	json_t *array = json_array();

	for (enum family family = FAMILY_POWER; family < N_FAMILIES; family++)
		json_array_append_new(array, family_entry(family, columns));
	return array;
}
