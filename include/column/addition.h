/* What --add asks for: turbostat's grammar, with more ways to name a perf event. */
#pragma once

#include "column/column.h"

enum { MAX_ADDITION_BYTES = 1024, MAX_ADDED_NAME = 48 };

enum added_format {
	ADDED_DELTA,
	ADDED_PERCENT,      /* of the time stamp counter's rise */
	ADDED_TIME_PERCENT, /* microseconds, of the interval */
	ADDED_RAW,
	ADDED_AVERAGE,
	N_ADDED_FORMATS
};

struct addition {
	struct origin origin; /* its strings lie in `words` */
	enum scope scope;     /* CPU, core or package */
	enum added_format format;
	enum { NO_METER, METER_OF_WATTS, METER_OF_JOULES } meter; /* a device, and not a column */
	double meter_scale;
	char name[MAX_ADDED_NAME + 1]; /* never empty, and without white space */
	char words[MAX_ADDITION_BYTES + 1];
};

/* Returns 0, or -1 with a message that quotes the faulty part. */
int addition_parse(struct addition *addition, const char *spec, struct reason *why);

/* Adds its counter, whose name and variant say all that its column needs to know. */
void addition_declare(const struct addition *addition, struct catalogue *catalogue);

/* After columns_init(): makes a column of each such counter, declared now or in a recording. */
void additions_make_columns(struct columns *columns);

/* For one of those columns, whether or not it can be measured. */
const struct origin *addition_origin(const struct columns *columns, const struct column *column);
