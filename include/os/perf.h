/* The perf system calls. Failures return a negative errno. */
#pragma once

#include <linux/perf_event.h>
#include <stddef.h>
#include <stdint.h>

/* Opens a close-on-exec event for every process on `cpu`. `leader_fd` is -1 to start a group. */
int perf_open(const struct perf_event_attr *attr, int cpu, int leader_fd);
int perf_event_id(int fd, uint64_t *id);
int perf_enable_group(int leader_fd);

/* Returns the number of bytes read. */
long perf_read(int leader_fd, void *buffer, size_t size);
