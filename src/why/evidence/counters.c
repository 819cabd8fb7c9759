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

void evidence_plan(struct evidence *evidence, struct columns *columns, bool all)
{
	struct catalogue *catalogue = columns->catalogue;
	const int *capacity = catalogue->topology->capacity;
	struct selection chosen FREED_BY(selection_free) = { 0 };
	struct names names FREED_BY(names_free) = { 0 };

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
	rows_init(&evidence->rows, catalogue->topology, &chosen, SCOPE_CPU);
	evidence->cpus = ALLOC(struct seen_cpu, capacity[SCOPE_CPU]);
	evidence->packages = ALLOC(struct package_figures, capacity[SCOPE_PACKAGE]);
}

void evidence_start(struct evidence *evidence, const struct interval *interval)
{
	if (!evidence->start.readings)
		interval_init(&evidence->start, interval->catalogue);
	interval_clear(&evidence->start, interval->catalogue);
	interval_merge(&evidence->start, interval, interval->catalogue);
}

/* The column's value for the CPU, or for its core or package. */
static double cell_of(const struct evidence *evidence, const char *key, enum scope scope, int cpu)
{
	const struct rows *rows = &evidence->rows;
	int row = rows->row_of[scope][rows->topology->cpus[cpu].unit[scope]];

	return row ? figure_at(rows, row, key) : NAN;
}

/* What an interval has of a counter, for the unit that holds one CPU. */
struct count {
	double amount, per_s; /* NAN unless it is read */
	uint64_t bits;
	bool is_wanted;
};

static struct count count_in(const struct interval *interval, const char *name, const char *variant,
			     int cpu)
{
	const struct counter *counter = catalogue_find(interval->catalogue, name, variant);

	if (!counter || !counter->wanted)
		return (struct count){ NAN, NAN };
	const int *unit = interval->catalogue->topology->cpus[cpu].unit;
	const struct reading *reading = interval_reading(interval, counter, unit[counter->scope]);
	double per_s = reading_rate(reading, counter);

	if (isnan(per_s))
		return (struct count){ NAN, NAN, 0, true };
	return (struct count){ reading_scaled(reading, counter), per_s, reading->bits, true };
}

static struct count count(const struct evidence *evidence, const char *name, int cpu)
{
	return count_in(evidence->interval, name, "", cpu);
}

/*
 * Intel SDM volume 4. A status bit holds only now. Its log bit, which lies `log_shift` higher,
 * stays set until software clears it, so that one counts only if it came on during the interval.
 */
static uint64_t status_bits(const struct evidence *evidence, const char *name, int cpu,
			    int log_shift)
{
	struct count end = count(evidence, name, cpu);
	struct count start =
		evidence->start.readings ? count_in(&evidence->start, name, "", cpu) : end;

	return end.bits | (isnan(start.amount) ? 0 : end.bits & ~start.bits) >> log_shift;
}

static void fill_cpu(struct evidence *evidence, int cpu)
{
	struct seen_cpu *figures = &evidence->cpus[cpu];
	const struct cpu_settings *settings = &evidence->settings.cpus[cpu];
	bool has_mperf = count(evidence, "mperf", cpu).is_wanted;
	double c7_pct = cell_of(evidence, "core_c7_pct", SCOPE_CORE, cpu);
	double steal_s = count(evidence, "steal_time", cpu).amount;
	double used_s = count(evidence, "busy_time", cpu).amount + fmax(steal_s, 0);
	double all_s = used_s + count(evidence, "idle_time", cpu).amount;

	figures->load_pct = all_s >= LEAST_LOAD_S ? 100 * used_s / all_s : NAN;
	figures->steal_pct = all_s >= LEAST_STEAL_S ? 100 * steal_s / all_s : NAN;
	for (size_t i = 0; i < settings->n_states; i++) {
		const char *name = settings->states[i].name;

		figures->states[i].time_pct =
			100 * count_in(evidence->interval, "state_time", name, cpu).per_s;
		figures->states[i].entries =
			count_in(evidence->interval, "state_usage", name, cpu).amount;
	}
	figures->active_pct = has_mperf ? cell_of(evidence, "busy_pct", SCOPE_CPU, cpu) : NAN;
	figures->mhz = cell_of(evidence, "bzy_mhz", SCOPE_CPU, cpu);
	/* cpufreq gives a glimpse, which stands for the interval only if the CPU never rested. */
	if (isnan(figures->mhz) &&
	    (evidence->is_copy ? figures->load_pct > 0
			       : figures->load_pct >= ALWAYS_BUSY_PCT && !evidence->load_has_ended))
		figures->mhz = cell_of(evidence, "cur_mhz", SCOPE_CPU, cpu);
	figures->tsc_mhz = cell_of(evidence, "tsc_mhz", SCOPE_CPU, cpu);
	figures->core_deep_pct = cell_of(evidence, "core_c6_pct", SCOPE_CORE, cpu) +
				 (count(evidence, "core_c7", cpu).is_wanted ? c7_pct : 0);
	figures->smis = count(evidence, "smi", cpu).amount;
}

