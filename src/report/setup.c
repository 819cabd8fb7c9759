#include "report/setup.h"

#include "base/names.h"
#include "text/markup.h"

/* A recording's document may hold anything; jansson gives NULL or 0 for what is not there. */
static const json_t *member(const json_t *info, const char *part, const char *key)
{
	return json_object_get(json_object_get(info, part), key);
}

static void add_once(struct names *values, const char *value)
{
	enum { MAX_VALUES = 16 };

	if (value && *value && values->count < MAX_VALUES && !names_have(values, value))
		names_add(values, value);
}

/* Frees the values. */
static void add_item(struct text *out, const char *label, struct names *values)
{
	for (size_t i = 0; i < values->count; i++) {
		if (i)
			text_add(out, "; ");
		else
			text_add_format(out, "<li>%s <b>", label);
		markup_add_text(out, values->items[i]);
	}
	text_add(out, values->count ? "</b></li>\n" : "");
	names_free(values);
}

static void add_string(struct text *out, const char *label, const char *value)
{
	struct names values = { 0 };

	add_once(&values, value);
	add_item(out, label, &values);
}

/* The different values that the CPUs' policies have. */
static void add_policies(struct text *out, const char *label, const json_t *info, const char *key)
{
	const json_t *policies = member(info, "frequency", "policies");
	struct names values = { 0 };

	for (size_t i = 0; i < json_array_size(policies); i++) {
		const json_t *value = json_object_get(json_array_get(policies, i), key);
		char *mhz = alloc_format("%.0f MHz", json_number_value(value));

		add_once(&values, json_is_number(value) ? mhz : json_string_value(value));
		free(mhz);
	}
	add_item(out, label, &values);
}

static void add_zone(struct text *words, const json_t *zone)
{
	const json_t *limits = json_object_get(zone, "limits");
	const char *domain = json_string_value(json_object_get(zone, "domain"));

	for (size_t i = 0; domain && i < json_array_size(limits); i++) {
		const json_t *limit = json_array_get(limits, i);
		const char *name = json_string_value(json_object_get(limit, "name"));

		text_add_format(words, "%s %.4g W ", i ? "," : domain,
				json_number_value(json_object_get(limit, "limit_w")));
		for (; name && *name; name++)
			text_add_bytes(words, *name == '_' ? " " : name, 1);
	}
	if (words->length && json_is_false(json_object_get(zone, "enabled")))
		text_add(words, " (off or locked)");
}

static void add_power_limits(struct text *out, const json_t *info)
{
	const json_t *zones = member(info, "power_limits", "zones");
	struct names values = { 0 };
	struct text words = { 0 };

	for (size_t i = 0; i < json_array_size(zones); i++) {
		text_clear(&words);
		add_zone(&words, json_array_get(zones, i));
		add_once(&values, text_string(&words));
	}
	text_free(&words);
	add_item(out, "power limits", &values);
}

void html_add_setup(struct text *out, const json_t *info)
{
	const json_t *turbo = member(info, "frequency", "turbo");

	text_add(out, "<ul class=\"facts\" id=\"setup\">");
	add_string(out, "Linux", json_string_value(member(info, "kernel", "release")));
	add_policies(out, "cpufreq", info, "driver");
	add_policies(out, "governor", info, "governor");
	add_policies(out, "preference", info, "preference");
	add_policies(out, "clock limit", info, "max_mhz");
	add_string(out, "turbo", json_is_true(turbo) ? "on" : json_is_false(turbo) ? "off" : NULL);
	add_string(out, "profile",
		   json_string_value(member(info, "frequency", "platform_profile")));
	add_string(out, "cpuidle", json_string_value(member(info, "idle", "driver")));
	add_power_limits(out, info);
	text_add(out, "</ul>\n");
}
