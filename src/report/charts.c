#include "report/charts.h"

#include "column/formulas.h"

#include <inttypes.h>
#include <sys/param.h>

/* With these, the report of any run stays under 3 MB. */
enum { LINE_SLOTS = 720, MAP_SLOTS = 360, MAP_ROWS = 256 };
enum { MAX_PACKAGE_LINES = 4, MAX_EXTRA_CHARTS = 6, MAX_LAYERS = 11 };

enum { WHOLE_MACHINE = -1 };

struct charts {
	const struct run_info *run;
	const struct topology *topology;
	struct selection offered; /* the output's columns that have numbers */
	struct selection charted;
	struct column limit; /* in watts, which no column of the user's gives */
	struct plot *plots;
	size_t n_plots;

	/* Where each series of the timeline comes from. */
	struct track {
		size_t cell; /* its place among the charted columns */
		int unit;    /* the index of a package or a device, or WHOLE_MACHINE */
	} * tracks;
	size_t n_tracks;
	struct rows rows, devices;
	struct timeline timeline;
	struct stretches stretches;

	/* Busy% of each CPU. Row N has the CPUs whose number divided by `cpus_per_row` is N. */
	struct rows cpus; /* without columns if there is no such figure */
	int cpus_per_row;
	struct timeline map; /* its last series is the whole machine */
};

static struct column *find(const struct charts *charts, const char *key)
{
	struct column *column = columns_by_key(charts->run->columns, key);

	return selection_has(&charts->offered, column) ? column : NULL;
}

static bool is_named(const struct charts *charts, const struct column *column)
{
	return column_request_names(charts->run->column_request, charts->run->columns, column);
}

/* It takes a plot's members, from its id on. */
#define ADD_CHART(charts, ...)                                                                  \
	PUSH((charts)->plots, (charts)->n_plots,                                                \
	     { __VA_ARGS__, .timeline = &(charts)->timeline, .stretches = &(charts)->stretches, \
	       .hatches_gaps = true })

/* To the latest chart. */
static void add_series(struct charts *charts, struct column *column, int unit)
{
	struct plot *plot = &charts->plots[charts->n_plots - 1];
	bool is_limit = column == &charts->limit;
	struct track track = { .unit = unit };

	if (!column || plot->n_series >= (plot->kind == PLOT_STACK ? MAX_LAYERS : MAX_CURVES))
		return;
	struct series series = { charts->n_tracks, phrase("%s", column->name), column->key,
				 column->def->help,
				 .kind = is_limit ? SERIES_LIMIT : SERIES_PLAIN };

	if (column_has(column, COLUMN_SLEEP_STATE))
		series.kind = SERIES_STATE;
	if (column_is_of_devices(column))
		series.name = phrase("%s", charts->topology->devices[unit].id);
	else if (unit != WHOLE_MACHINE)
		series.name = phrase("%s %d", is_limit ? "Limit" : "Package",
				     charts->topology->units[SCOPE_PACKAGE][unit].id);
	plot->unit = column->def->unit;
	PUSH(plot->series, plot->n_series, series);
	selection_add(&charts->charted, column);
	while (charts->charted.items[track.cell] != column)
		track.cell++;
	PUSH(charts->tracks, charts->n_tracks, track);
}

/* Its counter is open whenever Limit% is shown. */
static struct column *probe_limit(struct charts *charts)
{
	static const struct column_def def = {
		.help = "the long-term power limit then in force",
		.unit = UNIT_WATT,
		.scope = SCOPE_PACKAGE,
		.methods = { { formula_amount, { "pkg_limit" } } },
	};

	if (!find(charts, "pkg_limit_pct") || !find(charts, "pkg_w"))
		return NULL;
	charts->limit = (struct column){
		&def, "Pkg limit", "pkg_limit_w", "", .combine = COMBINE_SUM, .scope = SCOPE_PACKAGE
	};
	column_probe(&charts->limit, charts->run->columns->catalogue);
	return &charts->limit;
}

