/* Which columns an output gets, and in what order. */
#pragma once

#include "column/column.h"
#include "machine/machine.h"

/* Each list holds names, keys and categories. */
struct column_request {
	struct names show, hide, enable, require;
	bool has_no_defaults; /* so an empty `show` brings no columns */
	bool joules;
	const char *sort; /* the column that orders the rows, or NULL */
	uint64_t top;     /* the most rows to give, or 0 */
};

enum column_preset {
	FOR_TABLE,
	FOR_LOG,    /* more columns, with both power and energy, and always with the rows' ids */
	FOR_RECORD, /* everything there is, unless the request narrow it */
};

struct selection {
	struct column **items;
	size_t count;
};

/*
 * The best figure for a role, such as the machine's energy, of those that can be measured; or NULL.
 * `among` is NULL for all columns. Worse ones are not probed.
 */
struct column *columns_best(struct columns *columns, enum column_role role,
			    const struct selection *among);

/* Says that the word is no column, and which is nearest. Returns -1. */
int columns_refuse(const struct columns *columns, const char *word, struct reason *why);

/* Returns 0, or -1 with the nearest name if a word is neither a column nor a category. */
int column_request_check(const struct column_request *request, struct columns *columns,
			 struct reason *why);

/* False if --show narrows the columns to ones that have the same name on every machine. */
bool column_request_may_need_variants(const struct column_request *request);

/* Whether --show or --enable names this very column, or its paired column. */
bool column_request_names(const struct column_request *request, struct columns *columns,
			  const struct column *column);

/* Whether --hide takes the column away, by its name or by a category. */
bool column_request_hides(const struct column_request *request, struct columns *columns,
			  const struct column *column);

/* Adds the columns that a word stands for, available or not. Returns whether it is a category. */
bool selection_add_word(struct selection *selection, struct columns *columns, const char *word);

/* Makes the selection. The ids of CPUs, cores and packages come first; see selection_group(). */
void selection_make(struct selection *selection, struct columns *columns,
		    const struct machine *machine, const struct column_request *request,
		    enum column_preset preset);

/* Puts the ids of that grouping's rows first, and drops those that do not apply to them. */
void selection_group(struct selection *selection, struct columns *columns, enum grouping by);

/* Drops the figures of devices unless the rows are devices, and all others if they are. */
void selection_keep_figures(struct selection *selection, enum grouping by);

/* Makes the counters behind its columns wanted. */
void selection_want(const struct selection *selection, struct catalogue *catalogue);

/* Adds the column, unless it is NULL or there already. */
void selection_add(struct selection *selection, struct column *column);
bool selection_has(const struct selection *selection, const struct column *column);
void selection_free(struct selection *selection);
