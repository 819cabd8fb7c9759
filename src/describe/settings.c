/* The one list of a machine's settings, and their words for info, for a page and for compare. */
#include "describe/describe.h"

#include "text/markup.h"

enum { MOST_VARIANTS = 3, MOST_WORDS = 32 };

const char *describe_string(const json_t *object, const char *key)
{
	const char *string = json_string_value(json_object_get(object, key));

	return string ? string : "";
}

void describe_sort_into(json_t *lists, const char *key, const json_t *value)
{
	if (!json_object_get(lists, key))
		json_object_set_new(lists, key, json_array());
	json_array_append(json_object_get(lists, key), (json_t *)value);
}

/* Negative if it is unknown. */
static double number_at(const json_t *object, const char *key)
{
	const json_t *number = json_object_get(object, key);

	return json_is_number(number) ? json_number_value(number) : -1;
}

static size_t count_at(const json_t *object, const char *key)
{
	return json_array_size(json_object_get(object, key));
}

static void add_count(struct text *out, const json_t *counts, const char *key, const char *thing)
{
	double count = number_at(counts, key);

	if (count > 0)
		text_add_item(out, ", ", "%g %s%s", count, thing, count == 1 ? "" : "s");
}

/* "long_term" is "long term". */
static void add_key_as_words(struct text *out, const char *key)
{
	for (; *key; key++)
		text_add_char(out, (char)(*key == '_' ? ' ' : *key));
}

static void processor(struct text *out, const json_t *entry, const char *key)
{
	text_add(out, *describe_string(entry, key) ? describe_string(entry, key) : "unnamed");
	if (number_at(entry, "family") >= 0)
		text_add_format(out, " (family %g, model 0x%X)", number_at(entry, "family"),
				(unsigned)number_at(entry, "model"));
}

static void topology(struct text *out, const json_t *counts, const char *key)
{
	static const char *const kinds[] = { "performance", "efficient", "low_power" };
	const json_t *cores = json_object_get(counts, key);
	int n_kinds = 0;

	add_count(out, counts, "packages", "package");
	if (number_at(counts, "dies") > number_at(counts, "packages"))
		add_count(out, counts, "dies", "die");
	add_count(out, counts, "cores", "core");
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (number_at(cores, kinds[i]) < 0)
			continue;
		text_add_format(out, "%s%g ", n_kinds++ ? ", " : " (", number_at(cores, kinds[i]));
		add_key_as_words(out, kinds[i]);
	}
	text_add(out, n_kinds ? ")" : "");
	add_count(out, counts, "cpus", "CPU");
}

static void idle_state(struct text *out, const json_t *state, const char *key)
{
	text_add_item(out, ", ", "%s%s", describe_string(state, key),
		      json_is_true(json_object_get(state, "disabled")) ? " (disabled)" : "");
}

/* Of the zone's limits, their watts or their windows. */
static void add_zone(struct text *out, const json_t *zone, const char *key)
{
	bool is_mmio = strcmp(describe_string(zone, "interface"), "MMIO") == 0;
	bool are_windows = strcmp(key, "window_s") == 0;

	FOR_EACH_ENTRY(limit, json_object_get(zone, "limits")) {
		double value = number_at(limit, are_windows ? key : "limit_w");

		if (value < 0)
			continue;
		text_add_format(out, out->length ? ", " : "%s%s ", describe_string(zone, "domain"),
				is_mmio ? " (MMIO)" : "");
		text_add_format(out, are_windows ? "%.3g s " : "%.4g W ", value);
		add_key_as_words(out, describe_string(limit, "name"));
	}
}

static void no_power_limits(struct text *out, const json_t *limits, const char *key)
{
	const char *cause = describe_string(limits, key);
	bool has_limit = false;

	FOR_EACH_ENTRY(zone, json_object_get(limits, "zones"))
		has_limit |= count_at(zone, "limits") > 0;
	if (*cause)
		text_add_format(out, "%sunknown: %s", has_limit ? "others " : "", cause);
	else if (!has_limit)
		text_add(out, "none is set");
}

