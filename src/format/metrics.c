#include "format/metrics.h"

#include "column/formulas.h"

#include <fnmatch.h>

#define FROM_PERCENT 0.01
#define FROM_MHZ 1e6

// clang-format off
#define FIGURE(its_unit, its_scope, counter) \
	(&(const struct column_def){ .unit = (its_unit), .scope = (its_scope), \
					  .methods = { { formula_amount, { counter } } } })

/* A row is: keys, stem, unit, help; scale, kind, flags. */
static const struct metric metrics[] = {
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
};

enum { OTHER_COUNT, OTHER_WORD, OTHER_VALUE, FOR_OTHERS = METRIC_ON_REQUEST | METRIC_BY_COLUMN };

/* For the remaining columns. A user's name for one is no fit part of a metric's name. */
static const struct metric other_metrics[] = {
	[OTHER_COUNT] = { NULL, "column", "increments", "The sum of a column's values",
			  1, METRIC_AMOUNT, FOR_OTHERS },
	[OTHER_WORD] = { NULL, "column", "info", "A column's latest word",
			 1, METRIC_WORD, FOR_OTHERS },
	[OTHER_VALUE] = { NULL, "column", "value", "A column's latest value, in its own unit",
			  1, METRIC_GAUGE, FOR_OTHERS },
};
// clang-format on

static bool matches(const struct metric *metric, const struct column *column)
{
	return !column_has(column, COLUMN_ADDED) && fnmatch(metric->keys, column->def->key, 0) == 0;
}

/* NULL if the column needs none: ids are labels, and power is the rate of its energy. */
static const struct metric *metric_of(const struct column *column, const struct selection *chosen)
{
	enum column_unit unit = column->def->unit;

	if (column->availability == UNAVAILABLE || column->combine == COMBINE_LABEL)
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(metrics); i++)
		if (!metrics[i].own && matches(&metrics[i], column))
			return &metrics[i];
	if (unit == UNIT_WATT && selection_has(chosen, column->paired))
		return NULL;
	if (column->method->formula == formula_amount && column->inputs[0]->kind == KIND_DELTA)
		return &other_metrics[OTHER_COUNT];
	return &other_metrics[unit == UNIT_WORD ? OTHER_WORD : OTHER_VALUE];
}

static bool is_listed(const struct names *words, struct columns *columns,
		      const struct column *column)
{
	struct selection listed = { 0 };

	for (size_t i = 0; i < words->count; i++)
		selection_add_word(&listed, columns, words->items[i]);
	bool found = selection_has(&listed, column);

	selection_free(&listed);
	return found;
}

static bool is_requested(const struct run_info *run, const struct column *column)
{
	return column_has(column, COLUMN_ADDED) ||
	       is_listed(&run->column_request->show, run->columns, column) ||
	       is_listed(&run->column_request->enable, run->columns, column);
}

static void add_own_column(struct metric_columns *sources, const struct metric *metric,
			   const struct run_info *run)
{
	const struct column *patron = columns_built_in(run->columns, metric->keys);
	struct column own = { .def = metric->own, .variant = "", .scope = metric->own->scope };

	if (is_listed(&run->column_request->hide, run->columns, patron) ||
	    (run->column_request->show.count && !is_requested(run, patron)) ||
	    column_probe(&own, run->columns->catalogue) == UNAVAILABLE)
		return;
	struct column *column = ALLOC(struct column, 1);

	*column = own;
	*APPEND(sources->items, sources->count) = (struct metric_column){ metric, column };
}

static void add_selected_columns(struct metric_columns *sources, const struct metric *metric,
				 const struct output_config *config)
{
	for (size_t i = 0; i < config->selection.count; i++) {
		struct column *column = config->selection.items[i];

		if (metric_of(column, &config->selection) == metric &&
		    (!(metric->flags & METRIC_ON_REQUEST) || is_requested(config->run, column)))
			*APPEND(sources->items, sources->count) =
				(struct metric_column){ metric, column };
	}
}

void metric_columns_init(struct metric_columns *sources, const struct output_config *config)
{
	*sources = (struct metric_columns){ 0 };
	for (size_t i = 0; i < ARRAY_SIZE(metrics); i++) {
		if (metrics[i].own)
			add_own_column(sources, &metrics[i], config->run);
		else
			add_selected_columns(sources, &metrics[i], config);
	}
	for (size_t i = 0; i < ARRAY_SIZE(other_metrics); i++)
		add_selected_columns(sources, &other_metrics[i], config);
}

void metric_columns_free(struct metric_columns *sources)
{
	for (size_t i = 0; i < sources->count; i++)
		if (sources->items[i].metric->own)
			free(sources->items[i].column);
	free(sources->items);
	*sources = (struct metric_columns){ 0 };
}
