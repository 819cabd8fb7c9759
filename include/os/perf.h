/* The perf system calls. Failures return a negative errno. */
#pragma once

#include <linux/perf_event.h>
#include <stddef.h>
#include <stdint.h>

/* Opens a close-on-exec event for every process on `cpu`. `leader_fd` is -1 to start a group. */
int perf_open(const struct perf_event_attr *attr, int cpu, int leader_fd);

/* The same for the calling thread, on any CPU. */
int perf_open_own(const struct perf_event_attr *attr);
int perf_enable_group(int leader_fd);

/* Sends an event's records to the ring of another on the same CPU. */
int perf_share_ring(int fd, int ring_fd);

/* Returns the number of bytes read. */
long perf_read(int leader_fd, void *buffer, size_t size);

/* Maps a ring of that many bytes, a power of two, or of one page if that is more. */
int perf_map_ring(int fd, size_t bytes, struct perf_event_mmap_page **ring);
void perf_unmap_ring(struct perf_event_mmap_page *ring);

/* Copies what may run over the ring's end. This is no system call. */
void perf_ring_copy(const struct perf_event_mmap_page *ring, uint64_t position, void *to,
		    size_t size);