static void start_package(struct evidence *evidence, int index)
{
	struct package_figures *package = &evidence->packages[index];
	int cpu = evidence->rows.topology->units[SCOPE_PACKAGE][index].first_cpu;

	*package = (struct package_figures){ cell_of(evidence, "pkg_w", SCOPE_PACKAGE, cpu),
					     .temp_c = NAN, .signs = { 0, 0, NAN, NAN, NAN } };
	for (int i = 0; i < N_PACKAGE_STATES; i++)
		package->residency_pct[i] =
			cell_of(evidence, phrase("pkg_c%d_pct", package_state_depths[i]).text,
				SCOPE_PACKAGE, cpu);
	if (evidence->settings.packages[index].cpu_number >= 0)
		evidence->package_w += package->watts;
}

/* Each CPU brings the figures of its core and its die, of which the worst stands. */
static void add_to_package(struct evidence *evidence, int cpu)
{
	const struct cpu *place = &evidence->rows.topology->cpus[cpu];
	struct package_figures *package = &evidence->packages[place->unit[SCOPE_PACKAGE]];
	struct throttle_signs *signs = &package->signs;
	double core_throttles = count(evidence, "core_throttles", cpu).amount;

	package->temp_c = fmax(package->temp_c, count(evidence, "pkg_temp", cpu).amount);
	package->temp_c = fmax(package->temp_c, count(evidence, "core_temp", cpu).amount);
	signs->limited_share =
		fmax(signs->limited_share, count(evidence, "pkg_throttled", cpu).per_s);
	signs->ram_limited_share =
		fmax(signs->ram_limited_share, count(evidence, "ram_throttled", cpu).per_s);
	signs->events = fmax(signs->events, count(evidence, "pkg_throttles", cpu).amount);
	signs->events = fmax(signs->events, core_throttles);
	if (core_throttles > 0)
		cpuset_add(&package->throttled_cpus, place->number);
	signs->status |= status_bits(evidence, "core_status", cpu, 1);
	signs->status |= status_bits(evidence, "pkg_status", cpu, 1);
	signs->reasons |= status_bits(evidence, "limit_reasons", cpu, 16);
	package->has_status |= !isnan(count(evidence, "core_status", cpu).amount) ||
			       !isnan(count(evidence, "pkg_status", cpu).amount);
}

