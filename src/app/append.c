#include "app/append.h"

#include "app/say.h"
#include "base/parse.h"
#include "format/log.h"

enum { MAX_HEADER_BYTES = 256 << 10 };

/* A first line that was cut short is removed, and the log starts anew. */
static bool is_torn(struct text *line)
{
	const char *bytes = text_string(line);
	const char *start = *bytes == '{' ? "{\"time\":\"" : "time,elapsed_s,";

	return line->length < MAX_HEADER_BYTES && strlen(bytes) == line->length &&
	       !strchr(bytes, '\n') && (parse_prefix(bytes, start) || parse_prefix(start, bytes));
}

static int adopt_keys(struct text *line, const struct format *format, struct output_config *config,
		      struct reason *why)
{
	if (!format->parse_keys)
		return line->length ? reason_fail(why, "a document holds one run") : 0;
	if (is_torn(line))
		return 0;
	if (line->bytes[line->length - 1] != '\n' ||
	    !format->parse_keys(text_string(line), &config->keys))
		return reason_fail(why, "its first line is not that of a %s log", format->name);
	config->has_crlf = strstr(text_string(line), "\r\n");
	return log_adopt_keys(config, why);
}

int append_plan(struct outfiles *files, const struct outfile *file, const struct format *format,
		struct output_config *config)
{
	struct text line = { 0 };
	struct reason why;

	if (format->preset == FOR_RECORD && format->delivery == DELIVER_STREAM)
		return say_bad_usage("--append cannot continue '%s': a recording holds one run",
				     file->path);
	if (!format->parse_keys && format->delivery != DELIVER_AT_END)
		return STATUS_OK;
	int error = outfile_first_line(files, file, &line, MAX_HEADER_BYTES);

	error = error ? reason_fail(&why, "%s", strerror(-error))
		      : adopt_keys(&line, format, config, &why);
	text_free(&line);
	return error ? say_failure("cannot append to '%s', which is left as it is: %s", file->path,
				   why.cause)
		     : STATUS_OK;
}
