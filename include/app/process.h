/* This process's own state, and the commands that it runs in the state its caller gave it. */
#pragma once

#include "app/credentials.h"

#include <signal.h>
#include <sys/resource.h>

/* What pwrstat changes about itself, as it was before. */
struct inherited_state {
	sigset_t blocked;
	struct rlimit open_files, stack;
	bool ignores_sigchld;
};

/*
 * Notes the inherited state, reserves descriptors 0 to 2 and raises the limit on open files. The
 * signals that need not end a run are held back until there is a loop to take them.
 */
void process_prepare(struct inherited_state *inherited);

struct launch {
	char *const *argv;
	char *const *own_argv; /* pwrstat's */
	const struct inherited_state *inherited;
	const struct privilege *privilege;
	const struct user *user; /* NULL: the caller */
	const int *mark_fd;      /* if given, it is inherited and named in PWRSTAT_MARK_FD */
	const char *mark_fifo;   /* if given, it is named in PWRSTAT_MARK_FIFO */
	const int *streams;      /* if given, its three standard streams; -1 is /dev/null */
};

/* Returns the child's pid, or the -errno for which the command could not be run. */
pid_t child_start(const struct launch *launch);

/* A shell's status for that error: 127 or 126. */
int child_start_status(int error);

/* Lets a blocked signal that has been taken do to this process what it would have done. */
void process_yield_to(int signal);

/* Passes a signal on, unless the terminal has sent it to the child too, and continues the child. */
void child_signal(pid_t child, int signal, bool from_terminal);
