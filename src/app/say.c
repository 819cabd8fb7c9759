#include "app/say.h"

#include "app/userfile.h"
#include "base/parse.h"
#include "text/progress.h"

#include <errno.h>
#include <unistd.h>

void say_into(struct text *out, const char *format, va_list args)
{
	struct terminal terminal = terminal_of(STDERR_FILENO);
	struct text message = { 0 }, line = { 0 };

	text_add_format(&message, "%s: ", program_invocation_short_name);
	text_add_vformat(&message, format, args);
	parse_one_line(text_room(&line, message.length), message.length + 1, message.bytes,
		       message.length);
	if (terminal.colour)
		text_add(out, "\r\033[K");
	else if (terminal.columns)
		progress_erase(out, terminal.columns);
	text_clear(&message);
	text_add_wrapped(&message, line.bytes, terminal.columns, 2);
	text_add_bytes(out, message.bytes, message.length);
	text_free(&message);
	text_free(&line);
}

__attribute__((format(printf, 1, 0))) static void say_list(const char *format, va_list args)
{
	struct text out = { 0 };

	say_into(&out, format, args);
	userfile_write(STDERR_FILENO, &out);
	text_free(&out);
}

#define SAY(format)                     \
	do {                            \
		va_list args;           \
		va_start(args, format); \
		say_list(format, args); \
		va_end(args);           \
	} while (0)

void say(const char *format, ...)
{
	SAY(format);
}

int say_failure(const char *format, ...)
{
	SAY(format);
	return STATUS_FAILURE;
}

int say_bad_usage(const char *format, ...)
{
	SAY(format);
	return STATUS_USAGE;
}

void say_notices(struct notices *notices, bool quiet)
{
	for (int i = 0; i < notices->count && !quiet; i++)
		say("%s", notices->items[i]);
	notices->count = 0;
}

int say_data(struct text *text)
{
	int error = userfile_write(STDOUT_FILENO, text);

	text_free(text);
	if (error && error != -EPIPE)
		return say_failure("cannot write to standard output: %s", strerror(-error));
	return STATUS_OK;
}
