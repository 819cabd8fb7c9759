/* The logs: a flat row for each unit in each interval, as CSV or JSON Lines. */
#include "format/log.h"

#include "base/parse.h"
#include "format/order.h"
#include "format/usage.h"
#include "text/csv_reader.h"

/* A log's own keys, besides labels and columns: the fixed ones, the factors and the endings. */
enum {
	FIRST_FACTOR = N_FIXED_KEYS,
	FIRST_ENDING = FIRST_FACTOR + N_FACTORS,
	NO_KEY = FIRST_ENDING + N_ENDINGS
};

struct log {
	const struct output_config *config;
	enum records_syntax syntax;
	struct records records;
	struct rows rows;
	struct order order;
	const struct column *sorted; /* NULL if the rows keep their order */
	struct text *ids;            /* by row */
	size_t n_ids;
	unsigned layout;       /* of the rows that those are of */
	size_t places[NO_KEY]; /* among the fields, from 1; 0 for a key that it lacks */
	char phase[MAX_PHASE_BYTES + 1];
	struct text covers;
	struct energy_rows energy;
	struct text held; /* the last sample, until it is known whether it was the run's last */
	size_t last_line; /* where that starts in it */
};

/* The one with decimals comes last, since those show that a last line is whole. */
const struct field ending_fields[N_ENDINGS] = { { "exit_status" },
						{ "instructions" },
						{ "cpu_s", 6 } };

struct cell ending_cell(const struct totals *totals, int ending)
{
	double amount = ending == ENDING_CPU_TIME ? to_seconds(totals->command_cpu_ns)
						  : (double)totals->instructions;

	return cell_of_number(ending == ENDING_STATUS ? totals->status : amount > 0 ? amount : NAN);
}

static struct field own_field(int own)
{
	if (own >= FIRST_FACTOR)
		return own < FIRST_ENDING ? factor_fields[own - FIRST_FACTOR]
					  : ending_fields[own - FIRST_ENDING];
	return (struct field){ fixed_keys[own], own == KEY_LEFT_OUT ? 0 : 6,
			       .is_date = own == KEY_TIME,
			       .unit = own == KEY_PHASE || own == KEY_COVERS ? UNIT_TEXT
									     : UNIT_NUMBER };
}

/* All but the fixed ones give way to a label or a column. */
static int find_own_key(const struct run_info *run, const char *key)
{
	int own = 0;

	while (own < NO_KEY && strcmp(own_field(own).key, key) != 0)
		own++;
	return own >= FIRST_FACTOR && (run_label(run, key) || columns_by_key(run->columns, key))
		       ? NO_KEY
		       : own;
}

/* A log has rows of devices, or rows of CPUs, but not both. */
static void select_log(struct output_config *config)
{
	const struct run_info *run = config->run;
	struct selection *columns = &config->selection;

	order_select(config);
	size_t n_figures =
		COUNT_IF(columns->items, columns->count, (*it)->combine != COMBINE_LABEL);
	size_t n_of_devices = COUNT_IF(columns->items, columns->count, column_is_of_devices(*it));

	if (!config->by_was_chosen && n_of_devices && n_of_devices >= n_figures) {
		config->by = BY_DEVICE;
		selection_group(columns, run->columns, config->by);
	}
	for (EACH_COLUMN(column, columns))
		if (!column_applies_to(column, config->by) && !column_is_energy(column) &&
		    column_request_names(run->column_request, run->columns, column))
			notices_once(run->notices, "%s is left out of the log: it %s --by device",
				     column->name,
				     config->by == BY_DEVICE ? "has no place in the rows of"
							     : "needs");
	selection_keep_figures(columns, config->by);
}

static void list_keys(struct names *keys, const struct output_config *config)
{
	const struct selection *columns = &config->selection;
	struct coverage coverage = coverage_of(config->run->columns, columns);
	size_t next = 0;

	for (int kind = KEY_TIME; kind <= KEY_INTERVAL; kind++)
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
	FOR_EACH_FACTOR(which, &config->factors)
		if (config->by == BY_SYSTEM &&
		    find_own_key(config->run, factor_fields[which].key) != NO_KEY)
			names_add(keys, factor_fields[which].key);
	/* These come last, so that the other cells keep the places that they have always had. */
	if (coverage_is_telling(&coverage) && config->by != BY_DEVICE &&
	    !run_shows_usage(config->run))
		names_add(keys, fixed_keys[KEY_COVERS]);
	for (int i = 0; i < N_ENDINGS && config->tells_ending; i++)
		if (find_own_key(config->run, ending_fields[i].key) != NO_KEY)
			names_add(keys, ending_fields[i].key);
}

