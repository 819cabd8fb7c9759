#include "text/csv_reader.h"

#include "base/parse.h"
#include "base/text.h"

/* Further cells are dropped. */
enum { MAX_CELLS = 16384 };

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

static void read_cell(struct csv_reader *reader, struct text *cell)
{
	while (take(reader, ' '))
		continue;
	if (take(reader, '"'))
		read_quoted(reader, cell);
	for (; reader->at < reader->end; reader->at++) {
		if (*reader->at == reader->separator || *reader->at == '\n' || *reader->at == '\r')
			return;
		text_add_char(cell, *reader->at);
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
	char *above = reader->cells.count ? reader->cells.items[--reader->cells.count] : NULL;
	struct text cell = { 0 };
	bool has_text = false;

	while (!has_text && reader->at < reader->end) {
		names_free(&reader->cells);
		reader->line = ++reader->next_line;
		do {
			text_clear(&cell);
			read_cell(reader, &cell);
			const char *trimmed = parse_trim(text_string(&cell));

			has_text |= *trimmed != '\0';
			if (reader->cells.count < MAX_CELLS)
				names_add(&reader->cells, trimmed);
		} while (take(reader, reader->separator));
		reader->has_line_end = take(reader, '\r');
		reader->has_line_end |= take(reader, '\n');
	}
	if (!has_text)
		names_free(&reader->cells);
	reader->last_cell_may_be_torn = has_text && may_be_torn(reader, above ? above : "");
	free(above);
	text_free(&cell);
	return has_text;
}
