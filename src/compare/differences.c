#include "compare/differences.h"

#include "text/json.h"
#include "text/markup.h"

/* A path goes through every item of the lists on its way. */
static const struct topic {
	const char *name, *path;
	const char *only_if; /* a flag beside the last member */
} topics[] = {
	{ "Processor", "processor.name" },
	{ "Microcode", "processor.microcode" },
	{ "Virtual machine", "processor.guest" },
	{ "Online CPUs", "topology.online" },
	{ "Isolated CPUs", "topology.isolated" },
	{ "Kernel", "kernel.release" },
	{ "Boot parameters", "kernel.parameters" },
	{ "Frequency driver", "frequency.policies.driver" },
	{ "Governor", "frequency.policies.governor" },
	{ "Lowest MHz", "frequency.policies.min_mhz" },
	{ "Highest MHz", "frequency.policies.max_mhz" },
	{ "Energy preference", "frequency.policies.preference" },
	{ "Energy bias", "frequency.policies.bias" },
	{ "Boost", "frequency.policies.boost" },
	{ "Turbo", "frequency.turbo" },
	{ "min_perf_pct", "frequency.min_perf_pct" },
	{ "max_perf_pct", "frequency.max_perf_pct" },
	{ "Platform profile", "frequency.platform_profile" },
	{ "Highest uncore MHz", "uncore.max_mhz" },
	{ "Power limits, W", "power_limits.zones.limits.limit_w" },
	{ "Limit windows, s", "power_limits.zones.limits.window_s" },
	{ "Limits enabled", "power_limits.zones.enabled" },
	{ "Idle driver", "idle.driver" },
	{ "Idle governor", "idle.governor" },
	{ "Disabled idle states", "idle.policies.states.name", "disabled" },
	{ "Wake-time limit, us", "idle.policies.latency_limit_us" },
	{ "Package C-state limit", "registers.packages.cstates.limit" },
	{ "pwrstat", "version" },
};

enum { MOST_WORDS = 32 };

static void add_word(struct names *words, const json_t *value)
{
	struct text word = { 0 };

	if (json_is_string(value))
		text_add(&word, json_string_value(value));
	else if (json_is_boolean(value))
		text_add(&word, json_is_true(value) ? "yes" : "no");
	else if (json_is_number(value))
		text_add_trimmed(&word, json_number_value(value), 6);
	if (word.length && words->count < MOST_WORDS && !names_have(words, text_string(&word)))
		names_add(words, text_string(&word));
	text_free(&word);
}

/* Replaces the nodes by their members of that name, with lists unpacked. */
static json_t *descend(json_t *nodes, const char *key, const char *only_if)
{
	json_t *members = json_array();

	for (size_t i = 0; i < json_array_size(nodes); i++) {
		json_t *node = json_array_get(nodes, i), *member = json_object_get(node, key);

		if (only_if && !json_is_true(json_object_get(node, only_if)))
			continue;
		if (json_array_extend(members, member) < 0 && member)
			json_array_append(members, member);
	}
	json_decref(nodes);
	return members;
}

static json_t *value_of(json_t *info, const struct topic *topic)
{
	struct names keys = { 0 }, words = { 0 };
	struct text joined = { 0 };

	if (!json_is_object(info))
		return json_null();
	json_t *nodes = json_pack("[O]", info);

	names_split(&keys, topic->path, ".");
	for (size_t i = 0; i < keys.count; i++)
		nodes = descend(nodes, keys.items[i], i + 1 == keys.count ? topic->only_if : NULL);
	for (size_t i = 0; i < json_array_size(nodes); i++)
		add_word(&words, json_array_get(nodes, i));
	for (size_t i = 0; i < words.count; i++)
		text_add_format(&joined, "%s%s", i ? ", " : "", words.items[i]);
	json_t *value = document_string(words.count ? text_string(&joined)
					: json_is_null(json_array_get(nodes, 0)) ? "unknown"
										 : "none");

	json_decref(nodes);
	names_free(&keys);
	names_free(&words);
	text_free(&joined);
	return value;
}

static void add_if_different(json_t *differences, const char *name, json_t *values)
{
	const json_t *first = NULL;

	for (size_t i = 0; i < json_array_size(values); i++) {
		const json_t *value = json_array_get(values, i);

		if (json_is_null(value))
			continue;
		if (first && !json_equal(first, value)) {
			json_array_append_new(differences, json_pack("{s:s, s:O}", "name", name,
								     "values", values));
			break;
		}
		first = value;
	}
	json_decref(values);
}

static void add_labels(json_t *differences, const struct saved *files, size_t n_files)
{
	json_t *all = json_object(), *value;
	const char *key;

	for (size_t i = 0; i < n_files; i++)
		json_object_update(all, files[i].labels);
	json_object_foreach(all, key, value)
	{
		json_t *values = json_array();
		char *name = alloc_format("Label %s", key);

		for (size_t i = 0; i < n_files; i++)
			json_array_append_new(values,
					      document_string(json_string_value(
						      json_object_get(files[i].labels, key))));
		add_if_different(differences, name, values);
		free(name);
	}
	json_decref(all);
}

json_t *differences_find(const struct saved *files, size_t n_files)
{
	json_t *differences = json_array();

	for (const struct topic *topic = topics; topic < topics + ARRAY_SIZE(topics); topic++) {
		json_t *values = json_array();

		for (size_t i = 0; i < n_files; i++)
			json_array_append_new(values, value_of(files[i].info, topic));
		add_if_different(differences, topic->name, values);
	}
	add_labels(differences, files, n_files);
	return differences;
}
