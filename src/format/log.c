#include "format/log.h"

#include "base/units.h"

#include <stdio.h>

enum field_kind {
	FIELD_TIME = KEY_TIME,
	FIELD_ELAPSED = KEY_ELAPSED,
	FIELD_INTERVAL = KEY_INTERVAL,
	FIELD_LEFT_OUT = KEY_LEFT_OUT,
	FIELD_PHASE = KEY_PHASE,
	FIELD_LABEL,
	FIELD_COLUMN
};

struct field {
	enum field_kind kind;
	char *key;
	size_t column;
	int decimals;
	bool is_plain; /* a number after a comma, or just the comma: most of a CSV */
	const struct column *text_column; /* set unless its cells are numbers */
	struct text lead;   /* what comes before its value, and the value if all rows share it */
	size_t lead_length; /* without that value */
};

static int fixed_kind(const char *key)
{
	for (size_t kind = 0; kind < ARRAY_SIZE(fixed_keys); kind++)
		if (strcmp(key, fixed_keys[kind]) == 0)
			return (int)kind;
	return -1;
}

static const struct label *find_label(const struct run_info *run, const char *key)
{
	for (size_t i = 0; i < run->n_labels; i++)
		if (strcmp(run->labels[i].key, key) == 0)
			return &run->labels[i];
	return NULL;
}

static struct column *find_column(struct columns *columns, const char *key)
{
	struct column *column = columns_declare(columns, key);

	return column && strcmp(column->key, key) == 0 ? column : columns_by_key(columns, key);
}

static bool has_only_devices(const struct selection *columns)
{
	size_t n_figures = 0, n_of_devices = 0;

	for (size_t i = 0; i < columns->count; i++) {
		n_figures += columns->items[i]->combine != COMBINE_LABEL;
		n_of_devices += column_is_of_devices(columns->items[i]);
	}
	return n_of_devices && n_of_devices >= n_figures;
}

void log_select(struct output_config *config)
{
	const struct run_info *run = config->run;
	struct selection *columns = &config->selection;

	order_select(config);
	if (!config->by_was_chosen && has_only_devices(columns)) {
		config->by = BY_DEVICE;
		selection_group(columns, run->columns, config->by);
	}
	for (size_t i = 0; i < columns->count; i++) {
		const struct column *column = columns->items[i];

		if (!column_applies_to(column, config->by) && !column_is_energy(column) &&
		    column_request_names(run->column_request, run->columns, column))
			notices_once(run->notices, "%s is left out of the log: it %s --by device",
				     column->name,
				     config->by == BY_DEVICE ? "has no place in the rows of"
							     : "needs");
	}
	selection_keep_figures(columns, config->by);
}

static void list_keys(struct names *keys, const struct output_config *config)
{
	const struct selection *columns = &config->selection;
	size_t next = 0;

	for (enum field_kind kind = FIELD_TIME; kind <= FIELD_INTERVAL; kind++)
		names_add(keys, fixed_keys[kind]);
	for (; next < columns->count && column_has(columns->items[next], COLUMN_ROW_ID); next++)
		names_add(keys, columns->items[next]->key);
	if (config->run->has_phases)
		names_add(keys, fixed_keys[KEY_PHASE]);
	for (size_t i = 0; i < config->run->n_labels; i++)
		names_add(keys, config->run->labels[i].key);
	for (; next < columns->count; next++)
		names_add(keys, columns->items[next]->key);
	if (config->run->column_request->top && config->by != BY_SYSTEM)
		names_add(keys, fixed_keys[KEY_LEFT_OUT]);
}

static void bind_column(struct field *field, const struct selection *columns)
{
	while (strcmp(columns->items[field->column]->key, field->key) != 0)
		field->column++;
	const struct column *column = columns->items[field->column];

	field->decimals = column_style(column)->log_decimals;
	field->text_column = column_is_text(column) ? column : NULL;
}

static void add_field(struct log *log, const struct output_config *config, const char *key)
{
	const struct label *label = find_label(config->run, key);
	struct field *field = APPEND(log->fields, log->n_fields);
	int kind = fixed_kind(key);

	field->kind = kind >= 0 ? (enum field_kind)kind : label ? FIELD_LABEL : FIELD_COLUMN;
	field->key = alloc_string(key);
	text_add(&field->lead, log->n_fields == 1 ? log->syntax->row_start : ",");
	if (log->syntax->keyed)
		text_add_format(&field->lead, "\"%s\":", key);
	field->lead_length = field->lead.length;
	if (label)
		log->syntax->add_string(&field->lead, label->value);
	if (field->kind == FIELD_PHASE)
		log->syntax->add_string(&field->lead, "");
	if (field->kind == FIELD_COLUMN)
		bind_column(field, &config->selection);
	field->is_plain = field->kind == FIELD_COLUMN && !field->text_column &&
			  !log->syntax->keyed && log->n_fields > 1;
}

