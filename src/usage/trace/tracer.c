/* Follows every context switch, fork and exit on every CPU, and on request every wake-up. */
#include "usage/chargers.h"

#include "source/perf/pmu.h"
#include "usage/trace/trace.h"

#include <sys/epoll.h>
#include <sys/param.h>

/* On a busy machine the rings are read far more often than /proc or a CPU's clock should be. */
#define ROUND_NS (100 * NS_PER_MS)

/*
 * At 50,000 switches a second their records take about 3% of a CPU. A CPU that switches faster is
 * sampled by a timer, and traced only for long enough to see whether it still does.
 */
#define SHORTEST_SWITCH_NS (20 * NS_PER_US)
#define SAMPLED_NS (180 * NS_PER_MS)
#define SHORTEST_TRACED_NS (2 * NS_PER_MS)

enum { SWITCHES_TO_JUDGE = 500 };

struct tracer {
	struct meter *meter;
	const struct topology *topology; /* the meter's */
	struct processes *processes;
	struct record_layout layout;
	struct rings rings;
	struct slices slices;
	struct wakeups wakeups;
	struct user_changes user_changes;
	bool tells_limits, may_sample;
	int64_t round_ns, cut_ns;
	uint64_t cut_ticks;
};

static int open_cpu(struct tracer *tracer, int cpu)
{
	slices_begin(&tracer->slices, cpu, processes_package_of(tracer->processes, cpu),
		     clock_monotonic_ns());
	return ring_open(&tracer->rings.items[cpu], &tracer->rings,
			 tracer->topology->cpus[cpu].number);
}

/* All or none. */
static int open_cpus(struct tracer *tracer)
{
	int error = 0;

	for (int cpu = 0; cpu < tracer->topology->count[SCOPE_CPU] && !error; cpu++)
		if (machine_cpu_online(&tracer->meter->machine, cpu))
			error = open_cpu(tracer, cpu);
	for (int cpu = 0; cpu < tracer->rings.count && error; cpu++)
		ring_close(&tracer->rings.items[cpu]);
	return error;
}

static bool plan_member(struct tracer *tracer, enum count count, const char *name)
{
	struct pmu_event event = { 0 };
	bool is_found = pmu_find_event(&event, &tracer->meter->root, "msr", name,
				       &(struct reason){ 0 }) == PMU_FOUND;

	tracer->layout.members[count] = (struct member){ event.type, event.config[0] };
	return is_found;
}

/* APERF and MPERF take no hardware counter, so they are never multiplexed and crowd nobody out. */
static void plan_cycles(struct tracer *tracer)
{
	bool *has_count = tracer->layout.has_count;

	has_count[COUNT_CYCLES] = has_count[COUNT_BUSY_TICKS] =
		clock_tsc(&tracer->cut_ticks) && plan_member(tracer, COUNT_CYCLES, "aperf") &&
		plan_member(tracer, COUNT_BUSY_TICKS, "mperf");
}

/* For power, wake-ups are only counted. Their causes take a dozen records for each. */
static void plan_wakeups(struct tracer *tracer, bool finds_causes, struct reason *why)
{
	struct record_layout *layout = &tracer->layout;
	size_t count =
		tracepoints_find(&layout->tracepoints, &tracer->meter->root, finds_causes, why);

	layout->n_tracepoints = finds_causes ? count : 0;
	layout->has_count[COUNT_IDLE_EVENTS] = !finds_causes && count;
	layout->members[COUNT_IDLE_EVENTS] =
		(struct member){ PERF_TYPE_TRACEPOINT, layout->tracepoints[0].id };
}

static void explain(const struct tracer *tracer, const struct watcher_config *config, int error,
		    const char *label, struct reason *why)
{
	struct privilege held =
		config->privilege->put_in_effect ? (struct privilege){ 0 } : *config->privilege;
	struct source_context context = { .root = &tracer->meter->root, .privilege = &held };

	*why = (struct reason){ 0 };
	perf_explain_refusal(why, error, label, &context);
}

