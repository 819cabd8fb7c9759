/* Fills in the evidence that comes from an interval, and says why any of it is missing. */
#include "machine/model.h"
#include "why/evidence/evidence.h"

#include <sys/param.h>

/* /proc/stat counts hundredths of a second, so fewer of them make no share worth judging. */
#define LEAST_LOAD_S 0.1
#define LEAST_STEAL_S 0.5

/* Figures that take a formula come from these columns; the rest are counters as they are. */
static const char *const column_keys[] = {
	"busy_pct",    "bzy_mhz",    "cur_mhz",    "tsc_mhz",     "core_c6_pct",
	"core_c7_pct", "pkg_w",      "pkg_c2_pct", "pkg_c3_pct",  "pkg_c6_pct",
	"pkg_c7_pct",  "pkg_c8_pct", "pkg_c9_pct", "pkg_c10_pct", "dgpu_w",
};

static const char *const cheap_counters[] = {
	"busy_time",      "idle_time",
	"steal_time",     "ram_energy",
	"psys_energy",    "pkg_throttled",
	"ram_throttled",  "pkg_temp",
	"pkg_throttles",  "pkg_status",
	"limit_reasons",  "battery_power",
	"battery_energy", NULL,
};

static const char *const costly_counters[] = {
	"state_time",  "state_usage", "smi",          "core_temp",      "core_throttles",
	"core_status", "gpu_idle",    "battery_full", "battery_design", NULL,
};

static bool is_among(const struct counter *counter, const char *const *names)
{
	while (*names && !counter_is(counter, *names))
		names++;
	return *names;
}

void why_counters_plan(struct why_counters *counters, struct columns *columns, bool all)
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
		if (is_among(catalogue->counters[i], cheap_counters) ||
		    (all && is_among(catalogue->counters[i], costly_counters)))
			catalogue_want(catalogue, catalogue->counters[i]);
	rows_init(&counters->rows, catalogue->topology, &chosen, SCOPE_CPU);
	selection_free(&chosen);
}

void why_counters_free(struct why_counters *counters)
{
	rows_free(&counters->rows);
	interval_free(&counters->start);
}

void why_counters_start(struct why_counters *counters, const struct interval *interval)
{
	if (!counters->start.readings)
		interval_init(&counters->start, counters->catalogue);
	interval_clear(&counters->start, counters->catalogue);
	if (interval)
		interval_merge(&counters->start, interval, counters->catalogue);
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
static const struct reading *reading_of(const struct interval *interval,
					const struct counter *counter, int cpu)
{
	if (!counter || !counter->wanted)
		return NULL;
	const struct reading *reading = interval_reading(
		interval, counter, interval->catalogue->topology->cpus[cpu].unit[counter->scope]);

	return reading->elapsed_ns && reading->state < READING_OWED ? reading : NULL;
}

static double amount_of(const struct why_counters *counters, const char *name, const char *variant,
			int cpu)
{
	const struct counter *counter = catalogue_find(counters->catalogue, name, variant);
	const struct reading *reading = reading_of(counters->interval, counter, cpu);

	return reading ? reading_scaled(reading, counter) : NAN;
}

static double rate_of(const struct why_counters *counters, const char *name, const char *variant,
		      int cpu)
{
	const struct counter *counter = catalogue_find(counters->catalogue, name, variant);

	return reading_rate(reading_of(counters->interval, counter, cpu), counter);
}

static double amount(const struct why_counters *counters, const char *name, int cpu)
{
	return amount_of(counters, name, "", cpu);
}

static double time_pct(const struct why_counters *counters, const char *name, int cpu)
{
	double share = rate_of(counters, name, "", cpu);

	return share > 1 ? 100 : 100 * share;
}

static void add_status(struct status_bits *status, const struct why_counters *counters,
		       const char *name, int cpu)
{
	const struct counter *counter = counter_of(counters, name);
	const struct reading *start = reading_of(&counters->start, counter, cpu);
	const struct reading *end = reading_of(counters->interval, counter, cpu);

	if (!end)
		return;
	status->is_read = true;
	status->now |= end->bits;
	status->gained |= start ? end->bits & ~start->bits : 0;
}

static void fill_cpu(struct evidence *evidence, const struct why_counters *counters, int cpu)
{
	struct seen_cpu *figures = &evidence->cpus[cpu];
	const struct cpu_settings *settings = &evidence->settings.cpus[cpu];
	double c7_pct = cell_of(counters, "core_c7_pct", SCOPE_CORE, cpu);
	double steal_s = amount(counters, "steal_time", cpu);
	double used_s = amount(counters, "busy_time", cpu) + fmax(steal_s, 0);
	double all_s = used_s + amount(counters, "idle_time", cpu);

	figures->load_pct = all_s >= LEAST_LOAD_S ? 100 * used_s / all_s : NAN;
	figures->steal_pct = all_s >= LEAST_STEAL_S ? 100 * steal_s / all_s : NAN;
	for (size_t i = 0; i < settings->n_states; i++) {
		const char *name = settings->states[i].name;

		figures->states[i].time_pct = 100 * rate_of(counters, "state_time", name, cpu);
		figures->states[i].entries = amount_of(counters, "state_usage", name, cpu);
	}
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
	package->watts = cell_of(counters, "pkg_w", SCOPE_PACKAGE, cpu);
	for (int i = 0; i < N_PACKAGE_STATES; i++)
		package->residency_pct[i] =
			cell_of(counters, phrase("pkg_c%d_pct", package_state_depths[i]).text,
				SCOPE_PACKAGE, cpu);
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
			watts += rate_of(counters, names[zone->domain], "", cpu);
			count++;
		}
	}
	return count ? watts : NAN;
}

