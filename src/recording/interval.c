/* An interval and its usage as lines of a recording, in both directions. */
#include "recording/syntax.h"

#include <inttypes.h>
#include <limits.h>
#include <sys/param.h>

/* No counter comes near these, and between them no formula overflows. */
#define LEAST_VALUE 1e-30
#define MOST_VALUE 1e30
#define LONGEST_NS (INT64_MAX / 4)

/* Far above any real figure of usage, and low enough that no sum of them overflows. */
#define MAX_FIGURE 1e24

static void add_value(struct text *out, const struct reading *reading, enum counter_kind kind)
{
	if (kind_is_bits(kind))
		text_add_format(out, "\"0x%" PRIx64 "\"", reading->bits);
	else if (fabs(reading->value) < 0x1p51 && reading->value == (double)(int64_t)reading->value)
		text_add_fixed(out, reading->value, 0, 0);
	else
		text_add_format(out, "%.17g", reading->value);
}

static void add_reading(struct text *out, const struct reading *reading, enum counter_kind kind)
{
	if (reading->state == READING_ABSENT) {
		text_add(out, "null");
	} else if (reading->state == READING_WHOLE) {
		add_value(out, reading, kind);
	} else {
		text_add_format(out, "{\"state\":\"%s\"", pwr_reading_states.items[reading->state]);
		if (reading->elapsed_ns) {
			text_add(out, ",\"value\":");
			add_value(out, reading, kind);
		}
		text_add_char(out, '}');
	}
}

static void add_values(struct text *out, const struct interval *interval,
		       const struct catalogue *catalogue)
{
	for (size_t i = 0; i < catalogue->n_wanted; i++) {
		const struct counter *counter = catalogue->wanted[i];

		text_add(out, i ? "," : "");
		for (int unit = 0; unit < catalogue->topology->count[counter->scope]; unit++) {
			text_add_char(out, unit ? ',' : '[');
			add_reading(out, &interval->readings[counter->slot + unit], counter->kind);
		}
		text_add_char(out, ']');
	}
}

static void add_skew(struct text *out, const struct interval *interval,
		     const struct reading *reading)
{
	int64_t skew_ns = reading->elapsed_ns ? reading->elapsed_ns - interval->length_ns : 0;

	if (llabs(skew_ns) < INT64_C(1) << 51)
		text_add_fixed(out, (double)skew_ns, 0, 0);
	else
		text_add_format(out, "%" PRId64, skew_ns);
}

/* With a `stride` of 0, all of `readings` are held against the first of `others`. */
static bool times_agree(const struct reading *readings, const struct reading *others, int count,
			int stride)
{
	for (; count; count--, readings++, others += stride)
		if (readings->elapsed_ns != others->elapsed_ns)
			return false;
	return true;
}

static void add_skews(struct text *out, const struct interval *interval,
		      const struct catalogue *catalogue)
{
	for (size_t i = 0; i < catalogue->n_wanted; i++) {
		const struct counter *counter = catalogue->wanted[i];
		const struct counter *last = i ? catalogue->wanted[i - 1] : NULL;
		const struct reading *readings = &interval->readings[counter->slot];
		int count = catalogue->topology->count[counter->scope];

		text_add(out, i ? "," : "");
		if (times_agree(readings, readings, count, 0)) {
			add_skew(out, interval, readings);
		} else if (last && last->scope == counter->scope &&
			   times_agree(readings, &interval->readings[last->slot], count, 1)) {
			text_add(out, "null");
		} else {
			for (int unit = 0; unit < count; unit++) {
				text_add_char(out, unit ? ',' : '[');
				add_skew(out, interval, &readings[unit]);
			}
			text_add_char(out, ']');
		}
	}
}

static void add_cpus(struct text *out, const char *key, enum presence which,
		     const struct interval *interval, const struct topology *topology)
{
	bool any = false;

	for (int cpu = 0; cpu < topology->count[SCOPE_CPU]; cpu++) {
		if (MAX(interval->presence[cpu], CPU_OFFLINE) != which)
			continue;
		if (!any)
			text_add_format(out, ",\"%s\":", key);
		text_add_char(out, any ? ',' : '[');
		text_add_fixed(out, topology->cpus[cpu].number, 0, 0);
		any = true;
	}
	text_add(out, any ? "]" : "");
}

