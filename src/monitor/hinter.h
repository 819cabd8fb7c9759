/* A consumer that points a person who reads the ordinary table to `pwrstat why`, once. */
#pragma once

#include "app/run.h"

struct hinter {
	struct consumer consumer;
	const struct run_info *run;
	bool may_hint;
};

/* Makes wanted what it needs, if anyone is there to tell. */
void hinter_plan(struct hinter *hinter, const struct producer *producer);
