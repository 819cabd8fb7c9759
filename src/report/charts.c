/* Chooses what a run's page charts, and gathers the values sample by sample. */
#include "report/charts.h"

#include "column/formulas.h"
#include "column/total.h"

#include <stdio.h>
#include <sys/param.h>

/* With these, the report of any run stays under 3 MB. */
enum { LINE_SLOTS = 720, HEAT_SLOTS = 360, MAX_PACKAGE_LINES = 4, MAX_EXTRA_CHARTS = 6 };
enum { MAX_LAYERS = 11 };

struct plan {
	struct charts *charts;
	const struct output_config *config;
	struct selection offered; /* the output's columns that have numbers */
	struct selection charted;
	size_t n_tracks;
};

static bool has_key(const struct column *column, const char *key)
{
	return strcmp(column->key, key) == 0;
}

static struct column *find(const struct plan *plan, const char *key)
{
	for (size_t i = 0; i < plan->offered.count; i++)
		if (has_key(plan->offered.items[i], key))
			return plan->offered.items[i];
	return NULL;
}

static struct chart *add_chart(struct plan *plan, const char *id, const char *title)
{
	struct chart *chart = APPEND(plan->charts->items, plan->charts->count);

	*chart = (struct chart){ id, title };
	return chart;
}

static void add_series(struct plan *plan, struct chart *chart, struct column *column, int package)
{
	const struct topology *topology = &plan->config->run->machine->topology;

	if (!column || chart->n_series >= (chart->is_stacked ? MAX_LAYERS : MAX_CURVES))
		return;
	struct series *series = APPEND(chart->series, chart->n_series);

	*series = (struct series){ .column = column,
				   .track = plan->n_tracks++,
				   .package = package,
				   .is_limit = column == &plan->charts->limit };
	selection_add(&plan->charted, column);
	while (plan->charted.items[series->cell] != column)
		series->cell++;
	if (package == WHOLE_MACHINE)
		snprintf(series->name, sizeof(series->name), "%s", column->name);
	else if (column_is_of_devices(column))
		snprintf(series->name, sizeof(series->name), "%s", topology->devices[package].id);
	else
		snprintf(series->name, sizeof(series->name), "%s %d",
			 series->is_limit ? "Limit" : "Package",
			 topology->units[SCOPE_PACKAGE][package].id);
}

/* Its counter is open whenever Limit% is shown. */
static struct column *probe_limit(struct plan *plan)
{
	static const struct column_def def = {
		.help = "the long-term power limit then in force",
		.unit = UNIT_WATT,
		.scope = SCOPE_PACKAGE,
		.methods = { { formula_amount, { "pkg_limit" } } },
	};
	struct column *limit = &plan->charts->limit;

	*limit = (struct column){ .def = &def,
				  .name = "Pkg limit",
				  .key = "pkg_limit_w",
				  .variant = "",
				  .combine = COMBINE_SUM,
				  .scope = SCOPE_PACKAGE };
	if (!find(plan, "pkg_limit_pct") || !find(plan, "pkg_w"))
		return NULL;
	column_probe(limit, plan->config->run->columns->catalogue);
	return limit;
}

/* One line for each package, unless they are too many to tell apart. */
static bool charts_each_package(const struct plan *plan)
{
	int n_packages = plan->config->run->machine->topology.count[SCOPE_PACKAGE];

	return n_packages > 1 && n_packages <= MAX_PACKAGE_LINES;
}

static void add_each_package(struct plan *plan, struct chart *chart, struct column *column,
			     struct column *limit)
{
	const struct topology *topology = &plan->config->run->machine->topology;

	for (int package = 0; package < topology->count[SCOPE_PACKAGE]; package++) {
		if (!topology->units[SCOPE_PACKAGE][package].watched)
			continue;
		add_series(plan, chart, column, package);
		add_series(plan, chart, limit, package);
	}
}

