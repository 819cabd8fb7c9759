/*
 * Counters from the kernel's perf PMUs. A CPU's events form as few groups as they can, since a
 * group is read with one system call, and so at one instant.
 */
#include "os/perf.h"
#include "source/perf/events.h"
#include "source/prefetch.h"

enum { MAX_MEMBERS = 12 };

struct member {
	int fd;
	int slot;
	uint64_t range; /* see struct binding */
};

/* The order of reading. */
enum turn {
	TURN_ENERGY,  /* never left to a thread, so that its joules are those of the row's time */
	TURN_PACKAGE, /* before the sweep has woken the package's cores */
	TURN_CPU,
};

struct group {
	uint32_t type; /* its leader's, as are lane, scope and turn */
	enum lane lane;
	enum scope scope;
	enum turn turn;
	int cpu;         /* an index */
	size_t previous; /* while it is being made: 1 + the index of its CPU's group before it */
	bool on_mask;
	bool has_own_events; /* some count this very CPU, not something that it shares */
	bool broken;
	int64_t time_enabled_ns;                /* at the last read; 0 before the first */
	int anchor_fd;                          /* a last member that counts nothing, or -1 */
	const struct prefetch_read *prefetched; /* or NULL */
	int n_members;
	struct member members[MAX_MEMBERS];
};

struct perf {
	struct binding *bindings;
	size_t n_bindings;
	struct group *groups; /* in the order of reading */
	size_t n_groups;
};

/* One run of attach(), and the event that it is about to open. */
struct opening {
	const struct source *source;
	bool *covered;  /* by slot */
	size_t *newest; /* by CPU: 1 + the index of the last group that this run made there */
	const struct binding *binding;
	const struct pmu_event *event;
	int slot, cpu;
	bool on_mask; /* the PMU's cpumask names this CPU */
};

#define READ_FORMAT_NAMES "GROUP|TOTAL_TIME_ENABLED|TOTAL_TIME_RUNNING"

struct answer {
	long length; /* or a negative errno */

	/* What read() gives in that format. The counts are in the order of opening. */
	struct group_values {
		uint64_t count, time_enabled_ns, time_running_ns;
		uint64_t counts[MAX_MEMBERS + 1];
	} values;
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
	int number = source->context->machine->topology.cpus[cpu].number;
	struct perf_event_attr attr = {
		.type = event->type,
		.size = sizeof(attr),
		.config = event->config[0],
		.config1 = event->config[1],
		.config2 = event->config[2],
		.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED |
			       PERF_FORMAT_TOTAL_TIME_RUNNING,
		.disabled = leader_fd < 0,
	};
	int fd = perf_open(&attr, number, leader_fd);

	if (source->context->trace)
		trace(source->context->trace, &attr, event, number, leader_fd, fd);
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
			    perf_read(fd, &values, sizeof(values)) > 0 && !values.counts[0];
	int error = fd < 0 ? fd : stands_still ? -ENODATA : 0;

	file_close(&fd);
	return error;
}

/*
 * A CPU's msr events ride with its core's counters, which saves a read. Hotplug then moves them to
 * a sibling, where they count the wrong CPU without a sign, so this needs hotplug to be heard of.
 * Off the cpumask it cannot be done: older kernels would send the core's events elsewhere.
 */
static bool may_join(const struct group *group, const struct opening *opening)
{
	const struct binding *binding = opening->binding;

	if (group->n_members == MAX_MEMBERS || group->lane != binding->lane ||
	    binding->lane == LANE_ALONE)
		return false;
	return group->type == opening->event->type ||
	       (binding->is_msr && group->scope == SCOPE_CORE &&
		opening->source->context->hears_hotplug && group->on_mask);
}

