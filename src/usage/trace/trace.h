/* The tracer's stages: rings give events, which become slices of time and causes of wake-ups. */
#pragma once

#include "usage/processes.h"

#include <linux/perf_event.h>

enum trace_type {
	TRACE_NONE,
	TRACE_SWITCH, /* `pid` of `cgroup_id` leaves its CPU, and `other_pid` runs next */
	TRACE_TICK,   /* a timer found `pid` of `cgroup_id` running */
	TRACE_FORK,   /* `pid` is the new process, and `other_pid` its parent */
	TRACE_EXIT,   /* of the thread `other_tid` */
	TRACE_RENAME, /* to `bytes` */
	TRACE_EXEC,   /* of the program in `bytes` */
	TRACE_USER,   /* the effective one has become `value` */
	TRACE_CGROUP, /* one was made: `cgroup_id`, and its path in `bytes` */
	TRACE_LOST,

	/* Tracepoints, whose one field is in `value` or `bytes`. */
	TRACE_IDLE,   /* the state entered, or IDLE_EXIT */
	TRACE_VECTOR, /* one of the CPU's own interrupts, by name */
	TRACE_IRQ,    /* a device's, by name */
	TRACE_HRTIMER,
	TRACE_TIMER,
	TRACE_QUEUE_WORK,
	TRACE_WORK,
	TRACE_WAKE_THREAD,
	TRACE_CALL_CPU,
	TRACE_CALL_CPUS, /* a mask */
};

#define IDLE_EXIT UINT32_MAX

/* A CPU's running counts, in the order of its group's members. */
enum count { COUNT_CYCLES, COUNT_BUSY_TICKS, COUNT_IDLE_EVENTS, N_COUNTS };

/* A pid is 0 for the idle task or one outside our namespace, and -1 for one that was reaped. */
struct trace_event {
	enum trace_type type;
	int cpu; /* an index */
	int64_t time_ns;
	int pid, other_pid, other_tid;
	bool is_in_interrupt; /* so `pid` merely happened to be running */
	uint64_t cgroup_id, value;
	const char *bytes; /* within the record */
	size_t length;
};

/* Where a tracepoint's record has the one field that matters. */
struct tracepoint {
	enum trace_type type;
	unsigned id, offset, size;
	bool is_dynamic;   /* the field says where the bytes are */
	const char *label; /* if given, it stands for the field */
};

/* What was asked of the kernel. Records carry the task's ids and the time. */
struct record_layout {
	bool has_count[N_COUNTS];
	bool has_cgroup;
	struct tracepoint *tracepoints; /* if there are any, samples have raw data */
	size_t n_tracepoints;
	struct member {
		uint32_t type;
		uint64_t config;
	} members[N_COUNTS]; /* the events behind the counts */
};

/* Fills all but `cpu`. The type is TRACE_NONE for a record that is of no use, or is cut short. */
void event_decode(struct trace_event *event, const struct perf_event_header *record,
		  const struct record_layout *layout);

/* Finds the id, and the field unless that is NULL, in the text of a tracepoint's format file. */
bool tracepoint_parse(struct tracepoint *tracepoint, const char *format, const char *field);

/*
 * Finds the one of entering and leaving sleep, which comes first, and with `all` the others that
 * there are. Returns their number, which is 0 with a reason. The caller frees the list.
 */
size_t tracepoints_find(struct tracepoint **list, const struct root *root, bool all,
			struct reason *why);

struct ring {
	struct perf_event_mmap_page *page; /* NULL for a CPU that is not traced */
	int *fds;                          /* the first leads the group and owns the ring */
	size_t n_fds;
	int switches_fd, timer_fd; /* among those */
	int error;                 /* the first, while it is being opened */
	uint64_t head, tail;
	int64_t next_ns;    /* the time of the record at the tail */
	uint64_t cgroup_id; /* of the task that leaves in the next switch */
	bool was_full;      /* at `head`, so that later records may have been lost */
	bool has_told_loss; /* before the kernel could */
	int64_t read_ns;    /* when its counts were last read */
	bool has_stopped;   /* by then */
};

