/* What a cgroup's path tells of the unit and the container that it belongs to. No I/O. */
#pragma once

#include "usage/usage.h"

enum { CONTAINER_ID_DIGITS = 64 };

struct container {
	char name[USAGE_NAME_BYTES];      /* as far as the path gives it, or else a short id */
	char id[CONTAINER_ID_DIGITS + 1]; /* of Docker, Podman or Kubernetes; or "" */
	unsigned proxmox_number;          /* or 0 */
};

/* The path that systemd's units are in, from the text of /proc/PID/cgroup. It cuts the text. */
const char *cgroup_of_process(char *text);

/* Both return false if the path is in none. */
bool cgroup_unit(const char *path, char unit[USAGE_NAME_BYTES]);
bool cgroup_container(const char *path, struct container *container);
