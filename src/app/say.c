#include "app/say.h"

#include "app/queue.h"
#include "text/markup.h"

#include <errno.h>
#include <unistd.h>

static _Thread_local struct names *kept;

void say_keep(struct names *messages)
{
	kept = messages;
}

int say_text(int fd, const struct text *text)
{
	if (!text->length || !userfile_has_reader(fd))
		return userfile_write(fd, text);
	struct queue *queue = queue_open(fd);

	queue_send(queue, text);
	queue_wait(queue);
	int error = queue_error(queue);

	queue_close(queue);
	return error;
}

static void add_line(struct text *out, const char *words)
{
	struct terminal terminal = terminal_of(STDERR_FILENO);
	char *line FREED = alloc_format("%s: %s", program_invocation_short_name, words);
	struct text wrapped FREED_BY(text_free) = { 0 };

	if (terminal.colour)
		text_add(out, "\r\033[K");
	else if (terminal.columns)
		progress_erase(out, terminal.columns);
	text_add_wrapped(&wrapped, line, terminal.columns, 2);
	text_add_bytes(out, wrapped.bytes, wrapped.length);
}

void say_all(struct names *messages)
{
	struct text out FREED_BY(text_free) = { 0 };

	for (size_t i = 0; i < messages->count; i++)
		add_line(&out, messages->items[i]);
	say_text(STDERR_FILENO, &out);
	names_free(messages);
}

void say_into(struct text *out, const char *format, va_list args)
{
	struct text message FREED_BY(text_free) = { 0 }, line FREED_BY(text_free) = { 0 };

	text_add_vformat(&message, format, args);
	text_add_one_line(&line, text_string(&message));
	if (kept)
		names_add(kept, line.bytes);
	else
		add_line(out, line.bytes);
}

void say(const char *format, ...)
{
	struct text out FREED_BY(text_free) = { 0 };
	va_list args;

	va_start(args, format);
	say_into(&out, format, args);
	va_end(args);
	say_text(STDERR_FILENO, &out);
}

void say_notices(struct notices *notices, bool quiet)
{
	for (int i = 0; i < notices->count && !quiet; i++)
		say("%s", notices->items[i]);
	notices->count = 0;
}

int say_data(struct text *text)
{
	int error = say_text(STDOUT_FILENO, text);

	text_free(text);
	if (error && error != -EPIPE)
		return say_failure("cannot write to standard output: %s", strerror(-error));
	return STATUS_OK;
}
