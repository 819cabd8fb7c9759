/* A recording's first line: the run, the machine, and the counters that its intervals hold. */
#include "column/addition.h"
#include "recording/syntax.h"
#include "text/secrets.h"

#include <sys/param.h>

enum { MAX_LABELS = 1024, MAX_SHOWN = 1024, MAX_DOMAINS = 256 };

/* A machine of 8192 CPUs with 10 idle states has about 100 counters, and 500,000 readings. */
enum { MAX_COUNTERS = 1024, MAX_READINGS = 2 << 20 };

#define LEAST_SCALE 1e-30
#define MOST_SCALE 1e30

static const char *const makers[] = {
	[MAKER_OTHER] = "other", [MAKER_INTEL] = "intel", [MAKER_AMD] = "amd"
};
/* By bit of enum feature. */
static const char *const feature_names[] = { "guest",    "aperf", "core_sensor", "package_sensor",
					     "amd_rapl", "hwp",   "sgx",         "turbo" };
static const char *const core_kinds[] = {
	[CORE_PLAIN] = "plain",
	[CORE_PERFORMANCE] = "performance",
	[CORE_EFFICIENT] = "efficient",
	[CORE_LOW_POWER] = "low_power",
};
static const char *const counter_kinds[] = {
	[KIND_DELTA] = "delta", [KIND_MEAN] = "mean", [KIND_PEAK] = "peak",
	[KIND_FLAGS] = "flags", [KIND_LAST] = "last",
};
static const char *const scopes[] = {
	[SCOPE_CPU] = "cpu",      [SCOPE_CORE] = "core",       [SCOPE_MODULE] = "module",
	[SCOPE_DIE] = "die",      [SCOPE_PACKAGE] = "package", [SCOPE_SYSTEM] = "system",
	[SCOPE_DEVICE] = "device"
};
static const char *const device_kinds[] = { [DEVICE_GPU] = "gpu", [DEVICE_METER] = "meter" };
static const char *const obstacles[] = {
	[OBSTACLE_NONE] = "none",   [OBSTACLE_ABSENT] = "absent", [OBSTACLE_LEFT_OUT] = "left_out",
	[OBSTACLE_FAULT] = "fault", [OBSTACLE_DENIED] = "denied",
};
static const char *const usage_places[] = {
	[USAGE_BESIDE] = "beside", [USAGE_AT_TIMES] = "at_times"
};

/* The units that each CPU's entry must name, and the groups that it names if they are known. */
static const enum scope places[] = { SCOPE_CORE, SCOPE_MODULE, SCOPE_DIE, SCOPE_PACKAGE };
static const enum grouping groups[] = { BY_NODE, BY_L3 };

#define STRING_AT(object, key) json_string_value(json_object_get(object, key))
#define FLAG_AT(object, key) json_is_true(json_object_get(object, key))

/* Copies a member into an array as one line, or as "" if it is no string. */
#define TAKE_STRING(into, object, key)                             \
	parse_one_line(into, sizeof(into), STRING_AT(object, key), \
		       json_string_length(json_object_get(object, key)))

/* Likewise, cut where it stands, or NULL. It lasts as long as the object. */
static const char *clean_text(const json_t *object, const char *key)
{
	char clean[4096];

	TAKE_STRING(clean, object, key);
	json_string_set(json_object_get(object, key), clean);
	return STRING_AT(object, key);
}

static json_t *describe_reason(const struct reason *why)
{
	return json_pack("{s:s, s:o, s:o}", "obstacle", obstacles[why->obstacle], "cause",
			 document_string(why->cause), "cure", document_string(why->cure));
}

/* Returns whether the object has one. */
static bool restore_reason(struct reason *why, const json_t *object)
{
	const json_t *given = json_object_get(object, "why");
	const char *cause = clean_text(given, "cause"), *cure = clean_text(given, "cure");

	if (given)
		reason_give(why,
			    MAX(PWR_WORD(obstacles, STRING_AT(given, "obstacle")), OBSTACLE_ABSENT),
			    cure ? cure : "", "%s", cause ? cause : "");
	return given;
}

