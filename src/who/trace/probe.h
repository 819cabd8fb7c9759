/* The perf events that watch one CPU, and write to its ring. Failures return a negative errno. */
#pragma once

#include "who/trace/rings.h"

/* What every CPU's probe is made of. */
struct probe_plan {
	struct record_layout layout;
	struct {
		uint32_t type;
		uint64_t config;
	} members[N_COUNTS];
};

/* A zeroed one is closed. */
struct probe {
	int *fds; /* the first leads the group and owns the ring */
	size_t n_fds;
	size_t mapped_bytes;
};

/* The ring is added to `epoll_fd`. On failure nothing stays open. */
int probe_open(struct probe *probe, struct ring *ring, const struct probe_plan *plan,
	       int cpu_number, int epoll_fd);
void probe_close(struct probe *probe, struct ring *ring);

/* Interrupts the CPU. Returns false if the group has fallen apart, as when its CPU went down. */
bool probe_read(const struct probe *probe, const struct probe_plan *plan,
		uint64_t counts[N_COUNTS]);
