#include "why/evidence/counters.h"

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

static const char *const counter_names[] = {
	"busy_time",   "idle_time",  "steal_time",     "state_time",    "state_usage",
	"smi",         "ram_energy", "psys_energy",    "pkg_throttled", "ram_throttled",
	"core_temp",   "pkg_temp",   "core_throttles", "pkg_throttles", "gpu_idle",
	"core_status", "pkg_status", "limit_reasons",
};

static bool is_needed(const struct counter *counter)
{
	for (size_t i = 0; i < ARRAY_SIZE(counter_names); i++)
		if (counter_is(counter, counter_names[i]))
			return true;
	return false;
}

void survey_plan(struct survey *survey, struct columns *columns)
{
	struct catalogue *catalogue = columns->catalogue;
	struct selection chosen = { 0 };

	*survey = (struct survey){ .catalogue = catalogue };
	for (size_t i = 0; i < ARRAY_SIZE(column_keys); i++) {
		struct column *column = columns_by_key(columns, column_keys[i]);

		if (column_offer(column, catalogue) == OFFER_READY)
			selection_add(&chosen, column);
	}
	selection_want(&chosen, catalogue);
	for (size_t i = 0; i < catalogue->count; i++)
		if (is_needed(catalogue->counters[i]) &&
		    catalogue_offer(catalogue, catalogue->counters[i]) == OFFER_READY)
			catalogue->counters[i]->wanted = true;
	sheet_init(&survey->sheet, catalogue->topology, &chosen, SCOPE_CPU);
	selection_free(&chosen);
}

void survey_free(struct survey *survey)
{
	sheet_free(&survey->sheet);
}

/* The column's value for the CPU, or for its core or package. */
static double cell_of(const struct survey *survey, const char *key, enum scope scope, int cpu)
{
	const struct sheet *sheet = &survey->sheet;
	int row = sheet->row_of[scope][sheet->topology->cpus[cpu].unit[scope]];
	struct cell cell = sheet_cell(sheet, row, key);

	return row && cell_has_value(cell) ? cell.value : NAN;
}

static const struct counter *counter_of(const struct survey *survey, const char *name)
{
	return catalogue_find(survey->catalogue, name, "");
}

/* That of the unit which holds the CPU; NULL unless it has a value. */
static const struct reading *reading_of(const struct survey *survey,
					const struct interval *interval,
					const struct counter *counter, int cpu)
{
	if (!counter || !counter->wanted)
		return NULL;
	const struct reading *reading = interval_reading(
		interval, counter, survey->catalogue->topology->cpus[cpu].unit[counter->scope]);

	return reading->elapsed_ns && reading->state != READING_LOST ? reading : NULL;
}

static double amount_of(const struct survey *survey, const struct counter *counter, int cpu)
{
	const struct reading *reading = reading_of(survey, survey->interval, counter, cpu);

	return reading ? reading->value * counter->scale : NAN;
}

static double rate_of(const struct survey *survey, const struct counter *counter, int cpu)
{
	const struct reading *reading = reading_of(survey, survey->interval, counter, cpu);

	return reading ? reading->value * counter->scale / to_seconds(reading->elapsed_ns) : NAN;
}

static double amount(const struct survey *survey, const char *name, int cpu)
{
	return amount_of(survey, counter_of(survey, name), cpu);
}

static double time_pct(const struct survey *survey, const char *name, int cpu)
{
	double share = rate_of(survey, counter_of(survey, name), cpu);

	return share > 1 ? 100 : 100 * share;
}

static void add_status(struct status *status, const struct survey *survey, const char *name,
		       int cpu)
{
	const struct counter *counter = counter_of(survey, name);
	const struct reading *start = reading_of(survey, survey->start, counter, cpu);
	const struct reading *end = reading_of(survey, survey->interval, counter, cpu);

	if (!end)
		return;
	status->is_read = true;
	status->now |= end->bits;
	status->gained |= start ? end->bits & ~start->bits : 0;
}

static void fill_load(struct cpu_figures *figures, const struct survey *survey, int cpu)
{
	double steal_s = amount(survey, "steal_time", cpu);
	double used_s = amount(survey, "busy_time", cpu) + fmax(steal_s, 0);
	double all_s = used_s + amount(survey, "idle_time", cpu);

	figures->load_pct = all_s >= LEAST_LOAD_S ? 100 * used_s / all_s : NAN;
	figures->steal_pct = all_s >= LEAST_STEAL_S ? 100 * steal_s / all_s : NAN;
}

