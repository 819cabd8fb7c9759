/* The machine as a recording describes it: its processor, its CPUs and its devices. */
#include "recording/syntax.h"

/* The units that the entry of each CPU must name. */
static const enum scope places[] = { SCOPE_CORE, SCOPE_MODULE, SCOPE_DIE, SCOPE_PACKAGE };

/* It gives the ids of these where they are known. */
static const enum grouping groups[] = { BY_NODE, BY_L3 };

static json_t *describe_processor(const struct identity *identity)
{
	json_t *features = json_array();

	for (int bit = 0; bit < pwr_features.count; bit++)
		if (identity->features >> bit & 1)
			json_array_append_new(features, json_string(pwr_features.items[bit]));
	return json_pack("{s:o, s:o, s:s, s:i, s:i, s:i, s:i, s:i, s:o}", "name",
			 document_string(identity->name), "vendor",
			 document_string(identity->vendor), "maker",
			 pwr_makers.items[identity->maker], "family", identity->family, "model",
			 identity->model, "stepping", identity->stepping, "base_mhz",
			 identity->base_mhz, "max_mhz", identity->max_mhz, "features", features);
}

static json_t *describe_cpu(const struct topology *topology, const struct cpu *cpu)
{
	json_t *object = json_pack("{s:i, s:s, s:i}", "cpu", cpu->number, "kind",
				   pwr_core_kinds.items[cpu->kind], "base_khz", cpu->base_khz);

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		enum scope scope = places[i];
		const struct unit *unit = &topology->units[scope][cpu->unit[scope]];

		json_object_set_new(
			object, pwr_scopes.items[scope],
			json_pack("[iii]", cpu->unit[scope], unit->id, unit->kernel_id));
	}
	for (size_t i = 0; i < ARRAY_SIZE(groups); i++) {
		int id = topology_group_id(topology, cpu->unit[SCOPE_CPU], groups[i]);

		if (id >= 0)
			json_object_set_new(object, grouping_name(groups[i]), json_integer(id));
	}
	return object;
}

json_t *pwr_describe_cpus(const struct topology *topology, int first)
{
	json_t *list = json_array();

	for (int cpu = first; cpu < topology->count[SCOPE_CPU]; cpu++)
		json_array_append_new(list, describe_cpu(topology, &topology->cpus[cpu]));
	return list;
}

static json_t *describe_device(const struct device *device, bool watched)
{
	json_t *object = json_pack(
		"{s:s, s:o, s:o, s:o, s:b, s:b, s:b, s:b, s:b, s:b, s:o}", "kind",
		pwr_device_kinds.items[device->kind], "name", document_string(device->name), "bus",
		document_string(device->bus), "source", document_string(device->source), "watched",
		watched, "in_dgpu", device->is_dgpu, "in_meter", device->in_meter, "in_total",
		device->in_total, "covers_cpus", device->covers_cpus, "integrated",
		device->is_integrated, "step_ns", pwr_time(device->step_ns));

	json_object_set_new(object, "role", json_string(role_names[device->role]));
	if (device->why.obstacle)
		json_object_set_new(object, "why", pwr_describe_reason(&device->why));
	return object;
}

json_t *pwr_describe_machine(const struct machine *machine)
{
	const struct topology *topology = &machine->topology;
	struct text watched = { 0 };

	text_add_cpu_list(&watched, &topology->chosen);
	json_t *description = json_pack("{s:o, s:i, s:s?, s:o}", "processor",
					describe_processor(&machine->identity), "possible_cpus",
					topology->capacity[SCOPE_CPU], "watched",
					topology->watches_all ? NULL : text_string(&watched),
					"cpus", pwr_describe_cpus(topology, 0));

	if (topology->hides_packages)
		json_object_set_new(description, "hides_packages", json_true());
	if (topology->count[SCOPE_DEVICE])
		json_object_set_new(description, "devices", json_array());
	for (int unit = 0; unit < topology->count[SCOPE_DEVICE]; unit++)
		json_array_append_new(json_object_get(description, "devices"),
				      describe_device(&topology->devices[unit],
						      topology->units[SCOPE_DEVICE][unit].watched));
	text_free(&watched);
	return description;
}

