/*
 * Counters from the kernel's perf PMUs. Each CPU has a collector of event groups, and a group is
 * read with one system call, and so at one instant.
 */
#include "os/perf.h"
#include "source/perf/events.h"
#include "source/perf/pmu.h"
#include "source/prefetch.h"

#include <errno.h>

enum { MAX_MEMBERS = 12 };

struct member {
	int fd;
	int slot;
	uint64_t id;
	uint64_t range; /* see struct binding */
};

/* The order of reading. */
enum turn {
	TURN_ENERGY,  /* never left to a thread, so that its joules are those of the row's time */
	TURN_PACKAGE, /* before the sweep has woken the package's cores */
	TURN_CPU,
	N_TURNS
};

struct group {
	uint32_t type; /* its leader's, as are lane, scope and turn */
	enum lane lane;
	enum scope scope;
	enum turn turn;
	int cpu;      /* an index */
	bool enabled; /* from then on it takes no more members */
	bool on_mask;
	bool has_own_events; /* some count this very CPU, not something that it shares */
	bool broken;
	int64_t time_enabled_ns;                /* at the last read; 0 before the first */
	int anchor_fd;                          /* a last member that counts nothing, or -1 */
	const struct prefetch_read *prefetched; /* or NULL */
	int n_members;
	struct member members[MAX_MEMBERS];
};

struct collector {
	int cpu; /* its number */
	struct group *groups;
	size_t n_groups;
};

struct event_request {
	const struct binding *binding;
	const struct pmu_event *event;
	int slot;
	bool on_mask; /* the PMU's cpumask names this CPU */
};

#define READ_FORMAT_NAMES "GROUP|TOTAL_TIME_ENABLED|TOTAL_TIME_RUNNING|ID"

/* What read() gives in that format. */
struct group_values {
	uint64_t count, time_enabled_ns, time_running_ns;
	struct {
		uint64_t value, id;
	} members[MAX_MEMBERS + 1];
};

struct answer {
	long length; /* or a negative errno */
	struct group_values values;
};

static void trace(struct text *text, const struct perf_event_attr *attr,
		  const struct pmu_event *event, int cpu, int leader_fd, int result)
{
	text_add_format(text, "%s on CPU %d, ", event->label, cpu);
	if (leader_fd < 0)
		text_add(text, "group leader");
	else
		text_add_format(text, "in the group of fd %d", leader_fd);
	text_add_format(text, ": perf_event_attr { type=%u (%s), size=%u, config=%#llx", attr->type,
			event->pmu, attr->size, (unsigned long long)attr->config);
	if (attr->config1 || attr->config2)
		text_add_format(text, ", config1=%#llx, config2=%#llx",
				(unsigned long long)attr->config1,
				(unsigned long long)attr->config2);
	text_add_format(text, ", read_format=" READ_FORMAT_NAMES ", disabled=%d } -> ",
			(int)attr->disabled);
	if (result < 0)
		text_add_format(text, "errno %d (%s)\n", -result, strerror(-result));
	else
		text_add_format(text, "fd %d\n", result);
}

static int open_event(const struct pmu_event *event, int cpu, int leader_fd,
		      const struct source *source)
{
	struct perf_event_attr attr = {
		.type = event->type,
		.size = sizeof(attr),
		.config = event->config[0],
		.config1 = event->config[1],
		.config2 = event->config[2],
		.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED |
			       PERF_FORMAT_TOTAL_TIME_RUNNING | PERF_FORMAT_ID,
		.disabled = leader_fd < 0,
	};
	int fd = perf_open(&attr, cpu, leader_fd);

	if (source->context->trace)
		trace(source->context->trace, &attr, event, cpu, leader_fd, fd);
	return fd;
}

/*
 * Opens the event alone and closes it again. Returns 0 or -errno; -ENODATA if it stands still.
 * Enabling and reading it make its CPU run, so a count of work cannot stay at 0.
 */
