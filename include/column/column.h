/* The definitions applied to one machine's catalogue. */
#pragma once

#include "column/column_def.h"

enum { MAX_COLUMN_NAME = 64 };

struct column {
	const struct column_def *def;
	char name[MAX_COLUMN_NAME];
	char key[MAX_COLUMN_NAME]; /* unique: a letter, then lower-case letters, digits and '_' */
	const char *variant;
	struct column *paired; /* power's energy, and energy's power */
	enum combine combine;
	unsigned gained_flags; /* in this run, besides those of its definition */

	/* Set by column_probe(). */
	enum availability availability;
	const struct reason *why; /* unless it is ready */
	bool lacks_member;        /* a device in its sum fails, and no other method may stand in */
	const struct column_method *method;
	struct counter *inputs[MAX_INPUTS]; /* NULL for an optional one that is not there */
	enum scope scope;                   /* whose figure it is */
	enum scope input_scope;             /* the units that the formula is applied to */
};

struct columns {
	struct catalogue *catalogue;
	struct column **items; /* in the order of the definitions */
	size_t count;
	bool predate_devices; /* they are of a recording by a release that knew none */
};

/* As in for (EACH_COLUMN(column, selection)); it serves for `struct columns` too. */
#define EACH_COLUMN(each, of)                                                          \
	struct column **each##_at = (of)->items, *each;                                \
	(each##_at) && each##_at < (of)->items + (of)->count && ((each) = *each##_at); \
	each##_at++

void columns_init(struct columns *columns, struct catalogue *catalogue);
void columns_free(struct columns *columns);

/*
 * Adds a column from a definition of the caller's, which must outlive it. Its inputs are the
 * counters of that variant. The key is made valid and unique.
 */
struct column *columns_add(struct columns *columns, const struct column_def *def,
			   const char *variant);

struct column *columns_by_key(const struct columns *columns, const char *key);

/* By the key of its definition, which is its own unless it has given way. */
struct column *columns_built_in(const struct columns *columns, const char *key);

/* By name or key, in any letter case. */
struct column *columns_find(const struct columns *columns, const char *word);

/*
 * The same, but the name of something that only other machines have, such as an idle state, gives a
 * new column that is not available.
 */
struct column *columns_declare(struct columns *columns, const char *word);

/* The keys that a log may have besides its columns'. */
enum { KEY_TIME, KEY_ELAPSED, KEY_INTERVAL, KEY_LEFT_OUT, KEY_PHASE, KEY_COVERS, N_FIXED_KEYS };
extern const char *const fixed_keys[N_FIXED_KEYS];

/* Whether it is one of those, or a column's key here or on another machine. */
bool columns_own_key(const struct columns *columns, const char *key);

/* Frees the key for the user's own, if a column that has it may take another. Else as above. */
bool columns_keep_key(struct columns *columns, const char *key);

/* The column that tells a grouping's rows apart; NULL for BY_SYSTEM. */
struct column *columns_id_of(const struct columns *columns, enum grouping by);
bool column_is_id_of(const struct column *column, enum grouping by);

/* Whether rows of that grouping have a place for the column. */
bool column_applies_to(const struct column *column, enum grouping by);

static inline bool column_is_of_devices(const struct column *column)
{
	return column->scope == SCOPE_DEVICE;
}

/* A lower-case letter, then those, digits and '_', and not too long for a column. */
bool key_is_valid(const char *key);

/* Picks the best method that this machine allows, asking for its counters. */
enum availability column_probe(struct column *column, struct catalogue *catalogue);

/* Makes its counters wanted, as far as they can be had. */
void column_want(struct column *column, struct catalogue *catalogue);

static inline const struct unit_style *column_style(const struct column *column)
{
	return &unit_styles[column->def->unit];
}

static inline bool column_is_energy(const struct column *column)
{
	return column->paired && column->def->unit == UNIT_JOULE;
}

static inline bool column_has(const struct column *column, enum column_flag flag)
{
	return (column->def->flags | column->gained_flags) & flag;
}