static int restore_processor(struct identity *identity, json_t *description, struct reason *why)
{
	int maker = pwr_take_word(&pwr_makers, description, "maker");
	json_error_t error;
	json_t *features;

	if (json_unpack_ex(description, &error, 0, "{s:i, s:i, s:i, s:i, s:i, s:o}", "family",
			   &identity->family, "model", &identity->model, "stepping",
			   &identity->stepping, "base_mhz", &identity->base_mhz, "max_mhz",
			   &identity->max_mhz, "features", &features) < 0)
		return reason_fail(why, "the processor: %s", error.text);
	pwr_take_string(identity->name, sizeof(identity->name), description, "name");
	pwr_take_string(identity->vendor, sizeof(identity->vendor), description, "vendor");
	identity->maker = maker < 0 ? MAKER_OTHER : (enum maker)maker;
	for (size_t i = 0; i < json_array_size(features); i++) {
		int bit = pwr_word_value(&pwr_features,
					 json_string_value(json_array_get(features, i)));

		identity->features |= bit < 0 ? 0 : 1U << bit;
	}
	return 0;
}

static bool parse_cpu(json_t *description, struct cpu *cpu, int *ids, int *kernel_ids)
{
	const char *kind_word;
	json_int_t number;

	if (json_unpack(description, "{s:I, s:s, s:i}", "cpu", &number, "kind", &kind_word,
			"base_khz", &cpu->base_khz) < 0)
		return false;
	int kind = pwr_word_value(&pwr_core_kinds, kind_word);

	if (number < 0 || number >= MAX_CPUS || cpu->base_khz < 0)
		return false;
	cpu->kind = kind < 0 ? CORE_PLAIN : (enum core_kind)kind;
	cpu->number = ids[SCOPE_CPU] = kernel_ids[SCOPE_CPU] = (int)number;
	for (size_t i = 0; i < ARRAY_SIZE(places); i++)
		if (json_unpack(description, "{s:[iii]}", pwr_scopes.items[places[i]],
				&cpu->unit[places[i]], &ids[places[i]], &kernel_ids[places[i]]) < 0)
			return false;
	return true;
}

static bool restore_cpu(struct topology *topology, json_t *description)
{
	struct cpu cpu = { .unit[SCOPE_CPU] = topology->count[SCOPE_CPU] };
	int ids[N_SCOPES] = { 0 }, kernel_ids[N_SCOPES] = { 0 };

	if (!parse_cpu(description, &cpu, ids, kernel_ids))
		return false;
	if (topology->index_of[cpu.number] >= 0)
		return true;
	if (!topology_add(topology, &cpu, kernel_ids))
		return false;
	for (enum scope scope = 0; scope < N_CPU_SCOPES; scope++) {
		struct unit *unit = &topology->units[scope][cpu.unit[scope]];

		if (unit->first_cpu == cpu.unit[SCOPE_CPU])
			unit->id = ids[scope];
	}
	for (size_t i = 0; i < ARRAY_SIZE(groups); i++) {
		int id;

		if (json_unpack(description, "{s:i}", grouping_name(groups[i]), &id) == 0)
			topology_set_group(topology, cpu.unit[SCOPE_CPU], groups[i], id);
	}
	return true;
}

int pwr_restore_cpus(struct topology *topology, const json_t *list, struct reason *why)
{
	if (!json_array_size(list))
		return reason_fail(why, "it lists no CPUs");
	for (size_t i = 0; i < json_array_size(list); i++)
		if (!restore_cpu(topology, json_array_get(list, i)))
			return reason_fail(why, "entry %zu of its CPUs does not fit the machine",
					   i + 1);
	return 0;
}

/* The first releases stored no role, but gave each its own source or name. */
static enum role derive_role(const struct device *device, bool watched)
{
	static const struct {
		const char *word;
		enum role role;
	} meters[] = { { "file", ROLE_ADDED_METER },      { "IPMI", ROLE_BMC },
		       { "power_supply", ROLE_BATTERY },  { "ACPI power meter", ROLE_ACPI_METER },
		       { "System", ROLE_FIRMWARE_METER }, { "PMBus supply", ROLE_SUPPLY } };

