/* One CPU's perf counter groups. A group is read with one system call, and so at one instant. */
#pragma once

#include "os/perf.h"
#include "source/perf/events.h"

enum { MAX_MEMBERS = 12 };

/* What read() gives for a group that was opened by attr_of(). */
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

static inline long answer_length(int n_events)
{
	return (long)sizeof(uint64_t) * (3 + 2 * n_events);
}

void answer_read(struct answer *answer, int leader_fd);
struct perf_event_attr attr_of(const struct pmu_event *event);

struct member {
	const struct pmu_event *event;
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
	bool enabled; /* from then on it takes no more members */
	bool on_mask;
	bool has_own_events; /* some count this very CPU, not something that it shares */
	bool broken;
	int64_t time_enabled_ns; /* at the last read; 0 before the first */
	int anchor_fd;           /* a last member that counts nothing, or -1 */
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

/* Whether groups of this scope get an anchor. */
bool collector_anchors(enum scope scope, const struct topology *topology);

/* Opens the event alone and closes it again. Returns 0 or -errno; -ENODATA if it stands still. */
int collector_try(int cpu, const struct pmu_event *event, bool must_move,
		  const struct source *source);

/* Opens the event in a group that is not yet enabled, or in a new one. Returns 0 or -errno. */
int collector_add(struct collector *collector, const struct event_request *request,
		  const struct source *source);
void collector_enable(struct collector *collector, const struct source *source);

/* Closes the groups that are broken, or that cannot be trusted after this CPU's hotplug. */
void collector_prune(struct collector *collector, bool disturbed, struct raw *latest);
void collector_close(struct collector *collector);

/* `passed_ns` is the least time since the last read. Returns false if the group has broken. */
bool group_store(struct group *group, const struct answer *answer, int64_t passed_ns,
		 struct raw *snapshot);
