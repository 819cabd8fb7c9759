/*
 * Watches who runs and who wakes the CPUs, beside a meter. It reads the cgroups' own accounts
 * where those will do. Otherwise it traces context switches, or without the privilege for that
 * compares /proc at each interval's end. A session opens it and keeps it drained (app/session.h),
 * and a live run gives each interval its usage.
 */
#pragma once

#include "meter/meter.h"
#include "usage/usage.h"

struct watcher_config {
	/* It gives what was asked for, and is completed. Wake-ups are found without waking. */
	struct usage_plan *plan;
	bool has_command;     /* this program's children and their descendants are one row */
	bool shares_gpus;     /* only root can see every process's use of them */
	bool leaves_self_out; /* and the helpers that read devices */
	bool tells_limits;    /* notices say what the figures lack, and why */
	bool is_for_all; /* as the service's: no tracing, and no step shorter than the interval */
	bool no_perf;
	const struct privilege *privilege; /* for messages: lent capabilities are not used */

	/* The idle power of each package, or of all in one figure. With none it is learned. */
	const double *idle_w;
	size_t n_idle;
};

/* Before the meter starts. Returns NULL, or why there is no package energy. */
const struct reason *watcher_want_energy(struct meter *meter);

/* Likewise. Returns whether there are discrete GPUs whose energy is measured. */
bool watcher_want_gpus(struct meter *meter);

/* Likewise: what the shares need besides energy. */
void watcher_want_load(struct meter *meter, const struct watcher_config *config);

/* The meter must have started, and outlive it. Closing ends all the cost. */
struct watcher *watcher_open(struct meter *meter, const struct watcher_config *config);
void watcher_close(struct watcher *watcher);

/* Call it where an interval begins. */
void watcher_begin(struct watcher *watcher);

/* It may be -1. Drain when it is readable, which is when buffers fill or cgroups change. */
int watcher_fd(const struct watcher *watcher);
void watcher_drain(struct watcher *watcher);

/* Ends the interval that the meter has just ended. The result lasts until a take or drain. */
const struct usage *watcher_take(struct watcher *watcher, const struct interval *interval);

/* How short an interval may be to learn the idle power from, and whether a package needs such. */
int64_t watcher_step_ns(const struct watcher *watcher);
bool watcher_wants_steps(const struct watcher *watcher);

/*
 * Gives the timers and work items of that result their names in place of addresses. Call it once
 * before showing any. The first call reads the kernel's symbols, which takes some 100 ms.
 */
void watcher_name_functions(struct watcher *watcher);
