/* Those that charge the processes with what they use, for the watcher. */
#pragma once

#include "usage/processes.h"
#include "usage/watcher.h"

/*
 * Returns NULL, and why, if nothing can be traced. Otherwise `why` is given only if the wake-ups
 * that run no process are missing, and `fd` is set to one that is readable when buffers fill.
 */
struct tracer *tracer_open(struct meter *meter, const struct watcher_config *config,
			   struct processes *processes, int *fd, struct reason *why);
void tracer_close(struct tracer *tracer);

void tracer_drain(struct tracer *tracer);
void tracer_name_functions(struct tracer *tracer);

/*
 * Charges all CPUs up to now, and follows those that came or went in the meter's interval. That is
 * NULL for what came before the first. Returns the time of the cut on the monotonic clock.
 */
int64_t tracer_cut(struct tracer *tracer, const struct interval *interval);

/* Where this process can read the CPU time that the kernel keeps for every such group; or NULL. */
const struct hierarchy *accounts_find(const struct root *root, enum usage_by by);

/*
 * With `finds_processes`, those of a group that has run may have opened a GPU. `fd` is set to one
 * that is readable when cgroups come or go, or to -1.
 */
struct accounts *accounts_open(struct processes *processes, bool finds_processes, int *fd);
void accounts_close(struct accounts *accounts);
void accounts_drain(struct accounts *accounts);

/* The usage must have each package's busy time. What the first call adds means nothing. */
void accounts_cut(struct accounts *accounts);

/* It starts zeroed but for its first three fields. What its first look adds means nothing. */
struct polling {
	struct processes *processes;
	bool counts_sleeps;   /* in place of wake-ups, of which they are an upper bound */
	uint64_t *busy_ticks; /* zeroed room for each possible CPU, which its owner frees */
	uint64_t command_ticks;
};

/* Adds each package's busy time since the last call to the usage, and returns the sum or NAN. */
double polling_read_packages(struct polling *polling);

/* Adds that and what each process has used. Returns whether the busy time is known. */
bool polling_cut(struct polling *polling);

/* What a DRM driver says of one client, as the kernel's drm-usage-stats.rst describes it. */
struct drm_client {
	char bus[16]; /* the GPU's PCI address */
	uint64_t id;
	uint64_t use; /* so far, on all engines: nanoseconds, or else cycles */
	bool use_is_time;
};

/* Takes the text of /proc/PID/fdinfo/FD, and cuts it. False unless it has a bus and an id. */
bool fdinfo_parse(struct drm_client *client, char *text);

/* It starts zeroed but for its first four fields. Its owner frees `gpus` and `items`. */
struct gpu_clients {
	struct processes *processes;
	const struct device **gpus; /* the usage's, in their order */
	size_t n_gpus;
	bool has_drm; /* some GPU's clients are found through their descriptors */
	struct client *items;
	size_t count;
	bool has_begun;
};

/* Call it before the processes are flushed. It adds to each GPU's work and busy time too. */
void gpu_clients_cut(struct gpu_clients *clients, int64_t now_ns);