static void turbo_steps(struct text *out, const json_t *package, const char *key)
{
	const json_t *steps = json_object_get(package, key);

	FOR_EACH_ENTRY(step, steps) {
		double ratio = number_at(step, "ratio"), mhz = number_at(step, "mhz");
		double cores = number_at(step, "cores");

		if (ratio == number_at(json_array_get(steps, step_index + 1), "ratio"))
			continue;
		text_add_item(out, ", ", mhz < 0 ? "ratio %g" : "%g MHz", mhz < 0 ? ratio : mhz);
		text_add_format(out, cores == 1 ? " on %g core" : " on up to %g cores", cores);
	}
}

struct setting {
	const char *path; /* keys joined by dots; it goes through every item of a list on its way */

	/*
	 * Its clause, with its unit; NULL for none. {} stands for the value and {KEY} for another
	 * beside it, and the clause is left out unless they are all known. One that begins with a
	 * stop goes on from those before it, if there are any.
	 */
	const char *words;
	const char *name; /* under which compare shows that it differs; NULL if it does not */
	enum { IF_KNOWN, IF_ON, IF_OFF, IF_ALONE } shown; /* a number is on if it is above 0 */

	/* In place of the words. */
	void (*add)(struct text *out, const json_t *holder, const char *key);
	const char *compared_if; /* a flag beside it */
	const char *unless;      /* a value for which it is left out */
	const char *with,
		*without; /* it is left out unless the first has a value, and the second none */
};

/* It has a line for each entry of its part, and entries that come to the same words share one. */
struct topic {
	const char *label, *part;
	enum { DETAIL = 1, SETUP = 2 } flags;
	struct setting settings[8];
};

#define POLICIES "frequency.policies."
#define PACKAGES "registers.packages."
#define ZONES "power_limits.zones."

