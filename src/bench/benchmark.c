/* Chooses the figures of a benchmark, and measures them and the conditions of each run. */
#include "bench/benchmark.h"

#include "app/say.h"
#include "base/parse.h"
#include "sample/throttle.h"

#include <stdio.h>

void benchmark_free(struct benchmark *benchmark)
{
	if (benchmark->session.options)
		session_close(&benchmark->session);
	variants_free(&benchmark->variants);
	trial_free(&benchmark->trial);
	free(benchmark->measures);
	free(benchmark->runs);
	rows_free(&benchmark->rows);
	if (benchmark->work.text)
		work_free(&benchmark->work);
	json_decref(benchmark->info);
	text_free(&benchmark->covers);
}

static void add(struct benchmark *benchmark, struct figure figure, enum figure_origin origin,
		const struct column *column)
{
	*APPEND(benchmark->trial.figures, benchmark->trial.n_figures) = figure;
	*APPEND(benchmark->measures, benchmark->n_measures) =
		(struct measure){ origin, column, spread_of(NULL, 0) };
}

static void add_above_idle(struct benchmark *benchmark, const struct column *power)
{
	const struct figure *energy = &benchmark->trial.figures[benchmark->n_measures - 1];
	struct figure figure = { .unit = UNIT_JOULE, energy->decimals, .is_above_idle = true };

	snprintf(figure.name, sizeof(figure.name), "%s above idle", energy->name);
	snprintf(figure.key, sizeof(figure.key), "%.*s_above_idle_j",
		 (int)(strlen(energy->key) - strlen("_j")), energy->key);
	if (benchmark->options->baseline)
		add(benchmark, figure, FROM_IDLE_POWER, power);
}

size_t benchmark_best_energy(const struct benchmark *benchmark)
{
	const struct figure *figures = benchmark->trial.figures;
	size_t best = NO_FIGURE;

	for (size_t i = 0; i < benchmark->n_measures; i++)
		if (figures[i].unit == UNIT_JOULE && figures[i].rank &&
		    (best == NO_FIGURE || figures[i].rank < figures[best].rank) &&
		    benchmark->measures[i].column->availability != UNAVAILABLE)
			best = i;
	return best;
}

/* These give way to a label or a column of the user's. */
static void add_command_figure(struct benchmark *benchmark, const char *key,
			       enum figure_origin origin)
{
	const struct options *options = benchmark->session.options;

	if (trial_find(&benchmark->trial, key) == NO_FIGURE &&
	    !FIND(options->labels, options->n_labels, strcmp(it->key, key) == 0))
		add(benchmark, figure_named(key), origin, NULL);
}

bool benchmark_owns_key(const struct benchmark *benchmark, const char *key)
{
	const char *parameter = parse_prefix(key, "parameter_");

	return name_fits(key, "@(command|name|number|run|exit_status|order|elapsed_s)") ||
	       (benchmark->work.text && figure_named(key).more_is_better) ||
	       (parameter && names_have(&benchmark->variants.parameters, parameter));
}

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
	for (EACH_COLUMN(column, columns))
		if (column_is_energy(column) && has_mean(column) &&
		    (has_devices || column->paired->def->appears == EVERYWHERE) &&
		    column_probe(column, columns->catalogue) == AVAILABLE)
			names_add(keys, column->key);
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
	struct names energies FREED_BY(names_free) = { 0 };
	struct selection chosen;

	if (!column_request.show.count) {
		add_energies(&energies, columns);
		column_request.has_no_defaults = true;
		column_request.show = energies;
	}
	selection_make(&chosen, columns, &session->meter.machine, &column_request, FOR_LOG);
	for (size_t i = 0; i < options->n_gates; i++) {
		struct column *gated = columns_find(columns, options->gates[i].word);

		if (gated)
			column_probe(gated, columns->catalogue);
		selection_add(&chosen, gated);
	}
	return chosen;
}