void pwr_add_interval(struct text *out, const struct interval *interval, json_t *origin,
		      const struct catalogue *catalogue)
{
	size_t start = out->length;

	text_add_format(out,
			"{\"type\":\"interval\",\"epoch_ns\":\"%" PRId64 "\",\"end_ns\":\"%" PRId64
			"\",\"length_ns\":\"%" PRId64 "\"",
			interval->end_epoch_ns, interval->end_ns, interval->length_ns);
	if (interval->phase[0]) {
		text_add(out, ",\"phase\":");
		json_add_string(out, interval->phase);
	}
	if (origin) {
		text_add_char(out, ',');
		json_write(&(struct json_writer){ out, .is_compact = true }, "origin", origin);
	}
	if (interval->on_demand)
		text_add(out, ",\"on_demand\":true");
	if (interval->is_interim)
		text_add(out, ",\"interim\":true");
	if (interval->slept_ns) {
		text_add_format(out, ",\"slept_ns\":\"%" PRId64 "\",\"slept_battery_j\":",
				interval->slept_ns);
		text_add_fixed(out, interval->slept_battery_j, 3, 0);
	}
	add_cpus(out, "offline", CPU_OFFLINE, interval, catalogue->topology);
	add_cpus(out, "came_or_went", CPU_CAME_OR_WENT, interval, catalogue->topology);
	text_add(out, ",\"values\":[");
	add_values(out, interval, catalogue);
	text_add(out, "],\"skews_ns\":[");
	add_skews(out, interval, catalogue);
	text_add_char(out, ']');
	pwr_seal_line(out, start);
}

static bool restore_value(struct reading *reading, const json_t *value, enum counter_kind kind)
{
	if (kind_is_bits(kind))
		return json_is_string(value) && parse_u64(json_string_value(value), &reading->bits);
	reading->value = json_number_value(value);
	double size = fabs(reading->value);

	return json_is_number(value) && size <= MOST_VALUE && (size >= LEAST_VALUE || size == 0) &&
	       (kind != KIND_DELTA || reading->value >= 0);
}

static bool restore_reading(struct reading *reading, const json_t *value, const json_t *skew,
			    enum counter_kind kind, int64_t length_ns)
{
	*reading =
		(struct reading){ .state = json_is_null(value) ? READING_ABSENT : READING_WHOLE };
	if (json_is_null(value))
		return true;
	if (json_is_object(value)) {
		int state = pwr_take_word(&pwr_reading_states, value, "state");

		if (state < 0)
			return false;
		reading->state = state;
		value = json_object_get(value, "value");
		if (!value)
			return state == READING_LOST;
	}
	json_int_t skew_ns = json_integer_value(skew);

	if (!json_is_integer(skew) || skew_ns <= -length_ns || skew_ns > LONGEST_NS)
		return false;
	reading->elapsed_ns = length_ns + skew_ns;
	return restore_value(reading, value, kind);
}

/* Returns the longest time that one of them covers, or -1. */
static int64_t restore_readings(struct interval *interval, const struct counter *counter,
				const struct topology *topology, const json_t *values,
				const json_t *skews)
{
	size_t count = topology->count[counter->scope];
	int64_t longest_ns = 0;

	if (json_array_size(values) != count ||
	    (json_is_array(skews) && json_array_size(skews) != count))
		return -1;
	for (size_t unit = 0; unit < count; unit++) {
		struct reading reading;

		if (!restore_reading(&reading, json_array_get(values, unit),
				     json_is_array(skews) ? json_array_get(skews, unit) : skews,
				     counter->kind, interval->length_ns))
			return -1;
		longest_ns = MAX(longest_ns, reading.elapsed_ns);
		if (counter->wanted && topology->units[counter->scope][unit].watched)
			interval->readings[counter->slot + unit] = reading;
	}
	return longest_ns;
}