// clang-format off
static const struct topic topics[] = {
	{ "Processor", "processor.", 0, {
		{ "name", .name = "Processor", .add = processor },
		{ "guest", "virtual", "Virtual machine", IF_ON } } },
	{ "Processor", "processor.", DETAIL, {
		{ "stepping", "stepping {}" },
		{ "microcode", "microcode {}", "Microcode" } } },
	{ "Kernel", "kernel.", DETAIL | SETUP, {
		{ "release", "Linux {}", "Kernel" },
		{ "parameters", "booted with {}", "Boot parameters" } } },
	{ "Topology", "topology.", 0, { { "core_kinds", .add = topology } } },
	{ "Topology", "topology.", DETAIL, {
		{ "online", "online {}", "Online CPUs" },
		{ "isolated", "isolated {}", "Isolated CPUs" } } },
	{ "Clocks", "frequency.clocks.", 0, {
		{ "base_mhz", "base {} MHz" },
		{ "turbo_mhz", "turbo up to {} MHz" },
		{ "min_mhz", "{} to {max_mhz} MHz", .shown = IF_ALONE },
		{ "", "unknown", .shown = IF_ALONE } } },
	{ "Clocks", "frequency.", 0, { { "turbo", "turbo is turned off", .shown = IF_OFF } } },
	{ "Turbo", PACKAGES, DETAIL, { { "turbo_steps", .add = turbo_steps } } },
	{ "E-core turbo", PACKAGES, DETAIL, { { "efficient_core_turbo_steps", .add = turbo_steps } } },
	{ "Most efficient", PACKAGES, DETAIL, { { "efficient_mhz", "{} MHz" } } },
	{ "cpufreq", POLICIES, SETUP, {
		{ "driver", "{}", "Frequency driver" },
		{ "governor", "governor {}", "Governor" },
		{ "", "no driver", .shown = IF_ALONE } } },
	{ "Clock limits", POLICIES, DETAIL | SETUP, {
		{ "min_mhz", "{} to {max_mhz} MHz", "Lowest MHz" },
		{ "max_mhz", .name = "Highest MHz" },
		{ "bios_limit_mhz", "firmware allows {} MHz" },
		{ "boost", "boost {}", "Boost" } } },
	{ "Clock limits", "frequency.", DETAIL | SETUP, {
		{ "min_perf_pct", "{} to {max_perf_pct}% of the highest performance", "min_perf_pct" },
		{ "max_perf_pct", .name = "max_perf_pct" },
		{ "turbo", "turbo {}", "Turbo" } } },
	{ "Preference", POLICIES, DETAIL | SETUP, {
		{ "preference", "{}", "Energy preference" },
		{ "bias", "bias {} (0 is fastest, 15 saves most)", "Energy bias" } } },
	{ "Preference", "frequency.", DETAIL | SETUP, {
		{ "platform_profile", "platform profile {}", "Platform profile" } } },
	{ "HWP", PACKAGES, DETAIL, {
		{ "hwp.enabled", "turned {}" },
		{ "hwp.lowest", "levels {} to {highest}" },
		{ "hwp.efficient", "most efficient {}" },
		{ "hwp.guaranteed", "guaranteed {}" },
		{ "hwp.min", "asked for {} to {max}" },
		{ "hwp.desired", "desired {}", .shown = IF_ON },
		{ "hwp.preference", "preference {} (0 is fastest, 255 saves most)" } } },
	{ "Uncore", "uncore.", DETAIL, {
		{ "max_mhz", "{min_mhz} to {} MHz", "Highest uncore MHz" },
		{ "initial_min_mhz", "at boot {} to {initial_max_mhz} MHz" } } },
	{ "cpuidle", "idle.", SETUP, {
		{ "driver", "{}", "Idle driver", .unless = "none" },
		{ "governor", ", governor {}" },
		{ "governor", "no driver", "Idle governor", IF_ALONE } } },
	{ "Idle states", "idle.policies.", 0, {
		{ "states.name", .name = "Disabled idle states", .add = idle_state, .compared_if = "disabled" },
		{ "latency_limit_us", "latency limited to {} us", "Wake-time limit, us" } } },
	{ "Latency limit", "latency_limit.", 0, {
		{ "limit_us", "every CPU must wake within {} us" },
		{ "device", "asked for through {}" } } },
	{ "Latency limit", "latency_limit.", DETAIL, {
		{ "cause", "unknown: {}" }, { "cure", "; {}" },
		{ "", "none for all CPUs", .shown = IF_ALONE, .without = "limit_us" } } },
	{ "Wake-up takes", "idle.policies.", DETAIL, {
		{ "states.latency_us", "{name} {} us", .shown = IF_ON } } },
	{ "Pays off after", "idle.policies.", DETAIL, {
		{ "states.residency_us", "{name} {} us", .shown = IF_ON } } },
	{ "C-state limit", PACKAGES, DETAIL, {
		{ "cstates.limit", "packages go no deeper than {}", "Package C-state limit", .unless = "unlimited" },
		{ "cstates.limit", "packages may enter any state", .shown = IF_ALONE, .with = "limit" },
		{ "cstates.limit_code", "unknown code {}", .shown = IF_ALONE },
		{ "cstates.locked", "locked by the firmware", .shown = IF_ON } } },
	{ "Demotion", PACKAGES, DETAIL, {
		{ "cstates.c1_demotion", "to C1 {}" },
		{ "cstates.c3_demotion", "to C3 {}" },
		{ "cstates.c1e_promotion", "promotion of C1 to C1E {}" } } },
	{ "Demotion", "idle.", DETAIL, { { "c1_demotion", "intel_c1_demotion {}" } } },
	{ "Power limits", ZONES, SETUP, {
		{ "limits.limit_w", .name = "Power limits, W" },
		{ "limits.window_s", .name = "Limit windows, s" },
		{ "limit_w", .add = add_zone },
		{ "enabled", ", off or locked", "Limits enabled", IF_OFF } } },
	{ "Power limits", "power_limits.", 0, {
		{ "cause", .add = no_power_limits }, { "cure", "; {}" } } },
	{ "Averaged over", ZONES, DETAIL, { { "window_s", .add = add_zone } } },
	{ "Rating", PACKAGES, DETAIL, {
		{ "tdp_w", "TDP {} W" },
		{ "power_limit_locked", "limits locked", .shown = IF_ON },
		{ "tjmax_c", "TjMax {} C" },
		{ "tjmax_offset_c", "throttles {} C below that", .shown = IF_ON } } },
	{ "Devices", "devices.", 0, {
		{ "device", "{}: {name}" },
		{ "device", "{}", .shown = IF_ALONE },
		{ "bus", "at {}" },
		{ "source", "from {}" },
		{ "integrated", "energy integrated from power", .shown = IF_ON },
		{ "cause", "unread: {}" }, { "cure", "; {}" } } },
	{ "Total power", "", 0, { { "total", "{}", .with = "devices" } } },
	{ "Total power", "", DETAIL, {
		{ "version", "{total}", "pwrstat", .without = "devices" } } },
	{ "Caveat", "", 0, {
		{ "energy_is_noisy",
		  "the processor adds noise to its energy counts, as it does with SGX enabled",
		  .shown = IF_ON } } },
	{ "Registers", "registers.", DETAIL, {
		{ "cause", "not all read: {}", .with = "packages" },
		{ "cause", "not read: {}", .without = "packages" }, { "cure", "; {}" } } },
};
// clang-format on

