#include "who/watch.h"

#include "column/rows.h"
#include "who/model/idle.h"
#include "who/names/symbols.h"
#include "who/polling.h"
#include "who/trace/tracer.h"

#include <math.h>

#define ENERGY_KEY "pkg_j"

struct who {
	struct meter *meter;
	struct who_limits limits;
	struct usage usage;
	bool was_taken; /* so the usage is that of the last interval */
	struct processes processes;
	struct tracer *tracer; /* NULL when polling */
	struct polling polling;
	struct rows energy;       /* by package; zeroed if there is none */
	struct idle_model *idles; /* likewise */
	struct symbols symbols;
};

const struct reason *who_want_energy(struct meter *meter)
{
	struct column *column = columns_by_key(&meter->columns, ENERGY_KEY);

	if (column_probe(column, &meter->catalogue) == UNAVAILABLE)
		return column->why;
	column_want(column, &meter->catalogue);
	return NULL;
}

static void open_energy(struct who *who)
{
	struct meter *meter = who->meter;
	struct column *column = columns_by_key(&meter->columns, ENERGY_KEY);
	struct selection selection = { .items = &column, .count = 1 };

	if (column->availability > UNAVAILABLE && column->inputs[0]->wanted)
		rows_init(&who->energy, &meter->machine.topology, &selection, SCOPE_PACKAGE);
}

struct who *who_open(struct meter *meter, const struct who_config *config)
{
	struct who *who = ALLOC(struct who, 1);
	const struct topology *topology = &meter->machine.topology;

	who->meter = meter;
	who->idles = ALLOC(struct idle_model, topology->count[SCOPE_PACKAGE]);
	who->polling = (struct polling){ &who->processes, topology, config->finds_wakeups };
	usage_init(&who->usage, topology->count[SCOPE_PACKAGE], 0);
	if (config->n_idle)
		usage_give_idle(&who->usage, config->idle_w, config->n_idle);
	processes_init(&who->processes, &meter->root, &who->usage, config->by, config->has_command);
	open_energy(who);
	if (meter->root.sysroot)
		reason_give(&who->limits.tracing, OBSTACLE_LEFT_OUT, "",
			    "a copy of a machine's files cannot be traced");
	else if (config->no_perf)
		reason_give(&who->limits.tracing, OBSTACLE_LEFT_OUT, "", "perf is turned off");
	else
		who->tracer = tracer_open(meter, config, &who->processes, &who->limits);
	if (!who->tracer)
		who->limits.causes = who->limits.tracing;
	return who;
}

void who_close(struct who *who)
{
	if (!who)
		return;
	tracer_close(who->tracer);
	polling_free(&who->polling);
	processes_free(&who->processes);
	usage_free(&who->usage);
	rows_free(&who->energy);
	symbols_free(&who->symbols);
	free(who->idles);
	free(who);
}

const struct who_limits *who_limits(const struct who *who)
{
	return &who->limits;
}

int who_fd(const struct who *who)
{
	return who->tracer ? tracer_fd(who->tracer) : -1;
}

static void drop_last_usage(struct who *who)
{
	if (who->was_taken)
		usage_clear(&who->usage);
	who->was_taken = false;
}

void who_drain(struct who *who)
{
	drop_last_usage(who);
	if (who->tracer)
		tracer_drain(who->tracer);
}

static void cut(struct who *who, const struct interval *interval)
{
	drop_last_usage(who);
	who->was_taken = true;
	if (who->tracer)
		tracer_cut(who->tracer, interval);
	else
		polling_cut(&who->polling);
	processes_flush(&who->processes, clock_monotonic_ns());
}

void who_begin(struct who *who)
{
	cut(who, NULL);
	processes_restart_count(&who->processes);
}

/* Returns whether the machine's is known: where one package's is missing, so is the sum. */
static bool read_energy(struct who *who, const struct interval *interval)
{
	const struct topology *topology = &who->meter->machine.topology;
	struct rows *rows = &who->energy;

	if (!rows->columns.count)
		return false;
	rows_fill(rows, interval);
	for (int row = FIRST_ROW; row < rows->n_rows; row++) {
		int package = topology->cpus[rows->cpu_of_row[row]].unit[SCOPE_PACKAGE];

		who->usage.domains[usage_package(&who->usage, package)].joules +=
			rows_at(rows, row)->value;
	}
	return cell_has_value(*rows_at(rows, SUMMARY_ROW));
}

static void learn_idle_power(struct who *who)
{
	struct usage *usage = &who->usage;
	int n_cpus = who->meter->machine.topology.count[SCOPE_CPU] / usage->n_packages;

	for (int index = 0; index < usage->n_packages; index++) {
		struct domain_usage *package = &usage->domains[index];

		if (package->has_a_gap)
			continue;
		idle_model_add(&who->idles[index],
			       &(struct domain_load){ usage->measured_s, package->joules,
						      package->work, package->busy_s });
		double watts = idle_model_watts(&who->idles[index], n_cpus);

		if (!isnan(watts))
			package->idle_w = watts;
	}
}

struct usage *who_take(struct who *who, const struct interval *interval)
{
	struct usage *usage = &who->usage;

	cut(who, interval);
	usage->end_epoch_ns = interval->end_epoch_ns;
	usage->end_ns = interval->end_ns;
	usage->length_ns = interval->length_ns;
	if (who->processes.has_command)
		usage_row(usage, USAGE_COMMAND, 0, COMMAND_NAME);
	usage->measured_s = read_energy(who, interval) ? to_seconds(interval->length_ns) : 0;
	usage_share_out(usage);
	for (size_t i = 0; i < usage->count && !who->tracer && !who->polling.counts_sleeps; i++)
		usage->rows[i]->wakeups = NAN;
	if (usage->measured_s > 0 && !usage->idle_is_given)
		learn_idle_power(who);
	return usage;
}

void who_name_functions(struct who *who)
{
	symbols_name_rows(&who->symbols, &who->usage, &who->meter->root);
	if (who->symbols.are_hidden)
		notices_once(&who->meter->notices,
			     "the kernel hides its functions' names; they take root, and "
			     "kernel.kptr_restrict at 1 or 0");
}
