/* Works out what a result covers, and says it to programs and to people. */
#include "column/total.h"

#include "base/parse.h"
#include "column/formulas.h"

#include <stdio.h>

/* By their bits. */
static const struct {
	const char *counter, *name, *words;
} parts[] = {
	{ "psys_energy", "psys", "the platform's counter" },
	{ "pkg_energy", "pkg", "the packages" },
	{ "ram_energy", "ram", "the memory" },
};

static const char *const role_words[ROLE_MODULE + 1] = {
	[ROLE_ADDED_METER] = "added by you",
	[ROLE_ACPI_METER] = "the ACPI meter",
	[ROLE_FIRMWARE_METER] = "the firmware's meter",
	[ROLE_BMC] = "the BMC",
	[ROLE_SUPPLY] = "at the power supplies",
	[ROLE_BATTERY] = "the battery",
	[ROLE_MODULE] = "processors and GPUs, not the whole machine",
};

static bool uses(const struct column *total, const char *counter)
{
	return total && FIND_ROW(total->inputs, *it && counter_is(*it, counter));
}

/* A meter that works is the total, also where only its own column is shown. */
static const struct column *total_among(const struct columns *columns,
					const struct selection *shown)
{
	static const char *const keys[] = { "total_w", "total_j", "meter_w", "meter_j" };

	for (EACH(key, keys, ARRAY_SIZE(keys))) {
		const struct column *column = columns_built_in(columns, *key);

		if (column->availability > (column->def->rank == 1 ? UNAVAILABLE : FAILING) &&
		    (shown ? selection_has(shown, column) : column->def->rank == 1))
			return column;
	}
	return NULL;
}

static void cover_devices(struct coverage *coverage, const struct topology *topology,
			  const struct column *total)
{
	enum device_set set = total ? total->method->devices : DEVICES_WHOLE;
	bool is_sum = set != DEVICES_WHOLE && set != DEVICES_METERS;

	for (int unit = 0; unit < topology->count[SCOPE_DEVICE]; unit++) {
		const struct device *device = &topology->devices[unit];
		const struct unit *place = &topology->units[SCOPE_DEVICE][unit];
		bool is_card = device->kind == DEVICE_GPU && device->role != ROLE_INSIDE;

		if (uses(total, "device_energy") && topology_device_is_in(topology, unit, set)) {
			cpuset_add(device->is_dgpu              ? &coverage->gpus
				   : device->kind == DEVICE_GPU ? &coverage->sockets
								: &coverage->meters,
				   place->id);
			coverage->meter_role =
				device->is_dgpu ? coverage->meter_role : device->role;
		} else if (is_card && !place->watched) {
			cpuset_add(&coverage->unchosen_gpus, place->id);
		} else if (is_card && (is_sum || (!device->is_dgpu && device->why.obstacle))) {
			cpuset_add(&coverage->unread_gpus, place->id);
		}
	}
}

struct coverage coverage_of(const struct columns *columns, const struct selection *shown)
{
	const struct topology *topology = columns->catalogue->topology;
	const struct column *total = total_among(columns, shown);
	const struct counter *memory = catalogue_find(columns->catalogue, "ram_energy", "");
	struct coverage coverage = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		coverage.parts |= uses(total, parts[i].counter) ? 1U << i : 0;
	if (total && total->method->devices == DEVICES_IN_TOTAL && !coverage.parts)
		coverage.unread_parts = PART_PKG;
	if (coverage.parts == PART_PKG && memory->why.obstacle >= OBSTACLE_FAULT)
		coverage.unread_parts = PART_RAM;
	if (FIND(topology->units[SCOPE_CPU], topology->count[SCOPE_CPU], !it->watched))
		coverage.cpus = topology->chosen;
	else if (topology->hides_packages &&
		 catalogue_find(columns->catalogue, "pkg_energy", "")->availability == AVAILABLE)
		for (int cpu = 0; cpu < topology->count[SCOPE_CPU]; cpu++)
			cpuset_add(&coverage.cpus, topology->cpus[cpu].number);
	cover_devices(&coverage, topology, total);
	return coverage;
}

static int count_meters(const struct coverage *coverage)
{
	return cpuset_count(&coverage->meters) + cpuset_count(&coverage->sockets);
}

bool coverage_has_total(const struct coverage *coverage)
{
	return coverage->parts || cpuset_count(&coverage->gpus) || count_meters(coverage);
}

bool coverage_is_telling(const struct coverage *coverage)
{
	return coverage_has_total(coverage) || cpuset_count(&coverage->cpus) ||
	       cpuset_count(&coverage->unchosen_gpus) || cpuset_count(&coverage->unread_gpus);
}

void total_explain(const struct columns *columns, const struct interval *interval,
		   struct notices *notices)
{
	const struct column *total = total_among(columns, NULL);

	if (!total || !total->inputs[0]->wanted)
		return;
	const struct topology *topology = columns->catalogue->topology;
	const struct counter *counter = total->inputs[0];
	bool is_meter = counter->scope == SCOPE_DEVICE;
	double watts = 0;

	for (int unit = 0; unit < topology->count[counter->scope]; unit++) {
		const struct reading *reading = interval_reading(interval, counter, unit);
		const struct unit *place = &topology->units[counter->scope][unit];

		if (!is_meter || topology_device_is_in(topology, unit, DEVICES_WHOLE))
			watts += reading_rate(reading, counter);
		if (!is_meter && reading->state == READING_ABSENT && place->watched &&
		    interval->presence[place->first_cpu] == CPU_OFFLINE)
			notices_once(notices, "the total is missing while a %s is offline",
				     scope_name(counter->scope));
	}
	if (total->method->holds_parts && parts_exceed(interval, watts))
		notices_once(notices, "the total is missing while %s reads %s",
			     is_meter ? "the meter" : parts[0].words,
			     watts ? "less than the packages and GPUs that it should contain"
				   : "0 W");
}

