#include "output/metrics.h"

#include "column/formulas.h"

#include <fnmatch.h>

#define FROM_PERCENT 0.01
#define FROM_MHZ 1e6

// clang-format off
#define PACKAGE_FIGURE(its_unit, counter) \
	(&(const struct column_template){ .unit = (its_unit), .scope = SCOPE_PACKAGE, \
					  .recipes = { { formula_amount, { counter } } } })

/* A row is: keys, stem, unit, help; kind, scale, flags. */
static const struct metric metrics[] = {
	{ "pkg_j", "package_energy", "joules", "Energy of the package", METRIC_AMOUNT, 1 },
	{ "cores_j", "cores_energy", "joules", "Energy of the cores, which is part of the package's",
	  METRIC_AMOUNT, 1 },
	{ "gpu_j", "gpu_energy", "joules",
	  "Energy of the integrated graphics, which is part of the package's", METRIC_AMOUNT, 1 },
	{ "ram_j", "ram_energy", "joules", "Energy of the memory, which is not part of the package's",
	  METRIC_AMOUNT, 1 },
	{ "psys_j", "psys_energy", "joules", "Energy of the platform, which includes the others",
	  METRIC_AMOUNT, 1 },
	{ "battery_w", "battery_power", "watts", "The machine's power, while it runs on its battery",
	  METRIC_GAUGE, 1 },
	{ "meter_w", "meter_power", "watts", "The machine's power by its own meter", METRIC_GAUGE, 1 },
	{ "pkg_limit_pct", "package_power_limit", "watts", "The package's long-term power limit",
	  METRIC_GAUGE, 1, .own = PACKAGE_FIGURE(UNIT_WATT, "pkg_limit") },

	{ "pkg_throttled_pct", "package_power_throttled", "seconds",
	  "Time that the package's power limit held it back", METRIC_PER_TIME, FROM_PERCENT },
	{ "ram_throttled_pct", "ram_power_throttled", "seconds",
	  "Time that the memory's power limit held it back", METRIC_PER_TIME, FROM_PERCENT },
	{ "throttle", "package_thermal_throttle", "events",
	  "Times that the package was slowed because it was hot",
	  METRIC_AMOUNT, 1, .own = PACKAGE_FIGURE(UNIT_COUNT, "pkg_throttles") },
	{ "core_throttle_count", "core_thermal_throttle", "events",
	  "Times that a core was slowed because it was hot", METRIC_AMOUNT, 1 },
	{ "pkg_temp_c", "package_temperature", "celsius", "The package's temperature",
	  METRIC_GAUGE, 1 },
	{ "core_temp_c", "core_temperature", "celsius", "The temperature of the hottest core",
	  METRIC_GAUGE, 1 },

	{ "busy_pct", "cpu_busy", "seconds", "CPU time spent running instructions",
	  METRIC_PER_TIME, FROM_PERCENT },
	{ "steal_pct", "cpu_steal", "seconds", "CPU time that the host gave to others",
	  METRIC_PER_TIME, FROM_PERCENT },
	{ "bzy_mhz", "cpu_busy_clock", "cycles", "Cycles run, measured over busy time only",
	  METRIC_PER_BUSY_TIME, FROM_MHZ },
	{ "avg_mhz", "cpu_clock", "cycles", "Cycles run, measured over busy and idle time",
	  METRIC_PER_TIME, FROM_MHZ, METRIC_ON_REQUEST },
	{ "cur_mhz", "cpu_frequency", "hertz", "The clock that cpufreq last saw",
	  METRIC_GAUGE, FROM_MHZ },
	{ "uncore_mhz", "uncore_frequency", "hertz", "The uncore's clock", METRIC_GAUGE, FROM_MHZ },
	{ "ipc", "cpu_retired", "instructions", "Instructions retired", METRIC_PER_CYCLE, 1 },
	{ "scalability_pct", "cpu_productive", "cycles", "Cycles that were not stalled",
	  METRIC_PER_CYCLE, FROM_PERCENT },
	{ "irq", "cpu_irq", "events", "Interrupts of every kind",
	  METRIC_AMOUNT, 1, METRIC_ON_REQUEST },
	{ "nmi", "cpu_nmi", "events", "Non-maskable interrupts",
	  METRIC_AMOUNT, 1, METRIC_ON_REQUEST },
	{ "smi", "smi", "events", "Firmware interrupts, each of which stops every CPU",
	  METRIC_AMOUNT, 1, METRIC_OF_SYSTEM },

	{ "idle_STATE_pct", "cpu_idle", "seconds",
	  "CPU time for which the kernel asked for an idle state",
	  METRIC_PER_TIME, FROM_PERCENT, METRIC_BY_STATE },
	{ "idle_STATE_count", "cpu_idle_entry", "events",
	  "Times that the kernel asked for an idle state", METRIC_AMOUNT, 1, METRIC_BY_STATE },
	{ "core_c1_pct", "cpu_cstate", "seconds", "CPU time spent idle, but no deeper than C1",
	  METRIC_PER_TIME, FROM_PERCENT, METRIC_BY_STATE },
	{ "core_c[2-9]_pct", "core_cstate", "seconds", "Core time spent in a hardware C-state",
	  METRIC_PER_TIME, FROM_PERCENT, METRIC_BY_STATE },
	{ "module_c[0-9]_pct", "module_cstate", "seconds", "Module time spent in a hardware C-state",
	  METRIC_PER_TIME, FROM_PERCENT, METRIC_BY_STATE },
	{ "pkg_c[1-9]*_pct", "package_cstate", "seconds", "Package time spent in a hardware C-state",
	  METRIC_PER_TIME, FROM_PERCENT, METRIC_BY_STATE },
	{ "gpu_idle_pct", "gpu_idle", "seconds", "Time that the graphics engine slept",
	  METRIC_PER_TIME, FROM_PERCENT },
	{ "system_lpi_pct", "system_low_power_idle", "seconds", "Time that the platform was in S0ix",
	  METRIC_PER_TIME, FROM_PERCENT },
};

