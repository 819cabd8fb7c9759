/* Makes the usage of each interval: who ran, and the energy to share. */
#include "usage/watcher.h"

#include "column/rows.h"
#include "text/phrase.h"
#include "usage/chargers.h"
#include "usage/idle.h"

/* A GPU that is busier than this has users, even if none of them can be seen. */
#define UNSEEN_BUSY_PCT 1.0

/* The CPUs' busy time is false if half of what the rows ran exceeds it by this many CPUs. */
#define UNSEEN_BUSY_CPUS 0.1

/* Long enough for the energy counters, and out of step with loads that repeat in round times. */
#define SHORT_STEP_NS (110 * NS_PER_MS)

/* A run that lasts this long keeps what it has learned, as often as that and at its end. */
#define KEEP_EVERY_S 300.0

struct watcher {
	struct meter *meter;
	struct usage usage;
	bool has_command;
	int64_t cut_ns;
	bool was_taken; /* so the usage is that of the last interval */
	struct processes processes;
	struct tracer *tracer; /* with neither of these two, it polls */
	struct accounts *accounts;
	int fd; /* of either, or -1 */
	struct polling polling;
	struct gpu_clients clients;          /* of the GPUs that are domains */
	struct rows packages, cpus, devices; /* zeroed where the meter does not measure them */
	struct idle_memory idles;            /* by domain; it has none if nothing is learned */
	double learned_s, kept_at_s;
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

static bool uses_accounts(const struct meter *meter, const struct watcher_config *config)
{
	return !config->plan->ranks_wakeups && !config->plan->traces_all && !config->has_command &&
	       accounts_find(&meter->root, config->plan->by);
}

static bool times_load_exactly(struct meter *meter)
{
	struct column *column = columns_built_in(&meter->columns, "busy_pct");

	return column_probe(column, &meter->catalogue) == AVAILABLE &&
	       counter_is(column->inputs[0], "mperf");
}

void watcher_want_load(struct meter *meter, const struct watcher_config *config)
{
	if (uses_accounts(meter, config) && times_load_exactly(meter))
		want(meter, "busy_pct");
}

/* Of the wanted ones of the two columns, and none without the first. The second may be NULL. */
static void open_rows(struct rows *rows, struct meter *meter, enum grouping by,
		      const char *const keys[2])
{
	struct selection selection FREED_BY(selection_free) = { 0 };

	for (size_t i = 0; i < 2 && keys[i] && selection.count == i; i++) {
		struct column *column = columns_built_in(&meter->columns, keys[i]);

		if (column->availability > UNAVAILABLE && column->inputs[0]->wanted)
			selection_add(&selection, column);
	}
	if (selection.count)
		rows_init_by(rows, &meter->machine.topology, &selection, by);
}

static void open_domains(struct watcher *watcher, bool with_cpus, bool with_gpus)
{
	const struct topology *topology = &watcher->meter->machine.topology;
	struct gpu_clients *clients = &watcher->clients;
	const struct rows *rows = &watcher->devices;

	open_rows(&watcher->packages, watcher->meter, BY_PACKAGE, (const char *[2]){ "pkg_j" });
	if (with_cpus && times_load_exactly(watcher->meter))
		open_rows(&watcher->cpus, watcher->meter, BY_CPU, (const char *[2]){ "busy_pct" });
	if (with_gpus)
		open_rows(&watcher->devices, watcher->meter, BY_DEVICE,
			  (const char *[]){ "device_j", "device_busy_pct" });
	for (int row = FIRST_ROW; row < rows->n_rows; row++)
		if (topology_device_is_in(topology, rows->group_of_row[row], DEVICES_DISCRETE_GPUS))
			PUSH(clients->gpus, clients->n_gpus,
			     &topology->devices[rows->group_of_row[row]]);
	clients->has_drm = FIND(clients->gpus, clients->n_gpus, strcmp((*it)->source, "NVML") != 0);
}

/* The last domain's idle power is given only if all are. */
static void open_idles(struct watcher *watcher, const struct watcher_config *config)
{
	struct meter *meter = watcher->meter;
	const struct usage *usage = &watcher->usage;

	watcher->idles = (struct idle_memory){ &meter->root, meter->machine.identity.name,
					       config->tells_limits ? &meter->notices : NULL };
	if (config->plan->ranks_wakeups ||
	    (!watcher->packages.n_rows && !watcher->clients.n_gpus) ||
	    usage->domains[usage->n_domains - 1].idle.source)
		return;
	for (int package = 0; package < usage->n_packages; package++)
		idle_memory_add(&watcher->idles, phrase("package %d", package).text,
				meter->machine.topology.count[SCOPE_CPU] / usage->n_packages);
	for (EACH(gpu, watcher->clients.gpus, watcher->clients.n_gpus))
		idle_memory_add(&watcher->idles, phrase("%s %s", (*gpu)->bus, (*gpu)->name).text,
				1);
	idle_memory_sync(&watcher->idles, false);
}

/* Gives each package its busy time. Returns whether that is whole. */
static bool read_load(struct watcher *watcher, const struct interval *interval)
{
	struct rows *rows = &watcher->cpus;
	bool is_whole = true;

	if (!rows->n_rows || !interval)
		return !isnan(polling_read_packages(&watcher->polling));
	rows_fill(rows, interval);
	for (int row = FIRST_ROW; row < rows->n_rows; row++) {
		int cpu = rows->cpu_of_row[row];
		struct domain_usage *package =
			&watcher->usage.domains[processes_package_of(&watcher->processes, cpu)];

		if (cell_has_value(*rows_at(rows, row)))
			package->work = package->busy_s +=
				rows_at(rows, row)->value / 100 *
				to_seconds(interval->length_ns - interval->slept_ns);
		else
			is_whole &= interval->presence[cpu] == CPU_OFFLINE;
	}
	return is_whole;
}

/* Both return whether the sum is known: where one domain's energy is missing, so is the sum. */
static bool read_packages(struct watcher *watcher, const struct interval *interval)
{
	struct rows *rows = &watcher->packages;
	struct usage *usage = &watcher->usage;

	rows_fill(rows, interval);
	bool is_whole = cell_has_value(*rows_at(rows, SUMMARY_ROW));

	for (int row = FIRST_ROW; row < rows->n_rows && is_whole; row++) {
		usage->domains[usage_package(usage, rows->group_of_row[row])].joules +=
			rows_at(rows, row)->value;
		is_whole = cell_has_value(*rows_at(rows, row)) || !(usage->idle_total_w > 0);
		if (!is_whole)
			notices_once(&watcher->meter->notices,
				     "with a package offline, shares need --idle-watts for each");
	}
	return is_whole;
}

/* The card's own load covers processes that have gone or are not told of. It may be unknown. */
static void weigh_gpu(struct usage *usage, int domain, struct cell busy_pct, double seconds,
		      bool sees_clients)
{
	struct domain_usage *gpu = &usage->domains[domain];
	double busy_s = cell_has_value(busy_pct) ? seconds * busy_pct.value / 100 : 0;

	/* A client's busy time is infinite unless its work is in nanoseconds. */
	if (busy_pct.value > UNSEEN_BUSY_PCT && busy_s > gpu->busy_s)
		usage_row(usage, USAGE_UNKNOWN, 0, UNSEEN_NAME)->shares[domain].work =
			(busy_s - gpu->busy_s) * NS_PER_S;
	/* The card's is made of glimpses, which can all fall into pauses. */
	if (isfinite(gpu->busy_s) || busy_s == 0)
		busy_s = fmax(busy_s, fmin(gpu->busy_s, seconds));
	gpu->work = gpu->busy_s = busy_s;
	if (busy_s > 0 || sees_clients || cell_has_value(busy_pct))
		return;
	gpu->busy_s = NAN;
	if (gpu->idle.source)
		usage_row(usage, USAGE_UNKNOWN, 0, UNSEEN_NAME)->shares[domain].work = 1;
}

static bool read_gpus(struct watcher *watcher, const struct interval *interval)
{
	struct rows *rows = &watcher->devices;
	int domain = watcher->usage.n_packages;
	bool is_whole = true;

	rows_fill(rows, interval);
	for (EACH(gpu, watcher->clients.gpus, watcher->clients.n_gpus)) {
		int row = rows->row_of[SCOPE_DEVICE][*gpu - rows->topology->devices];

		is_whole &= cell_has_value(*rows_at(rows, row));
		watcher->usage.domains[domain].joules = rows_at(rows, row)->value;
		weigh_gpu(&watcher->usage, domain++, rows_cell(rows, row, "device_busy_pct"),
			  to_seconds(interval->length_ns),
			  !watcher->processes.is_in_a_namespace &&
				  strcmp((*gpu)->source, "NVML") != 0);
	}
	return is_whole;
}

/* A card's count is known only to about one step, and within that its power tells better. */
static void doubt_counter(const struct device *gpu, struct idle_model *model,
			  struct domain_load *load)
{
	if (fabs(load->joules / gpu->mean_w - load->seconds) <= 1.5 * to_seconds(gpu->step_ns))
		load->joules = gpu->mean_w * load->seconds;
	if (gpu->was_belied)
		*model = (struct idle_model){ 1, .remembered = model->remembered };
}

static void learn_idle_power(struct watcher *watcher, const struct interval *interval,
			     bool knows_load)
{
	struct usage *usage = &watcher->usage;
	double excess_s = -UNSEEN_BUSY_CPUS * usage->watched_s;

	for (EACH(row, usage->rows, usage->count))
		excess_s += fmax((*row)->cpu_s, 0) / 2;
	for (EACH(package, usage->domains, usage->n_packages))
		excess_s -= package->busy_s;
	for (int index = 0; index < (int)watcher->idles.names.count; index++) {
		struct domain_usage *domain = &usage->domains[index];
		struct domain_load load = { usage_measured_s(usage, index), domain->joules,
					    domain->work, domain->busy_s };

		if (domain->idle.source == IDLE_GIVEN)
			continue;
		if (index >= usage->n_packages)
			doubt_counter(watcher->clients.gpus[index - usage->n_packages],
				      &watcher->idles.models[index], &load);
		/* A GPU may sleep at 0 W, but a package without joules is offline. */
		if (load.seconds > 0 && !domain->has_a_gap && knows_load && !isnan(load.busy_s) &&
		    (index >= usage->n_packages || (load.joules > 0 && excess_s <= 0)))
			idle_model_add(&watcher->idles.models[index], &load);
		domain->idle = idle_model_best(&watcher->idles.models[index])->power;
	}
	watcher->learned_s += to_seconds(interval->length_ns);
	if (watcher->idles.models && watcher->learned_s >= watcher->kept_at_s + KEEP_EVERY_S) {
		idle_memory_sync(&watcher->idles, true);
		watcher->kept_at_s = watcher->learned_s;
	}
}

static const char *what_is_missing(const struct usage_plan *plan)
{
	if (!plan->is_polled)
		return "the wake-ups by interrupts and timers are missing";
	if (plan->ranks_wakeups)
		return "wake-ups cannot be traced, so this shows how often each process sleeps, "
		       "which is the most that it can cause";
	return "processes that end between two samples cannot be named, and wake-ups are missing";
}

struct watcher *watcher_open(struct meter *meter, const struct watcher_config *config)
{
	struct watcher *watcher = ALLOC(struct watcher, 1);
	struct usage_plan *plan = config->plan;
	struct reason why = { 0 };
	const struct topology *topology = &meter->machine.topology;
	bool has_accounts = uses_accounts(meter, config);

