/*
 * Prometheus's metrics, for node_exporter's textfile collector: which there are, the columns that
 * they come from, and their running values. Their names never change.
 */
#include "column/formulas.h"
#include "format/usage.h"

#include <fnmatch.h>

#define FROM_PERCENT 0.01
#define FROM_MHZ 1e6

/* A double holds every whole number up to this. */
#define MOST_EXACT_BITS (UINT64_C(1) << 53)

/*
 * A gauge is its column's latest value. The other kinds are pairs of counters: STEM_UNIT_total, and
 * what it was measured over, STEM_measured_seconds_total or STEM_measured_cycles_total.
 */
enum metric_kind {
	METRIC_GAUGE,
	METRIC_WORD,          /* a gauge of 1, with the column's word in a label */
	METRIC_AMOUNT,        /* the column's amounts added up, over the time that passed */
	METRIC_PER_TIME,      /* the column's rate or share, over each member's time */
	METRIC_PER_BUSY_TIME, /* its inputs 1 and 2 are MPERF and the TSC */
	METRIC_PER_CYCLE,     /* its input 1 counts cycles */
};

enum metric_flag {
	METRIC_ON_REQUEST = 1 << 0, /* only if --show or --enable asks for it */
	METRIC_BY_STATE = 1 << 1,   /* a label names each column's idle state */
	METRIC_BY_COLUMN = 1 << 2,  /* a label gives each column's key */
	METRIC_OF_SYSTEM = 1 << 3,  /* one series, whatever --by says */
	FOR_OTHERS = METRIC_ON_REQUEST | METRIC_BY_COLUMN,
};

struct metric {
	const char *keys; /* a shell pattern for the keys of its columns' definitions */
	const char *stem, *unit, *help;
	double scale; /* from the column's unit to the base unit */
	enum metric_kind kind;
	unsigned flags;

	/* If given, the figures are this one's, and `keys` only serves --show and --hide. */
	const struct column_def *own;
};

// clang-format off
#define FIGURE(its_unit, its_scope, counter) \
	(&(const struct column_def){ .unit = (its_unit), .scope = (its_scope), \
					  .methods = { { formula_amount, { counter } } } })

