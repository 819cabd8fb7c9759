/*
 * One document of totals, with all that is needed to report the run. Its rows are written as they
 * are made, since a tree of them would take twenty times their size.
 */
#include "text/json.h"
#include "base/units.h"
#include "column/total.h"
#include "format/format.h"
#include "format/order.h"
#include "format/summary.h"

enum { PART_BYTES = 256 << 10 };

struct json {
	const struct output_config *config;
	struct rows rows, devices;
};

static void open_json(void *state, const struct output_config *config)
{
	((struct json *)state)->config = config;
}

static json_t *time_of(int64_t epoch_ns)
{
	struct text text = { 0 };

	text_add_time(&text, epoch_ns);
	json_t *time = json_string(text_string(&text));

	text_free(&text);
	return time;
}

static void add_line(struct text *out, int depth, const char *start)
{
	text_add_char(out, '\n');
	text_add_spaces(out, 2 * depth);
	text_add(out, start);
}

/* Begins a member, or an array's item for NULL. */
static void add_key(struct text *out, int depth, const char *key)
{
	int last = out->length ? out->bytes[out->length - 1] : '}';

	text_add(out, last == '{' || last == '[' ? "" : ",");
	add_line(out, depth, key ? "\"" : "");
	text_add(out, key ? key : "");
	text_add(out, key ? "\": " : "");
}

static void add_close(struct text *out, int depth, const char *bracket, bool is_empty)
{
	if (!is_empty)
		add_line(out, depth, "");
	text_add(out, bracket);
}

/* Releases the value. */
static void add_member(struct text *out, int depth, const char *key, json_t *value)
{
	struct text text = { 0 };

	text_add_document(&text, value);
	add_key(out, depth, key);
	for (size_t i = 0; i + 1 < text.length; i++)
		if (text.bytes[i] == '\n')
			add_line(out, depth, "");
		else
			text_add_char(out, text.bytes[i]);
	text_free(&text);
}

static void add_cell(struct text *out, const struct column *column, struct cell cell)
{
	int decimals = column_style(column)->log_decimals;
	const char *quote = column_is_text(column) ? "\"" : "";

	if (!cell_has_value(cell)) {
		text_add(out, "null");
		return;
	}
	if (column->def->unit == UNIT_TEXT) {
		json_add_string(out, cell.text);
		return;
	}
	text_add(out, quote);
	text_add_cell(out, column, cell, decimals, 0);
	text_add(out, quote);
	while (decimals-- > 1 && out->bytes[out->length - 1] == '0')
		out->length--;
}

static void add_row(struct text *out, int depth, const char *key, const struct rows *rows, int row)
{
	add_key(out, depth, key);
	text_add_char(out, '{');
	size_t start = out->length;

	for (size_t i = 0; i < rows->columns.count; i++) {
		const struct column *column = rows->columns.items[i];
		struct cell cell = rows_at(rows, row)[i];

		if (cell.state != CELL_BLANK ||
		    (column->combine != COMBINE_LABEL &&
		     column_applies_to(column, row == SUMMARY_ROW ? BY_SYSTEM : rows->by))) {
			add_key(out, depth + 1, column->key);
			add_cell(out, column, cell);
		}
	}
	add_close(out, depth, "}", out->length == start);
}

static void add_rows(struct text *out, int depth, const char *key, const struct rows *rows,
		     const struct run_info *run)
{
	struct order order = { 0 };

	order_fill(&order, rows, order_column(run, &rows->columns), run->column_request->top);
	add_key(out, depth, key);
	text_add_char(out, '[');
	for (int i = 0; i < order.count; i++)
		add_row(out, depth + 1, NULL, rows, order.items[i].row);
	add_close(out, depth, "]", !order.count);
	order_free(&order);
}

