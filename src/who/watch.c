/* Makes the usage of each interval: who ran, by tracing or polling, and the energy to share. */
#include "who/watch.h"

#include "column/rows.h"
#include "who/gpu.h"
#include "who/model/idle.h"
#include "who/polling.h"
#include "who/trace/tracer.h"

/* A GPU that is busier than this has users, even if none of them can be seen. */
#define UNSEEN_BUSY_PCT 1.0

struct who {
	struct meter *meter;
	struct who_limits limits;
	struct usage usage;
	bool has_command;
	int64_t cut_ns;
	bool was_taken; /* so the usage is that of the last interval */
	struct processes processes;
	struct tracer *tracer; /* NULL when polling */
	struct polling polling;
	struct gpu_clients gpu_clients;
	struct rows packages, devices; /* zeroed where the meter does not measure them */
	const struct device **gpus;    /* those that are domains */
	size_t n_gpus;
	struct idle_model *idles; /* by domain */
};

static const struct reason *want(struct meter *meter, const char *key)
{
	struct column *column = columns_built_in(&meter->columns, key);

	if (column_probe(column, &meter->catalogue) == UNAVAILABLE)
		return column->why;
	column_want(column, &meter->catalogue);
	return NULL;
}

const struct reason *who_want_energy(struct meter *meter)
{
	return want(meter, "pkg_j");
}

bool who_want_gpus(struct meter *meter)
{
	for (int device = 0; device < meter->machine.topology.count[SCOPE_DEVICE]; device++)
		meter->machine.topology.devices[device].wants_users = true;
	if (want(meter, "dgpu_j") || want(meter, "device_j"))
		return false;
	want(meter, "device_busy_pct");
	return true;
}

static void add_if_wanted(struct selection *selection, const struct meter *meter, const char *key)
{
	struct column *column = columns_built_in(&meter->columns, key);

	if (column->availability > UNAVAILABLE && column->inputs[0]->wanted)
		selection_add(selection, column);
}

static bool is_domain(const struct topology *topology, int device)
{
	return topology_device_is_in(topology, device, DEVICES_DISCRETE_GPUS);
}

static void open_domains(struct who *who, bool with_gpus)
{
	const struct topology *topology = &who->meter->machine.topology;
	struct selection packages = { 0 }, devices = { 0 };

	add_if_wanted(&packages, who->meter, "pkg_j");
	if (packages.count)
		rows_init_by(&who->packages, topology, &packages, BY_PACKAGE);
	if (with_gpus)
		add_if_wanted(&devices, who->meter, "device_j");
	if (devices.count) {
		add_if_wanted(&devices, who->meter, "device_busy_pct");
		rows_init_by(&who->devices, topology, &devices, BY_DEVICE);
	}
	for (int row = FIRST_ROW; row < who->devices.n_rows; row++)
		if (is_domain(topology, who->devices.group_of_row[row]))
			*APPEND(who->gpus, who->n_gpus) =
				&topology->devices[who->devices.group_of_row[row]];
	who->idles = ALLOC(struct idle_model, topology->count[SCOPE_PACKAGE] + who->n_gpus);
	selection_free(&packages);
	selection_free(&devices);
}

/* Both return whether the sum is known: where one domain's energy is missing, so is the sum. */
static bool read_packages(struct rows *rows, struct usage *usage, const struct interval *interval)
{
	rows_fill(rows, interval);
	for (int row = FIRST_ROW; row < rows->n_rows; row++)
		usage->domains[usage_package(usage, rows->group_of_row[row])].joules +=
			rows_at(rows, row)->value;
	return cell_has_value(*rows_at(rows, SUMMARY_ROW));
}

/* The card's own figure of its load covers the processes that have gone, or are not told of. */
static void weigh_gpu(struct usage *usage, int domain, struct cell busy_pct)
{
	struct domain_usage *gpu = &usage->domains[domain];
	double seconds = to_seconds(usage->length_ns);

	if (gpu->work == 0 && busy_pct.value > UNSEEN_BUSY_PCT)
		usage_row(usage, USAGE_UNKNOWN, 0, UNSEEN_NAME)->shares[domain].work = 1;
	gpu->work = gpu->busy_s = cell_has_value(busy_pct) ? seconds * busy_pct.value / 100
							   : fmin(gpu->busy_s, seconds);
}

