/* A recording's first line: the run, and the counters that its intervals hold. */
#include "column/addition.h"
#include "column/total.h"
#include "recording/syntax.h"
#include "text/secrets.h"

#include <sys/param.h>

enum { MAX_LABELS = 1024, MAX_SHOWN = 1024, MAX_DOMAINS = 256 };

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
	if (counter->wanted && counter->step_ns)
		json_object_set_new(object, "step_ns", json_integer(counter->step_ns));
	if (counter->availability == UNAVAILABLE || counter->availability == FAILING)
		json_object_set_new(object, "why", pwr_describe_reason(&counter->why));
	return object;
}

/* A replay that found a foreign counter would put its column elsewhere than the live run did. */
static json_t *describe_counters(const struct columns *columns)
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
	const char *name = pwr_text(description, "name"),
		   *variant = pwr_text(description, "variant");

	if (!name || !variant)
		return NULL;
	struct counter *counter = catalogue_add(
		catalogue, name, !*variant && counter_has_variants(name) ? "unnamed" : variant);

	if (counter->availability != NOT_PROBED)
		return NULL;
	counter->availability = why ? if_troubled : AVAILABLE;
	if (why)
		pwr_restore_reason(&counter->why, why);
	return counter;
}

/* One of a kind or scope that this release does not know is passed over, with its values. */
static bool restore_recorded(struct pwr_counters *counters, json_t *description)
{
	struct counter *counter = restore_counter(&counters->catalogue, description, FAILING);
	int kind = pwr_take_word(&pwr_counter_kinds, description, "kind");
	int scope = pwr_take_word(&pwr_scopes, description, "scope");

	if (!counter || !pwr_text(description, "kind") || !pwr_text(description, "scope") ||
	    !pwr_text(description, "source") ||
	    json_unpack(description, "{s:F}", "scale", &counter->scale) < 0)
		return false;
	if (kind < 0 || scope < 0 || !counters->catalogue.topology->count[scope] ||
	    (scope == SCOPE_DEVICE) != !!parse_prefix(counter->name, "device_")) {
		counter->availability = UNAVAILABLE;
		reason_give(&counter->why, OBSTACLE_FAULT, "use a newer pwrstat",
			    "%s was recorded in a way that this one does not know", counter->what);
		return PUSH(counters->recorded, counters->n_recorded, NULL);
	}
	counter->source = pwr_text(description, "source");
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

static int restore_catalogue(struct pwr_counters *counters, const json_t *list, struct reason *why)
{
	int n_readings = 0;

	if (!json_is_array(list))
		return reason_fail(why, "it has no list of counters");
	if (json_array_size(list) > MAX_COUNTERS)
		return reason_fail(why, "it has more than %d counters", MAX_COUNTERS);
	for (size_t i = 0; i < json_array_size(list); i++) {
		json_t *description = json_array_get(list, i);

		if (pwr_has_flag(description, "recorded")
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

/*
 * Makes a catalogue and columns whose offers are those of the live run, except that a column is
 * unavailable if it needs a counter that was not recorded. No counter is wanted yet.
 */
static int restore_counters(struct pwr_counters *counters, const struct topology *topology,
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

static json_t *describe_plan(const struct usage_plan *plan)
{
	return json_pack("{s:s, s:b, s:b, s:i, s:i, s:I, s:s*}", "by", usage_by_names[plan->by],
			 "wakeups", plan->ranks_wakeups, "polled", plan->is_polled, "gpus",
			 plan->n_gpus, "packages", plan->n_packages, "top", (json_int_t)plan->top,
			 "place", pwr_usage_places.items[plan->place]);
}

static bool restore_plan(struct usage_plan *plan, json_t *object)
{
	int by = pwr_take_word(&(struct pwr_words){ usage_by_names, N_USAGE_BY }, object, "by");
	json_int_t gpus, packages, top;

	if (by < 0 || json_unpack(object, "{s:I, s:I, s:I}", "gpus", &gpus, "packages", &packages,
				  "top", &top) < 0)
		return false;
	*plan = (struct usage_plan){
		.by = by, .top = top, .n_packages = (int)packages, .n_gpus = (int)gpus
	};
	plan->place = MAX(pwr_take_word(&pwr_usage_places, object, "place"), USAGE_ALONE);
	plan->ranks_wakeups = pwr_has_flag(object, "wakeups");
	plan->is_polled = pwr_has_flag(object, "polled");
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

	if (origin && !(pwr_read_time(origin, "epoch_ns", &provenance->epoch_ns) &&
			pwr_read_time(origin, "boot_ns", &provenance->boot_ns) &&
			pwr_read_time(origin, "monotonic_ns", &provenance->monotonic_ns)))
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
	json_object_set_new(header, "machine", pwr_describe_machine(run->machine));
	json_object_set_new(header, "counters", describe_counters(run->columns));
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
	char **words = ALLOC(char *, json_array_size(list) + 1);

	while ((words[count] = (char *)json_string_value(json_array_get(list, count))))
		count++;
	char *const *shown =
		count && count == json_array_size(list) ? secrets_mask_words(masked, words) : NULL;

	free((void *)words);
	return shown;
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
	const char *key;
	json_t *value;

	if (json_object_size(labels) > MAX_LABELS)
		return reason_fail(why, "it has more than %d labels", MAX_LABELS);
	json_object_foreach(labels, key, value)
	{
		struct text free_key = { 0 };

		if (!key_is_valid(key) || !json_is_string(value))
			return reason_fail(why, "its label '%.64s' is not valid", key);
		text_add(&free_key, key);
		while (columns_keep_key(&recording->counters.columns, text_string(&free_key)))
			text_add_char(&free_key, '_');
		recording_set_label(recording, text_string(&free_key), pwr_text(labels, key));
		text_free(&free_key);
	}
	return 0;
}

/* Words that mean nothing to this release are passed over. */
static void restore_requested_names(struct names *names, struct columns *columns,
				    const json_t *words)
{
	for (size_t i = 0; i < json_array_size(words) && i < MAX_SHOWN; i++) {
		const char *word = json_string_value(json_array_get(words, i));
		struct selection members = { 0 };

		if (word)
			selection_add_word(&members, columns, word);
		if (members.count)
			names_add(names, word);
		selection_free(&members);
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
	if (pwr_restore_machine(machine, json_object_get(header, "machine"), why) < 0 ||
	    restore_counters(&recording->counters, &machine->topology,
			     json_object_get(header, "counters"), why) < 0 ||
	    restore_labels(recording, json_object_get(header, "labels"), why) < 0)
		return -1;
	if (!pwr_take_time(header, "period_ns", &run->period_ns) ||
	    !pwr_take_time(header, "start_ns", &recording->start_ns))
		return reason_fail(why, "its times are not valid");
	restore_requested_names(&recording->show, columns, json_object_get(header, "show"));
	restore_requested_names(&recording->enable, columns, json_object_get(header, "enable"));
	run->has_phases = pwr_has_flag(header, "phases");
	run->argv = restore_words(&recording->argv, json_object_get(header, "argv"));
	run->command = restore_words(&recording->command, json_object_get(header, "command"));
	run->info = json_is_object(info) ? info : NULL;
	run->job = json_object_get(header, "job");
	pwr_take_string(provenance->host, sizeof(provenance->host), header, "host");
	pwr_take_string(provenance->boot_id, sizeof(provenance->boot_id), header, "boot_id");
	run->usage = who ? &recording->usage : NULL;
	if (who && !restore_plan(run->usage, who))
		return reason_fail(why, "what it says of who's rows is not valid");
	return 0;
}
