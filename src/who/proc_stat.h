/* A process's or a thread's stat file. */
#pragma once

#include "os/root.h"

struct proc_stat {
	int pid, parent_pid;
	char name[64];
	char state;
	int cpu; /* where it last ran */
	uint64_t ticks,
		child_ticks; /* its threads', and those of the children that it waited for */
	uint64_t start_ticks;
};

bool proc_stat_parse(struct proc_stat *stat, const char *text);

/* `folder` is below /proc, such as "self" or "12/task/14". False if it has gone. */
bool proc_stat_read(struct proc_stat *stat, const struct root *root, const char *folder, ...)
	PRINTF_LIKE(3);

/* The numbered entries of /proc, or with a pid those of its threads. The caller frees them. */
int *proc_list(const struct root *root, int pid, size_t *count);
