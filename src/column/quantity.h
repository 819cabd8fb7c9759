/* An interval's readings in base units, each judged as to what it is good for. */
#pragma once

#include "column/column_def.h"
#include "sample/interval.h"

enum validity {
	NOT_A_MEMBER,
	NO_WEIGHT, /* measured, but with no ratio to give, like the clock of a CPU that never ran */
	NOT_KNOWN,
	KNOWN,
	KNOWN_IN_PART,
};

struct quantity {
	struct operand operand;
	enum validity for_rate, for_amount;
};

/* Fills in one for each unit. With `takes_part`, what was measured of a lost reading will do. */
void quantities_convert(struct quantity *quantities, const struct counter *counter,
			const struct interval *interval, const struct topology *topology,
			bool takes_part);

/* Adds them up by units of a wider scope. A sum is unknown if a part is, or is not watched. */
void quantities_sum(struct quantity *sums, enum scope wider, const struct quantity *parts,
		    enum scope scope, const struct interval *interval,
		    const struct topology *topology);

/* Adds up a set of devices. The sum is unknown if a member is. */
void quantities_sum_devices(struct quantity *sum, const struct quantity *parts, enum device_set set,
			    const struct topology *topology);
