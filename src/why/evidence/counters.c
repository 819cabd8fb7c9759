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

#define CHEAP_COUNTERS                                                                       \
	"busy_time idle_time steal_time ram_energy psys_energy pkg_throttled ram_throttled " \
	"pkg_temp pkg_throttles pkg_status limit_reasons battery_power battery_energy"
#define COSTLY_COUNTERS                                                                          \
	"state_time state_usage smi core_temp core_throttles core_status gpu_idle battery_full " \
	"battery_design"

void why_counters_plan(struct why_counters *counters, struct columns *columns, bool all)
{
	struct catalogue *catalogue = columns->catalogue;
	struct selection chosen = { 0 };
	struct names names = { 0 };

	names_split(&names, all ? CHEAP_COUNTERS " " COSTLY_COUNTERS : CHEAP_COUNTERS, " ");
	for (size_t i = 0; i < ARRAY_SIZE(column_keys); i++) {
		struct column *column = columns_by_key(columns, column_keys[i]);

		if (column_probe(column, catalogue) == AVAILABLE)
			selection_add(&chosen, column);
	}
	selection_want(&chosen, catalogue);
	for (size_t i = 0; i < catalogue->count; i++)
		if (names_have(&names, catalogue->counters[i]->name))
			catalogue_want(catalogue, catalogue->counters[i]);
	rows_init(&counters->rows, catalogue->topology, &chosen, SCOPE_CPU);
	selection_free(&chosen);
	names_free(&names);
}

void why_counters_free(struct why_counters *counters)
{
	rows_free(&counters->rows);
	interval_free(&counters->start);
}