/* Opens the event in a group that is not yet enabled, or in a new one. Returns 0 or -errno. */
static int add_member(const struct opening *opening)
{
	const struct source *source = opening->source;
	const struct binding *binding = opening->binding;
	struct perf *perf = source->state;
	size_t *newest = &opening->newest[opening->cpu];
	struct group *group = NULL;

	for (size_t at = *newest; at; at = perf->groups[at - 1].previous)
		if (may_join(&perf->groups[at - 1], opening))
			group = &perf->groups[at - 1];
	int fd = source_keep_fd(source, open_event(opening->event, opening->cpu,
						   group ? group->members[0].fd : -1, source));

	if (fd < 0)
		return fd;
	if (!group && !(group = APPEND(perf->groups, perf->n_groups))) {
		file_close(&fd);
		return -ENOMEM;
	}
	if (!group->n_members) {
		*group = (struct group){ .type = opening->event->type,
					 .lane = binding->lane,
					 .scope = binding->scope,
					 .turn = binding->scope < SCOPE_DIE ? TURN_CPU
						 : strcmp(opening->event->unit, "Joules") == 0
							 ? TURN_ENERGY
							 : TURN_PACKAGE,
					 .cpu = opening->cpu,
					 .previous = *newest,
					 .on_mask = opening->on_mask,
					 .anchor_fd = -1 };
		*newest = perf->n_groups;
	}
	group->has_own_events |= binding->scope == SCOPE_CPU;
	group->members[group->n_members++] = (struct member){ fd, opening->slot, binding->range };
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
static bool anchor(struct group *group, const struct source *source)
{
	static const struct pmu_event dummy = { .type = PERF_TYPE_SOFTWARE,
						.config = { PERF_COUNT_SW_DUMMY },
						.pmu = "software",
						.label = "software/dummy" };

	if (!needs_anchor(group->scope, &source->context->machine->topology))
		return true;
	group->anchor_fd = source_keep_fd(
		source, open_event(&dummy, group->cpu, group->members[0].fd, source));
	return group->anchor_fd >= 0;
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

/* Closes the groups that are broken, or that cannot be trusted after their CPU's hotplug. */
static void prune(const struct opening *opening, struct raw *latest)
{
	const struct source_context *context = opening->source->context;
	struct perf *perf = opening->source->state;
	size_t kept = 0;

	for (EACH(group, perf->groups, perf->n_groups)) {
		int number = context->machine->topology.cpus[group->cpu].number;
		bool stays = !group->broken &&
			     (!cpuset_has(&context->disturbed, number) || outlives_its_cpu(group));

		for (EACH(member, group->members, group->n_members)) {
			opening->covered[member->slot] = stays;
			latest[member->slot].valid &= stays;
		}
		if (stays)
			perf->groups[kept++] = *group;
		else
			close_group(group);
	}
	perf->n_groups = kept;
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
	long expected = (long)sizeof(uint64_t) * (3 + group->n_members + (group->anchor_fd >= 0));

	for (int i = 0; length < 0 && i < group->n_members; i++)
		snapshot[group->members[i].slot].error = (int)length;
	if (length < 0)
		return true;
	group->broken |= length != expected ||
			 !kept_time(group, (int64_t)values->time_enabled_ns, context->unread_ns);
	if (group->broken)
		return false;
	int64_t at_ns = group->time_enabled_ns = (int64_t)values->time_enabled_ns;
	int64_t stopped_ns = at_ns - (int64_t)values->time_running_ns;
	const uint64_t *count = values->counts;

	for (EACH(member, group->members, group->n_members))
		snapshot[member->slot] =
			(struct raw){ within_range(*count++, member->range), .range = member->range,
				      at_ns, stopped_ns, .valid = true };
	return true;
}

/* The kernel extends RAPL's 32 bits by a timer that is sized for this much. */
#define RAPL_TIMER_WATTS 200

/* For each unit, the CPU on which to open the event, or -1. The caller frees the array. */
static int *choose_readers(const struct source *source, const struct binding *binding,
			   const struct pmu_event *event, struct cpuset *mask)
{
	const struct machine *machine = source->context->machine;
	bool has_list = pmu_read_cpus(mask, source->context->root, event->pmu);
	int *cpus = machine_readers(machine, binding->scope, mask);

	for (int cpu = 0; cpus && cpu < machine->topology.count[SCOPE_CPU]; cpu++) {
		const struct cpu *known = &machine->topology.cpus[cpu];
		bool is_listed = cpuset_has(mask, known->number);

		if (binding->scope == SCOPE_CPU && has_list && !is_listed)
			cpus[cpu] = -1;
		/* Older kernels move a die's event to the listed CPU, so its anchor goes there. */
		if (needs_anchor(binding->scope, &machine->topology) && is_listed &&
		    cpus[known->unit[SCOPE_DIE]] >= 0)
			cpus[known->unit[SCOPE_DIE]] = cpu;
	}
	return cpus;
}

/* Returns 0 or a negative errno; 1 if the PMU covers none of the watched CPUs. */
static int try_binding(const struct source *source, const struct binding *binding)
{
	int n_units = source->context->machine->topology.count[binding->scope];

	for (EACH(event, binding->events, binding->n_events)) {
		int *cpus = choose_readers(source, binding, event, &(struct cpuset){ 0 });
		const int *found = cpus ? FIND(cpus, n_units, *it >= 0) : NULL;
		int cpu = found ? *found : -1;

		free(cpus);
		if (cpu >= 0)
			return try_event(cpu, event, binding->may_stand_still, source);
	}
	return 1;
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

static void open_on_each_unit(struct opening *opening, const struct counter *counter)
{
	const struct source *source = opening->source;
	const struct topology *topology = &source->context->machine->topology;
	struct cpuset mask;
	int *cpus = choose_readers(source, opening->binding, opening->event, &mask);

	for (int unit = 0; cpus && unit < topology->count[counter->scope]; unit++) {
		opening->slot = counter->slot + unit;
		opening->cpu = cpus[unit];
		if (opening->cpu < 0 || opening->covered[opening->slot])
			continue;
		opening->on_mask = cpuset_has(&mask, topology->cpus[opening->cpu].number);
		int error = add_member(opening);

		opening->covered[opening->slot] = !error;
		if (error) {
			struct reason why = { 0 };

			perf_explain_refusal(&why, error, opening->event->label, source->context);
			source_complain(source, counter, error, &why);
		}
	}
	free(cpus);
}

static void open_missing(struct opening *opening, bool of_msr_pmu)
{
	const struct source *source = opening->source;
	const struct perf *perf = source->state;

	for (EACH_COUNTER(counter, source->counters, source->n_counters)) {
		const struct binding *binding = opening->binding =
			FIND(perf->bindings, perf->n_bindings,
			     it->is_msr == of_msr_pmu && it->counter == counter->name &&
				     it->variant == counter->variant);

		for (size_t i = 0; binding && i < binding->n_events; i++) {
			opening->event = &binding->events[i];
			open_on_each_unit(opening, counter);
		}
	}
}

static int compare_groups(const void *a, const void *b)
{
	const struct group *one = a, *other = b;

	return one->turn != other->turn ? (int)one->turn - (int)other->turn
	       : one->cpu != other->cpu ? one->cpu - other->cpu
					: one->members[0].slot - other->members[0].slot;
}

static void attach(struct source *source, struct raw *latest)
{
	struct perf *perf = source->state;
	struct opening opening = { source, source_slot_flags(source),
				   ALLOC(size_t,
					 source->context->machine->topology.count[SCOPE_CPU]) };

	if (opening.covered && opening.newest) {
		prune(&opening, latest);
		size_t n_old = perf->n_groups;

		/* msr events come second, so that a hardware event leads each mixed group. */
		open_missing(&opening, false);
		open_missing(&opening, true);
		for (size_t i = n_old; i < perf->n_groups; i++)
			perf->groups[i].broken =
				!anchor(&perf->groups[i], source) ||
				perf_enable_group(perf->groups[i].members[0].fd) < 0;
	}
	if (perf->n_groups)
		qsort(perf->groups, perf->n_groups, sizeof(struct group), compare_groups);
	free(opening.covered);
	free(opening.newest);
}

static void list_reads(struct source *source)
{
	struct perf *perf = source->state;

	for (EACH(group, perf->groups, perf->n_groups))
		if (group->turn != TURN_ENERGY)
			group->prefetched = prefetch_add(source->context->prefetch, group->cpu,
							 fetch, group, sizeof(struct answer));
}

static bool read_groups(struct source *source, struct raw *snapshot)
{
	struct perf *perf = source->state;
	bool intact = true;

	for (EACH(group, perf->groups, perf->n_groups))
		intact &= group_read(group, source->context, snapshot);
	return intact;
}

static void close_groups(struct source *source)
{
	struct perf *perf = source->state;

	for (EACH(group, perf->groups, perf->n_groups))
		close_group(group);
	for (EACH(binding, perf->bindings, perf->n_bindings))
		free(binding->events);
	free(perf->bindings);
	free(perf->groups);
}

const struct source_ops perf_source = {
	.name = "perf",
	.needs = USE_PERF,
	.state_size = sizeof(struct perf),
	.probe = probe,
	.attach = attach,
	.list_reads = list_reads,
	.read = read_groups,
	.close = close_groups,
};
