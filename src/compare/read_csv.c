/* A log or bench's runs as CSV, also after a spreadsheet has saved them. */
#include "base/parse.h"
#include "compare/saved.h"
#include "text/csv_reader.h"

#include <ctype.h>
#include <math.h>
#include <strings.h>

/* A title and notes may stand above the header. */
enum { MAX_RECORDS_ABOVE = 20 };
#define NO_CELL SIZE_MAX

struct reader {
	struct window *window;
	struct csv_reader records;
	struct names header;
	size_t time, elapsed, interval, phase, name, number, id, package, left_out; /* cells */
	size_t status, covers;
	size_t cells[MAX_FIGURES]; /* by figure */
	struct log_rows rows;
	struct names numbers, names; /* of bench's commands, in pairs */

	char decimal_mark;   /* 0 until a number has shown it */
	bool mark_is_proven; /* some number cannot be read with it as a mark for thousands */
	struct reason *why;
};

static size_t find_cell(const struct names *cells, const char *key)
{
	for (size_t i = 0; i < cells->count; i++)
		if (strcasecmp(cells->items[i], key) == 0)
			return i;
	return NO_CELL;
}

/* The separator is the one with which some early record has a cell with that key. */
static bool find_header(struct csv_reader *records, const char *bytes, size_t length,
			const char *key)
{
	for (const char *separator = ",;\t|"; *separator; separator++) {
		*records = (struct csv_reader){ bytes, bytes + length, *separator };
		for (int i = 0; i < MAX_RECORDS_ABOVE && csv_read(records); i++)
			if (records->cells.count > 1 && find_cell(&records->cells, key) != NO_CELL)
				return true;
		names_free(&records->cells);
	}
	return false;
}

static int refuse_headless(const char *bytes, size_t length, struct reason *why)
{
	struct csv_reader records;
	bool is_export = find_header(&records, bytes, length, "stddev");

	names_free(&records.cells);
	return reason_fail(why,
			   is_export ? "it has only the means of a benchmark; save the runs with "
				       "bench -o FILE.json"
				     : "it has no header with elapsed_s, and is no JSON or "
				       "recording; a table for people cannot be read back");
}

static int read_header(struct reader *reader)
{
	const struct names *header = &reader->header;
	struct saved *saved = reader->rows.saved;

	reader->time = find_cell(header, "time");
	reader->elapsed = find_cell(header, "elapsed_s");
	reader->interval = find_cell(header, "interval_s");
	reader->phase = find_cell(header, "phase");
	reader->name = find_cell(header, "name");
	reader->number = find_cell(header, "number");
	reader->status = find_cell(header, "exit_status");
	reader->covers = find_cell(header, fixed_keys[KEY_COVERS]);
	saved->has_commands = reader->interval == NO_CELL;
	if (saved->has_commands && find_cell(header, "ended_by_failure") != NO_CELL)
		saved->flaw = FLAW_FAILED_RUNS;
	if (saved->has_commands && reader->name == NO_CELL)
		return reason_fail(reader->why,
				   "the header lacks interval_s, which a log has, and name, which "
				   "bench's runs have");
	for (size_t i = 0; !saved->has_commands && i < header->count; i++)
		if (log_rows_note_key(&reader->rows, header->items[i], reader->why) < 0)
			return -1;
	reader->id = reader->rows.id_key ? find_cell(header, reader->rows.id_key) : NO_CELL;
	reader->package = find_cell(header, "package");
	reader->left_out = find_cell(header, fixed_keys[KEY_LEFT_OUT]);
	for (size_t i = 0; i < MAX_FIGURES; i++)
		reader->cells[i] = NO_CELL;
	reader->cells[TIME_FIGURE] = saved->has_commands ? reader->elapsed : reader->interval;
	for (size_t i = 0; i < header->count; i++) {
		size_t figure = log_rows_add_figure(&reader->rows, header->items[i]);

		if (figure != NO_FIGURE && reader->cells[figure] != NO_CELL)
			return reason_fail(reader->why, "the header has '%.40s' twice",
					   header->items[i]);
		if (figure != NO_FIGURE)
			reader->cells[figure] = i;
	}
	return 0;
}

