/* An interval and its usage as lines of a recording, in both directions. */
#include "recording/syntax.h"
#include "sample/steps.h"

#include <inttypes.h>
#include <limits.h>
#include <sys/param.h>

/* No counter comes near these, and between them no formula overflows. */
#define LEAST_VALUE 1e-30
#define MOST_VALUE 1e30
#define LONGEST_NS (INT64_MAX / 4)

/* Far above any real figure of usage, and low enough that no sum of them overflows. */
#define MAX_FIGURE 1e24

static const char *const states[] = {
	[READING_WHOLE] = "whole", [READING_SHORT] = "short", [READING_LOST] = "lost"
};

static void add_value(struct text *out, const struct reading *reading, enum counter_kind kind)
{
	if (kind_is_bits(kind))
		text_add_format(out, "\"0x%" PRIx64 "\"", reading->bits);
	else if (fabs(reading->value) < 0x1p51 && reading->value == (double)(int64_t)reading->value)
		text_add_fixed(out, reading->value, 0, 0);
	else
		text_add_format(out, "%.17g", reading->value);
}

enum { N_STEPS_NUMBERS = sizeof(struct steps) / sizeof(double) };

/* `steps` is NULL unless the counter has them. */
static void add_reading(struct text *out, const struct reading *reading, enum counter_kind kind,
			const double *steps)
{
	if (reading->state == READING_ABSENT) {
		text_add(out, "null");
	} else if (reading->state == READING_WHOLE && !steps) {
		add_value(out, reading, kind);
	} else {
		bool is_owed = reading->state == READING_OWED;

		text_add_format(out, "{\"state\":\"%s\"%s",
				states[is_owed ? READING_LOST : reading->state],
				is_owed ? ",\"owed\":true" : "");
		if (reading->elapsed_ns) {
			text_add(out, ",\"value\":");
			add_value(out, reading, kind);
		}
		for (int i = 0; steps && i < N_STEPS_NUMBERS; i++)
			text_add_format(out, "%s%.17g", i ? "," : ",\"steps\":[", steps[i]);
		text_add(out, steps ? "]}" : "}");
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
			add_reading(out, &interval->readings[counter->slot + unit], counter->kind,
				    counter->step_ns
					    ? (double *)interval_steps(interval, counter, unit)
					    : NULL);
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

static void add_skews(struct text *out, const struct interval *interval,
		      const struct catalogue *catalogue)
{
	for (size_t i = 0; i < catalogue->n_wanted; i++) {
		const struct counter *counter = catalogue->wanted[i];
		const struct counter *last = i ? catalogue->wanted[i - 1] : NULL;
		const struct reading *readings = &interval->readings[counter->slot];
		int count = catalogue->topology->count[counter->scope];

		text_add(out, i ? "," : "");
		if (!FIND(readings, count, it->elapsed_ns != readings->elapsed_ns)) {
			add_skew(out, interval, readings);
		} else if (last && last->scope == counter->scope &&
			   !FIND(readings, count,
				 it->elapsed_ns != it[last->slot - counter->slot].elapsed_ns)) {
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

static inline bool restore_value(struct reading *reading, const struct token *value,
				 enum counter_kind kind)
{
	if (kind_is_bits(kind))
		return value->type == TOKEN_STRING && parse_u64(value->string, &reading->bits);
	reading->value = token_number(value);
	double size = fabs(reading->value);

	return size <= MOST_VALUE && (size >= LEAST_VALUE || size == 0) &&
	       (kind != KIND_DELTA || reading->value >= 0);
}

static bool restore_reading(struct reading *reading, const struct token *value,
			    const struct token *skew, enum counter_kind kind, int64_t length_ns)
{
	*reading = (struct reading){ .state = value->type == TOKEN_NULL ? READING_ABSENT
									: READING_WHOLE };
	if (value->type == TOKEN_NULL)
		return true;
	if (value->type == TOKEN_OBJECT) {
		int state = PWR_WORD(states, token_string(token_member(value, "state")));

		if (state < 0 || (state == READING_WHOLE && !token_member(value, "steps")))
			return false;
		reading->state =
			state == READING_LOST && token_is(token_member(value, "owed"), TOKEN_TRUE)
				? READING_OWED
				: state;
		value = token_member(value, "value");
		if (!value)
			return state == READING_LOST;
	}
	if (skew->type != TOKEN_INTEGER || skew->integer <= -length_ns ||
	    skew->integer > LONGEST_NS)
		return false;
	reading->elapsed_ns = length_ns + skew->integer;
	return restore_value(reading, value, kind);
}

static void restore_steps(double *steps, const struct token *list)
{
	for (size_t i = 0; i < N_STEPS_NUMBERS; i++) {
		double number = i < token_n_items(list) ? token_number(&list[i + 1]) : 0;

		steps[i] = fabs(number) <= MOST_VALUE ? number : 0;
	}
}

/* Returns the longest time that one of them covers, or -1. */
static int64_t restore_readings(struct interval *interval, const struct counter *counter,
				const struct topology *topology, const struct token *values,
				const struct token *skews)
{
	size_t count = topology->count[counter->scope];
	bool has_many_skews = skews->type == TOKEN_ARRAY;
	const struct token *value = values + 1, *skew = skews + has_many_skews;
	const struct unit *units = topology->units[counter->scope];
	struct reading spare,
		*readings = counter->wanted ? &interval->readings[counter->slot] : NULL;
	enum counter_kind kind = counter->kind;
	int64_t length_ns = interval->length_ns, longest_ns = 0;

	if (token_n_items(values) != count || (has_many_skews && skews->count != count))
		return -1;
	for (size_t unit = 0; unit < count; unit++) {
		struct reading *reading =
			readings && units[unit].watched ? &readings[unit] : &spare;

		if (!restore_reading(reading, value, skew, kind, length_ns))
			return -1;
		if (counter->step_ns && reading != &spare)
			restore_steps((double *)interval_steps(interval, counter, (int)unit),
				      token_member(value, "steps"));
		longest_ns = MAX(longest_ns, reading->elapsed_ns);
		value = token_next(value);
		skew = has_many_skews ? token_next(skew) : skew;
	}
	return longest_ns;
}

static bool is_count(const struct token *token, int64_t most)
{
	return token->type == TOKEN_INTEGER && token->integer >= 0 && token->integer <= most;
}

static bool restore_cpus(struct interval *interval, const struct topology *topology,
			 const struct token *list, enum presence which)
{
	for (size_t i = 1; i <= token_n_items(list); i++) {
		if (!is_count(&list[i], MAX_CPUS - 1) || topology->index_of[list[i].integer] < 0)
			return false;
		interval->presence[topology->index_of[list[i].integer]] = which;
	}
	return !list || list->type == TOKEN_ARRAY;
}

static int restore_circumstances(struct interval *interval, const struct topology *topology,
				 const struct token *line, struct reason *why)
{
	const struct token *phase = token_member(line, "phase");
	int64_t slept_ns = pwr_read_time(line, "slept_ns");

	interval->end_epoch_ns = pwr_read_time(line, "epoch_ns");
	interval->end_ns = pwr_read_time(line, "end_ns");
	interval->length_ns = pwr_read_time(line, "length_ns");
	if (interval->end_epoch_ns < 0 || interval->end_ns < 0 || interval->length_ns <= 0 ||
	    MAX(interval->end_ns, interval->length_ns) > LONGEST_NS)
		return reason_fail(why, "its times are not valid");
	if (phase && phase->type != TOKEN_STRING)
		return reason_fail(why, "its phase is not a string");
	parse_one_line(interval->phase, sizeof(interval->phase), token_string(phase),
		       phase ? phase->count : 0);
	interval->slept_ns = slept_ns < 0 || slept_ns > interval->length_ns ? 0 : slept_ns;
	interval->slept_battery_j =
		fmin(fmax(token_number(token_member(line, "slept_battery_j")), 0), MOST_VALUE);
	interval->on_demand = token_is(token_member(line, "on_demand"), TOKEN_TRUE);
	interval->is_interim = token_is(token_member(line, "interim"), TOKEN_TRUE);
	memset(interval->presence, CPU_ONLINE, topology->count[SCOPE_CPU]);
	if (!restore_cpus(interval, topology, token_member(line, "offline"), CPU_OFFLINE) ||
	    !restore_cpus(interval, topology, token_member(line, "came_or_went"), CPU_CAME_OR_WENT))
		return reason_fail(why, "it names a CPU that the machine does not have");
	return 0;
}

int64_t pwr_restore_interval(struct interval *interval, const struct pwr_counters *counters,
			     const struct token *line, struct reason *why)
{
	const struct topology *topology = counters->catalogue.topology;
	const struct token *values = token_member(line, "values");
	const struct token *entry = token_member(line, "skews_ns"), *skews = NULL;

	if (restore_circumstances(interval, topology, line, why) < 0)
		return -1;
	if (token_n_items(values) != counters->n_recorded ||
	    token_n_items(entry) != counters->n_recorded)
		return reason_fail(why, "it does not have the header's %zu counters",
				   counters->n_recorded);
	int64_t longest_ns = interval->length_ns;

	for (size_t i = 0; i < counters->n_recorded; i++) {
		values = i ? token_next(values) : values + 1;
		entry = i ? token_next(entry) : entry + 1;
		if (!i || entry->type != TOKEN_NULL)
			skews = entry;
		if (!counters->recorded[i])
			continue;
		int64_t covered_ns =
			restore_readings(interval, counters->recorded[i], topology, values, skews);

		if (covered_ns < 0)
			return reason_fail(why, "its readings of '%s' are not valid",
					   counters->recorded[i]->name);
		longest_ns = MAX(longest_ns, covered_ns);
	}
	return longest_ns;
}

static json_t *describe_row(const struct usage_row *row, int n_domains)
{
	json_t *shares =
		JSON_LIST(row->shares, n_domains, json_pack("[f, f]", it->joules, it->seconds));

	return json_pack("[s, s, i, I, I, o, o, o]", usage_kind_names[row->kind], row->name,
			 row->pid, (json_int_t)row->processes, (json_int_t)row->newcomers,
			 document_number(row->cpu_s), document_number(row->wakeups), shares);
}

json_t *pwr_describe_usage(const struct usage *usage, int64_t end_ns)
{
	json_t *domains = json_array();
	json_t *rows = JSON_LIST(usage->rows, usage->count, describe_row(*it, usage->n_domains));

	for (int index = 0; index < usage->n_domains; index++) {
		const struct domain_usage *domain = &usage->domains[index];
		const struct idle_power *idle = &domain->idle;
		bool is_known =
			idle->source && (index >= usage->n_packages || isnan(usage->idle_total_w));

		json_array_append_new(
			domains, json_pack("[f, f, o, s, b]", domain->joules, domain->work,
					   document_number(is_known ? idle->watts : NAN),
					   idle_source_names[idle->source], idle->is_remembered));
	}
	return json_pack("{s:s, s:o, s:f, s:f, s:b, s:o, s:f, s:o, s:o}", "type", "who", "end_ns",
			 pwr_time(end_ns), "watched_s", usage->watched_s, "measured_s",
			 usage->measured_s, "idle_given",
			 usage->domains[0].idle.source == IDLE_GIVEN, "idle_total_w",
			 document_number(usage->idle_total_w), "gpu_measured_s",
			 usage->gpu_measured_s, "domains", domains, "rows", rows);
}

/* An idle power outlasts its line, so one that is not valid must not be kept. */
static bool take_figure(double *figure, const struct token *value)
{
	double number = token_number(value);
	bool is_valid = number >= 0 && number <= MAX_FIGURE;

	*figure = is_valid ? number : NAN;
	return is_valid;
}

static bool take_optional(double *figure, const struct token *value)
{
	return take_figure(figure, value) || token_is(value, TOKEN_NULL);
}

/* A kind that a later release adds still has its part of the energy. */
static bool restore_row(struct usage *usage, const struct token *list)
{
	enum { KIND = 1, NAME, PID, PROCESSES, NEWCOMERS, CPU_S, WAKEUPS, SHARES };
	char clean[USAGE_NAME_BYTES];

	if (token_n_items(list) < SHARES || list[KIND].type != TOKEN_STRING ||
	    list[NAME].type != TOKEN_STRING || !is_count(&list[PID], INT_MAX) ||
	    !is_count(&list[PROCESSES], INT64_MAX) || !is_count(&list[NEWCOMERS], INT64_MAX))
		return false;
	parse_one_line(clean, sizeof(clean), list[NAME].string, list[NAME].count);
	int known = pwr_find_word(usage_kind_names, N_USAGE_KINDS, list[KIND].string);
	struct usage_row *row = usage_row(usage, known >= USAGE_COMMAND ? known : USAGE_UNKNOWN,
					  (int)list[PID].integer, clean);
	const struct token *share = &list[SHARES + 1];
	bool is_valid = take_optional(&row->cpu_s, &list[CPU_S]) &&
			take_optional(&row->wakeups, &list[WAKEUPS]) &&
			token_n_items(&list[SHARES]) >= (size_t)usage->n_domains;

	for (int i = 0; i < usage->n_domains && is_valid; i++, share = token_next(share))
		is_valid = token_n_items(share) >= 2 &&
			   take_figure(&row->shares[i].joules, &share[1]) &&
			   take_figure(&row->shares[i].seconds, &share[2]);
	row->processes = list[PROCESSES].integer;
	row->newcomers = list[NEWCOMERS].integer;
	return is_valid;
}

/* Earlier releases did not say how it was learned. */
static bool restore_idle(struct idle_power *idle, const struct token *list, bool is_given,
			 bool has_total)
{
	enum { WATTS = 3, SOURCE, IS_REMEMBERED };
	bool says_how = token_n_items(list) >= IS_REMEMBERED && token_string(&list[SOURCE]);
	bool is_valid = take_optional(&idle->watts, &list[WATTS]);
	int source = is_valid && says_how
			     ? pwr_find_word(idle_source_names, N_IDLE_SOURCES, list[SOURCE].string)
			     : -1;

	idle->source = isnan(idle->watts) && !has_total ? IDLE_UNKNOWN
		       : is_given                       ? IDLE_GIVEN
		       : source > 0                     ? source
							: IDLE_LEARNED;
	idle->is_remembered = source > 0 && list[IS_REMEMBERED].type == TOKEN_TRUE;
	return is_valid;
}

bool pwr_restore_usage(struct usage *usage, const struct token *line, int64_t end_ns)
{
	const struct token *domains = token_member(line, "domains"), *item = NULL;
	const struct token *rows = token_member(line, "rows");
	bool is_valid = pwr_read_time(line, "end_ns") == end_ns && token_is(rows, TOKEN_ARRAY) &&
			token_n_items(domains) >= (size_t)usage->n_domains &&
			take_figure(&usage->watched_s, token_member(line, "watched_s")) &&
			take_figure(&usage->measured_s, token_member(line, "measured_s")) &&
			take_optional(&usage->idle_total_w, token_member(line, "idle_total_w")) &&
			take_figure(&usage->gpu_measured_s, token_member(line, "gpu_measured_s"));
	bool is_given = token_is(token_member(line, "idle_given"), TOKEN_TRUE);

	for (int i = 0; i < usage->n_domains && is_valid; i++) {
		struct domain_usage *domain = &usage->domains[i];

		item = i ? token_next(item) : domains + 1;
		is_valid = token_n_items(item) >= 3 && take_figure(&domain->joules, &item[1]) &&
			   take_figure(&domain->work, &item[2]) &&
			   restore_idle(&domain->idle, item, is_given && i < usage->n_packages,
					i < usage->n_packages && !isnan(usage->idle_total_w));
	}
	for (size_t i = 0; i < token_n_items(rows) && is_valid; i++) {
		item = i ? token_next(item) : rows + 1;
		is_valid = restore_row(usage, item);
	}
	return is_valid;
}
