/* Says what the whole machine's figure is made of. */
#include "column/total.h"

static const struct part {
	const char *counter, *name, *words;
} processor_parts[] = {
	{ "psys_energy", "psys", "the platform's counter" },
	{ "pkg_energy", "pkg", "the packages" },
	{ "ram_energy", "ram", "the memory" },
};

static bool uses(const struct column *column, const char *counter)
{
	return column->availability != UNAVAILABLE &&
	       FIND_ROW(column->inputs, *it && counter_is(*it, counter));
}

static void list_parts(struct names *parts, const struct columns *columns, bool in_words)
{
	const struct topology *topology = columns->catalogue->topology;
	const struct column *total = columns_built_in(columns, "total_w");

	for (size_t i = 0; i < ARRAY_SIZE(processor_parts); i++)
		if (uses(total, processor_parts[i].counter))
			names_add(parts,
				  in_words ? processor_parts[i].words : processor_parts[i].name);
	for (int unit = 0; uses(total, "device_energy") && unit < topology->count[SCOPE_DEVICE];
	     unit++)
		if (topology_device_is_in(topology, unit, DEVICES_IN_TOTAL))
			names_add(parts, topology->devices[unit].id);
}

void total_parts(struct names *parts, const struct columns *columns)
{
	list_parts(parts, columns, false);
}

bool total_is_metered(const struct columns *columns)
{
	const struct topology *topology = columns->catalogue->topology;

	return FIND(topology->devices, topology->count[SCOPE_DEVICE],
		    it->in_meter && it->in_total) &&
	       uses(columns_built_in(columns, "total_w"), "device_energy");
}

static void add_list(struct text *text, struct names *names)
{
	for (size_t i = 0; i < names->count; i++)
		text_add_format(text, "%s%s",
				!i                     ? ""
				: i + 1 < names->count ? ", "
						       : " and ",
				names->items[i]);
	names_free(names);
}

void text_add_total_parts(struct text *text, const struct columns *columns)
{
	const struct topology *topology = columns->catalogue->topology;
	const struct column *total = columns_built_in(columns, "total_w");
	struct names parts = { 0 };

	list_parts(&parts, columns, true);
	text_add(text, parts.count > 1             ? "the sum of "
		       : total_is_metered(columns) ? "the reading of "
						   : "that of ");
	add_list(text, &parts);
	if (uses(total, "pkg_energy") &&
	    FIND(topology->units[SCOPE_PACKAGE], topology->count[SCOPE_PACKAGE], !it->watched))
		text_add(text, ", without the packages that were not chosen");
	if (total->method->devices == DEVICES_IN_TOTAL && !uses(total, "pkg_energy"))
		text_add(text, ", without the processors, whose power cannot be read");
	for (int unit = 0;
	     total->method->devices != DEVICES_WHOLE && unit < topology->count[SCOPE_DEVICE];
	     unit++)
		if (topology_gpu_is_unread(topology, unit))
			names_add(&parts, topology->devices[unit].id);
	if (!parts.count)
		return;
	text_add(text, ", without ");
	add_list(text, &parts);
	text_add(text, ", which cannot be read");
}

void text_add_integrated_devices(struct text *text, const struct topology *topology)
{
	struct names ids = { 0 };

	for (int unit = 0; unit < topology->count[SCOPE_DEVICE]; unit++)
		if (topology->units[SCOPE_DEVICE][unit].watched &&
		    topology->devices[unit].is_integrated)
			names_add(&ids, topology->devices[unit].id);
	add_list(text, &ids);
}
