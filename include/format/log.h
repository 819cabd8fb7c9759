/* The logs, in CSV and JSON Lines. */
#pragma once

#include "format/format.h"

/*
 * For --append: sets the output's columns and rows to those that config->keys name. Returns 0, or
 * -1 if this run cannot continue such a log, or would lose a label or the phases by doing so.
 */
int log_adopt_keys(struct output_config *config, struct reason *why);

/* The rows that a log of usage would have for that interval, as an array, with the host. */
void log_write_usage(struct json_writer *json, const struct output_config *config,
		     const struct interval *interval);

/* How a command ended, and what it used. Each gives way to a label or a column of the same key. */
enum { ENDING_STATUS, ENDING_INSTRUCTIONS, ENDING_CPU_TIME, N_ENDINGS };
extern const struct field ending_fields[N_ENDINGS];

struct cell ending_cell(const struct totals *totals, int ending);