/* Cgroups in samples need Linux 5.7, and tracepoints more privilege than switches do. */
static int open_what_is_allowed(struct tracer *tracer, const struct watcher_config *config,
				struct reason *why)
{
	struct record_layout *layout = &tracer->layout;
	int error = open_cpus(tracer);

	if (error == -EINVAL && layout->has_cgroup) {
		layout->has_cgroup = false;
		error = open_cpus(tracer);
	}
	if (error && (layout->n_tracepoints || layout->has_count[COUNT_IDLE_EVENTS])) {
		explain(tracer, config, error, "tracepoints", why);
		layout->n_tracepoints = layout->has_count[COUNT_IDLE_EVENTS] = 0;
		error = open_cpus(tracer);
	}
	if (error)
		explain(tracer, config, error, "context switches", why);
	return error;
}

static void follow_users(struct tracer *tracer)
{
	struct epoll_event wanted = { .events = EPOLLIN | EPOLLET };

	user_changes_open(&tracer->user_changes);
	tracer->processes->users_are_told = tracer->user_changes.fd >= 0;
	if (tracer->processes->users_are_told)
		epoll_ctl(tracer->rings.epoll_fd, EPOLL_CTL_ADD, tracer->user_changes.fd, &wanted);
	else
		notices_add(&tracer->meter->notices,
			    "the kernel tells of changes of user only to root on the host, so a "
			    "brief job counts under the user that started it");
}

struct tracer *tracer_open(struct meter *meter, const struct watcher_config *config,
			   struct processes *processes, int *fd, struct reason *why)
{
	struct tracer *tracer = ALLOC(struct tracer, 1);
	struct record_layout *layout = &tracer->layout;
	int max_cpus = meter->machine.topology.capacity[SCOPE_CPU];

	*tracer = (struct tracer){ .meter = meter,
				   .topology = &meter->machine.topology,
				   .processes = processes,
				   .slices = { .processes = processes,
					       .layout = layout,
					       .cpus = ALLOC(struct cpu_slices, max_cpus) },
				   .user_changes.fd = -1,
				   .tells_limits = config->tells_limits,
				   .may_sample = !config->plan->ranks_wakeups &&
						 !config->plan->traces_all,
				   .cut_ns = clock_monotonic_ns() };
	rings_init(&tracer->rings, max_cpus, layout);
	wakeups_init(&tracer->wakeups, processes);
	if (!config->plan->ranks_wakeups)
		plan_cycles(tracer);
	plan_wakeups(tracer, config->plan->ranks_wakeups, why);
	/* Under cgroup v1 the ids are those of a hierarchy that says nothing of units. */
	layout->has_cgroup = processes_are_grouped(processes) &&
			     config->plan->by != USAGE_BY_USER &&
			     root_exists(&meter->root, CGROUP_DIR "/cgroup.controllers");
	if (open_what_is_allowed(tracer, config, why)) {
		tracer_close(tracer);
		return NULL;
	}
	tracer->slices.counts_wakeups = !layout->n_tracepoints;
	tracer->slices.wakeups_of =
		config->plan->ranks_wakeups ? tracer->topology->units[SCOPE_CPU] : NULL;
	if (config->plan->by == USAGE_BY_USER)
		follow_users(tracer);
	if (tracer->processes->is_in_a_namespace)
		notices_add(&meter->notices,
			    "the processes outside this PID namespace cannot be named; run pwrstat "
			    "on the host, or give its container the host's namespace");
	if (layout->has_cgroup)
		groups_walk(&processes->groups);
	processes_scan(processes);
	*fd = tracer->rings.epoll_fd;
	return tracer;
}

void tracer_close(struct tracer *tracer)
{
	if (!tracer)
		return;
	user_changes_close(&tracer->user_changes);
	wakeups_free(&tracer->wakeups);
	rings_free(&tracer->rings);
	free(tracer->layout.tracepoints);
	free(tracer->slices.cpus);
	free(tracer);
}

