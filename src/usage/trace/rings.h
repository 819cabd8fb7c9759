/*
 * The perf events that watch each CPU, and their ring buffers, read as one stream in the order of
 * time. Reading makes no system call.
 */
#pragma once

#include "usage/trace/event.h"

struct ring {
	struct perf_event_mmap_page *page; /* NULL for a CPU that is not traced */
	int *fds;                          /* the first leads the group and owns the ring */
	size_t n_fds;
	uint64_t head, tail;
	int64_t next_ns;    /* the time of the record at the tail */
	bool was_full;      /* at `head`, so that later records may have been lost */
	bool has_told_loss; /* before the kernel could */
};

struct rings {
	struct ring *items; /* by CPU index */
	int count;
	const struct record_layout *layout;
	int epoll_fd; /* is readable when a ring fills */
	int *heap;    /* those that have records, the earliest first */
	int n_heap;
	int64_t until_ns;
	uint64_t *record; /* a copy of the latest */
};

void rings_init(struct rings *rings, int count, const struct record_layout *layout);
void rings_free(struct rings *rings);

/* Returns 0, or a negative errno with nothing left open. */
int ring_open(struct ring *ring, const struct rings *rings, int cpu_number);
void ring_close(struct ring *ring);

/* Interrupts the CPU. Returns false if the group has fallen apart, as when its CPU went down. */
bool ring_read_counts(const struct ring *ring, const struct record_layout *layout,
		      uint64_t counts[N_COUNTS]);

/* Begins a pass over the records up to that time, which must not lie ahead. */
void rings_begin(struct rings *rings, int64_t until_ns);

/* Returns false at the end of the pass. The event's bytes last until the next call. */
bool rings_next(struct rings *rings, struct trace_event *event);
