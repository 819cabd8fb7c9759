/* A log or bench's runs as CSV, also after a spreadsheet has saved them. */
#include "base/parse.h"
#include "compare/saved.h"
#include "text/csv_reader.h"

#include <ctype.h>

/* A title and notes may stand above the header. */
enum { MAX_RECORDS_ABOVE = 20 };

/* The cells that are no figures. Those from ELAPSED on must not be torn. */
enum purpose {
	TIME,
	NUMBER,
	ELAPSED,
	PHASE,
	NAME,
	PACKAGE,
	STATUS,
	LEFT_OUT,
	COVERS,
	ID,
	N_PURPOSES
};

struct reader {
	struct saved *saved;
	struct log_rows rows;
	struct csv_reader records;
	struct names header;
	size_t cells[N_PURPOSES];
	struct names numbers, names; /* of bench's commands, in pairs */

	char decimal_mark;   /* 0 until a number has shown it */
	bool mark_is_proven; /* some number cannot be read with it as a mark for thousands */
};

/* The separator is the one with which some early record has a cell with that key. */
static bool find_header(struct csv_reader *records, const struct lookahead *text, const char *key)
{
	for (const char *separator = ",;\t|"; *separator; separator++) {
		*records = (struct csv_reader){ text->at, text->end, *separator };
		for (int i = 0; i < MAX_RECORDS_ABOVE && csv_read(records); i++)
			if (records->cells.count > 1 && has_cell(&records->cells, key))
				return true;
		names_free(&records->cells);
	}
	return false;
}

static void read_header(struct reader *reader)
{
	const struct names *header = &reader->header;
	struct saved *saved = reader->saved;

	saved->has_commands = !has_cell(header, "interval_s");
	if (saved->has_commands && has_cell(header, "ended_by_failure"))
		saved->flaw = FLAW_FAILED_RUNS;
	if (saved->has_commands && !has_cell(header, "name"))
		saved_refuse(saved, "the header lacks interval_s, which a log has, and name, which "
				    "bench's runs have");
	const char *repeated = log_rows_begin(&reader->rows, header);
	const char *keys[N_PURPOSES] = { "time",
					 "number",
					 "elapsed_s",
					 "phase",
					 "name",
					 "package",
					 "exit_status",
					 fixed_keys[KEY_LEFT_OUT],
					 fixed_keys[KEY_COVERS],
					 reader->rows.id_key };

	for (int purpose = 0; purpose < N_PURPOSES; purpose++)
		reader->cells[purpose] = find_cell(header, keys[purpose]);
	reader->rows.places[TIME_FIGURE] =
		find_cell(header, saved->has_commands ? "elapsed_s" : "interval_s");
	if (repeated)
		saved_refuse(saved, "the header has '%.40s' twice", repeated);
}

static const char *cell_at(const struct reader *reader, size_t cell)
{
	return cell < reader->records.cells.count ? reader->records.cells.items[cell] : "";
}

/* Without the apostrophe that keeps a spreadsheet from running it. */
static const char *text_at(const struct reader *reader, enum purpose purpose)
{
	const char *text = cell_at(reader, reader->cells[purpose]);

	return text + (text[0] == '\'' && text[1] && strchr("=+-@", text[1]));
}

/* All numbers of a file must have the same decimal mark. A label may have a number's key. */
static double number_at(struct reader *reader, size_t cell, bool may_be_label)
{
	static const char *const blanks[] = { "", "-", "NA", "N/A", "#N/A", "NaN", "null" };
	const char *text = cell_at(reader, cell);
	char plain[64] = "";
	double value;

	if (!isdigit((unsigned char)*text) && FIND_ROW(blanks, !strcasecmp(text, *it)))
		return NAN;
	bool fits = memccpy(plain, text, '\0', sizeof(plain) - 1) || !text[sizeof(plain) - 1];
	char *mark = strpbrk(plain, ".,");

	if (mark && !reader->decimal_mark)
		reader->decimal_mark = *mark;
	bool is_odd = mark && (*mark != reader->decimal_mark || strpbrk(mark + 1, ".,"));

	if (mark && !is_odd) {
		reader->mark_is_proven |=
			strspn(mark + 1, "0123456789") != 3 || mark - plain > 3 || plain[0] == '0';
		*mark = '.';
	}
	if (!is_odd && fits && !strpbrk(plain, "xX") && parse_double(plain, &value))
		return value;
	if (!may_be_label)
		saved_refuse(reader->saved, "%.40s is '%.40s', %s", reader->header.items[cell],
			     text,
			     is_odd ? "but the file's numbers have another form; save it with one "
				      "decimal mark and no marks for thousands"
				    : "which is not a plain number");
	return NAN;
}

