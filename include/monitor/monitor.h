/* pwrstat without a subcommand: samples by the clock, by marks, or around a command. */
#pragma once

#include "app/session.h"

/* These return the exit status. */
int monitor_main(struct options *options);

/* For a front end that has opened the session and judged the columns itself. */
int monitor_run(struct session *session);
