/* Keeps rows of cells, and writes them in each syntax that pwrstat has for data. */
#include "text/records.h"

#include "base/parse.h"

#define FOR_EACH_FIELD(each, of) for (EACH(each, (of)->fields, (of)->n_fields))

struct field field_of_column(const struct column *column)
{
	return (struct field){ column->key, column_style(column)->log_decimals,
			       .shown.is_id = column_has(column, COLUMN_ROW_ID),
			       .unit = column->def->unit, .column = column };
}

void records_add(struct records *records, const struct field *field, struct cell cell)
{
	if (!records->is_declared)
		records_add_lent(records, field->is_left_out ? (struct field){ 0 } : *field,
				 records->row_length++);
	if (records->n_cells == records->capacity) {
		records->capacity = 2 * records->capacity + 16;
		records->cells = alloc_resize(records->cells, records->capacity * sizeof(cell));
	}
	records->cells[records->n_cells++] = cell;
}

void records_add_metric(struct records *records, const char *metric, const char *help, double value)
{
	records_add_number(records, (struct field){ NULL, 6, .metric = metric, .help = help },
			   value);
}

void records_end_row(struct records *records)
{
	records->is_declared = true;
	records->n_rows++;
}

size_t records_add_shared(struct records *records, struct field field, struct cell cell)
{
	field.is_shared = true;
	field.shared = cell;
	PUSH(records->fields, records->n_fields, field);
	return records->n_fields - 1;
}

void records_add_lent(struct records *records, struct field field, size_t place)
{
	field.cell = place;
	PUSH(records->fields, records->n_fields, field);
}

void records_clear(struct records *records)
{
	records->n_rows = records->n_cells = 0;
}

void records_free(struct records *records)
{
	FOR_EACH_FIELD(field, records)
		text_free(&field->lead);
	free(records->fields);
	free(records->cells);
	text_free(&records->leading);
	text_free(&records->scratch);
	names_free(&records->kept);
	*records = (struct records){ 0 };
}

static struct cell cell_at(const struct records *records, size_t row, const struct field *field)
{
	return field->is_shared ? field->shared
				: records->cells[row * records->row_length + field->cell];
}

/* Whether its values are text of our own, which needs quotes in JSON but never an escape. */
static bool is_word(const struct field *field)
{
	return field->is_date || field->unit == UNIT_WORD || field->unit == UNIT_HEX;
}

/* Any value but one of UNIT_TEXT. */
static inline void add_value(struct text *out, const struct field *field, struct cell cell)
{
	if (field->is_date)
		text_add_time(out, (int64_t)cell.bits);
	else if (is_word(field))
		text_add_cell_word(out, field->column, cell, 0);
	else if (field->digits)
		text_add_format(out, "%.*g", field->digits, cell.value);
	else
		text_add_fixed(out, cell.value, field->decimals, 0);
}

/* Line breaks and tabs stay. Spreadsheets run what starts like a formula, unless ' comes first. */
static void add_csv_text(struct text *out, struct text *scratch, const char *text)
{
	double number;

	text_clear(scratch);
	while (*text) {
		size_t length = strcspn(text, "\t\r\n");
		char *room = text_room(scratch, length);

		parse_one_line(room, length + 1, text, length);
		scratch->length += strlen(room);
		text += length;
		if (*text)
			text_add_char(scratch, *text++);
	}
	const char *clean = text_string(scratch), *first = clean + strspn(clean, " ");
	const char *quote = strpbrk(clean, ",;\"\t\r\n") ? "\"" : "";

	text_add(out, quote);
	if (*first && strchr("=+-@\t\r", *first) && !parse_double(clean, &number))
		text_add_char(out, '\'');
	for (; *clean; clean++) {
		if (*clean == '"')
			text_add_char(out, '"');
		text_add_char(out, *clean);
	}
	text_add(out, quote);
}

static inline void add_json_cell(struct text *out, const struct field *field, struct cell cell)
{
	if (!cell_has_value(cell)) {
		text_add(out, "null");
	} else if (field->unit == UNIT_TEXT) {
		json_add_string(out, cell.text);
	} else if (is_word(field)) {
		text_add_char(out, '"');
		add_value(out, field, cell);
		text_add_char(out, '"');
	} else {
		add_value(out, field, cell);
	}
}

