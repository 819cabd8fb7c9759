#include "why/evidence/counters.h"

#include "why/evidence/gaps.h"

#include <stdio.h>

/* /proc/stat counts hundredths of a second, so fewer of them make no share worth judging. */
#define LEAST_LOAD_S 0.1
#define LEAST_STEAL_S 0.5

/* Figures that take a formula come from these columns; the rest are counters as they are. */
static const char *const column_keys[] = {
	"busy_pct",    "bzy_mhz",    "cur_mhz",    "tsc_mhz",     "core_c6_pct",
	"core_c7_pct", "pkg_w",      "pkg_c2_pct", "pkg_c3_pct",  "pkg_c6_pct",
	"pkg_c7_pct",  "pkg_c8_pct", "pkg_c9_pct", "pkg_c10_pct",
};

static const struct {
	const char *name;
	enum counters_wanted from;
} needed_counters[] = {
	{ "busy_time", COUNTERS_CHEAP },     { "idle_time", COUNTERS_CHEAP },
	{ "steal_time", COUNTERS_CHEAP },    { "ram_energy", COUNTERS_CHEAP },
	{ "psys_energy", COUNTERS_CHEAP },   { "pkg_throttled", COUNTERS_CHEAP },
	{ "ram_throttled", COUNTERS_CHEAP }, { "pkg_temp", COUNTERS_CHEAP },
	{ "pkg_throttles", COUNTERS_CHEAP }, { "pkg_status", COUNTERS_CHEAP },
	{ "limit_reasons", COUNTERS_CHEAP }, { "state_time", COUNTERS_ALL },
	{ "state_usage", COUNTERS_ALL },     { "smi", COUNTERS_ALL },
	{ "core_temp", COUNTERS_ALL },       { "core_throttles", COUNTERS_ALL },
	{ "core_status", COUNTERS_ALL },     { "gpu_idle", COUNTERS_ALL },
	{ "battery_power", COUNTERS_ALL },   { "battery_energy", COUNTERS_ALL },
};

static bool is_needed(const struct counter *counter, enum counters_wanted wanted)
{
	for (size_t i = 0; i < ARRAY_SIZE(needed_counters); i++)
		if (counter_is(counter, needed_counters[i].name))
			return wanted >= needed_counters[i].from;
	return false;
}

void why_counters_plan(struct why_counters *counters, struct columns *columns,
		       enum counters_wanted wanted)
{
	struct catalogue *catalogue = columns->catalogue;
	struct selection chosen = { 0 };

	*counters = (struct why_counters){ .catalogue = catalogue };
	for (size_t i = 0; i < ARRAY_SIZE(column_keys); i++) {
		struct column *column = columns_by_key(columns, column_keys[i]);

		if (column_probe(column, catalogue) == AVAILABLE)
			selection_add(&chosen, column);
	}
	selection_want(&chosen, catalogue);
	for (size_t i = 0; i < catalogue->count; i++)
		if (is_needed(catalogue->counters[i], wanted) &&
		    catalogue_probe(catalogue, catalogue->counters[i]) == AVAILABLE)
			catalogue->counters[i]->wanted = true;
	rows_init(&counters->rows, catalogue->topology, &chosen, SCOPE_CPU);
	selection_free(&chosen);
}

void why_counters_free(struct why_counters *counters)
{
	rows_free(&counters->rows);
}

/* The column's value for the CPU, or for its core or package. */
static double cell_of(const struct why_counters *counters, const char *key, enum scope scope,
		      int cpu)
{
	const struct rows *rows = &counters->rows;
	int row = rows->row_of[scope][rows->topology->cpus[cpu].unit[scope]];
	struct cell cell = rows_cell(rows, row, key);

	return row && cell_has_value(cell) ? cell.value : NAN;
}

static const struct counter *counter_of(const struct why_counters *counters, const char *name)
{
	return catalogue_find(counters->catalogue, name, "");
}

/* That of the unit which holds the CPU; NULL unless it has a value. */
static const struct reading *reading_of(const struct why_counters *counters,
					const struct interval *interval,
					const struct counter *counter, int cpu)
{
	if (!counter || !counter->wanted)
		return NULL;
	const struct reading *reading = interval_reading(
		interval, counter, counters->catalogue->topology->cpus[cpu].unit[counter->scope]);

	return reading->elapsed_ns && reading->state != READING_LOST ? reading : NULL;
}

