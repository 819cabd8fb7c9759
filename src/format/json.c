/* One document of totals, with all that is needed to report the run. */
#include "base/units.h"
#include "format/document.h"
#include "format/format.h"
#include "format/order.h"
#include "format/summary.h"

struct json {
	const struct output_config *config;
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

/* Adds what the run and each of its phases have alike. */
static json_t *add_span(json_t *object, struct rows *rows, const struct interval *interval,
			const struct run_info *run)
{
	rows_fill_totals(rows, interval);
	json_object_set_new(object, "elapsed_s", json_real(to_seconds(interval->length_ns)));
	json_object_set_new(object, "complete",
			    json_boolean(interval_is_complete(interval, run->columns->catalogue)));
	json_object_set_new(object, "totals", document_row(rows, SUMMARY_ROW));
	if (rows->by == SCOPE_SYSTEM)
		return object;
	json_t *list = json_array();
	struct order order = { 0 };

	order_fill(&order, rows, order_column(run, &rows->columns), run->column_request->top);
	for (int i = 0; i < order.count; i++)
		json_array_append_new(list, document_row(rows, order.items[i].row));
	order_free(&order);
	json_object_set_new(object, "rows", list);
	return object;
}

static json_t *describe_run(const struct run_info *run, const struct totals *totals)
{
	json_t *labels = json_object();

	for (size_t i = 0; i < run->n_labels; i++)
		json_object_set_new(labels, run->labels[i].key, json_string(run->labels[i].value));
	return json_pack("{s:s, s:o, s:o, s:o, s:o, s:o, s:I, s:o, s:s}", "pwrstat",
			 PWRSTAT_VERSION, "command", document_strings(run->command), "exit_status",
			 totals->has_status ? json_integer(totals->status) : json_null(), "labels",
			 labels, "start", time_of(totals->all.end_epoch_ns - totals->all.length_ns),
			 "end", time_of(totals->all.end_epoch_ns), "samples",
			 (json_int_t)totals->n_intervals, "own_cpu_s",
			 totals->own_cpu_ns ? json_real(to_seconds(totals->own_cpu_ns))
					    : json_null(),
			 "note", ENERGY_CAVEAT);
}

static void end(void *state, const struct totals *totals, struct text *out)
{
	const struct output_config *config = ((struct json *)state)->config;
	json_t *document = describe_run(config->run, totals);
	json_t *phases = json_array();
	struct rows rows;

	rows_init(&rows, &config->run->machine->topology, &config->selection, config->by);
	add_span(document, &rows, &totals->all, config->run);
	for (size_t i = 0; i < totals->n_phases; i++)
		json_array_append_new(phases,
				      add_span(json_pack("{s:s}", "name", totals->phases[i].phase),
					       &rows, &totals->phases[i], config->run));
	json_object_set_new(document, "phases", phases);
	json_object_set(document, "info", config->run->info ? config->run->info : json_null());
	rows_free(&rows);
	text_add_document(out, document);
}

const struct format json_format = {
	.name = "json",
	.extension = "json",
	.help = "one document of totals, written at the end",
	.preset = FOR_LOG,
	.default_by = SCOPE_SYSTEM,
	.delivery = DELIVER_AT_END,
	.needs_info = true,
	.state_size = sizeof(struct json),
	.select = order_select,
	.open = open_json,
	.end = end,
};