void why_counters_start(struct why_counters *counters, const struct interval *interval)
{
	if (!counters->start.readings)
		interval_init(&counters->start, interval->catalogue);
	interval_clear(&counters->start, interval->catalogue);
	interval_merge(&counters->start, interval, interval->catalogue);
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

/* What an interval has of a counter, for the unit that holds one CPU. */
struct count {
	bool is_wanted, is_read;
	double amount, per_s, time_pct; /* NAN unless it is read */
	uint64_t bits;
};

static struct count count_in(const struct interval *interval, const char *name, const char *variant,
			     int cpu)
{
	const struct counter *counter = catalogue_find(interval->catalogue, name, variant);

	if (!counter || !counter->wanted)
		return (struct count){ false, false, NAN, NAN, NAN };
	const int *unit = interval->catalogue->topology->cpus[cpu].unit;
	const struct reading *reading = interval_reading(interval, counter, unit[counter->scope]);
	double per_s = reading_rate(reading, counter);

	if (isnan(per_s))
		return (struct count){ true, false, NAN, NAN, NAN };
	return (struct count){
		true,         true, reading_scaled(reading, counter), per_s, 100 * fmin(per_s, 1),
		reading->bits
	};
}

static struct count count(const struct why_counters *counters, const char *name, int cpu)
{
	return count_in(counters->interval, name, "", cpu);
}

static void add_status(struct status_bits *status, const struct why_counters *counters,
		       const char *name, int cpu)
{
	struct count end = count(counters, name, cpu);
	struct count start =
		counters->start.readings ? count_in(&counters->start, name, "", cpu) : end;

	status->is_read |= end.is_read;
	status->now |= end.bits;
	status->gained |= start.is_read ? end.bits & ~start.bits : 0;
}

static void fill_cpu(struct evidence *evidence, const struct why_counters *counters, int cpu)
{
	struct seen_cpu *figures = &evidence->cpus[cpu];
	const struct cpu_settings *settings = &evidence->settings.cpus[cpu];
	bool has_mperf = count(counters, "mperf", cpu).is_wanted;
	double c7_pct = cell_of(counters, "core_c7_pct", SCOPE_CORE, cpu);
	double steal_s = count(counters, "steal_time", cpu).amount;
	double used_s = count(counters, "busy_time", cpu).amount + fmax(steal_s, 0);
	double all_s = used_s + count(counters, "idle_time", cpu).amount;

	figures->load_pct = all_s >= LEAST_LOAD_S ? 100 * used_s / all_s : NAN;
	figures->steal_pct = all_s >= LEAST_STEAL_S ? 100 * steal_s / all_s : NAN;
	for (size_t i = 0; i < settings->n_states; i++) {
		const char *name = settings->states[i].name;

		figures->states[i].time_pct =
			100 * count_in(counters->interval, "state_time", name, cpu).per_s;
		figures->states[i].entries =
			count_in(counters->interval, "state_usage", name, cpu).amount;
	}
	figures->active_pct = has_mperf ? cell_of(counters, "busy_pct", SCOPE_CPU, cpu) : NAN;
	figures->mhz = cell_of(counters, "bzy_mhz", SCOPE_CPU, cpu);
	/* cpufreq gives a glimpse, which stands for the interval only if the CPU never rested. */
	if (isnan(figures->mhz) &&
	    (evidence->is_copy ? figures->load_pct > 0
			       : figures->load_pct >= ALWAYS_BUSY_PCT && !counters->load_has_ended))
		figures->mhz = cell_of(counters, "cur_mhz", SCOPE_CPU, cpu);
	figures->tsc_mhz = cell_of(counters, "tsc_mhz", SCOPE_CPU, cpu);
	figures->core_deep_pct = cell_of(counters, "core_c6_pct", SCOPE_CORE, cpu) +
				 (count(counters, "core_c7", cpu).is_wanted ? c7_pct : 0);
	figures->smis = count(counters, "smi", cpu).amount;
}

static void start_package(struct package_figures *package, const struct why_counters *counters,
			  int cpu)
{
	package->watts = cell_of(counters, "pkg_w", SCOPE_PACKAGE, cpu);
	for (int i = 0; i < N_PACKAGE_STATES; i++)
		package->residency_pct[i] =
			cell_of(counters, phrase("pkg_c%d_pct", package_state_depths[i]).text,
				SCOPE_PACKAGE, cpu);
	package->throttled_pct = package->ram_throttled_pct = package->temp_c = package->throttles =
		NAN;
}

/* Each CPU brings the figures of its core and its die, of which the worst stands. */
static void add_to_package(struct package_figures *package, const struct why_counters *counters,
			   int cpu)
{
	double core_throttles = count(counters, "core_throttles", cpu).amount;

	package->throttled_pct =
		fmax(package->throttled_pct, count(counters, "pkg_throttled", cpu).time_pct);
	package->ram_throttled_pct =
		fmax(package->ram_throttled_pct, count(counters, "ram_throttled", cpu).time_pct);
	package->temp_c = fmax(package->temp_c, fmax(count(counters, "pkg_temp", cpu).amount,
						     count(counters, "core_temp", cpu).amount));
	package->throttles =
		fmax(package->throttles,
		     fmax(core_throttles, count(counters, "pkg_throttles", cpu).amount));
	if (core_throttles > 0)
		cpuset_add(&package->throttled_cpus, counters->rows.topology->cpus[cpu].number);
	add_status(&package->thermal, counters, "core_status", cpu);
	add_status(&package->thermal, counters, "pkg_status", cpu);
	add_status(&package->reasons, counters, "limit_reasons", cpu);
}

static double zone_watts(const struct why_counters *counters, const struct zone *zone)
{
	static const char *const names[N_DOMAINS] = { "pkg_energy", "", "", "ram_energy",
						      "psys_energy" };
	const struct topology *topology = counters->rows.topology;
	const struct counter *energy =
		catalogue_find(counters->interval->catalogue, names[zone->domain], "");
	double watts = 0;
	int n_units = 0;

	if (!energy || !energy->wanted || (zone->die_id >= 0 && energy->scope > SCOPE_DIE))
		return NAN;
	for (int unit = 0; unit < topology->count[energy->scope]; unit++) {
		int first = topology->units[energy->scope][unit].first_cpu;
		const struct cpu *cpu = &topology->cpus[first];

		if (zone->domain == DOMAIN_PSYS ||
		    (topology_kernel_id(topology, cpu, SCOPE_PACKAGE) == zone->package_id &&
		     (zone->die_id < 0 ||
		      topology_kernel_id(topology, cpu, SCOPE_DIE) == zone->die_id))) {
			watts += count(counters, energy->name, first).per_s;
			n_units++;
		}
	}
	return n_units ? watts : NAN;
}

/* perf offers fewer package states than some models have, so here only the model can tell. */
const struct counter *unread_package_state(const struct machine *machine,
					   const struct catalogue *catalogue)
{
	static const unsigned traits[] = { [7] = HAS_PKG_C7, HAS_PKG_C8, HAS_PKG_C9, HAS_PKG_C10 };

	for (size_t depth = 0; depth < ARRAY_SIZE(traits); depth++) {
		const struct counter *counter =
			catalogue_find(catalogue, phrase("pkg_c%zu", depth).text, "");

		if (model_of(&machine->identity).traits & traits[depth] && !counter->wanted)
			return counter;
	}
	return NULL;
}

static void explain_load(struct reason *gap, const struct evidence *evidence,
			 const struct counter *counter)
{
	if (!counter->wanted)
		*gap = counter->why;
	if (evidence->is_copy)
		reason_give(gap, OBSTACLE_ABSENT, ON_THE_MACHINE,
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
	struct reason *gaps = evidence->gaps;

	memset(gaps, 0, N_COUNTED_INPUTS * sizeof(*gaps));
	if (isnan(evidence->load.mean_pct))
		explain_load(&gaps[INPUT_LOAD], evidence,
			     catalogue_find(catalogue, "busy_time", ""));
	FOR_EACH_SEEN_CPU(cpu, evidence) {
		const struct package_figures *package = &evidence->packages[cpu->package];
		bool is_loaded = cpuset_has(&evidence->load.loaded, cpu->number);
		const struct {
			double value;
			const char *counter;
			bool is_intels;
		} inputs[N_COUNTED_INPUTS] = {
			[INPUT_ACTIVE_TIME] = { cpu->active_pct, "mperf" },
			[INPUT_CLOCK] = { is_loaded ? cpu->mhz : 0, "aperf" },
			[INPUT_WATTS] = { package->watts, "pkg_energy" },
			[INPUT_THROTTLED_TIME] = { package->throttled_pct, "pkg_throttled", true },
			[INPUT_CORE_SLEEP] = { cpu->core_deep_pct, "core_c6", true },
			[INPUT_PACKAGE_SLEEP] = { package_time_pct(package, DEEP_STATE), "pkg_c6",
						  true },
			[INPUT_STATUS] = { package->thermal.is_read ? 0 : NAN, "core_status",
					   true },
			[INPUT_SMI] = { cpu->smis, "smi", true },
		};

		for (enum rule_input input = 0; input < N_COUNTED_INPUTS; input++)
			if (isnan(inputs[input].value) && !gaps[input].obstacle)
				explain(&gaps[input], evidence,
					catalogue_find(catalogue, inputs[input].counter, ""),
					inputs[input].is_intels);
	}
	if (deeper && !gaps[INPUT_PACKAGE_SLEEP].obstacle)
		reason_give(&gaps[INPUT_PACKAGE_SLEEP], MAX(deeper->why.obstacle, OBSTACLE_FAULT),
			    deeper->why.cure, "%s",
			    deeper->why.obstacle ? deeper->why.cause
						 : "a deep package state was not counted");
}

/*
 * A battery's figure lags by seconds, and may then be less than that of the parts. A gauge that
 * holds far more than when it is full does not know its capacity.
 */
static void fill_battery(struct evidence *evidence, const struct why_counters *counters)
{
	const struct counter *power =
		catalogue_find(counters->interval->catalogue, "battery_power", "");
	struct cell gpus = rows_cell(&counters->rows, SUMMARY_ROW, "dgpu_w");
	double watts = count(counters, "battery_power", 0).amount,
	       left_j = count(counters, "battery_energy", 0).amount,
	       full_j = count(counters, "battery_full", 0).amount;
	double gpu_w = cell_has_value(gpus) ? gpus.value : NAN;
	double rest_w = watts - evidence->package_w - fmax(gpu_w, 0);

	if (!(full_j > 0) || left_j > 1.1 * full_j)
		full_j = NAN;
	evidence->battery = (struct battery_figures){
		.exists = power->availability > UNAVAILABLE,
		.left_s = rest_w < 0 ? NAN : left_j / watts,
		.full_j = full_j,
		.health_pct = 100 * full_j / count(counters, "battery_design", 0).amount,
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
	const struct topology *topology = counters->rows.topology;

	counters->interval = interval;
	rows_fill(&counters->rows, interval);
	evidence->seconds = to_seconds(interval->length_ns);
	free(evidence->cpus);
	free(evidence->packages);
	free(evidence->zone_watts);
	evidence->cpus = ALLOC(struct seen_cpu, settings->n_cpus);
	evidence->packages = ALLOC(struct package_figures, settings->n_packages);
	evidence->zone_watts = ALLOC(double, settings->n_zones);
	evidence->platform_w = count(counters, "psys_energy", 0).per_s;
	evidence->gpu_idle_pct = count(counters, "gpu_idle", 0).time_pct;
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
	fill_gaps(evidence, interval->catalogue);
}