/* Energy may bring a second figure, which is what it is above idle power. */
static int add_figures(struct benchmark *benchmark, struct selection *measured)
{
	struct session *session = &benchmark->session;
	const struct column_request *request = &session->options->column_request;
	struct selection chosen FREED_BY(selection_free) =
		choose(session, &benchmark->options->trial);

	for (EACH_COLUMN(column, &chosen)) {
		struct figure figure = figure_of(column->def, column->name, column->key);
		bool is_named = column_request_names(request, &session->meter.columns, column);
		bool is_battery = strcmp(column->key, "battery_w") == 0;

		if (benchmark_owns_key(benchmark, column->key))
			return say_bad_usage("--add: bench has a column '%s' already", column->key);
		if (!has_mean(column) && is_named)
			return say_bad_usage("'%s' has no mean for the whole machine, so bench "
					     "cannot compare it",
					     column->name);
		if (!has_mean(column))
			continue;
		figure.is_asked_for =
			is_named || request->show.count || !(column->paired || is_battery);
		add(benchmark, figure, FROM_COLUMN, column);
		if (is_battery && !column->paired) {
			add(benchmark, figure_named("battery_j"), FROM_POWER, column);
			add_above_idle(benchmark, column);
		} else if (column_is_energy(column)) {
			add_above_idle(benchmark, column->paired);
		}
		selection_add(measured, column);
		selection_add(measured, column->paired);
	}
	return STATUS_OK;
}

int benchmark_plan(struct benchmark *benchmark)
{
	struct session *session = &benchmark->session;
	struct columns *columns = &session->meter.columns;
	struct catalogue *catalogue = columns->catalogue;
	struct column *energy = columns_by_key(columns, "pkg_j");
	struct selection measured FREED_BY(selection_free) = { 0 };

	add(benchmark, figure_named("elapsed_s"), FROM_CLOCK, NULL);
	int status = add_figures(benchmark, &measured);
	bool has_energy = benchmark_best_energy(benchmark) != NO_FIGURE;

	if (!session->options->column_request.show.count &&
	    column_probe(energy, catalogue) != AVAILABLE)
		notices_add(&session->meter.notices, "no %s: %s",
			    benchmark->n_measures > 1
				    ? "package energy"
				    : "energy figures, so only time and CPU time are compared",
			    reason_text(energy->why).text);
	selection_want(&measured, catalogue);
	/* These are measured for the warnings alone. */
	throttle_want(catalogue);
	catalogue_want(catalogue, catalogue_find(catalogue, "core_throttles", ""));
	catalogue_want(catalogue, catalogue_find(catalogue, "busy_time", ""));
	if (selection_has(&measured, columns_by_key(columns, "battery_w")))
		catalogue_want(catalogue, catalogue_find(catalogue, "battery_energy", ""));
	benchmark->energy_has_noise =
		has_energy && machine_filters_energy(&session->meter.machine, &session->meter.root,
						     !session->options->no_msr);
	if (benchmark->work.text) {
		add(benchmark, figure_named("work"), FROM_WORK, NULL);
		add(benchmark, figure_named("work_per_s"), FROM_WORK_PER_S, NULL);
		if (has_energy)
			add(benchmark, figure_named("work_per_j"), FROM_WORK_PER_J, NULL);
	}
	add_command_figure(benchmark, "cpu_s", FROM_CPU_TIME);
	if (descendants_want_instructions(&session->loop.descendants, session->options,
					  &session->privilege, &benchmark->no_instructions) == 0)
		add_command_figure(benchmark, "instructions", FROM_INSTRUCTIONS);
	benchmark->trial.parameters = benchmark->variants.parameters;
	for (EACH(variant, benchmark->variants.items, benchmark->variants.count))
		trial_add_candidate(&benchmark->trial, variant->name, variant->command.line)
			->parameters = variant->values;
	struct coverage coverage = coverage_of(columns, &measured);

	if (coverage_is_telling(&coverage))
		text_add_coverage(&benchmark->covers, &coverage);
	text_string(&benchmark->covers);
	rows_init(&benchmark->rows, &session->meter.machine.topology, &measured, SCOPE_SYSTEM);
	return status;
}

