/* pwrstat info: the machine's settings, and each family of columns with its source or its cause. */
#include "app/reports.h"
#include "app/say.h"
#include "app/session.h"
#include "app/subcommand.h"
#include "describe/describe.h"

#include <ctype.h>

struct info {
	struct options shared;
	bool verbose;
	json_t *description;
};

/* A new object of the entries that have words under the key, in lists by those words. */
static json_t *sort_by(const json_t *entries, const char *key)
{
	json_t *lists = json_object();

	FOR_EACH_ENTRY(entry, entries)
		if (*describe_string(entry, key))
			describe_sort_into(lists, describe_string(entry, key), entry);
	return lists;
}

/* One row of a family's columns; or, without one, a row of families for each source. */
static void add_measured(struct doc *doc, const json_t *entries, const char *family)
{
	json_auto_t *by_source = sort_by(entries, "source");

	FOR_EACH_KEY(by_source, source, alike) {
		text_add(&doc->words, doc->words.length ? "; " : "");
		FOR_EACH_ENTRY(entry, alike)
			text_add_format(&doc->words, "%s%s",
					!entry_index ? ""
					: family     ? " "
						     : ", ",
					describe_string(entry, "name"));
		text_add_format(&doc->words, " from %s", source);
		if (!family)
			doc_item(doc, DOC_ROW, "Measured");
	}
	if (family)
		doc_item(doc, DOC_ROW,
			 phrase("%c%s", toupper((unsigned char)*family), family + 1).text);
}

/* A family is named if all of it is missing; otherwise its columns are. */
static void add_missing_part(struct text *words, const json_t *family)
{
	json_auto_t *by_cause = sort_by(json_object_get(family, "columns"), "cause");
	const json_t *columns = json_object_get(by_cause, describe_string(family, "cause"));

	if (!*describe_string(family, "source"))
		text_add_item(words, ", ", "%s", describe_string(family, "name"));
	else
		FOR_EACH_ENTRY(column, columns)
			text_add_item(words, column_index ? " " : ", ", "%s",
				      describe_string(column, "name"));
}

/* Causes that differ only in what is not reported count as one. */
static void add_missing(struct doc *doc, const json_t *families, const char *cure)
{
	json_auto_t *by_cause = json_object();

	FOR_EACH_ENTRY(family, families)
		if (*describe_string(family, "cause") &&
		    !strcmp(describe_string(family, "cure"), cure))
			describe_sort_into(by_cause,
					   json_is_true(json_object_get(family, "is_unreported"))
						   ? "this machine does not report them"
						   : describe_string(family, "cause"),
					   family);
	FOR_EACH_KEY(by_cause, cause, alike) {
		FOR_EACH_ENTRY(family, alike)
			add_missing_part(&doc->words, family);
		text_add_format(&doc->words, ": %s",
				json_array_size(alike) > 1
					? cause
					: describe_string(json_array_get(alike, 0), "cause"));
		doc_item(doc, DOC_ROW, "Missing");
	}
	text_add(&doc->words, cure);
	doc_item(doc, DOC_ROW, "  Cure");
}

static void add_blocks(struct doc *doc, const void *subject)
{
	const struct info *info = subject;
	const json_t *families = json_object_get(info->description, "families");
	json_auto_t *by_cure = sort_by(families, "cure");

	doc->is_prose = true;
	describe_add_settings(doc, info->description,
			      info->verbose ? DESCRIBE_ALL : DESCRIBE_USUAL);
	doc_gap(doc);
	if (info->verbose)
		FOR_EACH_ENTRY(family, families)
			add_measured(doc, json_object_get(family, "columns"),
				     describe_string(family, "name"));
	else
		add_measured(doc, families, NULL);
	FOR_EACH_KEY(by_cure, cure, alike)
		add_missing(doc, alike, cure);
	add_missing(doc, families, "");
}

static void write_json(struct text *out, const void *subject)
{
	text_add_document(out, json_incref(((const struct info *)subject)->description));
}

static const struct format *const formats[] =
	REPORT_FORMATS(&(const struct format){ "json", "json", "all of it", .report = write_json });

static int info_main(void *options)
{
	struct session session FREED_BY(session_close);
	struct reports reports FREED_BY(reports_close) = { 0 };
	struct info *info = options;
	int status = session_open(&session, options);

	meter_accept_steps(&session.meter);
	if (status != STATUS_OK)
		return status;
	column_probe(columns_built_in(&session.meter.columns, "total_w"), &session.meter.catalogue);
	json_auto_t *description = session_describe(&session);

	info->description = description;
	privilege_drop(&session.privilege, false);
	session_speak(&session);
	status = reports_open(&reports, options, NULL);
	return status ? status : reports_write(&reports, "pwrstat info", add_blocks, info);
}

#define AT(field) offsetof(struct info, field)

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
	.options_size = sizeof(struct info),
	.main = info_main,
};