static inline void add_line_cell(struct text *out, struct records *records,
				 const struct field *field, struct cell cell)
{
	if (records->syntax == RECORDS_JSON_LINES)
		add_json_cell(out, field, cell);
	else if (cell_has_value(cell) && field->unit == UNIT_TEXT)
		add_csv_text(out, &records->scratch, cell.text);
	else if (cell_has_value(cell))
		add_value(out, field, cell);
}

void records_share(struct records *records, size_t index, struct cell cell)
{
	struct field *field = &records->fields[index];

	field->shared = cell;
	field->lead.length = field->lead_length;
	if (records->syntax)
		add_line_cell(&field->lead, records, field, cell);
}

static inline void end_line(struct text *out, enum records_syntax syntax)
{
	if (syntax != RECORDS_CSV)
		text_add_char(out, syntax == RECORDS_CSV_CRLF ? '\r' : '}');
	text_add_char(out, '\n');
}

void records_write_heading(struct text *out, const struct records *records,
			   enum records_syntax syntax)
{
	struct text scratch FREED_BY(text_free) = { 0 };
	const char *comma = "";

	if (syntax == RECORDS_JSON_LINES)
		return;
	FOR_EACH_FIELD(field, records) {
		if (!field->key)
			continue;
		text_add(out, comma);
		add_csv_text(out, &scratch, field->key);
		comma = ",";
	}
	end_line(out, syntax);
}

static void lay_out_lines(struct records *records, enum records_syntax syntax)
{
	bool is_json = syntax == RECORDS_JSON_LINES, is_first = true;

	records->syntax = syntax;
	records->n_leading = records->n_ids = 0;
	FOR_EACH_FIELD(field, records) {
		size_t index = field - records->fields;

		if (!field->key)
			continue;
		text_clear(&field->lead);
		text_add(&field->lead, !is_first ? "," : is_json ? "{" : "");
		if (is_json)
			json_add_key(&field->lead, field->key);
		field->lead_length = field->lead.length;
		if (field->is_shared)
			records_share(records, index, field->shared);
		field->is_plain = !is_json && !is_first && !field->is_shared && !is_word(field) &&
				  field->unit != UNIT_TEXT && !field->digits;
		is_first = false;
		records->n_leading += field->is_shared && index == records->n_leading;
		records->n_ids +=
			field->shown.is_id && index == records->n_leading + records->n_ids;
	}
}

/* The shared fields that a line starts with become one piece of text. */
void records_begin_lines(struct records *records, enum records_syntax syntax)
{
	if (syntax != records->syntax)
		lay_out_lines(records, syntax);
	text_clear(&records->leading);
	text_room(&records->leading, 0);
	for (size_t i = 0; i < records->n_leading; i++)
		text_add_bytes(&records->leading, records->fields[i].lead.bytes,
			       records->fields[i].lead.length);
}

/* Cells are most of a log's cost, and nearly all are plain numbers. */
static inline void add_fields(struct text *out, struct records *records, const struct cell *cells,
			      const struct field *field, const struct field *end)
{
	for (; field < end; field++) {
		const struct cell *cell = &cells[field->cell];

		if (field->is_plain) {
			text_add_char(out, ',');
			if (cell_has_value(*cell))
				text_add_fixed(out, cell->value, field->decimals, 0);
		} else if (field->key) {
			text_add_bytes(out, field->lead.bytes, field->lead.length);
			if (!field->is_shared)
				add_line_cell(out, records, field, *cell);
		}
	}
}

void records_write_line(struct text *out, struct records *records, const struct cell *cells,
			struct text *ids)
{
	const struct field *field = records->fields + records->n_leading;

	text_add_bytes(out, records->leading.bytes, records->leading.length);
	if (ids && records->n_ids) {
		if (!ids->length)
			add_fields(ids, records, cells, field, field + records->n_ids);
		text_add_bytes(out, ids->bytes, ids->length);
		field += records->n_ids;
	}
	add_fields(out, records, cells, field, records->fields + records->n_fields);
	end_line(out, records->syntax);
}