	if (device->kind == DEVICE_GPU)
		return device->is_dgpu || (!watched && !parse_prefix(device->name, "AMD APU"))
			       ? ROLE_DISCRETE_GPU
			       : ROLE_INSIDE;
	for (size_t i = 0; i < ARRAY_SIZE(meters); i++)
		if (!strcmp(meters[i].word, device->source) ||
		    !strcmp(meters[i].word, device->name))
			return meters[i].role;
	return device->in_meter   ? ROLE_FIRMWARE_METER
	       : device->in_total ? ROLE_MODULE
				  : ROLE_INSIDE;
}

static void restore_device(struct device *device, const json_t *object)
{
	pwr_take_string(device->name, sizeof(device->name), object, "name");
	pwr_take_string(device->bus, sizeof(device->bus), object, "bus");
	pwr_take_string(device->source, sizeof(device->source), object, "source");
	device->is_dgpu = pwr_has_flag(object, "in_dgpu");
	device->in_meter = pwr_has_flag(object, "in_meter");
	device->in_total = pwr_has_flag(object, "in_total");
	device->covers_cpus = pwr_has_flag(object, "covers_cpus");
	device->is_integrated = pwr_has_flag(object, "integrated");
	if (!pwr_take_time(object, "step_ns", &device->step_ns))
		device->step_ns = 0;
	if (json_object_get(object, "why"))
		pwr_restore_reason(&device->why, json_object_get(object, "why"));
}

/* A device of a kind that this release does not know is shown as a meter. */
static int restore_devices(struct topology *topology, const json_t *list, struct reason *why)
{
	for (size_t i = 0; i < json_array_size(list); i++) {
		const json_t *object = json_array_get(list, i);
		int kind = pwr_take_word(&pwr_device_kinds, object, "kind");
		struct device *device = topology_add_device(
			topology, kind == DEVICE_GPU ? DEVICE_GPU : DEVICE_METER);

		if (!device)
			return reason_fail(why, "it has more than %d devices", MAX_DEVICES);
		int role =
			pwr_take_word(&(struct pwr_words){ role_names, N_ROLES }, object, "role");
		bool watched = !json_is_false(json_object_get(object, "watched"));

		restore_device(device, object);
		device->role = role < 0 ? derive_role(device, watched) : (enum role)role;
		topology->units[SCOPE_DEVICE][i].watched = watched;
	}
	return 0;
}

static int restore_watch(struct topology *topology, const char *list, struct reason *why)
{
	struct cpuset chosen;

	if (!list)
		return 0;
	if (cpuset_parse_list(&chosen, list) == 0)
		topology_watch(topology, &chosen);
	if (topology->watches_all || !topology->units[SCOPE_SYSTEM][0].watched)
		return reason_fail(why, "'watched' is not a list of its CPUs");
	return 0;
}

int pwr_restore_machine(struct machine *machine, json_t *description, struct reason *why)
{
	json_t *processor, *cpus;
	json_int_t possible;
	json_error_t error;

	if (json_unpack_ex(description, &error, 0, "{s:o, s:I, s:o}", "processor", &processor,
			   "possible_cpus", &possible, "cpus", &cpus) < 0)
		return reason_fail(why, "the machine: %s", error.text);
	if (possible > MAX_CPUS || json_array_size(cpus) > MAX_CPUS)
		return reason_fail(why, "it has more CPUs than the %d that pwrstat handles",
				   MAX_CPUS);
	if (possible < 1)
		return reason_fail(why, "it has room for no CPU");
	topology_init(&machine->topology, (int)possible);
	if (restore_processor(&machine->identity, processor, why) < 0 ||
	    pwr_restore_cpus(&machine->topology, cpus, why) < 0 ||
	    restore_devices(&machine->topology, json_object_get(description, "devices"), why) < 0)
		return -1;
	topology_settle(&machine->topology);
	machine_note_model(machine);
	machine->topology.hides_packages = pwr_has_flag(description, "hides_packages");
	for (int cpu = 0; cpu < machine->topology.count[SCOPE_CPU]; cpu++)
		cpuset_add(&machine->online, machine->topology.cpus[cpu].number);
	return restore_watch(&machine->topology,
			     json_string_value(json_object_get(description, "watched")), why);
}
