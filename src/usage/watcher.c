/* Makes the usage of each interval: who ran, by tracing or polling, and the energy to share. */
#include "usage/watcher.h"

#include "column/rows.h"
#include "usage/chargers.h"
#include "usage/idle.h"

/* A GPU that is busier than this has users, even if none of them can be seen. */
#define UNSEEN_BUSY_PCT 1.0

struct watcher {
	struct meter *meter;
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

const struct reason *watcher_want_energy(struct meter *meter)
{
	return want(meter, "pkg_j");
}

bool watcher_want_gpus(struct meter *meter)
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

static void open_domains(struct watcher *watcher, bool with_gpus)
{
	const struct topology *topology = &watcher->meter->machine.topology;
	struct selection packages = { 0 }, devices = { 0 };

	add_if_wanted(&packages, watcher->meter, "pkg_j");
	if (packages.count)
		rows_init_by(&watcher->packages, topology, &packages, BY_PACKAGE);
	if (with_gpus)
		add_if_wanted(&devices, watcher->meter, "device_j");
	if (devices.count) {
		add_if_wanted(&devices, watcher->meter, "device_busy_pct");
		rows_init_by(&watcher->devices, topology, &devices, BY_DEVICE);
	}
	for (int row = FIRST_ROW; row < watcher->devices.n_rows; row++)
		if (is_domain(topology, watcher->devices.group_of_row[row]))
			*APPEND(watcher->gpus, watcher->n_gpus) =
				&topology->devices[watcher->devices.group_of_row[row]];
	watcher->idles = ALLOC(struct idle_model, topology->count[SCOPE_PACKAGE] + watcher->n_gpus);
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
static void weigh_gpu(struct usage *usage, int domain, struct cell busy_pct, double seconds)
{
	struct domain_usage *gpu = &usage->domains[domain];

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
		weigh_gpu(usage, domain++, rows->columns.count > 1 ? cells[1] : (struct cell){ 0 },
			  to_seconds(interval->length_ns));
	}
	return is_whole;
}

static void learn_idle_power(struct watcher *watcher, struct usage *usage, int index)
{
	struct domain_usage *domain = &usage->domains[index];
	struct domain_load load = { usage_measured_s(usage, index), domain->joules, domain->work,
				    domain->busy_s };
	bool is_package = index < usage->n_packages;

	if (load.seconds == 0 || domain->has_a_gap || (is_package && usage->idle_is_given))
		return;
	idle_model_add(&watcher->idles[index], &load);
	double watts = idle_model_watts(
		&watcher->idles[index],
		is_package ? watcher->meter->machine.topology.count[SCOPE_CPU] / usage->n_packages
			   : 1);

	if (!isnan(watts))
		domain->idle_w = watts;
}

/* The usage has its work. This gives it its joules, measured times and idle power. */
static void take_energy(struct watcher *watcher, const struct interval *interval)
{
	struct usage *usage = &watcher->usage;

	if (watcher->packages.n_rows && read_packages(&watcher->packages, usage, interval))
		usage->measured_s = to_seconds(interval->length_ns);
	if (watcher->n_gpus && read_gpus(&watcher->devices, usage, interval))
		usage->gpu_measured_s = to_seconds(interval->length_ns);
	for (int domain = 0; domain < usage->n_domains; domain++)
		learn_idle_power(watcher, usage, domain);
}

static void tell_limits(struct notices *notices, const struct watcher_limits *limits,
			bool ranks_wakeups)
{
	if (limits->tracing.obstacle)
		notices_add(notices, "%s: %s",
			    ranks_wakeups
				    ? "wake-ups cannot be traced, so this shows how often "
				      "each process sleeps, which is the most that it can cause"
				    : "processes that end between two samples cannot be named, "
				      "and wake-ups are missing",
			    reason_text(&limits->tracing).text);
	else if (limits->causes.obstacle)
		notices_add(notices, "the wake-ups by interrupts and timers are missing: %s",
			    reason_text(&limits->causes).text);
}

struct watcher *watcher_open(struct meter *meter, const struct watcher_config *config)
{
	struct watcher *watcher = ALLOC(struct watcher, 1);
	struct usage_plan *plan = config->plan;
	struct watcher_limits limits = { 0 };
	const struct topology *topology = &meter->machine.topology;

