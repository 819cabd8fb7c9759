/* Charges each stretch of each CPU's time, and its cycles, to the process that ran in it. */
#pragma once

#include "usage/processes.h"
#include "usage/trace/event.h"

enum { PID_IDLE = 0, PID_REAPED = -1, PID_UNKNOWN = -2 };

struct amount {
	double seconds, cycles, ticks;
};

struct cpu_slices {
	int package;
	int pid; /* of the open slice */
	int64_t since_ns;
	uint64_t counts[N_COUNTS]; /* at that time */
	bool has_lost_records;     /* in it */
	int exited_pid;            /* the last to exit there */

	/* In this interval. */
	struct amount in_processes, in_idle, lost;
	double idle_events, woken_for_processes;
};

/* It starts zeroed but for the fields before `cpus`, and has a slice begun for each traced CPU. */
struct slices {
	struct processes *processes;
	const struct record_layout *layout;
	bool counts_wakeups; /* a switch from the idle task is one, for the process that follows */
	struct cpu_slices *cpus;
};

void slices_begin(struct slices *slices, int cpu, int package, int64_t now_ns);
void slices_take(struct slices *slices, const struct trace_event *event);

/*
 * Ends the CPU's interval: charges the open slice up to now, and adds what was no process's to the
 * usage. `counts` is NULL unless the CPU was woken to read them. A tick is of COUNT_BUSY_TICKS.
 */
void slices_cut(struct slices *slices, int index, int64_t now_ns, const uint64_t *counts,
		double tick_s);