static double amount_of(const struct why_counters *counters, const struct counter *counter, int cpu)
{
	const struct reading *reading = reading_of(counters, counters->interval, counter, cpu);

	return reading ? reading_scaled(reading, counter) : NAN;
}

static double rate_of(const struct why_counters *counters, const struct counter *counter, int cpu)
{
	return reading_rate(reading_of(counters, counters->interval, counter, cpu), counter);
}

static double amount(const struct why_counters *counters, const char *name, int cpu)
{
	return amount_of(counters, counter_of(counters, name), cpu);
}

static double time_pct(const struct why_counters *counters, const char *name, int cpu)
{
	double share = rate_of(counters, counter_of(counters, name), cpu);

	return share > 1 ? 100 : 100 * share;
}

static void add_status(struct status_bits *status, const struct why_counters *counters,
		       const char *name, int cpu)
{
	const struct counter *counter = counter_of(counters, name);
	const struct reading *start = reading_of(counters, counters->start, counter, cpu);
	const struct reading *end = reading_of(counters, counters->interval, counter, cpu);

	if (!end)
		return;
	status->is_read = true;
	status->now |= end->bits;
	status->gained |= start ? end->bits & ~start->bits : 0;
}

static void fill_load(struct cpu_figures *figures, const struct why_counters *counters, int cpu)
{
	double steal_s = amount(counters, "steal_time", cpu);
	double used_s = amount(counters, "busy_time", cpu) + fmax(steal_s, 0);
	double all_s = used_s + amount(counters, "idle_time", cpu);

	figures->load_pct = all_s >= LEAST_LOAD_S ? 100 * used_s / all_s : NAN;
	figures->steal_pct = all_s >= LEAST_STEAL_S ? 100 * steal_s / all_s : NAN;
}

static void fill_states(struct cpu_figures *figures, const struct cpu_settings *settings,
			const struct why_counters *counters, int cpu)
{
	for (size_t i = 0; i < settings->n_states; i++) {
		const char *name = settings->states[i].name;

		figures->states[i] = (struct state_figures){
			100 * rate_of(counters,
				      catalogue_find(counters->catalogue, "state_time", name), cpu),
			amount_of(counters,
				  catalogue_find(counters->catalogue, "state_usage", name), cpu),
		};
	}
}

static void fill_cpu(struct evidence *evidence, const struct why_counters *counters, int cpu)
{
	struct cpu_figures *figures = &evidence->cpus[cpu];
	double c7_pct = cell_of(counters, "core_c7_pct", SCOPE_CORE, cpu);

	fill_load(figures, counters, cpu);
	fill_states(figures, &evidence->settings.cpus[cpu], counters, cpu);
	figures->active_pct = counter_of(counters, "mperf")->wanted
				      ? cell_of(counters, "busy_pct", SCOPE_CPU, cpu)
				      : NAN;
	figures->mhz = cell_of(counters, "bzy_mhz", SCOPE_CPU, cpu);
	/* cpufreq gives a glimpse, which stands for the interval only if the CPU never rested. */
	if (isnan(figures->mhz) &&
	    (evidence->is_copy ? figures->load_pct > 0
			       : figures->load_pct >= ALWAYS_BUSY_PCT && !counters->load_has_ended))
		figures->mhz = cell_of(counters, "cur_mhz", SCOPE_CPU, cpu);
	figures->tsc_mhz = cell_of(counters, "tsc_mhz", SCOPE_CPU, cpu);
	figures->core_deep_pct = cell_of(counters, "core_c6_pct", SCOPE_CORE, cpu) +
				 (counter_of(counters, "core_c7")->wanted ? c7_pct : 0);
	figures->smis = amount(counters, "smi", cpu);
}

static void start_package(struct package_figures *package, const struct why_counters *counters,
			  int cpu)
{
	char key[MAX_COLUMN_NAME];

	package->watts = cell_of(counters, "pkg_w", SCOPE_PACKAGE, cpu);
	for (int i = 0; i < N_PACKAGE_STATES; i++) {
		snprintf(key, sizeof(key), "pkg_c%d_pct", package_state_depths[i]);
		package->residency_pct[i] = cell_of(counters, key, SCOPE_PACKAGE, cpu);
	}
	package->throttled_pct = package->ram_throttled_pct = NAN;
	package->temp_c = package->throttles = NAN;
}

