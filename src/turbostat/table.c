/* Lays out turbostat's tab-separated tables. The front end chooses the columns. */
#include "turbostat/front_end.h"

#include <inttypes.h>

/* How a column is printed, worked out once. */
struct style {
	const struct column *column;
	enum scope scope;
	int decimals, width, hex_digits;
};

struct tables {
	struct style *styles;
	const struct turbostat *settings;
	struct rows rows;
	uint64_t n_printed;

	int n_cpus;     /* when the order was made */
	int *order;     /* the indexes of all CPUs */
	bool *was_seen; /* room for a flag for each unit of any scope */
};

static void select_columns(struct output_config *config)
{
	const struct turbostat *settings = (const struct turbostat *)config->options;

	for (EACH_COLUMN(column, &settings->columns))
		selection_add(&config->selection, column);
}

static struct style style_of(const struct column *column)
{
	enum { USEC_WIDTH = 5 };
	enum column_unit unit = column->def->unit;
	bool is_whole = unit == UNIT_NUMBER && column->inputs[0]->scale == 1;

	return (struct style){ column, column->scope,
			       is_whole ? 0 : column_style(column)->table_decimals,
			       unit == UNIT_MICROSECOND ? USEC_WIDTH : 0,
			       unit != UNIT_HEX                  ? 0
			       : column->inputs[0]->origin.range ? 8
								 : 16 };
}

static void open_tables(void *state, const struct output_config *config)
{
	struct tables *tables = state;
	const struct topology *topology = &config->run->machine->topology;

	tables->settings = (const struct turbostat *)config->options;
	rows_init(&tables->rows, topology, &config->selection,
		  tables->settings->shortest_row == BLOCK_OF_SUMMARY ? SCOPE_SYSTEM : SCOPE_CPU);
	tables->order = ALLOC(int, topology->capacity[SCOPE_CPU]);
	tables->was_seen = ALLOC(bool, topology->capacity[SCOPE_CPU]);
	tables->styles = ALLOC(struct style, config->selection.count);
	for (size_t i = 0; i < config->selection.count; i++)
		tables->styles[i] = style_of(config->selection.items[i]);
}

static void close_tables(void *state)
{
	struct tables *tables = state;

	rows_free(&tables->rows);
	free(tables->styles);
	free(tables->order);
	free(tables->was_seen);
}

static int compare_cpus(const void *a, const void *b, void *context)
{
	const struct topology *topology = context;
	const struct cpu *one = &topology->cpus[*(const int *)a];
	const struct cpu *other = &topology->cpus[*(const int *)b];
	const struct unit *cores = topology->units[SCOPE_CORE];
	int by_core = topology->cpus[cores[one->unit[SCOPE_CORE]].first_cpu].number -
		      topology->cpus[cores[other->unit[SCOPE_CORE]].first_cpu].number;

	return by_core ? by_core : one->number - other->number;
}

/* Parsers split on white space, and some take "nan" only where they expect decimals. */
static inline void add_cell(struct text *out, const struct style *style, struct cell cell)
{
	if (!cell_has_value(cell))
		text_add(out, style->decimals ? "nan" : "-");
	else if (style->hex_digits)
		text_add_format(out, "%0*" PRIx64, style->hex_digits,
				cell.bits & UINT64_MAX >> (64 - 4 * style->hex_digits));
	else
		text_add_fixed(out, cell.value, style->decimals, style->width);
	text_add_char(out, '\t');
}

/* How many units of the column's scope have a share in its summary. */
static int count_members(struct tables *tables, const struct column *column,
			 const struct interval *interval)
{
	const struct topology *topology = tables->rows.topology;
	int count = 0;

	memset(tables->was_seen, 0, topology->count[column->scope] * sizeof(bool));
	for (int part = 0; part < topology->count[column->input_scope]; part++) {
		int unit = topology_parent(topology, column->input_scope, part, column->scope);

		if (interval_reading(interval, column->inputs[0], part)->state == READING_ABSENT)
			continue;
		count += !tables->was_seen[unit];
		tables->was_seen[unit] = true;
	}
	return count;
}

/* turbostat averages an added delta over its units, each of which may be a sum of CPUs. */
static void add_summary(struct text *out, struct tables *tables, const struct interval *interval)
{
	const struct rows *rows = &tables->rows;

	for (size_t i = 0; i < rows->columns.count; i++) {
		const struct column *column = rows->columns.items[i];
		struct cell cell = rows_at(rows, SUMMARY_ROW)[i];

		if (column_has(column, COLUMN_ADDED) && column->combine == COMBINE_SUM &&
		    cell_has_value(cell))
			cell.value /= count_members(tables, column, interval);
		add_cell(out, &tables->styles[i], cell);
	}
	out->bytes[out->length - 1] = '\n';
}