/* A new list of all that the path leads to before its last key, with which `path` is left. */
static json_t *walk(const json_t *start, const char **path)
{
	json_t *nodes = json_array();

	json_array_append(nodes, (json_t *)start);
	for (const char *dot; (dot = strchr(*path, '.')); *path = dot + 1) {
		json_t *members = json_array();

		FOR_EACH_ENTRY(node, nodes) {
			json_t *member = json_object_get(
				node, phrase("%.*s", (int)(dot - *path), *path).text);

			if (json_array_extend(members, member) < 0)
				json_array_append(members, member);
		}
		json_decref(nodes);
		nodes = members;
	}
	return nodes;
}

/* Adds the value, or each in a list of values, that is known and is not there yet. */
static void list_values(struct names *words, const json_t *value, const char *on, const char *off)
{
	struct text word FREED_BY(text_free) = { 0 };

	for (size_t i = 0; i < json_array_size(value) || !i; i++, text_clear(&word)) {
		const json_t *item = json_is_array(value) ? json_array_get(value, i) : value;

		if (json_is_number(item))
			text_add_trimmed(&word, json_number_value(item), 6);
		else if (json_is_boolean(item))
			text_add(&word, json_is_true(item) ? on : off);
		else if (json_is_string(item))
			text_add(&word, json_string_value(item));
		if (word.length && words->count < MOST_WORDS &&
		    !names_have(words, text_string(&word)))
			names_add(words, text_string(&word));
	}
}

/* Frees the words. Returns whether there were any. */
static bool add_joined(struct text *out, struct names *words)
{
	size_t count = words->count;

	for (size_t i = 0; i < count; i++)
		text_add_format(out, "%s%s", i ? ", " : "", words->items[i]);
	names_free(words);
	return count;
}

static bool has_value(const json_t *holder, const char *key)
{
	return count_at(holder, key) || number_at(holder, key) >= 0 ||
	       *describe_string(holder, key);
}

static void add_clause(struct text *out, const struct setting *setting, const json_t *holder,
		       const char *key)
{
	const json_t *value = json_object_get(holder, key);
	size_t start = out->length;
	bool is_shown = setting->shown == IF_ON
				? json_is_true(value) || json_number_value(value) > 0
			: setting->shown == IF_OFF ? json_is_false(value)
						   : setting->shown == IF_KNOWN || !start;
	bool goes_on = strchr(",;", *setting->words);

	if ((goes_on && !start) || (setting->with && !has_value(holder, setting->with)) ||
	    has_value(holder, setting->without) ||
	    (setting->unless && strcmp(describe_string(holder, key), setting->unless) == 0))
		return;
	text_add(out, start && !goes_on ? ", " : "");
	for (const char *at = setting->words; is_shown && *at; at++) {
		struct names words = { 0 };

		if (*at != '{') {
			text_add_char(out, *at);
			continue;
		}
		struct phrase other = phrase("%.*s", (int)strcspn(at + 1, "}"), at + 1);

		list_values(&words, *other.text ? json_object_get(holder, other.text) : value, "on",
			    "off");
		is_shown = add_joined(out, &words);
		at += strlen(other.text) + 1;
	}
	if (!is_shown)
		out->length = start;
}