/* Each CPU brings the figures of its core and its die, of which the worst stands. */
static void add_to_package(struct package_figures *package, const struct why_counters *counters,
			   int cpu)
{
	double core_throttles = amount(counters, "core_throttles", cpu);

	package->throttled_pct =
		fmax(package->throttled_pct, time_pct(counters, "pkg_throttled", cpu));
	package->ram_throttled_pct =
		fmax(package->ram_throttled_pct, time_pct(counters, "ram_throttled", cpu));
	package->temp_c = fmax(package->temp_c, fmax(amount(counters, "pkg_temp", cpu),
						     amount(counters, "core_temp", cpu)));
	package->throttles = fmax(package->throttles,
				  fmax(core_throttles, amount(counters, "pkg_throttles", cpu)));
	if (core_throttles > 0)
		cpuset_add(&package->throttled_cpus,
			   counters->catalogue->topology->cpus[cpu].number);
	add_status(&package->thermal, counters, "core_status", cpu);
	add_status(&package->thermal, counters, "pkg_status", cpu);
	add_status(&package->reasons, counters, "limit_reasons", cpu);
}

static bool zone_has(const struct zone *zone, const struct topology *topology, int cpu)
{
	const int *unit = topology->cpus[cpu].unit;

	return zone->domain == DOMAIN_PSYS ||
	       (topology->units[SCOPE_PACKAGE][unit[SCOPE_PACKAGE]].kernel_id == zone->package_id &&
		(zone->die_id < 0 ||
		 topology->units[SCOPE_DIE][unit[SCOPE_DIE]].kernel_id == zone->die_id));
}

static double zone_watts(const struct why_counters *counters, const struct zone *zone)
{
	static const char *const names[N_DOMAINS] = { [DOMAIN_PACKAGE] = "pkg_energy",
						      [DOMAIN_RAM] = "ram_energy",
						      [DOMAIN_PSYS] = "psys_energy" };
	const struct topology *topology = counters->catalogue->topology;
	const struct counter *energy =
		names[zone->domain] ? counter_of(counters, names[zone->domain]) : NULL;
	double watts = 0;
	int count = 0;

	if (!energy || !energy->wanted || (zone->die_id >= 0 && energy->scope > SCOPE_DIE))
		return NAN;
	for (int unit = 0; unit < topology->count[energy->scope]; unit++) {
		int cpu = topology->units[energy->scope][unit].first_cpu;

		if (zone_has(zone, topology, cpu)) {
			watts += rate_of(counters, energy, cpu);
			count++;
		}
	}
	return count ? watts : NAN;
}

void why_counters_fill(struct why_counters *counters, struct evidence *evidence)
{
	const struct settings *settings = &evidence->settings;
	const struct topology *topology = counters->catalogue->topology;

	rows_fill(&counters->rows, counters->interval);
	evidence->seconds = to_seconds(counters->interval->length_ns);
	free(evidence->cpus);
	free(evidence->packages);
	free(evidence->zone_watts);
	evidence->cpus = ALLOC(struct cpu_figures, settings->n_cpus);
	evidence->packages = ALLOC(struct package_figures, settings->n_packages);
	evidence->zone_watts = ALLOC(double, settings->n_zones);
	evidence->battery_w = amount(counters, "battery_power", 0);
	evidence->battery_j = amount(counters, "battery_energy", 0);
	evidence->gpu_idle_pct = time_pct(counters, "gpu_idle", 0);
	for (int package = 0; package < settings->n_packages; package++)
		start_package(&evidence->packages[package], counters,
			      topology->units[SCOPE_PACKAGE][package].first_cpu);
	FOR_EACH_SEEN_CPU(cpu, evidence) {
		fill_cpu(evidence, counters, cpu);
		add_to_package(&evidence->packages[topology->cpus[cpu].unit[SCOPE_PACKAGE]],
			       counters, cpu);
	}
	for (size_t i = 0; i < settings->n_zones; i++)
		evidence->zone_watts[i] = zone_watts(counters, &settings->zones[i].zone);
	evidence_weigh_load(evidence);
	gaps_fill(evidence, counters->catalogue);
}