/* A line for each package. Returns false if there is only one, or too many to tell apart. */
static bool add_each_package(struct charts *charts, struct column *column, struct column *limit)
{
	int n_packages = charts->topology->count[SCOPE_PACKAGE];

	if (n_packages == 1 || n_packages > MAX_PACKAGE_LINES)
		return false;
	for (int package = 0; package < n_packages; package++) {
		if (charts->topology->units[SCOPE_PACKAGE][package].watched) {
			add_series(charts, column, package);
			add_series(charts, limit, package);
		}
	}
	return true;
}

static void add_all_of_unit(struct charts *charts, enum column_unit unit, const struct column *but)
{
	for (EACH_COLUMN(column, &charts->offered))
		if (column->def->unit == unit && column != but &&
		    !selection_has(&charts->charted, column))
			add_series(charts, column, WHOLE_MACHINE);
}

/*
 * A limit binds one package, so their sum would promise room that is not there. Without devices the
 * total is plain to see, and with a meter it is the meter's line.
 */
static void plan_power(struct charts *charts)
{
	struct column *limit = probe_limit(charts), *watts = find(charts, "pkg_w");
	const struct column *total = find(charts, "total_w");
	bool total_repeats = total && !is_named(charts, total) &&
			     (!charts->topology->count[SCOPE_DEVICE] ||
			      (total_is_metered(charts->run->columns) && find(charts, "meter_w")));

	ADD_CHART(charts, "power", "Power");
	add_series(charts, watts, WHOLE_MACHINE);
	if (charts->topology->count[SCOPE_PACKAGE] == 1)
		add_series(charts, limit, WHOLE_MACHINE);
	add_all_of_unit(charts, UNIT_WATT, total_repeats ? total : NULL);
	ADD_CHART(charts, "packages", "Power of each package");
	add_each_package(charts, watts, limit);
}

static void plan_throttling(struct charts *charts, const char *id, const char *title,
			    const char *key)
{
	struct column *column = find(charts, key);

	ADD_CHART(charts, id, title, .needs_nonzero = column && !is_named(charts, column));
	if (!add_each_package(charts, column, NULL))
		add_series(charts, column, WHOLE_MACHINE);
}

/* A module's state overlaps its cores', and so cannot be stacked with them. */
static bool add_states(struct charts *charts, enum category category, enum scope narrowest,
		       enum scope widest)
{
	size_t n_before = charts->n_tracks;

	for (EACH_COLUMN(column, &charts->offered))
		if (column_has(column, COLUMN_SLEEP_STATE) && column->def->categories & category &&
		    column->scope >= narrowest && column->scope <= widest)
			add_series(charts, column, WHOLE_MACHINE);
	return charts->n_tracks > n_before;
}

static void plan_devices(struct charts *charts, const struct selection *shown)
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
	const struct topology *topology = charts->topology;

	for (size_t i = 0; i < ARRAY_SIZE(wanted); i++) {
		struct column *column = columns_built_in(charts->run->columns, wanted[i].key);

		ADD_CHART(charts, wanted[i].id, wanted[i].title);
		for (int unit = 0; unit < topology->count[SCOPE_DEVICE]; unit++)
			if (selection_has(shown, column) &&
			    topology->units[SCOPE_DEVICE][unit].watched &&
			    topology->devices[unit].kind == wanted[i].kind)
				add_series(charts, column, unit);
	}
}