static json_t *describe_processor(const struct identity *identity)
{
	json_t *features =
		JSON_LIST(feature_names, ARRAY_SIZE(feature_names),
			  identity->features >> (it - feature_names) & 1 ? json_string(*it) : NULL);

	return json_pack("{s:o, s:o, s:s, s:i, s:i, s:i, s:i, s:i, s:o}", "name",
			 document_string(identity->name), "vendor",
			 document_string(identity->vendor), "maker", makers[identity->maker],
			 "family", identity->family, "model", identity->model, "stepping",
			 identity->stepping, "base_mhz", identity->base_mhz, "max_mhz",
			 identity->max_mhz, "features", features);
}

static json_t *describe_cpu(const struct topology *topology, const struct cpu *cpu)
{
	json_t *object = json_pack("{s:i, s:s, s:i}", "cpu", cpu->number, "kind",
				   core_kinds[cpu->kind], "base_khz", cpu->base_khz);

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		enum scope scope = places[i];
		const struct unit *unit = &topology->units[scope][cpu->unit[scope]];

		json_object_set_new(
			object, scopes[scope],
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
	return JSON_LIST(topology->cpus + first, topology->count[SCOPE_CPU] - first,
			 describe_cpu(topology, it));
}

static json_t *describe_device(const struct device *device, bool watched)
{
	return json_pack("{s:s, s:o, s:o, s:o, s:b, s:b, s:b, s:b, s:b, s:b, s:o, s:s, s:o*}",
			 "kind", device_kinds[device->kind], "name", document_string(device->name),
			 "bus", document_string(device->bus), "source",
			 document_string(device->source), "watched", watched, "in_dgpu",
			 device->is_dgpu, "in_meter", device->in_meter, "in_total",
			 device->in_total, "covers_cpus", device->covers_cpus, "integrated",
			 device->is_integrated, "step_ns", pwr_time(device->step_ns), "role",
			 role_names[device->role], "why",
			 device->why.obstacle ? describe_reason(&device->why) : NULL);
}

static json_t *describe_machine(const struct machine *machine)
{
	const struct topology *topology = &machine->topology;
	const struct unit *units = topology->units[SCOPE_DEVICE];
	struct text watched FREED_BY(text_free) = { 0 };
	json_t *devices =
		topology->count[SCOPE_DEVICE]
			? JSON_LIST(units, topology->count[SCOPE_DEVICE],
				    describe_device(&topology->devices[it - units], it->watched))
			: NULL;

	text_add_cpu_list(&watched, &topology->chosen);
	return json_pack("{s:o, s:i, s:s?, s:o, s:o*, s:o*}", "processor",
			 describe_processor(&machine->identity), "possible_cpus",
			 topology->capacity[SCOPE_CPU], "watched",
			 topology->watches_all ? NULL : text_string(&watched), "cpus",
			 pwr_describe_cpus(topology, 0), "hides_packages",
			 topology->hides_packages ? json_true() : NULL, "devices", devices);
}

static int restore_processor(struct identity *identity, json_t *description, struct reason *why)
{
	json_error_t error;
	json_t *features;

	if (json_unpack_ex(description, &error, 0, "{s:i, s:i, s:i, s:i, s:i, s:o}", "family",
			   &identity->family, "model", &identity->model, "stepping",
			   &identity->stepping, "base_mhz", &identity->base_mhz, "max_mhz",
			   &identity->max_mhz, "features", &features) < 0)
		return reason_fail(why, "the processor: %s", error.text);
	TAKE_STRING(identity->name, description, "name");
	TAKE_STRING(identity->vendor, description, "vendor");
	identity->maker = MAX(PWR_WORD(makers, STRING_AT(description, "maker")), MAKER_OTHER);
	FOR_EACH_ENTRY(feature, features) {
		int bit = PWR_WORD(feature_names, json_string_value(feature));

		identity->features |= bit < 0 ? 0 : 1U << bit;
	}
	return 0;
}

static bool restore_cpu(struct topology *topology, json_t *description)
{
	struct cpu cpu = { .unit[SCOPE_CPU] = topology->count[SCOPE_CPU] };
	int ids[N_SCOPES] = { 0 }, kernel_ids[N_SCOPES] = { 0 };
	const char *kind;
	json_int_t number;

	if (json_unpack(description, "{s:I, s:s, s:i}", "cpu", &number, "kind", &kind, "base_khz",
			&cpu.base_khz) < 0 ||
	    number < 0 || number >= MAX_CPUS || cpu.base_khz < 0)
		return false;
	cpu.kind = MAX(PWR_WORD(core_kinds, kind), CORE_PLAIN);
	cpu.number = ids[SCOPE_CPU] = kernel_ids[SCOPE_CPU] = (int)number;
	for (size_t i = 0; i < ARRAY_SIZE(places); i++)
		if (json_unpack(description, "{s:[iii]}", scopes[places[i]], &cpu.unit[places[i]],
				&ids[places[i]], &kernel_ids[places[i]]) < 0)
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

/* A device of a kind that this release does not know is shown as a meter. */
static bool restore_device(struct topology *topology, const json_t *object)
{
	bool is_gpu = PWR_WORD(device_kinds, STRING_AT(object, "kind")) == DEVICE_GPU;
	bool watched = !json_is_false(json_object_get(object, "watched"));
	int role = pwr_find_word(role_names, N_ROLES, STRING_AT(object, "role"));
	struct device *device = topology_add_device(topology, is_gpu ? DEVICE_GPU : DEVICE_METER);

	if (!device)
		return false;
	TAKE_STRING(device->name, object, "name");
	TAKE_STRING(device->bus, object, "bus");
	TAKE_STRING(device->source, object, "source");
	device->is_dgpu = FLAG_AT(object, "in_dgpu");
	device->in_meter = FLAG_AT(object, "in_meter");
	device->in_total = FLAG_AT(object, "in_total");
	device->covers_cpus = FLAG_AT(object, "covers_cpus");
	device->is_integrated = FLAG_AT(object, "integrated");
	device->step_ns = MAX(pwr_parse_time(STRING_AT(object, "step_ns")), 0);
	restore_reason(&device->why, object);
	device->role = role < 0 ? derive_role(device, watched) : (enum role)role;
	topology->units[SCOPE_DEVICE][device - topology->devices].watched = watched;
	return true;
}

static int restore_machine(struct machine *machine, json_t *description, struct reason *why)
{
	json_t *processor, *cpus, *devices = json_object_get(description, "devices");
	const char *watched = STRING_AT(description, "watched");
	struct topology *topology = &machine->topology;
	struct cpuset chosen;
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
	topology_init(topology, (int)possible);
	if (restore_processor(&machine->identity, processor, why) < 0 ||
	    pwr_restore_cpus(topology, cpus, why) < 0)
		return -1;
	FOR_EACH_ENTRY(device, devices)
		if (!restore_device(topology, device))
			return reason_fail(why, "it has more than %d devices", MAX_DEVICES);
	topology_settle(topology);
	machine_note_model(machine);
	topology->hides_packages = FLAG_AT(description, "hides_packages");
	for (int cpu = 0; cpu < topology->count[SCOPE_CPU]; cpu++)
		cpuset_add(&machine->online, topology->cpus[cpu].number);
	if (watched && cpuset_parse_list(&chosen, watched) == 0)
		topology_watch(topology, &chosen);
	if (watched && (topology->watches_all || !topology->units[SCOPE_SYSTEM][0].watched))
		return reason_fail(why, "'watched' is not a list of its CPUs");
	return 0;
}

static json_t *describe_counter(const struct counter *counter)
{
	json_t *object =
		json_pack("{s:o, s:o, s:b}", "name", document_string(counter->name), "variant",
			  document_string(counter->variant), "recorded", counter->wanted);

	if (counter->wanted)
		json_object_update_new(object,
				       json_pack("{s:s, s:s, s:f, s:s}", "kind",
						 counter_kinds[counter->kind], "scope",
						 scopes[counter->scope], "scale", counter->scale,
						 "source", counter->source));
	if (counter->wanted && counter->step_ns)
		json_object_set_new(object, "step_ns", json_integer(counter->step_ns));
	if (counter->availability == UNAVAILABLE || counter->availability == FAILING)
		json_object_set_new(object, "why", describe_reason(&counter->why));
	return object;
}

/* A replay that found a foreign counter would put its column elsewhere than the live run did. */
static json_t *describe_counters(const struct catalogue *catalogue)
{
	return JSON_LIST(catalogue->counters, catalogue->count,
			 !(*it)->is_foreign || (*it)->wanted ? describe_counter(*it) : NULL);
}

/* NULL if it has no name, or has been described before. */
static struct counter *restore_counter(struct catalogue *catalogue, json_t *description,
				       enum availability if_troubled)
{
	const char *name = clean_text(description, "name"),
		   *variant = clean_text(description, "variant");

	if (!name || !variant)
		return NULL;
	struct counter *counter = catalogue_add(
		catalogue, name, !*variant && counter_has_variants(name) ? "unnamed" : variant);

	if (counter->availability != NOT_PROBED)
		return NULL;
	counter->availability =
		restore_reason(&counter->why, description) ? if_troubled : AVAILABLE;
	return counter;
}

/* One of a kind or scope that this release does not know is passed over, with its values. */
static bool restore_recorded(struct pwr_counters *counters, json_t *description)
{
	struct counter *counter = restore_counter(&counters->catalogue, description, FAILING);
	int kind = PWR_WORD(counter_kinds, STRING_AT(description, "kind"));
	int scope = PWR_WORD(scopes, STRING_AT(description, "scope"));

	if (!counter || !clean_text(description, "kind") || !clean_text(description, "scope") ||
	    !clean_text(description, "source") ||
	    json_unpack(description, "{s:F}", "scale", &counter->scale) < 0)
		return false;
	if (kind < 0 || scope < 0 || !counters->catalogue.topology->count[scope] ||
	    (scope == SCOPE_DEVICE) != !!parse_prefix(counter->name, "device_")) {
		counter->availability = UNAVAILABLE;
		reason_give(&counter->why, OBSTACLE_FAULT, "use a newer pwrstat",
			    "%s was recorded in a way that this one does not know", counter->what);
		return PUSH(counters->recorded, counters->n_recorded, NULL);
	}
	counter->source = clean_text(description, "source");
	counter->step_ns = json_integer_value(json_object_get(description, "step_ns"));
	counter->kind = kind;
	counter->scope = scope;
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

/* Only dies and wider units can add up a counter that is finer than they are. */
static void probe_if_recorded(struct column *column, struct catalogue *catalogue)
{
	static const struct reason misfit = { OBSTACLE_FAULT,
					      "its recorded counters do not fit together" };

	if (column_probe(column, catalogue) == UNAVAILABLE)
		return;
	struct counter **input = FIND_ROW(
		column->inputs, *it && (!(*it)->source || ((*it)->scope < column->input_scope &&
							   column->input_scope < SCOPE_DIE)));

	if (!input)
		return;
	column->availability = UNAVAILABLE;
	column->why = (*input)->source ? &misfit : &(*input)->why;
	column->scope = column->input_scope = column->def->scope;
}

/*
 * Makes a catalogue and columns whose offers are those of the live run, except that a column is
 * unavailable if it needs a counter that was not recorded. No counter is wanted yet.
 */
static int restore_counters(struct pwr_counters *counters, const struct topology *topology,
			    const json_t *list, struct reason *why)
{
	struct catalogue *catalogue = &counters->catalogue;
	int n_readings = 0;

	catalogue_init(catalogue, topology);
	if (!json_is_array(list))
		return reason_fail(why, "it has no list of counters");
	if (json_array_size(list) > MAX_COUNTERS)
		return reason_fail(why, "it has more than %d counters", MAX_COUNTERS);
	FOR_EACH_ENTRY(description, list)
		if (FLAG_AT(description, "recorded") ? !restore_recorded(counters, description)
						     : !restore_unrecorded(catalogue, description))
			return reason_fail(why, "entry %zu of its counters is not valid",
					   description_index + 1);
	for (EACH(counter, counters->recorded, counters->n_recorded))
		n_readings += *counter ? topology->capacity[(*counter)->scope] : 0;
	if (n_readings > MAX_READINGS)
		return reason_fail(why, "an interval would hold more than %d readings",
				   MAX_READINGS);
	columns_init(&counters->columns, catalogue);
	counters->columns.predate_devices =
		catalogue_find(catalogue, "device_energy", "")->availability == NOT_PROBED;
	additions_make_columns(&counters->columns);
	for (EACH_COLUMN(column, &counters->columns))
		probe_if_recorded(column, catalogue);
	return 0;
}

static json_t *describe_plan(const struct usage_plan *plan)
{
	return json_pack("{s:s, s:b, s:b, s:i, s:i, s:I, s:s*}", "by", usage_by_names[plan->by],
			 "wakeups", plan->ranks_wakeups, "polled", plan->is_polled, "gpus",
			 plan->n_gpus, "packages", plan->n_packages, "top", (json_int_t)plan->top,
			 "place", usage_places[plan->place]);
}

static bool restore_plan(struct usage_plan *plan, json_t *object)
{
	int by = pwr_find_word(usage_by_names, N_USAGE_BY, STRING_AT(object, "by"));
	json_int_t gpus, packages, top;

	if (by < 0 || json_unpack(object, "{s:I, s:I, s:I}", "gpus", &gpus, "packages", &packages,
				  "top", &top) < 0)
		return false;
	*plan = (struct usage_plan){
		.by = by, .top = top, .n_packages = (int)packages, .n_gpus = (int)gpus
	};
	plan->place = MAX(PWR_WORD(usage_places, STRING_AT(object, "place")), USAGE_ALONE);
	plan->ranks_wakeups = FLAG_AT(object, "wakeups");
	plan->is_polled = FLAG_AT(object, "polled");
	return packages >= 1 && packages <= MAX_DOMAINS && gpus >= 0 && gpus <= MAX_DOMAINS &&
	       top >= 0;
}

json_t *pwr_describe_origin(const struct provenance *provenance)
{
	if (!provenance->boot_ns)
		return NULL;
	return json_pack("{s:o, s:o, s:o}", "epoch_ns", pwr_time(provenance->epoch_ns), "boot_ns",
			 pwr_time(provenance->boot_ns), "monotonic_ns",
			 pwr_time(provenance->monotonic_ns));
}

void pwr_restore_origin(struct provenance *provenance, const struct token *line)
{
	const struct token *origin = token_member(line, "origin");

	if (!origin)
		return;
	provenance->epoch_ns = pwr_read_time(origin, "epoch_ns");
	provenance->boot_ns = pwr_read_time(origin, "boot_ns");
	provenance->monotonic_ns = pwr_read_time(origin, "monotonic_ns");
	if (provenance->epoch_ns < 0 || provenance->boot_ns < 0 || provenance->monotonic_ns < 0)
		provenance->epoch_ns = provenance->boot_ns = provenance->monotonic_ns = 0;
}

json_t *pwr_describe_run(const struct output_config *config, int64_t start_ns)
{
	const struct run_info *run = config->run;
	struct coverage coverage = coverage_of(run->columns, &config->selection);
	json_t *header = json_pack("{s:s, s:s, s:i, s:s}", "type", "header", "format", PWR_FORMAT,
				   "version", PWR_VERSION, "writer", "pwrstat " PWRSTAT_VERSION);

	json_object_set_new(header, "host", json_string(run->provenance.host));
	json_object_set_new(header, "boot_id", json_string(run->provenance.boot_id));
	json_object_set_new(header, "argv", document_strings(run->argv));
	json_object_set_new(header, "command", document_strings(run->command));
	json_object_set_new(header, "period_ns", pwr_time(run->period_ns));
	json_object_set_new(header, "start_ns", pwr_time(start_ns));
	json_object_set_new(header, "phases", json_boolean(run->has_phases));
	json_object_set_new(header, "labels", document_labels(run->labels, run->n_labels));
	json_object_set_new(header, "show", document_names(&run->column_request->show));
	json_object_set_new(header, "enable", document_names(&run->column_request->enable));
	json_object_set_new(header, "machine", describe_machine(run->machine));
	json_object_set_new(header, "counters", describe_counters(run->columns->catalogue));
	json_object_set_new(header, "covers", document_coverage(&coverage));
	json_object_set(header, "info", run->info ? run->info : json_null());
	json_object_set_new(header, "origin", pwr_describe_origin(&run->provenance));
	json_object_set(header, "job", run->job);
	if (run->usage)
		json_object_set_new(header, "who", describe_plan(run->usage));
	return header;
}

/* NULL unless it is a list of words. The first releases did not mask its secrets. */
static char *const *restore_words(struct names *masked, const json_t *list)
{
	size_t count = 0;
	char **words FREED = ALLOC(char *, json_array_size(list) + 1);

	while ((words[count] = (char *)json_string_value(json_array_get(list, count))))
		count++;
	return count && count == json_array_size(list) ? secrets_mask_words(masked, words) : NULL;
}

void recording_set_label(struct recording *recording, const char *key, const char *value)
{
	struct catalogue *owner = &recording->counters.catalogue;
	struct label *label = (struct label *)run_label(&recording->run, key);

	if (!label)
		label = APPEND(recording->labels, recording->run.n_labels);
	*label = (struct label){ catalogue_keep(owner, key), catalogue_keep(owner, value) };
	recording->run.labels = recording->labels;
}

/* A label's key may have become a column's since the recording was made. */
static int restore_labels(struct recording *recording, json_t *labels, struct reason *why)
{
	if (json_object_size(labels) > MAX_LABELS)
		return reason_fail(why, "it has more than %d labels", MAX_LABELS);
	FOR_EACH_KEY(labels, key, value) {
		struct text free_key FREED_BY(text_free) = { 0 };

		if (!key_is_valid(key) || !json_is_string(value))
			return reason_fail(why, "its label '%.64s' is not valid", key);
		text_add(&free_key, key);
		while (columns_keep_key(&recording->counters.columns, text_string(&free_key)))
			text_add_char(&free_key, '_');
		recording_set_label(recording, text_string(&free_key), clean_text(labels, key));
	}
	return 0;
}

/* Words that mean nothing to this release are passed over. */
static void restore_requested_names(struct names *names, struct columns *columns,
				    const json_t *words)
{
	for (size_t i = 0; i < json_array_size(words) && i < MAX_SHOWN; i++) {
		const char *word = json_string_value(json_array_get(words, i));
		struct selection members FREED_BY(selection_free) = { 0 };

		if (word)
			selection_add_word(&members, columns, word);
		if (members.count)
			names_add(names, word);
	}
}

int pwr_restore_run(struct recording *recording, const json_t *header, struct reason *why)
{
	struct machine *machine = &recording->machine;
	struct run_info *run = &recording->run;
	struct provenance *provenance = &run->provenance;
	struct columns *columns = &recording->counters.columns;
	json_t *info = json_object_get(header, "info"), *who = json_object_get(header, "who");

	*run = (struct run_info){ machine, columns, .is_replay = true };
	if (restore_machine(machine, json_object_get(header, "machine"), why) < 0 ||
	    restore_counters(&recording->counters, &machine->topology,
			     json_object_get(header, "counters"), why) < 0 ||
	    restore_labels(recording, json_object_get(header, "labels"), why) < 0)
		return -1;
	run->period_ns = pwr_parse_time(STRING_AT(header, "period_ns"));
	recording->start_ns = pwr_parse_time(STRING_AT(header, "start_ns"));
	if (run->period_ns < 0 || recording->start_ns < 0)
		return reason_fail(why, "its times are not valid");
	restore_requested_names(&recording->show, columns, json_object_get(header, "show"));
	restore_requested_names(&recording->enable, columns, json_object_get(header, "enable"));
	run->has_phases = FLAG_AT(header, "phases");
	run->argv = restore_words(&recording->argv, json_object_get(header, "argv"));
	run->command = restore_words(&recording->command, json_object_get(header, "command"));
	run->info = json_is_object(info) ? info : NULL;
	run->job = json_object_get(header, "job");
	TAKE_STRING(provenance->host, header, "host");
	TAKE_STRING(provenance->boot_id, header, "boot_id");
	run->usage = who ? &recording->usage : NULL;
	if (who && !restore_plan(run->usage, who))
		return reason_fail(why, "what it says of who's rows is not valid");
	return 0;
}