enum { OTHER_COUNT, OTHER_WORD, OTHER_VALUE, FOR_OTHERS = METRIC_ON_REQUEST | METRIC_BY_COLUMN };

/* For the remaining columns. A user's name for one is no fit part of a metric's name. */
static const struct metric other_metrics[] = {
	[OTHER_COUNT] = { NULL, "column", "increments", "The sum of a column's values",
			  METRIC_AMOUNT, 1, FOR_OTHERS },
	[OTHER_WORD] = { NULL, "column", "info", "A column's latest word",
			 METRIC_WORD, 1, FOR_OTHERS },
	[OTHER_VALUE] = { NULL, "column", "value", "A column's latest value, in its own unit",
			  METRIC_GAUGE, 1, FOR_OTHERS },
};
// clang-format on

static bool matches(const struct metric *metric, const struct column *column)
{
	return !column_has(column, COLUMN_ADDED) &&
	       fnmatch(metric->keys, column->template->key, 0) == 0;
}

/* NULL if the column needs none: ids are labels, and power is the rate of its energy. */
static const struct metric *metric_of(const struct column *column, const struct selection *chosen)
{
	enum column_unit unit = column->template->unit;

	if (column->offer == OFFER_NONE || column->combine == COMBINE_LABEL ||
	    (unit == UNIT_WATT && selection_has(chosen, column->twin)))
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(metrics); i++)
		if (!metrics[i].own && matches(&metrics[i], column))
			return &metrics[i];
	if (column->recipe->formula == formula_amount && column->inputs[0]->kind == KIND_DELTA)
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

static bool is_requested(const struct run_facts *run, const struct column *column)
{
	return column_has(column, COLUMN_ADDED) ||
	       is_listed(&run->wishes->show, run->columns, column) ||
	       is_listed(&run->wishes->enable, run->columns, column);
}

static void feed_from_own(struct feeds *feeds, const struct metric *metric,
			  const struct run_facts *run)
{
	const struct column *patron = columns_by_key(run->columns, metric->keys);
	struct column own = { .template = metric->own, .variant = "", .scope = metric->own->scope };

	if (is_listed(&run->wishes->hide, run->columns, patron) ||
	    (run->wishes->show.count && !is_requested(run, patron)) ||
	    column_offer(&own, run->columns->catalogue) == OFFER_NONE)
		return;
	struct column *column = ALLOC(struct column, 1);

	*column = own;
	*APPEND(feeds->items, feeds->count) = (struct feed){ metric, column };
}

static void feed_from_selection(struct feeds *feeds, const struct metric *metric,
				const struct view *view)
{
	for (size_t i = 0; i < view->selection.count; i++) {
		struct column *column = view->selection.items[i];

		if (metric_of(column, &view->selection) == metric &&
		    (!(metric->flags & METRIC_ON_REQUEST) || is_requested(view->run, column)))
			*APPEND(feeds->items, feeds->count) = (struct feed){ metric, column };
	}
}

void feeds_init(struct feeds *feeds, const struct view *view)
{
	*feeds = (struct feeds){ 0 };
	for (size_t i = 0; i < ARRAY_SIZE(metrics); i++) {
		if (metrics[i].own)
			feed_from_own(feeds, &metrics[i], view->run);
		else
			feed_from_selection(feeds, &metrics[i], view);
	}
	for (size_t i = 0; i < ARRAY_SIZE(other_metrics); i++)
		feed_from_selection(feeds, &other_metrics[i], view);
}

void feeds_free(struct feeds *feeds)
{
	for (size_t i = 0; i < feeds->count; i++)
		if (feeds->items[i].metric->own)
			free(feeds->items[i].column);
	free(feeds->items);
	*feeds = (struct feeds){ 0 };
}
