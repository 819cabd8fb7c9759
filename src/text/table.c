#include "text/table.h"

#include "text/markup.h"

#include <limits.h>
#include <math.h>
#include <sys/param.h>

enum { GAP = 2, PANEL_GAP = 4, LEAST_WRAP_WIDTH = 28 };

struct table_cell {
	size_t start; /* in the table's bytes, where it ends with a zero */
	int length, width;
};

void table_add_column(struct table *table, struct table_column column)
{
	column.width = MAX(column.width, text_width(column.name));
	PUSH(table->columns, table->n_columns, column);
}

struct table *table_under(struct table *table, struct table_column column)
{
	if (table->n_cells == table->n_columns &&
	    !FIND(table->columns, table->n_columns, it->name == column.name))
		table_add_column(table, column);
	return table;
}

void table_free(struct table *table)
{
	free(table->columns);
	free(table->styles);
	free(table->cells);
	text_free(&table->bytes);
	*table = (struct table){ 0 };
}

void table_clear(struct table *table)
{
	table->n_rows = table->n_cells = 0;
	text_clear(&table->bytes);
}

/* Makes a cell of the bytes from `start` on. */
static void end_cell(struct table *table, size_t start, int width)
{
	if (table->n_cells == table->capacity) {
		table->capacity = 2 * table->capacity + 64;
		table->styles = alloc_resize(table->styles, table->capacity * sizeof(char *));
		table->cells = alloc_resize(table->cells, table->capacity * sizeof(*table->cells));
	}
	if (table->n_cells == table->n_rows * table->n_columns)
		table->styles[table->n_rows++] = NULL;
	struct table_column *column =
		&table->columns[table->n_cells - (table->n_rows - 1) * table->n_columns];

	table->cells[table->n_cells++] =
		(struct table_cell){ start, (int)(table->bytes.length - start), width };
	text_add_char(&table->bytes, '\0');
	column->width = MAX(column->width, width);
}

void table_add(struct table *table, const char *text)
{
	size_t start = table->bytes.length;

	end_cell(table, start, text_width(text_add_one_line(&table->bytes, text)));
}

void table_add_number(struct table *table, double value, int decimals)
{
	size_t start = table->bytes.length;

	if (isnan(value))
		text_add_char(&table->bytes, '-');
	else
		text_add_fixed(&table->bytes, value, decimals, 0);
	end_cell(table, start, (int)(table->bytes.length - start));
}

static int shown_width(const struct table_column *column, int line_width)
{
	return line_width && column->max_width ? MIN(column->width, column->max_width)
					       : column->width;
}

/* Words that wrap can go below their row, so they need no room in it. */
static int room_for(const struct table_column *column, int line_width)
{
	if (column->is_dropped || column->align == TABLE_WRAP)
		return 0;
	return GAP + (column->align == TABLE_CUT ? MAX(text_width(column->name), 8)
						 : shown_width(column, line_width));
}

static int room_in_line(int line_width)
{
	return line_width ? line_width + GAP : INT_MAX;
}

static void drop_to_fit(struct table *table, int line_width)
{
	int room = room_in_line(line_width);

	for (EACH(column, table->columns, table->n_columns)) {
		column->is_dropped = false;
		room -= room_for(column, line_width);
	}
	while (room < 0) {
		struct table_column *least = NULL;

		for (EACH(column, table->columns, table->n_columns))
			if (column->drop_rank && !column->is_dropped &&
			    (!least || column->drop_rank < least->drop_rank))
				least = column;
		if (!least)
			return;
		room += room_for(least, line_width);
		least->is_dropped = true;
	}
}

/* The id columns, and those from `first` to before `end`. */
struct block {
	const struct table *table;
	int line_width;
	size_t first, end;
	struct text *out;
	int owed, at; /* in its line. Spaces are owed until text follows, so none end the line */
};

/* Moves on to the next block, which takes at least one column besides the ids. */
static void next_block(struct block *block)
{
	const struct table *table = block->table;
	int room = room_in_line(block->line_width);
	size_t n_ids = 0, group = 0;

	for (; n_ids < table->n_columns && table->columns[n_ids].is_id; n_ids++)
		room -= room_for(&table->columns[n_ids], block->line_width);
	block->first = block->end = MAX(block->end, n_ids);
	for (bool has_one = false; block->end < table->n_columns; block->end++) {
		int needed = room_for(&table->columns[block->end], block->line_width);

		if (has_one && table->columns[block->end].starts_group)
			group = block->end;
		room -= needed;
		if (needed && room < 0 && has_one) {
			block->end = group ? group : block->end;
			return;
		}
		has_one |= needed;
	}
}

int table_fit(struct table *table, int width)
{
	struct block block = { table, width };
	int count = 0;

	drop_to_fit(table, width);
	for (; block.end < table->n_columns; count++)
		next_block(&block);
	return count;
}

