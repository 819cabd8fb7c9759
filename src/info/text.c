/* Lays the topics and the families of columns out. A terminal and a file get the same. */
#include "info/describe.h"

#include "info/topics.h"
#include "text/terminal.h"

#include <ctype.h>

enum { LABEL_WIDTH = 16, MOST_VARIANTS = 3 };

#define FOR_EACH_KEY json_object_foreach

struct page {
	struct text *out;
	int width;
	const char *label; /* the last one written */
	bool verbose;
};

static void add_paragraph(struct page *page, const char *label, struct text *words)
{
	text_add_format(page->out, "%-*s", LABEL_WIDTH, strcmp(label, page->label) ? label : "");
	text_add_wrapped(page->out, text_string(words), page->width, LABEL_WIDTH);
	page->label = label;
	text_clear(words);
}

/* The array under that key, which is made if need be. */
static json_t *bucket(json_t *buckets, const char *key)
{
	if (!json_object_get(buckets, key))
		json_object_set_new(buckets, key, json_array());
	return json_object_get(buckets, key);
}

static void gather_places(struct cpuset *places, const json_t *entries)
{
	const json_t *entry;
	struct cpuset cpus;

	FOR_EACH_ENTRY(entry, entries) {
		double package = info_number_at(entry, "package");

		if (package >= 0 && package < MAX_CPUS)
			cpuset_add(places, (int)package);
		if (cpuset_parse_list(&cpus, info_string_at(entry, "cpus")) == 0)
			for (size_t i = 0; i < ARRAY_SIZE(cpus.words); i++)
				places->words[i] |= cpus.words[i];
	}
}

/* Says which CPUs or packages the entries are about, unless it is all of them. */
static void add_places(struct text *words, const json_t *entries, const json_t *info)
{
	struct cpuset places = { 0 };
	struct text list = { 0 };
	bool are_cpus = info_at(json_array_get(entries, 0), "cpus");

	gather_places(&places, entries);
	int count = cpuset_count(&places);

	if (!count ||
	    count == info_number_at(info, are_cpus ? "topology.cpus" : "topology.packages"))
		return;
	text_add_cpu_list(&list, &places);
	text_add_format(words, " on %s%s %s", are_cpus ? "CPU" : "package", count == 1 ? "" : "s",
			text_string(&list));
	text_free(&list);
}

/* Entries that come to the same words share them. */
static json_t *variants_of(const struct topic *topic, const json_t *info)
{
	json_t *variants = json_object();
	json_t *entries = topic->entries_path
				  ? json_incref((json_t *)info_at(info, topic->entries_path))
				  : json_pack("[O]", info);
	struct text words = { 0 };
	json_t *entry;

	FOR_EACH_ENTRY(entry, entries) {
		text_clear(&words);
		topic->phrase(&words, entry);
		if (words.length)
			json_array_append(bucket(variants, text_string(&words)), entry);
	}
	json_decref(entries);
	text_free(&words);
	return variants;
}

static void add_topic(struct page *page, const struct topic *topic, const json_t *info)
{
	json_t *variants = variants_of(topic, info), *entries;
	size_t left = json_object_size(variants), shown = 0;
	struct text words = { 0 };
	const char *phrase;

	FOR_EACH_KEY(variants, phrase, entries) {
		text_add(&words, phrase);
		add_places(&words, entries, info);
		bool is_last = --left > 1 && ++shown == MOST_VARIANTS && !page->verbose;

		if (is_last)
			text_add_format(&words, "; %zu more with -v", left);
		add_paragraph(page, topic->label, &words);
		if (is_last)
			break;
	}
	json_decref(variants);
	text_free(&words);
}

/* Adds the names of the family's columns that have that value under the key. */
static void add_names(struct text *words, const json_t *family, const char *key, const char *value)
{
	const json_t *column;
	const char *gap = "";

	FOR_EACH_ENTRY(column, info_at(family, "columns"))
		if (strcmp(info_string_at(column, key), value) == 0) {
			text_add_format(words, "%s%s", gap, info_string_at(column, "name"));
			gap = " ";
		}
}