static void plan(struct charts *charts, const struct selection *shown)
{
	int n_extras = 0;

	plan_power(charts);
	plan_throttling(charts, "throttling", "Time held back by the power limit",
			"pkg_throttled_pct");
	plan_throttling(charts, "memory-throttling", "Time held back by the memory's power limit",
			"ram_throttled_pct");
	ADD_CHART(charts, "frequency", "Frequency");
	add_all_of_unit(charts, UNIT_MHZ, find(charts, "tsc_mhz"));
	ADD_CHART(charts, "temperature", "Temperature");
	add_all_of_unit(charts, UNIT_CELSIUS, NULL);
	ADD_CHART(charts, "residency", "CPU residency", .kind = PLOT_STACK,
		  .remainder = "other idle time");
	add_series(charts, find(charts, "busy_pct"), WHOLE_MACHINE);
	if (!add_states(charts, CATEGORY_HWIDLE, SCOPE_CPU, SCOPE_CORE))
		add_states(charts, CATEGORY_PCT_IDLE, SCOPE_CPU, SCOPE_CPU);
	ADD_CHART(charts, "package-residency", "Package residency", .kind = PLOT_STACK,
		  .remainder = "awake, or not shown");
	add_states(charts, CATEGORY_HWIDLE, SCOPE_PACKAGE, SCOPE_PACKAGE);
	plan_devices(charts, shown);
	/* What the user named or added, and no other chart has. */
	for (EACH_COLUMN(column, &charts->offered)) {
		if (!column->paired && !selection_has(&charts->charted, column) &&
		    is_named(charts, column) && n_extras++ < MAX_EXTRA_CHARTS) {
			ADD_CHART(charts, column->key, column->name);
			add_series(charts, column, WHOLE_MACHINE);
		}
	}
}

struct charts *charts_open(const struct output_config *config)
{
	struct charts *charts = ALLOC(struct charts, 1);
	const struct topology *topology = charts->topology = &config->run->machine->topology;
	int n_numbers = topology->capacity[SCOPE_CPU];

	charts->run = config->run;
	for (EACH_COLUMN(column, &config->selection))
		if (column->availability != UNAVAILABLE && !column_is_text(column) &&
		    !column_is_of_devices(column) && combine_is_arithmetic(column->combine))
			selection_add(&charts->offered, column);
	plan(charts, &config->selection);
	rows_init(&charts->devices, topology, &charts->charted, SCOPE_DEVICE);
	rows_init(&charts->rows, topology, &charts->charted, SCOPE_PACKAGE);
	timeline_init(&charts->timeline, charts->n_tracks, LINE_SLOTS);
	struct column *busy = find(charts, "busy_pct");

	for (EACH(cpu, topology->cpus, topology->count[SCOPE_CPU]))
		n_numbers = MAX(n_numbers, cpu->number + 1);
	charts->cpus_per_row = howmany(n_numbers, MAP_ROWS);
	rows_init(&charts->cpus, topology, &(struct selection){ &busy, busy != NULL }, SCOPE_CPU);
	timeline_init(&charts->map, MAP_ROWS + 1, MAP_SLOTS);
	return charts;
}

static void add_to_map(struct charts *charts, const struct interval *interval)
{
	struct rows *rows = &charts->cpus;

	rows_fill(rows, interval);
	timeline_advance(&charts->map, interval);
	timeline_add(&charts->map, MAP_ROWS, *rows_at(rows, SUMMARY_ROW), 1);
	for (int row = FIRST_ROW; row < rows->n_rows; row++) {
		int series =
			rows->topology->cpus[rows->cpu_of_row[row]].number / charts->cpus_per_row;

		if (series < MAP_ROWS)
			timeline_add(&charts->map, series, *rows_at(rows, row), 1);
	}
}

