#include "top/figures.h"

#include "format/order.h"

static const enum grouping groupings[N_ROW_SETS] = { BY_PACKAGE, BY_CPU, BY_DEVICE };

static struct column *find_measured(const struct figures *figures, const char *key)
{
	struct column *column = columns_built_in(figures->run->columns, key);

	return selection_has(&figures->unhidden, column) &&
			       column_probe(column, figures->run->columns->catalogue) == AVAILABLE
		       ? column
		       : NULL;
}

static void add_column(struct figures *figures, struct column *column)
{
	if (!column)
		return;
	selection_add(&figures->columns[column_is_of_devices(column) ? DEVICE_ROWS : PACKAGE_ROWS],
		      column);
	if (column->scope <= SCOPE_MODULE)
		selection_add(&figures->columns[CPU_ROWS], column);
}

static void add_cpu_ids(const struct figures *figures, struct selection *selection)
{
	if (!figures->columns[CPU_ROWS].count)
		return;
	if (figures->run->machine->topology.count[SCOPE_PACKAGE] > 1)
		selection_add(selection, find_measured(figures, "package"));
	selection_add(selection, find_measured(figures, "core"));
	selection_add(selection, find_measured(figures, "cpu"));
}

/* Deep sleep is C6 and beyond where the hardware counts it, and else the kernel's last state. */
static void find_states_and_maps(struct figures *figures)
{
	const struct selection *states = &figures->cpu_states;
	struct selection *mapped = figures->mapped;

	for (EACH_COLUMN(column, &figures->columns[PACKAGE_ROWS]))
		if (column_has(column, COLUMN_SLEEP_STATE) && column->scope != SCOPE_MODULE)
			selection_add(column->scope <= SCOPE_CORE ? &figures->cpu_states
								  : &figures->package_states,
				      column);
	selection_add(&mapped[MAP_BUSY], figures->trends[TREND_BUSY]);
	selection_add(&mapped[MAP_CLOCK], figures->trends[TREND_CLOCK]);
	selection_add(&mapped[MAP_HEAT], figures_column(figures, CPU_ROWS, "core_temp_c"));
	selection_add(&mapped[MAP_SLEEP], figures_column(figures, CPU_ROWS, "core_c6_pct"));
	selection_add(&mapped[MAP_SLEEP], figures_column(figures, CPU_ROWS, "core_c7_pct"));
	if (!mapped[MAP_SLEEP].count && states->count)
		selection_add(&mapped[MAP_SLEEP], states->items[states->count - 1]);
}

/* The charger may be unplugged at any time, so a battery is read from the start. */
static void find_battery(struct figures *figures)
{
	struct catalogue *catalogue = figures->run->columns->catalogue;
	struct column *column = columns_built_in(figures->run->columns, "battery_w");

	if (!selection_has(&figures->unhidden, column) ||
	    column_probe(column, catalogue) == UNAVAILABLE)
		return;
	add_column(figures, figures->battery = column);
	catalogue_want(catalogue, catalogue_find(catalogue, "battery_energy", ""));
	catalogue_want(catalogue, catalogue_find(catalogue, "battery_full", ""));
}

/* The packages' power has a graph of its own kind, since it has a limit. */
static void find_trends(struct figures *figures)
{
	struct columns *columns = figures->run->columns;
	struct column **trends = figures->trends;

	trends[TREND_POWER] = find_measured(figures, "pkg_w");
	if (trends[TREND_POWER])
		figures->limit_pct = find_measured(figures, "pkg_limit_pct");
	else if (!find_measured(figures, "battery_w"))
		trends[TREND_POWER] = columns_best(columns, ROLE_POWER, &figures->unhidden);
	trends[TREND_GPUS] = find_measured(figures, "dgpu_w");
	trends[TREND_CLOCK] = columns_best(columns, ROLE_CLOCK, &figures->unhidden);
	trends[TREND_HEAT] = columns_best(columns, ROLE_HEAT, &figures->unhidden);
	trends[TREND_BUSY] = columns_best(columns, ROLE_LOAD, &figures->unhidden);
	figures->energy = columns_best(columns, ROLE_ENERGY, &figures->unhidden);
}