static int try_event(int cpu, const struct pmu_event *event, bool must_move,
		     const struct source *source)
{
	struct group_values values;

	if (source->context->trace)
		text_add(source->context->trace, "trying ");
	int fd = open_event(event, cpu, -1, source);
	bool stands_still = fd >= 0 && must_move && perf_enable_group(fd) == 0 &&
			    perf_read(fd, &values, sizeof(values)) > 0 && !values.members[0].value;
	int error = fd < 0 ? fd : stands_still ? -ENODATA : 0;

	file_close(&fd);
	return error;
}

/*
 * A CPU's msr events ride with its core's counters, which saves a read. Hotplug then moves them to
 * a sibling, where they count the wrong CPU without a sign, so this needs hotplug to be heard of.
 * Off the cpumask it cannot be done: older kernels would send the core's events elsewhere.
 */
static bool may_join(const struct group *group, const struct event_request *request,
		     const struct source *source)
{
	const struct binding *binding = request->binding;

	if (group->enabled || group->n_members == MAX_MEMBERS || group->lane != binding->lane ||
	    binding->lane == LANE_ALONE)
		return false;
	return group->type == request->event->type ||
	       (binding->is_msr && group->scope == SCOPE_CORE && source->context->hears_hotplug &&
		group->on_mask);
}

/* Opens the event in a group that is not yet enabled, or in a new one. Returns 0 or -errno. */
static int collector_add(struct collector *collector, const struct event_request *request,
			 const struct source *source)
{
	const struct binding *binding = request->binding;
	struct group *group =
		FIND(collector->groups, collector->n_groups, may_join(it, request, source));
	struct member member = { .slot = request->slot, .range = binding->range };

	member.fd = source_keep_fd(source, open_event(request->event, collector->cpu,
						      group ? group->members[0].fd : -1, source));
	int error = member.fd < 0 ? member.fd : perf_event_id(member.fd, &member.id);

	if (!error && !group && !(group = APPEND(collector->groups, collector->n_groups)))
		error = -ENOMEM;
	if (error) {
		file_close(&member.fd);
		return error;
	}
	if (!group->n_members)
		*group = (struct group){
			.type = request->event->type,
			.lane = binding->lane,
			.scope = binding->scope,
			.turn = binding->scope < SCOPE_DIE                    ? TURN_CPU
				: strcmp(request->event->unit, "Joules") == 0 ? TURN_ENERGY
									      : TURN_PACKAGE,
			.cpu = source->context->machine->topology.index_of[collector->cpu],
			.on_mask = request->on_mask,
			.anchor_fd = -1
		};
	group->has_own_events |= binding->scope == SCOPE_CPU;
	group->members[group->n_members++] = member;
	return 0;
}

/* Whether groups of this scope get an anchor. */
static bool needs_anchor(enum scope scope, const struct topology *topology)
{
	return scope == SCOPE_DIE && topology->count[SCOPE_DIE] > topology->count[SCOPE_PACKAGE];
}

/*
 * Up to Linux 6.12, a die's event is read on the caller's CPU whenever that is in the same package,
 * and so gives the caller's die. One software member makes the kernel read on the group's own CPU.
 */
static bool anchor(struct group *group, int cpu, const struct source *source)
{
	static const struct pmu_event dummy = { .type = PERF_TYPE_SOFTWARE,
						.config = { PERF_COUNT_SW_DUMMY },
						.pmu = "software",
						.label = "software/dummy" };

	if (!needs_anchor(group->scope, &source->context->machine->topology))
		return true;
	group->anchor_fd =
		source_keep_fd(source, open_event(&dummy, cpu, group->members[0].fd, source));
	return group->anchor_fd >= 0;
}

static void collector_enable(struct collector *collector, const struct source *source)
{
	for (size_t i = 0; i < collector->n_groups; i++) {
		struct group *group = &collector->groups[i];

		if (!group->enabled)
			group->broken = !anchor(group, collector->cpu, source) ||
					perf_enable_group(group->members[0].fd) < 0;
		group->enabled = true;
	}
}

