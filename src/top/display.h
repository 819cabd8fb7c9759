/* The consumer that keeps the screen up to date, and answers keys and the terminal's signals. */
#pragma once

#include "app/run.h"
#include "app/session.h"
#include "format/throttling.h"
#include "top/state.h"

struct display {
	struct consumer consumer;
	struct producer *producer;
	struct session *session; /* NULL for a recording */
	struct state state;

	struct watch input; /* one descriptor for the keyboard, the signals and the timer */
	int input_fd, signal_fd, timer_fd;
	bool frame_is_due;       /* the timer runs */
	struct callback on_keys; /* for its user to set */
	size_t n_messages_shown;
	int64_t message_expires_ns;

	struct throttling throttling;
	bool hides_throttling;
	struct why_live *why;
	struct usage_plan usage; /* live: the users are watched only while they are on the screen */
	struct ranking ranking;
};

/* Makes the counters wanted. It must start zeroed, and not move. */
void display_plan(struct display *display, struct producer *producer, struct session *session);

/* Takes the terminal, if the run is not to do so only with its first interval. */
int display_take_terminal(struct display *display);

/* Answers any keys that have come, without waiting. */
void display_poll(struct display *display);

/* Gives the terminal back. That may have to wait for it, so the logs end first. */
void display_free(struct display *display);

void display_redraw(struct display *display);
