#include "info/info.h"

#include "app/say.h"
#include "app/userfile.h"
#include "format/document.h"
#include "info/describe.h"

#include <unistd.h>

enum { USUAL_WIDTH = 80 };

json_t *info_document(struct session *session)
{
	struct settings_request request = session_settings_request(session);
	struct settings settings;

	settings_load(&settings, &request);
	json_t *info = info_make(&session->machine, &settings, &session->columns);

	settings_free(&settings);
	return info;
}

static int show(struct session *session)
{
	const struct options *options = session->options;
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

int info_main(struct options *options)
{
	struct session *session = ALLOC(struct session, 1);
	int status = session_open(session, options);

	if (status == STATUS_OK)
		status = show(session);
	session_close(session);
	free(session);
	return status;
}
