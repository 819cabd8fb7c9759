/* The GPUs and meters, and what the machine's total is made of. Nothing is probed here. */
#include "column/total.h"
#include "info/describe_parts.h"

json_t *info_devices(const struct topology *topology)
{
	json_t *array = json_array();

	for (int unit = 0; unit < topology->count[SCOPE_DEVICE]; unit++) {
		const struct device *device = &topology->devices[unit];
		json_t *entry = json_pack("{ss so so so sb sb}", "device", device->id, "name",
					  info_words(device->name), "bus", info_words(device->bus),
					  "source", info_words(device->source), "integrated",
					  device->is_integrated, "in_total", device->in_total);

		json_array_append_new(array, info_explained(entry, &device->why));
	}
	return array;
}

json_t *info_total(const struct columns *columns)
{
	struct text words = { 0 };

	if (columns_built_in(columns, "total_w")->availability == AVAILABLE)
		text_add_total_parts(&words, columns);
	json_t *total = info_words(text_string(&words));

	text_free(&words);
	return total;
}