static bool is_for_panels(const struct column_def *def)
{
	return (def->unit == UNIT_WATT && def->label) || def->role == ROLE_HEAT ||
	       (def->scope == SCOPE_DEVICE && def->appears == WITH_DEVICES);
}

/* The columns are those of the ordinary table, and the few that the panels need besides. */
void figures_plan(struct figures *figures, const struct run_info *run)
{
	struct selection usual FREED_BY(selection_free) = { 0 };

	figures->run = run;
	for (EACH_COLUMN(column, run->columns))
		if (!column_request_hides(run->column_request, run->columns, column))
			selection_add(&figures->unhidden, column);
	selection_make(&usual, run->columns, run->machine, run->column_request, FOR_TABLE);
	for (EACH_COLUMN(column, &usual))
		if (!column_has(column, COLUMN_ROW_ID) && column->availability == AVAILABLE)
			add_column(figures, column);
	add_cpu_ids(figures, &figures->table);
	for (EACH_COLUMN(column, &figures->columns[CPU_ROWS]))
		selection_add(&figures->table, column);
	find_battery(figures);
	find_trends(figures);
	for (int trend = 0; trend < N_TRENDS; trend++)
		add_column(figures, figures->trends[trend]);
	add_column(figures, figures->limit_pct);
	for (EACH_COLUMN(column, run->columns))
		if (is_for_panels(column->def))
			add_column(figures, find_measured(figures, column->def->key));
	add_cpu_ids(figures, &figures->columns[CPU_ROWS]);
	if (figures->columns[DEVICE_ROWS].count)
		selection_group(&figures->columns[DEVICE_ROWS], run->columns, BY_DEVICE);
	for (int set = 0; set < N_ROW_SETS; set++)
		selection_want(&figures->columns[set], run->columns->catalogue);
	find_states_and_maps(figures);
	if (figures->energy)
		column_want(figures->energy, run->columns->catalogue);
}

void figures_open(struct figures *figures)
{
	const struct topology *topology = &figures->run->machine->topology;
	struct selection recorded FREED_BY(selection_free) = { 0 };

	interval_init(&figures->now.interval, figures->run->columns->catalogue);
	interval_init(&figures->reference.interval, figures->run->columns->catalogue);
	for (int set = 0; set < N_ROW_SETS; set++) {
		rows_init_by(&figures->now.rows[set], topology, &figures->columns[set],
			     groupings[set]);
		rows_init_by(&figures->reference.rows[set], topology, &figures->columns[set],
			     groupings[set]);
	}
	selection_add(&recorded, figures->battery);
	selection_add(&recorded, figures->limit_pct);
	for (int trend = 0; trend < N_TRENDS; trend++)
		selection_add(&recorded, figures->trends[trend]);
	for (EACH_COLUMN(column, &figures->columns[DEVICE_ROWS]))
		selection_add(&recorded, column);
	rows_init_by(&figures->history_rows, topology, &recorded, BY_DEVICE);
	rows_init_by(&figures->energy_rows, topology,
		     &(struct selection){ &figures->energy, figures->energy != NULL }, BY_SYSTEM);
}

void figures_free(struct figures *figures)
{
	for (int set = 0; set < N_ROW_SETS; set++) {
		selection_free(&figures->columns[set]);
		rows_free(&figures->now.rows[set]);
		rows_free(&figures->reference.rows[set]);
	}
	interval_free(&figures->now.interval);
	interval_free(&figures->reference.interval);
	selection_free(&figures->unhidden);
	selection_free(&figures->table);
	selection_free(&figures->cpu_states);
	selection_free(&figures->package_states);
	for (int figure = 0; figure < N_MAP_FIGURES; figure++)
		selection_free(&figures->mapped[figure]);
	rows_free(&figures->history_rows);
	rows_free(&figures->energy_rows);
}

static double number_in(struct cell cell)
{
	return cell_has_value(cell) ? cell.value : NAN;
}

static struct datum datum_at(const struct rows *rows, int row, const char *key,
			     const char *limit_key)
{
	double value = number_in(rows_cell(rows, row, key));
	double limit_pct = number_in(rows_cell(rows, row, limit_key));

	return (struct datum){ (float)value,
			       limit_pct > 0 ? (float)(100 * value / limit_pct) : NAN };
}