/* A row is: keys, stem, unit, help; scale, kind, flags. */
static const struct metric named[] = {
	{ "pkg_j", "package_energy", "joules", "Energy of the package", 1, METRIC_AMOUNT },
	{ "cores_j", "cores_energy", "joules", "Energy of the cores, which is part of the package's",
	  1, METRIC_AMOUNT },
	{ "gpu_j", "gpu_energy", "joules",
	  "Energy of the integrated graphics, which is part of the package's", 1, METRIC_AMOUNT },
	{ "ram_j", "ram_energy", "joules", "Energy of the memory, which is not part of the package's",
	  1, METRIC_AMOUNT },
	{ "psys_j", "psys_energy", "joules", "Energy of the platform, which includes the others",
	  1, METRIC_AMOUNT },
	{ "battery_w", "battery_power", "watts", "The machine's power, while it runs on its battery",
	  1, METRIC_GAUGE },
	{ "meter_w", "meter_power", "watts", "The machine's power by its own meter", 1, METRIC_GAUGE },
	{ "meter_j", "meter_energy", "joules", "The machine's energy by its own meter",
	  1, METRIC_AMOUNT },
	{ "dgpu_j", "dgpu_energy", "joules", "Energy of the discrete GPUs", 1, METRIC_AMOUNT },
	{ "total_j", "machine_energy", "joules", "The best figure for the whole machine's energy",
	  1, METRIC_AMOUNT },
	{ "pkg_limit_pct", "package_power_limit", "watts", "The package's long-term power limit",
	  1, METRIC_GAUGE, .own = FIGURE(UNIT_WATT, SCOPE_PACKAGE, "pkg_limit") },

	{ "pkg_throttled_pct", "package_power_throttled", "seconds",
	  "Time that the package's power limit held it back", FROM_PERCENT, METRIC_PER_TIME },
	{ "ram_throttled_pct", "ram_power_throttled", "seconds",
	  "Time that the memory's power limit held it back", FROM_PERCENT, METRIC_PER_TIME },
	{ "throttle", "package_thermal_throttle", "events",
	  "Times that the package was slowed because it was hot",
	  1, METRIC_AMOUNT, .own = FIGURE(UNIT_COUNT, SCOPE_PACKAGE, "pkg_throttles") },
	{ "core_throttle_count", "core_thermal_throttle", "events",
	  "Times that a core was slowed because it was hot", 1, METRIC_AMOUNT },
	{ "pkg_temp_c", "package_temperature", "celsius", "The package's temperature",
	  1, METRIC_GAUGE },
	{ "core_temp_c", "core_temperature", "celsius", "The temperature of the hottest core",
	  1, METRIC_GAUGE },

	{ "busy_pct", "cpu_busy", "seconds", "CPU time spent running instructions",
	  FROM_PERCENT, METRIC_PER_TIME },
	{ "steal_pct", "cpu_steal", "seconds", "CPU time that the host gave to others",
	  FROM_PERCENT, METRIC_PER_TIME },
	{ "bzy_mhz", "cpu_busy_clock", "cycles", "Cycles run, measured over busy time only",
	  FROM_MHZ, METRIC_PER_BUSY_TIME },
	{ "avg_mhz", "cpu_clock", "cycles", "Cycles run, measured over busy and idle time",
	  FROM_MHZ, METRIC_PER_TIME, METRIC_ON_REQUEST },
	{ "cur_mhz", "cpu_frequency", "hertz", "The clock that cpufreq last saw",
	  FROM_MHZ, METRIC_GAUGE },
	{ "uncore_mhz", "uncore_frequency", "hertz", "The uncore's clock", FROM_MHZ, METRIC_GAUGE },
	{ "ipc", "cpu_retired", "instructions", "Instructions retired", 1, METRIC_PER_CYCLE },
	{ "scalability_pct", "cpu_productive", "cycles", "Cycles that were not stalled",
	  FROM_PERCENT, METRIC_PER_CYCLE },
	{ "irq", "cpu_irq", "events", "Interrupts of every kind",
	  1, METRIC_AMOUNT, METRIC_ON_REQUEST },
	{ "nmi", "cpu_nmi", "events", "Non-maskable interrupts",
	  1, METRIC_AMOUNT, METRIC_ON_REQUEST },
	{ "smi", "smi", "events", "Firmware interrupts, each of which stops every CPU",
	  1, METRIC_AMOUNT, METRIC_OF_SYSTEM },

	{ "idle_STATE_pct", "cpu_idle", "seconds",
	  "CPU time for which the kernel asked for an idle state",
	  FROM_PERCENT, METRIC_PER_TIME, METRIC_BY_STATE },
	{ "idle_STATE_count", "cpu_idle_entry", "events",
	  "Times that the kernel asked for an idle state", 1, METRIC_AMOUNT, METRIC_BY_STATE },
	{ "core_c1_pct", "cpu_cstate", "seconds", "CPU time spent idle, but no deeper than C1",
	  FROM_PERCENT, METRIC_PER_TIME, METRIC_BY_STATE },
	{ "core_c[2-9]_pct", "core_cstate", "seconds", "Core time spent in a hardware C-state",
	  FROM_PERCENT, METRIC_PER_TIME, METRIC_BY_STATE },
	{ "module_c[0-9]_pct", "module_cstate", "seconds", "Module time spent in a hardware C-state",
	  FROM_PERCENT, METRIC_PER_TIME, METRIC_BY_STATE },
	{ "pkg_c[1-9]*_pct", "package_cstate", "seconds", "Package time spent in a hardware C-state",
	  FROM_PERCENT, METRIC_PER_TIME, METRIC_BY_STATE },
	{ "gpu_idle_pct", "gpu_idle", "seconds", "Time that the graphics engine slept",
	  FROM_PERCENT, METRIC_PER_TIME },
	{ "system_lpi_pct", "system_low_power_idle", "seconds", "Time that the platform was in S0ix",
	  FROM_PERCENT, METRIC_PER_TIME },

	{ "device_j", "device_energy", "joules", "Energy of a GPU or a meter", 1, METRIC_AMOUNT },
	{ "device_limit_pct", "device_power_limit", "watts", "The device's power limit",
	  1, METRIC_GAUGE, .own = FIGURE(UNIT_WATT, SCOPE_DEVICE, "device_limit") },
	{ "device_busy_pct", "device_busy", "seconds", "Time that the device had work",
	  FROM_PERCENT, METRIC_PER_TIME },
	{ "device_mhz", "device_frequency", "hertz", "The device's clock", FROM_MHZ, METRIC_GAUGE },
	{ "device_temp_c", "device_temperature", "celsius", "The device's temperature",
	  1, METRIC_GAUGE },
	{ "device_throttle", "device_throttle", "info", "What holds the device back, or that it sleeps",
	  1, METRIC_WORD },

	/* For the remaining columns. A user's name for one is no fit part of a metric's name. */
	{ "", "column", "increments", "The sum of a column's values", 1, METRIC_AMOUNT, FOR_OTHERS },
	{ "", "column", "info", "A column's latest word", 1, METRIC_WORD, FOR_OTHERS },
	{ "", "column", "value", "A column's latest value, in its own unit",
	  1, METRIC_GAUGE, FOR_OTHERS },
};
// clang-format on