static bool is_row_id(const struct log *log, const struct field *field)
{
	return field->kind == FIELD_COLUMN &&
	       column_has(log->rows.columns.items[field->column], COLUMN_ROW_ID);
}

void log_open(struct log *log, const struct output_config *config, const struct log_syntax *syntax)
{
	struct names own_keys = { 0 };
	const struct names *keys = config->keys.count ? &config->keys : &own_keys;

	log->syntax = syntax;
	rows_init_by(&log->rows, &config->run->machine->topology, &config->selection, config->by);
	log->sorted = order_column(config->run, &config->selection);
	log->top = config->run->column_request->top;
	list_keys(&own_keys, config);
	for (size_t i = 0; i < keys->count; i++)
		add_field(log, config, keys->items[i]);
	names_free(&own_keys);
	while (log->n_shared < log->n_fields && log->fields[log->n_shared].kind != FIELD_COLUMN)
		log->n_shared++;
	log->first_figure = log->n_shared;
	while (log->first_figure < log->n_fields && is_row_id(log, &log->fields[log->first_figure]))
		log->first_figure++;
	text_room(&log->shared, 0);
}

void log_close(void *state)
{
	struct log *log = state;

	for (size_t i = 0; i < log->n_fields; i++) {
		free(log->fields[i].key);
		text_free(&log->fields[i].lead);
	}
	free(log->fields);
	names_free(&log->ids);
	text_free(&log->shared);
	rows_free(&log->rows);
	order_free(&log->order);
}

void log_add_keys(const struct log *log, struct text *out)
{
	for (size_t i = 0; i < log->n_fields; i++)
		text_add_format(out, "%s%s", i ? "," : "", log->fields[i].key);
}

static void set_shared_values(struct log *log, const struct interval *interval)
{
	bool new_phase = strcmp(log->phase, interval->phase) != 0;

	for (struct field *field = log->fields; field < log->fields + log->n_fields; field++) {
		if (field->kind > FIELD_PHASE || (field->kind == FIELD_PHASE && !new_phase))
			continue;
		field->lead.length = field->lead_length;
		if (field->kind == FIELD_TIME) {
			text_add(&field->lead, log->syntax->quote);
			text_add_time(&field->lead, interval->end_epoch_ns);
			text_add(&field->lead, log->syntax->quote);
		} else if (field->kind == FIELD_PHASE) {
			log->syntax->add_string(&field->lead, interval->phase);
		} else if (field->kind == FIELD_LEFT_OUT) {
			text_add_format(&field->lead, "%d",
					log->rows.n_rows - FIRST_ROW - log->order.count);
		} else {
			int64_t ns = field->kind == FIELD_ELAPSED ? interval->end_ns
								  : interval->length_ns;

			text_add_fixed(&field->lead, to_seconds(ns), 6, 0);
		}
	}
	if (new_phase)
		snprintf(log->phase, sizeof(log->phase), "%s", interval->phase);
}

static void add_other_cell(const struct log *log, const struct field *field, struct cell cell,
			   struct text *out)
{
	if (!cell_has_value(cell)) {
		text_add(out, log->syntax->missing);
	} else if (field->text_column->def->unit == UNIT_TEXT) {
		log->syntax->add_string(out, cell.text);
	} else {
		text_add(out, log->syntax->quote);
		text_add_cell_word(out, field->text_column, cell, 0);
		text_add(out, log->syntax->quote);
	}
}

static void add_fields(const struct log *log, size_t first, size_t end, int row, struct text *out)
{
	const struct cell *cells = rows_at(&log->rows, row);

	for (const struct field *field = &log->fields[first], *stop = &log->fields[end];
	     field < stop; field++) {
		const struct cell *cell = &cells[field->column];

		if (field->is_plain) {
			text_add_char(out, ',');
			if (cell_has_value(*cell))
				text_add_fixed(out, cell->value, field->decimals, 0);
			continue;
		}
		text_add_bytes(out, field->lead.bytes, field->lead.length);
		if (field->kind == FIELD_COLUMN && cell_has_value(*cell) && !field->text_column)
			text_add_fixed(out, cell->value, field->decimals, 0);
		else if (field->kind == FIELD_COLUMN)
			add_other_cell(log, field, *cell, out);
	}
}