static void fill_states(struct cpu_figures *figures, const struct cpu_settings *settings,
			const struct survey *survey, int cpu)
{
	for (size_t i = 0; i < settings->n_states; i++) {
		const char *name = settings->states[i].name;

		figures->states[i] = (struct state_figures){
			100 * rate_of(survey, catalogue_find(survey->catalogue, "state_time", name),
				      cpu),
			amount_of(survey, catalogue_find(survey->catalogue, "state_usage", name),
				  cpu),
		};
	}
}

static void fill_cpu(struct evidence *evidence, const struct survey *survey, int cpu)
{
	struct cpu_figures *figures = &evidence->cpus[cpu];
	double c7_pct = cell_of(survey, "core_c7_pct", SCOPE_CORE, cpu);

	fill_load(figures, survey, cpu);
	fill_states(figures, &evidence->settings.cpus[cpu], survey, cpu);
	figures->active_pct = counter_of(survey, "mperf")->wanted
				      ? cell_of(survey, "busy_pct", SCOPE_CPU, cpu)
				      : NAN;
	figures->mhz = cell_of(survey, "bzy_mhz", SCOPE_CPU, cpu);
	/* cpufreq gives a glimpse, which stands for the interval only if the CPU never rested. */
	if (isnan(figures->mhz) &&
	    (evidence->is_copy ? figures->load_pct > 0
			       : figures->load_pct >= CEASELESS_PCT && !survey->load_has_ended))
		figures->mhz = cell_of(survey, "cur_mhz", SCOPE_CPU, cpu);
	figures->tsc_mhz = cell_of(survey, "tsc_mhz", SCOPE_CPU, cpu);
	figures->core_deep_pct = cell_of(survey, "core_c6_pct", SCOPE_CORE, cpu) +
				 (counter_of(survey, "core_c7")->wanted ? c7_pct : 0);
	figures->smis = amount(survey, "smi", cpu);
}

static void start_package(struct package_figures *package, const struct survey *survey, int cpu)
{
	char key[MAX_COLUMN_NAME];

	package->watts = cell_of(survey, "pkg_w", SCOPE_PACKAGE, cpu);
	for (int i = 0; i < N_PACKAGE_STATES; i++) {
		snprintf(key, sizeof(key), "pkg_c%d_pct", package_state_depths[i]);
		package->residency_pct[i] = cell_of(survey, key, SCOPE_PACKAGE, cpu);
	}
	package->throttled_pct = package->ram_throttled_pct = NAN;
	package->temp_c = package->throttles = NAN;
}

/* Each CPU brings the figures of its core and its die, of which the worst stands. */
static void add_to_package(struct package_figures *package, const struct survey *survey, int cpu)
{
	double core_throttles = amount(survey, "core_throttles", cpu);

	package->throttled_pct =
		fmax(package->throttled_pct, time_pct(survey, "pkg_throttled", cpu));
	package->ram_throttled_pct =
		fmax(package->ram_throttled_pct, time_pct(survey, "ram_throttled", cpu));
	package->temp_c = fmax(package->temp_c, fmax(amount(survey, "pkg_temp", cpu),
						     amount(survey, "core_temp", cpu)));
	package->throttles = fmax(package->throttles,
				  fmax(core_throttles, amount(survey, "pkg_throttles", cpu)));
	if (core_throttles > 0)
		cpuset_add(&package->throttled_cpus, survey->catalogue->topology->cpus[cpu].number);
	add_status(&package->thermal, survey, "core_status", cpu);
	add_status(&package->thermal, survey, "pkg_status", cpu);
	add_status(&package->reasons, survey, "limit_reasons", cpu);
}

static bool zone_has(const struct zone *zone, const struct topology *topology, int cpu)
{
	const int *unit = topology->cpus[cpu].unit;

	return zone->domain == DOMAIN_PSYS ||
	       (topology->units[SCOPE_PACKAGE][unit[SCOPE_PACKAGE]].kernel_id == zone->package_id &&
		(zone->die_id < 0 ||
		 topology->units[SCOPE_DIE][unit[SCOPE_DIE]].kernel_id == zone->die_id));
}

