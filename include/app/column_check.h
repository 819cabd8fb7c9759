/*
 * Holds what the user chose against what a machine, live or recorded, has.
 * Functions that return int have said what is wrong, and give the exit status.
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
