/* What CSV and JSON Lines share: flat rows of the same fields, in two spellings. */
#pragma once

#include "format/order.h"

struct log_syntax {
	const char *row_start, *row_end, *missing;
	bool keyed; /* each value follows its key */
	void (*add_string)(struct text *out, const char *string);
	const char *quote; /* around text of our own, which needs no escaping */
};

struct field;

struct log {
	const struct log_syntax *syntax;
	struct rows rows;
	struct order order;
	const struct column *sorted; /* NULL if the rows keep their order */
	uint64_t top;
	struct field *fields;
	size_t n_fields, n_shared, first_figure;
	struct text shared; /* the leading fields that all rows of a sample have alike */
	struct names ids;   /* by row: the text of the ids that follow them */
	unsigned layout;    /* of the rows, when those were written */
	char phase[MAX_PHASE_BYTES + 1];
};

/* A format's select(). A log has rows of devices, or rows of CPUs, but not both. */
void log_select(struct output_config *config);

void log_open(struct log *log, const struct output_config *config, const struct log_syntax *syntax);
void log_add_keys(const struct log *log, struct text *out);

/* These two are a format's operations, with a struct log for their state. */
void log_sample(void *state, const struct interval *interval, const struct totals *so_far,
		struct text *out);
void log_close(void *state);

/*
 * For --append: sets the output's columns and rows to those that config->keys name. Returns 0, or
 * -1 if this run cannot continue such a log, or would lose a label or the phases by doing so.
 */
int log_adopt_keys(struct output_config *config, struct reason *why);