void records_write(struct text *out, struct records *records, enum records_syntax syntax)
{
	if (records->n_rows)
		records_begin_lines(records, syntax);
	for (size_t row = 0; row < records->n_rows; row++)
		records_write_line(out, records, &records->cells[row * records->row_length], NULL);
}

/* As in the rest of a document, a fraction does not end in zeros. */
void json_write_cell(struct json_writer *json, const struct field *field, struct cell cell)
{
	struct text *out = json_write_key(json, field->key);
	int decimals = field->digits ? 0 : field->decimals;

	add_json_cell(out, field, cell);
	while (decimals-- > 1 && out->bytes[out->length - 1] == '0')
		out->length--;
}

void json_write_records(struct json_writer *json, const char *key, const struct records *records)
{
	json_open_array(json, key);
	for (size_t row = 0; row < records->n_rows; row++) {
		json_open_object(json, NULL);
		FOR_EACH_FIELD(field, records)
			if (field->key)
				json_write_cell(json, field, cell_at(records, row, field));
		json_close(json);
	}
	json_close(json);
}

void records_fill_table(struct table *table, const struct records *records)
{
	struct text value FREED_BY(text_free) = { 0 };

	FOR_EACH_FIELD(field, records)
		if (field->shown.name)
			table_add_column(table, field->shown);
	for (size_t row = 0; row < records->n_rows; row++) {
		FOR_EACH_FIELD(field, records) {
			struct cell cell = cell_at(records, row, field);

			if (!field->shown.name)
				continue;
			text_clear(&value);
			if (!cell_has_value(cell) || field->unit == UNIT_TEXT)
				text_add(&value, cell_has_value(cell) ? cell.text : "-");
			else
				add_value(&value, field, cell);
			table_add(table, text_string(&value));
		}
	}
}

/* Each label is followed by a comma, until the series has them all. */
static void add_label(struct text *out, const struct field *field, struct cell cell)
{
	text_add(out, field->label);
	text_add(out, "=\"");
	if (field->unit == UNIT_TEXT)
		text_add_escaped(out, cell.text);
	else
		add_value(out, field, cell);
	text_add(out, "\",");
}

void metrics_page_add_label(struct metrics_page *page, const char *key, const char *value)
{
	add_label(&page->labels, &(struct field){ .label = key, .unit = UNIT_TEXT },
		  cell_of_text(value));
}

static void write_series(struct text *out, struct metrics_page *page, const struct records *records,
			 size_t row, const struct field *field)
{
	if (!out->length || strcmp(page->family, field->metric) != 0) {
		const char *ending = strrchr(field->metric, '_');
		const char *type = ending && !strcmp(ending, "_total") ? " counter\n" : " gauge\n";
		const char *parts[] = { "# HELP pwrstat_",    field->metric, " ", field->help,
					".\n# TYPE pwrstat_", field->metric, type };

		for (EACH(part, parts, ARRAY_SIZE(parts)))
			text_add(out, *part);
		memccpy(page->family, field->metric, '\0', sizeof(page->family) - 1);
	}
	text_add(out, "pwrstat_");
	text_add(out, field->metric);
	text_add_char(out, '{');
	FOR_EACH_FIELD(id, records)
		if (id->label && cell_has_value(cell_at(records, row, id)))
			add_label(out, id, cell_at(records, row, id));
	if (page->labels.length)
		text_add_bytes(out, page->labels.bytes, page->labels.length);
	text_add(out, out->bytes[--out->length] == ',' ? "} " : " ");
	text_add_trimmed(out, cell_at(records, row, field).value, field->decimals);
	text_add_char(out, '\n');
}

void records_write_metrics(struct text *out, struct metrics_page *page, struct records *records)
{
	FOR_EACH_FIELD(field, records)
		for (size_t row = 0; field->metric && row < records->n_rows; row++)
			if (cell_has_value(cell_at(records, row, field)))
				write_series(out, page, records, row, field);
}