struct series {
	double value;    /* in base units */
	double measured; /* the other half of a pair: it rises exactly when the value could */
	bool is_current; /* the last interval measured it */
};

/* A metric with one of its columns. Unless CPUs appear, a sample does not allocate. */
struct feed {
	const struct metric *metric;
	struct column *column;
	enum grouping by;      /* what one series stands for */
	struct series *series; /* by unit */
	struct rows rows;
	struct records halves[2]; /* a row for each series */
	struct field fields[2];
	const char *state;
};

struct metrics {
	const struct output_config *config;
	struct feed *feeds; /* those of one metric are together */
	size_t n_feeds;
	struct usage_series users;
	struct metrics_page page;
};

static bool is_pair(const struct metric *metric)
{
	return metric->kind != METRIC_GAUGE && metric->kind != METRIC_WORD;
}

/* NULL if the column needs none: ids are labels, and power is the rate of its energy. */
static const struct metric *metric_of(const struct column *column, const struct selection *chosen)
{
	enum column_unit unit = column->def->unit;

	if (column->availability == UNAVAILABLE || column->combine == COMBINE_LABEL)
		return NULL;
	const struct metric *metric =
		FIND_ROW(named, !it->own && fnmatch(it->keys, column->def->key, 0) == 0);

	if (metric && !column_has(column, COLUMN_ADDED))
		return metric;
	if (unit == UNIT_WATT && selection_has(chosen, column->paired))
		return NULL;
	bool is_count =
		column->method->formula == formula_amount && column->inputs[0]->kind == KIND_DELTA;
	enum metric_kind kind = is_count            ? METRIC_AMOUNT
				: unit == UNIT_WORD ? METRIC_WORD
						    : METRIC_GAUGE;

	return FIND_ROW(named, !*it->keys && it->kind == kind);
}

static bool is_requested(const struct run_info *run, const struct column *column)
{
	struct selection listed FREED_BY(selection_free) = { 0 };

	for (EACH(word, run->column_request->show.items, run->column_request->show.count))
		selection_add_word(&listed, run->columns, *word);
	for (EACH(word, run->column_request->enable.items, run->column_request->enable.count))
		selection_add_word(&listed, run->columns, *word);
	return column_has(column, COLUMN_ADDED) || selection_has(&listed, column);
}

static void add_own_feed(struct metrics *metrics, const struct metric *metric)
{
	const struct run_info *run = metrics->config->run;
	const struct column *patron = columns_built_in(run->columns, metric->keys);
	struct column own = { .def = metric->own, .variant = "", .scope = metric->own->scope };

	if (column_request_hides(run->column_request, run->columns, patron) ||
	    (run->column_request->show.count && !is_requested(run, patron)) ||
	    column_probe(&own, run->columns->catalogue) == UNAVAILABLE)
		return;
	PUSH(metrics->feeds, metrics->n_feeds,
	     { metric, memcpy(ALLOC(struct column, 1), &own, sizeof(own)) });
}

/* The output's selection gives the columns; those that no metric takes by default are left out. */
static void find_feeds(struct metrics *metrics)
{
	const struct output_config *config = metrics->config;

	for (EACH(metric, named, ARRAY_SIZE(named))) {
		if (metric->own && !run_shows_usage(config->run))
			add_own_feed(metrics, metric);
		for (EACH_COLUMN(column, &config->selection))
			if (metric_of(column, &config->selection) == metric &&
			    (!(metric->flags & METRIC_ON_REQUEST) ||
			     is_requested(config->run, column)))
				PUSH(metrics->feeds, metrics->n_feeds, { metric, column });
	}
}