/* Adds what the run and each of its phases have alike. */
static void add_span(struct text *out, int depth, struct json *json,
		     const struct interval *interval, bool is_whole)
{
	const struct run_info *run = json->config->run;

	rows_fill_totals(&json->rows, interval);
	add_member(out, depth, "elapsed_s", json_real(to_seconds(interval->length_ns)));
	add_member(
		out, depth, "complete",
		json_boolean(is_whole && interval_is_complete(interval, run->columns->catalogue)));
	add_row(out, depth, "totals", &json->rows, SUMMARY_ROW);
	if (json->rows.by != BY_SYSTEM)
		add_rows(out, depth, "rows", &json->rows, run);
	if (json->devices.n_rows > FIRST_ROW) {
		rows_fill_totals(&json->devices, interval);
		add_rows(out, depth, "devices", &json->devices, run);
	}
}

static json_t *describe_total(const struct columns *columns)
{
	struct names parts = { 0 };
	json_t *list = json_array();

	total_parts(&parts, columns);
	for (size_t i = 0; i < parts.count; i++)
		json_array_append_new(list, json_string(parts.items[i]));
	names_free(&parts);
	return list;
}

static json_t *describe_run(const struct run_info *run, const struct totals *totals)
{
	json_t *labels = json_object();

	for (size_t i = 0; i < run->n_labels; i++)
		json_object_set_new(labels, run->labels[i].key, json_string(run->labels[i].value));
	return json_pack(
		"{s:s, s:o, s:o, s:o, s:o, s:o, s:I, s:o, s:s}", "pwrstat", PWRSTAT_VERSION,
		"command", document_strings(run->command), "exit_status",
		totals->has_status ? json_integer(totals->status) : json_null(), "labels", labels,
		"start", time_of(totals->start_epoch_ns), "end", time_of(totals->all.end_epoch_ns),
		"samples", (json_int_t)totals->n_intervals, "own_cpu_s",
		totals->own_cpu_ns ? json_real(to_seconds(totals->own_cpu_ns)) : json_null(),
		"note", total_is_metered(run->columns) ? ENERGY_IS_SHARED "." : ENERGY_CAVEAT);
}

static void end(void *state, const struct totals *totals, struct text *out)
{
	struct json *json = state;
	const struct output_config *config = json->config;
	const struct run_info *run = config->run;

	rows_init_by(&json->rows, &run->machine->topology, &config->selection, config->by);
	rows_init_devices(&json->devices, run->columns, &config->selection);
	text_add_document(out, describe_run(run, totals));
	out->length -= strlen("\n}\n");
	if (totals->caveat)
		add_member(out, 1, "caveat", json_string(totals->caveat));
	if (selection_has(&config->selection, columns_built_in(run->columns, "total_j")))
		add_member(out, 1, "total_parts", describe_total(run->columns));
	add_span(out, 1, json, &totals->all, !totals->caveat);
	add_key(out, 1, "phases");
	text_add_char(out, '[');
	for (size_t i = 0; i < totals->n_phases; i++) {
		const struct interval *phase = totals_phase(totals, i);

		add_key(out, 2, NULL);
		text_add_char(out, '{');
		add_member(out, 3, "name", json_string(phase->phase));
		add_span(out, 3, json, phase, !totals->caveat || totals->has_whole_phases);
		add_line(out, 2, "}");
		if (config->send_part && out->length > PART_BYTES)
			config->send_part(config, out);
	}
	add_close(out, 1, "]", !totals->n_phases);
	add_member(out, 1, "info", run->info ? json_incref(run->info) : json_null());
	text_add(out, "\n}\n");
	rows_free(&json->rows);
	rows_free(&json->devices);
}

const struct format json_format = {
	.name = "json",
	.extension = "json",
	.help = "one document of totals, written at the end",
	.preset = FOR_LOG,
	.default_by = BY_SYSTEM,
	.delivery = DELIVER_AT_END,
	.needs_info = true,
	.state_size = sizeof(struct json),
	.select = order_select,
	.open = open_json,
	.end = end,
};