static bool restore_cpus(struct interval *interval, const struct topology *topology,
			 const json_t *list, enum presence which)
{
	for (size_t i = 0; i < json_array_size(list); i++) {
		const json_t *item = json_array_get(list, i);
		json_int_t number = json_integer_value(item);

		if (!json_is_integer(item) || number < 0 || number >= MAX_CPUS ||
		    topology->index_of[number] < 0)
			return false;
		interval->presence[topology->index_of[number]] = which;
	}
	return !list || json_is_array(list);
}

static int restore_circumstances(struct interval *interval, const struct topology *topology,
				 const json_t *line, struct reason *why)
{
	const json_t *phase = json_object_get(line, "phase");

	if (!pwr_take_time(line, "epoch_ns", &interval->end_epoch_ns) ||
	    !pwr_take_time(line, "end_ns", &interval->end_ns) ||
	    !pwr_take_time(line, "length_ns", &interval->length_ns) || !interval->length_ns ||
	    MAX(interval->end_ns, interval->length_ns) > LONGEST_NS)
		return reason_fail(why, "its times are not valid");
	if (phase && !json_is_string(phase))
		return reason_fail(why, "its phase is not a string");
	parse_one_line(interval->phase, sizeof(interval->phase), json_string_value(phase),
		       json_string_length(phase));
	if (!pwr_take_time(line, "slept_ns", &interval->slept_ns) ||
	    interval->slept_ns > interval->length_ns)
		interval->slept_ns = 0;
	interval->slept_battery_j = fmin(
		fmax(json_number_value(json_object_get(line, "slept_battery_j")), 0), MOST_VALUE);
	interval->on_demand = pwr_has_flag(line, "on_demand");
	interval->is_interim = pwr_has_flag(line, "interim");
	memset(interval->presence, CPU_ONLINE, topology->count[SCOPE_CPU]);
	if (!restore_cpus(interval, topology, json_object_get(line, "offline"), CPU_OFFLINE) ||
	    !restore_cpus(interval, topology, json_object_get(line, "came_or_went"),
			  CPU_CAME_OR_WENT))
		return reason_fail(why, "it names a CPU that the machine does not have");
	return 0;
}

int64_t pwr_restore_interval(struct interval *interval, const struct pwr_counters *counters,
			     const json_t *line, struct reason *why)
{
	const struct topology *topology = counters->catalogue.topology;
	const json_t *values = json_object_get(line, "values");
	const json_t *all_skews = json_object_get(line, "skews_ns");
	const json_t *skews = NULL;

	if (restore_circumstances(interval, topology, line, why) < 0)
		return -1;
	if (json_array_size(values) != counters->n_recorded ||
	    json_array_size(all_skews) != counters->n_recorded)
		return reason_fail(why, "it does not have the header's %zu counters",
				   counters->n_recorded);
	int64_t longest_ns = interval->length_ns;

	for (size_t i = 0; i < counters->n_recorded; i++) {
		if (!json_is_null(json_array_get(all_skews, i)))
			skews = json_array_get(all_skews, i);
		if (!counters->recorded[i])
			continue;
		int64_t covered_ns = restore_readings(interval, counters->recorded[i], topology,
						      json_array_get(values, i), skews);

		if (covered_ns < 0)
			return reason_fail(why, "its readings of '%s' are not valid",
					   counters->recorded[i]->name);
		longest_ns = MAX(longest_ns, covered_ns);
	}
	return longest_ns;
}

static json_t *describe_row(const struct usage_row *row, int n_domains)
{
	json_t *shares = json_array();

	for (int domain = 0; domain < n_domains; domain++)
		json_array_append_new(shares, json_pack("[f, f]", row->shares[domain].joules,
							row->shares[domain].seconds));
	return json_pack("[s, s, i, I, I, o, o, o]", usage_kind_names[row->kind], row->name,
			 row->pid, (json_int_t)row->processes, (json_int_t)row->newcomers,
			 document_number(row->cpu_s), document_number(row->wakeups), shares);
}