/* The rows have a wider unit's figure on one row; here any of its CPUs may have to show it. */
static void add_row(struct text *out, const struct tables *tables, const struct interval *interval,
		    int cpu, size_t n_cells)
{
	const struct rows *rows = &tables->rows;
	const struct cell *cells_of[N_SCOPES];

	for (enum scope scope = 0; scope < N_SCOPES; scope++)
		cells_of[scope] =
			rows_at(rows, rows->row_of[scope][rows->topology->cpus[cpu].unit[scope]]);
	for (size_t i = 0; i < n_cells; i++) {
		const struct style *style = &tables->styles[i];
		struct cell cell = cells_of[style->scope][i];

		/* A CPU that lacks an idle state, as one kind of core may, has never been in it. */
		if (!cell_has_value(cell) &&
		    style->column->def->categories & (CATEGORY_CPUIDLE | CATEGORY_PCT_IDLE) &&
		    interval_reading(interval, style->column->inputs[0], cpu)->state ==
			    READING_ABSENT)
			cell = (struct cell){ .state = CELL_VALUE };
		add_cell(out, style, cell);
	}
	if (n_cells)
		out->bytes[out->length - 1] = '\n';
}

/* A CPU that was not online throughout has no figures, and so no row. */
static void add_rows(struct text *out, struct tables *tables, const struct interval *interval)
{
	const struct topology *topology = tables->rows.topology;
	int last_core = -1;

	if (tables->n_cpus != topology->count[SCOPE_CPU]) {
		/* Cores go by their first CPU's number, each with its threads. */
		tables->n_cpus = topology->count[SCOPE_CPU];
		for (int cpu = 0; cpu < tables->n_cpus; cpu++)
			tables->order[cpu] = cpu;
		qsort_r(tables->order, tables->n_cpus, sizeof(int), compare_cpus, (void *)topology);
	}
	memset(tables->was_seen, 0, topology->count[SCOPE_PACKAGE] * sizeof(bool));
	for (int i = 0; i < tables->n_cpus; i++) {
		int cpu = tables->order[i];
		const int *unit = topology->cpus[cpu].unit;

		if (!topology->units[SCOPE_CPU][cpu].watched ||
		    interval->presence[cpu] != CPU_ONLINE)
			continue;
		enum turbostat_block last = !tables->was_seen[unit[SCOPE_PACKAGE]]
						    ? BLOCK_OF_PACKAGE
					    : unit[SCOPE_CORE] != last_core ? BLOCK_OF_CORE
									    : BLOCK_OF_CPU;

		tables->was_seen[unit[SCOPE_PACKAGE]] = true;
		last_core = unit[SCOPE_CORE];
		if (last >= tables->settings->shortest_row)
			add_row(out, tables, interval, cpu, tables->settings->block_end[last]);
	}
}

static void add_table(struct text *out, struct tables *tables, const struct interval *interval)
{
	bool has_rows = tables->settings->shortest_row != BLOCK_OF_SUMMARY;
	uint64_t period = tables->settings->header_period;
	bool has_header =
		has_rows || (period ? tables->n_printed % period : tables->n_printed) == 0;
	const struct selection *columns = &tables->settings->columns;

	if (!columns->count)
		return;
	for (size_t i = 0; has_header && i < columns->count; i++) {
		text_add(out, columns->items[i]->name);
		text_add_char(out, i + 1 < columns->count ? '\t' : '\n');
	}
	tables->n_printed++;
	rows_fill(&tables->rows, interval);
	add_summary(out, tables, interval);
	if (has_rows)
		add_rows(out, tables, interval);
}

static void begin(void *state, struct text *out)
{
	const struct text *preamble = &((struct tables *)state)->settings->preamble;

	if (preamble->length)
		text_add_bytes(out, preamble->bytes, preamble->length);
}

static void sample(void *state, const struct interval *interval, const struct totals *so_far,
		   struct text *out)
{
	struct tables *tables = state;

	(void)so_far;
	if (!tables->settings->options.command)
		add_table(out, tables, interval);
}

static void end(void *state, const struct totals *totals, struct text *out)
{
	struct tables *tables = state;

	if (!tables->settings->options.command)
		return;
	text_add_fixed(out, to_seconds(totals->all.length_ns), 6, 0);
	text_add(out, " sec\n");
	add_table(out, tables, &totals->all);
}

/* What --list and --Dump print is text already. */
static void copy(struct text *out, const void *string)
{
	text_add(out, string);
}

const struct format turbostat_format = {
	.name = "turbostat",
	.default_by = BY_CPU,
	.has_own_columns = true,
	.state_size = sizeof(struct tables),
	.select = select_columns,
	.open = open_tables,
	.begin = begin,
	.sample = sample,
	.end = end,
	.close = close_tables,
	.report = copy,
};
