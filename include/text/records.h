/*
 * The one kind of row. A feature names its fields and fills rows; the writers here make CSV, JSON
 * Lines, JSON, a table and Prometheus's text of them, and nothing else quotes or lays out.
 *
 *	struct records records = { 0 };
 *
 *	for (each thing) {
 *		records_add_text(&records, (struct field){ "name" }, thing->name);
 *		records_add_number(&records, (struct field){ "est_w", 3 }, thing->watts);
 *		records_end_row(&records);
 *	}
 *	records_write_heading(out, &records, RECORDS_CSV);
 *	records_write(out, &records, RECORDS_CSV);
 *
 * The first row declares the fields, so each is described in one place, and later rows must add
 * the same ones. No string is copied; records_keep() makes one that lasts.
 */
#pragma once

#include "column/rows.h"
#include "text/json.h"
#include "text/markup.h"
#include "text/table.h"

struct field {
	const char *key; /* in CSV and JSON, which leave the field out if it is NULL */
	int decimals;
	int digits;                /* if not 0: that many significant ones, in place of decimals */
	struct table_column shown; /* a table leaves the field out unless this has a name */
	const char *metric, *help; /* its family after "pwrstat_"; a counter's ends in "_total" */
	const char *label;         /* its name in metrics, if it tells their series apart */
	bool is_left_out;          /* of everything */
	bool is_date;              /* the bits of its cells are nanoseconds since 1970 */
	enum column_unit unit;
	const struct column *column; /* spells the cells of UNIT_WORD and UNIT_HEX */

	/* Set by this module. */
	size_t cell; /* its place in a row */
	bool is_shared, is_plain;
	struct cell shared;
	struct text lead;   /* in a line: what comes before its value, and a shared value too */
	size_t lead_length; /* without that value */
};

enum records_syntax { RECORDS_CSV = 1, RECORDS_CSV_CRLF, RECORDS_JSON_LINES };

/* A zeroed one is empty. */
struct records {
	struct field *fields;
	size_t n_fields;
	struct cell *cells; /* row by row */
	size_t n_rows, row_length;

	/* Private. */
	size_t n_cells, capacity, n_leading, n_ids;
	bool is_declared;
	enum records_syntax syntax;
	struct text leading, scratch;
	struct names kept;
};

/* A column's field, with the decimals of logs. */
struct field field_of_column(const struct column *column);

static inline struct cell cell_of_text(const char *text)
{
	return (struct cell){ .text = text, .state = text ? CELL_VALUE : CELL_MISSING };
}

static inline struct cell cell_of_number(double value)
{
	return isfinite(value) ? (struct cell){ .value = value, .state = CELL_VALUE }
			       : (struct cell){ .state = CELL_MISSING };
}

/* Each adds the row's next cell. NAN and NULL are missing. */
void records_add(struct records *records, const struct field *field, struct cell cell);
#define records_add_number(records, ...) RECORDS_ADD(records, records_put_number, __VA_ARGS__)
#define records_add_text(records, ...) RECORDS_ADD(records, records_put_text, __VA_ARGS__)
void records_add_metric(struct records *records, const char *metric, const char *help,
			double value);
void records_end_row(struct records *records);

/* A field takes longer to build than a cell to write. This lets the compiler leave that out. */
#define RECORDS_ADD(records, put, ...)                             \
	((records)->is_declared ? put(records, false, __VA_ARGS__) \
				: put(records, true, __VA_ARGS__))

static inline void records_put_number(struct records *records, bool is_new, struct field field,
				      double value)
{
	records_add(records, is_new ? &field : NULL, cell_of_number(value));
}

static inline void records_put_text(struct records *records, bool is_new, struct field field,
				    const char *text)
{
	field.unit = UNIT_TEXT;
	records_add(records, is_new ? &field : NULL, cell_of_text(text));
}

/* Declares a field whose value all rows share, and returns its index. That value may change. */
size_t records_add_shared(struct records *records, struct field field, struct cell cell);
void records_share(struct records *records, size_t index, struct cell cell);

/* Makes a string that lasts until the records are freed. */
#define records_keep(records, ...) names_add_format(&(records)->kept, __VA_ARGS__)

/* Removes the rows and keeps the fields. Adding as many again does not allocate. */
void records_clear(struct records *records);
void records_free(struct records *records);

/* CSV's line of keys, and a line for each row. No spreadsheet will run a cell. */
void records_write_heading(struct text *out, const struct records *records,
			   enum records_syntax syntax);
void records_write(struct text *out, struct records *records, enum records_syntax syntax);

/*
 * The same for rows that lie elsewhere, and so need not be copied. Declare each field with its
 * place in such a row. Once the shared values are set, begin the lines and write each. `ids` starts
 * empty, and keeps the text of that row's ids for the next time; it may be NULL.
 */
void records_add_lent(struct records *records, struct field field, size_t place);
void records_begin_lines(struct records *records, enum records_syntax syntax);
void records_write_line(struct text *out, struct records *records, const struct cell *cells,
			struct text *ids);

/* An array with an object for each row; and one cell, as a member of an object. */
void json_write_records(struct json_writer *json, const char *key, const struct records *records);
void json_write_cell(struct json_writer *json, const struct field *field, struct cell cell);

/* Fills a table that has no columns yet. A missing cell is "-". */
void records_fill_table(struct table *table, const struct records *records);

/* Prometheus's text. A family's heading comes before its first series, if it has any. */
struct metrics_page {
	struct text labels; /* that end those of every series */
	char family[80];    /* the one that was written last */
};

void metrics_page_add_label(struct metrics_page *page, const char *key, const char *value);

/* The series of all fields that have a metric. Rows without a value have none. */
void records_write_metrics(struct text *out, struct metrics_page *page, struct records *records);
