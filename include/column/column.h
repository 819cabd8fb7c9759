/* The definitions applied to one machine's catalogue. */
#pragma once

#include "column/column_def.h"
#include "source/catalogue.h"

enum { MAX_COLUMN_NAME = 64 };

struct column {
	const struct column_def *def;
	char name[MAX_COLUMN_NAME];
	char key[MAX_COLUMN_NAME]; /* unique: a letter, then lower-case letters, digits and '_' */
	const char *variant;
	struct column *paired; /* power's energy, and energy's power */
	enum combine combine;

	/* Set by column_probe(). */
	enum availability availability;
	const struct reason *why; /* unless it is ready */
	const struct column_method *method;
	struct counter *inputs[MAX_INPUTS]; /* NULL for an optional one that is not there */
	enum scope scope;                   /* whose figure it is */
	enum scope input_scope;             /* the units that the formula is applied to */
};

struct columns {
	struct catalogue *catalogue;
	struct column **items; /* in the order of the definitions */
	size_t count;
};

void columns_init(struct columns *columns, struct catalogue *catalogue);
void columns_free(struct columns *columns);

/*
 * Adds a column from a definition of the caller's, which must outlive it. Its inputs are the
 * counters of that variant. The key is made valid and unique.
 */
struct column *columns_add(struct columns *columns, const struct column_def *def,
			   const char *variant);

struct column *columns_by_key(const struct columns *columns, const char *key);

/*
 * By name or key, in any letter case. The name of something that only other machines have, such as
 * an idle state, gives a new column that is not available.
 */
struct column *columns_find(struct columns *columns, const char *word);

/* Picks the best method that this machine allows, asking for its counters. */
enum availability column_probe(struct column *column, struct catalogue *catalogue);

/* Makes its counters wanted, as far as they can be had. */
void column_want(struct column *column, struct catalogue *catalogue);

static inline const struct unit_style *column_style(const struct column *column)
{
	return &unit_styles[column->def->unit];
}

static inline bool column_has(const struct column *column, enum column_flag flag)
{
	return column->def->flags & flag;
}
