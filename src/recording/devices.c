#include "recording/devices.h"

#include "base/parse.h"
#include "recording/syntax.h"
#include "text/json.h"

static json_t *describe_device(const struct device *device, bool watched)
{
	json_t *object = json_pack(
		"{s:s, s:o, s:o, s:o, s:b, s:b, s:b, s:b, s:b, s:b, s:o}", "kind",
		pwr_device_kinds.items[device->kind], "name", document_string(device->name), "bus",
		document_string(device->bus), "source", document_string(device->source), "watched",
		watched, "in_dgpu", device->is_dgpu, "in_meter", device->in_meter, "in_total",
		device->in_total, "covers_cpus", device->covers_cpus, "integrated",
		device->is_integrated, "step_ns", pwr_time(device->step_ns));

	if (device->why.obstacle)
		json_object_set_new(object, "why", pwr_describe_reason(&device->why));
	return object;
}

json_t *pwr_describe_devices(const struct topology *topology)
{
	json_t *list = json_array();

	for (int unit = 0; unit < topology->count[SCOPE_DEVICE]; unit++)
		json_array_append_new(list,
				      describe_device(&topology->devices[unit],
						      topology->units[SCOPE_DEVICE][unit].watched));
	return list;
}

static void restore_string(char *into, size_t size, const json_t *object, const char *key)
{
	const json_t *string = json_object_get(object, key);

	parse_one_line(into, size, json_string_value(string), json_string_length(string));
}

static bool has_flag(const json_t *object, const char *key)
{
	return json_is_true(json_object_get(object, key));
}

static void restore_device(struct device *device, const json_t *object)
{
	restore_string(device->name, sizeof(device->name), object, "name");
	restore_string(device->bus, sizeof(device->bus), object, "bus");
	restore_string(device->source, sizeof(device->source), object, "source");
	device->is_dgpu = has_flag(object, "in_dgpu");
	device->in_meter = has_flag(object, "in_meter");
	device->in_total = has_flag(object, "in_total");
	device->covers_cpus = has_flag(object, "covers_cpus");
	device->is_integrated = has_flag(object, "integrated");
	if (!pwr_take_time(object, "step_ns", &device->step_ns))
		device->step_ns = 0;
	if (json_object_get(object, "why"))
		pwr_restore_reason(&device->why, json_object_get(object, "why"));
}

/* A device of a kind that this release does not know is shown as a meter. */
int pwr_restore_devices(struct topology *topology, const json_t *list, struct reason *why)
{
	for (size_t i = 0; i < json_array_size(list); i++) {
		const json_t *object = json_array_get(list, i);
		int kind = pwr_word_value(&pwr_device_kinds,
					  json_string_value(json_object_get(object, "kind")));
		struct device *device = topology_add_device(
			topology, kind == DEVICE_GPU ? DEVICE_GPU : DEVICE_METER);

		if (!device)
			return reason_fail(why, "it has more than %d devices", MAX_DEVICES);
		restore_device(device, object);
		topology->units[SCOPE_DEVICE][i].watched =
			!json_is_false(json_object_get(object, "watched"));
	}
	return 0;
}