static void take_user_changes(struct tracer *tracer, int64_t until_ns)
{
	struct trace_event *event = &tracer->user_changes.next;

	while (event->type && event->time_ns <= until_ns) {
		event->cpu = event->cpu < MAX_CPUS ? tracer->topology->index_of[event->cpu] : -1;
		if (event->type == TRACE_LOST)
			tracer->processes->has_missed_news = true;
		else if (event->cpu >= 0)
			slices_take(&tracer->slices, event);
		event->type = TRACE_NONE;
		user_changes_read(&tracer->user_changes);
	}
}

/* A spell of tracing must outlast the timer's last tick, which would end the next sampling. */
static void judge_pace(struct tracer *tracer, int index, int64_t now_ns)
{
	struct cpu_slices *cpu = &tracer->slices.cpus[index];
	int64_t passed_ns = now_ns - cpu->recent.since_ns;
	bool is_fast = !cpu->is_sampled && cpu->recent.switches >= SWITCHES_TO_JUDGE &&
		       cpu->recent.switches * SHORTEST_SWITCH_NS > (double)passed_ns;

	if (passed_ns < (cpu->is_sampled ? SAMPLED_NS
			 : is_fast       ? SHORTEST_TRACED_NS
					 : SWITCHES_TO_JUDGE * SHORTEST_SWITCH_NS))
		return;
	if (is_fast != cpu->is_sampled)
		ring_set_sampled(&tracer->rings.items[index], is_fast);
	cpu->is_sampled = is_fast;
	cpu->wakeups_per_busy_s =
		is_fast && cpu->recent.busy_s > 0 ? cpu->recent.wakeups / cpu->recent.busy_s : 0;
	cpu->recent = (struct recent){ clock_monotonic_ns() };
	if (cpu->is_sampled && tracer->tells_limits)
		notices_once(
			&tracer->meter->notices,
			"a CPU switched over 50,000 times a second, so its processes' time and "
			"wake-ups are estimated from samples; --trace follows every switch");
}

static void read_records(struct tracer *tracer, int64_t until_ns)
{
	struct trace_event event;

	if (until_ns - tracer->round_ns > ROUND_NS) {
		tracer->processes->round++;
		tracer->round_ns = until_ns;
	}
	user_changes_read(&tracer->user_changes);
	rings_begin(&tracer->rings, until_ns);
	while (rings_next(&tracer->rings, &event)) {
		take_user_changes(tracer, event.time_ns);
		/* That record has the host's thread id. */
		if (event.type == TRACE_WAKE_THREAD && tracer->processes->is_in_a_namespace)
			continue;
		slices_take(&tracer->slices, &event);
		if (tracer->layout.n_tracepoints)
			wakeups_take(&tracer->wakeups, &event);
	}
	take_user_changes(tracer, until_ns);
	for (int cpu = 0; cpu < tracer->rings.count && tracer->may_sample; cpu++)
		if (tracer->rings.items[cpu].page)
			judge_pace(tracer, cpu, until_ns);
}

static bool read_counts(struct tracer *tracer, int cpu, int64_t now_ns)
{
	uint64_t counts[N_COUNTS];

	tracer->rings.items[cpu].read_ns = now_ns;
	if (!ring_read_counts(&tracer->rings.items[cpu], &tracer->layout, counts))
		return false;
	slices_count(&tracer->slices.cpus[cpu], counts);
	return true;
}

