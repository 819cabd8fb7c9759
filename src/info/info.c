#include "info/info.h"

#include "app/reports.h"
#include "app/say.h"
#include "info/describe.h"
#include "text/json.h"

enum { USUAL_WIDTH = 80 };

struct info_options {
	struct options shared;
	bool verbose;
};

json_t *info_document(struct session *session)
{
	struct settings_request request = session_settings_request(session);

	return info_make(&request, &session->meter.columns);
}

struct info_report {
	json_t *document;
	bool verbose;
};

static void add_text(struct text *out, const void *subject, struct terminal terminal)
{
	const struct info_report *report = subject;

	info_add_text(out, report->document, terminal.columns ? terminal.columns : USUAL_WIDTH,
		      report->verbose);
}

static void add_json(struct text *out, const void *subject, struct terminal terminal)
{
	const struct info_report *report = subject;

	(void)terminal;
	text_add_document(out, json_incref(report->document));
}

static const struct format *const formats[] = {
	&(const struct format){ "table", "txt", "for people", .report = add_text },
	&(const struct format){ "json", "json", "all of it", .report = add_json },
	NULL,
};

static int show(struct session *session, const struct info_options *options)
{
	column_probe(columns_built_in(&session->meter.columns, "total_w"),
		     &session->meter.catalogue);
	struct info_report report = { info_document(session), options->verbose };
	struct reports reports;

	privilege_drop(&session->privilege, false);
	session_speak(session);
	int status = reports_open(&reports, &options->shared, NULL);

	if (status == STATUS_OK)
		status = reports_write(&reports, &report);
	reports_close(&reports);
	json_decref(report.document);
	return status;
}

static int info_main(void *options)
{
	struct session *session = ALLOC(struct session, 1);
	int status = session_open(session, options);

	if (status == STATUS_OK)
		status = show(session, options);
	session_close(session);
	free(session);
	return status;
}

#define AT(field) offsetof(struct info_options, field)

static const struct option_row own_options[] = {
	{ "verbose", 'v', NULL, take_flag, AT(verbose), "also the processor's settings",
	  SINCE_0_1 },
	{ 0 },
};

const struct subcommand info_subcommand = {
	.name = "info",
	.operands = "",
	.help = "Describe the machine, its limits, and each column's source or why it has none.",
	.examples = { { "", "what this machine can measure" },
		      { "-v", "with the processor's settings" },
		      { "-o machine.json", "all of it, for a program" } },
	.tables = { own_options, format_option, json_option, out_option, machine_options,
		    common_options },
	.formats = formats,
	.options_size = sizeof(struct info_options),
	.main = info_main,
};