json_t *pwr_describe_usage(const struct usage *usage, int64_t end_ns)
{
	json_t *domains = json_array(), *rows = json_array();

	for (int index = 0; index < usage->n_domains; index++) {
		const struct domain_usage *domain = &usage->domains[index];

		json_array_append_new(domains, json_pack("[f, f, o]", domain->joules, domain->work,
							 document_number(domain->idle_w)));
	}
	for (size_t i = 0; i < usage->count; i++)
		json_array_append_new(rows, describe_row(usage->rows[i], usage->n_domains));
	return json_pack("{s:s, s:o, s:f, s:f, s:b, s:o, s:f, s:o, s:o}", "type", "who", "end_ns",
			 pwr_time(end_ns), "watched_s", usage->watched_s, "measured_s",
			 usage->measured_s, "idle_given", usage->idle_is_given, "idle_total_w",
			 document_number(usage->idle_total_w), "gpu_measured_s",
			 usage->gpu_measured_s, "domains", domains, "rows", rows);
}

static bool take_figure(double *figure, const json_t *value)
{
	*figure = json_number_value(value);
	return json_is_number(value) && *figure >= 0 && *figure <= MAX_FIGURE;
}

static bool take_optional(double *figure, const json_t *value)
{
	*figure = NAN;
	return json_is_null(value) || take_figure(figure, value);
}

/* A kind that a later release adds still has its part of the energy. */
static bool restore_row(struct usage *usage, json_t *list)
{
	json_t *cpu_s, *wakeups, *shares;
	json_int_t pid, processes, newcomers;
	char clean[USAGE_NAME_BYTES];
	const char *kind, *name;

	if (json_unpack(list, "[s, s, I, I, I, o, o, o]", &kind, &name, &pid, &processes,
			&newcomers, &cpu_s, &wakeups, &shares) < 0 ||
	    pid < 0 || pid > INT_MAX || processes < 0 || newcomers < 0)
		return false;
	parse_one_line(clean, sizeof(clean), name, strlen(name));
	int known = pwr_word_value(&(struct pwr_words){ usage_kind_names, N_USAGE_KINDS }, kind);
	struct usage_row *row =
		usage_row(usage, known > USAGE_IDLE ? known : USAGE_UNKNOWN, (int)pid, clean);
	bool is_valid = take_optional(&row->cpu_s, cpu_s) && take_optional(&row->wakeups, wakeups);

	for (int domain = 0; domain < usage->n_domains && is_valid; domain++) {
		const json_t *share = json_array_get(shares, domain);

		is_valid = take_figure(&row->shares[domain].joules, json_array_get(share, 0)) &&
			   take_figure(&row->shares[domain].seconds, json_array_get(share, 1));
	}
	row->processes = processes;
	row->newcomers = newcomers;
	return is_valid;
}

bool pwr_restore_usage(struct usage *usage, const json_t *line, int64_t end_ns)
{
	const json_t *domains = json_object_get(line, "domains");
	const json_t *rows = json_object_get(line, "rows");
	int64_t line_ns;
	bool is_valid =
		pwr_take_time(line, "end_ns", &line_ns) && line_ns == end_ns &&
		json_is_array(rows) &&
		take_figure(&usage->watched_s, json_object_get(line, "watched_s")) &&
		take_figure(&usage->measured_s, json_object_get(line, "measured_s")) &&
		take_optional(&usage->idle_total_w, json_object_get(line, "idle_total_w")) &&
		take_figure(&usage->gpu_measured_s, json_object_get(line, "gpu_measured_s"));

	if (is_valid)
		usage->idle_is_given = pwr_has_flag(line, "idle_given");
	for (int index = 0; index < usage->n_domains && is_valid; index++) {
		struct domain_usage *domain = &usage->domains[index];
		const json_t *figures = json_array_get(domains, index);

		is_valid = take_figure(&domain->joules, json_array_get(figures, 0)) &&
			   take_figure(&domain->work, json_array_get(figures, 1)) &&
			   take_optional(&domain->idle_w, json_array_get(figures, 2));
	}
	for (size_t i = 0; i < json_array_size(rows) && is_valid; i++)
		is_valid = restore_row(usage, json_array_get(rows, i));
	return is_valid;
}