static const char *cell_at(const struct reader *reader, size_t cell)
{
	return cell < reader->records.cells.count ? reader->records.cells.items[cell] : "";
}

/* Without the apostrophe that keeps a spreadsheet from running it. */
static const char *text_at(const struct reader *reader, size_t cell)
{
	const char *text = cell_at(reader, cell);

	return text + (text[0] == '\'' && text[1] && strchr("=+-@", text[1]));
}

static bool is_blank(const char *text)
{
	static const char *const words[] = { "-", "NA", "N/A", "#N/A", "NaN", "null" };

	return !*text ||
	       (!isdigit((unsigned char)*text) && FIND_ROW(words, !strcasecmp(text, *it)));
}

/* All numbers of a file must have the same decimal mark, and no other. */
static int read_number(struct reader *reader, size_t cell, double *value)
{
	const char *text = cell_at(reader, cell);
	char plain[64] = "";

	*value = NAN;
	if (is_blank(text))
		return 0;
	bool fits = memccpy(plain, text, '\0', sizeof(plain) - 1) || !text[sizeof(plain) - 1];
	char *mark = strpbrk(plain, ".,");

	if (mark && !reader->decimal_mark)
		reader->decimal_mark = *mark;
	if (mark && (*mark != reader->decimal_mark || strpbrk(mark + 1, ".,")))
		return reason_fail(
			reader->why,
			"%.40s is '%.40s', but the file's numbers have another form; save "
			"it with one decimal mark and no marks for thousands",
			reader->header.items[cell], text);
	if (mark) {
		reader->mark_is_proven |=
			strspn(mark + 1, "0123456789") != 3 || mark - plain > 3 || plain[0] == '0';
		*mark = '.';
	}
	if (!fits || strpbrk(plain, "xX") || !parse_double(plain, value))
		return reason_fail(reader->why, "%.40s is '%.40s', which is not a plain number",
				   reader->header.items[cell], text);
	return 0;
}

/* Commands that share a name are told apart by their numbers. */
static const char *command_name(struct reader *reader)
{
	const char *name = text_at(reader, reader->name);
	const char *number = reader->number == NO_CELL ? name : cell_at(reader, reader->number);
	size_t index = find_cell(&reader->numbers, number);

	if (index != NO_CELL)
		return reader->names.items[index];
	char *own = saved_name_command(reader->rows.saved, name, number);

	names_add(&reader->numbers, number);
	names_add(&reader->names, own);
	free(own);
	return reader->names.items[reader->names.count - 1];
}

static bool has_surplus(const struct reader *reader)
{
	for (size_t i = reader->header.count; i < reader->records.cells.count; i++)
		if (*cell_at(reader, i))
			return true;
	return false;
}

/* A last cell that is not read may be as it likes. */
static bool is_torn(const struct reader *reader)
{
	size_t last = reader->records.cells.count - 1;
	bool is_read = last == reader->elapsed || last == reader->phase || last == reader->name ||
		       last == reader->id || last == reader->package || last == reader->left_out ||
		       last == reader->status || last == reader->covers;

	for (size_t i = 0; i < reader->rows.saved->n_figures; i++)
		is_read |= reader->cells[i] == last;
	return (!reader->records.has_line_end && last + 1 < reader->header.count) ||
	       (reader->records.last_cell_may_be_torn && is_read);
}

static int add_to_log(struct reader *reader, struct log_row *row)
{
	row->id = cell_at(reader, reader->id);
	if (read_number(reader, reader->elapsed, &row->elapsed_s) < 0 ||
	    read_number(reader, reader->package, &row->package) < 0 ||
	    read_number(reader, reader->left_out, &row->n_left_out) < 0)
		return -1;
	return log_rows_add(&reader->rows, row, reader->why);
}

