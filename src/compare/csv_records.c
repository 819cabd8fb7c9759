#include "compare/csv_records.h"

#include "base/parse.h"
#include "base/text.h"

/* Further cells are dropped. */
enum { MAX_CELLS = 16384 };

static bool take(struct csv_records *records, char character)
{
	bool is_next = records->at < records->end && *records->at == character;

	records->at += is_next;
	return is_next;
}

static void read_quoted(struct csv_records *records, struct text *cell)
{
	while (records->at < records->end) {
		char character = *records->at++;

		if (character == '"' && !take(records, '"'))
			return;
		records->next_line += character == '\n';
		text_add_char(cell, character);
	}
	records->has_open_quote = true;
}

static void read_cell(struct csv_records *records, struct text *cell)
{
	while (take(records, ' '))
		continue;
	if (take(records, '"'))
		read_quoted(records, cell);
	for (; records->at < records->end; records->at++) {
		if (*records->at == records->separator || *records->at == '\n' ||
		    *records->at == '\r')
			return;
		text_add_char(cell, *records->at);
	}
}

bool csv_records_next(struct csv_records *records)
{
	struct text cell = { 0 };
	bool has_text = false;

	while (!has_text && records->at < records->end) {
		names_free(&records->cells);
		records->line = ++records->next_line;
		do {
			text_clear(&cell);
			read_cell(records, &cell);
			const char *trimmed = parse_trim(text_string(&cell));

			has_text |= *trimmed != '\0';
			if (records->cells.count < MAX_CELLS)
				names_add(&records->cells, trimmed);
		} while (take(records, records->separator));
		records->is_whole = take(records, '\r');
		records->is_whole |= take(records, '\n');
	}
	if (!has_text)
		names_free(&records->cells);
	text_free(&cell);
	return has_text;
}