/* Records are weighed by their CPU's clock, so that is read first where there are any. */
void tracer_drain(struct tracer *tracer)
{
	struct epoll_event ready[64];
	int64_t now_ns = clock_monotonic_ns();

	while (epoll_wait(tracer->rings.epoll_fd, ready, ARRAY_SIZE(ready), 0) == ARRAY_SIZE(ready))
		;
	for (int cpu = 0; cpu < tracer->rings.count && tracer->layout.has_count[COUNT_CYCLES];
	     cpu++) {
		const struct ring *ring = &tracer->rings.items[cpu];

		if (ring->page && ring->page->data_head != ring->tail &&
		    now_ns - ring->read_ns > ROUND_NS)
			read_counts(tracer, cpu, now_ns);
	}
	read_records(tracer, clock_monotonic_ns());
}

/* A CPU's events die when it goes offline, as all but one do when the machine is suspended. */
static void read_cpus(struct tracer *tracer, const struct interval *interval, bool has_counts)
{
	int64_t now_ns = clock_monotonic_ns();

	for (int index = 0; index < tracer->topology->count[SCOPE_CPU]; index++) {
		struct ring *ring = &tracer->rings.items[index];

		ring->has_stopped = !ring->page ||
				    (interval && (interval->slept_ns ||
						  interval->presence[index] != CPU_ONLINE)) ||
				    (has_counts && !read_counts(tracer, index, now_ns));
	}
}

static void restart_cpu(struct tracer *tracer, int cpu, const struct interval *interval)
{
	struct usage *usage = tracer->processes->usage;

	if (!tracer->rings.items[cpu].page && (!interval || interval->presence[cpu] == CPU_OFFLINE))
		return;
	usage->domains[processes_package_of(tracer->processes, cpu)].has_a_gap = true;
	tracer->processes->has_missed_news = true;
	ring_close(&tracer->rings.items[cpu]);
	wakeups_take(&tracer->wakeups, &(struct trace_event){ .type = TRACE_LOST, .cpu = cpu });
	int error = machine_cpu_online(&tracer->meter->machine, cpu) ? open_cpu(tracer, cpu) : 0;

	if (error)
		notices_once(&tracer->meter->notices, "cannot trace CPU %d: %s",
			     tracer->topology->cpus[cpu].number, strerror(-error));
}

/* MPERF counts at the rate of the TSC, which is taken afresh in case a suspend has reset it. */
static double measure_tick_s(struct tracer *tracer)
{
	int64_t earlier_ns = tracer->cut_ns;
	uint64_t earlier_ticks = tracer->cut_ticks;

	tracer->cut_ns = clock_monotonic_ns();
	clock_tsc(&tracer->cut_ticks);
	return to_seconds(tracer->cut_ns - earlier_ns) /
	       (double)MAX(tracer->cut_ticks - earlier_ticks, 1);
}

int64_t tracer_cut(struct tracer *tracer, const struct interval *interval)
{
	bool has_counts = memchr(tracer->layout.has_count, true, N_COUNTS);

	read_cpus(tracer, interval, has_counts);
	double tick_s = measure_tick_s(tracer);
	int64_t now_ns = clock_monotonic_ns();

	read_records(tracer, now_ns);
	wakeups_cut(&tracer->wakeups);
	for (int index = 0; index < tracer->topology->count[SCOPE_CPU]; index++) {
		const struct ring *ring = &tracer->rings.items[index];
		struct cpu_slices *slices = &tracer->slices.cpus[index];

		if (ring->page)
			slices_cut(&tracer->slices, index,
				   ring->has_stopped ? slices->since_ns : now_ns,
				   has_counts && !ring->has_stopped, tick_s);
		if (ring->has_stopped)
			restart_cpu(tracer, index, interval);
		else if (interval && slices->pid == PID_UNKNOWN && !slices->is_sampled)
			ring_set_sampled(ring, false); /* it has not switched since a loss */
	}
	return now_ns;
}

void tracer_name_functions(struct tracer *tracer)
{
	wakeups_name_functions(&tracer->wakeups);
	if (tracer->wakeups.names_are_hidden)
		notices_once(&tracer->meter->notices,
			     "the kernel hides its functions' names; they take root, and "
			     "kernel.kptr_restrict at 1 or 0");
}