static void close_metrics(void *state)
{
	struct metrics *metrics = state;

	for (EACH(feed, metrics->feeds, metrics->n_feeds)) {
		rows_free(&feed->rows);
		records_free(&feed->halves[0]);
		records_free(&feed->halves[1]);
		free(feed->series);
		if (feed->metric->own)
			free(feed->column);
	}
	free(metrics->feeds);
	free(metrics->users.items);
	text_free(&metrics->page.labels);
}

/* Only what feeds a metric is read. */
static void select_fed(struct output_config *config)
{
	struct metrics metrics FREED_BY(close_metrics) = { config };

	find_feeds(&metrics);
	selection_free(&config->selection);
	for (EACH(feed, metrics.feeds, metrics.n_feeds)) {
		column_want(feed->column, config->run->columns->catalogue);
		selection_add(&config->selection, feed->metric->own ? NULL : feed->column);
	}
}

/* What is wider than the rows, or cannot be combined, keeps its own units. */
static enum grouping grouping_of_series(const struct feed *feed, enum grouping by)
{
	const struct column *column = feed->column;

	if (feed->metric->flags & METRIC_OF_SYSTEM)
		return BY_SYSTEM;
	if (by == BY_DEVICE)
		by = BY_PACKAGE;
	if (column_is_of_devices(column) || column->combine == COMBINE_NONE ||
	    grouping_lies_within(grouping_cuts_across(by) ? BY_DIE : by, column->scope))
		return grouping_of(column->scope);
	return by;
}

static struct field name_half(struct feed *feed, const char *middle, const char *unit,
			      const char *help)
{
	bool is_whole = strcmp(unit, "cycles") == 0 || strcmp(unit, "instructions") == 0;
	const char *name = records_keep(feed->halves, "%s_%s%s%s", feed->metric->stem, middle, unit,
					is_pair(feed->metric) ? "_total" : "");

	return (struct field){ .decimals = is_whole ? 0 : 6, .metric = name, .help = help };
}

static void open_feed(struct feed *feed, const struct output_config *config)
{
	const struct topology *topology = &config->run->machine->topology;
	const struct metric *metric = feed->metric;
	const char *number = strpbrk(feed->column->key, "0123456789");

	feed->by = grouping_of_series(feed, config->by);
	feed->series = ALLOC(struct series, topology->capacity[feed->by]);
	feed->fields[0] = name_half(feed, "", metric->unit, metric->help);
	feed->fields[1] = name_half(feed, "measured_",
				    metric->kind == METRIC_PER_CYCLE ? "cycles" : "seconds",
				    "What the counter of the same stem was measured over");
	/* The kernel's name for an idle state; for the hardware's, the C6 of pkg_c6_pct. */
	if (metric->flags & METRIC_BY_STATE)
		feed->state = *feed->column->variant
				      ? feed->column->variant
				      : records_keep(feed->halves, "C%.*s",
						     (int)strcspn(number, "_"), number);
	/* Each member adds its own time, so that one which goes unmeasured bends no ratio. */
	rows_init_by(&feed->rows, topology, &(struct selection){ &feed->column, 1 },
		     metric->kind >= METRIC_PER_TIME ? grouping_of(feed->column->scope) : feed->by);
}

/* The labels that pwrstat's series have besides their ids, and Prometheus's le and quantile. */
static bool is_own_label(const struct run_info *run, const char *key)
{
	static const char *const keys[] = { "state", "column", "word",          "version", "vendor",
					    "model", "le",     "energy_source", "quantile" };

	return FIND_ROW(keys, strcmp(key, *it) == 0) ||
	       (run_has_usage(run) && usage_has_label(run->usage, key));
}

static void add_label(struct records *records, const char *label, const char *value)
{
	records_add_text(records, (struct field){ .label = label }, value);
}

static void open_metrics(void *state, const struct output_config *config)
{
	const struct run_info *run = config->run;
	struct metrics *metrics = state;
	struct records kept FREED_BY(records_free) = { 0 };

	metrics->config = config;
	find_feeds(metrics);
	for (EACH(feed, metrics->feeds, metrics->n_feeds))
		open_feed(feed, config);
	for (size_t i = 0; i < run->n_labels; i++) {
		const char *key = run->labels[i].key;

		while (is_own_label(run, key) || (key != run->labels[i].key && run_label(run, key)))
			key = records_keep(&kept, "%s_label", key);
		if (key != run->labels[i].key)
			notices_once(run->notices,
				     "--label '%s' is '%s' in metrics, where its name is taken",
				     run->labels[i].key, key);
		metrics_page_add_label(&metrics->page, key, run->labels[i].value);
	}
}