static void add_clauses(struct text *out, const struct topic *topic, const json_t *entry)
{
	for (const struct setting *setting = topic->settings; setting->path; setting++) {
		const char *key = setting->path;
		json_auto_t *holders = walk(entry, &key);

		FOR_EACH_ENTRY(holder, holders)
			if (setting->add)
				setting->add(out, holder, key);
			else if (setting->words)
				add_clause(out, setting, holder, key);
	}
}

/* Says which CPUs or packages the entries are about, unless it is all of them. */
static void add_places(struct text *out, const json_t *entries, const json_t *info)
{
	bool are_cpus = *describe_string(json_array_get(entries, 0), "cpus");
	struct cpuset places = { 0 }, cpus;

	FOR_EACH_ENTRY(entry, entries) {
		double package = number_at(entry, "package");

		if (package >= 0 && package < MAX_CPUS)
			cpuset_add(&places, (int)package);
		if (cpuset_parse_list(&cpus, describe_string(entry, "cpus")) == 0)
			cpuset_add_all(&places, &cpus);
	}
	int count = cpuset_count(&places);

	if (!count ||
	    count == number_at(json_object_get(info, "topology"), are_cpus ? "cpus" : "packages"))
		return;
	text_add_format(out, " on %s%s ", are_cpus ? "CPU" : "package", count == 1 ? "" : "s");
	text_add_cpu_list(out, &places);
}

static void add_topic(struct doc *doc, const struct topic *topic, const json_t *info,
		      enum describe_extent extent)
{
	const char *part = topic->part;
	json_auto_t *entries = walk(info, &part);
	json_auto_t *variants = json_object();
	size_t shown = 0;

	FOR_EACH_ENTRY(entry, entries) {
		add_clauses(&doc->words, topic, entry);
		if (doc->words.length)
			describe_sort_into(variants, text_string(&doc->words), entry);
		text_clear(&doc->words);
	}
	FOR_EACH_KEY(variants, words, alike) {
		size_t left = json_object_size(variants) - ++shown;
		bool is_last = left > 1 && extent != DESCRIBE_ALL &&
			       shown == (extent == DESCRIBE_USUAL ? MOST_VARIANTS : MOST_WORDS);

		text_add(&doc->words, words);
		add_places(&doc->words, alike, info);
		if (is_last)
			text_add_format(&doc->words, "; %zu more%s", left,
					extent == DESCRIBE_USUAL ? " with -v" : "");
		doc_item(doc, extent == DESCRIBE_SETUP ? DOC_FACT : DOC_ROW, topic->label);
		if (is_last)
			break;
	}
}

void describe_add_settings(struct doc *doc, const json_t *info, enum describe_extent extent)
{
	for (EACH(topic, topics, ARRAY_SIZE(topics)))
		if (extent == DESCRIBE_SETUP ? topic->flags & SETUP
					     : extent == DESCRIBE_ALL || !(topic->flags & DETAIL))
			add_topic(doc, topic, info, extent);
}

static json_t *compared_value(const json_t *info, const struct topic *topic,
			      const struct setting *setting)
{
	struct phrase whole_path = phrase("%s%s", topic->part, setting->path);
	const char *path = whole_path.text, *flag = setting->compared_if;
	json_auto_t *holders = walk(info, &path);
	bool is_unknown = json_is_null(json_object_get(json_array_get(holders, 0), path));
	struct names words = { 0 };
	struct text joined FREED_BY(text_free) = { 0 };

	FOR_EACH_ENTRY(holder, holders)
		if (!flag || json_is_true(json_object_get(holder, flag)))
			list_values(&words, json_object_get(holder, path), "yes", "no");
	if (!add_joined(&joined, &words))
		text_add(&joined, is_unknown ? "unknown" : "none");
	return document_string(json_is_object(info) ? text_string(&joined) : NULL);
}

json_t *describe_compared(const json_t *info)
{
	json_t *values = json_object();

	for (EACH(topic, topics, ARRAY_SIZE(topics)))
		for (const struct setting *setting = topic->settings; setting->path; setting++)
			if (setting->name)
				json_object_set_new(values, setting->name,
						    compared_value(info, topic, setting));
	return values;
}
