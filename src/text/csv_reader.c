#include "text/csv_reader.h"

#include "base/text.h"

#include <ctype.h>

/* Further cells are dropped. */
enum { MAX_CELLS = 16384, SHORT_CELL_BYTES = 32 };

/* Of any figure in a log. */
enum { MOST_DECIMALS = 6 };

static bool take(struct csv_reader *reader, char character)
{
	bool is_next = reader->at < reader->end && *reader->at == character;

	reader->at += is_next;
	return is_next;
}

static void read_quoted(struct csv_reader *reader, struct text *cell)
{
	while (reader->at < reader->end) {
		char character = *reader->at++;

		if (character == '"' && !take(reader, '"'))
			return;
		reader->next_line += character == '\n';
		text_add_char(cell, character);
	}
	reader->has_open_quote = true;
}

/* A cell takes over the room of the one above it, which is at least that of a short cell. */
static void keep_cell(struct names *cells, size_t index, const char *start, const char *end)
{
	while (start < end && isspace((unsigned char)*start))
		start++;
	while (start < end && isspace((unsigned char)end[-1]))
		end--;
	char **cell =
		index < cells->count ? &cells->items[index] : APPEND(cells->items, cells->count);

	if (!*cell || end - start >= SHORT_CELL_BYTES)
		*cell = alloc_resize(*cell, end - start + SHORT_CELL_BYTES);
	*(char *)mempcpy(*cell, start, end - start) = '\0';
}

static void read_cell(struct csv_reader *reader, size_t index)
{
	struct text quoted = { 0 };

	while (take(reader, ' '))
		continue;
	if (take(reader, '"'))
		read_quoted(reader, &quoted);
	const char *start = reader->at, *end = start;

	while (end < reader->end && *end != reader->separator && *end != '\n' && *end != '\r')
		end++;
	reader->at = end;
	if (quoted.length) {
		text_add_bytes(&quoted, start, end - start);
		keep_cell(&reader->cells, index, quoted.bytes, quoted.bytes + quoted.length);
		text_free(&quoted);
	} else {
		keep_cell(&reader->cells, index, start, end);
	}
}

static size_t count_decimals(const char *cell)
{
	const char *mark = strpbrk(cell, ".,");

	return mark ? strspn(mark + 1, "0123456789") : 0;
}

/*
 * A column's numbers have the same decimals, so a last one that has them all was not cut. Nor was
 * a word that repeats the one above it.
 */
static bool may_be_torn(const struct csv_reader *reader, const char *above)
{
	const char *last = reader->cells.items[reader->cells.count - 1];
	size_t decimals = count_decimals(above);

	return !reader->has_line_end && *last && reader->at[-1] != '"' &&
	       !(*last >= 'a' && strcmp(last, above) == 0) &&
	       count_decimals(last) < (decimals ? decimals : MOST_DECIMALS);
}

bool csv_read(struct csv_reader *reader)
{
	struct names *cells = &reader->cells;
	char *above FREED = cells->count ? cells->items[--cells->count] : NULL;
	bool has_text = false;
	size_t count = 0;

	while (!has_text && reader->at < reader->end) {
		reader->line = ++reader->next_line;
		count = 0;
		do {
			read_cell(reader, count);
			has_text |= *cells->items[count] != '\0';
			count += count < MAX_CELLS;
		} while (take(reader, reader->separator));
		reader->has_line_end = take(reader, '\r');
		reader->has_line_end |= take(reader, '\n');
	}
	while (cells->count > count)
		free(cells->items[--cells->count]);
	if (!has_text)
		names_free(cells);
	reader->last_cell_may_be_torn = has_text && may_be_torn(reader, above ? above : "");
	return has_text;
}
