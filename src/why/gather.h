/*
 * Gathers the evidence around one interval, and judges it. The caller owns the sampler, and calls
 * these functions in the order in which they stand. A zeroed gatherer may be freed.
 */
#pragma once

#include "why/evidence/counters.h"
#include "why/rules/rules.h"

struct gatherer {
	struct evidence evidence;
	struct diagnosis diagnosis;
	struct why_counters counters;
	struct settings_request request;
	struct interval start;
	struct text interrupts[2]; /* before and after */
};

/* Makes the counters wanted. Call it before they are opened. */
void gather_plan(struct gatherer *gatherer, struct columns *columns,
		 const struct settings_request *request);

/*
 * Call it just before the first snapshot. `pid` names the process whose control group is examined,
 * or is 0 for this one. Returns 0, or -ESRCH if there is no such process.
 */
int gather_prepare(struct gatherer *gatherer, uint64_t pid);

/* Takes an instant just before the interval, which shows the log bits that were already set. */
void gather_begin(struct gatherer *gatherer, const struct interval *instant);

/* `load_has_ended` says that the command which made the load is gone. */
void gather_end(struct gatherer *gatherer, const struct interval *interval, bool load_has_ended);

/* Fills in the diagnosis. Devices are examined only if they are asked for or under suspicion. */
void gather_judge(struct gatherer *gatherer, rule_set ignored, bool wants_devices);

void gather_free(struct gatherer *gatherer);