static bool read_gpus(struct rows *rows, struct usage *usage, const struct interval *interval)
{
	int domain = usage->n_packages;
	bool is_whole = true;

	rows_fill(rows, interval);
	for (int row = FIRST_ROW; row < rows->n_rows && domain < usage->n_domains; row++) {
		const struct cell *cells = rows_at(rows, row);

		if (!is_domain(rows->topology, rows->group_of_row[row]))
			continue;
		is_whole &= cell_has_value(cells[0]);
		usage->domains[domain].joules = cells[0].value;
		weigh_gpu(usage, domain++, rows->columns.count > 1 ? cells[1] : (struct cell){ 0 });
	}
	return is_whole;
}

static void learn_idle_power(struct who *who, struct usage *usage, int index)
{
	struct domain_usage *domain = &usage->domains[index];
	struct domain_load load = { usage_measured_s(usage, index), domain->joules, domain->work,
				    domain->busy_s };
	bool is_package = index < usage->n_packages;

	if (load.seconds == 0 || domain->has_a_gap || (is_package && usage->idle_is_given))
		return;
	idle_model_add(&who->idles[index], &load);
	double watts = idle_model_watts(
		&who->idles[index],
		is_package ? who->meter->machine.topology.count[SCOPE_CPU] / usage->n_packages : 1);

	if (!isnan(watts))
		domain->idle_w = watts;
}

/* The usage has its work. This gives it its joules, measured times and idle power. */
static void take_energy(struct who *who, const struct interval *interval)
{
	struct usage *usage = &who->usage;

	if (who->packages.n_rows && read_packages(&who->packages, usage, interval))
		usage->measured_s = to_seconds(interval->length_ns);
	if (who->n_gpus && read_gpus(&who->devices, usage, interval))
		usage->gpu_measured_s = to_seconds(interval->length_ns);
	for (int domain = 0; domain < usage->n_domains; domain++)
		learn_idle_power(who, usage, domain);
}

struct who *who_open(struct meter *meter, const struct who_config *config)
{
	struct who *who = ALLOC(struct who, 1);
	const struct topology *topology = &meter->machine.topology;

	who->meter = meter;
	who->has_command = config->has_command;
	open_domains(who, config->shares_gpus);
	who->gpu_clients = (struct gpu_clients){ &who->processes, who->gpus, who->n_gpus };
	who->polling = (struct polling){ &who->processes, topology, config->finds_wakeups };
	usage_init(&who->usage, topology->count[SCOPE_PACKAGE], (int)who->n_gpus);
	if (config->n_idle)
		usage_give_idle(&who->usage, config->idle_w, config->n_idle);
	processes_init(&who->processes, &meter->root, &who->usage, config->by);
	who->processes.leaves_self_out = config->leaves_self_out;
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
	rows_free(&who->packages);
	rows_free(&who->devices);
	free((void *)who->gpus);
	free(who->idles);
	gpu_clients_free(&who->gpu_clients);
	free(who);
}

const struct who_limits *who_limits(const struct who *who)
{
	return &who->limits;
}

int who_count_gpus(const struct who *who)
{
	return (int)who->n_gpus;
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
	int64_t now_ns =
		who->tracer ? tracer_cut(who->tracer, interval) : polling_cut(&who->polling);

	who->usage.watched_s = to_seconds(now_ns - who->cut_ns);
	who->cut_ns = now_ns;
	if (who->n_gpus)
		gpu_clients_cut(&who->gpu_clients, now_ns);
	processes_flush(&who->processes, now_ns);
}

void who_begin(struct who *who)
{
	cut(who, NULL);
	processes_restart_count(&who->processes);
	/* The children that are there already read devices for the meter. */
	who->processes.has_command = who->has_command;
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
	take_energy(who, interval);
	usage_share_out(usage);
	for (size_t i = 0; i < usage->count && !who->tracer && !who->polling.counts_sleeps; i++)
		usage->rows[i]->wakeups = NAN;
	return usage;
}

void who_name_functions(struct who *who)
{
	if (who->tracer)
		tracer_name_functions(who->tracer);
}