/* Whether the kernel moves the group, intact, when its CPU goes offline. An anchor lets go. */
static bool outlives_its_cpu(const struct group *group)
{
	return group->on_mask && !group->has_own_events && group->anchor_fd < 0;
}

static void close_group(struct group *group)
{
	file_close(&group->anchor_fd);
	while (group->n_members)
		file_close(&group->members[--group->n_members].fd);
}

/* Closes the groups that are broken, or that cannot be trusted after this CPU's hotplug. */
static void collector_prune(struct collector *collector, bool disturbed, struct raw *latest)
{
	size_t kept = 0;

	for (size_t i = 0; i < collector->n_groups; i++) {
		struct group *group = &collector->groups[i];

		if (!group->broken && (!disturbed || outlives_its_cpu(group))) {
			collector->groups[kept++] = *group;
			continue;
		}
		for (int member = 0; member < group->n_members; member++)
			latest[group->members[member].slot].valid = false;
		close_group(group);
	}
	collector->n_groups = kept;
}

/* A group whose CPU went offline still reads without error, but its clock has stopped. */
static bool kept_time(const struct group *group, int64_t time_enabled_ns, int64_t passed_ns)
{
	int64_t elapsed_ns = time_enabled_ns - group->time_enabled_ns;

	if (!group->time_enabled_ns)
		return true;
	return elapsed_ns > 0 &&
	       (elapsed_ns >= least_elapsed_ns(passed_ns) ||
		(outlives_its_cpu(group) && gap_is_slight(elapsed_ns, passed_ns)));
}

/* A count that has fallen by its range may be negative. */
static uint64_t within_range(uint64_t count, uint64_t range)
{
	return range ? ((uint64_t)((int64_t)count % (int64_t)range) + range) % range : count;
}

static void fetch(const void *group, void *result)
{
	struct answer *answer = result;

	answer->length = perf_read(((const struct group *)group)->members[0].fd, &answer->values,
				   sizeof(answer->values));
}

/* Returns false if the group has broken. */
static bool group_read(struct group *group, const struct source_context *context,
		       struct raw *snapshot)
{
	const struct answer *answer = prefetch_result(context->prefetch, group->prefetched);
	struct answer own;

	if (!answer) {
		fetch(group, &own);
		answer = &own;
	}
	const struct group_values *values = &answer->values;
	long length = answer->length;
	long expected =
		(long)sizeof(uint64_t) * (3 + 2 * (group->n_members + (group->anchor_fd >= 0)));

	for (int i = 0; length < 0 && i < group->n_members; i++)
		snapshot[group->members[i].slot].error = (int)length;
	if (length < 0)
		return true;
	group->broken |= length != expected ||
			 !kept_time(group, (int64_t)values->time_enabled_ns, context->unread_ns);
	if (group->broken)
		return false;
	group->time_enabled_ns = (int64_t)values->time_enabled_ns;
	for (int i = 0; i < group->n_members; i++) {
		uint64_t id = values->members[i].id;
		const struct member *member =
			group->members[i].id == id
				? &group->members[i]
				: FIND(group->members, group->n_members, it->id == id);

		if (member)
			snapshot[member->slot] = (struct raw){
				.value = within_range(values->members[i].value, member->range),
				.range = member->range,
				.at_ns = group->time_enabled_ns,
				.stopped_ns = (int64_t)(values->time_enabled_ns -
							values->time_running_ns),
				.valid = true,
			};
	}
	return true;
}

/* The kernel extends RAPL's 32 bits by a timer that is sized for this much. */
#define RAPL_TIMER_WATTS 200

struct perf {
	struct binding *bindings;
	size_t n_bindings;
	struct collector *collectors; /* by CPU */
	struct group **sweep;         /* in the order of reading */
	size_t n_groups;
};