static double zone_watts(const struct evidence *evidence, const struct zone *zone)
{
	static const char *const names[N_DOMAINS] = { "pkg_energy", "", "", "ram_energy",
						      "psys_energy" };
	const struct topology *topology = evidence->rows.topology;
	const struct counter *energy =
		catalogue_find(evidence->interval->catalogue, names[zone->domain], "");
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
			watts += count(evidence, energy->name, first).per_s;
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

static void explain(struct evidence *evidence, enum rule_input input, const char *name)
{
	const struct counter *counter = catalogue_find(evidence->interval->catalogue, name, "");
	struct reason *gap = &evidence->gaps[input];
	bool is_intels = input >= INPUT_THROTTLED_TIME;
	bool is_counted_load = input == INPUT_LOAD && (counter->wanted || !counter->why.obstacle);

	if (is_counted_load && evidence->is_copy)
		reason_give(gap, OBSTACLE_ABSENT, ON_THE_MACHINE,
			    "the tree's counters stand still");
	else if (is_counted_load)
		reason_give(gap, OBSTACLE_ABSENT, "watch for a second or more",
			    "the time was too short to tell the load");
	else if (is_intels && evidence->machine->identity.maker != MAKER_INTEL &&
		 !evidence->is_guest)
		reason_give(gap, OBSTACLE_ABSENT, "", ONLY_INTEL);
	else if (counter->wanted)
		reason_give(gap, OBSTACLE_FAULT, "", "%s could not be measured in this interval",
			    counter->what);
	else if (evidence->is_guest && input != INPUT_LOAD &&
		 counter->why.obstacle != OBSTACLE_DENIED)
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
		explain(evidence, INPUT_LOAD, "busy_time");
	FOR_EACH_SEEN_CPU(cpu, evidence) {
		const struct package_figures *package = &evidence->packages[cpu->package];
		bool is_loaded = cpuset_has(&evidence->load.loaded, cpu->number);
		const struct {
			double value;
			const char *counter;
		} inputs[N_COUNTED_INPUTS] = {
			[INPUT_ACTIVE_TIME] = { cpu->active_pct, "mperf" },
			[INPUT_CLOCK] = { is_loaded ? cpu->mhz : 0, "aperf" },
			[INPUT_WATTS] = { package->watts, "pkg_energy" },
			[INPUT_THROTTLED_TIME] = { package->signs.limited_share, "pkg_throttled" },
			[INPUT_CORE_SLEEP] = { cpu->core_deep_pct, "core_c6" },
			[INPUT_PACKAGE_SLEEP] = { package_time_pct(package, DEEP_STATE), "pkg_c6" },
			[INPUT_STATUS] = { package->has_status ? 0 : NAN, "core_status" },
			[INPUT_SMI] = { cpu->smis, "smi" },
		};

		for (enum rule_input input = 0; input < N_COUNTED_INPUTS; input++)
			if (isnan(inputs[input].value) && !gaps[input].obstacle)
				explain(evidence, input, inputs[input].counter);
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
static void fill_battery(struct evidence *evidence)
{
	const struct counter *power =
		catalogue_find(evidence->interval->catalogue, "battery_power", "");
	struct battery_figures *battery = &evidence->battery;
	double left_j = count(evidence, "battery_energy", 0).amount;
	double full_j = count(evidence, "battery_full", 0).amount;

	battery->exists = power->availability > UNAVAILABLE;
	battery->why = power->why;
	battery->watts = count(evidence, "battery_power", 0).amount;
	battery->gpu_w = figure_at(&evidence->rows, SUMMARY_ROW, "dgpu_w");
	battery->rest_w = battery->watts - evidence->package_w - fmax(battery->gpu_w, 0);
	battery->left_s = left_j / battery->watts;
	if (battery->rest_w < 0)
		battery->rest_w = battery->left_s = NAN;
	battery->full_j = full_j == 0 || left_j > 1.1 * full_j ? NAN : full_j;
	battery->health_pct = 100 * battery->full_j / count(evidence, "battery_design", 0).amount;
}

void evidence_fill(struct evidence *evidence, const struct interval *interval)
{
	const struct settings *settings = &evidence->settings;

	evidence->interval = interval;
	rows_fill(&evidence->rows, interval);
	evidence->seconds = to_seconds(interval->length_ns);
	free(evidence->zone_watts);
	evidence->zone_watts = ALLOC(double, settings->n_zones);
	evidence->platform_w = count(evidence, "psys_energy", 0).per_s;
	evidence->gpu_idle_pct = 100 * count(evidence, "gpu_idle", 0).per_s;
	evidence->package_w = 0;
	for (int package = 0; package < settings->n_packages; package++)
		start_package(evidence, package);
	for (int cpu = 0; cpu < settings->n_cpus; cpu++) {
		if (!settings->cpus[cpu].is_read)
			continue;
		fill_cpu(evidence, cpu);
		add_to_package(evidence, cpu);
	}
	for (size_t i = 0; i < settings->n_zones; i++)
		evidence->zone_watts[i] = zone_watts(evidence, &settings->zones[i].zone);
	fill_battery(evidence);
	evidence_weigh_load(evidence);
	fill_gaps(evidence, interval->catalogue);
}
