/*
 * Says which columns a machine, live or recorded, has or lacks, and holds the user's choice to
 * that. Functions that return int have said what is wrong, and give the exit status.
 */
#pragma once

#include "app/options.h"

/* Columns must exist, and labels must not take their keys. */
int check_column_names(struct columns *columns, const struct options *options);

/* Enforces --require, warns of each named column that is unavailable, and fails if all are. */
int check_column_availability(struct columns *columns, const struct column_request *column_request);

/* Without --show: notes, in a line or two, which of the main figures are missing and why. */
void explain_missing_columns(struct columns *columns, const struct machine *machine,
			     const struct column_request *column_request, struct notices *notices);

/* --list. */
int list_available_columns(struct columns *columns);

/*
 * These say, once, why Limit% is missing where the draw refutes the limit. The rows start zeroed,
 * are set up once the catalogue is laid out, and are the caller's to free.
 */
void limit_check_init(struct rows *rows, struct columns *columns);
void limit_check_sample(struct rows *rows, const struct interval *interval,
			struct notices *notices);