/* Commands that share a name are told apart by their numbers. */
static const char *command_name(struct reader *reader)
{
	const char *name = text_at(reader, NAME);
	const char *number = reader->cells[NUMBER] == NO_CELL ? name : text_at(reader, NUMBER);
	size_t index = find_cell(&reader->numbers, number);

	if (index != NO_CELL)
		return reader->names.items[index];
	char *own FREED = saved_name_command(reader->saved, name, number);

	names_add(&reader->numbers, number);
	return names_add(&reader->names, own);
}

/* A last cell that is not read may be as it likes. */
static bool is_torn(const struct reader *reader)
{
	size_t last = reader->records.cells.count - 1;

	return (!reader->records.has_line_end && last + 1 < reader->header.count) ||
	       (reader->records.last_cell_may_be_torn &&
		(FIND(reader->cells + ELAPSED, N_PURPOSES - ELAPSED, *it == last) ||
		 FIND(reader->rows.places, reader->saved->n_figures, *it == last)));
}

static void read_values(struct reader *reader)
{
	struct saved *saved = reader->saved;
	struct log_row row = { .phase = reader->cells[PHASE] == NO_CELL ? NULL
									: text_at(reader, PHASE),
			       .covers = text_at(reader, COVERS),
			       .id = text_at(reader, ID) };

	for (size_t i = 0; i < saved->n_figures; i++)
		row.values[i] =
			number_at(reader, reader->rows.places[i], saved->figures[i].is_of_command);
	row.status = number_at(reader, reader->cells[STATUS], true);
	if (!saved->has_commands) {
		row.elapsed_s = number_at(reader, reader->cells[ELAPSED], false);
		row.package = number_at(reader, reader->cells[PACKAGE], false);
		row.n_left_out = number_at(reader, reader->cells[LEFT_OUT], false);
		log_rows_add(&reader->rows, &row);
	} else if (isnan(row.values[TIME_FIGURE]) || !*text_at(reader, NAME)) {
		saved_refuse(saved, "it lacks name or elapsed_s, so it is no run");
	} else {
		saved_add_covers(saved, row.covers);
		saved_add_run(saved, command_name(reader), row.values, row.status);
	}
}

static void read_row(struct reader *reader)
{
	const struct names *header = &reader->header, *cells = &reader->records.cells;
	struct saved *saved = reader->saved;

	if (strcasecmp(text_at(reader, ELAPSED), "elapsed_s") == 0) {
		if (FIND(header->items, header->count,
			 strcasecmp(cell_at(reader, it - header->items), *it) != 0))
			saved_refuse(saved, "a second header has other columns");
	} else if (reader->records.has_open_quote) {
		saved_refuse(saved, "a quote is left open");
	} else if (cells->count > header->count &&
		   FIND(cells->items + header->count, cells->count - header->count, **it)) {
		saved_refuse(saved, "it has more cells than the header");
	} else if (is_torn(reader)) {
		saved_warn(saved, "line %zu lacks its end and may be cut short, so it is left out",
			   saved->line);
	} else if (reader->cells[TIME] != NO_CELL &&
		   !strpbrk(text_at(reader, TIME), "0123456789")) {
		saved_refuse(saved,
			     "it has no time, so it is no sample; remove rows of totals or units");
	} else {
		read_values(reader);
	}
}

void csv_log_read(struct lookahead *text)
{
	struct saved *saved = text->saved;
	struct reader reader = { saved, { saved } };
	struct csv_reader *records = &reader.records;

	if (!find_header(records, text, "elapsed_s"))
		saved_refuse(saved, find_header(records, text, "stddev")
					    ? "it has only the means of a benchmark; save the runs "
					      "with bench -o FILE.json"
					    : "it has no header with elapsed_s, and is no JSON or "
					      "recording; a table for people cannot be read back");
	reader.header = records->cells;
	records->cells = (struct names){ 0 };
	read_header(&reader);
	for (text->at = records->at; lookahead_fill(text); text->at = records->at) {
		records->at = text->at;
		records->end = text->end;
		bool has_record = csv_read(records);

		if (records->at == text->end && !text->has_ended)
			saved_refuse(saved, "line %zu has over 1 MB, or leaves a quote open",
				     records->line);
		saved->line = records->line;
		if (has_record)
			read_row(&reader);
		saved->line = 0;
	}
	if (reader.decimal_mark && !reader.mark_is_proven &&
	    !(reader.decimal_mark == '.' && records->separator == ','))
		saved_refuse(saved,
			     "a number such as 1%c234 may have decimals or thousands; save the "
			     "file with commas between cells and a point before decimals",
			     reader.decimal_mark);
	log_rows_end(&reader.rows);
	names_free(&records->cells);
	names_free(&reader.header);
	names_free(&reader.numbers);
	names_free(&reader.names);
}