	*watcher = (struct watcher){ meter, .has_command = config->has_command, .fd = -1 };
	open_domains(watcher, has_accounts, config->shares_gpus);
	watcher->clients.processes = &watcher->processes;
	watcher->polling = (struct polling){ &watcher->processes, plan->ranks_wakeups,
					     ALLOC(uint64_t, topology->capacity[SCOPE_CPU]) };
	usage_init(&watcher->usage, topology->count[SCOPE_PACKAGE], (int)watcher->clients.n_gpus);
	if (config->n_idle)
		usage_give_idle(&watcher->usage, config->idle_w, config->n_idle);
	processes_init(&watcher->processes, &meter->root, &watcher->usage, plan->by);
	watcher->processes.meter = meter;
	watcher->processes.topology = topology;
	watcher->processes.leaves_self_out = config->leaves_self_out;
	watcher->processes.splits_command = plan->splits_command;
	open_idles(watcher, config);
	if (has_accounts && watcher->clients.has_drm)
		processes_scan(&watcher->processes);
	if (has_accounts)
		watcher->accounts =
			accounts_open(&watcher->processes, watcher->clients.has_drm, &watcher->fd);
	else if (meter->root.sysroot)
		reason_give(&why, OBSTACLE_LEFT_OUT, "",
			    "a copy of a machine's files cannot be traced");
	else if (config->is_for_all)
		reason_give(&why, OBSTACLE_LEFT_OUT, "boot with cgroup v2",
			    "metrics that every user may read are not traced");
	else if (config->no_perf)
		reason_give(&why, OBSTACLE_LEFT_OUT, "", "perf is turned off");
	else
		watcher->tracer =
			tracer_open(meter, config, &watcher->processes, &watcher->fd, &why);
	plan->is_polled = !watcher->tracer;
	plan->n_packages = watcher->usage.n_packages;
	plan->n_gpus = (int)watcher->clients.n_gpus;
	if (config->tells_limits && why.obstacle)
		notices_add(&meter->notices, "%s: %s", what_is_missing(plan),
			    reason_text(&why).text);
	return watcher;
}

void watcher_close(struct watcher *watcher)
{
	if (!watcher)
		return;
	if (watcher->kept_at_s && watcher->learned_s > watcher->kept_at_s)
		idle_memory_sync(&watcher->idles, true);
	tracer_close(watcher->tracer);
	accounts_close(watcher->accounts);
	free(watcher->polling.busy_ticks);
	processes_free(&watcher->processes);
	usage_free(&watcher->usage);
	rows_free(&watcher->packages);
	rows_free(&watcher->cpus);
	rows_free(&watcher->devices);
	free((void *)watcher->clients.gpus);
	free(watcher->idles.models);
	names_free(&watcher->idles.names);
	free(watcher->clients.items);
	free(watcher);
}

int watcher_fd(const struct watcher *watcher)
{
	return watcher->fd;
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
	if (watcher->accounts)
		accounts_drain(watcher->accounts);
}

/* Returns whether each package's busy time is whole. */
static bool cut(struct watcher *watcher, const struct interval *interval)
{
	bool knows_load = true;
	int n_cpus = watcher->meter->machine.topology.count[SCOPE_CPU];
	int64_t now_ns = clock_monotonic_ns();

	drop_last_usage(watcher);
	watcher->was_taken = true;
	if (watcher->accounts) {
		knows_load = read_load(watcher, interval);
		for (EACH(package, watcher->usage.domains, watcher->usage.n_packages))
			package->has_a_gap =
				interval && !interval->slept_ns &&
				FIND(interval->presence, n_cpus, *it == CPU_CAME_OR_WENT);
		accounts_cut(watcher->accounts);
	} else if (watcher->tracer) {
		now_ns = tracer_cut(watcher->tracer, interval);
	} else {
		knows_load = polling_cut(&watcher->polling);
	}
	watcher->usage.watched_s = to_seconds(now_ns - watcher->cut_ns);
	watcher->cut_ns = now_ns;
	if (watcher->clients.n_gpus)
		gpu_clients_cut(&watcher->clients, now_ns);
	processes_flush(&watcher->processes, now_ns);
	return knows_load;
}

void watcher_begin(struct watcher *watcher)
{
	cut(watcher, NULL);
	for (size_t i = 0; i < watcher->processes.count; i++)
		watcher->processes.all[i]->was_counted = false;
	/* The children that are there already are not the command. */
	watcher->processes.has_command = watcher->has_command;
}

const struct usage *watcher_take(struct watcher *watcher, const struct interval *interval)
{
	struct usage *usage = &watcher->usage;
	bool knows_load = cut(watcher, interval);
	/* A suspended machine draws less than its idle power, so that energy cannot be split. */
	double shared_s = interval->slept_ns ? 0 : to_seconds(interval->length_ns);

	if (watcher->processes.has_command && !watcher->processes.splits_command)
		usage_row(usage, USAGE_COMMAND, 0, COMMAND_NAME);
	if (watcher->packages.n_rows && read_packages(watcher, interval))
		usage->measured_s = shared_s;
	if (watcher->clients.n_gpus && read_gpus(watcher, interval))
		usage->gpu_measured_s = shared_s;
	learn_idle_power(watcher, interval, knows_load);
	usage_share_out(usage);
	if (!watcher->tracer && !watcher->polling.counts_sleeps)
		for (EACH(row, usage->rows, usage->count))
			(*row)->wakeups = NAN;
	return usage;
}

/* /proc tells the time only to a hundredth of a second, and a look at all of it costs much. */
int64_t watcher_step_ns(const struct watcher *watcher)
{
	return watcher->tracer || watcher->cpus.n_rows ? SHORT_STEP_NS : NS_PER_S;
}

bool watcher_wants_steps(const struct watcher *watcher)
{
	return watcher->idles.models && watcher->packages.n_rows &&
	       FIND(watcher->idles.models, watcher->usage.n_packages, !idle_model_is_settled(it));
}

void watcher_name_functions(struct watcher *watcher)
{
	if (watcher->tracer)
		tracer_name_functions(watcher->tracer);
}