/* The seconds or cycles that a cell covers. */
static double extent(const struct feed *feed, const struct cpu *cpu,
		     const struct interval *interval)
{
	int n_rates = feed->metric->kind == METRIC_PER_BUSY_TIME
			      ? 2
			      : feed->metric->kind == METRIC_PER_CYCLE;
	double rates[2] = { 1, 1 };

	for (int i = 0; i < n_rates; i++) {
		const struct counter *counter = feed->column->inputs[i + 1];

		rates[i] = reading_scaled_per_s(
			interval_reading(interval, counter, cpu->unit[counter->scope]), counter);
	}
	return to_seconds(interval->length_ns) * rates[0] / rates[1];
}

static void enter(struct feed *feed, int row, const struct interval *interval)
{
	const struct metric *metric = feed->metric;
	const struct rows *rows = &feed->rows;
	const struct cpu *cpu = &rows->topology->cpus[rows->cpu_of_row[row]];
	struct series *series =
		&feed->series[rows->by == feed->by ? rows->group_of_row[row] : cpu->unit[feed->by]];
	struct cell cell = *rows_at(rows, row);
	bool is_bits = feed->column->def->unit == UNIT_HEX;
	double value = (is_bits ? (double)cell.bits : cell.value) * metric->scale;

	if (is_bits && cell.bits > MOST_EXACT_BITS)
		return;
	double measured = is_pair(metric) ? extent(feed, cpu, interval) : 0;
	double rise = metric->kind > METRIC_AMOUNT ? value * measured : value;

	/* A negative scale or a counter that stood still must not spoil the sums for good. */
	if (is_pair(metric) && (!isfinite(rise) || rise < 0 || measured < 0))
		return;
	series->value = is_pair(metric) ? series->value + rise : value;
	series->measured += measured;
	series->is_current = true;
}

/* The kernel's ids of dies and modules need not tell them apart, so those are numbered. */
static void add_ids(struct records *records, const struct columns *columns, enum grouping by,
		    int unit)
{
	const struct topology *topology = columns->catalogue->topology;

	if (by == BY_DEVICE) {
		const struct device *device = &topology->devices[unit];

		add_label(records, columns_built_in(columns, "device")->key, device->id);
		add_label(records, columns_built_in(columns, "device_name")->key, device->name);
		add_label(records, columns_built_in(columns, "device_bus")->key,
			  *device->bus ? device->bus : NULL);
	} else if (grouping_cuts_across(by)) {
		struct field field = field_of_column(columns_id_of(columns, by));
		int id = topology->units[by][unit].id;

		field.label = field.key;
		records_add_number(records, field, id < 0 ? NAN : (double)id);
	} else {
		for (int wider = SCOPE_PACKAGE; wider >= (int)by; wider--) {
			bool is_numbered = wider == SCOPE_DIE || wider == SCOPE_MODULE;
			int parent = topology_parent(topology, (enum scope)by, unit, wider);

			if (!is_numbered || wider == (int)by)
				records_add_number(
					records, (struct field){ .label = scope_name(wider) },
					is_numbered ? parent : topology->units[wider][parent].id);
		}
	}
}

/*
 * A pair that the last interval did not measure is left out, since standing still would read as
 * zero. It later goes on from where it was. The last page has every pair that was ever measured.
 */
static void write_half(struct text *out, struct metrics *metrics, struct feed *feed, int half,
		       bool is_last)
{
	struct records *records = &feed->halves[half];
	bool is_word = feed->metric->kind == METRIC_WORD;

	records_clear(records);
	for (int unit = 0; unit < feed->rows.topology->count[feed->by]; unit++) {
		const struct series *series = &feed->series[unit];

		if (!series->is_current && !(is_last && series->measured > 0))
			continue;
		add_ids(records, metrics->config->run->columns, feed->by, unit);
		add_label(records, "state", feed->state);
		if (feed->metric->flags & METRIC_BY_COLUMN)
			add_label(records, "column", feed->column->key);
		if (is_word)
			add_label(records, "word",
				  feed->column->def->word((unsigned)series->value));
		records_add_number(records, feed->fields[half],
				   is_word ? 1
				   : half  ? series->measured
					   : series->value);
		records_end_row(records);
	}
	records_write_metrics(out, &metrics->page, records);
}