/* Without devices the total is plain to see, and with a meter it is the meter's line. */
static bool repeats_others(const struct plan *plan, const struct column *column)
{
	const struct run_info *run = plan->config->run;

	return has_key(column, "total_w") &&
	       !column_request_names(run->column_request, run->columns, column) &&
	       (!run->machine->topology.count[SCOPE_DEVICE] ||
		(total_is_metered(run->columns) && find(plan, "meter_w")));
}

/* A limit binds one package, so their sum would promise room that is not there. */
static void plan_power(struct plan *plan)
{
	struct column *limit = probe_limit(plan), *watts = find(plan, "pkg_w");
	struct chart *chart = add_chart(plan, "power", "Power");

	add_series(plan, chart, watts, WHOLE_MACHINE);
	if (plan->config->run->machine->topology.count[SCOPE_PACKAGE] == 1)
		add_series(plan, chart, limit, WHOLE_MACHINE);
	for (size_t i = 0; i < plan->offered.count; i++)
		if (plan->offered.items[i]->def->unit == UNIT_WATT &&
		    plan->offered.items[i] != watts &&
		    !repeats_others(plan, plan->offered.items[i]))
			add_series(plan, chart, plan->offered.items[i], WHOLE_MACHINE);
	if (charts_each_package(plan))
		add_each_package(plan, add_chart(plan, "packages", "Power of each package"), watts,
				 limit);
}

static void plan_throttling(struct plan *plan, const char *id, const char *title, const char *key)
{
	struct chart *chart = add_chart(plan, id, title);
	const struct run_info *run = plan->config->run;

	chart->needs_nonzero = !column_request_names(run->column_request, run->columns,
						     columns_by_key(run->columns, key));
	if (charts_each_package(plan))
		add_each_package(plan, chart, find(plan, key), NULL);
	else
		add_series(plan, chart, find(plan, key), WHOLE_MACHINE);
}

static void plan_unit(struct plan *plan, const char *id, const char *title, enum column_unit unit)
{
	struct chart *chart = add_chart(plan, id, title);

	for (size_t i = 0; i < plan->offered.count; i++)
		if (plan->offered.items[i]->def->unit == unit &&
		    !has_key(plan->offered.items[i], "tsc_mhz"))
			add_series(plan, chart, plan->offered.items[i], WHOLE_MACHINE);
}

/* A module's state overlaps its cores', and so cannot be stacked with them. */
static void add_states(struct plan *plan, struct chart *chart, enum category category,
		       enum scope narrowest, enum scope widest)
{
	for (size_t i = 0; i < plan->offered.count; i++) {
		struct column *column = plan->offered.items[i];

		if (column_has(column, COLUMN_SLEEP_STATE) && column->def->categories & category &&
		    column->scope >= narrowest && column->scope <= widest)
			add_series(plan, chart, column, WHOLE_MACHINE);
	}
}

static void plan_residency(struct plan *plan)
{
	struct chart *chart = add_chart(plan, "residency", "CPU residency");

	chart->is_stacked = true;
	chart->remainder = "other idle time";
	add_series(plan, chart, find(plan, "busy_pct"), WHOLE_MACHINE);
	size_t n_awake = chart->n_series;

	add_states(plan, chart, CATEGORY_HWIDLE, SCOPE_CPU, SCOPE_CORE);
	if (chart->n_series == n_awake)
		add_states(plan, chart, CATEGORY_PCT_IDLE, SCOPE_CPU, SCOPE_CPU);
	chart = add_chart(plan, "package-residency", "Package residency");
	chart->is_stacked = true;
	chart->remainder = "awake, or not shown";
	add_states(plan, chart, CATEGORY_HWIDLE, SCOPE_PACKAGE, SCOPE_PACKAGE);
}

