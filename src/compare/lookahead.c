/* Reads a text of any length in bounded memory. */
#include "compare/saved.h"

#include <sys/stat.h>

void lookahead_limit(struct lookahead *text, size_t most_bytes)
{
	struct stat file;

	text->most_bytes = most_bytes;
	if (text->n_read > most_bytes ||
	    (fstat(text->input.fd, &file) == 0 && (size_t)file.st_size > most_bytes))
		saved_refuse(text->saved, "it is over the limit of %zu MB for its kind of file",
			     most_bytes >> 20);
}

size_t lookahead_line(const struct lookahead *text)
{
	size_t line = text->n_lines + 1;

	for (const char *at = text->bytes.bytes; at && (at = memchr(at, '\n', text->at - at)); at++)
		line++;
	return line;
}

static void read_chunk(struct lookahead *text)
{
	char *room = text_room(&text->bytes, INPUT_CHUNK_BYTES);
	long length = input_await(&text->input, room);

	if (length < 0)
		saved_refuse(text->saved, "%s", input_error_text(length));
	else if (memchr(room, '\0', length))
		saved_refuse(text->saved,
			     "it is compressed, binary or in UTF-16; save it as UTF-8 text");
	text->bytes.length += length > 0 ? length : 0;
	text->n_read += length > 0 ? length : 0;
	if (text->n_read > text->most_bytes)
		lookahead_limit(text, text->most_bytes);
	text->has_ended = length <= 0 || saved_is_refused(text->saved);
}

bool lookahead_fill(struct lookahead *text)
{
	if (!text->has_ended && text->end - text->at < LOOKAHEAD_BYTES) {
		text->n_lines = lookahead_line(text) - 1;
		text->bytes.length = text->end - text->at;
		if (text->at)
			memmove(text->bytes.bytes, text->at, text->bytes.length);
		while (!text->has_ended && text->bytes.length < 2 * (size_t)LOOKAHEAD_BYTES)
			read_chunk(text);
		text->at = text_string(&text->bytes);
		text->end = text->at + text->bytes.length;
	}
	return text->at < text->end && !saved_is_refused(text->saved);
}
