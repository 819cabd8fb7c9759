/* Writes a run's intervals as text: each output is a format and a file. */
#pragma once

#include "app/run.h"

/*
 * Runs the producer into the outputs that -f and -o ask for, after `first` unless that is NULL.
 * While a live run's data goes to files, a person is told how it goes, and its totals.
 * It has said what went wrong, and returns the exit status.
 */
int outputs_run(struct producer *producer, struct consumer *first);