/* The coverage is a series of its own, since a new label would cut the history of the total's. */
static void write_run(struct text *out, struct metrics *metrics, const struct totals *totals)
{
	const struct run_info *run = metrics->config->run;
	const struct counter *energy = catalogue_find(run->columns->catalogue, "pkg_energy", "");
	struct coverage coverage = coverage_of(run->columns, &metrics->config->selection);
	struct records rows[3] = { 0 }, *info = rows, *covers = rows + 1, *health = rows + 2;
	struct text text FREED_BY(text_free) = { 0 };

	add_label(info, "version", PWRSTAT_VERSION);
	add_label(info, "vendor", run->machine->identity.vendor);
	add_label(info, "model", run->machine->identity.name);
	add_label(info, "energy_source", energy && energy->wanted ? energy->source : NULL);
	records_add_metric(info, "info",
			   "pwrstat's version, the processor, and the source of its energy", 1);
	text_add_coverage(&text, &coverage);
	add_label(covers, fixed_keys[KEY_COVERS], text_string(&text));
	records_add_metric(covers, "coverage_info",
			   "What the machine's energy is made of, and what is left out",
			   coverage_is_telling(&coverage) ? 1 : NAN);
	records_add_metric(health, "last_sample_timestamp_seconds", "When the last interval ended",
			   to_seconds(totals->all.end_epoch_ns));
	records_add_metric(health, "intervals_total", "Intervals sampled",
			   (double)totals->n_intervals);
	records_add_metric(health, "lost_intervals_total", "Intervals in which some count was lost",
			   (double)totals->n_incomplete);
	for (EACH(records, rows, ARRAY_SIZE(rows))) {
		records_end_row(records);
		records_write_metrics(out, &metrics->page, records);
		records_free(records);
	}
}

/* A family's series must stand together, so each half is written for all of a metric's feeds. */
static void write_page(struct text *out, struct metrics *metrics, const struct totals *totals,
		       bool is_last)
{
	const struct run_info *run = metrics->config->run;
	struct feed *feeds = metrics->feeds;

	if (!run_shows_usage(run))
		write_run(out, metrics, totals);
	if (run_has_usage(run))
		usage_series_write(out, &metrics->page, &metrics->users, run->usage, &totals->all,
				   is_last);
	for (size_t first = 0, end = 0; first < metrics->n_feeds; first = end) {
		while (end < metrics->n_feeds && feeds[end].metric == feeds[first].metric)
			end++;
		for (int half = 0; half <= is_pair(feeds[first].metric); half++)
			for (size_t i = first; i < end; i++)
				write_half(out, metrics, &feeds[i], half, is_last);
	}
}

static void sample(void *state, const struct interval *interval, const struct totals *so_far,
		   struct text *out)
{
	struct metrics *metrics = state;

	for (EACH(feed, metrics->feeds, metrics->n_feeds)) {
		for (int unit = 0; unit < feed->rows.topology->count[feed->by]; unit++)
			feed->series[unit].is_current = false;
		rows_fill(&feed->rows, interval);
		for (int row = FIRST_ROW; row < feed->rows.n_rows; row++)
			if (cell_has_value(*rows_at(&feed->rows, row)))
				enter(feed, row, interval);
	}
	if (run_has_usage(metrics->config->run))
		usage_series_add(&metrics->users, metrics->config->run, interval);
	if (!metrics->config->is_written_once)
		write_page(out, metrics, so_far, false);
}

static void end(void *state, const struct totals *totals, struct text *out)
{
	write_page(out, state, totals, true);
}

const struct format prom_format = {
	.name = "prom",
	.extension = "prom",
	.help = "Prometheus metrics: a file is replaced after each sample, and standard output "
		"gets them once, at the end",
	.kind = FORMAT_METRICS,
	.default_by = BY_PACKAGE,
	.state_size = sizeof(struct metrics),
	.select = select_fed,
	.open = open_metrics,
	.sample = sample,
	.end = end,
	.close = close_metrics,
};
