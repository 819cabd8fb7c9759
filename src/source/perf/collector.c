#include "source/perf/collector.h"
#include "os/perf.h"

#include <errno.h>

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

/* Enabling and reading it make its CPU run, so a count of work cannot stay at 0. */
static bool stands_still(int fd)
{
	struct group_values values;

	return perf_enable_group(fd) == 0 && perf_read(fd, &values, sizeof(values)) > 0 &&
	       !values.members[0].value;
}

int collector_try(int cpu, const struct pmu_event *event, bool must_move,
		  const struct source *source)
{
	if (source->context->trace)
		text_add(source->context->trace, "trying ");
	int fd = open_event(event, cpu, -1, source);
	int error = fd < 0 ? fd : must_move && stands_still(fd) ? -ENODATA : 0;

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

static enum turn turn_of(const struct event_request *request)
{
	if (request->binding->scope < SCOPE_DIE)
		return TURN_CPU;
	return strcmp(request->event->unit, "Joules") == 0 ? TURN_ENERGY : TURN_PACKAGE;
}

static struct group *start_group(struct collector *collector, const struct event_request *request)
{
	struct group *group = APPEND(collector->groups, collector->n_groups);

	if (group)
		*group = (struct group){ .type = request->event->type,
					 .lane = request->binding->lane,
					 .scope = request->binding->scope,
					 .turn = turn_of(request),
					 .on_mask = request->on_mask,
					 .anchor_fd = -1 };
	return group;
}

int collector_add(struct collector *collector, const struct event_request *request,
		  const struct source *source)
{
	const struct binding *binding = request->binding;
	struct group *group = NULL;

	for (size_t i = 0; i < collector->n_groups && !group; i++)
		if (may_join(&collector->groups[i], request, source))
			group = &collector->groups[i];
	struct member member = { .slot = request->slot, .range = binding->range };

	member.fd = source_keep_fd(source, open_event(request->event, collector->cpu,
						      group ? group->members[0].fd : -1, source));
	int error = member.fd < 0 ? member.fd : perf_event_id(member.fd, &member.id);

	if (!error && !group && !(group = start_group(collector, request)))
		error = -ENOMEM;
	if (error) {
		file_close(&member.fd);
		return error;
	}
	group->has_own_events |= binding->scope == SCOPE_CPU;
	group->members[group->n_members++] = member;
	return 0;
}

bool collector_anchors(enum scope scope, const struct topology *topology)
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

	if (!collector_anchors(group->scope, &source->context->machine->topology))
		return true;
	group->anchor_fd =
		source_keep_fd(source, open_event(&dummy, cpu, group->members[0].fd, source));
	return group->anchor_fd >= 0;
}

void collector_enable(struct collector *collector, const struct source *source)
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

void collector_prune(struct collector *collector, bool disturbed, struct raw *latest)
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

void collector_close(struct collector *collector)
{
	for (size_t i = 0; i < collector->n_groups; i++)
		close_group(&collector->groups[i]);
	free(collector->groups);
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

static const struct member *member_by_id(const struct group *group, uint64_t id, int likely)
{
	if (group->members[likely].id == id)
		return &group->members[likely];
	for (int i = 0; i < group->n_members; i++)
		if (group->members[i].id == id)
			return &group->members[i];
	return NULL;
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

void group_list_read(struct group *group, struct prefetch *prefetch, int cpu)
{
	if (group->turn != TURN_ENERGY)
		group->prefetched =
			prefetch_add(prefetch, cpu, fetch, group, sizeof(struct answer));
}

bool group_read(struct group *group, const struct source_context *context, struct raw *snapshot)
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
		const struct member *member = member_by_id(group, values->members[i].id, i);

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