static void add_family_sources(struct text *words, const json_t *family)
{
	struct names sources = { 0 };
	const json_t *column;

	FOR_EACH_ENTRY(column, info_at(family, "columns")) {
		const char *source = info_string_at(column, "source");

		if (!*source || names_have(&sources, source))
			continue;
		names_add(&sources, source);
		text_add(words, words->length ? "; " : "");
		add_names(words, family, "source", source);
		text_add_format(words, " from %s", source);
	}
	names_free(&sources);
}

static void add_columns_by_family(struct page *page, const json_t *families)
{
	struct text words = { 0 }, label = { 0 };
	const json_t *family;

	FOR_EACH_ENTRY(family, families) {
		const char *name = info_string_at(family, "name");

		if (!info_at(family, "source"))
			continue;
		text_clear(&label);
		text_add_format(&label, "%c%s", toupper((unsigned char)*name), name + 1);
		add_family_sources(&words, family);
		add_paragraph(page, text_string(&label), &words);
		page->label = "";
	}
	text_free(&words);
	text_free(&label);
}

static void add_families_by_source(struct page *page, const json_t *families)
{
	json_t *by_source = json_object(), *alike, *family;
	struct text words = { 0 };
	const char *source;

	FOR_EACH_ENTRY(family, families)
		if (info_at(family, "source"))
			json_array_append(bucket(by_source, info_string_at(family, "source")),
					  family);
	FOR_EACH_KEY(by_source, source, alike) {
		FOR_EACH_ENTRY(family, alike)
			clause_string(&words, family, "name", "");
		text_add_format(&words, " from %s", source);
		add_paragraph(page, "Measured", &words);
	}
	json_decref(by_source);
	text_free(&words);
}

/* Causes that differ only in what is not reported count as one. */
static json_t *group_by_cause(const json_t *families)
{
	json_t *groups = json_object(), *family;

	FOR_EACH_ENTRY(family, families)
		json_array_append(bucket(groups, json_is_true(info_at(family, "is_unreported"))
							 ? "this machine does not report them"
							 : info_string_at(family, "cause")),
				  family);
	return groups;
}

/* A family is named if all of it is missing; otherwise its columns are. */
static void add_missing(struct page *page, const json_t *families, const char *cure)
{
	json_t *by_cause = group_by_cause(families), *alike, *family;
	struct text words = { 0 };
	const char *cause;

	FOR_EACH_KEY(by_cause, cause, alike) {
		FOR_EACH_ENTRY(family, alike) {
			text_add(&words, words.length ? ", " : "");
			if (info_at(family, "source"))
				add_names(&words, family, "cause", info_string_at(family, "cause"));
			else
				text_add(&words, info_string_at(family, "name"));
		}
		text_add_format(&words, ": %s",
				json_array_size(alike) > 1
					? cause
					: info_string_at(json_array_get(alike, 0), "cause"));
		add_paragraph(page, "Missing", &words);
	}
	text_add(&words, cure);
	if (*cure)
		add_paragraph(page, "  Cure", &words);
	json_decref(by_cause);
	text_free(&words);
}

void info_add_text(struct text *out, const json_t *info, int width, bool verbose)
{
	struct page page = { .out = out, .width = width, .label = "", .verbose = verbose };
	json_t *by_cure = json_object(), *family, *families;
	const char *cure;

	for (size_t i = 0; i < n_info_topics; i++)
		if (page.verbose || !info_topics[i].is_detail)
			add_topic(&page, &info_topics[i], info);
	text_add_char(page.out, '\n');
	(verbose ? add_columns_by_family : add_families_by_source)(&page,
								   info_at(info, "families"));
	FOR_EACH_ENTRY(family, info_at(info, "families"))
		if (info_at(family, "cause"))
			json_array_append(bucket(by_cure, info_string_at(family, "cure")), family);
	FOR_EACH_KEY(by_cure, cure, families)
		if (*cure)
			add_missing(&page, families, cure);
	add_missing(&page, json_object_get(by_cure, ""), "");
	json_decref(by_cure);
}