struct rings {
	struct ring *items; /* by CPU index */
	int count;
	const struct record_layout *layout;
	int epoll_fd; /* is readable when a ring fills */
	int *heap;    /* those that have records, the earliest first */
	int n_heap;
	int64_t until_ns;
	uint64_t record[(UINT16_MAX + 1) / 8]; /* a copy of the latest */
};

void rings_init(struct rings *rings, int count, const struct record_layout *layout);
void rings_free(struct rings *rings);

/* Returns 0, or a negative errno with nothing left open. */
int ring_open(struct ring *ring, const struct rings *rings, int cpu_number);
void ring_close(struct ring *ring);

/* Interrupts the CPU. Returns false if the group has fallen apart, as when its CPU went down. */
bool ring_read_counts(const struct ring *ring, const struct record_layout *layout,
		      uint64_t counts[N_COUNTS]);

/* A timer says who runs: in place of the records of switches, or else just once more. */
void ring_set_sampled(const struct ring *ring, bool is_sampled);

/* Begins a pass over the records up to that time, which must not lie ahead. */
void rings_begin(struct rings *rings, int64_t until_ns);

/* Returns false at the end of the pass. The event's bytes last until the next call. */
bool rings_next(struct rings *rings, struct trace_event *event);

/* The kernel's news of processes that change their user. The descriptor is -1 if it gives none. */
struct user_changes {
	int fd;
	struct trace_event next; /* read, but not yet due; its `cpu` is a number */
};

void user_changes_open(struct user_changes *changes);
void user_changes_close(struct user_changes *changes);

/* Reads one into `next` if that is TRACE_NONE. TRACE_LOST stands for those that were dropped. */
void user_changes_read(struct user_changes *changes);

enum { PID_IDLE = 0, PID_REAPED = -1, PID_UNKNOWN = -2 };

struct cpu_slices {
	int package;
	int pid; /* of the open slice */
	int64_t since_ns;
	bool has_lost_records; /* in it */
	int exited_pid;        /* the last to exit there */

	uint64_t counts[N_COUNTS], counts_at_cut[N_COUNTS];
	double speed; /* its clock while busy, up to the last counts; the base clock is 1 */

	struct recent {
		int64_t since_ns; /* when it was last judged whether to sample it */
		double switches, wakeups, busy_s;
	} recent;
	bool is_sampled;           /* and its switches are not recorded */
	double wakeups_per_busy_s; /* meanwhile, as they were just before; or else 0 */

	/* In this interval. */
	double processes_s, processes_work, lost_s, woken_for_processes;
};

/* It starts zeroed but for the fields before `cpus`, and has a slice begun for each traced CPU. */
struct slices {
	struct processes *processes;
	const struct record_layout *layout;
	bool counts_wakeups; /* a switch from the idle task is one, for the process that follows */
	struct cpu_slices *cpus;
	const struct unit *wakeups_of; /* if given, only those of the CPUs that it calls watched */
};

void slices_begin(struct slices *slices, int cpu, int package, int64_t now_ns);
void slices_take(struct slices *slices, const struct trace_event *event);

/* Call it before taking the records up to the time of those counts. */
void slices_count(struct cpu_slices *cpu, const uint64_t counts[N_COUNTS]);

/*
 * Ends the CPU's interval: charges the open slice up to now, and adds what was no process's to the
 * usage. `was_read` if the CPU was woken for its counts. A tick is of COUNT_BUSY_TICKS.
 */
void slices_cut(struct slices *slices, int index, int64_t now_ns, bool was_read, double tick_s);

struct wakeups {
	struct processes *processes;
	struct episode *episodes; /* by CPU index */
	struct thread {
		int tid, pid;
	} threads[4096];     /* the process of each thread that ran lately */
	struct lookup names; /* of the kernel's functions, by address */
	bool names_are_hidden;
};

void wakeups_init(struct wakeups *wakeups, struct processes *processes);
void wakeups_free(struct wakeups *wakeups);

void wakeups_take(struct wakeups *wakeups, const struct trace_event *event);

/* At an interval's end: credits those whose process is still running. */
void wakeups_cut(struct wakeups *wakeups);

/* Names the rows of timers and work items, and leaves no address in any. */
void wakeups_name_functions(struct wakeups *wakeups);
