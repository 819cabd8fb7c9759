/*
 * A helper process, for calls that may never return. A thread would not do: one that is stuck in
 * the kernel keeps its whole process from exiting. The helper is no child of the caller, takes no
 * notice of the terminal, holds none of the caller's files, and ends when the caller does.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Both sides have one of these. */
struct helper {
	void *shared; /* memory that both see, zeroed at first; NULL unless it is running */
	size_t shared_size;
	int notify_fd; /* a socket to the other side */
	int hangup_fd; /* another, whose closing kills the helper */
};

struct helper_job {
	const char *name; /* as ps shows it */
	size_t shared_size;
	bool drops_capabilities;
	void (*run)(const struct helper *helper, const void *argument);
	const void *argument;
};

/* Returns 0 or a negative errno. */
int helper_start(struct helper *helper, const struct helper_job *job);

/* Does not wait for it to end. A zeroed helper may be stopped too. */
void helper_stop(struct helper *helper);

/* Ends the other side's wait, without blocking. */
void helper_notify(const struct helper *helper);

/* Waits for the other side to notify it, for at most that long. Returns false if it has ended. */
bool helper_wait(const struct helper *helper, int64_t timeout_ns);
