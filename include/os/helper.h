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
	void *shared; /* memory that both see; NULL unless it is running */
	size_t shared_size;
	int notify_fd; /* a socket to the other side */
	int hangup_fd; /* another, whose closing kills the helper */
	int pid;       /* for the caller */
};

/* The bytes of an executable whose main() calls helper_main(). */
struct image {
	const void *bytes;
	size_t size;
};

struct helper_job {
	const char *name;   /* as ps shows it */
	const void *shared; /* what the shared memory holds at first */
	size_t shared_size;
	bool drops_capabilities;
	void (*run)(const struct helper *helper);

	/*
	 * If it has bytes, the helper is that program and has nothing of the caller's memory. It is
	 * a fork of the caller otherwise, and where the system runs no program from memory.
	 */
	struct image image;
};

/* Returns 0 or a negative errno. */
int helper_start(struct helper *helper, const struct helper_job *job);

/* Takes up what helper_start() has left for an image. It needs the job's name, size and run. */
__attribute__((noreturn)) void helper_main(const struct helper_job *job);

/* Does not wait for it to end. A zeroed helper may be stopped too. */
void helper_stop(struct helper *helper);

/* Ends the other side's wait, without blocking. */
void helper_notify(const struct helper *helper);

/* Waits for the other side to notify it, for at most that long. Returns false if it has ended. */
bool helper_wait(const struct helper *helper, int64_t timeout_ns);