/* The clock while busy is averaged over the busy time, as it is in a longer interval. */
void charts_add(struct charts *charts, const struct interval *interval)
{
	rows_fill(&charts->rows, interval);
	if (charts->devices.n_rows > FIRST_ROW)
		rows_fill(&charts->devices, interval);
	double busy = rows_cell(&charts->rows, SUMMARY_ROW, "busy_pct").value / 100;

	timeline_advance(&charts->timeline, interval);
	for (EACH(track, charts->tracks, charts->n_tracks)) {
		const struct column *column = charts->charted.items[track->cell];
		enum scope scope = column_is_of_devices(column) ? SCOPE_DEVICE : SCOPE_PACKAGE;
		const struct rows *rows = scope == SCOPE_DEVICE ? &charts->devices : &charts->rows;
		int row = track->unit == WHOLE_MACHINE ? SUMMARY_ROW
						       : rows->row_of[scope][track->unit];

		timeline_add(&charts->timeline, track - charts->tracks,
			     rows_at(rows, row)[track->cell],
			     busy > 0 && !strcmp(column->key, "bzy_mhz") ? busy : 1);
	}
	if (charts->cpus.columns.count)
		add_to_map(charts, interval);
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

/* Limits that are all alike would lie on top of each other, so the last stands for all. */
static void share_limit(const struct charts *charts, struct plot *plot)
{
	struct series *last = plot->n_series ? &plot->series[plot->n_series - 1] : NULL;
	size_t n_kept = 0;

	if (!last || last->kind != SERIES_LIMIT ||
	    charts->tracks[last->track].unit == WHOLE_MACHINE ||
	    FIND(plot->series, plot->n_series,
		 it->kind == SERIES_LIMIT && !tracks_agree(plot->timeline, last->track, it->track)))
		return;
	last->kind = SERIES_COMMON_LIMIT;
	last->name = phrase("Limit");
	for (EACH(series, plot->series, plot->n_series))
		if (series->kind != SERIES_LIMIT)
			plot->series[n_kept++] = *series;
	plot->n_series = n_kept;
}

static void draw_map(struct text *out, const struct charts *charts)
{
	const struct topology *topology = charts->topology;
	struct series *rows FREED = NULL;
	size_t n_rows = 0;
	int step = charts->cpus_per_row;
	bool is_used[MAX_CPUS] = { 0 };

	for (int cpu = 0; cpu < topology->count[SCOPE_CPU]; cpu++)
		is_used[topology->cpus[cpu].number / step] |=
			topology->units[SCOPE_CPU][cpu].watched;
	for (int row = 0, first = 0; row < MAP_ROWS; row++, first += step) {
		struct phrase name = step == 1 ? phrase("CPU %d", first)
					       : phrase("CPUs %d to %d", first, first + step - 1);

		if (is_used[row])
			PUSH(rows, n_rows, { row, name, .number = first });
	}
	page_plot(out, &(struct plot){ "cpu-map", "Busy time of each CPU", UNIT_PERCENT,
				       &charts->map, &charts->stretches, PLOT_MAP,
				       .hatches_gaps = true, .series = rows, n_rows });
}

void charts_draw(struct text *out, struct charts *charts, double epoch_s)
{
	page_begin_run(out, &charts->stretches, epoch_s);
	for (EACH(plot, charts->plots, charts->n_plots)) {
		share_limit(charts, plot);
		page_plot(out, plot);
	}
	draw_map(out, charts);
}

void charts_add_notes(struct doc *doc, const struct charts *charts)
{
	if (timeline_is_thinned(&charts->timeline))
		doc_say(doc, DOC_NOTE,
			"Each step of a line is the mean of %" PRIu64
			" samples; the pale band around it runs from the lowest of them to the "
			"highest.",
			charts->timeline.samples_per_slot);
	if (timeline_is_thinned(&charts->map))
		doc_say(doc, DOC_NOTE,
			"Each cell of the CPUs' map is the mean of %" PRIu64
			" samples, unless peaks are chosen.",
			charts->map.samples_per_slot);
}

void charts_close(struct charts *charts)
{
	for (EACH(plot, charts->plots, charts->n_plots))
		free(plot->series);
	free(charts->plots);
	free(charts->tracks);
	selection_free(&charts->offered);
	selection_free(&charts->charted);
	rows_free(&charts->rows);
	rows_free(&charts->devices);
	rows_free(&charts->cpus);
	timeline_free(&charts->timeline);
	timeline_free(&charts->map);
	free(charts);
}