int table_most_panels(struct table *table, int width)
{
	int panel_width = PANEL_GAP;

	drop_to_fit(table, width);
	for (size_t i = 0; i < table->n_columns; i++)
		panel_width += room_for(&table->columns[i], width);
	return MAX((room_in_line(width) + (width ? PANEL_GAP : 0)) / panel_width, 1);
}

static void write_cell(struct block *block, const struct table_column *column, const char *text,
		       int length, int width)
{
	int line_width = block->line_width, room = shown_width(column, line_width);

	if (length && column->align == TABLE_CUT) {
		text_add_spaces(block->out, block->owed);
		text_add_cut(block->out, text, line_width ? line_width - block->at : INT_MAX);
	} else if (length && column->align == TABLE_WRAP) {
		bool goes_below =
			line_width && block->at + MIN(width, LEAST_WRAP_WIDTH) > line_width;

		text_add(block->out, goes_below ? "\n" : "");
		text_add_spaces(block->out, goes_below ? 2 * GAP : block->owed);
		text_add_broken(block->out, text, WRAP_WORDS, line_width,
				goes_below ? 2 * GAP : block->at);
	} else if (width > room) {
		text_add_spaces(block->out, block->owed);
		size_t start = block->out->length;

		text_add_cut(block->out, text, room);
		block->owed = room - text_width(text_string(block->out) + start);
	} else if (length) {
		int before = column->align == TABLE_RIGHT ? room - width : 0;

		text_add_spaces(block->out, block->owed + before);
		text_add_bytes(block->out, text, length);
		block->owed = room - width - before;
	} else {
		block->owed += room;
	}
	block->owed += GAP;
	block->at += room + GAP;
}

/* Without cells, it writes the header. */
static void write_cells(struct block *block, const struct table_cell *cells, const char *style)
{
	const struct table *table = block->table;

	if (style)
		text_add(block->out, style);
	for (size_t i = 0; i < block->end; i++) {
		const struct table_column *column = &table->columns[i];

		if (column->is_dropped || (i < block->first && !column->is_id))
			continue;
		if (cells)
			write_cell(block, column, table->bytes.bytes + cells[i].start,
				   cells[i].length, cells[i].width);
		else
			write_cell(block, column, column->name, (int)strlen(column->name),
				   text_width(column->name));
	}
	if (style)
		text_add(block->out, STYLE_PLAIN);
	block->owed += PANEL_GAP;
}

/* The rows run down the first panel, and then down the next. */
int table_write_text(struct text *out, struct table *table, const struct terminal *terminal)
{
	struct block block = { table, terminal->columns, .out = out };
	size_t n_rows = table->n_rows;
	size_t height = MAX(howmany(n_rows, (size_t)MAX(table->n_panels, 1)), 1);
	int count = 0;

	drop_to_fit(table, terminal->columns);
	for (; block.end < table->n_columns; count++) {
		text_add(out, count ? "\n" : "");
		next_block(&block);
		block.owed = block.at = 0;
		for (size_t row = 0; row < MAX(n_rows, 1); row += height)
			write_cells(&block, NULL, terminal->colour ? STYLE_BOLD : NULL);
		text_add_char(out, '\n');
		for (size_t i = 0; i < MIN(height, n_rows); i++) {
			block.owed = block.at = 0;
			for (size_t row = i; row < n_rows; row += height)
				write_cells(&block, &table->cells[row * table->n_columns],
					    terminal->colour ? table->styles[row] : NULL);
			text_add_char(out, '\n');
		}
	}
	return count;
}

/* Line 0 is the header. */
static const char *text_at(const struct table *table, size_t line, size_t column)
{
	return line ? table->bytes.bytes +
			       table->cells[(line - 1) * table->n_columns + column].start
		    : table->columns[column].name;
}

void table_write_markdown(struct text *out, const struct table *table)
{
	for (size_t line = 0; line <= table->n_rows; line++) {
		for (size_t i = 0; i < table->n_columns; i++) {
			text_add(out, i ? " | " : "| ");
			markdown_add_text(out, text_at(table, line, i));
		}
		text_add(out, " |\n");
		for (size_t i = 0; !line && i < table->n_columns; i++)
			text_add(out, table->columns[i].align == TABLE_RIGHT ? "|--:" : "|:--");
		text_add(out, line ? "" : "|\n");
	}
}

void table_write_html(struct text *out, const struct table *table)
{
	for (size_t line = 0; line <= table->n_rows; line++) {
		text_add(out, line ? "</tr>\n<tr>" : "<table><tr>");
		for (size_t i = 0; i < table->n_columns; i++) {
			const struct table_column *column = &table->columns[i];

			text_add(out, line && i ? "<td" : "<th");
			text_add(out, column->align == TABLE_RIGHT ? "" : " class=\"words\"");
			markup_add_attribute(out, "title", line ? NULL : column->help);
			markup_add_within(out, ">", text_at(table, line, i),
					  line && i ? "</td>" : "</th>");
		}
	}
	text_add(out, "</tr></table>\n");
}
