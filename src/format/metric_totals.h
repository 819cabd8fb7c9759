/* The running value of each metric's series. Unless CPUs appear, adding to it does not allocate. */
#pragma once

#include "format/metrics.h"

struct series {
	double value;    /* in base units */
	double measured; /* the other half of a pair: it rises exactly when the value could */
	bool is_current; /* the last interval measured it */
};

struct account {
	struct feed feed;
	enum scope scope;      /* what one series stands for */
	struct series *series; /* by unit */
	struct sheet sheet;
};

struct ledger {
	struct feeds feeds;
	struct account *accounts; /* parallel to the feeds */
};

void ledger_init(struct ledger *ledger, const struct view *view);
void ledger_add(struct ledger *ledger, const struct interval *interval);
void ledger_free(struct ledger *ledger);
