/* Those that charge the processes with what they use, for the watcher. */
#pragma once

#include "usage/processes.h"
#include "usage/watcher.h"

/* What the figures lack, each with its cause. */
struct watcher_limits {
	struct reason tracing; /* short-lived processes, and wake-ups but for an upper bound */
	struct reason causes;  /* the wake-ups that run no process */
};

/* Returns NULL if nothing can be traced. Either way the limits say what is missing. */
struct tracer *tracer_open(struct meter *meter, const struct watcher_config *config,
			   struct processes *processes, struct watcher_limits *limits);
void tracer_close(struct tracer *tracer);

int tracer_fd(const struct tracer *tracer);
void tracer_drain(struct tracer *tracer);
void tracer_name_functions(struct tracer *tracer);

/*
 * Charges all CPUs up to now, and follows those that came or went in the meter's interval. That is
 * NULL for what came before the first. Returns the time of the cut on the monotonic clock.
 */
int64_t tracer_cut(struct tracer *tracer, const struct interval *interval);

/* Whether the kernel keeps the CPU time of every such group, where this process can read it. */
bool accounts_are_kept(const struct root *root, enum usage_by by);

/* With `finds_processes`, those of a group that has run may have opened a GPU. */
struct accounts *accounts_open(struct processes *processes, const struct topology *topology,
			       bool finds_processes);
void accounts_close(struct accounts *accounts);

/* It is readable when cgroups come or go, and may be -1. */
int accounts_fd(const struct accounts *accounts);
void accounts_drain(struct accounts *accounts);

/* The usage must have each package's busy time. What the first call adds means nothing. */
void accounts_cut(struct accounts *accounts);

/* It starts zeroed but for its first three fields. */
struct polling {
	struct processes *processes;
	const struct topology *topology;
	bool counts_sleeps; /* in place of wake-ups, of which they are an upper bound */

	uint64_t *busy_ticks; /* by CPU index */
	uint64_t command_ticks;
	struct text text;
};

void polling_free(struct polling *polling);

/* Adds each package's busy time since the last call to the usage, and returns the sum. */
double polling_read_packages(struct polling *polling);

/*
 * Adds all that was used since the last call to the processes and the usage.
 * What the first adds means nothing. Returns the time of the look on the monotonic clock.
 */
int64_t polling_cut(struct polling *polling);

/* What a DRM driver says of one client, as the kernel's drm-usage-stats.rst describes it. */
struct drm_client {
	char bus[16]; /* the GPU's PCI address */
	uint64_t id;
	uint64_t use; /* so far, on all engines: nanoseconds, or else cycles */
	bool use_is_time;
};

/* Takes the text of /proc/PID/fdinfo/FD, and cuts it. False unless it has a bus and an id. */
bool fdinfo_parse(struct drm_client *client, char *text);

/* It starts zeroed but for its first four fields. */
struct gpu_clients {
	struct processes *processes;
	const struct device *const *gpus; /* the usage's, in their order */
	size_t n_gpus;
	bool has_drm; /* some GPU's clients are found through their descriptors */
	struct client *items;
	size_t count;
	bool has_begun;
	struct text text;
};

void gpu_clients_free(struct gpu_clients *clients);

/* Call it before the processes are flushed. It adds to each GPU's work and busy time too. */
void gpu_clients_cut(struct gpu_clients *clients, int64_t now_ns);