static void add_field(struct log *log, const char *key)
{
	const struct selection *columns = &log->config->selection;
	struct column *const *column =
		FIND(columns->items, columns->count, !strcmp((*it)->key, key));
	const struct label *label = run_label(log->config->run, key);
	int own = find_own_key(log->config->run, key);

	if (own != NO_KEY)
		log->places[own] =
			1 + records_add_shared(&log->records, own_field(own), cell_of_text(NULL));
	else if (label)
		records_add_shared(&log->records, (struct field){ label->key, .unit = UNIT_TEXT },
				   cell_of_text(label->value));
	else
		records_add_lent(&log->records, field_of_column(*column), column - columns->items);
}

static void share(struct log *log, int own, struct cell cell)
{
	if (log->places[own])
		records_share(&log->records, log->places[own] - 1, cell);
}

static void share_coverage(struct log *log)
{
	struct coverage coverage = coverage_of(log->config->run->columns, &log->config->selection);

	text_clear(&log->covers);
	text_add_coverage(&log->covers, &coverage);
	share(log, KEY_COVERS, cell_of_text(text_string(&log->covers)));
}

static void open_log(void *state, const struct output_config *config)
{
	struct log *log = state;
	struct names own_keys FREED_BY(names_free) = { 0 };
	const struct names *keys = config->keys.count ? &config->keys : &own_keys;

	log->config = config;
	log->syntax = config->has_crlf && config->format->syntax == RECORDS_CSV
			      ? RECORDS_CSV_CRLF
			      : config->format->syntax;
	rows_init_by(&log->rows, &config->run->machine->topology, &config->selection, config->by);
	log->sorted = order_column(config->run, &config->selection);
	energy_rows_init(&log->energy, config->run->columns, config->energies);
	list_keys(&own_keys, config);
	for (size_t i = 0; i < keys->count; i++)
		add_field(log, keys->items[i]);
	share_coverage(log);
	share(log, KEY_PHASE, cell_of_text(""));
	if (run_shows_usage(config->run))
		usage_add_rows(&log->records, config->run, NULL);
}

static void forget_ids(struct log *log)
{
	while (log->n_ids)
		text_free(&log->ids[--log->n_ids]);
	free(log->ids);
}

static void close_log(void *state)
{
	struct log *log = state;

	forget_ids(log);
	records_free(&log->records);
	text_free(&log->covers);
	text_free(&log->held);
	rows_free(&log->rows);
	rows_free(&log->energy.rows);
	order_free(&log->order);
}

static void begin(void *state, struct text *out)
{
	const struct log *log = state;

	records_write_heading(out, &log->records, log->syntax);
}

static void share_times(struct log *log, const struct interval *interval)
{
	share(log, KEY_TIME, (struct cell){ .bits = interval->end_epoch_ns, .state = CELL_VALUE });
	share(log, KEY_ELAPSED, cell_of_number(to_seconds(interval->end_ns)));
	share(log, KEY_INTERVAL, cell_of_number(to_seconds(interval->length_ns)));
	if (strcmp(log->phase, interval->phase) != 0) {
		memcpy(log->phase, interval->phase, sizeof(log->phase));
		share(log, KEY_PHASE, cell_of_text(log->phase));
	}
}

static void write_row(struct text *out, struct log *log, int index)
{
	int row = log->order.items[index].row;

	log->last_line = out->length;
	records_write_line(out, &log->records, rows_at(&log->rows, row), &log->ids[row]);
}

/* Only one row of a run has the ending, so that its columns add up as the others do. */
static void end(void *state, const struct totals *totals, struct text *out)
{
	struct log *log = state;

	if (!log->held.length)
		return;
	for (int i = 0; i < N_ENDINGS && totals->has_status; i++)
		share(log, FIRST_ENDING + i, ending_cell(totals, i));
	records_begin_lines(&log->records, log->syntax);
	text_add_bytes(out, log->held.bytes, log->last_line);
	write_row(out, log, log->order.count - 1);
	if (totals->status && !log->places[FIRST_ENDING + ENDING_STATUS])
		notices_once(log->config->run->notices,
			     "the log has no column exit_status, so it does not show that this run "
			     "failed; remove the run before you compare it, or begin a new log");
}

static void sample(void *state, const struct interval *interval, const struct totals *so_far,
		   struct text *out)
{
	struct log *log = state;
	const struct factors *factors = &log->config->factors;