static const struct {
	const char *counter;
	bool is_intels;
} counted_inputs[N_COUNTED_INPUTS] = {
	[INPUT_LOAD] = { .counter = "busy_time" },
	[INPUT_ACTIVE_TIME] = { .counter = "mperf" },
	[INPUT_CLOCK] = { .counter = "aperf" },
	[INPUT_WATTS] = { .counter = "pkg_energy" },
	[INPUT_THROTTLED_TIME] = { .counter = "pkg_throttled", .is_intels = true },
	[INPUT_CORE_SLEEP] = { .counter = "core_c6", .is_intels = true },
	[INPUT_PACKAGE_SLEEP] = { .counter = "pkg_c6", .is_intels = true },
	[INPUT_STATUS] = { .counter = "core_status", .is_intels = true },
	[INPUT_SMI] = { .counter = "smi", .is_intels = true },
};

/* perf offers fewer package states than some models have, so here only the model can tell. */
const struct counter *unread_package_state(const struct machine *machine,
					   const struct catalogue *catalogue)
{
	static const struct {
		const char *counter;
		unsigned trait;
	} states[] = { { "pkg_c7", HAS_PKG_C7 },
		       { "pkg_c8", HAS_PKG_C8 },
		       { "pkg_c9", HAS_PKG_C9 },
		       { "pkg_c10", HAS_PKG_C10 } };
	unsigned traits = model_of(&machine->identity).traits;

	for (size_t i = 0; i < ARRAY_SIZE(states); i++) {
		const struct counter *counter = catalogue_find(catalogue, states[i].counter, "");

		if (traits & states[i].trait && !counter->wanted)
			return counter;
	}
	return NULL;
}

/* Bits of the counted inputs that are missing for some CPU. */
static unsigned find_missing(const struct evidence *evidence)
{
	unsigned missing = 0;

	FOR_EACH_SEEN_CPU(cpu, evidence) {
		const struct package_figures *package = &evidence->packages[cpu->package];
		const double values[N_COUNTED_INPUTS] = {
			[INPUT_LOAD] = evidence->load.mean_pct,
			[INPUT_ACTIVE_TIME] = cpu->active_pct,
			[INPUT_CLOCK] =
				cpuset_has(&evidence->load.loaded, cpu->number) ? cpu->mhz : 0,
			[INPUT_WATTS] = package->watts,
			[INPUT_THROTTLED_TIME] = package->throttled_pct,
			[INPUT_CORE_SLEEP] = cpu->core_deep_pct,
			[INPUT_PACKAGE_SLEEP] = package_time_pct(package, DEEP_STATE),
			[INPUT_STATUS] = package->thermal.is_read ? 0 : NAN,
			[INPUT_SMI] = cpu->smis,
		};

		for (enum rule_input input = 0; input < N_COUNTED_INPUTS; input++)
			missing |= isnan(values[input]) ? 1U << input : 0;
	}
	return missing;
}

static void explain_load(struct reason *gap, const struct evidence *evidence,
			 const struct counter *counter)
{
	if (!counter->wanted)
		*gap = counter->why;
	if (evidence->is_copy)
		reason_give(gap, OBSTACLE_ABSENT, "run pwrstat on the machine itself",
			    "the tree's counters stand still");
	reason_give(gap, OBSTACLE_ABSENT, "watch for a second or more",
		    "the time was too short to tell the load");
}