static void write_ids(struct log *log)
{
	struct text ids = { 0 };

	names_free(&log->ids);
	for (int row = 0; row < log->rows.n_rows; row++) {
		text_clear(&ids);
		add_fields(log, log->n_shared, log->first_figure, row, &ids);
		names_add(&log->ids, text_string(&ids));
	}
	log->layout = log->rows.layout;
	text_free(&ids);
}

/* A row starts with what all rows of the sample share, and then its ids, which never change. */
void log_sample(void *state, const struct interval *interval, const struct totals *so_far,
		struct text *out)
{
	struct log *log = state;

	(void)so_far;
	rows_fill(&log->rows, interval);
	order_fill(&log->order, &log->rows, log->sorted, log->top);
	set_shared_values(log, interval);
	text_clear(&log->shared);
	add_fields(log, 0, log->n_shared, SUMMARY_ROW, &log->shared);
	if (log->layout != log->rows.layout)
		write_ids(log);
	for (int i = 0; i < log->order.count; i++) {
		int row = log->order.items[i].row;

		text_add_bytes(out, log->shared.bytes, log->shared.length);
		text_add(out, log->ids.items[row]);
		add_fields(log, log->first_figure, log->n_fields, row, out);
		text_add(out, log->syntax->row_end);
	}
}

static int check_nothing_is_lost(const struct output_config *config, enum grouping by,
				 struct reason *why)
{
	const struct run_info *run = config->run;

	if (config->by_was_chosen && config->by != by)
		return reason_fail(why, "its rows are by %s, not by %s", grouping_name(by),
				   grouping_name(config->by));
	if (run->column_request->sort && !order_column(run, &config->selection))
		return reason_fail(why, "it has no column for --sort");
	if (run->has_phases && !names_have(&config->keys, fixed_keys[KEY_PHASE]))
		return reason_fail(why, "it has no phase column for --marks");
	for (size_t i = 0; i < run->n_labels; i++)
		if (!names_have(&config->keys, run->labels[i].key))
			return reason_fail(why, "it has no column for the label '%s'",
					   run->labels[i].key);
	return 0;
}

/* Narrower rows may have the ids of wider groups too, so the narrowest id decides. */
static enum grouping grouping_of_log(const struct selection *selection,
				     const struct columns *columns)
{
	static const enum grouping order[] = { BY_CPU,  BY_CORE, BY_TYPE,   BY_L3,
					       BY_NODE, BY_DIE,  BY_PACKAGE };

	if (selection_has(selection, columns_built_in(columns, "device_bus")))
		return BY_DEVICE;
	for (size_t i = 0; i < ARRAY_SIZE(order); i++)
		if (selection_has(selection, columns_id_of(columns, order[i])))
			return order[i];
	return BY_SYSTEM;
}

int log_adopt_keys(struct output_config *config, struct reason *why)
{
	struct columns *columns = config->run->columns;

	if (!names_have(&config->keys, fixed_keys[KEY_TIME]))
		return reason_fail(why,
				   "its first line does not name the columns of a pwrstat log");
	selection_free(&config->selection);
	for (size_t i = 0; i < config->keys.count; i++) {
		const char *key = config->keys.items[i];

		if (names_have(&(struct names){ config->keys.items, i }, key))
			return reason_fail(why, "it has two columns '%.64s'", key);
		if (fixed_kind(key) >= 0 || find_label(config->run, key))
			continue;
		struct column *column = find_column(columns, key);

		if (!column)
			return reason_fail(why,
					   "'%.64s' is no column of pwrstat's; if it is a label, "
					   "give it again with --label",
					   key);
		column_probe(column, columns->catalogue);
		selection_add(&config->selection, column);
	}
	enum grouping by = grouping_of_log(&config->selection, columns);

	for (size_t i = 0; i < config->selection.count; i++)
		if (column_is_of_devices(config->selection.items[i]) && by != BY_DEVICE)
			return reason_fail(why,
					   "its rows are not of devices; if '%s' is a label, give "
					   "it again with --label",
					   config->selection.items[i]->key);
	if (check_nothing_is_lost(config, by, why) < 0)
		return -1;
	config->by = by;
	if (by == BY_DIE || grouping_cuts_across(by))
		selection_group(&config->selection, columns, by);
	return 0;
}