static void plan_devices(struct plan *plan)
{
	static const struct {
		const char *key, *id, *title;
		enum device_kind kind;
	} wanted[] = {
		{ "device_w", "gpus", "Power of each GPU", DEVICE_GPU },
		{ "device_w", "meters", "Power at each meter", DEVICE_METER },
		{ "device_busy_pct", "gpu-load", "Load of each GPU", DEVICE_GPU },
		{ "device_mhz", "gpu-frequency", "Frequency of each GPU", DEVICE_GPU },
		{ "device_temp_c", "gpu-temperature", "Temperature of each GPU", DEVICE_GPU },
	};
	const struct topology *topology = &plan->config->run->machine->topology;

	for (size_t i = 0; i < ARRAY_SIZE(wanted); i++) {
		struct column *column = columns_built_in(plan->config->run->columns, wanted[i].key);
		struct chart *chart = add_chart(plan, wanted[i].id, wanted[i].title);

		for (int unit = 0; unit < topology->count[SCOPE_DEVICE]; unit++)
			if (selection_has(&plan->config->selection, column) &&
			    topology->units[SCOPE_DEVICE][unit].watched &&
			    topology->devices[unit].kind == wanted[i].kind)
				add_series(plan, chart, column, unit);
	}
}

/* What the user named or added, and no other chart has. */
static void plan_extras(struct plan *plan)
{
	const struct run_info *run = plan->config->run;
	int left = MAX_EXTRA_CHARTS;

	for (size_t i = 0; i < plan->offered.count && left; i++) {
		struct column *column = plan->offered.items[i];

		if (column->paired || selection_has(&plan->charted, column) ||
		    !column_request_names(run->column_request, run->columns, column))
			continue;
		add_series(plan, add_chart(plan, column->key, column->name), column, WHOLE_MACHINE);
		left--;
	}
}

static void open_heat(struct heat *heat, const struct topology *topology, struct column *busy)
{
	int n_numbers = topology->capacity[SCOPE_CPU];

	for (int cpu = 0; cpu < topology->count[SCOPE_CPU]; cpu++)
		n_numbers = MAX(n_numbers, topology->cpus[cpu].number + 1);
	heat->cpus_per_row = howmany(n_numbers, MAX_HEAT_ROWS);
	rows_init(&heat->rows, topology, &(struct selection){ &busy, busy != NULL }, SCOPE_CPU);
	timeline_init(&heat->timeline, MAX_HEAT_ROWS + 1, HEAT_SLOTS);
}

void charts_open(struct charts *charts, const struct output_config *config)
{
	const struct topology *topology = &config->run->machine->topology;
	struct plan plan = { charts, config };

	for (size_t i = 0; i < config->selection.count; i++) {
		struct column *column = config->selection.items[i];

		if (column->availability != UNAVAILABLE && !column_is_text(column) &&
		    !column_is_of_devices(column) && combine_is_arithmetic(column->combine))
			selection_add(&plan.offered, column);
	}
	plan_power(&plan);
	plan_throttling(&plan, "throttling", "Time held back by the power limit",
			"pkg_throttled_pct");
	plan_throttling(&plan, "memory-throttling", "Time held back by the memory's power limit",
			"ram_throttled_pct");
	plan_unit(&plan, "frequency", "Frequency", UNIT_MHZ);
	plan_unit(&plan, "temperature", "Temperature", UNIT_CELSIUS);
	plan_residency(&plan);
	plan_devices(&plan);
	plan_extras(&plan);
	rows_init(&charts->devices, topology, &plan.charted, SCOPE_DEVICE);
	rows_init(&charts->rows, topology, &plan.charted, SCOPE_PACKAGE);
	timeline_init(&charts->timeline, plan.n_tracks, LINE_SLOTS);
	open_heat(&charts->heat, topology, find(&plan, "busy_pct"));
	selection_free(&plan.offered);
	selection_free(&plan.charted);
}

static void add_heat(struct heat *heat, const struct interval *interval)
{
	struct rows *rows = &heat->rows;

	if (!rows->columns.count)
		return;
	rows_fill(rows, interval);
	timeline_advance(&heat->timeline, interval);
	timeline_add(&heat->timeline, MAX_HEAT_ROWS, *rows_at(rows, SUMMARY_ROW), 1);
	for (int row = FIRST_ROW; row < rows->n_rows; row++) {
		int series =
			rows->topology->cpus[rows->cpu_of_row[row]].number / heat->cpus_per_row;

		if (series < MAX_HEAT_ROWS)
			timeline_add(&heat->timeline, series, *rows_at(rows, row), 1);
	}
}