static void explain(struct reason *gap, const struct evidence *evidence,
		    const struct counter *counter, bool is_intels)
{
	bool is_guest = evidence_is_guest(evidence);

	if (is_intels && evidence->machine->identity.maker != MAKER_INTEL && !is_guest)
		reason_give(gap, OBSTACLE_ABSENT, "", ONLY_INTEL);
	else if (counter->wanted)
		reason_give(gap, OBSTACLE_FAULT, "", "%s could not be measured in this interval",
			    counter->what);
	else if (is_guest && counter->why.obstacle != OBSTACLE_DENIED)
		reason_give(gap, OBSTACLE_ABSENT, ON_THE_HOST, GUEST_IS_BLIND);
	else if (counter->why.obstacle)
		*gap = counter->why;
	else
		reason_give(gap, OBSTACLE_ABSENT, "", "this machine does not report %s",
			    counter->what);
}

static void fill_gaps(struct evidence *evidence, const struct catalogue *catalogue)
{
	const struct counter *deeper = unread_package_state(evidence->machine, catalogue);
	unsigned missing = find_missing(evidence);

	for (enum rule_input input = 0; input < N_COUNTED_INPUTS; input++) {
		const struct counter *counter =
			catalogue_find(catalogue, counted_inputs[input].counter, "");
		struct reason *gap = &evidence->gaps[input];

		*gap = (struct reason){ 0 };
		if (missing >> input & 1 && input == INPUT_LOAD)
			explain_load(gap, evidence, counter);
		else if (missing >> input & 1)
			explain(gap, evidence, counter, counted_inputs[input].is_intels);
	}
	if (deeper && !(missing >> INPUT_PACKAGE_SLEEP & 1))
		reason_give(&evidence->gaps[INPUT_PACKAGE_SLEEP],
			    MAX(deeper->why.obstacle, OBSTACLE_FAULT), deeper->why.cure, "%s",
			    deeper->why.obstacle ? deeper->why.cause
						 : "a deep package state was not counted");
}

/*
 * A battery's figure lags by seconds, and may then be less than that of the parts. A gauge that
 * holds far more than when it is full does not know its capacity.
 */
static void fill_battery(struct evidence *evidence, const struct why_counters *counters)
{
	const struct counter *power = counter_of(counters, "battery_power");
	struct cell gpus = rows_cell(&counters->rows, SUMMARY_ROW, "dgpu_w");
	double watts = amount(counters, "battery_power", 0),
	       left_j = amount(counters, "battery_energy", 0),
	       full_j = amount(counters, "battery_full", 0);
	double gpu_w = cell_has_value(gpus) ? gpus.value : NAN;
	double rest_w = watts - evidence->package_w - fmax(gpu_w, 0);

	if (!(full_j > 0) || left_j > 1.1 * full_j)
		full_j = NAN;
	evidence->battery = (struct battery_figures){
		.exists = power->availability > UNAVAILABLE,
		.left_s = rest_w < 0 ? NAN : left_j / watts,
		.full_j = full_j,
		.health_pct = 100 * full_j / amount(counters, "battery_design", 0),
		.watts = watts,
		.why = power->why,
		.gpu_w = gpu_w,
		.rest_w = rest_w >= 0 ? rest_w : NAN,
	};
}

void why_counters_fill(struct why_counters *counters, const struct interval *interval,
		       struct evidence *evidence)
{
	const struct settings *settings = &evidence->settings;
	const struct topology *topology = counters->catalogue->topology;

	counters->interval = interval;
	rows_fill(&counters->rows, interval);
	evidence->seconds = to_seconds(counters->interval->length_ns);
	free(evidence->cpus);
	free(evidence->packages);
	free(evidence->zone_watts);
	evidence->cpus = ALLOC(struct seen_cpu, settings->n_cpus);
	evidence->packages = ALLOC(struct package_figures, settings->n_packages);
	evidence->zone_watts = ALLOC(double, settings->n_zones);
	evidence->platform_w = rate_of(counters, "psys_energy", "", 0);
	evidence->gpu_idle_pct = time_pct(counters, "gpu_idle", 0);
	evidence->package_w = 0;
	for (int package = 0; package < settings->n_packages; package++) {
		start_package(&evidence->packages[package], counters,
			      topology->units[SCOPE_PACKAGE][package].first_cpu);
		if (settings->packages[package].cpu_number >= 0)
			evidence->package_w += evidence->packages[package].watts;
	}
	for (int cpu = 0; cpu < settings->n_cpus; cpu++) {
		if (!settings->cpus[cpu].is_read)
			continue;
		fill_cpu(evidence, counters, cpu);
		add_to_package(&evidence->packages[topology->cpus[cpu].unit[SCOPE_PACKAGE]],
			       counters, cpu);
	}
	for (size_t i = 0; i < settings->n_zones; i++)
		evidence->zone_watts[i] = zone_watts(counters, &settings->zones[i].zone);
	fill_battery(evidence, counters);
	evidence_weigh_load(evidence);
	fill_gaps(evidence, counters->catalogue);
}
