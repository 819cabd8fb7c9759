/* One CPU's perf counter groups. A group is read with one system call, and so at one instant. */
#pragma once

#include "source/perf/events.h"
#include "source/prefetch.h"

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

/* Offers the group's read to the thread of its collector's CPU, which is an index. */
void group_list_read(struct group *group, struct prefetch *prefetch, int cpu);

/* Returns false if the group has broken. */
bool group_read(struct group *group, const struct source_context *context, struct raw *snapshot);
