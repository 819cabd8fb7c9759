/* pwrstat info: the machine's settings, and each family of columns with its source or its cause. */
#include "info/info.h"

#include "app/reports.h"
#include "app/say.h"
#include "app/session.h"
#include "describe/describe.h"
#include "text/json.h"
#include "text/markup.h"

#include <ctype.h>

struct info_options {
	struct options shared;
	bool verbose;
};

struct info_report {
	json_t *info;
	bool verbose;
};

/* Adds the names of the family's columns that have that value under the key. */
static void add_names(struct text *words, const json_t *family, const char *key, const char *value)
{
	const json_t *column;
	int count = 0;

	FOR_EACH_ENTRY(column, json_object_get(family, "columns"))
		if (strcmp(describe_string(column, key), value) == 0)
			text_add_format(words, "%s%s", count++ ? " " : "",
					describe_string(column, "name"));
}

/* A new object of the entries that have words under the key, in lists by those words. */
static json_t *sort_by(const json_t *entries, const char *key)
{
	json_t *lists = json_object(), *entry;

	FOR_EACH_ENTRY(entry, entries)
		if (*describe_string(entry, key))
			describe_sort_into(lists, describe_string(entry, key), entry);
	return lists;
}

static void add_columns(struct doc *doc, const json_t *family)
{
	json_t *by_source = sort_by(json_object_get(family, "columns"), "source"), *columns;
	const char *name = describe_string(family, "name"), *source;

	FOR_EACH_KEY(by_source, source, columns) {
		text_add(&doc->words, doc->words.length ? "; " : "");
		add_names(&doc->words, family, "source", source);
		text_add_format(&doc->words, " from %s", source);
	}
	doc_item(doc, DOC_ROW, phrase("%c%s", toupper((unsigned char)*name), name + 1).text);
	json_decref(by_source);
}

static void add_measured(struct doc *doc, const json_t *families)
{
	json_t *by_source = sort_by(families, "source"), *alike, *family;
	const char *source;

	FOR_EACH_KEY(by_source, source, alike) {
		FOR_EACH_ENTRY(family, alike)
			text_add_item(&doc->words, ", ", "%s", describe_string(family, "name"));
		text_add_format(&doc->words, " from %s", source);
		doc_item(doc, DOC_ROW, "Measured");
	}
	json_decref(by_source);
}

/*
 * A family is named if all of it is missing; otherwise its columns are. Causes that differ only in
 * what is not reported count as one.
 */
static void add_missing(struct doc *doc, const json_t *families, const char *cure)
{
	json_t *by_cause = json_object(), *alike, *family;
	const char *cause;

	FOR_EACH_ENTRY(family, families)
		if (*describe_string(family, "cause") &&
		    !strcmp(describe_string(family, "cure"), cure))
			describe_sort_into(by_cause,
					   json_is_true(json_object_get(family, "is_unreported"))
						   ? "this machine does not report them"
						   : describe_string(family, "cause"),
					   family);
	FOR_EACH_KEY(by_cause, cause, alike) {
		FOR_EACH_ENTRY(family, alike) {
			bool is_part = *describe_string(family, "source");

			text_add_item(&doc->words, ", ", "%s",
				      is_part ? "" : describe_string(family, "name"));
			if (is_part)
				add_names(&doc->words, family, "cause",
					  describe_string(family, "cause"));
		}
		text_add_format(&doc->words, ": %s",
				json_array_size(alike) > 1
					? cause
					: describe_string(json_array_get(alike, 0), "cause"));
		doc_item(doc, DOC_ROW, "Missing");
	}
	text_add(&doc->words, cure);
	doc_item(doc, DOC_ROW, "  Cure");
	json_decref(by_cause);
}

static void add_blocks(struct doc *doc, const void *subject)
{
	const struct info_report *report = subject;
	const json_t *families = json_object_get(report->info, "families"), *family;
	json_t *by_cure = sort_by(families, "cure"), *alike;
	const char *cure;

	doc->is_prose = true;
	describe_add_settings(doc, report->info, report->verbose ? DESCRIBE_ALL : DESCRIBE_USUAL);
	doc_gap(doc);
	if (report->verbose)
		FOR_EACH_ENTRY(family, families)
			add_columns(doc, family);
	else
		add_measured(doc, families);
	FOR_EACH_KEY(by_cure, cure, alike)
		add_missing(doc, alike, cure);
	add_missing(doc, families, "");
	json_decref(by_cure);
}

static void write_json(struct text *out, const void *subject)
{
	text_add_document(out, json_incref(((const struct info_report *)subject)->info));
}

static const struct format *const formats[] =
	REPORT_FORMATS(&(const struct format){ "json", "json", "all of it", .report = write_json });

static int show(struct session *session, const struct info_options *options)
{
	column_probe(columns_built_in(&session->meter.columns, "total_w"),
		     &session->meter.catalogue);
	struct info_report report = { session_describe(session), options->verbose };
	struct reports reports = { 0 };

	privilege_drop(&session->privilege, false);
	session_speak(session);
	int status = reports_open(&reports, &options->shared, NULL);

	if (status == STATUS_OK)
		status = reports_write(&reports, "pwrstat info", add_blocks, &report);
	reports_close(&reports);
	json_decref(report.info);
	return status;
}

static int info_main(void *options)
{
	struct session *session = ALLOC(struct session, 1);
	int status = session_open(session, options);

	meter_accept_steps(&session->meter);
	if (status == STATUS_OK)
		status = show(session, options);
	session_close(session);
	free(session);
	return status;
}

#define AT(field) offsetof(struct info_options, field)

static const struct option_row own_options[] = {
	{ "verbose", 'v', NULL, take_flag, AT(verbose), "also the processor's settings" },
	{ 0 },
};

const struct subcommand info_subcommand = {
	.name = "info",
	.operands = "",
	.help = "Describe the machine, its limits, and what can be measured.",
	.examples = { { "", "what this machine can measure" },
		      { "-v", "with the processor's settings" },
		      { "-o machine.json", "all of it, for a program" } },
	.tables = { own_options, output_options, machine_options, common_options },
	.formats = formats,
	.options_size = sizeof(struct info_options),
	.main = info_main,
};
