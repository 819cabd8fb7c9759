#include "why/devices.h"

#include "format/document.h"
#include "sample/throttle.h"
#include "why/report.h"

static const char *const keys[] = { "device_w", "device_limit_pct", "device_temp_c",
				    "device_throttle" };

static const struct {
	unsigned bit;
	const char *words;
} throttles[] = {
	{ THROTTLE_THERMAL, "heat" },
	{ THROTTLE_POWER, "its power limit" },
	{ THROTTLE_PROCHOT, "an alarm from the board or its supply" },
};

/* The report has the battery already, without a helper that reads it each second. */
static bool watch_all_but_batteries(struct topology *topology)
{
	bool has_any = false;

	for (int unit = 0; unit < topology->count[SCOPE_DEVICE]; unit++)
		if (strcmp(topology->devices[unit].source, "power_supply") == 0)
			topology->units[SCOPE_DEVICE][unit].watched = false;
		else
			has_any = true;
	return has_any;
}

void why_devices_plan(struct rows *devices, struct meter *meter)
{
	struct selection chosen = { 0 };

	if (!watch_all_but_batteries(&meter->machine.topology))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		selection_add(&chosen, columns_built_in(&meter->columns, keys[i]));
	selection_want(&chosen, &meter->catalogue);
	rows_init_devices(devices, &meter->columns, &chosen);
	selection_free(&chosen);
}

void why_devices_fill(struct rows *devices, const struct interval *interval)
{
	if (devices->n_rows)
		rows_fill(devices, interval);
}

static unsigned state_of_row(const struct rows *devices, int row)
{
	return (unsigned)rows_cell(devices, row, "device_throttle").value;
}

bool why_devices_are_throttled(const struct rows *devices)
{
	for (int row = FIRST_ROW; row < devices->n_rows; row++)
		if (state_of_row(devices, row) & ~(unsigned)DEVICE_ASLEEP)
			return true;
	return false;
}

static void add_figures(struct text *line, const struct rows *devices, int row)
{
	struct cell watts = rows_cell(devices, row, "device_w");
	struct cell limit = rows_cell(devices, row, "device_limit_pct");
	struct cell temp = rows_cell(devices, row, "device_temp_c");
	const char *joint = "; throttled by ";

	text_add_format(line, cell_has_value(watts) ? "%.1f W" : "power unknown", watts.value);
	if (cell_has_value(limit))
		text_add_format(line, ", %.0f%% of its limit", limit.value);
	if (cell_has_value(temp))
		text_add_format(line, ", %.0f C", temp.value);
	for (size_t i = 0; i < ARRAY_SIZE(throttles); i++)
		if (state_of_row(devices, row) & throttles[i].bit) {
			text_add_format(line, "%s%s", joint, throttles[i].words);
			joint = " and ";
		}
}

void why_devices_add_text(struct text *out, const struct rows *devices,
			  const struct terminal *terminal)
{
	for (int row = FIRST_ROW; row < devices->n_rows; row++) {
		const struct device *device =
			&devices->topology->devices[devices->group_of_row[row]];
		struct text line = { 0 };

		if (state_of_row(devices, row) == DEVICE_ASLEEP)
			text_add(&line, "asleep");
		else
			add_figures(&line, devices, row);
		if (device->why.obstacle && !cell_has_value(rows_cell(devices, row, "device_w")))
			text_add_format(&line, ": %s", reason_text(&device->why).text);
		why_add_paragraph(out, terminal, 0, "%s (%s): %s", device->id, device->name,
				  text_string(&line));
		text_free(&line);
	}
}

json_t *why_devices_describe(const struct rows *devices)
{
	json_t *list = json_array();

	for (int row = FIRST_ROW; row < devices->n_rows; row++)
		json_array_append_new(list, document_row(devices, row));
	return list;
}
