/* What bench measures of a span of time: the trial's figures, and what else went on. */
#pragma once

#include "bench/trial.h"
#include "app/session.h"

struct meter {
	struct session *session;
	struct sheet sheet;
	int64_t family_cpu_ns; /* when the span began */
};

/*
 * Gives the trial its figures, and makes the counters behind them wanted. Says what is wrong, and
 * returns the exit status. Free the meter either way.
 */
int meter_plan(struct meter *meter, struct session *session, struct trial *trial);
void meter_free(struct meter *meter);

void meter_start(struct meter *meter);

/* Ends the span, and starts the next. */
struct conditions meter_stop(struct meter *meter);

/* For the whole machine, over the span that ended last. NAN if it is missing, or for NULL. */
double meter_value(const struct meter *meter, const struct column *column);