/* For each unit, the CPU on which to open the event, or -1. The caller frees the array. */
static int *choose_readers(const struct source *source, const struct binding *binding,
			   const struct pmu_event *event, struct cpuset *mask)
{
	const struct machine *machine = source->context->machine;
	enum pmu_reach reach = pmu_read_cpus(mask, source->context->root, event->pmu);
	int *cpus = machine_readers(machine, binding->scope, mask);

	for (int cpu = 0; cpus && cpu < machine->topology.count[SCOPE_CPU]; cpu++) {
		const struct cpu *known = &machine->topology.cpus[cpu];
		bool is_listed = cpuset_has(mask, known->number);

		if (binding->scope == SCOPE_CPU && reach != REACH_ALL_CPUS && !is_listed)
			cpus[cpu] = -1;
		/* Older kernels move a die's event to the listed CPU, where its anchor must be too.
		 */
		if (reach == REACH_SHARED && needs_anchor(binding->scope, &machine->topology) &&
		    is_listed && cpus[known->unit[SCOPE_DIE]] >= 0)
			cpus[known->unit[SCOPE_DIE]] = cpu;
	}
	return cpus;
}

/* Returns 0 or a negative errno; 1 if the PMU covers none of the watched CPUs. */
static int try_binding(const struct source *source, const struct binding *binding)
{
	const struct topology *topology = &source->context->machine->topology;
	struct cpuset mask;
	int result = 1;

	for (size_t i = 0; i < binding->n_events && result > 0; i++) {
		int *cpus = choose_readers(source, binding, &binding->events[i], &mask);

		if (!cpus)
			return -ENOMEM;
		for (int unit = 0; unit < topology->count[binding->scope] && result > 0; unit++)
			if (cpus[unit] >= 0)
				result = try_event(topology->cpus[cpus[unit]].number,
						   &binding->events[i], binding->may_stand_still,
						   source);
		free(cpus);
	}
	return result;
}

static enum availability probe(struct source *source, struct counter *counter)
{
	struct perf *perf = source->state;
	struct binding binding;
	size_t n_tried = 0;
	int result;

	for (;;) {
		if (!perf_bind(&binding, &n_tried, source, counter, &counter->why))
			return UNAVAILABLE;
		result = try_binding(source, &binding);
		if (result != -ENODATA || !binding.may_stand_still)
			break;
		reason_give(&counter->why, OBSTACLE_FAULT, "", "%s is listed but does not count",
			    binding.events[0].label);
		free(binding.events);
	}
	const struct pmu_event *event = &binding.events[0];

	if (!PUSH(perf->bindings, perf->n_bindings, binding)) {
		free(binding.events);
		return UNAVAILABLE;
	}
	if (result < 0)
		perf_explain_refusal(&counter->why, result, event->label, source->context);
	else if (result > 0)
		reason_give(&counter->why, OBSTACLE_ABSENT, "", "%s counts on none of these CPUs",
			    event->label);
	counter->scope = binding.scope;
	counter->scale =
		event->scale * source_cycle_scale(counter, &source->context->machine->identity);
	counter->blind_per_s = strcmp(event->unit, "Joules") == 0 ? RAPL_TIMER_WATTS : 0;
	return result ? UNAVAILABLE : AVAILABLE;
}

static void open_on_each_unit(struct source *source, const struct counter *counter,
			      struct event_request request, bool *covered)
{
	const struct topology *topology = &source->context->machine->topology;
	struct perf *perf = source->state;
	struct cpuset mask;
	int *cpus = choose_readers(source, request.binding, request.event, &mask);

	for (int unit = 0; cpus && unit < topology->count[counter->scope]; unit++) {
		request.slot = counter->slot + unit;
		if (cpus[unit] < 0 || covered[request.slot])
			continue;
		struct collector *collector = &perf->collectors[cpus[unit]];

		request.on_mask = cpuset_has(&mask, collector->cpu);
		int error = collector_add(collector, &request, source);

		covered[request.slot] = !error;
		if (error) {
			struct reason why = { 0 };

			perf_explain_refusal(&why, error, request.event->label, source->context);
			source_complain(source, counter, error, &why);
		}
	}
	free(cpus);
}

