/* The name of the unit, container, cgroup or user that a process belongs to. */
#pragma once

#include "os/root.h"
#include "usage/usage.h"

#define CGROUP_DIR "/sys/fs/cgroup"

/* It starts zeroed but for its first two fields. Names last until the next groups_cut(). */
struct groups {
	const struct root *root;
	enum usage_by by;
	struct lookup paths; /* by cgroup id */
	struct lookup names; /* by the key of a path or a user id */
	size_t tidy_at;      /* entries in both */
	struct text text;
};

void groups_free(struct groups *groups);

/* Learns the ids of the cgroups that there are now, and of one that was made later. */
void groups_walk(struct groups *groups);
void groups_add_cgroup(struct groups *groups, uint64_t id, const char *path);

/* `subject` is a cgroup's path or a user id. */
const char *groups_name_of(struct groups *groups, const char *subject);

/* NULL if it cannot be told. */
const char *groups_name_by_pid(struct groups *groups, int pid);

/*
 * Ends an interval. Gives a row to each pod or container that the kubelet has, even if it has not
 * run, and forgets the groups that have gone, once they are many.
 */
void groups_cut(struct groups *groups, struct usage *usage);

enum { CONTAINER_ID_DIGITS = 64, SHORT_ID_DIGITS = 12, POD_UID_BYTES = 37 };

struct container {
	char name[USAGE_NAME_BYTES];      /* as far as the path gives it, or else a short id */
	char id[CONTAINER_ID_DIGITS + 1]; /* of Docker, Podman or Kubernetes; or "" */
	const char *proxmox_folder;       /* that has its settings, under its name; or NULL */
};

/* Returns false, and keeps the old name, if the new one is empty or would pass for a pod's. */
bool container_name(struct container *container, const char *lead, const char *name);

/* The path that says most, from the text of /proc/PID/cgroup. It cuts the text. */
const char *cgroup_of_process(char *text, bool seeks_container);

/* These return false if the path is in none. */
bool cgroup_pod(const char *path, char uid[POD_UID_BYTES]);
bool cgroup_unit(const char *path, char unit[USAGE_NAME_BYTES]);
bool cgroup_container(const char *path, struct container *container);
