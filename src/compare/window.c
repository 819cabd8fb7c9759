#include "compare/window.h"

#include <sys/stat.h>

void window_limit(struct window *window, size_t most_bytes)
{
	struct stat file;

	window->most_bytes = most_bytes;
	if (window->n_read <= most_bytes &&
	    (fstat(window->input->fd, &file) < 0 || (size_t)file.st_size <= most_bytes))
		return;
	reason_fail(&window->why, "it is over the limit of %zu MB for its kind of file",
		    most_bytes >> 20);
	window->has_ended = true;
}

size_t window_line(const struct window *window)
{
	size_t line = window->n_lines + 1;

	for (const char *at = window->bytes.bytes; at && (at = memchr(at, '\n', window->at - at));
	     at++)
		line++;
	return line;
}

static void read_chunk(struct window *window)
{
	char *room = text_room(&window->bytes, INPUT_CHUNK_BYTES);
	long length = input_await(window->input, room);

	if (length < 0)
		reason_fail(&window->why, "%s", input_error_text(length));
	else if (memchr(room, '\0', length))
		reason_fail(&window->why,
			    "it is compressed, binary or in UTF-16; save it as UTF-8 text");
	window->has_ended = length <= 0 || *window->why.cause;
	window->bytes.length += length > 0 ? length : 0;
	window->n_read += length > 0 ? length : 0;
	if (window->n_read > window->most_bytes)
		window_limit(window, window->most_bytes);
}

bool window_fill(struct window *window)
{
	if (!window->has_ended && window->end - window->at < WINDOW_BYTES) {
		window->n_lines = window_line(window) - 1;
		window->bytes.length = window->end - window->at;
		if (window->at)
			memmove(window->bytes.bytes, window->at, window->bytes.length);
		while (!window->has_ended && window->bytes.length < 2 * (size_t)WINDOW_BYTES)
			read_chunk(window);
		window->at = text_string(&window->bytes);
		window->end = window->at + window->bytes.length;
	}
	return window->at < window->end && !*window->why.cause;
}