static int read_row(struct reader *reader)
{
	const struct csv_reader *records = &reader->records;
	struct saved *saved = reader->rows.saved;
	struct log_row row = { .phase = reader->phase == NO_CELL ? NULL
								 : text_at(reader, reader->phase),
			       .covers = cell_at(reader, reader->covers) };

	if (strcasecmp(cell_at(reader, reader->elapsed), "elapsed_s") == 0) {
		for (size_t i = 0; i < reader->header.count; i++)
			if (strcasecmp(cell_at(reader, i), reader->header.items[i]) != 0)
				return reason_fail(reader->why,
						   "a second header has other columns");
		return 0;
	}
	if (records->has_open_quote)
		return reason_fail(reader->why, "a quote is left open");
	if (has_surplus(reader))
		return reason_fail(reader->why, "it has more cells than the header");
	if (is_torn(reader)) {
		saved_warn(saved, "line %zu lacks its end and may be cut short, so it is left out",
			   records->line);
		return 0;
	}
	if (reader->time != NO_CELL && !strpbrk(cell_at(reader, reader->time), "0123456789"))
		return reason_fail(
			reader->why,
			"it has no time, so it is no sample; remove rows of totals or units");
	for (size_t i = 0; i < saved->n_figures; i++)
		if (read_number(reader, reader->cells[i], &row.values[i]) < 0 &&
		    !saved->figures[i].is_of_command) /* a label may have such a key */
			return -1;
	read_number(reader, reader->status, &row.status);
	if (!saved->has_commands)
		return add_to_log(reader, &row);
	if (isnan(row.values[TIME_FIGURE]) || !*cell_at(reader, reader->name))
		return reason_fail(reader->why, "it lacks name or elapsed_s, so it is no run");
	if (saved_add_covers(saved, row.covers, reader->why) < 0)
		return -1;
	return saved_add_run(saved, command_name(reader), row.values, row.status, reader->why);
}

static bool read_record(struct reader *reader)
{
	struct window *window = reader->window;

	window->at = reader->records.at;
	if (!window_fill(window))
		return false;
	reader->records.at = window->at;
	reader->records.end = window->end;
	bool has_record = csv_read(&reader->records);

	if (reader->records.at == window->end && !window->has_ended)
		return !reason_fail(&window->why, "line %zu has over 1 MB, or leaves a quote open",
				    reader->records.line);
	return has_record;
}

static int read_rows(struct reader *reader)
{
	while (read_record(reader)) {
		if (read_row(reader) < 0) {
			struct reason inner = *reader->why;

			return reason_fail(reader->why, "line %zu: %s", reader->records.line,
					   inner.cause);
		}
	}
	if (reader->decimal_mark && !reader->mark_is_proven &&
	    !(reader->decimal_mark == '.' && reader->records.separator == ','))
		return reason_fail(
			reader->why,
			"a number such as 1%c234 may have decimals or thousands; save the "
			"file with commas between cells and a point before decimals",
			reader->decimal_mark);
	return 0;
}

int csv_log_read(struct saved *saved, struct window *window, struct reason *why)
{
	const char *bytes = window->at;
	size_t length = window->end - bytes;
	struct reader reader = { window, .rows = { saved }, .why = why };
	struct reason later;

	if (!find_header(&reader.records, bytes, length, "elapsed_s"))
		return refuse_headless(bytes, length, why);
	reader.header = reader.records.cells;
	reader.records.cells = (struct names){ 0 };
	int result = read_header(&reader) < 0 ? -1 : read_rows(&reader);

	result |= log_rows_end(&reader.rows, result ? &later : why);
	names_free(&reader.records.cells);
	names_free(&reader.header);
	names_free(&reader.numbers);
	names_free(&reader.names);
	return result;
}
