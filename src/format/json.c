/* One document of totals, with all that is needed to report the run. */
#include "format/log.h"
#include "format/order.h"
#include "format/summary.h"
#include "format/usage.h"

enum { PART_BYTES = 256 << 10 };

struct totals_document {
	const struct output_config *config;
	struct json_writer json;
	struct rows rows, devices;
	struct energy_rows energy;
};

static void write_cells(struct json_writer *json, const struct rows *rows, int row)
{
	for (size_t i = 0; i < rows->columns.count; i++) {
		const struct column *column = rows->columns.items[i];
		struct field field = field_of_column(column);
		struct cell cell = rows_at(rows, row)[i];

		if (cell.state != CELL_BLANK ||
		    (column->combine != COMBINE_LABEL &&
		     column_applies_to(column, row == SUMMARY_ROW ? BY_SYSTEM : rows->by)))
			json_write_cell(json, &field, cell);
	}
}

void json_write_row(struct json_writer *json, const char *key, const struct rows *rows, int row)
{
	json_open_object(json, key);
	write_cells(json, rows, row);
	json_close(json);
}

static void write_rows(struct json_writer *json, const char *key, const struct rows *rows,
		       const struct run_info *run)
{
	struct order order FREED_BY(order_free) = { 0 };

	order_fill(&order, rows, order_column(run, &rows->columns), run->column_request->top);
	json_open_array(json, key);
	for (int i = 0; i < order.count; i++)
		json_write_row(json, NULL, rows, order.items[i].row);
	json_close(json);
}

/* What the run and each of its phases have alike. */
static void write_span(struct totals_document *document, const struct interval *interval,
		       bool is_whole, const struct totals *of_command)
{
	const struct run_info *run = document->config->run;
	const struct factors *factors = &document->config->factors;
	struct json_writer *json = &document->json;
	double joules = energy_of(&document->energy, interval).joules[ENERGY_TOTAL];

	rows_fill_totals(&document->rows, interval);
	json_write(json, "elapsed_s", json_real(to_seconds(interval->length_ns)));
	json_write(
		json, "complete",
		json_boolean(is_whole && interval_is_complete(interval, run->columns->catalogue)));
	json_open_object(json, "totals");
	write_cells(json, &document->rows, SUMMARY_ROW);
	FOR_EACH_FACTOR(which, factors)
		json_write_cell(json, &factor_fields[which],
				cell_of_number(factor_apply(factors, which, joules)));
	for (int i = N_ENDINGS - 1; of_command && i > ENDING_STATUS; i--)
		if (!columns_by_key(run->columns, ending_fields[i].key))
			json_write_cell(json, &ending_fields[i], ending_cell(of_command, i));
	json_close(json);
	if (document->rows.by != BY_SYSTEM)
		write_rows(json, "rows", &document->rows, run);
	if (document->devices.n_rows > FIRST_ROW) {
		rows_fill_totals(&document->devices, interval);
		write_rows(json, "devices", &document->devices, run);
	}
}

static void write_run(struct json_writer *json, const struct output_config *config,
		      const struct totals *totals)
{
	const struct run_info *run = config->run;
	struct coverage coverage = coverage_of(run->columns, &config->selection);
	struct names parts FREED_BY(names_free) = { 0 };

	json_write(json, "pwrstat", json_string(PWRSTAT_VERSION));
	json_write(json, "host",
		   document_string(*run->provenance.host ? run->provenance.host : NULL));
	json_write(json, "command", document_strings(run->command));
	json_write(json, "exit_status",
		   totals->has_status ? json_integer(totals->status) : json_null());
	json_write(json, "labels", document_labels(run->labels, run->n_labels));
	json_write_date(json, "start", totals->start_epoch_ns);
	json_write_date(json, "end", totals->all.end_epoch_ns);
	json_write(json, "samples", json_integer((json_int_t)totals->n_intervals));
	json_write(json, "own_cpu_s",
		   totals->own_cpu_ns ? json_real(to_seconds(totals->own_cpu_ns)) : json_null());
	json_write(
		json, "note",
		json_string(total_is_metered(run->columns) ? ENERGY_IS_SHARED "." : ENERGY_CAVEAT));
	if (run->columns->catalogue->n_steps_slots)
		json_write(json, "service_step_s",
			   json_real(to_seconds(catalogue_step_ns(run->columns->catalogue))));
	if (totals->caveat)
		json_write(json, "caveat", json_string(totals->caveat));
	json_write(json, fixed_keys[KEY_COVERS], document_coverage(&coverage));
	coverage_list_parts(&parts, &coverage);
	if (selection_has(&config->selection, columns_built_in(run->columns, "total_j")))
		json_write(json, "total_parts", document_names(&parts));
}

static void end(void *state, const struct totals *totals, struct text *out)
{
	struct totals_document *document = state;
	const struct output_config *config = document->config;
	const struct run_info *run = config->run;
	struct json_writer *json = &document->json;
	struct records users FREED_BY(records_free) = { 0 };

	*json = (struct json_writer){ out };
	if (run_shows_usage(run)) {
		log_write_usage(json, config, &totals->all);
		return;
	}
	rows_init_by(&document->rows, &run->machine->topology, &config->selection, config->by);
	rows_init_devices(&document->devices, run->columns, &config->selection);
	energy_rows_init(&document->energy, run->columns, config->energies);
	json_open_object(json, NULL);
	write_run(json, config, totals);
	json_write_factors(json, &config->factors,
			   totals->caveat ||
				   energy_of(&document->energy, &totals->all).is_partial ||
				   !energy_is_from_wall(&document->energy.coverage));
	write_span(document, &totals->all, !totals->caveat, run->command ? totals : NULL);
	json_open_array(json, "phases");
	for (size_t i = 0; i < totals->n_phases; i++) {
		const struct interval *phase = totals_phase(totals, i);

		json_open_object(json, NULL);
		json_write(json, "name", json_string(phase->phase));
		write_span(document, phase, !totals->caveat || totals->has_whole_phases, NULL);
		json_close(json);
		if (config->send_part && out->length > PART_BYTES)
			config->send_part(config, out);
	}
	json_close(json);
	if (run_has_usage(run)) {
		usage_add_rows(&users, run, &totals->all);
		json_write_records(json, "who", &users);
	}
	json_write(json, "info", run->info ? json_incref(run->info) : json_null());
	json_close(json);
	rows_free(&document->rows);
	rows_free(&document->devices);
	rows_free(&document->energy.rows);
}

const struct format json_format = {
	.name = "json",
	.extension = "json",
	.help = "one document of totals, written at the end",
	.kind = FORMAT_DOCUMENT,
	.default_by = BY_SYSTEM,
	.needs_info = true,
	.state_size = sizeof(struct totals_document),
	.select = order_select,
	.open = format_keep_config,
	.end = end,
};