	watcher->meter = meter;
	watcher->has_command = config->has_command;
	open_domains(watcher, config->shares_gpus);
	watcher->gpu_clients =
		(struct gpu_clients){ &watcher->processes, watcher->gpus, watcher->n_gpus };
	watcher->polling = (struct polling){ &watcher->processes, topology, plan->ranks_wakeups };
	usage_init(&watcher->usage, topology->count[SCOPE_PACKAGE], (int)watcher->n_gpus);
	if (config->n_idle)
		usage_give_idle(&watcher->usage, config->idle_w, config->n_idle);
	processes_init(&watcher->processes, &meter->root, &watcher->usage, plan->by);
	watcher->processes.leaves_self_out = config->leaves_self_out;
	if (meter->root.sysroot)
		reason_give(&limits.tracing, OBSTACLE_LEFT_OUT, "",
			    "a copy of a machine's files cannot be traced");
	else if (config->no_perf)
		reason_give(&limits.tracing, OBSTACLE_LEFT_OUT, "", "perf is turned off");
	else
		watcher->tracer = tracer_open(meter, config, &watcher->processes, &limits);
	plan->is_polled = !watcher->tracer;
	plan->n_packages = watcher->usage.n_packages;
	plan->n_gpus = (int)watcher->n_gpus;
	if (config->tells_limits)
		tell_limits(&meter->notices, &limits, plan->ranks_wakeups);
	return watcher;
}

void watcher_close(struct watcher *watcher)
{
	if (!watcher)
		return;
	tracer_close(watcher->tracer);
	polling_free(&watcher->polling);
	processes_free(&watcher->processes);
	usage_free(&watcher->usage);
	rows_free(&watcher->packages);
	rows_free(&watcher->devices);
	free((void *)watcher->gpus);
	free(watcher->idles);
	gpu_clients_free(&watcher->gpu_clients);
	free(watcher);
}

int watcher_fd(const struct watcher *watcher)
{
	return watcher->tracer ? tracer_fd(watcher->tracer) : -1;
}

static void drop_last_usage(struct watcher *watcher)
{
	if (watcher->was_taken)
		usage_clear(&watcher->usage);
	watcher->was_taken = false;
}

void watcher_drain(struct watcher *watcher)
{
	drop_last_usage(watcher);
	if (watcher->tracer)
		tracer_drain(watcher->tracer);
}

static void cut(struct watcher *watcher, const struct interval *interval)
{
	drop_last_usage(watcher);
	watcher->was_taken = true;
	int64_t now_ns = watcher->tracer ? tracer_cut(watcher->tracer, interval)
					 : polling_cut(&watcher->polling);

	watcher->usage.watched_s = to_seconds(now_ns - watcher->cut_ns);
	watcher->cut_ns = now_ns;
	if (watcher->n_gpus)
		gpu_clients_cut(&watcher->gpu_clients, now_ns);
	processes_flush(&watcher->processes, now_ns);
}

void watcher_begin(struct watcher *watcher)
{
	cut(watcher, NULL);
	for (size_t i = 0; i < watcher->processes.count; i++)
		watcher->processes.all[i]->was_counted = false;
	/* The children that are there already read devices for the meter. */
	watcher->processes.has_command = watcher->has_command;
}

const struct usage *watcher_take(struct watcher *watcher, const struct interval *interval)
{
	struct usage *usage = &watcher->usage;

	cut(watcher, interval);
	if (watcher->processes.has_command)
		usage_row(usage, USAGE_COMMAND, 0, COMMAND_NAME);
	take_energy(watcher, interval);
	usage_share_out(usage);
	for (size_t i = 0; i < usage->count && !watcher->tracer && !watcher->polling.counts_sleeps;
	     i++)
		usage->rows[i]->wakeups = NAN;
	return usage;
}

void watcher_name_functions(struct watcher *watcher)
{
	if (watcher->tracer)
		tracer_name_functions(watcher->tracer);
}
