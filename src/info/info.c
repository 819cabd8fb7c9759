#include "info/info.h"

#include "app/say.h"
#include "app/userfile.h"
#include "format/document.h"
#include "info/describe.h"

#include <unistd.h>

enum { USUAL_WIDTH = 80 };

struct info_options {
	struct options shared;
	bool json, verbose;
};

json_t *info_document(struct session *session)
{
	struct settings_request request = session_settings_request(session);
	struct settings settings;

	settings_load(&settings, &request);
	json_t *info = info_make(&session->meter.machine, &settings, &session->meter.columns);

	settings_free(&settings);
	return info;
}

static int show(struct session *session, const struct info_options *options)
{
	int width = terminal_of(STDOUT_FILENO).columns;
	json_t *info = info_document(session);
	struct text out = { 0 };

	privilege_drop(&session->privilege, false);
	session_speak(session);
	if (options->json)
		text_add_document(&out, json_incref(info));
	else
		info_add_text(&out, info, width ? width : USUAL_WIDTH, options->verbose);
	json_decref(info);
	return say_data(&out);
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

static const struct option_row own_options[] = { { "verbose", 'v', NULL, take_flag, AT(verbose),
						   "also the processor's settings", SINCE_0_1 },
						 { "json", 0, NULL, take_flag, AT(json),
						   "all of it, as JSON", SINCE_0_1 },
						 { 0 } };

const struct subcommand info_subcommand = {
	.name = "info",
	.operands = "",
	.help = "Describe the machine, its limits, and each column's source or why it has none.",
	.tables = { own_options, machine_options, common_options },
	.options_size = sizeof(struct info_options),
	.main = info_main,
};