void figures_record(struct figures *figures, const struct interval *interval)
{
	struct datum *data = figures->history[figures->n_samples++ % HISTORY_SAMPLES];
	struct rows *rows = &figures->history_rows;
	float gpus_limit_w = 0;

	rows_fill(rows, interval);
	if (cell_has_value(rows_cell(rows, SUMMARY_ROW, "battery_w")))
		figures->trends[TREND_BATTERY] = figures->battery;
	for (int trend = 0; trend < N_TRENDS; trend++) {
		const char *key = figures->trends[trend] ? figures->trends[trend]->key : "";

		data[trend] = datum_at(rows, SUMMARY_ROW, key,
				       trend == TREND_POWER ? "pkg_limit_pct" : "");
	}
	for (int row = FIRST_ROW; row < rows->n_rows; row++) {
		struct datum datum = datum_at(rows, row, "device_w", "device_limit_pct");

		if (topology_device_is_in(rows->topology, rows->group_of_row[row],
					  DEVICES_DISCRETE_GPUS))
			gpus_limit_w += datum.limit;
		if (row - FIRST_ROW < MAX_GRAPHED_DEVICES)
			data[N_TRENDS + row - FIRST_ROW] = datum;
	}
	data[TREND_GPUS].limit = gpus_limit_w > 0 ? gpus_limit_w : NAN;
}

/* NULL empties it. */
static void keep(struct moment *moment, const struct interval *interval)
{
	interval_clear(&moment->interval, moment->interval.catalogue);
	if (interval)
		interval_merge(&moment->interval, interval, interval->catalogue);
	memset(moment->is_filled, 0, sizeof(moment->is_filled));
}

void figures_show(struct figures *figures, const struct interval *interval,
		  const struct totals *so_far)
{
	keep(&figures->now, interval);
	figures->n_shown = figures->n_samples;
	figures->run_ns = so_far->all.length_ns;
	rows_fill_totals(&figures->energy_rows, &so_far->all);
}

void figures_toggle_reference(struct figures *figures)
{
	keep(&figures->reference, figures_have_reference(figures) ? NULL : &figures->now.interval);
}

struct column *figures_column(const struct figures *figures, enum row_set set, const char *key)
{
	struct column *column = columns_built_in(figures->run->columns, key);

	return column && selection_has(&figures->columns[set], column) ? column : NULL;
}

/* Both moments are laid out anew when CPUs appear, so their rows stay parallel. */
const struct rows *moment_rows(struct moment *moment, enum row_set set)
{
	struct rows *rows = &moment->rows[set];

	if (!moment->is_filled[set] || rows->layout != rows->topology->n_changes)
		rows_fill(rows, &moment->interval);
	moment->is_filled[set] = true;
	return rows;
}

struct cell moment_cell(struct moment *moment, enum row_set set, int row,
			const struct column *column)
{
	const struct rows *rows = moment_rows(moment, set);

	for (size_t i = 0; i < rows->columns.count; i++)
		if (rows->columns.items[i] == column)
			return set == CPU_ROWS ? order_shared_cell(rows, row, i)
					       : rows_at(rows, row)[i];
	return (struct cell){ .state = CELL_MISSING };
}

struct number figures_get(struct figures *figures, enum row_set set, int row,
			  const struct column *column)
{
	return (struct number){ number_in(moment_cell(&figures->now, set, row, column)),
				figures_have_reference(figures)
					? number_in(moment_cell(&figures->reference, set, row,
								column))
					: NAN };
}

struct datum figures_past(const struct figures *figures, int series, uint64_t age)
{
	uint64_t sample = figures->n_shown - 1 - age;

	if (age >= figures->n_shown || figures->n_samples - sample > HISTORY_SAMPLES)
		return (struct datum){ NAN, NAN };
	return figures->history[sample % HISTORY_SAMPLES][series];
}

double figures_level(const struct figures *figures, const char *name)
{
	const struct counter *counter = catalogue_find(figures->run->columns->catalogue, name, "");

	return reading_amount(interval_reading(&figures->now.interval, counter, 0), counter);
}
