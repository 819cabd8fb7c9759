/*
 * Watches who runs and who wakes the CPUs, beside a meter. With the privilege for it this traces
 * every context switch; otherwise it compares /proc at each interval's end.
 *
 *	who_want_energy before meter_start, if watts are wanted;
 *	who_open and who_begin, at any time after it;
 *	who_drain whenever who_fd is readable, and who_take after each meter_take;
 *	who_close, which ends all the cost.
 */
#pragma once

#include "meter/meter.h"
#include "who/ranking.h"

enum who_by {
	WHO_BY_NAME,
	WHO_BY_PROCESS,
	WHO_BY_UNIT,
	WHO_BY_CONTAINER,
	WHO_BY_CGROUP,
	WHO_BY_USER,
	N_WHO_BY
};

/* A zeroed one is for power by name. */
struct who_config {
	enum who_by by;
	bool finds_wakeups;   /* of every kind. It then wakes no CPU itself, and weighs time, not
				 cycles */
	bool has_command;     /* this program's children and their descendants are one row */
	bool shares_gpus;     /* only root can see every process's use of them */
	bool leaves_self_out; /* and the helpers that read devices */
	bool no_perf;
	const struct privilege *privilege; /* for messages: lent capabilities are not used */

	/* The idle power of each package, or of all in one figure. With none it is learned. */
	const double *idle_w;
	size_t n_idle;
};

/* What the figures lack, each with its cause. */
struct who_limits {
	struct reason tracing; /* short-lived processes, and wake-ups but for an upper bound */
	struct reason causes;  /* the wake-ups that run no process */
};

struct who;

/* Returns NULL, or why there is no package energy. */
const struct reason *who_want_energy(struct meter *meter);

/* Returns whether there are discrete GPUs whose energy is measured. */
bool who_want_gpus(struct meter *meter);

/* The meter must outlive it. Notices go to the meter's. */
struct who *who_open(struct meter *meter, const struct who_config *config);
void who_close(struct who *who);
const struct who_limits *who_limits(const struct who *who);
int who_count_gpus(const struct who *who);

/* Call it right after meter_begin() or meter_take(). */
void who_begin(struct who *who);

/* It becomes readable only when the machine is so busy that the kernel's buffers fill. May be -1.
 */
int who_fd(const struct who *who);
void who_drain(struct who *who);

/* Ends the interval that the meter has just ended. The result lasts until the next take or drain.
 */
struct usage *who_take(struct who *who, const struct interval *interval);

/*
 * Gives the timers and work items of that result their names in place of addresses. Call it once
 * before showing any. The first call reads the kernel's symbols, which takes some 100 ms.
 */
void who_name_functions(struct who *who);