static double zone_watts(const struct survey *survey, const struct zone *zone)
{
	static const char *const names[N_DOMAINS] = { [DOMAIN_PACKAGE] = "pkg_energy",
						      [DOMAIN_RAM] = "ram_energy",
						      [DOMAIN_PSYS] = "psys_energy" };
	const struct topology *topology = survey->catalogue->topology;
	const struct counter *energy =
		names[zone->domain] ? counter_of(survey, names[zone->domain]) : NULL;
	double watts = 0;
	int count = 0;

	if (!energy || !energy->wanted || (zone->die_id >= 0 && energy->scope > SCOPE_DIE))
		return NAN;
	for (int unit = 0; unit < topology->count[energy->scope]; unit++) {
		int cpu = topology->units[energy->scope][unit].first_cpu;

		if (zone_has(zone, topology, cpu)) {
			watts += rate_of(survey, energy, cpu);
			count++;
		}
	}
	return count ? watts : NAN;
}

static struct reason gap_of(const struct survey *survey, const struct evidence *evidence,
			    const char *name)
{
	const struct counter *counter = counter_of(survey, name);
	struct reason why = { 0 };

	if (counter->wanted)
		reason_give(&why, OBSTACLE_ABSENT, "", "%s could not be measured in this interval",
			    counter->what);
	else if (evidence_is_guest(evidence) && counter->why.obstacle != OBSTACLE_DENIED)
		reason_give(&why, OBSTACLE_ABSENT, ON_THE_HOST, GUEST_IS_BLIND);
	else if (counter->why.obstacle)
		why = counter->why;
	else
		reason_give(&why, OBSTACLE_ABSENT, "", "this machine does not report %s",
			    counter->what);
	return why;
}

static struct reason intel_gap_of(const struct survey *survey, const struct evidence *evidence,
				  const char *name)
{
	struct reason why = { 0 };

	if (evidence->machine->identity.maker == MAKER_INTEL || evidence_is_guest(evidence))
		return gap_of(survey, evidence, name);
	reason_give(&why, OBSTACLE_ABSENT, "", ONLY_INTEL);
	return why;
}

static void fill_gaps(struct evidence *evidence, const struct survey *survey)
{
	struct gaps *gaps = &evidence->gaps;

	*gaps = (struct gaps){ .watts = gap_of(survey, evidence, "pkg_energy"),
			       .core_sleep = intel_gap_of(survey, evidence, "core_c6"),
			       .package_sleep = intel_gap_of(survey, evidence, "pkg_c6"),
			       .status = intel_gap_of(survey, evidence, "core_status"),
			       .smi = intel_gap_of(survey, evidence, "smi") };
	if (!counter_of(survey, "busy_time")->wanted)
		gaps->load = counter_of(survey, "busy_time")->why;
	if (evidence->is_copy && !gaps->load.obstacle)
		reason_give(&gaps->load, OBSTACLE_ABSENT, "run pwrstat on the machine itself",
			    "the tree's counters stand still");
	reason_give(&gaps->load, OBSTACLE_ABSENT, "watch for a second or more",
		    "the time was too short to tell the load");
}

void survey_fill(struct survey *survey, struct evidence *evidence)
{
	const struct settings *settings = &evidence->settings;
	const struct topology *topology = survey->catalogue->topology;

	sheet_fill(&survey->sheet, survey->interval);
	evidence->seconds = to_seconds(survey->interval->length_ns);
	evidence->cpus = ALLOC(struct cpu_figures, settings->n_cpus);
	evidence->packages = ALLOC(struct package_figures, settings->n_packages);
	evidence->zone_watts = ALLOC(double, settings->n_zones);
	evidence->gpu_idle_pct = time_pct(survey, "gpu_idle", 0);
	for (int package = 0; package < settings->n_packages; package++)
		start_package(&evidence->packages[package], survey,
			      topology->units[SCOPE_PACKAGE][package].first_cpu);
	FOR_EACH_SEEN_CPU(cpu, evidence)
	{
		fill_cpu(evidence, survey, cpu);
		add_to_package(&evidence->packages[topology->cpus[cpu].unit[SCOPE_PACKAGE]], survey,
			       cpu);
	}
	for (size_t i = 0; i < settings->n_zones; i++)
		evidence->zone_watts[i] = zone_watts(survey, &settings->zones[i].zone);
	fill_gaps(evidence, survey);
	evidence_weigh_load(evidence);
}
