/* The kernel's perf records, decoded, and the tracepoints that tell of wake-ups. */
#pragma once

#include "base/reason.h"
#include "os/root.h"

#include <linux/perf_event.h>

enum trace_type {
	TRACE_NONE,
	TRACE_RAN,    /* the task leaves its CPU; has `counts` and `cgroup_id` */
	TRACE_SWITCH, /* follows that, and `other_pid` runs next */
	TRACE_FORK,   /* `pid` is the new process, and `other_pid` its parent */
	TRACE_EXIT,   /* of the thread `other_tid` */
	TRACE_RENAME, /* to `bytes` */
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
	uint64_t counts[N_COUNTS], cgroup_id, value;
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

/* What was asked of the kernel. All records carry the task's ids and the time. */
struct record_layout {
	bool has_count[N_COUNTS];
	bool has_cgroup;
	struct tracepoint *tracepoints; /* if there are any, samples have raw data */
	size_t n_tracepoints;
	struct {
		uint32_t type;
		uint64_t config;
	} members[N_COUNTS]; /* the events behind the counts */
};

bool layout_has_counts(const struct record_layout *layout);
uint64_t layout_sample_type(const struct record_layout *layout);

/* Fills all but `cpu`. The type is TRACE_NONE for a record that is of no use, or is cut short. */
void event_decode(struct trace_event *event, const struct perf_event_header *record,
		  const struct record_layout *layout);

/* Takes a group's values. Returns the number of words used, or 0 if they are not all there. */
size_t counts_decode(uint64_t counts[N_COUNTS], const uint64_t *words, size_t n_words,
		     const struct record_layout *layout);

/* Finds the id, and the field unless that is NULL, in the text of a tracepoint's format file. */
bool tracepoint_parse(struct tracepoint *tracepoint, const char *format, const char *field);

/*
 * Finds the one of entering and leaving sleep, which comes first, and with `all` the others that
 * there are. Returns their number, which is 0 with a reason. The caller frees the list.
 */
size_t tracepoints_find(struct tracepoint **list, const struct root *root, bool all,
			struct reason *why);