	(void)so_far;
	text_add_bytes(out, text_string(&log->held), log->held.length);
	text_clear(&log->held);
	share_times(log, interval);
	if (run_shows_usage(log->config->run)) {
		records_clear(&log->records);
		usage_add_rows(&log->records, log->config->run, interval);
		records_write(out, &log->records, log->syntax);
		return;
	}
	rows_fill(&log->rows, interval);
	if (factors_are_given(factors)) {
		struct energy energy = energy_of(&log->energy, interval);
		double joules = energy.is_partial ? NAN : energy.joules[ENERGY_TOTAL];

		FOR_EACH_FACTOR(which, factors)
			share(log, FIRST_FACTOR + which,
			      cell_of_number(factor_apply(factors, which, joules)));
	}
	if (!log->ids || log->layout != log->rows.layout) {
		forget_ids(log);
		log->ids = ALLOC(struct text, log->n_ids = log->rows.n_rows);
		log->layout = log->rows.layout;
		share_coverage(log);
	}
	order_fill(&log->order, &log->rows, log->sorted, log->config->run->column_request->top);
	share(log, KEY_LEFT_OUT, cell_of_number(log->rows.n_rows - FIRST_ROW - log->order.count));
	records_begin_lines(&log->records, log->syntax);
	for (int i = 0; i < log->order.count; i++)
		write_row(log->config->may_end_now ? &log->held : out, log, i);
}

void log_write_usage(struct json_writer *json, const struct output_config *config,
		     const struct interval *interval)
{
	struct log log = { 0 };
	const char *host = config->run->provenance.host;

	open_log(&log, config);
	if (!run_label(config->run, "host"))
		records_add_shared(&log.records, (struct field){ "host", .unit = UNIT_TEXT },
				   cell_of_text(*host ? host : NULL));
	records_add_shared(&log.records, (struct field){ "measured_s", 6 },
			   cell_of_number(interval->usage->measured_s));
	share_times(&log, interval);
	usage_add_rows(&log.records, config->run, interval);
	json_write_records(json, NULL, &log.records);
	close_log(&log);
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
	FOR_EACH_FACTOR(which, &config->factors)
		if (by == BY_SYSTEM && !names_have(&config->keys, factor_fields[which].key))
			return reason_fail(why, "it has no column %s", factor_fields[which].key);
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
		int own = find_own_key(config->run, key);
		bool lacks_factor = own >= FIRST_FACTOR && own < FIRST_ENDING &&
				    !config->factors.items[own - FIRST_FACTOR].is_given;

		if ((own != NO_KEY && !lacks_factor) || run_label(config->run, key))
			continue;
		struct column *column = columns_declare(columns, key);

		if (!column || strcmp(column->key, key) != 0)
			column = columns_by_key(columns, key);
		if (!column)
			return reason_fail(why,
					   "'%.64s' is no column of pwrstat's; if it is a label or "
					   "comes of a factor, give it again with --label, --co2, "
					   "--price or --pue",
					   key);
		column_probe(column, columns->catalogue);
		selection_add(&config->selection, column);
	}
	enum grouping by = grouping_of_log(&config->selection, columns);

	for (EACH_COLUMN(column, &config->selection))
		if (column_is_of_devices(column) && by != BY_DEVICE)
			return reason_fail(why,
					   "its rows are not of devices; if '%s' is a label, give "
					   "it again with --label",
					   column->key);
	if (check_nothing_is_lost(config, by, why) < 0)
		return -1;
	config->by = by;
	if (by == BY_DIE || grouping_cuts_across(by))
		selection_group(&config->selection, columns, by);
	return 0;
}

/* A spreadsheet may have saved the log with a byte order mark, quotes or CRLF. */
static bool parse_csv_keys(const char *line, struct names *keys)
{
	const char *after_mark = parse_prefix(line, "\xEF\xBB\xBF");
	struct csv_reader reader = { after_mark ? after_mark : line, line + strlen(line), ',' };

	if (csv_read(&reader))
		*keys = reader.cells;
	return keys->count && !reader.has_open_quote && !names_have(keys, "");
}

static bool parse_json_keys(const char *line, struct names *keys)
{
	json_auto_t *row = json_loads(line, 0, NULL);

	for (void *at = json_object_iter(row); at; at = json_object_iter_next(row, at))
		names_add(keys, json_object_iter_key(at));
	return keys->count;
}

#define OPERATIONS                                                                            \
	.kind = FORMAT_LOG, .default_by = BY_SYSTEM, .state_size = sizeof(struct log),        \
	.select = select_log, .open = open_log, .begin = begin, .sample = sample, .end = end, \
	.close = close_log

const struct format csv_format = {
	.name = "csv",
	.extension = "csv",
	.help = "one row for each interval, for pandas, R and spreadsheets",
	.syntax = RECORDS_CSV,
	.parse_keys = parse_csv_keys,
	OPERATIONS,
};

const struct format jsonl_format = {
	.name = "jsonl",
	.extension = "jsonl",
	.help = "the same rows as JSON Lines",
	.syntax = RECORDS_JSON_LINES,
	.parse_keys = parse_json_keys,
	OPERATIONS,
};