bool total_is_metered(const struct columns *columns)
{
	struct coverage coverage = coverage_of(columns, NULL);

	return cpuset_count(&coverage.meters) && coverage.meter_role <= ROLE_SUPPLY;
}

/* The parts and the cards, joined by '+'. It adds nothing if there are none. */
static void add_sum(struct text *text, const char *lead, unsigned bits, const char *kind,
		    const struct cpuset *set)
{
	size_t start = text->length;

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (bits >> i & 1)
			text_add_format(text, "%s%s", text->length > start ? "+" : lead,
					parts[i].name);
	if (cpuset_count(set))
		text_add_format(text, "%s%s", text->length > start ? "+" : lead, kind);
	text_add_cpu_list(text, set);
	for (size_t i = start; i < text->length; i++)
		if (text->bytes[i] == ',')
			text->bytes[i] = '+';
}

void text_add_coverage(struct text *text, const struct coverage *coverage)
{
	int n_meters = count_meters(coverage);
	struct cpuset without = coverage->unchosen_gpus;

	cpuset_add_all(&without, &coverage->unread_gpus);
	text_add(text, n_meters                       ? role_names[coverage->meter_role]
		       : coverage_has_total(coverage) ? ""
						      : "no-total");
	if (n_meters > 1)
		text_add_format(text, "*%d", n_meters);
	add_sum(text, n_meters ? "+" : "", coverage->parts, "gpu", &coverage->gpus);
	add_sum(text, " cpus=", 0, "", &coverage->cpus);
	add_sum(text, " without=", coverage->unread_parts, "gpu", &without);
}

/* Where the word starts that bears on the figure, or the part of it that does; "" if none does. */
static const char *word_on(const char *text, const char *key)
{
	const char *without = strstr(text, "without=");
	const char *word = parse_prefix(key, "meter_")   ? text
			   : !parse_prefix(key, "dgpu_") ? strstr(text, "cpus=")
			   : without                     ? strstr(without, "gpu")
							 : NULL;

	return word ? word : "";
}

bool coverage_agrees(const char *one, const char *other, const char *key)
{
	if (parse_prefix(key, "total_") && !parse_prefix(key, "total_c0"))
		return strcmp(one, other) == 0;
	one = word_on(one, key);
	other = word_on(other, key);
	size_t length = strcspn(one, " ");

	return length == strcspn(other, " ") && memcmp(one, other, length) == 0;
}

static void list(struct names *names, unsigned bits, bool in_words, const char *kind,
		 const struct cpuset *devices)
{
	char id[32];

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (bits >> i & 1)
			names_add(names, in_words ? parts[i].words : parts[i].name);
	FOR_EACH_IN_CPUSET(number, devices) {
		snprintf(id, sizeof(id), "%s%d", kind, number);
		names_add(names, id);
	}
}

void coverage_list_parts(struct names *names, const struct coverage *coverage)
{
	list(names, coverage->parts, false, "gpu", &coverage->gpus);
	list(names, 0, false, "gpu", &coverage->sockets);
	list(names, 0, false, "meter", &coverage->meters);
}

/* Adds nothing for an empty list. Frees it. */
static void add_list(struct text *text, const char *lead, struct names *names, const char *end)
{
	for (size_t i = 0; i < names->count; i++) {
		text_add_format(text, "%s%s", lead, names->items[i]);
		lead = i + 2 < names->count ? ", " : " and ";
	}
	text_add(text, names->count ? end : "");
	names_free(names);
}

void text_add_coverage_words(struct text *text, const struct coverage *coverage)
{
	bool has_meters = count_meters(coverage);
	struct names names = { 0 };

	list(&names, coverage->parts, true, "gpu", &coverage->gpus);
	list(&names, 0, true, "gpu", &coverage->sockets);
	list(&names, 0, true, "meter", &coverage->meters);
	text_add(text, names.count ? "" : "not measured");
	const char *alone = has_meters ? "the reading of " : "that of ";

	add_list(text, names.count > 1 ? "the sum of " : alone, &names, "");
	if (has_meters)
		text_add_format(text, " (%s)", role_words[coverage->meter_role]);
	if (cpuset_count(&coverage->meters))
		return;
	if (cpuset_count(&coverage->cpus) && coverage->parts & PART_PKG) {
		text_add(text, ", for the packages of CPUs ");
		text_add_cpu_list(text, &coverage->cpus);
	}
	list(&names, 0, true, "gpu", &coverage->unchosen_gpus);
	add_list(text, ", without ", &names, ", by choice");
	list(&names, coverage->unread_parts, true, "gpu", &coverage->unread_gpus);
	add_list(text, ", without ", &names, ", which cannot be read");
}

void text_add_integrated_devices(struct text *text, const struct topology *topology)
{
	struct names ids = { 0 };

	for (int unit = 0; unit < topology->count[SCOPE_DEVICE]; unit++)
		if (topology->units[SCOPE_DEVICE][unit].watched &&
		    topology->devices[unit].is_integrated)
			names_add(&ids, topology->devices[unit].id);
	add_list(text, "", &ids, "");
}
