/* The producer that samples this machine: by the clock, by marks, or around a command. */
#pragma once

#include "app/marks.h"
#include "app/run.h"

struct live {
	struct producer producer;

	/* May be set after live_init(), for turbostat's habits. */
	bool samples_on_enter; /* a line of input ends the interval, and "q" the run */
	bool bare_statuses; /* a command's fatal signal, or the errno of its exec, is the status */

	/* Private. */
	struct session *session;
	struct marks marks;
	char phase[MAX_PHASE_BYTES + 1];
	int64_t deadline_ns;
	int start_error; /* of the command */
	bool has_begun, has_ticked, is_ending;
};

/* The session must be open; the producer starts it. A run_info.info that is set is freed too. */
void live_init(struct live *live, struct session *session);
void live_free(struct live *live);
