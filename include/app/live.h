/* The producer that samples this machine: by the clock, by marks, or around a command. */
#pragma once

#include "app/marks.h"
#include "app/run.h"

struct live {
	struct producer producer;

	/* May be set after live_init(). */
	bool leaves_keys_alone;
	bool samples_on_enter; /* a line of input ends the interval, and "q" the run */
	bool bare_statuses; /* a command's fatal signal, or the errno of its exec, is the status */

	/*
	 * If set, others run the command, and this is called when they may. A watch of the loop
	 * then returns EVENT_CHILD_ENDED once they have gone; no signal ends the run.
	 */
	struct callback in_place_of_command;

	/* Private. */
	struct session *session;
	struct names shown_argv, shown_command, notes;
	struct marks marks;
	char phase[MAX_PHASE_BYTES + 1];
	int64_t tick_ns, step_ns, save_ns, end_ns;
	struct sample held; /* steps, or a row that a mark may follow at once */
	int64_t held_until_ns, marked_ns;
	int start_error;                /* of the command */
	struct watcher_config watching; /* its plan is NULL unless usage is added */
	bool learns_idle_power, is_holding, has_begun, has_ticked, is_ending, was_stopped;
};

/* The session must be open; the producer starts it. */
void live_init(struct live *live, struct session *session);
void live_free(struct live *live);

/*
 * Before the outputs are planned: gives each interval its usage, and makes the energy wanted. The
 * idle power is learned unless it is given. Says what went wrong, and returns the exit status.
 */
int live_add_usage(struct live *live, struct usage_plan *plan);

/* For such a watch. NO_DEADLINE takes the end back. */
static inline void live_end_at(struct live *live, int64_t end_ns)
{
	live->end_ns = end_ns;
}

/* For a watch of the loop, which then returns EVENT_INPUT. The next sample is a period away. */
static inline void live_set_period(struct live *live, int64_t period_ns)
{
	if (period_ns != live->producer.run_info.period_ns)
		live->tick_ns = clock_monotonic_ns() + period_ns;
	live->producer.run_info.period_ns = period_ns;
}
