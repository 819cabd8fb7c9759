/* pwrstat without a subcommand: samples by the clock, by marks, or around a command. */
#pragma once

#include "app/session.h"
#include "app/subcommand.h"

extern const struct subcommand monitor_subcommand;

struct live_policy {
	bool samples_on_enter; /* a line of input ends the interval, and "q" the run */
	bool ends_abruptly;    /* without a command, SIGTERM and SIGHUP take no last sample */
	bool bare_statuses; /* a command's fatal signal, or the errno of its exec, is the status */
};

/* For a front end that has opened the session and judged the columns itself. */
int monitor_run(struct session *session, struct live_policy policy, const void *settings);
