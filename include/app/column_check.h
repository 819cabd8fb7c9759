/*
 * Holds what the user chose against what a machine, live or recorded, has.
 * Functions that return int have said what is wrong, and give the exit status.
 */
#pragma once

#include "app/options.h"

int choice_watch_cpus(struct topology *topology, const struct options *options);

/* Columns must exist, and labels must not take their keys. */
int choice_check_names(struct columns *columns, const struct options *options);

/* Enforces --require, warns of each named column that is unavailable, and fails if all are. */
int choice_check_offers(struct columns *columns, const struct wishes *wishes);

/* Without --show: notes, in a line or two, which of the main figures are missing and why. */
void choice_explain_gaps(struct columns *columns, const struct machine *machine,
			 const struct wishes *wishes, struct notices *notices);