/* The clock while busy is averaged over the busy time, as it is in a longer interval. */
static double share_of_time(const struct rows *rows, const struct series *series)
{
	if (!has_key(series->column, "bzy_mhz"))
		return 1;
	struct cell busy = rows_cell(rows, SUMMARY_ROW, "busy_pct");

	return busy.value > 0 ? busy.value / 100 : 1;
}

void charts_add(struct charts *charts, const struct interval *interval)
{
	struct rows *rows = &charts->rows;

	rows_fill(rows, interval);
	if (charts->devices.n_rows > FIRST_ROW)
		rows_fill(&charts->devices, interval);
	timeline_advance(&charts->timeline, interval);
	for (const struct chart *chart = charts->items; chart < charts->items + charts->count;
	     chart++) {
		for (size_t i = 0; i < chart->n_series; i++) {
			const struct series *series = &chart->series[i];
			bool is_device = column_is_of_devices(series->column);
			const struct rows *own = is_device ? &charts->devices : rows;
			int row = series->package == WHOLE_MACHINE
					  ? SUMMARY_ROW
					  : own->row_of[is_device ? SCOPE_DEVICE : SCOPE_PACKAGE]
						       [series->package];

			timeline_add(&charts->timeline, series->track,
				     rows_at(own, row)[series->cell], share_of_time(rows, series));
		}
	}
	add_heat(&charts->heat, interval);
	stretches_add(&charts->stretches, interval);
}

static bool tracks_agree(const struct timeline *timeline, size_t one, size_t other)
{
	for (size_t slot = 0; slot < timeline->n_slots; slot++)
		if (timeline_point(timeline, slot, one)->sum !=
		    timeline_point(timeline, slot, other)->sum)
			return false;
	return true;
}

/* Limits that are all alike would lie on top of each other, so the first stands for all. */
static void share_limit(struct chart *chart, const struct timeline *timeline)
{
	struct series *first = NULL, *end = chart->series + chart->n_series;

	for (struct series *series = chart->series; series < end; series++) {
		if (series->is_limit && first &&
		    !tracks_agree(timeline, first->track, series->track))
			return;
		first = series->is_limit && !first ? series : first;
	}
	if (!first || first->package == WHOLE_MACHINE)
		return;
	struct series shared = *first;

	shared.package = WHOLE_MACHINE;
	snprintf(shared.name, sizeof(shared.name), "Limit");
	chart->n_series = 0;
	for (struct series *series = chart->series; series < end; series++)
		if (!series->is_limit)
			chart->series[chart->n_series++] = *series;
	chart->series[chart->n_series++] = shared;
}

/* Returns whether anything is left to draw. */
static bool prune_chart(struct chart *chart, const struct timeline *timeline)
{
	size_t n_kept = 0;
	bool is_nonzero = false;

	for (size_t i = 0; i < chart->n_series; i++) {
		struct point whole = timeline_whole(timeline, chart->series[i].track);

		if (whole.weight > 0)
			chart->series[n_kept++] = chart->series[i];
		is_nonzero |= whole.high > 0;
	}
	chart->n_series = n_kept;
	if (n_kept)
		share_limit(chart, timeline);
	return n_kept && (is_nonzero || !chart->needs_nonzero);
}

void charts_prune(struct charts *charts)
{
	size_t n_charts = 0;

	for (size_t i = 0; i < charts->count; i++) {
		if (prune_chart(&charts->items[i], &charts->timeline))
			charts->items[n_charts++] = charts->items[i];
		else
			free(charts->items[i].series);
	}
	charts->count = n_charts;
}

void charts_close(struct charts *charts)
{
	for (size_t i = 0; i < charts->count; i++)
		free(charts->items[i].series);
	free(charts->items);
	rows_free(&charts->rows);
	rows_free(&charts->devices);
	rows_free(&charts->heat.rows);
	timeline_free(&charts->timeline);
	timeline_free(&charts->heat.timeline);
}