void benchmark_start_span(struct benchmark *benchmark)
{
	descendants_begin(&benchmark->session.loop.descendants, &benchmark->session.meter);
	benchmark->own_cpu_ns = clock_own_cpu_ns();
	meter_take(&benchmark->session.meter);
}

/* Over the counter's units that were read; NAN if none was. */
static double sum_of(const struct interval *interval, const struct catalogue *catalogue,
		     const char *name)
{
	const struct counter *counter = catalogue_find(catalogue, name, "");
	double sum = NAN;

	for (int unit = 0; counter->wanted && unit < catalogue->topology->count[counter->scope];
	     unit++) {
		const struct reading *reading = interval_reading(interval, counter, unit);

		if (reading && reading->elapsed_ns)
			sum = fmax(sum, 0) + reading_scaled(reading, counter);
	}
	return sum;
}

struct conditions benchmark_end_span(struct benchmark *benchmark)
{
	struct meter *meter = &benchmark->session.meter;
	const struct interval *interval = meter_take(meter);
	struct descendants *command = &benchmark->session.loop.descendants;
	double own_s = to_seconds(clock_own_cpu_ns() - benchmark->own_cpu_ns);

	descendants_end(command);
	rows_fill(&benchmark->rows, interval);
	return (struct conditions){
		to_seconds(interval->length_ns),
		sum_of(interval, &meter->catalogue, "busy_time") - command->user_s -
			command->system_s - own_s,
		sum_of(interval, &meter->catalogue, "battery_energy"),
		throttle_of_machine(interval, &meter->catalogue),
	};
}

double benchmark_value(const struct benchmark *benchmark, size_t figure)
{
	const struct column *column = benchmark->measures[figure].column;
	struct cell cell = rows_cell(&benchmark->rows, SUMMARY_ROW, column ? column->key : "");

	return cell_has_value(cell) ? cell.value : NAN;
}

void benchmark_add_run(struct benchmark *benchmark, struct bench_run run, double found)
{
	double seconds = run.conditions.seconds,
	       *values FREED = ALLOC(double, benchmark->n_measures);
	struct run_tally *tally = &benchmark->variants.items[run.variant].tally;
	const struct descendants *command = &benchmark->session.loop.descendants;
	double work = benchmark->options->rate ? found * seconds : found;
	size_t energy = benchmark_best_energy(benchmark);

	for (size_t i = 0; i < benchmark->n_measures; i++) {
		const struct measure *measure = &benchmark->measures[i];
		const double by_origin[] = {
			[FROM_CLOCK] = seconds,
			[FROM_COLUMN] = benchmark_value(benchmark, i),
			[FROM_POWER] = benchmark_value(benchmark, i) * seconds,
			[FROM_IDLE_POWER] =
				i ? values[i - 1] - measure->idle_w.mean * seconds : NAN,
			[FROM_WORK] = work,
			[FROM_WORK_PER_S] = work / seconds,
			[FROM_WORK_PER_J] = energy < i ? work / values[energy] : NAN,
			[FROM_CPU_TIME] = command->user_s + command->system_s,
			[FROM_INSTRUCTIONS] = command->instructions,
		};

		values[i] = by_origin[measure->origin];
		trial_add_value(&benchmark->trial, run.variant, i, values[i]);
	}
	run.round = tally->n_runs;
	*APPEND(benchmark->runs, benchmark->n_runs) = run;
	tally->n_runs++;
	tally->n_failed += run_has_failed(&benchmark->options->trial, run.status);
	tally->n_throttled += run.conditions.throttle != 0;
	tally->throttle |= run.conditions.throttle;
	tally->user_s += command->user_s;
	tally->system_s += command->system_s;
	benchmark->n_overlong += benchmark->session.loop.missed_child_end;
}
