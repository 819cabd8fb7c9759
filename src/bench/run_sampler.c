#include "bench/run_sampler.h"

#include "app/say.h"
#include "base/units.h"
#include "column/formulas.h"
#include "os/clock.h"
#include "sample/throttle.h"

#include <math.h>
#include <sys/resource.h>

#define HIDDEN_COLUMN(counter, its_scope)                                                    \
	{                                                                                    \
		"bench " counter, "bench_" counter, "", UNIT_NUMBER, its_scope, COMBINE_SUM, \
			.methods = {                                                         \
				{ formula_amount, { counter } }                              \
			}                                                                    \
	}

/* Measured for the warnings alone. The kernel's counts of throttling take no privilege. */
static const struct column_def hidden_columns[] = {
	HIDDEN_COLUMN("busy_time", SCOPE_CPU),
	HIDDEN_COLUMN("core_throttles", SCOPE_CORE),
	HIDDEN_COLUMN("pkg_throttles", SCOPE_PACKAGE),
};

static bool has_mean(const struct column *column)
{
	return combine_is_arithmetic(column->combine) && !column_is_of_devices(column);
}

/* Reading a battery can take long enough to lengthen a run, so it is the last resort. */
static void add_energies(struct names *keys, struct columns *columns)
{
	struct column *battery = columns_by_key(columns, "battery_w");
	struct column *total = columns_built_in(columns, "total_j");
	const struct topology *topology = columns->catalogue->topology;
	bool has_total = topology->count[SCOPE_DEVICE] &&
			 column_probe(total, columns->catalogue) == AVAILABLE;
	bool has_devices = topology_has_devices(topology, DEVICES_DISCRETE_GPUS) ||
			   topology_has_devices(topology, DEVICES_METERS);

	/* With GPUs or a meter the whole machine comes first, and so decides the comparison. */
	if (has_total && has_devices)
		names_add(keys, total->key);
	for (size_t i = 0; i < columns->count; i++) {
		struct column *column = columns->items[i];

		if (column_is_energy(column) && has_mean(column) &&
		    (has_devices || column->paired->def->appears == EVERYWHERE) &&
		    column_probe(column, columns->catalogue) == AVAILABLE)
			names_add(keys, column->key);
	}
	if (!keys->count && column_probe(battery, columns->catalogue) == AVAILABLE)
		names_add(keys, battery->key);
	if (!keys->count && has_total)
		names_add(keys, total->key);
}

/* Without --show: the energy of each domain that has any, and what is enabled, added or gated. */
static struct selection choose(struct session *session, const struct trial_options *options)
{
	struct columns *columns = &session->meter.columns;
	struct column_request column_request = options->shared.column_request;
	struct names energies = { 0 };
	struct selection chosen;

	if (!column_request.show.count) {
		add_energies(&energies, columns);
		names_add(&energies, "package"); /* an empty list would bring the usual columns */
		column_request.show = energies;
	}
	selection_make(&chosen, columns, &session->meter.machine, &column_request, FOR_LOG);
	for (size_t i = 0; i < options->n_gates; i++) {
		struct column *gated = columns_find(columns, options->gates[i].word);

		if (gated)
			column_probe(gated, columns->catalogue);
		selection_add(&chosen, gated);
	}
	names_free(&energies);
	return chosen;
}

static int add_figures(struct session *session, struct benchmark *benchmark,
		       struct selection *measured)
{
	const struct column_request *request = &session->options->column_request;
	struct selection chosen = choose(session, &benchmark->options->trial);
	int status = STATUS_OK;

	for (size_t i = 0; i < chosen.count && status == STATUS_OK; i++) {
		struct column *column = chosen.items[i];
		bool is_named = column_request_names(request, &session->meter.columns, column);
		bool is_battery = strcmp(column->key, "battery_w") == 0;

		if (benchmark_owns_key(benchmark, column->key)) {
			status = say_bad_usage("--add: bench has a column '%s' already",
					       column->key);
		} else if (has_mean(column)) {
			benchmark_add_column(benchmark, column,
					     is_named || request->show.count ||
						     !(column->paired || is_battery));
			if (is_battery && !column->paired)
				benchmark_add_energy_of(benchmark, column, "battery_j");
			selection_add(measured, column);
			selection_add(measured, column->paired);
		} else if (is_named) {
			status = say_bad_usage("'%s' has no mean for the whole machine, so bench "
					       "cannot compare it",
					       column->name);
		}
	}
	selection_free(&chosen);
	return status;
}

