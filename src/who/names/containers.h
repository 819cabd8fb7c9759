/* The names that container engines keep on disk. No daemon is asked. */
#pragma once

#include "os/root.h"
#include "who/names/cgroup.h"

/* Replaces the name of the container at that cgroup path. Returns false if no file has one. */
bool container_find_name(struct container *container, const char *path, const struct root *root);