static void open_missing(struct source *source, bool of_msr_pmu, bool *covered)
{
	const struct perf *perf = source->state;

	for (size_t i = 0; i < source->n_counters; i++) {
		const struct counter *counter = source->counters[i];
		const struct binding *binding =
			FIND(perf->bindings, perf->n_bindings,
			     it->counter == counter->name && it->variant == counter->variant);

		for (size_t event = 0; binding->is_msr == of_msr_pmu && event < binding->n_events;
		     event++)
			open_on_each_unit(
				source, counter,
				(struct event_request){ .binding = binding,
							.event = &binding->events[event] },
				covered);
	}
}

static void plan_sweep(struct perf *perf, int n_cpus)
{
	perf->n_groups = 0;
	for (enum turn turn = 0; turn < N_TURNS; turn++)
		for (int cpu = 0; cpu < n_cpus; cpu++)
			for (size_t i = 0; i < perf->collectors[cpu].n_groups; i++)
				if (perf->collectors[cpu].groups[i].turn == turn)
					PUSH(perf->sweep, perf->n_groups,
					     &perf->collectors[cpu].groups[i]);
}

static void attach(struct source *source, struct raw *latest)
{
	const struct topology *topology = &source->context->machine->topology;
	struct perf *perf = source->state;
	int n_cpus = topology->count[SCOPE_CPU];
	bool *covered = source_slot_flags(source);

	if (!perf->collectors)
		perf->collectors = ALLOC(struct collector, topology->capacity[SCOPE_CPU]);
	if (!covered || !perf->collectors) {
		free(covered);
		return;
	}
	for (int cpu = 0; cpu < n_cpus; cpu++) {
		struct collector *collector = &perf->collectors[cpu];

		collector->cpu = topology->cpus[cpu].number;
		collector_prune(collector, cpuset_has(&source->context->disturbed, collector->cpu),
				latest);
		for (size_t i = 0; i < collector->n_groups; i++)
			for (int member = 0; member < collector->groups[i].n_members; member++)
				covered[collector->groups[i].members[member].slot] = true;
	}
	/* msr events come second, so that a hardware event leads each mixed group. */
	open_missing(source, false, covered);
	open_missing(source, true, covered);
	for (int cpu = 0; cpu < n_cpus; cpu++)
		collector_enable(&perf->collectors[cpu], source);
	plan_sweep(perf, n_cpus);
	free(covered);
}

static void list_reads(struct source *source)
{
	struct perf *perf = source->state;

	for (size_t i = 0; i < perf->n_groups; i++) {
		struct group *group = perf->sweep[i];

		if (group->turn != TURN_ENERGY)
			group->prefetched = prefetch_add(source->context->prefetch, group->cpu,
							 fetch, group, sizeof(struct answer));
	}
}

static bool read_groups(struct source *source, struct raw *snapshot)
{
	struct perf *perf = source->state;
	bool intact = true;

	for (size_t i = 0; i < perf->n_groups; i++)
		intact &= group_read(perf->sweep[i], source->context, snapshot);
	return intact;
}

static void close_collectors(struct source *source)
{
	struct perf *perf = source->state;

	for (int cpu = 0;
	     perf->collectors && cpu < source->context->machine->topology.count[SCOPE_CPU]; cpu++) {
		for (size_t i = 0; i < perf->collectors[cpu].n_groups; i++)
			close_group(&perf->collectors[cpu].groups[i]);
		free(perf->collectors[cpu].groups);
	}
	for (size_t i = 0; i < perf->n_bindings; i++)
		free(perf->bindings[i].events);
	free(perf->bindings);
	free(perf->collectors);
	free((void *)perf->sweep);
}

const struct source_ops perf_source = {
	.name = "perf",
	.needs = USE_PERF,
	.state_size = sizeof(struct perf),
	.probe = probe,
	.attach = attach,
	.list_reads = list_reads,
	.read = read_groups,
	.close = close_collectors,
};
