/* The name of the unit, container, cgroup or user that a process belongs to. */
#pragma once

#include "os/root.h"
#include "usage/usage.h"

/* It starts zeroed but for its first two fields. Names last until the next groups_tidy(). */
struct groups {
	const struct root *root;
	enum usage_by by;
	struct lookup paths; /* by cgroup id */
	struct lookup names; /* by the key of a path or a user id */
	size_t tidy_at;      /* entries in both */
	unsigned age;        /* in intervals */
	struct text text;
};

void groups_free(struct groups *groups);

static inline bool groups_are_cgroups(const struct groups *groups)
{
	return groups->by == USAGE_BY_UNIT || groups->by == USAGE_BY_CONTAINER ||
	       groups->by == USAGE_BY_CGROUP;
}

/* Learns the ids of the cgroups that there are now, and of one that was made later. */
void groups_walk(struct groups *groups);
void groups_add_cgroup(struct groups *groups, uint64_t id, const char *path);

/* Both give NULL if it cannot be told. */
const char *groups_name_by_id(struct groups *groups, uint64_t cgroup_id);
const char *groups_name_by_pid(struct groups *groups, int pid);

/* Call it between intervals. It forgets the groups that have gone, once they are many. */
void groups_tidy(struct groups *groups);
