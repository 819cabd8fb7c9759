/*
 * The machine's processes, and what each has used since it was last added to the usage. That waits
 * for its end, its exec or the interval's end, so that it counts under a name that it gives itself.
 */
#pragma once

#include "meter/meter.h"
#include "usage/groups.h"

enum { PROCESS_NAME_BYTES = 64 };

/* A process's stat file. */
struct proc_stat {
	int pid, parent_pid;
	char name[64];
	uint64_t ticks, child_ticks; /* its threads', and its reaped children's */
	uint64_t start_ticks;
};

bool proc_stat_parse(struct proc_stat *stat, const char *text);

/* `pid` is an entry of /proc. False if it has gone. */
bool proc_stat_read(struct proc_stat *stat, const struct root *root, const char *pid);

struct process {
	int pid;
	char name[PROCESS_NAME_BYTES]; /* "" if it had gone before anything told of it */
	bool is_command;               /* or a descendant of it */
	bool has_exited;               /* which it runs on after, to free its memory */
	bool is_running;
	bool has_parents_name; /* from its fork until its exec */
	int64_t exit_ns;

	char *group; /* its unit, container, cgroup or user; NULL until that is known */
	uint64_t cgroup_id;
	unsigned group_read_in_round;

	bool was_counted, was_counted_now; /* in the run, and in this interval */
	bool has_used_gpu, may_have_opened_gpu, has_older_gpu_use;
	int64_t gpu_search_due_ns;
	struct polled {
		bool is_known;
		uint64_t start_ticks, ticks, sleeps;
	} polled; /* at the last look at /proc */
	double cpu_s, wakeups;
	double work[]; /* by domain */
};

struct processes {
	const struct root *root;
	const struct meter *meter;       /* may be NULL; it knows its helpers */
	const struct topology *topology; /* the meter's */
	struct usage *usage;
	struct groups groups;
	int own_pid;      /* 0 if /proc does not show it */
	bool has_command; /* this program's children from now on, and their descendants, are it */
	bool is_in_a_namespace; /* so that the host's ids are not ours, and outsiders have none */
	bool leaves_self_out, splits_command;
	bool users_are_told;  /* so /proc is asked for a process's user only once */
	bool has_missed_news; /* so that some may have gone unannounced */
	unsigned round;       /* of reading: /proc is asked about a group once in each */
	struct process **all;
	size_t count, sweep_at;
	struct lookup by_pid;
	struct text text; /* the file that was last read by one of those that charge them */
};

void processes_init(struct processes *processes, const struct root *root, struct usage *usage,
		    enum usage_by by);
void processes_free(struct processes *processes);

static inline double rise(uint64_t earlier, uint64_t later)
{
	return later > earlier ? (double)(later - earlier) : 0;
}

static inline bool processes_are_grouped(const struct processes *processes)
{
	return processes->groups.by != USAGE_BY_NAME && processes->groups.by != USAGE_BY_PROCESS;
}

/* The domain of the CPU with that index. */
static inline int processes_package_of(const struct processes *processes, int cpu)
{
	return usage_package(processes->usage, processes->topology->cpus[cpu].unit[SCOPE_PACKAGE]);
}

/* Notes the name of each that is there now, which cannot be had once it has gone. */
void processes_scan(struct processes *processes);

/* One that is not known is looked up in /proc. The result lasts until the next fork or flush. */
struct process *processes_get(struct processes *processes, int pid);

void processes_fork(struct processes *processes, int pid, int parent_pid, int64_t now_ns);

/* Returns whether the name is a new one. */
bool process_rename(struct process *process, const char *name, size_t length);

/* These leave what it has used so far with the program or the user that it had. */
void processes_exec(struct processes *processes, struct process *process, const char *name,
		    size_t length);
void processes_set_user(struct processes *processes, struct process *process, uint64_t uid);

/* Call it before adding to what a process has used. `cgroup_id` is 0 if it is not known. */
void processes_place(struct processes *processes, struct process *process, uint64_t cgroup_id);

/* Adds what each has used to the usage, and forgets those that have gone. */
void processes_flush(struct processes *processes, int64_t now_ns);