static void explain_lack_of_energy(struct session *session, const struct trial *trial)
{
	struct column *energy = columns_by_key(&session->meter.columns, "pkg_j");

	if (session->options->column_request.show.count ||
	    column_probe(energy, &session->meter.catalogue) == AVAILABLE)
		return;
	notices_add(&session->meter.notices, "no %s: %s",
		    trial->n_figures > 1 ? "package energy"
					 : "energy figures, so only time is compared",
		    reason_text(energy->why).text);
}

static void add_hidden_column(struct selection *measured, struct column *column,
			      struct session *session)
{
	if (column_probe(column, &session->meter.catalogue) == AVAILABLE)
		selection_add(measured, column);
}

int run_sampler_plan(struct run_sampler *run_sampler, struct session *session,
		     struct benchmark *benchmark)
{
	struct columns *columns = &session->meter.columns;
	struct counter *left = catalogue_find(columns->catalogue, "battery_energy", "");
	struct selection measured = { 0 };
	int status = add_figures(session, benchmark, &measured);

	explain_lack_of_energy(session, &benchmark->trial);
	add_hidden_column(&measured, columns_by_key(columns, "throttle"), session);
	add_hidden_column(&measured, columns_by_key(columns, "pkg_throttled_pct"), session);
	for (size_t i = 0; i < ARRAY_SIZE(hidden_columns); i++)
		add_hidden_column(&measured, columns_add(columns, &hidden_columns[i], ""), session);
	selection_want(&measured, &session->meter.catalogue);
	if (selection_has(&measured, columns_by_key(columns, "battery_w")))
		left->wanted |= catalogue_probe(columns->catalogue, left) == AVAILABLE;
	benchmark->energy_has_noise =
		benchmark_best_energy(benchmark) != NO_FIGURE &&
		machine_filters_energy(&session->meter.machine, &session->meter.root,
				       !session->options->no_msr);
	run_sampler->session = session;
	rows_init(&run_sampler->rows, &session->meter.machine.topology, &measured, SCOPE_SYSTEM);
	selection_free(&measured);
	return status;
}

void run_sampler_free(struct run_sampler *run_sampler)
{
	rows_free(&run_sampler->rows);
}

static double seconds_of(struct timeval time)
{
	return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

/* That of the commands which have ended, and in other_cpu_s that of pwrstat. */
static struct conditions cpu_time_used(void)
{
	struct rusage children = { 0 };

	getrusage(RUSAGE_CHILDREN, &children);
	return (struct conditions){ .user_s = seconds_of(children.ru_utime),
				    .system_s = seconds_of(children.ru_stime),
				    .other_cpu_s = to_seconds(clock_own_cpu_ns()) };
}

void run_sampler_start(struct run_sampler *run_sampler)
{
	run_sampler->used = cpu_time_used();
	meter_take(&run_sampler->session->meter);
}

static double value_of(const struct run_sampler *run_sampler, const char *key)
{
	struct cell cell = rows_cell(&run_sampler->rows, SUMMARY_ROW, key);

	return cell_has_value(cell) ? cell.value : NAN;
}

static double battery_left_j(const struct interval *interval, const struct catalogue *catalogue)
{
	const struct counter *left = catalogue_find(catalogue, "battery_energy", "");
	const struct reading *reading = interval_reading(interval, left, 0);

	return reading && reading->elapsed_ns ? reading_scaled(reading, left) : NAN;
}

struct conditions run_sampler_stop(struct run_sampler *run_sampler)
{
	struct meter *meter = &run_sampler->session->meter;
	const struct interval *interval = meter_take(meter);
	struct conditions before = run_sampler->used, now = cpu_time_used();
	struct conditions span = { to_seconds(interval->length_ns), now.user_s - before.user_s,
				   now.system_s - before.system_s,
				   .throttle = throttle_of_machine(interval, &meter->catalogue) };

	run_sampler->used = now;
	span.battery_j = battery_left_j(interval, &meter->catalogue);
	rows_fill(&run_sampler->rows, interval);
	span.other_cpu_s = value_of(run_sampler, "bench_busy_time") - span.user_s - span.system_s -
			   (now.other_cpu_s - before.other_cpu_s);
	return span;
}

double run_sampler_value(const struct run_sampler *run_sampler, const struct column *column)
{
	return column ? value_of(run_sampler, column->key) : NAN;
}
